#include "tests/kernels/watched_run.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/sizes.h"
#include "runtime/runner.h"
#include "runtime/testing/test_device.h"

namespace tosac {
namespace {

using plan::Binding;
using plan::Memory;

constexpr int64_t kGuardBytes = 1024;
constexpr int64_t kVerdictBytes =
    256;  // For each dispatch: whether it ran, then whether it strayed.
constexpr uint32_t kPoison = 0x7FDB7FDB;  // What the test device fills outputs with.

constexpr std::string_view kAddressCheck = R"(
bool strayed = false;
uint64_t checked(uint64_t address, int binding, uint size, uint bytes) {
  uint64_t offset = address - addresses[binding];
  strayed = any(bvec3(strayed, offset > uint64_t(bytes - size), (uint(address) & (size - 1)) != 0));
  return address;
}
)";
constexpr std::string_view kIndexCheck = R"(
bool strayed = false;
int checked(int index, uint count) {
  strayed = any(bvec2(strayed, uint(index) >= count));
  return index;
}
)";

// The text of one access, from the bracket after its name to the one that closes it.
struct Access {
  size_t open = 0;
  size_t close = 0;
  size_t binding = 0;
  int unit_bytes = 4;
};

size_t number_at(std::string_view text, size_t position) {
  return std::stoul(std::string(text.substr(position, 9)));
}

std::vector<size_t> places_of(std::string_view text, std::string_view word) {
  std::vector<size_t> places;
  for (size_t at = text.find(word); at != text.npos; at = text.find(word, at + 1))
    places.push_back(at);
  return places;
}

// Word(pointer7 + 4ul).value, after `uint64_t pointer7 = address2 + ...` or `= pointer5 + ...`.
std::vector<Access> address_accesses(std::string_view glsl) {
  std::map<size_t, size_t> roots;
  const auto binding_at = [&](size_t at) {
    const size_t number = number_at(glsl, glsl.find_first_of("0123456789", at));
    return glsl[at] == 'p' ? roots.at(number) : number;
  };
  for (const size_t at : places_of(glsl, "uint64_t pointer")) {
    roots[number_at(glsl, at + 16)] = binding_at(glsl.find("= ", at) + 2);
  }
  std::vector<Access> accesses;
  for (const size_t close : places_of(glsl, ").value")) {
    const size_t open = glsl.rfind('(', close);
    accesses.push_back({open, close, binding_at(open + 1), glsl[open - 4] == 'Q' ? 16 : 4});
  }
  return accesses;
}

// words2[t7 + 1], for each array that a buffer block declares.
std::vector<Access> descriptor_accesses(std::string_view glsl) {
  std::vector<Access> accesses;
  for (const size_t block : places_of(glsl, "layout(binding = ")) {
    const size_t end = glsl.find("[]", block);
    const size_t start = glsl.rfind(' ', end) + 1;
    const std::string_view name = glsl.substr(start, end + 1 - start);
    for (const size_t at : places_of(glsl, name)) {
      if (at == start) continue;
      accesses.push_back({at + name.size() - 1, glsl.find(']', at), number_at(glsl, block + 17),
                          name.starts_with("quads") ? 16 : 4});
    }
  }
  std::ranges::sort(accesses, {}, &Access::open);
  return accesses;
}

// The verdict goes to one binding more.
std::string watched(std::string glsl, std::span<const Binding> bindings, bool addresses,
                    std::vector<std::string>& strays) {
  const std::vector<Access> accesses =
      addresses ? address_accesses(glsl) : descriptor_accesses(glsl);
  CHECK(!accesses.empty());
  for (const Access& access : std::views::reverse(accesses)) {
    const Binding& binding = bindings[access.binding];
    const bool stores = glsl.compare(access.close + (addresses ? 7 : 1), 3, " = ") == 0;
    if (stores && (binding.memory == Memory::Input || binding.memory == Memory::Constants)) {
      strays.emplace_back("a store to an input or a constant");
    }
    glsl.insert(access.close, addresses
                                  ? fmt::format(", {}, {}u, {}u)", access.binding,
                                                access.unit_bytes, binding.size_bytes)
                                  : fmt::format(", {}u)", binding.size_bytes / access.unit_bytes));
    glsl.insert(access.open + 1, "checked(");
  }
  glsl.insert(
      glsl.rfind('\n', accesses.front().open < glsl.find("void main") ? accesses.front().open
                                                                      : glsl.find("void main")),
      addresses ? kAddressCheck : kIndexCheck);
  glsl.replace(glsl.find("void main"), 9, "void kernel");
  glsl += addresses ? fmt::format("#define VERDICT(i) Word(addresses[{}] + 4 * i).value\n",
                                  bindings.size())
                    : fmt::format(
                          "layout(binding = {}) buffer Verdict {{ int verdict[]; }};\n"
                          "#define VERDICT(i) verdict[i]\n",
                          bindings.size());
  return glsl + "void main() { kernel(); VERDICT(0) = 1; if (strayed) VERDICT(1) = 1; }\n";
}

