#pragma once

#include <string_view>

#include "base/result.h"

namespace tosac {

std::string_view without_byte_order_mark(std::string_view text);

// A text file without its byte-order mark. UTF-16, which Windows tools write, is refused by name.
Result<std::string_view> utf8_text(std::string_view file);

}  // namespace tosac
