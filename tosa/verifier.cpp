#include "tosa/verifier.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/limits.h"
#include "base/text.h"
#include "tosa/declared_rank.h"
#include "tosa/inference.h"

namespace tosac {
namespace {

using Problems = std::vector<Diagnostic>;

Result<> summarise(Problems problems) {
  constexpr size_t kMaxListed = 50;
  if (problems.empty()) return {};
  // An invalid model is invalid at any level, so that comes first.
  std::ranges::stable_partition(problems, [](const auto& p) { return p.code == Code::Malformed; });
  Diagnostic first = problems.front();
  for (size_t i = 1; i < std::min(problems.size(), kMaxListed); ++i) {
    first.notes.push_back("also " + problems[i].text());
  }
  if (problems.size() > kMaxListed) {
    first.notes.push_back(fmt::format("and {} more", problems.size() - kMaxListed));
  }
  return Failure(std::move(first));
}

Result<> check_tensor_type(const TensorType& type) {
  if (type.dtype == DType::Shape) return malformed("is a shape, but must be a tensor");
  if (std::ranges::any_of(type.shape, [](int64_t size) { return size < 1 && size != kUnknown; })) {
    return malformed("is {}, but every dimension must be at least 1", type);
  }
  if (type.rank() > kMaxRank) {
    return unsupported("has rank {}, past the limit of {} for TOSA level 8K", type.rank(),
                       kMaxRank);
  }
  TensorType smallest = type;
  std::ranges::replace(smallest.shape, kUnknown, 1);
  if (smallest.size_bytes() > kMaxTensorBytes) {
    return unsupported("is {}, past the limit of 2 GiB for TOSA level 8K", type);
  }
  return check_limit(Limit::TensorBytes, smallest.size_bytes(), "has {} bytes");
}

bool check_tensor(Inference& node, std::string_view name, const TensorType& type) {
  const Result<> checked = check_tensor_type(type);
  if (!checked)
    node.report(checked.error().code, fmt::format("{} {}", name, checked.error().message));
  return checked.has_value();
}

std::optional<DType> fixed_dtype(Kind kind) {
  if (kind == Kind::Shape) return DType::Shape;
  if (kind == Kind::Bool) return DType::Bool;
  if (kind == Kind::String) return DType::Int8;
  if (is_attribute(kind) && kind != Kind::Element) return DType::Int32;
  return std::nullopt;
}

void check_operand(Inference& node, const Operand& row, ValueId value) {
  const TensorType& type = node.graph().type(value);
  if (is_attribute(row.kind) || row.kind == Kind::Shape) {
    const DType dtype = fixed_dtype(row.kind).value_or(type.dtype);
    if (!node.require(node.graph().is_constant(value) && type.dtype == dtype,
                      "{} is {}, but must be a constant {}", row.arg, type, dtype)) {
      return;
    }
  } else if (!check_tensor(node, format_as(row.arg), type)) {
    return;
  }
  if (!node.require(type.rank() >= row.min_rank && type.rank() <= row.max_rank,
                    "{} is {}, but must have rank {}{}", row.arg, type, row.min_rank,
                    row.max_rank > row.min_rank ? " or more" : "")) {
    return;
  }
  // A splat can be vast, and the shape functions would copy it for each node that shares it.
  if ((row.kind == Kind::Shape || row.kind == Kind::Ints) &&
      !node.require(type.element_count() <= 2 * kMaxDeclaredRank,
                    "{} has {} values, which is far too many", row.arg, type.element_count())) {
    return;
  }
  if (row.length != 0) {
    node.require(same_size(type.shape[0], row.length), "{} has {} values, but must have {}",
                 row.arg, type.shape[0], row.length);
  }
  if (const auto names = enumerators(row.kind); !names.empty()) {
    const int64_t choice = node.integer(row.arg);
    node.require(choice >= 1 && choice <= std::ssize(names), "{} is {}, but must be one of: {}",
                 row.arg, choice, fmt::join(names, ", "));
  }
}

bool accepts(const Signature& signature, const NodeView& node) {
  const OpInfo& row = info(node.op());
  for (size_t i = 0; i < node.node().operands.size(); ++i) {
    const auto wanted = signature.type_of(row.operand_at(i).role);
    if (wanted && *wanted != node.graph().type(node.node().operands[i]).dtype) return false;
  }
  if (node.has(Arg::AccType) && dtype_of(node.choice<AccType>(Arg::AccType)) != signature.acc) {
    return false;
  }
  return std::ranges::all_of(node.node().results, [&](ValueId result) {
    return node.graph().type(result).dtype == signature.out;
  });
}

void check_signature(Inference& node) {
  const OpInfo& row = info(node.op());
  const auto matches = [&](const Signature& signature) { return accepts(signature, node); };
  if (row.signatures.empty() || std::ranges::any_of(row.signatures, matches)) return;
  std::vector<std::string> given;
  for (size_t i = 0; i < node.node().operands.size(); ++i) {
    const Operand& operand = row.operand_at(i);
    if (operand.kind == Kind::AccType) {
      given.push_back(fmt::format("acc_type {}", dtype_of(node.choice<AccType>(Arg::AccType))));
    } else if (operand.role != Role::Any) {
      given.push_back(
          fmt::format("{} {}", operand.arg, node.graph().type(node.node().operands[i]).dtype));
    }
  }
  for (const ValueId result : node.node().results) {
    given.push_back(fmt::format("output {}", node.graph().type(result).dtype));
  }
  std::set<std::string_view> inputs;
  for (const Signature& signature : row.signatures) inputs.insert(format_as(signature.in));
  node.require(false, "TOSA 1.0 has no such combination of types: {} (its input types are {})",
               fmt::join(given, ", "), fmt::join(inputs, ", "));
}

bool check_counts(Inference& node) {
  const OpInfo& row = info(node.op());
  const Node& raw = node.node();
  const size_t fixed = row.operands.size() - (row.has_list() ? 1 : 0);
  const auto attributes = static_cast<int64_t>(row.attribute_count());
  const bool operands_ok = node.require(
      row.has_list() ? raw.operands.size() >= fixed : raw.operands.size() == fixed,
      "has {} inputs, but takes {}", std::ssize(raw.operands) - attributes, fixed - attributes);
  const bool results_ok =
      node.require(row.result_count == kAnyCount || std::ssize(raw.results) == row.result_count,
                   "has {} outputs, but gives {}", raw.results.size(), row.result_count);
  const bool regions_ok =
      node.require(std::ssize(raw.regions) == row.region_count, "has {} regions, but takes {}",
                   raw.regions.size(), row.region_count);
  return operands_ok && results_ok && regions_ok;
}

// Checks the node against its row, then runs its shape function. Returns whether all went well.
bool infer(Inference& node) {
  if (!check_counts(node)) return false;
  const OpInfo& row = info(node.op());
  for (size_t i = 0; i < node.node().operands.size(); ++i) {
    check_operand(node, row.operand_at(i), node.node().operands[i]);
  }
  if (!node.problems().empty()) return false;
  check_signature(node);
  if (row.has_list()) node.limit("the input count", node.list().size(), kMaxListLength);
  node.limit("the output count", node.node().results.size(), kMaxListLength);
  row.infer(node);
  if (!node.problems().empty()) return false;
  for (size_t i = 0; i < node.result_shapes().size(); ++i) {
    check_tensor(node, "output", {node.result_type(i).dtype, node.result_shapes()[i]});
  }
  return node.problems().empty();
}

// For one node, where an index would cost more than it saves.
FindVariable searching(std::span<const Variable> variables) {
  return [variables](std::string_view name) -> const Variable* {
    const auto found = std::ranges::find(variables, name, &Variable::name);
    return found != variables.end() ? &*found : nullptr;
  };
}

FindVariable indexing(std::span<const Variable> variables) {
  std::map<std::string_view, const Variable*> index;
  for (const Variable& variable : variables) index.emplace(variable.name, &variable);
  return [index = std::move(index)](std::string_view name) -> const Variable* {
    const auto found = index.find(name);
    return found != index.end() ? found->second : nullptr;
  };
}

int64_t operator_count(const Graph& graph) {
  int64_t count = std::ssize(graph.nodes);
  for (const Node& node : graph.nodes) {
    for (const Graph& region : node.regions) count += operator_count(region);
  }
  return count;
}

class Verifier {
 public:
  explicit Verifier(std::span<const Variable> variables)
      : variables_(variables), find_variable_(indexing(variables)) {}

