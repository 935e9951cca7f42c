#include "analysis/inspect/diff/comparable.h"

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/inspect/program_outline.h"
#include "base/sha256.h"
#include "tosa/commutative.h"
#include "tosa/reference/interpreter.h"

namespace tosac::diff {
namespace {

using inspect::constant_property;
using Role = Property::Role;

// A lone constant becomes input2, and two go in the order of their bytes.
void order_constant_operands(Operator& op) {
  const auto first = std::ranges::find(op.properties, "input1", &Property::name);
  const auto second = std::ranges::find(op.properties, "input2", &Property::name);
  if (first == op.properties.end()) return;
  const auto key = [](const Property& operand) {
    return std::pair(text_of(operand.data->data.view()), operand.data->type);
  };
  if (second == op.properties.end()) {
    first->name = "input2";
  } else if (key(*second) < key(*first)) {
    std::swap(first->name, second->name);
  }
}

// Walks a graph in the order of its outline.
class Annotator {
 public:
  explicit Annotator(const Graph& graph) : out_(inspect::outline_of(graph)) {}

  Outline run(const Graph& graph) && {
    std::vector<Operator> declarations;
    for (const Variable& variable : graph.variables) {
      Operator& op = declarations.emplace_back("VARIABLE", variable.name);
      op.outputs = {add_state(
          variable.name,
          {variable.name, std::string(format_as(variable.type.dtype)), variable.type.shape})};
      if (variable.initial)
        op.properties.push_back(constant_property("initial", Role::Constant, *variable.initial));
    }
    std::vector<bool> is_declared(graph.value_count());
    for (const auto& [name, value] : graph.outputs) {
      if (!graph.is_constant(value) || is_declared[value.index]) continue;
      is_declared[value.index] = true;
      declarations.push_back(
          {.type = "CONST",
           .name = name,
           .outputs = {value.index},
           .properties = {constant_property("values", Role::Constant, graph.constant(value))}});
    }
    visit(graph);
    for (Operator& op : out_.operators) {
      if (op.parent) *op.parent += declarations.size();
    }
    out_.operators.insert_range(out_.operators.begin(), declarations);
    return std::move(out_);
  }

 private:
  // A constant, seen through operators that only rearrange it.
  struct Rearranged {
    Tensor tensor;
    std::optional<size_t> owner;  // The first of those, if nothing else sees it that way.
  };

  size_t add_state(std::string_view variable, Activation activation) {
    out_.activations.push_back(std::move(activation));
    return states_[variable] = out_.activations.size() - 1;
  }

  // Returns the operator of each node.
  std::vector<size_t> visit(const Graph& graph) {
    std::vector<size_t> indices;
    indices.reserve(graph.nodes.size());
    const std::vector<int> uses = use_counts(graph);
    std::map<uint32_t, Rearranged> rearranged;
    for (const Node& raw : graph.nodes) {
      const NodeView node(graph, raw);
      const size_t index = indices.emplace_back(next_++);
      Operator& op = out_.operators[index];
      if (is_commutative(op)) order_constant_operands(op);
      if (raw.op == Op::VariableRead || raw.op == Op::VariableWrite) link_variable(node, op);
      // Double rounding depends on the shift, so equal scales may still round differently.
      if (raw.op == Op::Rescale && find_property(op, "scale") != nullptr)
        op.properties.push_back(constant_property("shift", Role::Scale, node.constant(Arg::Shift)));
      follow_constant(node, index, uses, rearranged);
      adopt_weights(node, op, rearranged);
      for (size_t region = 0; region < raw.regions.size(); ++region)
        visit_region(node, index, region);
    }
    return indices;
  }

  // Each write makes a new state, so that the order of reads and writes is part of the structure.
  void link_variable(const NodeView& node, Operator& op) {
    const std::string_view name = node.text(Arg::Name);
    const size_t state = states_.at(name);
    std::erase_if(op.properties, [](const Property& each) { return each.name == "name"; });
    op.inputs.push_back(state);
    if (node.op() == Op::VariableWrite)
      op.outputs.push_back(add_state(name, out_.activations[state]));
  }

  static void follow_constant(const NodeView& node, size_t index, std::span<const int> uses,
                              std::map<uint32_t, Rearranged>& rearranged) {
    if (node.op() != Op::Reshape && node.op() != Op::Transpose && node.op() != Op::Identity) return;
    if (!is_static(node.result_type().shape)) return;
    const Graph& graph = node.graph();
    const auto earlier = rearranged.find(node.input().index);
    if (earlier == rearranged.end() && !graph.is_constant(node.input())) return;
    Rearranged value = earlier == rearranged.end() ? Rearranged{graph.constant(node.input()), index}
                                                   : earlier->second;
    if (uses[node.result().index] != 1) value.owner.reset();
    if (node.op() == Op::Transpose) {
      const Result<std::vector<Tensor>> results = evaluate(node, {&value.tensor, 1});
      if (!results) return;
      value.tensor = results->front();
    }
    value.tensor.type = node.result_type();
    rearranged.emplace(node.result().index, std::move(value));
  }

  void adopt_weights(const NodeView& node, Operator& op,
                     const std::map<uint32_t, Rearranged>& rearranged) {
    for (const Arg arg : {Arg::Weight, Arg::Bias, Arg::A, Arg::B}) {
      const auto found =
          node.has(arg) ? rearranged.find(node.operand(arg).index) : rearranged.end();
      if (found == rearranged.end()) continue;
      const auto& [tensor, owner] = found->second;
      op.properties.push_back({std::string(format_as(arg)),
                               arg == Arg::Bias ? Role::Bias : Role::Weights,
                               format_as(tensor.type), tensor});
      if (!owner) continue;
      std::erase_if(out_.operators[*owner].properties,
                    [](const Property& each) { return each.role == Role::Constant; });
    }
  }

