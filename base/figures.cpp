#include "base/figures.h"

#include <fmt/format.h>

namespace tosac {

std::string grouped(double number) {
  std::string text = fmt::format("{:.0f}", number);
  for (ptrdiff_t at = std::ssize(text) - 3; at > (number < 0 ? 1 : 0); at -= 3)
    text.insert(at, ",");
  return text;
}

std::string size_text(int64_t bytes) {
  if (bytes < 10'000) return counted(bytes, "byte");
  return bytes < 1'000'000 ? fmt::format("{:.1f} kB", bytes / 1e3)
                           : fmt::format("{:.1f} MB", bytes / 1e6);
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

}  // namespace tosac
