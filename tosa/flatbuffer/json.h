#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tosa/graph.h"

// The JSON that flatc makes of a TOSA flatbuffer.
namespace tosac {

// Whether the file is a JSON object that mentions regions.
bool is_tosa_json(std::string_view file);

// Keys may be quoted or not. The graph has passed verify().
Result<Graph> read_tosa_json(std::string_view text, std::vector<std::string>& warnings);

// Of a graph that has passed verify(). It fails only for one that is too large.
Result<std::string> write_tosa_json(const Graph& graph);

}  // namespace tosac
