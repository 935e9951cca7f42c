#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string_view>

#include "base/result.h"
#include "tosa/graph.h"

namespace tosac::spirv {

struct Location {
  uint32_t descriptor_set = 0;
  uint32_t binding = 0;

  auto operator<=>(const Location&) const = default;
};

// The values of the graph that a module's inputs and graph constants stand for.
struct Linkage {
  std::map<Location, ValueId> inputs;
  std::map<uint32_t, ValueId> constants;
};

// Appends the operators of a module's entry point to `graph`, and returns the value that each of
// its outputs gets. The words may be anything; the graph then needs verify().
// A few words can stand for a vast constant, so the work done is taken from `budget_bytes`.
Result<std::map<Location, ValueId>> decode(std::span<const uint32_t> words,
                                           std::string_view entry_point, const Linkage& linkage,
                                           Graph& graph, int64_t& budget_bytes);

}  // namespace tosac::spirv
