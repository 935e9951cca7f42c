#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

#include "base/file.h"
#include "cli/arguments.h"
#include "cli/check.h"
#include "cli/commands.h"
#include "cli/diff.h"
#include "cli/inspect.h"
#include "cli/outputs.h"
#include "cli/program.h"
#include "tosa/printer.h"

namespace tosac::cli {
namespace {

constexpr int kMismatch = 1;

// Says nothing of a short run.
std::function<void(double)> progress_printer() {
  using Clock = std::chrono::steady_clock;
  return [last = std::optional<Clock::time_point>()](double share) mutable {
    const Clock::time_point now = Clock::now();
    if (share >= 1) {
      last.reset();
    } else if (!last) {
      last = now;
    } else if (now - *last >= std::chrono::seconds(2)) {
      fmt::print(stderr, "tosac: the reference is {:.0f}% done\n", 100 * share);
      last = now;
    }
  };
}

// With `-o /dev/stdout` the report must stay out of the model.
bool takes_standard_output(const Arguments& arguments) {
  return std::ranges::any_of(
      std::array{arguments.output, arguments.view.html, arguments.view.dot},
      [](const std::string& path) { return same_file(path, "/dev/stdout"); });
}

template <typename Report>
Result<int> print_report(const Result<Report>& report, const Arguments& arguments, int status = 0) {
  if (!report) return Failure(report.error());
  const std::string text = arguments.json ? as_json(*report) : as_text(*report);
  if (takes_standard_output(arguments)) {
    fmt::print(stderr, "{}", text);
  } else {
    TRY(write_standard_output(std::array{bytes_of(text)}));
  }
  return status;
}

Result<int> run_check(const Arguments& arguments) {
  const Result<CheckReport> report = check_command(arguments);
  const auto is_ok = [](const check::Report& each) {
    return each.compatibility.status == check::Status::Ok;
  };
  const bool fails =
      report && arguments.check.strict && !std::ranges::all_of(report->profiles, is_ok);
  return print_report(report, arguments, fails ? exit_code(Code::Unsupported) : 0);
}

Result<int> run_diff(const Arguments& arguments) {
  const Result<DiffReport> report = diff_command(arguments);
  return print_report(report, arguments, report && report->diff.is_same() ? 0 : kMismatch);
}

Result<int> run(int argc, char** argv) {
  std::optional<Arguments> parsed = TRY(parse_arguments(argc, argv));
  if (!parsed) return 0;
  Arguments& arguments = *parsed;
  arguments.engine.reference.progress = progress_printer();
  arguments.engine.passes.print = [](std::string_view pass, const Graph& graph) {
    fmt::print(stderr, "after {}:\n{}\n", pass, print(graph));
  };
  switch (arguments.command) {
    case Command::Convert: return print_report(convert_command(arguments), arguments);
    case Command::Run: return print_report(run_command(arguments), arguments);
    case Command::Inspect: return print_report(inspect_command(arguments), arguments);
    case Command::Diff: return run_diff(arguments);
    case Command::Check: return run_check(arguments);
    case Command::Bench: return print_report(bench_command(arguments), arguments);
    case Command::Tune: return print_report(tune_command(arguments), arguments);
    case Command::Devices: return print_report(devices_command(), arguments);
    case Command::Validate: break;
  }
  const Result<ValidateReport> report = validate_command(arguments);
  return print_report(report, arguments, report && report->validation.passed ? 0 : kMismatch);
}

}  // namespace
}  // namespace tosac::cli

int main(int argc, char** argv) {
  return tosac::cli::run_program("tosac", tosac::cli::run, argc, argv);
}
