#include "converter/mlir/reader.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "base/limits.h"
#include "base/text.h"
#include "converter/mlir/dialect.h"
#include "converter/mlir/names.h"
#include "converter/mlir/op_attributes.h"
#include "converter/mlir/operation_parser.h"
#include "converter/mlir/program.h"
#include "tosa/bodies.h"
#include "tosa/verifier.h"

namespace tosac {
namespace {

using namespace mlir;
using Values = std::vector<ValueId>;

constexpr size_t kCostOfOperation = 512;
constexpr int kMaxCallDepth = 32;

// With an alias for its type, a value may take next to no text.
size_t cost_of_value(const TensorType& type) {
  return sizeof(Value) + type.shape.size() * sizeof(int64_t);
}

// Where a node's origin comes from.
enum class Origins { Locations, Lines };

// TOSA's integers have no sign, and most operators read them as signed. These give the same bits
// either way, or have flags that say.
bool takes_unsigned(Op op, std::span<const Type> operands, std::span<const Type> results) {
  constexpr Op kSignless[] = {Op::Add,
                              Op::Sub,
                              Op::BitwiseAnd,
                              Op::BitwiseOr,
                              Op::BitwiseXor,
                              Op::BitwiseNot,
                              Op::Clz,
                              Op::Equal,
                              Op::Select,
                              Op::Gather,
                              Op::Scatter,
                              Op::Rescale,
                              Op::LogicalLeftShift,
                              Op::LogicalRightShift};
  if (op == Op::Cast && operands.size() == 1 && results.size() == 1) {
    const Element from = *element_of(operands[0]);
    const Element to = *element_of(results[0]);
    const bool is_copy = to.dtype == from.dtype && to.is_unsigned;  // Once it is narrowed.
    const bool widens = to.bits > from.bits && from.is_unsigned && !is_copy;
    return !is_float(from.dtype) && !is_float(to.dtype) && !widens;
  }
  return op >= Op::Const || info(op).fusion == Fusion::View || std::ranges::contains(kSignless, op);
}

// MLIR lets a shape say -1 for "the rest" even where all is known. Other tools need the number.
void spell_out_sizes(Graph& graph, Node& node) {
  if (node.op != Op::Reshape && node.op != Op::Slice) return;
  if (node.operands.size() != info(node.op).operands.size() || node.results.size() != 1) return;
  const ValueId sizes = node.operands.back();
  if (!graph.is_constant(sizes) || graph.type(sizes).dtype != DType::Shape ||
      graph.type(sizes).element_count() > kMaxRank || is_static(graph.constant(sizes).integers()) ||
      !is_static(graph.type(node.operands[0]).shape)) {
    return;
  }
  const Shape declared = graph.type(node.results[0]).shape;
  if (!is_static(declared)) return;  // Then specialise() does it.
  graph.set_shape(node.results[0], {kUnknown});
  const std::vector<Shape> inferred = infer_shapes(graph, node, {});
  graph.set_shape(node.results[0], declared);
  if (!inferred.empty()) node.operands.back() = graph.add_constant(shape_tensor(inferred[0]));
}

// Builds the graph of the model's function, or of one region.
class RegionReader {
 public:
  RegionReader(Program& program, Origins origins, RegionReader* outer = nullptr)
      : program_(program),
        origins_(origins),
        outer_(outer),
        nesting_(outer != nullptr ? outer->nesting_ + 1 : 0),
        calls_(outer != nullptr ? outer->calls_ : 0) {}

  Result<Graph> read_model(const Operation& function) && {
    const std::vector<Argument>& arguments = function.regions[0].arguments;
    const auto inputs = port_names(function, Side::Inputs, arguments.size());
    Values values;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Type& type = arguments[i].type;
      if (type.kind == Type::Unranked || type.kind == Type::ShapeValue) {
        return program_.at(type.text,
                           unsupported("input {} is {}, but must be a tensor with a rank",
                                       quote(inputs[i]), quote(type.text)));
      }
      values.push_back(graph_.add_input(TRY(program_.tensor_type(type)), inputs[i]));
      warn_if_narrowed("input", inputs[i], type);
    }
    const Values results = TRY(read_function(function, values));
    const auto outputs = port_names(function, Side::Outputs, results.size());
    const std::vector<Type>& types = function.regions[0].operations.back().operand_types;
    for (size_t i = 0; i < results.size(); ++i) {
      if (types[i].kind == Type::ShapeValue) {
        return program_.at(types[i].text, unsupported("an output must be a tensor, not a shape"));
      }
      graph_.outputs.push_back({outputs[i], results[i]});
      warn_if_narrowed("output", outputs[i], types[i]);
    }
    graph_.variables = std::move(program_.variables);
    return std::move(graph_);
  }

