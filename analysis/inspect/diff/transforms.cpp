#include "analysis/inspect/diff/transforms.h"

#include <algorithm>

#include "analysis/execution.h"
#include "converter/convert.h"

namespace tosac::diff {
namespace {

void count_operators(const Graph& graph, inspect::OpCounts& counts) {
  for (const Node& node : graph.nodes) {
    ++counts[std::string(format_as(node.op))];
    for (const Graph& region : node.regions) count_operators(region, counts);
  }
}

// A model on its way through `convert`.
class Conversion {
 public:
  explicit Conversion(Graph graph) : graph_(std::move(graph)) { count_operators(graph_, counts_); }

  // Each of these fails for a model that cannot be converted.
  Result<> transform(PassOptions options) {
    options.print_after = {"all"};
    options.print = [this](std::string_view pass, const Graph& graph) { record(pass, graph); };
    return transform_for_vgf(graph_, options);
  }

  Result<> package() {
    const SharedBytes file(TRY(convert_to_vgf(graph_, {{.skip = {"all"}}})));
    graph_ = TRY(load_model(file)).graph;
    record("packaging", graph_);
    return {};
  }

  [[nodiscard]] Outline outline() const { return comparable_outline(graph_); }
  [[nodiscard]] const std::vector<AppliedPass>& passes() const { return passes_; }

 private:
  void record(std::string_view name, const Graph& graph) {
    auto pass = std::ranges::find(passes_, name, &AppliedPass::name);
    if (pass == passes_.end()) pass = passes_.insert(pass, {name});
    for (const auto& [type, count] : counts_) pass->counts[type] -= count;
    counts_.clear();
    count_operators(graph, counts_);
    for (const auto& [type, count] : counts_) pass->counts[type] += count;
    std::erase_if(pass->counts, [](const auto& each) { return each.second == 0; });
  }

  Graph graph_;
  inspect::OpCounts counts_;
  std::vector<AppliedPass> passes_;
};

bool is_same(const Outline& a, const Outline& b) {
  return a.operators.size() == b.operators.size() && find_changes(a, b).empty();
}

// The passes that turn a model, which is `transformed` already, into `goal`.
std::optional<std::vector<AppliedPass>> way_to(const Outline& goal, bool is_vgf,
                                               Conversion transformed, const Outline& outline) {
  if (!transformed.passes().empty() && is_same(outline, goal)) return transformed.passes();
  if (is_vgf && transformed.package() && is_same(transformed.outline(), goal))
    return transformed.passes();
  return std::nullopt;
}

}  // namespace

std::optional<Transforms> find_transforms(const Model& a, const Outline& outline_a, const Model& b,
                                          const Outline& outline_b, const PassOptions& options) {
  // The passes make ports of variables, and drop their initial values.
  if (!a.graph.variables.empty() && !b.graph.variables.empty() &&
      initial_state(a.graph) != initial_state(b.graph)) {
    return std::nullopt;
  }
  Conversion of_a(a.graph);
  Conversion of_b(b.graph);
  if (!of_a.transform(options) || !of_b.transform(options)) return std::nullopt;
  const Outline after_a = of_a.outline();
  const Outline after_b = of_b.outline();
  if (auto passes = way_to(outline_b, b.vgf.has_value(), of_a, after_a))
    return Transforms{.on_a = std::move(*passes)};
  if (auto passes = way_to(outline_a, a.vgf.has_value(), of_b, after_b))
    return Transforms{.on_b = std::move(*passes)};
  if (is_same(after_a, after_b)) return Transforms{of_a.passes(), of_b.passes()};
  return std::nullopt;
}

}  // namespace tosac::diff
