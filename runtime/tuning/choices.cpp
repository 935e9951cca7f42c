#include "runtime/tuning/choices.h"

#include <ranges>

#include "runtime/cache/disk_cache.h"

namespace tosac::runtime {
namespace {

// The number is that of the release which first stored choices in this form, and so stays.
std::string key_of(std::string_view driver_identity) {
  return fmt::format("choices\n0.1.0\n{}", driver_identity);
}

}  // namespace

plan::Choices load_choices(const Device& device) {
  return load_choices(device.cache(), device.driver_identity());
}

plan::Choices load_choices(const DiskCache& cache, std::string_view driver_identity) {
  const SharedBytes stored = cache.get(key_of(driver_identity)).value_or(SharedBytes());
  plan::Choices choices;
  for (const auto range : std::views::split(text_of(stored.view()), '\n')) {
    const std::string_view line(range);
    const size_t tab = line.rfind('\t');
    if (tab != std::string_view::npos) choices.emplace(line.substr(0, tab), line.substr(tab + 1));
  }
  return choices;
}

bool store_choices(const Device& device, const plan::Choices& choices) {
  std::string text;
  for (const auto& [layer, schedule] : choices) text += fmt::format("{}\t{}\n", layer, schedule);
  return device.cache().put(key_of(device.driver_identity()), bytes_of(text));
}

}  // namespace tosac::runtime