  Problems run(const Graph& graph) && {
    std::set<std::string_view> names;
    for (const Variable& variable : variables_) {
      const std::string name = "variable " + quote(variable.name);
      check_port(name, variable.type);
      if (!names.insert(variable.name).second) add(name, "is declared twice");
      if (!is_static(variable.type.shape)) add(name, "must have no unknown dimension");
      if (variable.initial && variable.initial->type != variable.type) {
        add(name, "has an initial value of another type");
      }
    }
    check_graph(graph, 0);
    return std::move(problems_);
  }

 private:
  void add(std::string origin, std::string message, Code code = Code::Malformed) {
    problems_.push_back({code, std::move(origin), std::move(message)});
  }

  void check_port(std::string name, const TensorType& type) {
    if (const Result<> checked = check_tensor_type(type); !checked) {
      add(std::move(name), checked.error().message, checked.error().code);
    }
  }

  // Whether each value is defined once, before its uses. Nothing else is safe to look at otherwise.
  bool check_definitions(const Graph& graph) {
    std::vector<bool> defined(graph.value_count());
    const auto usable = [&](ValueId id) {
      return id.index < defined.size() && (defined[id.index] || graph.is_constant(id));
    };
    const auto define = [&](ValueId id) {
      if (id.index >= defined.size() || usable(id)) return false;
      defined[id.index] = true;
      return true;
    };
    const size_t before = problems_.size();
    for (const Port& input : graph.inputs) {
      if (!define(input.value)) add("input " + quote(input.name), "is defined twice");
    }
    for (const Node& node : graph.nodes) {
      const NodeView view(graph, node);
      if (!std::ranges::all_of(node.operands, usable)) {
        add(view.describe(), "uses a value that nothing before it defines");
      }
      if (!std::ranges::all_of(node.results, define)) {
        add(view.describe(), "defines a value that is already defined");
      }
    }
    for (const Port& output : graph.outputs) {
      if (!usable(output.value)) add("output " + quote(output.name), "is never defined");
    }
    return problems_.size() == before;
  }

