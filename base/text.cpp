#include "base/text.h"

#include <fmt/format.h>

#include <bit>
#include <cstdint>

namespace tosac {
namespace {

bool is_control(uint32_t code_point) {
  const bool reorders_text = (code_point >= 0x202A && code_point <= 0x202E) ||
                             (code_point >= 0x2066 && code_point <= 0x2069);
  return code_point < 0x20 || (code_point >= 0x7F && code_point < 0xA0) || reorders_text;
}

// The length of the character that `text` starts with, or 0 if it is not safe to show.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text.front());
  if (lead < 0x80) return is_control(lead) ? 0 : 1;
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code_point = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code_point = code_point << 6 | (next & 0x3F);
  }
  constexpr uint32_t kShortestForm[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code_point >= 0xD800 && code_point < 0xE000;
  const bool valid = code_point >= kShortestForm[length] && code_point < 0x110000 && !is_surrogate;
  return valid && !is_control(code_point) ? length : 0;
}

std::string escape(std::string_view text, size_t limit_bytes) {
  std::string shown;
  while (!text.empty()) {
    if (shown.size() >= limit_bytes) return shown + "...";
    const size_t length = printable_length(text);
    if (length == 0) shown += fmt::format("\\x{:02x}", static_cast<uint8_t>(text.front()));
    shown += text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return shown;
}

}  // namespace

std::string printable(std::string_view text) { return escape(text, std::string::npos); }

std::string excerpt(std::string_view text) { return escape(text, 160); }

std::string quote(std::string_view name) { return "'" + excerpt(name) + "'"; }

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

}  // namespace tosac
