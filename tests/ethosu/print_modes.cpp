// Prints the modes of the driver payload on standard input, whether they are covered or not.

#include <set>

#include "base/file.h"
#include "ethosu/simulator/modes.h"

namespace tosac::ethosu {
namespace {

Result<> print_modes() {
  const SharedBytes payload = TRY(read_standard_input());
  const Program program = TRY(decode_program(payload.view()));
  std::set<std::string> modes;
  for (const Operation& operation : program.operations) {
    modes.insert_range(modes_of(operation, *program.accelerator));
  }
  for (const std::string& mode : modes) fmt::println("{}", mode);
  return {};
}

}  // namespace
}  // namespace tosac::ethosu

int main() {  // NOLINT(bugprone-exception-escape)
  const tosac::Result<> result = tosac::ethosu::print_modes();
  if (!result) fmt::println(stderr, "{}", result.error().text());
  return result ? 0 : 1;
}
