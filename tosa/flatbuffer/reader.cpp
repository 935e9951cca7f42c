#include "tosa/flatbuffer/reader.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/limits.h"
#include "base/text.h"
#include "tosa/bodies.h"
#include "tosa/flatbuffer/fields.h"
#include "tosa/flatbuffer/version.h"
#include "tosa/verifier.h"

namespace tosac {
namespace {

using namespace flatbuffer;
using Name = std::string_view;

constexpr size_t kNoOperator = SIZE_MAX;
// About the bytes of a value or a node that the graph gets with no table of its own in the file.
constexpr size_t kCostOfMention = 512;

// What the blocks of a file share.
struct File {
  Source& source;
  // A name that two regions or two blocks have maps to no table.
  std::unordered_map<Name, Table> regions;
  std::unordered_map<Name, Table> blocks;
  std::vector<Name> open_bodies;
  std::vector<Variable> variables;
  std::unordered_map<Name, size_t> variable_positions;
  int64_t operator_count = 0;
};

struct Symbol : Declaration {
  Name name;
  size_t producer = kNoOperator;
  ValueId value;
};

struct Operator {
  Op op;
  Table table;
  std::vector<Symbol*> inputs;
  std::vector<Symbol*> outputs;
  Name location;

  [[nodiscard]] std::string describe() const {
    return fmt::format("{}{}{}", op, outputs.empty() ? "" : " " + quote(outputs[0]->name),
                       location.empty() ? "" : " at " + excerpt(location));
  }
  [[nodiscard]] bool uses_variable() const {
    const auto is_variable = [](const Symbol* symbol) { return symbol->variable.has_value(); };
    return std::ranges::any_of(inputs, is_variable) || std::ranges::any_of(outputs, is_variable);
  }
};

// The file's order, except that an operator is moved ahead of those that use its outputs.
Result<std::vector<size_t>> dependency_order(const std::vector<Operator>& operators) {
  std::vector<std::vector<size_t>> waits_for(operators.size());
  size_t last_access = kNoOperator;
  for (size_t i = 0; i < operators.size(); ++i) {
    for (const Symbol* input : operators[i].inputs) waits_for[i].push_back(input->producer);
    if (operators[i].uses_variable()) waits_for[i].push_back(std::exchange(last_access, i));
    std::erase(waits_for[i], kNoOperator);
  }
  enum class State : uint8_t { New, Open, Done };
  std::vector<State> states(operators.size());
  std::vector<size_t> order;
  std::vector<size_t> stack;
  for (size_t first = 0; first < operators.size(); ++first) {
    if (states[first] == State::New) stack.push_back(first);
    while (!stack.empty()) {
      const size_t top = stack.back();
      states[top] = State::Open;
      if (waits_for[top].empty()) {
        states[top] = State::Done;
        order.push_back(top);
        stack.pop_back();
        continue;
      }
      const size_t next = waits_for[top].back();
      waits_for[top].pop_back();
      if (states[next] == State::New) stack.push_back(next);
      if (states[next] == State::Open) {
        return within(operators[next].describe(),
                      Result<std::vector<size_t>>(malformed("depends on itself through a cycle")));
      }
    }
  }
  return order;
}

class BlockReader {
 public:
  BlockReader(File& file, BlockReader* outer) : file_(file), outer_(outer) {}

  Result<Body> read(const Table& block) && {
    TRY(declare_all(block));
    for (const Name name : block.strings(BlockField::Inputs)) {
      TRY(within("input " + quote(name), add_input(name)));
    }
    std::vector<Operator> operators;
    for (const Table& table : block.tables(BlockField::Operators)) {
      operators.push_back(TRY(link(table, operators.size())));
    }
    const std::vector<size_t> order = TRY(dependency_order(operators));
    for (const size_t position : order) {
      const Result<> added = add_operator(operators[position]);
      if (!added) return Failure(added.error().within(operators[position].describe()));
    }
    for (const Name name : block.strings(BlockField::Outputs)) {
      TRY(within("output " + quote(name), add_output(name)));
    }
    return Body{std::move(graph_), std::move(captured_)};
  }

