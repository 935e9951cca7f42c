#pragma once

#include <string_view>

#include "base/result.h"

namespace tosac {

// Fails unless flatc could make a flatbuffer of `json` with `schema`, the text of a tosa.fbs.
Result<> check_against_schema(std::string_view json, std::string_view schema);

}  // namespace tosac
