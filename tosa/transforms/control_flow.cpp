#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/limits.h"
#include "base/text.h"
#include "tosa/reference/interpreter.h"
#include "tosa/transforms/passes.h"
#include "tosa/verifier.h"

namespace tosac {
namespace {

using Values = std::vector<ValueId>;

// Counters and conditions are small, so nothing larger is worked out.
constexpr double kMaxKnownWork = 4096;
// A result this small is worked out even past folded-bytes, as it costs less than its node.
constexpr int64_t kCounterBytes = 64;

using Names = std::set<std::string>;

Names names_of(const std::vector<Port>& ports) {
  return {std::from_range, std::views::transform(ports, &Port::name)};
}

std::string take_name(std::string name, Names& taken) {
  while (!taken.insert(name).second) name += '_';
  return name;
}

size_t name_bytes(const NodeView& node) {
  size_t bytes = node.node().origin.size();
  for (const ValueId result : node.node().results) bytes += node.graph().value(result).name.size();
  return bytes;
}

// Copies a graph into a flat one, following the value of each variable as it goes.
class Flattener {
 public:
  // With `refusals`, it carries on past an operator that it cannot lower.
  explicit Flattener(std::vector<CutOperator>* refusals = nullptr) : refusals_(refusals) {}

  Result<Graph> run(const Graph& graph) && {
    Values inputs;
    for (const Port& input : graph.inputs) {
      inputs.push_back(flat_.add_input(graph.type(input.value), input.name));
    }
    Names input_names = names_of(graph.inputs);
    for (const Variable& variable : graph.variables) {
      variables_[variable.name] =
          flat_.add_input(variable.type, take_name(variable.name, input_names));
    }
    const Values outputs = TRY(inline_graph(graph, inputs, refusals_ != nullptr));
    for (size_t i = 0; i < outputs.size(); ++i) {
      flat_.outputs.push_back({graph.outputs[i].name, outputs[i]});
    }
    Names output_names = names_of(graph.outputs);
    for (const Variable& variable : graph.variables) {
      flat_.outputs.push_back(
          {take_name(variable.name + "_next", output_names), variables_[variable.name]});
    }
    return std::move(flat_);
  }

 private:
  Result<Values> inline_graph(const Graph& graph, std::span<const ValueId> inputs,
                              bool cuts = false) {
    // Kept from trip to trip, so that each constant is interned once.
    Values& copies = copies_[&graph];
    copies.resize(graph.value_count());
    const auto copy_of = [&](ValueId value) {
      ValueId& copy = copies[value.index];
      if (!copy.valid()) copy = flat_.add_constant(graph.constant(value), graph.value(value).name);
      return copy;
    };
    for (size_t i = 0; i < inputs.size(); ++i) copies[graph.inputs[i].value.index] = inputs[i];
    for (const Node& node : graph.nodes) {
      const NodeView view(graph, node);
      Values operands;
      for (const ValueId operand : node.operands) operands.push_back(copy_of(operand));
      Result<Values> results = lower(view, operands);
      if (!results && cuts) results = cut_out(view, operands, results.error());
      if (!results) return Failure(results.error().within(view.describe()));
      for (size_t i = 0; i < results->size(); ++i) copies[node.results[i].index] = (*results)[i];
    }
    Values outputs;
    for (const Port& output : graph.outputs) outputs.push_back(copy_of(output.value));
    return outputs;
  }

  Values cut_out(const NodeView& node, const Values& operands, const Diagnostic& error) {
    refusals_->push_back({node.describe(), node.node().origin, error.message});
    loop_depth_ = 0;
    for (const ValueId operand : operands) flat_.outputs.push_back({"cut", operand});
    Values results;
    results.reserve(node.node().results.size());
    for (const ValueId result : node.node().results) {
      results.push_back(flat_.add_input(node.graph().type(result), "cut"));
    }
    return results;
  }

  Result<Values> lower(const NodeView& node, Values operands) {
    if (loop_depth_ > 0) {
      ++unrolled_;
      TRY(spend_expansion(name_bytes_left_, name_bytes(node), "the names in the unrolled loops"));
    }
    switch (node.op()) {
      case Op::CondIf: return lower_branch(node, operands);
      case Op::WhileLoop: return unroll(node, std::move(operands));
      case Op::VariableRead: return Values{variables_[node.text(Arg::Name)]};
      case Op::VariableWrite: variables_[node.text(Arg::Name)] = operands.back(); return Values{};
      default: return copy_node(node, std::move(operands));
    }
  }

