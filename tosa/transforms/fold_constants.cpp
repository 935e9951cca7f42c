#include <algorithm>
#include <optional>
#include <set>

#include "base/limits.h"
#include "tosa/reference/interpreter.h"
#include "tosa/transforms/passes.h"
#include "tosa/verifier.h"

namespace tosac {
namespace {

// A result may be this large, or as large as the constants that it is made from.
constexpr int64_t kSmallResultBytes = 16384;
// For one run of the pass: a second or two.
constexpr double kWorkBudget = 1 << 28;
// Back ends need their weights constant, so TRANSPOSEs have a budget that grows with the model.
constexpr double kMovesPerByte = 8;

bool spend(double& budget, double work) {
  if (work > budget) return false;
  budget -= work;
  return true;
}

// Results join the graph only when a node that stays needs them, so a chain keeps just its last.
class Folder {
 public:
  Folder(Graph& graph, int64_t& budget_bytes)
      : graph_(graph),
        folded_(graph.value_count()),
        uses_(use_counts(graph)),
        budget_bytes_(budget_bytes) {
    for (size_t i = 0; i < graph.value_count(); ++i) {
      if (const auto& data = graph.value(ValueId(i)).data)
        move_budget_ += kMovesPerByte * data->size();
    }
  }

  bool run() {
    std::vector<Node> kept;
    for (Node& node : graph_.nodes) {
      if (fold({graph_, node})) continue;
      for (ValueId& operand : node.operands) materialise(operand);
      kept.push_back(std::move(node));
    }
    for (Port& output : graph_.outputs) materialise(output.value);
    const bool changed = kept.size() != graph_.nodes.size();
    graph_.nodes = std::move(kept);
    return changed;
  }

 private:
  struct Folded {
    std::optional<Tensor> tensor;
    ValueId constant;
  };

  void materialise(ValueId& value) {
    Folded& folded = folded_[value.index];
    if (!folded.tensor) return;
    if (!folded.constant.valid()) {
      folded.constant = graph_.add_constant(*folded.tensor, graph_.value(value).name);
    }
    value = folded.constant;
  }

  bool is_worth_folding(const NodeView& node) {
    if (node.op() == Op::Reshape) return true;
    if (node.op() == Op::Transpose) return spend(move_budget_, estimated_work(node));
    // Only the RESCALE itself says that an output is unsigned.
    if (node.op() == Op::Rescale && node.flag(Arg::OutputUnsigned)) return false;
    int64_t input_bytes = 0;
    for (const ValueId input : std::set(node.inputs().begin(), node.inputs().end())) {
      input_bytes += graph_.type(input).size_bytes();
    }
    const int64_t bytes = node.result_type().size_bytes() * std::ssize(node.node().results);
    return bytes <= std::max(input_bytes, kSmallResultBytes) &&
           spend(work_budget_, estimated_work(node));
  }

  // The results, less the constants that only this node still uses.
  [[nodiscard]] int64_t growth_bytes(const NodeView& node) const {
    int64_t bytes = node.result_type().size_bytes() * std::ssize(node.node().results);
    for (const ValueId input : std::set(node.inputs().begin(), node.inputs().end())) {
      if (uses_[input.index] == std::ranges::count(node.inputs(), input))
        bytes -= graph_.type(input).size_bytes();
    }
    return bytes;
  }

  bool fold(const NodeView& node) {
    if (info(node.op()).has_effects() || node.op() == Op::Custom) return false;
    std::vector<Tensor> inputs;
    for (const ValueId input : node.inputs()) {
      const std::optional<Tensor>& folded = folded_[input.index].tensor;
      if (!folded && !graph_.is_constant(input)) return false;
      inputs.push_back(folded ? *folded : graph_.constant(input));
    }
    // A result may be declared with unknown dimensions even here.
    const std::vector<ValueId>& results = node.node().results;
    const std::vector<Shape> shapes = infer_shapes(graph_, node.node(), {});
    for (size_t i = 0; i < shapes.size(); ++i) graph_.set_shape(results[i], shapes[i]);
    if (shapes.empty()) return false;
    const int64_t growth = growth_bytes(node);
    if (growth > budget_bytes_ || !is_worth_folding(node)) return false;

    Result<std::vector<Tensor>> values = evaluate(node, inputs);
    if (!values) return false;
    budget_bytes_ -= growth;
    for (size_t i = 0; i < results.size(); ++i) {
      folded_[results[i].index].tensor = std::move((*values)[i]);
    }
    for (const ValueId input : node.inputs()) {
      if (--uses_[input.index] == 0) folded_[input.index].tensor.reset();
    }
    return true;
  }

  Graph& graph_;
  std::vector<Folded> folded_;
  std::vector<int> uses_;
  int64_t& budget_bytes_;
  double work_budget_ = kWorkBudget;
  double move_budget_ = kWorkBudget;
};

}  // namespace

bool fold_constants_within(Graph& graph, int64_t& budget_bytes) {
  return Folder(graph, budget_bytes).run();
}

bool fold_constants(Graph& graph) {
  int64_t budget_bytes = limit(Limit::FoldedBytes);
  return fold_constants_within(graph, budget_bytes);
}

}  // namespace tosac
