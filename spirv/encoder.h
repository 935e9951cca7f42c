#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tosa/graph.h"

namespace tosac::spirv {

// A larger constant is an OpGraphConstantARM, whose data stays outside the module.
inline constexpr int64_t kMaxInlineElements = 16;

struct Encoding {
  std::vector<uint32_t> words;
  std::vector<ValueId> constants;  // By the id of their OpGraphConstantARM.
};

// A module with one graph, for SPV_ARM_graph. Its inputs and then its outputs have the bindings of
// descriptor set 0, from 0 up. `graph` must have passed verify().
Result<Encoding> encode(const Graph& graph, std::string_view entry_point);

}  // namespace tosac::spirv
