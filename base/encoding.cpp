#include "base/encoding.h"

namespace tosac {

std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

Result<std::string_view> utf8_text(std::string_view file) {
  if (file.starts_with("\xff\xfe") || file.starts_with("\xfe\xff")) {
    return malformed("this is UTF-16 text; save it as UTF-8");
  }
  if (const size_t at = file.find('\0'); at != std::string_view::npos) {
    return malformed("this is not UTF-8 text: it has a zero byte at offset {}", at);
  }
  return without_byte_order_mark(file);
}

}  // namespace tosac
