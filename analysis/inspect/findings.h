#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tosa/graph.h"
#include "tosa/transforms/pipeline.h"

namespace tosac::inspect {

// Work that a model could do without.
struct Finding {
  enum class Removal { No, Partly, Yes };

  std::string_view kind;  // "chain", "float-island", "duplicate", "fragmentation" or "redundant"
  std::string message;    // Printable, and without the cost or the removal.
  std::vector<size_t> operators;  // Of the outline.
  int64_t bytes = 0;              // That are written needlessly, or that cross a boundary.
  int64_t macs = 0;
  Removal removal = Removal::No;    // By the transforms,
  std::vector<std::string> passes;  // and by which.
};

// In the outermost graph, the costliest first. Whether the transforms remove one is found by
// running them.
Result<std::vector<Finding>> find_waste(const Graph& graph, const PassOptions& passes);

}  // namespace tosac::inspect
