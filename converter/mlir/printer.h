#pragma once

#include <string>

#include "tosa/graph.h"

namespace tosac {

// MLIR text of a graph that has passed verify(), which read_mlir() turns back into the same graph.
// Operators are in the generic form, which has changed least between releases of MLIR.
std::string print_mlir(const Graph& graph);

}  // namespace tosac
