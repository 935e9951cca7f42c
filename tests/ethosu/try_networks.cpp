// Compiles graphs for every NPU, memory mode and goal, checks and simulates each stream, and
// compares with the reference interpreter. A failure is shown on the shortest part of the graph
// that has it.
//   try_networks FIRST COUNT [NPUS]   The random networks of those seeds. A U85 has its own.
//   try_networks --text TEXT [NPUS]   One graph, as tosa/testing/parser.h reads it.
// NPUS is the start of their names.

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <random>

#include "ethosu/compiler/compiler.h"
#include "ethosu/simulator/checks/checks.h"
#include "ethosu/simulator/simulator.h"
#include "tests/ethosu/random_network.h"
#include "tosa/printer.h"
#include "tosa/reference/interpreter.h"
#include "tosa/testing/parser.h"

namespace tosac::ethosu {
namespace {

using Npus = std::vector<const Accelerator*>;

class Trial {
 public:
  Trial(const RandomGraph& network, uint64_t seed) : network_(network), random_(seed) {}

  Result<> run(const Npus& npus) {
    expected_ = TRY(interpret(network_.graph, network_.inputs));
    for (const Accelerator* npu : npus) {
      const Accelerator& accelerator = *npu;
      // A U55 cannot write to its second port, so it has no dedicated SRAM.
      constexpr const char* kModes[] = {"Sram_Only", "Shared_Sram", "Dedicated_Sram"};
      const char* mode = kModes[random_() % (accelerator.family == Family::U55 ? 2 : 3)];
      const System system = TRY(load_system(accelerator, {.memory_mode = mode}));
      TRY(within(fmt::format("{}, {}", accelerator.name, mode), try_goals(system)));
    }
    return {};
  }

 private:
  Result<> try_goals(System system) {
    const Executable small = TRY(within("size", try_once(system, Goal::Size)));
    const Executable fast = TRY(within("performance", try_once(system, Goal::Performance)));
    const auto budgeted = [&](const Executable& executable) {
      return system.has_fast_scratch() ? *executable.fast_scratch_bytes : executable.scratch_bytes;
    };
    const int64_t least = system.has_fast_scratch() ? 0 : budgeted(small);
    const int64_t spare = std::max<int64_t>(budgeted(fast) - least, 0);
    const int64_t budget = least + spare * int64_t(random_() % 4) / 4;
    system.cache_bytes = budget;
    const Executable tight =
        TRY(within(fmt::format("budget {}", budget), try_once(system, Goal::Performance)));
    if (budgeted(tight) <= budget) return {};
    return malformed("it takes {} bytes of a budget of {}", budgeted(tight), budget);
  }

  Result<Executable> try_once(const System& system, Goal goal) {
    Executable executable = TRY(compile(network_.graph, {system, goal}));
    if (std::ranges::contains(proved_, executable)) return executable;
    TRY(check_executable(executable));
    std::vector<Bytes> inputs;
    inputs.reserve(network_.inputs.size());
    for (const Tensor& input : network_.inputs) inputs.push_back(input.data.view());
    const auto outputs = TRY(simulate(executable, inputs));
    if (outputs.size() != expected_.size()) return malformed("it has {} outputs", outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor actual = {expected_[i].type, SharedBytes(outputs[i])};
      TRY(within(fmt::format("output {}", i), compare(actual, expected_[i])));
    }
    proved_.push_back(executable);
    return executable;
  }

  static Result<> compare(const Tensor& actual, const Tensor& expected) {
    if (actual.data == expected.data) return {};
    if (actual.data.size() != expected.data.size()) return malformed("its size is wrong");
    int64_t at = 0;
    while (actual.integer(at) == expected.integer(at)) ++at;
    return malformed("element {} is {}, not {}", at, actual.integer(at), expected.integer(at));
  }

  const RandomGraph& network_;
  std::mt19937 random_;
  std::vector<Tensor> expected_;
  std::vector<Executable> proved_;
};

void show_failure(const RandomGraph& network, uint64_t seed, const Npus& npus,
                  const Diagnostic& failure) {
  for (size_t count = 1; count <= network.graph.nodes.size(); ++count) {
    RandomGraph part = network;
    part.graph.nodes.resize(count);
    part.graph.outputs = {{"result", part.graph.nodes.back().results[0]}};
    if (part.graph.type(part.graph.outputs[0].value).dtype == DType::Int48) continue;
    if (const Result<> tried = Trial(part, seed).run(npus); !tried) {
      fmt::println("seed {}: {}\n{}", seed, tried.error().text(), print(part.graph, 4));
      return;
    }
  }
  fmt::println("seed {}: {}\n{}", seed, failure.text(), print(network.graph, 4));
}

bool passes(const RandomGraph& network, uint64_t seed, const Npus& npus) {
  const Result<> tried = Trial(network, seed).run(npus);
  if (!tried) show_failure(network, seed, npus, tried.error());
  return tried.has_value();
}

bool passes(uint64_t seed, const Npus& npus) {
  bool passed = true;
  for (const bool is_u85 : {false, true}) {
    Npus some = npus;
    std::erase_if(some, [&](const Accelerator* npu) { return npu->is_u85() != is_u85; });
    if (!some.empty()) passed &= passes(random_network(seed, is_u85), seed, some);
  }
  if (passed) fmt::println("seed {} passed", seed);
  // A crash must not hide how far it came.
  return std::fflush(stdout) == 0 && passed;
}

// Half of the elements become the ends of their range, zero, or neighbours of those.
RandomGraph with_edge_values(RandomGraph network, uint64_t seed) {
  std::mt19937 random(seed);
  for (Tensor& input : network.inputs) {
    const int64_t low = min_value(input.type.dtype);
    const int64_t high = max_value(input.type.dtype);
    const std::array edges = {low,      low + 1, std::max<int64_t>(low, -1), int64_t{0}, int64_t{1},
                              high - 1, high};
    std::vector<int64_t> values = input.integers();
    for (int64_t& value : values) {
      if (random() % 2 == 0) value = edges.at(random() % edges.size());
    }
    input = integer_tensor(input.type, values);
  }
  return network;
}

bool passes(std::string_view text, const Npus& npus) {
  RandomGraph network = {parse(text)};
  for (const Port& port : network.graph.inputs) {
    const auto& [dtype, shape] = network.graph.type(port.value);
    network.inputs.push_back(parse_tensor(
        fmt::format("{}[{}]{{random {}}}", dtype, fmt::join(shape, ","), port.value.index + 1)));
  }
  // The seed picks the memory modes and budgets.
  const bool passed = passes(network, 0, npus) && passes(with_edge_values(network, 1), 1, npus) &&
                      passes(with_edge_values(network, 2), 2, npus);
  if (passed) fmt::println("the graph passed");
  return passed;
}

}  // namespace
}  // namespace tosac::ethosu

int main(int argc, char** argv) try {
  using namespace tosac::ethosu;
  if (argc != 3 && argc != 4) return 2;
  Npus npus;
  for (const Accelerator& npu : accelerators()) {
    if (argc == 3 || npu.name.starts_with(argv[3])) npus.push_back(&npu);
  }
  if (npus.empty()) return 2;
  if (argv[1] == std::string_view("--text")) return passes(argv[2], npus) ? 0 : 1;
  const uint64_t first = std::stoull(argv[1]);
  bool passed = true;
  for (uint64_t seed = first; seed < first + std::stoull(argv[2]); ++seed) {
    passed &= passes(seed, npus);
  }
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 2;
}