TensorType guarded_type(int64_t size_bytes) {
  return {DType::Int8, {round_up(size_bytes, plan::kBufferGranule) + 2 * kGuardBytes}};
}

bool is_poison(Bytes bytes) {
  for (size_t at = 0; at < bytes.size(); at += 4) {
    if (load<uint32_t>(bytes, at) != kPoison) return false;
  }
  return true;
}

}  // namespace

std::vector<std::string> strays_of(plan::Plan plan, const Graph& graph,
                                   std::span<const Tensor> inputs) {
  std::vector<Tensor> guarded;
  std::vector<runtime::PortInfo> input_ports;
  for (const Tensor& input : inputs) {
    const TensorType type = guarded_type(input.type.size_bytes());
    std::vector<uint8_t> bytes(type.size_bytes(), 0x9C);
    std::ranges::copy(input.data.view(), bytes.begin() + kGuardBytes);
    guarded.push_back({type, SharedBytes(std::move(bytes))});
    input_ports.push_back({"input", type});
  }
  // Scratch buffers become outputs, so that their guards can be read.
  std::vector<runtime::PortInfo> ports;
  ports.reserve(graph.outputs.size() + plan.scratch_bytes.size() + 1);
  for (const Port& output : graph.outputs) {
    ports.push_back({"an output", guarded_type(graph.type(output.value).size_bytes())});
  }
  for (const int64_t size : std::exchange(plan.scratch_bytes, {})) {
    ports.push_back({"scratch memory", guarded_type(size)});
  }
  const size_t verdicts = ports.size();
  ports.push_back({"verdicts", {DType::Int8, {kVerdictBytes * std::ssize(plan.dispatches)}}});

  std::vector<std::string> strays;
  const std::vector<std::string> shaders = std::exchange(plan.shaders, {});
  for (plan::Dispatch& dispatch : plan.dispatches) {
    plan.shaders.push_back(
        watched(shaders[dispatch.shader], dispatch.bindings, plan.buffer_addresses, strays));
    dispatch.shader = plan.shaders.size() - 1;
    for (Binding& binding : dispatch.bindings) {
      if (binding.memory == Memory::Constants) {
        CHECK(binding.offset_bytes + binding.size_bytes <=
              std::ssize(plan.constants[binding.buffer]));
        continue;
      }
      binding.offset_bytes += kGuardBytes;
      const bool is_input = binding.memory == Memory::Input;
      if (binding.memory == Memory::Scratch) binding.buffer += graph.outputs.size();
      if (!is_input) binding.memory = Memory::Output;
      const int64_t size = (is_input ? input_ports : ports)[binding.buffer].type.size_bytes();
      if (binding.offset_bytes + binding.size_bytes > size - kGuardBytes) {
        strays.emplace_back("a binding passes its buffer");
      }
    }
    CHECK(std::ssize(dispatch.bindings) < plan::kMaxAddresses);
    dispatch.bindings.push_back(
        {Memory::Output, verdicts, kVerdictBytes * static_cast<int64_t>(dispatch.shader), 16});
  }

  Result<runtime::Runner> runner =
      runtime::Runner::compute(runtime::test_device(), plan, input_ports, ports);
  if (!runner) return {runner.error().text()};
  const std::vector<Tensor> results = runner->run(guarded).value();
  for (size_t i = 0; i < verdicts; ++i) {
    const Bytes bytes = results[i].data.view();
    if (is_poison(bytes.first(kGuardBytes)) && is_poison(bytes.last(kGuardBytes))) continue;
    strays.push_back("a store reached the guard bytes of " + ports[i].name);
  }
  for (const plan::Dispatch& dispatch : plan.dispatches) {
    const Bytes verdict = results[verdicts].data.view().subspan(kVerdictBytes * dispatch.shader, 8);
    CHECK(!is_poison(verdict.first(4)));
    if (is_poison(verdict.last(4))) continue;
    strays.push_back(
        fmt::format("an access left its binding in dispatch {}, {}", dispatch.shader,
                    dispatch.operators.empty() ? "a copy" : dispatch.operators.back()));
  }
  return strays;
}

}  // namespace tosac
