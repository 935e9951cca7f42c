#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tosa/graph.h"

namespace tosac::shader {

// One shader, or the operators between shaders.
struct Segment {
  std::optional<NodeId> shader;  // In the whole graph.
  Graph graph;                   // If it is not a shader.
  // Indices into Partition::tensors. A shader has one input for each operand that is not a constant
  // or is copied.
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
};

struct Partition {
  // What each tensor that enters or leaves a segment holds: the graph's inputs, then what only
  // passes between segments, then its outputs. Each but the inputs is written by one segment, and
  // before that by any Copy that goes into it.
  std::vector<ValueId> tensors;
  std::vector<Segment> segments;  // In the order that they run in. The shaders keep theirs.
};

// Has a graph segment copy an input of a shader, which then reads the copy.
struct Copy {
  std::optional<size_t> into_result;  // Without it, into a tensor of its own.
};

using NeedsCopy = std::function<std::optional<Copy>(NodeId shader, size_t input)>;

// Cuts a legalised graph at its shaders. Every other operator goes in the earliest segment that it
// can, so that what fuses stays together. A graph with no shader is one segment, with every port.
Partition partition(const Graph& graph, const NeedsCopy& needs_copy = {});

// In the order that they run in, which is the order that users count them in.
std::vector<NodeId> find_shaders(const Graph& graph);
// Likewise, with those in control flow.
std::vector<NodeView> all_shaders(const Graph& graph);

}  // namespace tosac::shader
