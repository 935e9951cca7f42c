#include "analysis/judge.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "tosa/reference/interpreter.h"

namespace tosac {
namespace {

double default_tolerance(DType type) {
  if (type == DType::Fp32) return 0.001;
  if (type == DType::Fp16) return 0.02;
  return type == DType::Bf16 ? 0.1 : 0.25;
}

// How far a correct implementation's value may be from the reference's.
struct Slack {
  double tolerance = 0;      // 0 if no float has been computed on the way to the value.
  bool approximate = false;  // One of those floats has more than one right value.
  bool rounded = false;      // Such an approximate float has been rounded to an integer,
  bool decided = false;      // or has been compared.

  void add(const Slack& other) {
    tolerance = std::max(tolerance, other.tolerance);
    approximate |= other.approximate;
    rounded |= other.rounded;
    decided |= other.decided;
  }
};

// Whether a float result is the nearest to the true one. Narrower types than fp32 are left out:
// they often meet ties and subnormals, where the specification gives a choice.
bool is_correctly_rounded(const NodeView& node) {
  constexpr Op kOps[] = {Op::Abs,     Op::Add,    Op::Cast,   Op::Ceil,      Op::Clamp,
                         Op::Concat,  Op::Floor,  Op::Gather, Op::MaxPool2d, Op::Maximum,
                         Op::Minimum, Op::Mul,    Op::Negate, Op::ReduceMax, Op::ReduceMin,
                         Op::Scatter, Op::Select, Op::Sub};
  return node.result_type().dtype == DType::Fp32 && std::ranges::contains(kOps, node.op());
}

// Given that of its inputs, the slack of a node's results.
Slack slack_after(const NodeView& node, Slack slack) {
  for (const Graph& region : node.node().regions) {
    for (const Node& inner : region.nodes) slack = slack_after({region, inner}, slack);
  }
  // Given the same bits a shader gives the same bits. Given others, it may round or compare them.
  if (node.op() == Op::Custom) {
    const auto is_integer = [&](ValueId id) { return !is_float(node.graph().type(id).dtype); };
    slack.rounded |= slack.approximate && std::ranges::any_of(node.node().results, is_integer);
    slack.decided |= slack.approximate;
    return slack;
  }
  const Fusion fusion = info(node.op()).fusion;
  if (info(node.op()).has_effects() || node.op() == Op::Identity || fusion == Fusion::View) {
    return slack;
  }
  const DType result = node.result_type().dtype;
  if (slack.approximate && is_float(node.input_type().dtype)) {
    const bool to_integer = node.op() == Op::Cast && !is_float(result);
    slack.rounded |= to_integer || node.op() == Op::Floor || node.op() == Op::Ceil;
    slack.decided |= !to_integer && !is_float(result);
  }
  if (is_float(result)) slack.add({default_tolerance(result), !is_correctly_rounded(node)});
  return slack;
}

Slack slack_of_inputs(const NodeView& node, const std::vector<Slack>& slacks) {
  Slack slack;
  for (const ValueId input : node.inputs()) slack.add(slacks[input.index]);
  return slack;
}

// Whether the specification lets the node's results differ from the reference's.
bool has_own_bound(const NodeView& node) {
  if (info(node.op()).has_effects() || node.op() == Op::Custom) return false;
  if (node.op() == Op::Rescale) {
    return node.choice<RoundingMode>(Arg::RoundingMode) == RoundingMode::Inexact;
  }
  return is_float(node.input_type().dtype) || is_float(node.result_type().dtype);
}

Comparison compare_with_slack(const Tensor& expected, const Tensor& actual, const Slack& slack,
                              const ValidationOptions& options) {
  if (slack.tolerance == 0) return compare(expected, actual);
  const double tolerance = options.tolerance.value_or(slack.tolerance);
  if (tolerance == 0) return compare(expected, actual);
  // The smallest error in a float can flip a comparison, or move a rounded value by one step.
  const DType dtype = expected.type.dtype;
  Leeway leeway{.may_flip = slack.rounded || slack.decided};
  const bool is_rounded_integer = slack.rounded && !is_float(dtype) && dtype != DType::Bool;
  if (is_float(dtype) || is_rounded_integer) leeway.tolerance = tolerance;
  if (is_rounded_integer) leeway.least_error = 1;
  return compare(expected, actual, leeway);
}

std::optional<double> only_value(const Tensor& tensor) {
  const int64_t count = tensor.type.element_count();
  if (count < 2) return std::nullopt;
  const double first = tensor.real(0);
  for (int64_t i = 1; i < count; ++i) {
    const double value = tensor.real(i);
    if (value != first && !(std::isnan(value) && std::isnan(first))) return std::nullopt;
  }
  return std::isnan(first) ? std::abs(first) : first;
}

Result<> check_types(const Graph& graph, std::span<const Tensor> actual) {
  if (actual.size() != graph.outputs.size()) {
    return malformed("the model has {} outputs, but the artifact gives {}", graph.outputs.size(),
                     actual.size());
  }
  for (size_t i = 0; i < actual.size(); ++i) {
    const TensorType& type = graph.type(graph.outputs[i].value);
    if (actual[i].type == type) continue;
    return malformed("output {} is {}, but the artifact gives {}", quote(graph.outputs[i].name),
                     type, actual[i].type);
  }
  return {};
}

}  // namespace

Result<std::vector<Comparison>> judge_outputs(const Graph& graph, std::span<const Tensor> inputs,
                                              std::span<const Tensor> actual,
                                              const ValidationOptions& options) {
  struct Trace {
    NodeView node;
    std::vector<Tensor> inputs;
    std::vector<Tensor> results;
  };
  std::vector<bool> is_output(graph.value_count());
  for (const Port& output : graph.outputs) is_output[output.value.index] = true;
  std::vector<Slack> slacks(graph.value_count());
  std::map<ValueId, Trace> traces;  // Of the outputs that are one operator away from exact values.
  const auto observe = [&](const NodeView& node, auto operands, auto results) {
    const Slack before = slack_of_inputs(node, slacks);
    const Slack after = slack_after(node, before);
    for (const ValueId result : node.node().results) {
      slacks[result.index] = after;
      if (!is_output[result.index] || before.tolerance > 0 || !has_own_bound(node)) continue;
      traces.emplace(result, Trace{node, {std::from_range, operands}, {std::from_range, results}});
    }
  };
  TRY(check_types(graph, actual));
  const std::vector<Tensor> expected = TRY(interpret(
      graph, inputs,
      {.progress = options.progress, .observer = observe, .run_shader = options.run_shader}));

  std::vector<Comparison> comparisons;
  for (size_t i = 0; i < expected.size(); ++i) {
    const ValueId value = graph.outputs[i].value;
    if (const auto found = traces.find(value); found != traces.end()) {
      Trace trace = found->second;
      const std::vector<ValueId>& results = trace.node.node().results;
      const size_t position = std::ranges::find(results, value) - results.begin();
      trace.results[position] = actual[i];
      comparisons.push_back(TRY(check_accuracy(trace.node, trace.inputs, trace.results))[position]);
    } else {
      comparisons.push_back(
          compare_with_slack(expected[i], actual[i], slacks[value.index], options));
    }
    comparisons.back().name = graph.outputs[i].name;
    comparisons.back().constant = only_value(expected[i]);
  }
  return comparisons;
}

}  // namespace tosac
