#pragma once

#include <string>

namespace tosac::flatbuffer {

// The layout of schema.h and the op table, with the names that JSON uses, in flatc's language. It
// also names what TOSA 1.1 adds, so that the reader can refuse that by name.
std::string schema_text();

}  // namespace tosac::flatbuffer