  bool check_graph(const Graph& graph, int depth) {
    if (!check_definitions(graph)) return false;
    for (const Port& port : graph.inputs) {
      check_port("input " + quote(port.name), graph.type(port.value));
    }
    for (const Node& node : graph.nodes) check_node(graph, node, depth);
    for (const Port& port : graph.outputs) {
      if (graph.is_constant(port.value)) {
        check_port("output " + quote(port.name), graph.type(port.value));
      }
    }
    return true;
  }

  void check_node(const Graph& graph, const Node& node, int depth) {
    Inference inference(graph, node, find_variable_);
    const Result<> nests = check_limit(Limit::Nesting, node.regions.empty() ? 0 : depth + 1,
                                       "the nesting depth is {}");
    if (!nests) inference.report(Code::Unsupported, nests.error().message);
    const auto check_region = [&](const Graph& region) { return check_graph(region, depth + 1); };
    if (nests && std::ranges::all_of(node.regions, check_region) && infer(inference)) {
      for (size_t i = 0; i < node.results.size(); ++i) {
        const TensorType& declared = inference.result_type(i);
        const Shape& inferred = inference.result_shapes()[i];
        if (inference.require(compatible(declared.shape, inferred),
                              "output is declared {}, but its operands give {}",
                              to_string(declared.shape), to_string(inferred))) {
          check_tensor(inference, "output", declared);
        }
      }
    }
    problems_.insert(problems_.end(), inference.problems().begin(), inference.problems().end());
  }

