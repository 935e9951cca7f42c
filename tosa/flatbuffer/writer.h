#pragma once

#include <cstdint>
#include <vector>

#include "tosa/graph.h"

namespace tosac {

// A TOSA 1.0 flatbuffer of a graph that has passed verify(). Names are kept where they are unique.
// A flatbuffer holds at most 2 GiB, so tensor data past `max_inline_bytes` in all goes after it.
std::vector<uint8_t> write_tosa(const Graph& graph, size_t max_inline_bytes = size_t{1} << 30);

}  // namespace tosac
