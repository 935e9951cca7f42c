#include "analysis/validate.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "analysis/divergence.h"
#include "analysis/judge.h"
#include "shader/partition.h"
#include "tosa/subgraph.h"

namespace tosac {
namespace {

// Each costs a compilation.
constexpr size_t kMaxTriedAlone = 64;

// Some nodes of a model, as a graph of their own.
struct Part {
  std::vector<size_t> nodes;
  std::vector<ValueId> results;  // The model's values that are its outputs.
  std::vector<ValueId> sources;  // Likewise for its inputs.
  Graph graph;
  std::vector<Tensor> inputs;
};

Part extract(const Graph& model, std::vector<size_t> nodes, std::vector<ValueId> results) {
  Part part{std::move(nodes), std::move(results)};
  const auto ids = std::views::transform(part.nodes, [](size_t i) { return NodeId(i); });
  Subgraph cut = subgraph(model, std::vector(std::from_range, ids), part.results);
  part.sources = std::move(cut.sources);
  part.graph = std::move(cut.graph);
  return part;
}

class Search {
 public:
  Search(const Graph& model, std::span<const Tensor> inputs, const Executor& executor,
         const ValidationOptions& options)
      : model_(model),
        inputs_(inputs),
        executor_(executor),
        options_{.tolerance = options.tolerance,
                 .artifact = options.artifact,
                 .run_shader = options.run_shader} {}

  // Sets the culprit and the explanation.
  Result<> run(Validation& report) {
    std::optional<Fault> fault = TRY(test(prefix(model_.nodes.size())));
    if (!fault) {
      report.explanation =
          "the model itself runs correctly on this back end, so the artifact differs from the "
          "model";
      if (options_.artifact)
        return find_divergence(model_, *options_.artifact, inputs_, options_.run_shader, report);
      return {};
    }
    // The first `good` nodes give right values, and the first `bad` do not.
    size_t good = 0;
    for (size_t bad = model_.nodes.size(); bad - good > 1;) {
      const size_t middle = std::midpoint(good, bad);
      std::optional<Fault> earlier = TRY(test(prefix(middle)));
      (earlier ? bad : good) = middle;
      if (earlier) fault = std::move(earlier);
    }
    return describe(TRY(shrink(*std::move(fault))), report);
  }

 private:
  struct Fault {
    Part part;
    Comparison comparison;
  };

  // The first `count` nodes, giving every result that is needed after them.
  [[nodiscard]] Part prefix(size_t count) const {
    std::vector<bool> needed(model_.value_count());
    for (const Port& output : model_.outputs) needed[output.value.index] = true;
    for (const Node& node : std::span(model_.nodes).subspan(count)) {
      for (const ValueId operand : node.operands) needed[operand.index] = true;
    }
    std::vector<ValueId> results;
    for (const Node& node : std::span(model_.nodes).first(count)) {
      for (const ValueId result : node.results) {
        if (needed[result.index]) results.push_back(result);
      }
    }
    return extract(model_, first_nodes(count), std::move(results));
  }

  // Node `last`, and the nearest nodes that lead to it, up to `count` in all.
  [[nodiscard]] Part leading_to(size_t last, size_t count) const {
    std::vector<size_t> nodes;
    std::set<ValueId> needed(std::from_range, model_.nodes[last].results);
    for (size_t i = last + 1; i-- > 0 && nodes.size() < count;) {
      const Node& node = model_.nodes[i];
      if (std::ranges::none_of(node.results, [&](ValueId id) { return needed.contains(id); }))
        continue;
      needed.insert(node.operands.begin(), node.operands.end());
      nodes.push_back(i);
    }
    std::ranges::reverse(nodes);
    return extract(model_, std::move(nodes), model_.nodes[last].results);
  }

  static std::vector<size_t> first_nodes(size_t count) {
    std::vector<size_t> nodes(count);
    std::iota(nodes.begin(), nodes.end(), 0);
    return nodes;
  }

