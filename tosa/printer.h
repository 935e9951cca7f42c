#pragma once

#include <string>

#include "tosa/graph.h"

namespace tosac {

// The text form, for people and for tests. Values are numbered in order, so equal graphs print
// alike whatever their history:
//
//   graph(%0: int8[2,3]) {
//     %1: int8[3,2] = transpose(%0) perms=[1,0]
//     %2: int8[3,3] = pad(%1, [0,0,1,0], int8[1]{-128})
//     return %2
//   }
//
// A constant of more than `max_elements` different values is shown by a checksum.
std::string print(const Graph& graph, int64_t max_elements = 16);

// Its parts.
std::string element_text(const Tensor& tensor, int64_t index);
std::string constant_text(const Tensor& tensor, int64_t max_elements);
std::string attribute_text(const NodeView& node, const Operand& operand);

}  // namespace tosac
