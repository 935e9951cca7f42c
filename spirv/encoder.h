#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tosa/graph.h"

namespace tosac::spirv {

// A larger constant is an OpGraphConstantARM, whose data stays outside the module.
inline constexpr int64_t kMaxInlineElements = 16;

struct EncodeOptions {};

// The numbers that a module shares with the others of its file. By default both count from 0.
struct Numbering {
  std::vector<uint32_t> bindings;  // In descriptor set 0: the inputs', then the outputs'.
  std::function<uint32_t(ValueId)> constant_id;  // Asked once for each OpGraphConstantARM.
};

struct Encoding {
  std::vector<uint32_t> words;
  std::vector<ValueId> constants;  // Those that are an OpGraphConstantARM, in order of first use.
};

// A module with one graph, for SPV_ARM_graph. `graph` must have passed verify().
Result<Encoding> encode(const Graph& graph, std::string_view entry_point,
                        const EncodeOptions& options = {}, const Numbering& numbering = {});

}  // namespace tosac::spirv