  Values copy_node(const NodeView& node, Values operands) {
    Node copy{.op = node.op(), .operands = std::move(operands), .origin = node.node().origin};
    for (const ValueId result : node.node().results) {
      const Value& value = node.graph().value(result);
      copy.results.push_back(flat_.add_value(value.type, value.name));
    }
    // A region may leave a dimension unknown that its caller fixes.
    const std::vector<Shape> shapes = infer_shapes(flat_, copy, {});
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (is_static(shapes[i])) flat_.set_shape(copy.results[i], shapes[i]);
    }
    if (!shapes.empty()) work_out({flat_, copy});
    flat_.nodes.push_back(std::move(copy));
    return flat_.nodes.back().results;
  }

  [[nodiscard]] std::optional<Tensor> known(ValueId value) const {
    if (flat_.is_constant(value)) return flat_.constant(value);
    const auto found = known_.find(value);
    return found != known_.end() ? std::optional(found->second) : std::nullopt;
  }

  void work_out(const NodeView& node) {
    std::vector<Tensor> inputs;
    for (const ValueId input : node.inputs()) {
      std::optional<Tensor> value = known(input);
      if (!value) return;
      inputs.push_back(*std::move(value));
    }
    if (estimated_work(node) > kMaxKnownWork) return;
    int64_t bytes = 0;
    for (const ValueId result : node.node().results) bytes += flat_.type(result).size_bytes();
    if (bytes > std::max(kCounterBytes, known_bytes_left_)) return;
    known_bytes_left_ -= bytes;
    if (const Result<std::vector<Tensor>> results = evaluate(node, inputs)) {
      for (size_t i = 0; i < results->size(); ++i) known_[node.result(i)] = (*results)[i];
    }
  }

  Result<Values> lower_branch(const NodeView& node, std::span<const ValueId> operands) {
    const std::vector<Graph>& branches = node.node().regions;
    const auto inputs = operands.subspan(1);
    if (const auto condition = known(operands[0])) {
      return inline_graph(branches[condition->integer(0) != 0 ? 0 : 1], inputs);
    }
    auto if_true = variables_;
    Values results = TRY(inline_graph(branches[0], inputs));
    std::swap(if_true, variables_);
    const Values otherwise = TRY(inline_graph(branches[1], inputs));
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = TRY(select(node, operands[0], results[i], otherwise[i]));
    }
    for (auto& [name, value] : variables_) {
      value = TRY(select(node, operands[0], if_true[name], value));
    }
    return results;
  }

  Result<ValueId> select(const NodeView& branch, ValueId condition, ValueId if_true,
                         ValueId if_false) {
    if (if_true == if_false) return if_true;
    const TensorType type = flat_.type(if_true);
    if (!std::ranges::contains(info(Op::Select).signatures, type.dtype, &Signature::out)) {
      return unsupported(
          "its condition is not constant, and SELECT cannot choose between {} "
          "results; only the reference runs it",
          type.dtype);
    }
    const std::string& origin = branch.node().origin;
    if (flat_.type(condition).rank() != type.rank()) {
      const ValueId shape = flat_.add_constant(shape_tensor(Shape(type.rank(), 1)));
      condition = TRY(append_node(flat_, Op::Reshape, {condition, shape}, DType::Bool, origin))[0];
    }
    return TRY(
        append_node(flat_, Op::Select, {condition, if_true, if_false}, type.dtype, origin))[0];
  }

  Result<Values> unroll(const NodeView& node, Values carried) {
    ++loop_depth_;
    while (true) {
      const auto condition = known(TRY(inline_graph(node.node().regions[0], carried))[0]);
      if (!condition) {
        return unsupported("its trip count is not constant; only the reference runs it");
      }
      if (condition->integer(0) == 0) break;
      TRY(check_limit(Limit::UnrolledOperators, ++unrolled_,
                      "only the reference runs it, as it unrolls to {} operators or more"));
      carried = TRY(inline_graph(node.node().regions[1], carried));
    }
    --loop_depth_;
    return carried;
  }

  std::vector<CutOperator>* refusals_;
  Graph flat_;
  std::map<const Graph*, Values> copies_;
  std::map<std::string_view, ValueId> variables_;
  std::map<ValueId, Tensor> known_;
  int loop_depth_ = 0;
  int64_t unrolled_ = 0;  // Operators copied out of any loop. A trip counts as one more.
  int64_t name_bytes_left_ = expansion_budget(0);
  int64_t known_bytes_left_ = limit(Limit::FoldedBytes);
};

}  // namespace

Result<bool> lower_control_flow(Graph& graph) {
  const auto needs_lowering = [](const Node& node) { return info(node.op).has_effects(); };
  if (graph.variables.empty() && std::ranges::none_of(graph.nodes, needs_lowering)) return false;
  // What nothing uses is no reason to refuse a model.
  remove_dead_code(graph);
  graph = TRY(Flattener().run(graph));
  remove_dead_code(graph);
  return true;
}

std::vector<CutOperator> cut_out_control_flow(Graph& graph) {
  std::vector<CutOperator> refusals;
  graph = Flattener(&refusals).run(graph).value();
  remove_dead_code(graph);
  return refusals;
}

}  // namespace tosac
