#include "analysis/divergence.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "tosa/reference/interpreter.h"
#include "tosa/transforms/pipeline.h"

namespace tosac {
namespace {

size_t hash_of(const Tensor& tensor) {
  return std::hash<std::string_view>()(text_of(tensor.data.view()));
}

// A VGF may give a scalar another rank.
std::string type_key(const TensorType& type) {
  return type.element_count() == 1 ? fmt::format("{}", type.dtype) : fmt::format("{}", type);
}

// One result of one node.
struct Step {
  size_t position = 0;
  Op op = Op::Identity;
  ValueId value;
  std::string type;
  size_t hash = 0;
};

// A run of a graph on the reference, with hashes in place of tensors.
class Trace {
 public:
  static Result<Trace> record(const Graph& graph, std::span<const Tensor> inputs,
                              const NodeRunner& run_shader) {
    Trace trace(graph, inputs, run_shader);
    size_t position = 0;
    const auto observe = [&](const NodeView& node, auto, std::span<const Tensor> results) {
      for (size_t r = 0; r < results.size(); ++r) {
        trace.add(
            {position, node.op(), node.result(r), type_key(results[r].type), hash_of(results[r])});
      }
      ++position;
    };
    for (const Tensor& output :
         TRY(interpret(graph, trace.inputs_, {.observer = observe, .run_shader = run_shader}))) {
      trace.outputs_.push_back(hash_of(output));
    }
    return trace;
  }

  [[nodiscard]] bool same_outputs(const Trace& other) const { return outputs_ == other.outputs_; }

  // The step of `other` with this one's name and type, if there is just one.
  [[nodiscard]] const Step* namesake(const Step& step, const Trace& other) const {
    const std::string& name = graph_->value(step.value).name;
    const auto found = other.by_name_.find(name);
    if (found == other.by_name_.end() || !found->second || !by_name_.at(name)) return nullptr;
    const Step& twin = other.steps_[*found->second];
    return twin.type == step.type ? &twin : nullptr;
  }

  // The steps that `other` does not compute, in order. It leaves out those whose difference never
  // reaches an output, since converters may take different routes to one value.
  [[nodiscard]] std::vector<const Step*> missing_from(const Trace& other) const {
    std::vector<bool> matters(graph_->value_count());
    for (const Port& output : graph_->outputs) matters[output.value.index] = true;
    std::vector<const Step*> missing;
    for (const Step& step : std::views::reverse(steps_)) {
      const Step* twin = namesake(step, other);
      const bool computed = twin ? twin->hash == step.hash : other.hashes_.contains(step.hash);
      if (computed || !matters[step.value.index]) continue;
      missing.push_back(&step);
      for (const ValueId id : graph_->nodes[step.position].operands) matters[id.index] = true;
    }
    std::ranges::reverse(missing);
    return missing;
  }

  [[nodiscard]] Result<Tensor> recompute(const Step& step) const {
    Graph prefix = *graph_;
    prefix.nodes.resize(step.position + 1);
    prefix.outputs = {{"", step.value}};
    return TRY(interpret(prefix, inputs_, {.run_shader = run_shader_}))[0];
  }

  [[nodiscard]] std::string describe(const Step& step) const {
    return NodeView(*graph_, graph_->nodes[step.position]).describe();
  }

 private:
  Trace(const Graph& graph, std::span<const Tensor> inputs, NodeRunner run_shader)
      : graph_(&graph), run_shader_(std::move(run_shader)) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      inputs_.push_back({graph.type(graph.inputs[i].value), inputs[i].data});
    }
  }

  void add(Step step) {
    hashes_.insert(step.hash);
    if (const std::string& name = graph_->value(step.value).name; !name.empty()) {
      const auto [entry, is_new] = by_name_.emplace(name, steps_.size());
      if (!is_new) entry->second.reset();
    }
    steps_.push_back(std::move(step));
  }

  const Graph* graph_;
  NodeRunner run_shader_;
  std::vector<Tensor> inputs_;
  std::vector<Step> steps_;
  std::vector<size_t> outputs_;
  std::unordered_set<size_t> hashes_;
  std::unordered_map<std::string_view, std::optional<size_t>> by_name_;  // Empty if it repeats.
};

// The first step that the artifact lacks and has a counterpart for, and that counterpart.
std::optional<std::pair<const Step*, const Step*>> first_pair(const Trace& model,
                                                              const Trace& artifact) {
  const auto kind = [](const Step* step) { return fmt::format("{} {}", step->op, step->type); };
  const std::vector<const Step*> extra = artifact.missing_from(model);
  std::unordered_map<std::string, const Step*> first_of_kind;
  for (const Step* step : extra) first_of_kind.emplace(kind(step), step);
  for (const Step* step : model.missing_from(artifact)) {
    if (const Step* twin = model.namesake(*step, artifact)) return std::pair(step, twin);
    if (const auto found = first_of_kind.find(kind(step)); found != first_of_kind.end()) {
      return std::pair(step, found->second);
    }
    // Another operator has taken its place.
    if (!extra.empty() && extra[0]->type == step->type) return std::pair(step, extra[0]);
  }
  return std::nullopt;
}

}  // namespace

Result<> find_divergence(Graph model, const Artifact& artifact, std::span<const Tensor> inputs,
                         const NodeRunner& run_shader, Validation& report) {
  const PassOptions passes{.skip = artifact.skipped_passes};
  TRY(legalise(model, passes));
  TRY(optimise(model, passes));
  const Trace wanted = TRY(Trace::record(model, inputs, run_shader));
  const Trace given = TRY(Trace::record(*artifact.graph, inputs, run_shader));
  if (wanted.same_outputs(given)) {
    report.explanation =
        "the artifact agrees with the model on the reference, and the model runs correctly on "
        "this back end, so the back end runs the artifact wrongly";
    return {};
  }
  const auto pair = first_pair(wanted, given);
  if (!pair) {
    report.explanation += "; no operator can be named, so compare their outputs' order and sources";
    return {};
  }
  const auto [step, twin] = *pair;
  const Tensor expected = TRY(wanted.recompute(*step));
  Comparison comparison = compare(expected, {expected.type, TRY(given.recompute(*twin)).data});
  comparison.name = model.value(step->value).name;
  report.culprit = {wanted.describe(*step), step->position, std::move(comparison)};
  report.explanation +=
      fmt::format("; that value is from its {}, operator {} of {}", given.describe(*twin),
                  twin->position + 1, artifact.graph->nodes.size());
  return {};
}

}  // namespace tosac
