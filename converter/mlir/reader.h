#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tosa/graph.h"

namespace tosac {

// Whether the file looks like MLIR text, of any dialect.
bool is_mlir_text(std::string_view file);

// Reads the TOSA 1.0 dialect, in the generic form or any of its own spellings. The graph has passed
// verify(). Errors give a line and a column.
Result<Graph> read_mlir(std::string_view text, std::vector<std::string>& warnings);

}  // namespace tosac
