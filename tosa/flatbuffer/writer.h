#pragma once

#include <cstdint>
#include <vector>

#include "tosa/graph.h"

namespace tosac {

// A TOSA 1.0 flatbuffer of a graph that has passed verify(). Names are kept where they are unique.
std::vector<uint8_t> write_tosa(const Graph& graph);

}  // namespace tosac
