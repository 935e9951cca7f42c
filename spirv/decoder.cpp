#include "spirv/decoder.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "spirv/module.h"
#include "tosa/verifier.h"

namespace tosac::spirv {
namespace {

using Operands = std::span<const uint32_t>;
using Outputs = std::map<Location, ValueId>;

// PAD's padding, at the highest rank.
constexpr int64_t kMaxShapeLength = 2 * kMaxRank;

Failure mismatch(std::string_view what, const TensorType& given, const Type& declared) {
  return malformed("{} is {}, but the module declares {}", what, given, declared.tensor);
}

// How a converter spells IDENTITY. It may be of a type that the operator itself does not take.
bool is_copy(const Graph& graph, const Node& node, const TensorType& result) {
  if (node.op == Op::Concat && node.operands.size() == 2) {
    const ValueId axis = node.operands[0];
    const TensorType& input = graph.type(node.operands[1]);
    if (!graph.is_constant(axis) || graph.type(axis) != TensorType{DType::Int32}) return false;
    const int64_t index = graph.constant(axis).integers()[0];
    return index >= 0 && index < input.rank() && !is_static(result.shape) &&
           input.dtype == result.dtype && compatible(input.shape, result.shape);
  }
  if (node.op != Op::Reshape || graph.type(node.operands[0]) != result) return false;
  const ValueId sizes = node.operands[1];
  if (!is_static(result.shape) || !graph.is_constant(sizes)) return false;
  // SPIR-V has no empty array, so the shape of a scalar is spelt in several ways.
  return result.rank() == 0 || (graph.type(sizes) == TensorType{DType::Shape, {result.rank()}} &&
                                graph.constant(sizes).integers() == result.shape);
}

class Decoder {
 public:
  Decoder(const Module& module, const EntryPoint& entry, const Linkage& linkage, Graph& graph)
      : module_(module), entry_(entry), linkage_(linkage), graph_(graph) {}

  Result<Outputs> decode(const GraphBody& body) && {
    if (body.input_count > entry_.variables.size()) {
      return malformed("the graph has {} inputs, but its entry point lists {} variables",
                       body.input_count, entry_.variables.size());
    }
    const Operands outputs = entry_.variables.subspan(body.input_count);
    for (const auto& [op, in] : body.instructions) {
      switch (op) {
        case spv::Op::OpGraphInputARM:
          TRY(add_input(entry_.variables.first(body.input_count), in));
          break;
        case spv::Op::OpExtInst: TRY(add_extended(in)); break;
        case spv::Op::OpCompositeExtract: TRY(extract(in)); break;
        case spv::Op::OpGraphSetOutputARM: TRY(set_output(outputs, in)); break;
        case spv::Op::OpLine:
        case spv::Op::OpNoLine: break;
        default: return unsupported("a graph cannot hold opcode {}", std::to_underlying(op));
      }
    }
    if (outputs_.size() != outputs.size()) {
      return malformed("the graph sets {} of its {} outputs", outputs_.size(), outputs.size());
    }
    return std::move(outputs_);
  }

 private:
  Result<> define(uint32_t id, ValueId value) {
    if (!module_.constants.contains(id) && values_.emplace(id, value).second) return {};
    return malformed("%{} is defined twice", id);
  }

  Result<Location> location(Operands variables, uint32_t index_id) {
    const int64_t index = TRY(module_.number(index_id));
    if (index < 0 || index >= std::ssize(variables)) {
      return malformed("the graph has no input or output {}", index);
    }
    const auto set = module_.descriptor_sets.find(variables[index]);
    const auto binding = module_.bindings.find(variables[index]);
    if (set == module_.descriptor_sets.end() || binding == module_.bindings.end()) {
      return malformed("variable %{} has no descriptor set and binding", variables[index]);
    }
    return Location{set->second, binding->second};
  }

  ValueId as_scalar(ValueId value) {
    // Only while nothing uses a value can its own shape change.
    if (graph_.nodes.empty() && !graph_.is_constant(value)) {
      graph_.set_shape(value, {});
      return value;
    }
    const ValueId shape = graph_.add_constant(shape_tensor({}));
    const ValueId scalar = graph_.add_value({graph_.type(value).dtype});
    graph_.nodes.push_back({Op::Reshape, {value, shape}, {scalar}});
    return scalar;
  }

