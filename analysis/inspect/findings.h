#pragma once

#include <optional>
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
  bool is_static = true;            // Else the costs leave out tensors with unknown dimensions.
  Removal removal = Removal::No;    // By the transforms,
  std::vector<std::string> passes;  // and by which.
};

struct Waste {
  std::vector<Finding> findings;      // What the transforms keep first, and then by cost.
  std::optional<Diagnostic> problem;  // Why the transforms refuse the graph, and so remove nothing.
};

// In the outermost graph. Whether the transforms remove a finding is found by running them.
Waste find_waste(const Graph& graph, const PassOptions& passes);

}  // namespace tosac::inspect