  // The reference's values for these, from as few nodes as give them.
  [[nodiscard]] Result<std::vector<Tensor>> values_of(const std::vector<ValueId>& values) const {
    const std::vector<NodeId> producer = producers(model_);
    Graph graph = model_;
    graph.outputs.clear();
    size_t count = 0;
    for (const ValueId value : values) {
      graph.outputs.push_back({"", value});
      const NodeId node = producer[value.index];
      if (node.valid()) count = std::max<size_t>(count, node.index + 1);
    }
    graph.nodes.resize(count);
    return interpret(graph, inputs_, {.run_shader = options_.run_shader});
  }

  [[nodiscard]] Result<std::optional<Fault>> test(Part part) const {
    if (part.results.empty()) return std::nullopt;
    part.inputs = TRY(values_of(part.sources));
    const std::vector<Tensor> actual = TRY(executor_(part.graph, part.inputs));
    for (Comparison& comparison : TRY(judge_outputs(part.graph, part.inputs, actual, options_))) {
      if (!comparison.passed()) return Fault{std::move(part), std::move(comparison)};
    }
    return std::nullopt;
  }

  // Looks for a smaller part than a whole prefix that still fails.
  [[nodiscard]] Result<Fault> shrink(Fault fault) const {
    const size_t last = fault.part.nodes.back();
    for (size_t count = 1; count / 2 <= last; count = count < 4 ? count + 1 : count * 2) {
      Part part = leading_to(last, count);
      const bool is_everything = part.nodes.size() < count;
      if (std::optional<Fault> smaller = TRY(test(std::move(part)))) {
        fault = *std::move(smaller);
        break;
      }
      if (is_everything) break;
    }
    // An earlier operator can be wrong by less than the model's tolerance, and later ones magnify
    // it.
    const std::vector<size_t>& nodes = fault.part.nodes;
    for (size_t i = 0; i + 1 < nodes.size() && i < kMaxTriedAlone; ++i) {
      if (std::optional<Fault> alone = TRY(test(leading_to(nodes[i], 1)))) return *std::move(alone);
    }
    return fault;
  }

  Result<> describe(Fault fault, Validation& report) const {
    std::vector<Tensor> outputs =
        TRY(interpret(fault.part.graph, fault.part.inputs, {.run_shader = options_.run_shader}));
    const size_t position = fault.part.nodes.back();
    const size_t others = fault.part.nodes.size() - 1;
    report.explanation =
        others == 0 ? "it is also wrong on its own, given the reference's values as its inputs"
                    : fmt::format(
                          "it is right on its own, but wrong together with {} of the "
                          "operators before it, so suspect fusion or a build-up of error",
                          others);
    report.culprit = {NodeView(model_, model_.nodes[position]).describe(),
                      position,
                      std::move(fault.comparison),
                      std::move(fault.part.graph),
                      std::move(fault.part.inputs),
                      std::move(outputs)};
    return {};
  }

  const Graph& model_;
  std::span<const Tensor> inputs_;
  const Executor& executor_;
  ValidationOptions options_;
};

}  // namespace

Result<Validation> validate(const Graph& graph, std::span<const Tensor> inputs,
                            std::span<const Tensor> actual, const Executor& executor,
                            const ValidationOptions& options) {
  if (options.tolerance && !(*options.tolerance >= 0 && *options.tolerance <= 1)) {
    return fail(Code::Usage, "the tolerance is {}, but must be from 0 to 1", *options.tolerance);
  }
  Validation report{.outputs = TRY(judge_outputs(graph, inputs, actual, options))};
  report.passed = std::ranges::all_of(report.outputs, &Comparison::passed);
  for (const NodeView& node : shader::all_shaders(graph)) report.shaders.push_back(node.describe());
  if (report.passed || !executor || !graph.variables.empty()) return report;
  if (const Result<> done = Search(graph, inputs, executor, options).run(report); !done) {
    if (!report.explanation.empty()) report.explanation += "; ";
    report.explanation += "the search for the first wrong operator stopped: " + done.error().text();
  }
  return report;
}

}  // namespace tosac
