#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "tosa/flatbuffer/table.h"

namespace tosac::flatbuffer {

// "1.0.0" or "1.1.0 draft"
std::string version_text(const Table& version);

// Whether the file numbers its operators and types as TOSA 1.0 does, and needs no later feature.
// A file of another version parses without error, but as the wrong operators and types.
Result<> check_version(const Table& root, std::vector<std::string>& warnings);

}  // namespace tosac::flatbuffer