 private:
  using Scope = std::unordered_map<std::string_view, Values>;

  void warn_if_narrowed(std::string_view side, std::string_view name, const Type& type) {
    constexpr size_t kMaxWarnings = 10;
    const Element element = *element_of(type);
    if (!element.is_narrowed() || program_.warnings.size() >= kMaxWarnings) return;
    program_.warnings.push_back(fmt::format("{} {} is {}, and is narrowed to {}", side, quote(name),
                                            element.name, element.dtype));
  }

  Result<> define(std::string_view name, Values values) {
    if (scope_.emplace(name, std::move(values)).second) return {};
    return program_.at(name, malformed("{} is defined twice", quote(name)));
  }

  // A region sees the values around it, but a function does not see its caller's.
  Result<ValueId> use(std::string_view text) {
    const std::string_view name = text.substr(0, text.find('#'));
    const auto found = scope_.find(name);
    if (found == scope_.end() && outer_ != nullptr && calls_ == outer_->calls_) {
      return capture(text, TRY(outer_->use(text)));
    }
    size_t index = 0;
    if (const char* end = text.data() + text.size(); name != text) {
      const auto parsed = std::from_chars(text.data() + name.size() + 1, end, index);
      if (parsed.ec != std::errc() || parsed.ptr != end) index = SIZE_MAX;
    }
    if (found != scope_.end() && index < found->second.size()) return found->second[index];
    return program_.at(text, malformed("{} is not defined before this use", quote(text)));
  }

  Result<ValueId> capture(std::string_view where, ValueId outer) {
    if (const auto known = captures_.find(outer); known != captures_.end()) return known->second;
    const Value& value = outer_->graph_.value(outer);
    const size_t data_bytes = value.data ? value.data->size() : 0;
    TRY(program_.spend(where, cost_of_value(value.type) + 3 * value.name.size() + data_bytes));
    return captures_[outer] = value.data
                                  ? graph_.add_constant({value.type, *value.data}, value.name)
                                  : captured_[outer] = graph_.add_value(value.type, value.name);
  }

  Result<> check_type(std::string_view name, ValueId value, const Type& written) {
    const TensorType type = TRY(program_.tensor_type(written));
    const TensorType& actual = graph_.type(value);
    if (type.dtype == actual.dtype &&
        (written.kind == Type::Unranked || compatible(type.shape, actual.shape))) {
      return {};
    }
    return program_.at(written.text,
                       malformed("{} is {}, but its type is given here as {}", quote(name),
                                 type_text(actual), quote(written.text)));
  }

  Result<Values> operands_of(const Operation& op) {
    Values values;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      values.push_back(TRY(use(op.operands[i])));
      if (i < op.operand_types.size()) {
        TRY(check_type(op.operands[i], values[i], op.operand_types[i]));
      }
    }
    return values;
  }

  // Returns what the last operation, which must be `terminator`, gives back.
  Result<Values> read_region(const Operation& owner, const Region& region, const Values& arguments,
                             std::string_view terminator) {
    if (region.operations.empty() || region.operations.back().name != terminator) {
      return program_.at(owner.text,
                         malformed("a region of {} must end with {}", owner.name, terminator));
    }
    if (region.arguments.size() != arguments.size()) {
      return program_.at(owner.text,
                         malformed("{} gives {} values to a region that takes {}", owner.name,
                                   arguments.size(), region.arguments.size()));
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
      TRY(check_type(region.arguments[i].name, arguments[i], region.arguments[i].type));
      TRY(define(region.arguments[i].name, {arguments[i]}));
    }
    for (const Operation& op : std::span(region.operations).first(region.operations.size() - 1)) {
      TRY(program_.spend(op.text, kCostOfOperation + op.expanded_bytes));
      TRY(name_results(op, TRY(read_operation(op))));
    }
    return operands_of(region.operations.back());
  }

  Result<> name_results(const Operation& op, const Values& results) {
    size_t count = 0;
    for (const ResultName& result : op.results) count += result.count;
    if (count != 0 && count != results.size()) {
      return program_.at(op.text, malformed("{} gives {} results, but {} are named", op.name,
                                            results.size(), count));
    }
    auto next = results.begin();
    for (const auto& [name, size] : op.results) {
      TRY(define(name, {next, next + size}));
      next += size;
    }
    return {};
  }

  Result<> check_results(const Operation& op, const Values& values, std::span<const Type> types) {
    if (types.size() != values.size()) {
      return program_.at(op.text, malformed("the function returns {} values, but {} are declared",
                                            values.size(), types.size()));
    }
    for (size_t i = 0; i < types.size(); ++i) {
      TRY(check_type(fmt::format("result {}", i), values[i], types[i]));
    }
    return {};
  }

