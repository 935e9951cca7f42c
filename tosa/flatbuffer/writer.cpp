#include "tosa/flatbuffer/writer.h"

#include <flatbuffers/flatbuffer_builder.h>

#include <map>
#include <unordered_set>

#include "base/sizes.h"
#include "tosa/flatbuffer/schema.h"

namespace tosac {
namespace {

using namespace flatbuffer;
using Reference = flatbuffers::Offset<void>;
using References = std::vector<Reference>;

constexpr size_t kDataAlignment = 8;

// A field of a table that is being written.
struct Entry {
  enum class Type { Reference, Byte, Word, Long };
  Field field;
  Type type;
  uint64_t value;
};

Entry refer(Field field, Reference target) { return {field, Entry::Type::Reference, target.o}; }
Entry byte(Field field, uint8_t value) { return {field, Entry::Type::Byte, value}; }
Entry word(Field field, uint32_t value) { return {field, Entry::Type::Word, value}; }

// A block's lists, and the names of its values.
struct Block {
  const Graph& graph;
  References operators;
  References tensors;
  References shapes;
  std::vector<Reference> names = References(graph.value_count());
  std::vector<bool> declared = std::vector<bool>(graph.value_count());
  std::map<std::string_view, Reference> variables;
};

class Writer {
 public:
  Writer(const Graph& graph, size_t max_inline_bytes, size_t outside_offset)
      : inline_left_(max_inline_bytes), outside_offset_(outside_offset) {
    for (const Variable& variable : graph.variables) variables_.emplace(variable.name, &variable);
    const Reference name = text(kMain);
    References blocks = {write_block(graph, name)};
    blocks.append_range(bodies_);
    const Reference region =
        table({refer(RegionField::Name, name), refer(RegionField::Blocks, list(blocks))});
    const Reference version = table({word(VersionField::Major, 1), word(VersionField::Minor, 0),
                                     word(VersionField::Patch, 0), byte(VersionField::Draft, 0)});
    builder_.Finish(
        table({refer(GraphField::Version, version), refer(GraphField::Regions, list({region}))}),
        kIdentifier);
  }

  [[nodiscard]] size_t flatbuffer_size() const {
    return round_up(builder_.GetSize(), kDataAlignment);
  }
  [[nodiscard]] bool has_outside_data() const { return !outside_.empty(); }

  [[nodiscard]] std::vector<uint8_t> bytes() const {
    std::vector<uint8_t> file(flatbuffer_size() + outside_.size());
    std::ranges::copy(builder_.GetBufferSpan(), file.begin());
    std::ranges::copy(outside_, file.begin() + flatbuffer_size());
    return file;
  }

 private:
  Reference table(const std::vector<Entry>& entries) {
    const flatbuffers::uoffset_t start = builder_.StartTable();
    for (const auto& [field, type, value] : entries) {
      switch (type) {
        case Entry::Type::Reference: builder_.AddOffset(field.offset, Reference(value)); break;
        case Entry::Type::Byte: builder_.AddElement<uint8_t>(field.offset, value); break;
        case Entry::Type::Word: builder_.AddElement<uint32_t>(field.offset, value); break;
        case Entry::Type::Long: builder_.AddElement<uint64_t>(field.offset, value); break;
      }
    }
    return builder_.EndTable(start);
  }

  Reference text(std::string_view text) { return builder_.CreateString(text).Union(); }
  Reference list(const References& items) { return builder_.CreateVector(items).Union(); }

  Reference blob(Bytes bytes) {
    builder_.ForceVectorAlignment(bytes.size(), 1, kDataAlignment);
    return builder_.CreateVector(bytes.data(), bytes.size()).Union();
  }

  Reference integers(const std::vector<int64_t>& values) {
    return builder_.CreateVector(std::vector<int32_t>(values.begin(), values.end())).Union();
  }

  Reference unique_name(std::string_view wanted, std::string_view stem) {
    std::string name(wanted);
    while (name.empty() || !names_.insert(name).second) {
      name = fmt::format("{}_{}", wanted.empty() ? stem : wanted, next_suffix_++);
    }
    return text(name);
  }

  Reference write_tensor(Reference name, const TensorType& type, Bytes data,
                         const Variable* variable = nullptr) {
    const bool is_inline = data.size() <= inline_left_;
    std::vector<Entry> entries = {
        refer(TensorField::Name, name),
        refer(TensorField::Shape, integers(type.shape)),
        word(TensorField::Type, dtype_number(type.dtype)),
        refer(TensorField::Data, blob(is_inline ? data : Bytes())),
        byte(TensorField::Variable, variable != nullptr ? 1 : 0),
        refer(TensorField::VariableName, text(variable != nullptr ? variable->name : ""))};
    if (is_inline) {
      inline_left_ -= data.size();
    } else {
      entries.push_back(
          {TensorField::Offset, Entry::Type::Long, outside_offset_ + outside_.size()});
      entries.push_back({TensorField::Size, Entry::Type::Long, data.size()});
      outside_.append_range(data);
      outside_.resize(round_up(outside_.size(), kDataAlignment));
    }
    return table(entries);
  }