  std::span<const Variable> variables_;
  FindVariable find_variable_;
  Problems problems_;
};

Result<> infer_results(Graph& graph, const Node& node, const FindVariable& find_variable) {
  Inference inference(graph, node, find_variable);
  if (!infer(inference)) return summarise(inference.problems());
  for (size_t i = 0; i < node.results.size(); ++i) {
    graph.set_shape(node.results[i], inference.result_shapes()[i]);
  }
  return {};
}

std::map<ValueId, Shape> custom_input_shapes(const Graph& graph) {
  std::map<ValueId, Shape> shapes;
  for (const Node& node : graph.nodes) {
    if (node.op != Op::Custom) continue;
    for (const ValueId input : NodeView(graph, node).inputs())
      shapes[input] = graph.type(input).shape;
  }
  return shapes;
}

// Nothing says how a custom operator's results, or a shader's workgroups, follow from its inputs.
Result<> check_unchanged(const NodeView& node, const std::map<ValueId, Shape>& shapes) {
  for (const ValueId input : node.inputs()) {
    const Shape& shape = node.graph().type(input).shape;
    if (compatible(shape, shapes.at(input))) continue;
    return unsupported("{}: it is made for an input of {}, and cannot be resized to {}",
                       node.describe(), to_string(shapes.at(input)), to_string(shape));
  }
  return {};
}

Result<> reinfer(Graph& graph, std::span<const Shape> input_shapes,
                 const FindVariable& find_variable) {
  CHECK(input_shapes.size() == graph.inputs.size());
  const std::map<ValueId, Shape> fixed = custom_input_shapes(graph);
  for (size_t i = 0; i < input_shapes.size(); ++i) {
    const Port& input = graph.inputs[i];
    const TensorType& declared = graph.type(input.value);
    const std::string name = "input " + quote(input.name);
    if (input_shapes[i].size() != declared.shape.size()) {
      return malformed("{} is {}, so its shape cannot be {}", name, declared,
                       to_string(input_shapes[i]));
    }
    TRY(within(name, check_tensor_type({declared.dtype, input_shapes[i]})));
    graph.set_shape(input.value, input_shapes[i]);
  }
  for (Node& node : graph.nodes) {
    for (Graph& region : node.regions) {
      std::vector<Shape> shapes;
      for (const ValueId value : NodeView(graph, node).list()) {
        shapes.push_back(graph.type(value).shape);
      }
      TRY(reinfer(region, shapes, find_variable));
    }
    if (node.op == Op::Custom) TRY(check_unchanged({graph, node}, fixed));
    TRY(infer_results(graph, node, find_variable));
    // Other tools need a -1 in a shape operand spelt out.
    if (node.op == Op::Reshape || node.op == Op::Slice) {
      const Shape shape = graph.type(node.results[0]).shape;
      if (is_static(shape)) node.operands.back() = graph.add_constant(shape_tensor(shape));
    }
  }
  return {};
}

}  // namespace

Result<> verify(const Graph& graph) {
  TRY(check_limit(Limit::Operators, operator_count(graph), "the model has {} operators"));
  return summarise(Verifier(graph.variables).run(graph));
}

Result<> specialise(Graph& graph, std::span<const Shape> input_shapes) {
  return reinfer(graph, input_shapes, indexing(graph.variables));
}

bool is_static(const Graph& graph) {
  const auto known = [&](ValueId value) { return is_static(graph.type(value).shape); };
  return std::ranges::all_of(graph.inputs, known, &Port::value) &&
         std::ranges::all_of(graph.nodes, [&](const Node& node) {
           return std::ranges::all_of(node.results, known) &&
                  std::ranges::all_of(node.regions, [](const Graph& g) { return is_static(g); });
         });
}

std::vector<Shape> infer_shapes(const Graph& graph, const Node& node,
                                std::span<const Variable> variables) {
  const FindVariable find_variable = searching(variables);
  Inference inference(graph, node, find_variable);
  return infer(inference) ? inference.result_shapes() : std::vector<Shape>{};
}

Result<std::vector<ValueId>> append_node(Graph& graph, Op op, std::vector<ValueId> operands,
                                         DType result_dtype, std::string origin) {
  CHECK(info(op).result_count != kAnyCount);
  Node node{.op = op, .operands = std::move(operands), .origin = std::move(origin)};
  for (int i = 0; i < info(op).result_count; ++i) {
    node.results.push_back(graph.add_value({result_dtype}));
  }
  TRY(infer_results(graph, node, searching(graph.variables)));
  graph.nodes.push_back(std::move(node));
  return graph.nodes.back().results;
}

}  // namespace tosac