  Result<Values> read_function(const Operation& function, const Values& arguments) {
    Values results = TRY(read_region(function, function.regions[0], arguments, "func.return"));
    if (const Attribute* signature = find_attribute(function.attributes, "function_type")) {
      std::vector<Type> types;
      types.reserve(signature->items.size());
      for (const Attribute& item : signature->items) {
        types.push_back(item.type.value_or(Type{.text = item.text}));
      }
      TRY(check_results(function, results, types));
    }
    return results;
  }

  Result<Values> inline_call(const Operation& call) {
    const Operation* function = TRY(program_.callee(call));
    const Values arguments = TRY(operands_of(call));
    if (calls_ == kMaxCallDepth) {
      return program_.at(
          call.text, unsupported("calls recur, or are nested past the limit of {}", kMaxCallDepth));
    }
    TRY(program_.spend(call.text, function->expanded_bytes));
    Scope caller = std::exchange(scope_, {});
    ++calls_;
    Values results = TRY(read_function(*function, arguments));
    --calls_;
    scope_ = std::move(caller);
    TRY(check_results(call, results, call.result_types));
    return results;
  }

  Result<Body> read_body(const Operation& owner, const Region& region, const Values& operands) && {
    const Result<> nests = check_limit(Limit::Nesting, nesting_, "the nesting depth is {}");
    if (!nests) return program_.at(owner.text, Failure(nests.error()));
    Values arguments;
    for (size_t i = 0; i < operands.size(); ++i) {
      TensorType type = outer_->graph_.type(operands[i]);
      const bool is_declared = i < region.arguments.size();
      if (is_declared && region.arguments[i].type.kind == Type::Tensor) {
        type.shape = region.arguments[i].type.shape;
      }
      TRY(program_.spend(owner.text, cost_of_value(type)));
      const ValueId input = graph_.add_input(std::move(type), {});
      // A region that declares no arguments reaches the operands by their own names.
      if (!region.arguments.empty()) arguments.push_back(input);
    }
    const Values results = TRY(read_region(owner, region, arguments, "tosa.yield"));
    for (const ValueId result : results) graph_.outputs.push_back({{}, result});
    return Body{std::move(graph_), std::move(captured_)};
  }

  Result<Provenance> provenance(const Operation& op, size_t result) {
    Provenance found;
    if (op.location) {
      found = read_location(program_.module, *op.location, result, op.result_types.size());
    } else if (!op.results.empty()) {
      found.name = op.results[std::min(result, op.results.size() - 1)].name;
    }
    if (origins_ == Origins::Lines || !op.location ||
        (found.origin.empty() && found.names_no_line)) {
      const std::string position = program_.module.source.position(op.text);
      found.origin =
          found.origin.empty() ? position : fmt::format("{} ({})", position, found.origin);
    }
    TRY(program_.spend(op.text, found.name.size() + found.origin.size()));
    return found;
  }

  Result<Values> read_constant(const Operation& op) {
    if (!op.operands.empty() || op.result_types.size() != 1) {
      return program_.at(op.text, malformed("{} must have no operands and one result", op.name));
    }
    const std::string_view attribute = op.name == "arith.constant" ? "value" : "values";
    Tensor tensor = TRY(program_.constant(op, attribute, op.result_types[0]));
    Provenance found = TRY(provenance(op, 0));
    const ValueId value = graph_.add_constant(std::move(tensor), std::move(found.name));
    return Values{value};
  }

  Result<Values> read_operation(const Operation& op) {
    if (op.name == "func.call") return inline_call(op);
    if (op.name == "arith.constant") return read_constant(op);
    if (op.name == "func.return" || op.name == "tosa.yield") {
      return program_.at(op.text,
                         malformed("{} must be the last operation of its region", op.name));
    }
    const OpInfo* row = only_retypes(op.name) ? &info(Op::Identity) : find_op(op.name);
    if (row == nullptr) return program_.at(op.text, refuse_operation(op.name));
    if (row->op == Op::Const || row->op == Op::ConstShape) return read_constant(op);
    if (row->op != Op::Variable) return read_node(op, *row);
    TRY(program_.declare_variable(op));
    return Values();
  }

  Result<> check_signs(const Operation& op, Op kind) {
    for (const auto* types : {&op.operand_types, &op.result_types}) {
      for (const Type& type : *types) {
        if (element_of(type)->is_unsigned &&
            !takes_unsigned(kind, op.operand_types, op.result_types)) {
          return program_.at(type.text,
                             unsupported("{} on {} is not in TOSA 1.0, where only RESCALE reads or "
                                         "writes unsigned values",
                                         op.name, type.element));
        }
      }
    }
    return {};
  }

