// fuzzer --target=NAME [--cpu-seconds=N] [LIBFUZZER_OPTIONS] FOLDERS_OR_FILES...
// libFuzzer leaves options that start with two dashes to the program.
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "tests/fuzz/mutators.h"
#include "tests/fuzz/targets.h"

namespace {

const tosac::fuzz::Target* target = nullptr;
// libFuzzer's own limit is on elapsed time, which a busy machine spends on other work.
double cpu_seconds = 0;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

[[gnu::visibility("default")]] int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const std::string_view argument : std::span(*arguments, *count)) {
    const char* value = argument.data() + (argument.find('=') + 1);
    if (argument.starts_with("--target=")) target = tosac::fuzz::find_target(value);
    if (argument.starts_with("--cpu-seconds=")) cpu_seconds = std::strtod(value, nullptr);
  }
  if (target == nullptr) {
    fmt::println(stderr, "fuzzer: --target=NAME must name a target");
    std::exit(2);
  }
  tosac::fuzz::lower_limits();
  return 0;
}

[[gnu::visibility("default")]] size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size,
                                                              size_t max_size, unsigned seed) {
  std::vector<uint8_t> input(data, data + size);
  tosac::fuzz::Random random(seed);
  tosac::fuzz::mutate(input, target->form, random, [&](std::vector<uint8_t>& bytes) {
    const size_t old_size = std::min(bytes.size(), max_size);
    bytes.resize(max_size);
    bytes.resize(LLVMFuzzerMutate(bytes.data(), old_size, max_size));
  });
  input.resize(std::min(input.size(), max_size));
  std::ranges::copy(input, data);
  return input.size();
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto input = tosac::SharedBytes::copy_of({data, size});
  const size_t hash = std::hash<std::string_view>()(tosac::text_of(input.view()));
  const tosac::Result<> result = target->run(input, {hash});
  if (!result) std::ignore = result.error().text();
  const double used_seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  // libFuzzer takes this signal as a request to stop.
  if (cpu_seconds > 0 && used_seconds > cpu_seconds) std::raise(SIGUSR1);
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
