#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "tosa/graph.h"

namespace tosac {

// Whether the bytes carry the identifier of a TOSA flatbuffer, of any version.
bool is_tosa_flatbuffer(Bytes file);

// Reads a TOSA 1.0 flatbuffer, or a 1.1 draft that keeps to 1.0. The graph has passed verify(), and
// its weights are slices of `file`.
Result<Graph> read_tosa(const SharedBytes& file, std::vector<std::string>& warnings);

// Of a file that read_tosa() takes: "1.0.0".
std::string stamped_version(const SharedBytes& file);

}  // namespace tosac