 private:
  Result<> declare_all(const Table& block) {
    for (const Table& table : block.tables(BlockField::Tensors)) {
      const Name name = table.string(TensorField::Name);
      const Result<> declared =
          read_tensor_declaration(file_.source, table).and_then([&](const auto& entry) {
            return declare(name, entry);
          });
      if (!declared) return Failure(declared.error().within("tensor " + quote(name)));
    }
    for (const Table& table : block.tables(BlockField::Shapes)) {
      const Name name = table.string(ShapeField::Name);
      TRY(within("shape " + quote(name), declare(name, read_shape_declaration(table))));
    }
    return {};
  }

  Result<> declare(Name name, const Declaration& declaration) {
    if (!symbols_.emplace(name, Symbol{declaration, name}).second) {
      return malformed("is declared twice");
    }
    if (!declaration.variable) return {};
    if (!declaration.ranked) return unsupported("is a variable of unknown rank");
    const auto [entry, is_new] =
        file_.variable_positions.emplace(*declaration.variable, file_.variables.size());
    if (is_new) file_.variables.push_back({std::string(*declaration.variable), declaration.type});
    Variable& variable = file_.variables[entry->second];
    if (variable.type != declaration.type) {
      return malformed("is {}, but variable {} is {}", declaration.type, quote(variable.name),
                       variable.type);
    }
    if (declaration.stored.size() != 0 && !variable.initial) {
      variable.initial = TRY(unpack(declaration.type, declaration.stored));
    }
    return {};
  }

  // A body also sees the variables of the blocks around it, and what they have computed so far.
  Result<Symbol*> find(Name name) {
    if (const auto own = symbols_.find(name); own != symbols_.end()) return &own->second;
    if (outer_ == nullptr)
      return malformed("the block declares no tensor or shape {}", quote(name));
    Symbol symbol = *TRY(outer_->find(name));
    symbol.producer = kNoOperator;
    TRY(spend(kCostOfMention + symbol.stored.size()));
    if (!symbol.variable) {
      const ValueId outer = TRY(outer_->use(symbol));
      symbol.value = TRY(capture(outer));
    }
    return &symbols_.emplace(name, std::move(symbol)).first->second;
  }

  Result<> spend(size_t bytes) {
    file_.source.spend(bytes);
    return file_.source.status();
  }

  Result<ValueId> capture(ValueId outer) {
    const Value& value = outer_->graph_.value(outer);
    TRY(spend(3 * value.name.size()));  // Both bodies and their ports get it.
    if (value.data) return graph_.add_constant({value.type, *value.data}, value.name);
    ValueId& inner = captured_[outer];
    if (!inner.valid()) inner = graph_.add_value(value.type, value.name);
    return inner;
  }

  Result<> add_input(Name name) {
    if (!symbols_.contains(name)) return malformed("is not among the block's tensors");
    Symbol& symbol = symbols_.at(name);
    if (symbol.value.valid()) return malformed("is listed twice");
    if (!symbol.ranked) return unsupported("has no rank, but the rank of an input must be known");
    if (symbol.type.dtype == DType::Shape) return unsupported("is a shape, not a tensor");
    return define(symbol, graph_.add_input(symbol.type, std::string(name)));
  }

  Result<> add_output(Name name) {
    graph_.outputs.push_back({std::string(name), TRY(use(*TRY(find(name))))});
    return {};
  }

  Result<Operator> link(const Table& table, size_t position) {
    Operator op{TRY(op_from_number(table.scalar<uint32_t>(OperatorField::Op))), table};
    if (op.op != Op::Const && op.op != Op::ConstShape && op.op != Op::Variable) {
      TRY(check_limit(Limit::Operators, ++file_.operator_count,
                      "the model has {} operators or more"));
    }
    op.location = table.table(OperatorField::Location).string(LocationField::Text);
    if (op.location == "loc(unknown)") op.location = {};
    const Result<> linked = link_names(op, position);
    if (!linked) return Failure(linked.error().within(op.describe()));
    return op;
  }

