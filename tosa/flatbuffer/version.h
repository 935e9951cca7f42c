#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "tosa/flatbuffer/table.h"

namespace tosac::flatbuffer {

// Whether the file numbers its operators and types as TOSA 1.0 does, and needs no later feature.
// A file of another version parses without error, but as the wrong operators and types.
Result<> check_version(const Table& root, std::vector<std::string>& warnings);

}  // namespace tosac::flatbuffer
