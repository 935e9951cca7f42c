#pragma once

#include <optional>
#include <vector>

#include "ethosu/compiler/builder.h"
#include "tosa/graph.h"

namespace tosac::ethosu::compiler {

// Operators that the NPU runs as one: those that scale the operands, a core, a RESCALE, and an
// activation.
struct Group {
  struct Source {
    ValueId value;
    Prologue prologue;
    std::optional<Tensor> narrowed;  // What the prologue works on, if `value` is a wider constant.
  };

  NodeId last;                  // The operator that gives the result.
  std::optional<NodeId> core;   // Without one, the epilogue works on the only source.
  std::vector<Source> sources;  // The tensors that it reads.
  Shape shape;  // That of the result, before any RESHAPE that precedes the activation.
  Epilogue epilogue;
};

// Those that the outputs need, in an order that they can run in.
std::vector<Group> find_groups(const Graph& graph, const Abilities& abilities);

}  // namespace tosac::ethosu::compiler