  Result<> link_names(Operator& op, size_t position) {
    for (const Name name : op.table.strings(OperatorField::Outputs)) {
      Symbol* symbol = op.outputs.emplace_back(TRY(find(name)));
      if (symbol->variable) continue;
      if (symbol->producer != kNoOperator || symbol->value.valid()) {
        return malformed("{} is already an input, or the output of an operator", quote(name));
      }
      symbol->producer = position;
    }
    for (const Name name : op.table.strings(OperatorField::Inputs)) {
      op.inputs.push_back(TRY(find(name)));
    }
    return {};
  }

  Result<ValueId> variable_name(const Symbol& symbol) {
    TRY(spend(kCostOfMention + symbol.variable->size()));
    return graph_.add_constant(string_attribute(*symbol.variable));
  }

  // Any operator may name a variable. The graph gets a read before it, or a write after it.
  Result<ValueId> use(const Symbol& symbol) {
    if (symbol.variable) {
      const ValueId value = graph_.add_value(symbol.type, std::string(symbol.name));
      const ValueId name = TRY(variable_name(symbol));
      graph_.nodes.push_back({Op::VariableRead, {name}, {value}});
      return value;
    }
    if (symbol.value.valid()) return symbol.value;
    return malformed("{} is neither an input nor the output of an operator", quote(symbol.name));
  }

  Result<> define(Symbol& symbol, ValueId value) {
    if (symbol.variable) {
      const ValueId name = TRY(variable_name(symbol));
      graph_.nodes.push_back({Op::VariableWrite, {name, value}});
    } else {
      symbol.value = value;
    }
    return {};
  }

  Result<> add_operator(const Operator& op) {
    if (op.op == Op::Const || op.op == Op::ConstShape) return add_constant(op);
    if (op.op == Op::Variable) return set_initial_value(op);
    const bool is_access = op.op == Op::VariableRead || op.op == Op::VariableWrite;
    if (is_access || (op.op == Op::Identity && op.uses_variable())) return add_access(op);
    return add_node(op);
  }

  Result<> add_constant(const Operator& op) {
    if (!op.inputs.empty() || op.outputs.size() != 1) {
      return malformed("must have no inputs and one output");
    }
    Symbol& symbol = *op.outputs[0];
    if (symbol.variable) return {};  // The data is its initial value.
    if (!symbol.ranked) return malformed("has no rank");
    if ((op.op == Op::ConstShape) != (symbol.type.dtype == DType::Shape)) {
      return malformed("cannot give {}", symbol.type);
    }
    symbol.value =
        graph_.add_constant(TRY(unpack(symbol.type, symbol.stored)), std::string(symbol.name));
    return {};
  }

  Result<> set_initial_value(const Operator& op) {
    if (op.inputs.empty()) return {};
    const ValueId value = TRY(use(*op.inputs[0]));
    if (op.inputs.size() != 1 || op.outputs.size() != 1 || !op.outputs[0]->variable ||
        !graph_.is_constant(value)) {
      return malformed("must give one variable a constant initial value");
    }
    file_.variables[file_.variable_positions.at(*op.outputs[0]->variable)].initial =
        graph_.constant(value);
    return {};
  }

  Result<> add_access(const Operator& op) {
    if (op.inputs.size() != 1 || op.outputs.size() != 1 ||
        (op.op == Op::VariableRead && !op.inputs[0]->variable) ||
        (op.op == Op::VariableWrite && !op.outputs[0]->variable)) {
      return malformed("must copy one tensor to or from a variable");
    }
    const ValueId value = TRY(use(*op.inputs[0]));
    const TensorType& given = graph_.type(value);
    Symbol& output = *op.outputs[0];
    if (given.dtype != output.type.dtype ||
        (output.ranked && !compatible(given.shape, output.type.shape))) {
      return malformed("copies {} to {}", given, output.type);
    }
    return define(output, value);
  }

