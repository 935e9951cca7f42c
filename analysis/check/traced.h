#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/check/regions.h"
#include "analysis/check/report.h"
#include "tosa/graph.h"

namespace tosac::check {

// Follows the user's operators through the passes. Rewrites keep a node's origin, so each origin
// is replaced by the number of its operator.
class TracedGraph {
 public:
  explicit TracedGraph(Graph source);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  // Every node in order, each followed by those of its regions. They run nowhere.
  [[nodiscard]] const std::vector<Operator>& operators() const { return operators_; }
  // The operator that a node comes from, by its origin in any graph made from graph().
  [[nodiscard]] static size_t source_of(const std::string& origin);

  // Also refuses the operators in its regions.
  void refuse(size_t source, const std::string& reason, const std::string& remedy,
              std::span<Operator> operators) const;

  // A step for each node of graph(). One that no output needs reads and writes nothing.
  [[nodiscard]] Dataflow dataflow(std::span<const Operator> operators) const;
  // From the steps of that dataflow to their operators, without those that run nowhere.
  [[nodiscard]] std::vector<Region> with_operators(std::vector<Region> regions,
                                                   std::span<const Operator> operators) const;

 private:
  void number(Graph& graph);

  Graph graph_;
  std::vector<Operator> operators_;
  std::vector<size_t> ends_;  // Per operator: the first after it and its regions.
};

// Sets the share and the status, from the operators and the errors.
void sum_up(Compatibility& compatibility, bool is_accepted);

}  // namespace tosac::check
