#pragma once

#include <string_view>

#include "base/result.h"
#include "converter/mlir/syntax.h"

namespace tosac::mlir {

// Parses any operation in the generic form, and those of TOSA and func in their own spellings too.
// The module holds views of `text`.
Result<Module> parse_module(std::string_view text);

}  // namespace tosac::mlir
