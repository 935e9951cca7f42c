#pragma once

#include <string_view>
#include <vector>

#include "tosa/graph.h"

namespace tosac {

// What of TOSA 1.0 an implementation must have to run a graph.
struct Needs {
  std::vector<std::string_view> profiles;    // "PRO-INT". None if either would do.
  std::vector<std::string_view> extensions;  // "EXT-INT16"
};

Needs needs_of(const Graph& graph);

}  // namespace tosac
