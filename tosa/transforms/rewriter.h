#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tosa/graph.h"

namespace tosac {

// What a rule may do to the node that it is shown. Adding a constant or a node invalidates
// references to types, so copy those first.
class Rewriter {
 public:
  using Rule = std::function<void(Rewriter&, const NodeView&)>;

  // Shows `rule` each node once, in order, with the earlier rewrites already applied to it and to
  // its producers. Nodes that lose their last use stay. Returns whether anything changed.
  static bool run(Graph& graph, const Rule& rule);

  // The node that gives `value`, if it is an `op`.
  [[nodiscard]] std::optional<NodeView> producer(ValueId value, Op op) const;

  ValueId constant(Tensor tensor) { return graph_.add_constant(std::move(tensor)); }
  // Inserts a node before this one, with the same origin.
  ValueId insert(Op op, std::vector<ValueId> operands, TensorType type, std::string name = {});
  void set(Arg arg, ValueId value);
  // Keeps this node's results and origin.
  void become(Op op, std::vector<ValueId> operands);
  // Drops this node. The users of its results get these values instead.
  void replace_with(std::span<const ValueId> values);
  void replace_with(ValueId value) { replace_with({&value, 1}); }

 private:
  explicit Rewriter(Graph& graph);
  void keep(Node node);

  Graph& graph_;
  std::deque<Node> kept_;
  std::vector<const Node*> producers_;  // Per value, into kept_.
  std::vector<ValueId> replacements_;   // Per value that the graph began with.
  Node* node_ = nullptr;
  bool dropped_ = false;
  bool changed_ = false;
};

}  // namespace tosac
