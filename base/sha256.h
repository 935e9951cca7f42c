#pragma once

#include <string>

#include "base/bytes.h"

namespace tosac {

// As 64 hexadecimal digits.
std::string sha256(Bytes bytes);

}  // namespace tosac