  void add_operator(Block& block, Op op, const std::vector<Entry>& attributes,
                    const References& inputs, const References& outputs, std::string_view origin) {
    const auto number = static_cast<uint8_t>(op);
    block.operators.push_back(table(
        {word(OperatorField::Op, number), byte(OperatorField::AttributeType, number),
         refer(OperatorField::Attribute, table(attributes)),
         refer(OperatorField::Inputs, list(inputs)), refer(OperatorField::Outputs, list(outputs)),
         refer(OperatorField::Location, table({refer(LocationField::Text, text(origin))}))}));
  }

  // The value's name. The first call declares it, and gives a constant its operator.
  Reference declare(Block& block, ValueId id) {
    const Value& value = block.graph.value(id);
    Reference& name = block.names[id.index];
    if (block.declared[id.index]) return name;
    block.declared[id.index] = true;
    if (name.IsNull()) name = unique_name(value.name, "value");
    const SharedBytes data = value.data ? pack(block.graph.constant(id)) : SharedBytes();
    const bool is_shape = value.type.dtype == DType::Shape;
    if (is_shape) {
      block.shapes.push_back(
          table({refer(ShapeField::Name, name), word(ShapeField::Rank, value.type.shape[0]),
                 refer(ShapeField::Data, blob(data.view()))}));
    } else {
      block.tensors.push_back(write_tensor(name, value.type, data.view()));
    }
    if (value.data) add_operator(block, is_shape ? Op::ConstShape : Op::Const, {}, {}, {name}, {});
    return name;
  }

  Reference declare_variable(Block& block, std::string_view variable_name) {
    Reference& name = block.variables[variable_name];
    if (!name.IsNull()) return name;
    const Variable& variable = *variables_.at(variable_name);
    name = unique_name(variable.name, "variable");
    const SharedBytes data = variable.initial ? pack(*variable.initial) : SharedBytes();
    block.tensors.push_back(write_tensor(name, variable.type, data.view(), &variable));
    return name;
  }

  Entry attribute(const NodeView& node, const Operand& operand) {
    const Tensor value = node.constant(operand.arg);
    const Field field = operand.field;
    if (operand.kind == Kind::Bool) return byte(field, value.integer(0));
    if (operand.kind == Kind::Ints) return refer(field, integers(value.integers()));
    if (operand.kind == Kind::String) return refer(field, text(node.text(operand.arg)));
    if (operand.kind == Kind::Element) return refer(field, blob(value.data.view()));
    if (operand.kind == Kind::AccType) {
      return word(field, dtype_number(dtype_of(node.choice<AccType>(operand.arg))));
    }
    return word(field, value.integer(0));
  }

  void write_node(Block& block, const Node& node) {
    const NodeView view(block.graph, node);
    const OpInfo& row = info(node.op);
    References inputs;
    References outputs;
    for (const ValueId input : view.inputs()) inputs.push_back(declare(block, input));
    for (const ValueId result : node.results) outputs.push_back(declare(block, result));
    std::vector<Entry> attributes;
    if (view.has(Arg::Name)) {
      References& side = node.op == Op::VariableRead ? inputs : outputs;
      side.push_back(declare_variable(block, view.text(Arg::Name)));
    } else {
      for (const Operand& operand : row.operands.first(row.attribute_count())) {
        attributes.push_back(attribute(view, operand));
      }
    }
    for (size_t i = 0; i < node.regions.size(); ++i) {
      const Reference name = unique_name({}, "body");
      const Reference body = write_block(node.regions[i], name);
      bodies_.push_back(body);
      attributes.push_back(refer(i, name));
    }
    add_operator(block, node.op, attributes, inputs, outputs, node.origin);
  }

  Reference write_block(const Graph& graph, Reference name) {
    Block block{graph};
    // A port's name is that of its tensor, so ports choose first.
    for (const auto* ports : {&graph.inputs, &graph.outputs}) {
      for (const Port& port : *ports) {
        Reference& tensor = block.names[port.value.index];
        if (tensor.IsNull()) tensor = unique_name(port.name, "value");
      }
    }
    References inputs;
    References outputs;
    for (const Port& port : graph.inputs) inputs.push_back(declare(block, port.value));
    for (const Variable& variable : graph.variables) declare_variable(block, variable.name);
    for (const Node& node : graph.nodes) write_node(block, node);
    for (const Port& port : graph.outputs) outputs.push_back(declare(block, port.value));
    return table(
        {refer(BlockField::Name, name), refer(BlockField::Operators, list(block.operators)),
         refer(BlockField::Tensors, list(block.tensors)), refer(BlockField::Inputs, list(inputs)),
         refer(BlockField::Outputs, list(outputs)), refer(BlockField::Shapes, list(block.shapes))});
  }

  flatbuffers::FlatBufferBuilder builder_;
  std::map<std::string_view, const Variable*> variables_;
  References bodies_;
  std::unordered_set<std::string> names_;
  size_t next_suffix_ = 0;
  size_t inline_left_;
  size_t outside_offset_;
  std::vector<uint8_t> outside_;
};

}  // namespace

std::vector<uint8_t> write_tosa(const Graph& graph, size_t max_inline_bytes) {
  const Writer trial(graph, max_inline_bytes, 0);
  if (!trial.has_outside_data()) return trial.bytes();
  // Offsets count from the start of the file, and do not change the flatbuffer's size.
  return Writer(graph, max_inline_bytes, trial.flatbuffer_size()).bytes();
}

}  // namespace tosac
