#pragma once

#include <optional>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "tosa/graph.h"
#include "vgf/container.h"

namespace tosac {

// The values of the graph that pass through a segment's bindings. Where an alias group gives a
// value another shape, these are the values from before that.
struct SegmentSite {
  struct Use {
    uint32_t resource = 0;
    ValueId held;     // Before the segment, if anything.
    ValueId written;  // If anything.
  };

  std::optional<NodeId> shader;  // The CUSTOM operator that a compute segment became.
  // One for each of that operator's inputs and then its results, or else for each slot of the
  // segment's descriptor sets.
  std::vector<Use> uses;
};

// A VGF file, both as it is and as a graph.
struct Package {
  // Every segment in one graph, which has passed verify(). Its ports are named, and match
  // `container.inputs` and `container.outputs` by position.
  Graph graph;
  vgf::Container container;
  std::vector<SegmentSite> sites;  // Per segment.
  std::vector<ValueId> results;    // Per output, and likewise from before any alias.
};

// Shaders take their names from those of `source`, if it has as many.
Result<Package> read_package(const SharedBytes& file, const Graph& source = {});

}  // namespace tosac