  void visit_region(const NodeView& node, size_t parent, size_t position) {
    constexpr const char* kNames[2][2] = {{"then", "else"}, {"cond", "body"}};
    const bool is_loop = node.op() == Op::WhileLoop;
    const std::string name = kNames[is_loop ? 1 : 0][position];
    const Graph& region = node.node().regions[position];
    const std::vector<size_t> indices = visit(region);
    const auto note = [&](size_t index, std::string what, std::string text) {
      out_.operators[index].properties.push_back(
          {std::move(what), Role::Attribute, std::move(text)});
    };
    std::map<uint32_t, size_t> arguments;
    for (size_t i = 0; i < region.inputs.size(); ++i) arguments[region.inputs[i].value.index] = i;

    // The outline cannot tell constant arguments apart, nor two that start from one tensor, nor
    // those that an outer region passes on.
    const bool are_ambiguous = is_loop || out_.operators[parent].parent.has_value();
    for (size_t i = 0; i < indices.size(); ++i) {
      note(indices[i], "region", name);
      for (size_t operand = 0; const ValueId value : NodeView(region, region.nodes[i]).inputs()) {
        const auto found = arguments.find(value.index);
        ++operand;
        if (found == arguments.end()) continue;
        if (!are_ambiguous && !node.graph().is_constant(node.list()[found->second])) continue;
        const std::string argument = fmt::format("argument {}", found->second);
        if (is_commutative(out_.operators[indices[i]])) {
          note(indices[i], argument, "an operand");
        } else {
          note(indices[i], fmt::format("operand {}", operand), argument);
        }
      }
    }
    const std::vector<NodeId> writers = producers(region);
    for (size_t i = 0; i < region.outputs.size(); ++i) {
      const ValueId value = region.outputs[i].value;
      const std::string what = fmt::format("{} result {}", name, i);
      if (region.is_constant(value)) {
        out_.operators[parent].properties.push_back(
            constant_property(what, Role::Constant, region.constant(value)));
      } else if (const auto found = arguments.find(value.index); found != arguments.end()) {
        note(parent, what, fmt::format("argument {}", found->second));
      } else {
        const NodeId writer = writers[value.index];
        const std::vector<ValueId>& results = region.node(writer).results;
        note(indices[writer.index], what,
             fmt::format("output {}", std::ranges::find(results, value) - results.begin()));
      }
    }
  }

  Outline out_;
  size_t next_ = 0;
  std::map<std::string_view, size_t> states_;  // The activation that each variable now holds.
};

}  // namespace

std::string_view format_as(Aspect aspect) {
  constexpr std::string_view kNames[] = {"structure", "weights", "quantisation", "constants"};
  return kNames[std::to_underlying(aspect)];
}

Aspect aspect_of(const Outline& outline, const Operator& op, const Property& property) {
  if (op.type == "RESCALE" && property.name != "input") return Aspect::Quantisation;
  switch (property.role) {
    case Role::Weights:
    case Role::Bias: return Aspect::Weights;
    case Role::Scale:
    case Role::ZeroPoint: return Aspect::Quantisation;
    case Role::Constant: return Aspect::Constants;
    case Role::Attribute: break;
  }
  if ((property.name != "min_val" && property.name != "max_val") || op.outputs.empty())
    return Aspect::Structure;
  const std::string& dtype = outline.activations[op.outputs[0]].dtype;
  return dtype == "int8" || dtype == "int16" ? Aspect::Quantisation : Aspect::Structure;
}

bool is_commutative(const Operator& op) {
  return std::ranges::contains(kCommutativeOps, op.type, [](Op each) { return format_as(each); });
}

const Property* find_property(const Operator& op, std::string_view name) {
  const auto found = std::ranges::find(op.properties, name, &Property::name);
  return found == op.properties.end() ? nullptr : &*found;
}

Outline comparable_outline(const Graph& graph) { return Annotator(graph).run(graph); }

Outline comparable_outline(const pte::Method& method) {
  Outline outline = inspect::outline_of(method);
  for (size_t i = 0; i < method.calls.size(); ++i) {
    const std::optional<size_t> delegate = method.calls[i].delegate;
    if (!delegate) continue;
    std::vector<Property>& properties = outline.operators[i].properties;
    const auto specs = std::ranges::find(properties, "payload", &Property::name) + 1;
    properties.erase(specs, specs + std::ssize(method.delegates[*delegate].specs));
  }
  // A large constant may be returned thousands of times.
  std::map<std::pair<const uint8_t*, size_t>, std::string> hashes;
  for (size_t i = 0; i < method.outputs.size(); ++i) {
    const std::optional<SharedBytes>& data = method.tensors[method.outputs[i]].data;
    if (!data) continue;
    std::string& hash = hashes[{data->data(), data->size()}];
    if (hash.empty()) hash = fmt::format("SHA-256 {:.16}", sha256(data->view()));
    outline.operators.push_back({.type = "CONST",
                                 .name = outline.outputs[i].name,
                                 .outputs = {outline.outputs[i].activation},
                                 .properties = {{"values", Role::Constant, hash}}});
  }
  return outline;
}

}  // namespace tosac::diff
