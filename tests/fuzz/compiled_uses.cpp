#include "analysis/check/check.h"
#include "analysis/ethosu.h"
#include "analysis/inspect/diff/diff.h"
#include "analysis/inspect/program_summary.h"
#include "analysis/inspect/stream.h"
#include "analysis/inspect/view/colourings.h"
#include "analysis/inspect/view/writers.h"
#include "ethosu/containers.h"
#include "ethosu/estimate/estimate.h"
#include "ethosu/simulator/checks/checks.h"
#include "ethosu/simulator/stream.h"
#include "tests/fuzz/properties.h"
#include "tests/fuzz/uses.h"

namespace tosac::fuzz {
namespace {

constexpr int64_t kMaxScratchBytes = 1 << 20;
constexpr double kMaxCycles = 50'000;

Result<> write_and_read(const ethosu::Executable& executable) {
  for (const ethosu::Container container : {ethosu::Container::Npz, ethosu::Container::Bin}) {
    const SharedBytes file(joined(TRY(write_executable(executable, container))));
    must("what tosac writes, it reads", ethosu::read_executable(file));
  }
  return {};
}

Result<> simulate(const ethosu::Executable& executable, const ethosu::Accelerator& npu) {
  const ethosu::Estimate estimate = TRY(ethosu::estimate(executable, default_system(npu)));
  // An input may lie in a region of no stated size.
  const bool has_vast_input = std::ranges::any_of(
      executable.inputs, [](const auto& port) { return port.size_bytes() > kMaxScratchBytes; });
  if (has_vast_input || executable.scratch_bytes > kMaxScratchBytes ||
      estimate.total_cycles > kMaxCycles) {
    return ethosu::check_executable(executable);
  }
  std::vector<std::vector<uint8_t>> inputs;
  for (const ethosu::IoTensor& port : executable.inputs) {
    uint8_t byte = 0;
    for (uint8_t& each : inputs.emplace_back(type_of(port).size_bytes())) each = byte += 101;
  }
  std::ignore = TRY(run_executable(executable, std::vector<Bytes>(inputs.begin(), inputs.end())));
  return {};
}

Result<> advise(const pte::Program& program, std::string_view npu) {
  std::ignore = TRY(check::check_program(program, {TRY(load_profile(std::string(npu))), true}));
  return {};
}

}  // namespace

Result<> draw(const inspect::Document& document) {
  const inspect::Outline outline = TRY(outline_of(document));
  const inspect::Colouring colouring = colour_by_type(outline);
  write_page("title", outline, {&colouring, 1}, 0, {});
  write_dot("title", outline, colouring);
  return {};
}

Result<> compare_with_itself(const inspect::Document& document) {
  const diff::Diff difference = TRY(diff::compare({"a", document}, {"b", document}));
  if (!difference.agrees()) broken("a file equals itself");
  return {};
}

Result<> use_executable(const inspect::Document& document, Choice choice) {
  const auto& executable = std::get<ethosu::Executable>(document.contents);
  const ethosu::Stream stream = TRY(ethosu::read_stream(executable.payload.view()));
  const auto run = [&] { return simulate(executable, *stream.accelerator); };
  const auto describe = [&]() -> Result<> {
    disassemble(stream);
    std::ignore = TRY(inspect::summarise(executable));
    return write_and_read(executable);
  };
  const auto check = [&]() -> Result<> {
    return advise(TRY(check::program_of_executable(document.file)), stream.accelerator->name);
  };
  // Running reaches most code, so it gets most turns.
  return run_chosen(choice, {run, run, run, run, describe, check, [&] { return draw(document); },
                             [&] { return compare_with_itself(document); }});
}

Result<> use_program(const inspect::Document& document, Choice choice) {
  const auto& program = std::get<pte::Program>(document.contents);
  const auto describe = [&]() -> Result<> {
    inspect::summarise(program);
    return {};
  };
  return run_chosen(choice, {describe, [&] { return draw(document); },
                             [&] { return advise(program, "ethos-u55-128"); },
                             [&] { return compare_with_itself(document); }});
}

}  // namespace tosac::fuzz