  Result<> add_input(Operands variables, Operands in) {
    const Location place = TRY(location(variables, in[2]));
    const std::string what =
        fmt::format("binding {} of set {}", place.binding, place.descriptor_set);
    const auto bound = linkage_.inputs.find(place);
    if (bound == linkage_.inputs.end()) return malformed("nothing gives {} a value", what);
    ValueId value = bound->second;
    const Type type = TRY(module_.type(in[0]));
    // The container says [1] for rank 0.
    if (type.ranked && type.tensor.rank() == 0 && graph_.type(value).shape == Shape{1}) {
      value = as_scalar(value);
    }
    if (!type.admits(graph_.type(value))) return mismatch(what, graph_.type(value), type);
    return define(in[1], value);
  }

  Result<> set_output(Operands variables, Operands in) {
    const Location place = TRY(location(variables, in[1]));
    if (outputs_.emplace(place, TRY(value(in[0]))).second) return {};
    return malformed("the output at binding {} is set twice", place.binding);
  }

  Result<> extract(Operands in) {
    const auto members = members_.find(in[2]);
    if (members == members_.end() || in[3] >= members->second.size()) {
      return malformed("%{} has no member {}", in[2], in[3]);
    }
    return define(in[1], members->second[in[3]]);
  }

  Result<ValueId> graph_constant(const GraphConstant& constant) {
    const std::string what = fmt::format("graph constant {}", constant.id);
    const auto bound = linkage_.constants.find(constant.id);
    if (bound == linkage_.constants.end()) return malformed("{} has no data", what);
    const Type type = TRY(module_.type(constant.type));
    const TensorType& given = graph_.type(bound->second);
    if (!type.admits(given)) return mismatch(what, given, type);
    return bound->second;
  }

  Result<ValueId> value(uint32_t id) {
    if (const auto known = values_.find(id); known != values_.end()) return known->second;
    if (const auto found = module_.constants.find(id); found != module_.constants.end()) {
      return values_[id] = graph_.add_constant(found->second);
    }
    const auto found = module_.graph_constants.find(id);
    if (found == module_.graph_constants.end()) return malformed("%{} is not a value", id);
    return values_[id] = TRY(graph_constant(found->second));
  }

  // An operand of the wrong form is passed on as it is, for verify() to describe.
  Result<ValueId> operand(const Operand& row, uint32_t id) {
    const ValueId given = TRY(value(id));
    if (!graph_.is_constant(given)) return given;
    const Tensor tensor = graph_.constant(given);
    const auto& [dtype, shape] = tensor.type;
    if (row.kind == Kind::Shape && (dtype == DType::Int32 || dtype == DType::Int48) &&
        shape.size() == 1 && shape[0] <= kMaxShapeLength) {
      return graph_.add_constant(shape_tensor(tensor.integers()));
    }
    if (is_attribute(row.kind) && row.max_rank == 0 && shape == Shape{1}) {
      return graph_.add_constant({{dtype, {}}, tensor.data});
    }
    return given;
  }

  Result<> add_extended(Operands in) {
    const auto set = module_.imports.find(in[2]);
    if (set == module_.imports.end()) return malformed("%{} is not an instruction set", in[2]);
    if (set->second.starts_with("NonSemantic.")) return {};
    if (set->second != kInstructionSet) {
      return unsupported("the graph uses the instruction set {}, and only {} is supported",
                         quote(set->second), kInstructionSet);
    }
    const OpInfo* row = find_op_by_spirv_opcode(in[3]);
    if (row == nullptr) return malformed("{} has no instruction {}", kInstructionSet, in[3]);
    TRY(check_limit(Limit::Operators, std::ssize(graph_.nodes),
                    "the model has {} operators or more"));
    const Result<> added = add_operator(*row, in[0], in[1], in.subspan(4));
    if (!added) return Failure(added.error().within(fmt::format("{} %{}", row->op, in[1])));
    return {};
  }

