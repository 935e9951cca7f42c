// The fuzz targets without libFuzzer, for any build. Each input gets a line: "ok", or the refusal.
//   replay                                      lists the targets
//   replay TARGET FILES...                      gives each file to every use that the target has
//   replay TARGET --mutate COUNT LAST FILES...  tries seeded mutations, writing each to LAST first
#include "base/file.h"
#include "tests/fuzz/mutators.h"
#include "tests/fuzz/properties.h"

namespace tosac::fuzz {
namespace {

// A copy of the exact size, so that the sanitizers see a read past its end.
void report(const Target& target, Bytes input, Choice choice) {
  const Result<> result = target.run(SharedBytes::copy_of(input), choice);
  const std::string text = result ? "ok" : result.error().text();
  fmt::println("{}", text.substr(0, text.find('\n')));
  std::fflush(stdout);
}

void try_mutations(const Target& target, std::span<const SharedBytes> files, int count,
                   const std::string& last) {
  Random random(1);
  const auto blindly = [&](std::vector<uint8_t>& bytes) {
    if (bytes.empty()) return;
    const size_t at = random() % bytes.size();
    if (random() % 8 == 0) {
      bytes.resize(at);
    } else {
      bytes[at] ^= 1 << random() % 8;
    }
  };
  for (int i = 0; i < count; ++i) {
    std::vector<uint8_t> input(std::from_range, files[random() % files.size()].view());
    for (int change = 0; change <= i % 3; ++change) mutate(input, target.form, random, blindly);
    must("the input is kept", write_file(last, input));
    report(target, input, {random()});
  }
}

int replay(std::span<char*> arguments) {
  const Target* target = arguments.empty() ? nullptr : find_target(arguments[0]);
  if (target == nullptr) {
    for (const Target& each : targets()) fmt::println("{}", each.name);
    return arguments.empty() ? 0 : 2;
  }
  const bool mutates = arguments.size() > 4 && std::string_view(arguments[1]) == "--mutate";
  std::vector<SharedBytes> files;
  for (const char* path : arguments.subspan(mutates ? 4 : 1)) {
    files.push_back(must("the file opens", read_file(path)));
  }
  lower_limits();
  if (mutates) {
    try_mutations(*target, files, std::stoi(arguments[2]), arguments[3]);
  } else {
    for (const SharedBytes& file : files) report(*target, file.view(), {});
  }
  return 0;
}

}  // namespace
}  // namespace tosac::fuzz

int main(int count, char** arguments) try {
  return tosac::fuzz::replay(std::span(arguments, count).subspan(1));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