  Result<> add_node(const Operator& op) {
    const OpInfo& row = info(op.op);
    Node node{.op = op.op, .origin = std::string(op.location)};
    const DType input_dtype = op.inputs.empty() ? DType::Int8 : op.inputs[0]->type.dtype;
    std::vector<Tensor> attributes = TRY(read_attributes(row, op.table, input_dtype));
    for (Tensor& value : attributes) node.operands.push_back(graph_.add_constant(std::move(value)));
    for (const Symbol* input : op.inputs) node.operands.push_back(TRY(use(*input)));
    std::vector<Body> bodies;
    for (int i = 0; i < row.region_count; ++i) {
      const Name name = op.table.table(OperatorField::Attribute).string(i);
      bodies.push_back(TRY(within("body " + quote(name), read_body(name))));
    }
    for (const Symbol* output : op.outputs) {
      node.results.push_back(graph_.add_value(output->type, std::string(output->name)));
    }
    add_bodies(graph_, node, std::move(bodies));
    if (!std::ranges::all_of(op.outputs, &Symbol::ranked)) {
      // If the node is invalid this gives nothing, and verify() says why.
      const std::vector<Shape> shapes = infer_shapes(graph_, node, file_.variables);
      for (size_t i = 0; i < std::min(shapes.size(), op.outputs.size()); ++i) {
        if (!op.outputs[i]->ranked) graph_.set_shape(node.results[i], shapes[i]);
      }
    }
    const std::vector<ValueId> results = graph_.nodes.emplace_back(std::move(node)).results;
    for (size_t i = 0; i < op.outputs.size(); ++i) TRY(define(*op.outputs[i], results[i]));
    return {};
  }

  // Some writers give each body a region, and others only a block.
  Result<Body> read_body(Name name) {
    const auto& bodies = file_.regions.contains(name) ? file_.regions : file_.blocks;
    const auto found = bodies.find(name);
    if (found == bodies.end()) return malformed("is neither a region nor a block of the file");
    if (!found->second) return malformed("must name exactly one block");
    if (std::ranges::contains(file_.open_bodies, name)) return malformed("contains itself");
    TRY(check_limit(Limit::Nesting, std::ssize(file_.open_bodies) + 1, "the nesting depth is {}"));
    file_.open_bodies.push_back(name);
    Result<Body> body = BlockReader(file_, this).read(found->second);
    file_.open_bodies.pop_back();
    return body;
  }

  File& file_;
  BlockReader* outer_;
  Graph graph_;
  std::map<ValueId, ValueId> captured_;
  std::unordered_map<Name, Symbol> symbols_;
};

void add_body(std::unordered_map<Name, Table>& bodies, Name name, const Table& block) {
  if (const auto [entry, is_new] = bodies.emplace(name, block); !is_new) entry->second = {};
}

Result<Graph> read_graph(Source& source, std::vector<std::string>& warnings) {
  const Table root = source.root();
  TRY(check_version(root, warnings));
  File file{source};
  Table entry;
  for (const Table& region : root.tables(GraphField::Regions)) {
    const Name name = region.string(RegionField::Name);
    const std::vector<Table> blocks = region.tables(RegionField::Blocks);
    if (blocks.empty()) continue;
    Table first = blocks[0];
    for (const Table& block : blocks) {
      add_body(file.blocks, block.string(BlockField::Name), block);
      if (block.string(BlockField::Name) == kMain) first = block;
    }
    add_body(file.regions, name, first);
    if (!entry || name == kMain) entry = first;
  }
  if (!entry) return malformed("the file holds no graph");
  Graph graph = TRY(BlockReader(file, nullptr).read(entry)).graph;
  graph.variables = std::move(file.variables);
  return graph;
}

}  // namespace

bool is_tosa_flatbuffer(Bytes file) {
  return file.size() >= 8 && text_of(file.subspan(4, 4)) == kIdentifier;
}

std::string stamped_version(const SharedBytes& file) {
  Source source(file);
  return version_text(source.root().table(GraphField::Version));
}

Result<Graph> read_tosa(const SharedBytes& file, std::vector<std::string>& warnings) {
  if (!is_tosa_flatbuffer(file.view())) {
    return malformed("not a TOSA flatbuffer: bytes 4 to 7 are not 'TOSA'");
  }
  Source source(file);
  Result<Graph> graph = read_graph(source, warnings);
  TRY(source.status());
  if (graph) TRY(verify(*graph));
  return graph;
}

}  // namespace tosac