  Result<std::vector<Type>> result_types(const OpInfo& row, uint32_t id) {
    if (row.result_count == 1) return std::vector{TRY(module_.type(id))};
    const auto members = module_.structs.find(id);
    if (members == module_.structs.end() || std::ssize(members->second) != row.result_count) {
      return malformed("must give a structure of {} tensors", row.result_count);
    }
    std::vector<Type> types;
    for (const uint32_t member : members->second) types.push_back(TRY(module_.type(member)));
    return types;
  }

  Result<> add_operator(const OpInfo& row, uint32_t type_id, uint32_t id, Operands operands) {
    if (operands.size() < row.operands.size() ||
        (operands.size() > row.operands.size() && !row.has_list())) {
      return malformed("has {} operands, but takes {}", operands.size(), row.operands.size());
    }
    Node node{.op = row.op};
    for (size_t i = 0; i < operands.size(); ++i) {
      node.operands.push_back(TRY(operand(row.operand_at(i), operands[i])));
    }
    const std::vector<Type> types = TRY(result_types(row, type_id));
    const NodeView view(graph_, node);
    if (types[0].ranked && is_copy(graph_, node, types[0].tensor)) return define(id, view.input());
    if (row.op == Op::Reshape && types[0].ranked && types[0].tensor.rank() == 0) {
      node.operands.back() = graph_.add_constant(shape_tensor({}));
    }
    // Other converters store the rank-0 result of this as [1], with nothing to say so.
    const bool widens =
        row.op == Op::Argmax && view.input_type().rank() == 1 && types[0].tensor.rank() == 1;
    std::vector<ValueId> results =
        append(std::move(node), widens ? std::vector{Type{{DType::Int32}}} : types, id);
    if (widens) {
      results =
          append({Op::Reshape, {results[0], graph_.add_constant(shape_tensor({1}))}}, types, id);
    }
    if (results.size() == 1) return define(id, results[0]);
    members_[id] = std::move(results);
    return {};
  }

  std::vector<ValueId> append(Node node, const std::vector<Type>& types, uint32_t id) {
    const auto name = module_.names.find(id);
    if (const auto origin = module_.origins.find(id); origin != module_.origins.end()) {
      if (name == module_.names.end() || name->second != origin->second) {
        node.origin = origin->second;
      }
    } else if (name == module_.names.end()) {
      node.origin = fmt::format("SPIR-V %{}", id);
    }
    for (const Type& type : types) {
      node.results.push_back(graph_.add_value(
          type.tensor, name != module_.names.end() ? excerpt(name->second) : std::string()));
    }
    // A type with one unknown dimension has none at all, so the others are found again. If the node
    // is invalid this gives nothing, and verify() says why.
    const auto is_whole = [](const Type& type) {
      return type.ranked && is_static(type.tensor.shape);
    };
    if (!std::ranges::all_of(types, is_whole)) {
      const std::vector<Shape> shapes = infer_shapes(graph_, node, {});
      for (size_t i = 0; i < shapes.size(); ++i) {
        if (!is_whole(types[i]) && types[i].admits({types[i].tensor.dtype, shapes[i]})) {
          graph_.set_shape(node.results[i], shapes[i]);
        }
      }
    }
    return graph_.nodes.emplace_back(std::move(node)).results;
  }

  const Module& module_;
  const EntryPoint& entry_;
  const Linkage& linkage_;
  Graph& graph_;
  Module::ById<ValueId> values_;
  Module::ById<std::vector<ValueId>> members_;  // Of the operators that give a structure.
  Outputs outputs_;
};

}  // namespace

Result<Outputs> decode(std::span<const uint32_t> words, std::string_view entry_point,
                       const Linkage& linkage, Graph& graph, int64_t& budget_bytes) {
  const Module module = TRY(parse_module(words, budget_bytes));
  const auto entry = std::ranges::find(module.entry_points, entry_point, &EntryPoint::name);
  if (entry == module.entry_points.end() || !module.graphs.contains(entry->graph)) {
    return malformed("the module has no graph with the entry point {}", quote(entry_point));
  }
  return Decoder(module, *entry, linkage, graph).decode(module.graphs.at(entry->graph));
}

}  // namespace tosac::spirv
