#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tosa/graph.h"

namespace tosac::spirv {

// A larger constant is an OpGraphConstantARM, whose data stays outside the module.
inline constexpr int64_t kMaxInlineElements = 16;

enum class DebugInfo {
  None,
  Names,  // An OpName on each result, so that messages and profiles name the user's layers.
  Full,   // Those, and the nodes' origins in NonSemantic.Graph.DebugInfo.
};

struct EncodeOptions {
  DebugInfo debug_info = DebugInfo::Names;
  // A CUSTOM of one of these domains becomes a CALL of Arm.ExperimentalMLOperations.
  std::map<std::string, int32_t, std::less<>> opcode_by_domain;
};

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

// SPIRV-Tools 2026.2 rejects graph debug information and CALL, which are newer. This gives a module
// of encode()'s that it can check: without the first, and with a CONCAT in place of each CALL.
std::vector<uint32_t> without_newer_instructions(std::span<const uint32_t> words);

}  // namespace tosac::spirv
