// print_estimate FILE [--records-where-they-lie] [--system-config NAME] [--memory-mode NAME]
// Prints the estimate for a .npz or .bin as JSON, by default on MLIA's profile for its NPU.

#include <fmt/ranges.h>

#include <ranges>

#include "base/file.h"
#include "ethosu/containers.h"
#include "ethosu/estimate/estimate.h"
#include "ethosu/simulator/program.h"

namespace tosac::ethosu {
namespace {

std::string json(const ScratchBytes& bytes) {
  return fmt::format(R"({{"scratch": {}, "fast_scratch": {}}})", bytes.scratch, bytes.fast_scratch);
}

std::string json(const std::array<Access, 2>& ports, const System& system) {
  const auto member = [&](size_t port) {
    const auto& [cycles, read, written] = ports.at(port);
    return fmt::format(R"("{}": {{"cycles": {:.0f}, "read": {:.0f}, "written": {:.0f}}})",
                       system.ports.at(port).name, cycles, read, written);
  };
  return fmt::format("{{{}, {}}}", member(0), member(1));
}

std::string describe(const Operation& operation) {
  const auto* kernel = std::get_if<Kernel>(&operation.action);
  if (kernel == nullptr) return "DMA";
  const auto text = [](const Extent& extent) {
    return fmt::format("{}x{}x{}", extent.height, extent.width, extent.depth);
  };
  return fmt::format("{} {}x{} {} to {} block {} dep {}", name_of(kernel->kind), kernel->y.taps(),
                     kernel->x.taps(), text(kernel->ifm.extent), text(kernel->ofm.extent),
                     text(kernel->block), kernel->blockdep);
}

std::string json(const OperationEstimate& each, const Program& program, const System& system) {
  const auto operation =
      std::ranges::lower_bound(program.operations, each.word, {}, &Operation::word);
  return fmt::format(
      R"({{"word": {}, "what": "{}", "cycles": {:.0f}, "npu_cycles": {:.0f}, "macs": {:.0f}, )"
      R"("utilisation": {:.3f}, "bound": "{}", "memories": {}, "live": {}}})",
      each.word, describe(*operation), each.cycles, each.npu_cycles, each.macs, each.utilisation,
      each.bounding_port ? system.ports.at(*each.bounding_port).name : "compute",
      json(each.ports, system), json(each.live));
}

Result<> print_estimate(const std::vector<std::string>& arguments) {
  if (arguments.empty()) return fail(Code::Usage, "name a .npz or .bin file");
  SystemOptions options;
  timing::Records records = timing::Records::AsVela;
  for (auto at = arguments.begin() + 1; at != arguments.end(); ++at) {
    if (*at == "--records-where-they-lie") {
      records = timing::Records::WhereTheyLie;
    } else if (*at == "--system-config" && at + 1 != arguments.end()) {
      options.system_config = *++at;
    } else if (*at == "--memory-mode" && at + 1 != arguments.end()) {
      options.memory_mode = *++at;
    } else {
      return fail(Code::Usage, "cannot use {}", *at);
    }
  }
  const SharedBytes file = TRY(read_file(arguments[0]));
  const Executable executable = TRY(read_executable(file));
  const Program program = TRY(decode_program(executable.payload.view()));
  const System system = TRY(load_system(*program.accelerator, options));
  const Estimate result = TRY(estimate(executable, system, records));
  const auto lines = result.operations | std::views::transform([&](const auto& each) {
                       return json(each, program, system);
                     });
  fmt::println(R"({{"target": "{}", "total_cycles": {:.0f}, "npu_cycles": {:.0f}, "macs": {:.0f}, )"
               R"("memories": {}, "command_bytes": {}, "constant_bytes": {}, "size": {}, )"
               R"("peak_live": {}, "mean_live": {}, "operations": [{}{}]}})",
               system.accelerator->name, result.total_cycles, result.npu_cycles, result.macs,
               json(result.ports, system), result.command_bytes, result.constant_bytes,
               json(result.size), json(result.peak_live), json(result.mean_live), "\n",
               fmt::join(lines, ",\n"));
  return {};
}

}  // namespace
}  // namespace tosac::ethosu

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  const tosac::Result<> result = tosac::ethosu::print_estimate({arguments + 1, arguments + count});
  if (!result) fmt::println(stderr, "{}", result.error().text());
  return result ? 0 : 1;
}