  Result<> read_bodies(const Operation& op, Node& node) {
    if (std::ssize(op.regions) != info(node.op).region_count) {
      return program_.at(op.text, malformed("{} has {} regions, but takes {}", op.name,
                                            op.regions.size(), info(node.op).region_count));
    }
    if (op.regions.empty()) return {};
    if (node.op == Op::CondIf && node.operands.empty()) {
      return program_.at(op.text, malformed("{} has no condition", op.name));
    }
    const Values operands(node.operands.begin() + (node.op == Op::CondIf ? 1 : 0),
                          node.operands.end());
    std::vector<Body> bodies;
    bodies.reserve(op.regions.size());
    for (const Region& region : op.regions) {
      bodies.push_back(TRY(RegionReader(program_, origins_, this).read_body(op, region, operands)));
    }
    add_bodies(graph_, node, std::move(bodies));
    return {};
  }

  Result<Values> read_node(const Operation& op, const OpInfo& row) {
    const Values inputs = TRY(operands_of(op));
    const DType dtype = inputs.empty() ? DType::Int8 : graph_.type(inputs[0]).dtype;
    Node node{.op = row.op};
    node.origin = TRY(provenance(op, 0)).origin;
    std::vector<Tensor> attributes =
        TRY(read_attributes(program_.module, op, row, dtype, program_.warnings));
    for (Tensor& value : attributes) {
      TRY(program_.spend(op.text, value.data.size()));
      node.operands.push_back(graph_.add_constant(std::move(value)));
    }
    node.operands.append_range(inputs);
    for (size_t i = 0; i < op.result_types.size(); ++i) {
      TensorType type = TRY(program_.tensor_type(op.result_types[i]));
      TRY(program_.spend(op.text, cost_of_value(type)));
      Provenance found = TRY(provenance(op, i));
      node.results.push_back(graph_.add_value(std::move(type), std::move(found.name)));
    }
    Values results = node.results;
    TRY(check_signs(op, row.op));
    TRY(read_bodies(op, node));
    // MLIR allows a CAST to the same type, and narrowing makes more.
    if (node.op == Op::Cast && results.size() == 1 && graph_.type(results[0]).dtype == dtype) {
      node.op = Op::Identity;
    }
    TRY(infer_ranks(op, node));
    spell_out_sizes(graph_, node);
    graph_.nodes.push_back(std::move(node));
    return results;
  }

  Result<> infer_ranks(const Operation& op, const Node& node) {
    if (!std::ranges::contains(op.result_types, Type::Unranked, &Type::kind)) return {};
    if (node.op == Op::Custom) {
      return program_.at(op.text, unsupported("the results of {} must have a rank", op.name));
    }
    const std::vector<Shape> shapes = infer_shapes(graph_, node, program_.variables);
    if (shapes.empty()) {
      // The node is invalid, and verify() says why.
      graph_.nodes.push_back(node);
      graph_.nodes.back().origin = program_.module.source.position(op.text);
      graph_.variables = program_.variables;
      for (const auto& [outer, inner] : captured_) graph_.inputs.push_back({{}, inner});
      return verify(graph_);
    }
    for (size_t i = 0; i < std::min(shapes.size(), op.result_types.size()); ++i) {
      if (op.result_types[i].kind == Type::Unranked) graph_.set_shape(node.results[i], shapes[i]);
    }
    return {};
  }

  Program& program_;
  Origins origins_;
  RegionReader* outer_;
  int nesting_;
  int calls_;
  Graph graph_;
  Scope scope_;
  std::map<ValueId, ValueId> captures_;  // From a value of the region around, to ours.
  std::map<ValueId, ValueId> captured_;  // Those that are not constants.
};

Result<Graph> build(const Module& module, Origins origins, std::vector<std::string>& warnings) {
  Program program(module, warnings);
  const Operation* function = TRY(program.declare_all());
  return RegionReader(program, origins).read_model(*function);
}

}  // namespace

bool is_mlir_text(std::string_view file) {
  std::string_view start = file.substr(0, 1 << 16);
  start = start.substr(0, start.find('\0'));  // What follows one is binary, or damaged.
  const Source source(start);
  const Lexer lexer(source, source.text());
  if (lexer.at("{") || lexer.at("<")) return false;
  return lexer.at("module") || lexer.at("\"builtin.module\"") ||
         lexer.peek().text.starts_with("#loc") || start.contains("func.func") ||
         start.contains("tensor<");
}

Result<Graph> read_mlir(std::string_view text, std::vector<std::string>& warnings) {
  const Module module = TRY(parse_module(text));
  Result<Graph> graph = build(module, Origins::Locations, warnings);
  if (!graph || verify(*graph)) return graph;
  // Whoever mends the file needs its own lines more than those of what it was made from.
  std::vector<std::string> repeated;
  graph = Graph();
  graph = TRY(build(module, Origins::Lines, repeated));
  TRY(verify(*graph));
  return graph;
}

}  // namespace tosac
