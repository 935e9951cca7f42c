#include "spirv/encoder.h"

#include <algorithm>

#include "base/text.h"
#include "spirv/builder.h"

namespace tosac::spirv {
namespace {

using Section = Builder::Section;

// One instruction lists them all, and its length has 16 bits.
constexpr size_t kMaxPorts = 65000;

class Encoder {
 public:
  Encoder(const Graph& graph, const Numbering& numbering)
      : graph_(graph), numbering_(numbering), ids_(graph.value_count()) {}

  Result<Encoding> encode(std::string_view entry_point) && {
    begin_graph(entry_point);
    for (size_t i = 0; i < graph_.inputs.size(); ++i) {
      const ValueId value = graph_.inputs[i].value;
      ids_[value.index] = add(spv::Op::OpGraphInputARM, type_of(value), {builder_.number(i)});
    }
    for (const Node& node : graph_.nodes) {
      const Result<> added = add_node(node);
      if (!added) return Failure(added.error().within(NodeView(graph_, node).describe()));
    }
    set_outputs();
    builder_.add(Section::Graphs, spv::Op::OpGraphEndARM, {});
    return Encoding{builder_.finish(), std::move(constants_)};
  }

 private:
  uint32_t type_of(ValueId value) { return builder_.tensor_type(graph_.type(value)); }

  uint32_t add(spv::Op op, uint32_t type, const Words& operands,
               Section section = Section::Graphs) {
    Words words = {type, builder_.new_id()};
    words.append_range(operands);
    builder_.add(section, op, words);
    return words[1];
  }

  uint32_t add_operator(Op op, uint32_t type, const Words& operands) {
    Words words = {builder_.instruction_set(), *info(op).spirv_opcode()};
    words.append_range(operands);
    return add(spv::Op::OpExtInst, type, words);
  }

  uint32_t add_variable(uint32_t type, uint32_t binding) {
    constexpr auto kStorage = std::to_underlying(spv::StorageClass::UniformConstant);
    const uint32_t pointer = builder_.type(spv::Op::OpTypePointer, {kStorage, type});
    const uint32_t id = add(spv::Op::OpVariable, pointer, {kStorage}, Section::Declarations);
    builder_.add(Section::Decorations, spv::Op::OpDecorate,
                 {id, std::to_underlying(spv::Decoration::DescriptorSet), 0});
    builder_.add(Section::Decorations, spv::Op::OpDecorate,
                 {id, std::to_underlying(spv::Decoration::Binding), binding});
    return id;
  }

  void begin_graph(std::string_view entry_point) {
    Words signature = {static_cast<uint32_t>(graph_.inputs.size())};
    Words variables;
    for (const auto* ports : {&graph_.inputs, &graph_.outputs}) {
      for (const Port& port : *ports) {
        signature.push_back(type_of(port.value));
        const size_t position = variables.size();
        const uint32_t binding =
            numbering_.bindings.empty() ? position : numbering_.bindings.at(position);
        variables.push_back(add_variable(signature.back(), binding));
      }
    }
    Words entry = {add(spv::Op::OpGraphARM, builder_.type(spv::Op::OpTypeGraphARM, signature), {})};
    entry.append_range(string_words(entry_point));
    entry.append_range(variables);
    builder_.add(Section::EntryPoints, spv::Op::OpGraphEntryPointARM, entry);
  }

  uint32_t tensor(ValueId value) {
    uint32_t& id = ids_[value.index];
    if (id != 0) return id;
    const Tensor constant = graph_.constant(value);
    if (constant.type.element_count() <= kMaxInlineElements) {
      return id = builder_.inline_tensor(constant);
    }
    const uint32_t constant_id =
        numbering_.constant_id ? numbering_.constant_id(value) : constants_.size();
    constants_.push_back(value);
    return id = add(spv::Op::OpGraphConstantARM, type_of(value), {constant_id},
                    Section::Declarations);
  }

  // Rank 0 is stored as [1].
  uint32_t shape(const Shape& values) {
    return builder_.inline_tensor(shape_tensor(values.empty() ? Shape{1} : values));
  }

  Result<uint32_t> operand(const Operand& row, ValueId value) {
    if (row.kind == Kind::Shape) {
      const Shape values = graph_.constant(value).integers();
      if (!std::ranges::all_of(values, [](int64_t v) { return std::in_range<int32_t>(v); })) {
        return unsupported("{} is {}, but a shape has 32 bits in SPIR-V", row.arg,
                           to_string(values));
      }
      return shape(values);
    }
    if (!is_attribute(row.kind) || row.kind == Kind::Ints) return tensor(value);
    return builder_.scalar(graph_.type(value).dtype, graph_.constant(value).integer(0));
  }

  Result<> add_node(const Node& node) {
    const OpInfo& row = info(node.op);
    if (!row.spirv_opcode()) return unsupported("SPIR-V has no such instruction");
    Words operands;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      operands.push_back(TRY(operand(row.operand_at(i), node.operands[i])));
    }
    Words types;
    for (const ValueId result : node.results) types.push_back(type_of(result));
    const bool is_struct = types.size() > 1;
    const uint32_t whole = add_operator(
        node.op, is_struct ? builder_.type(spv::Op::OpTypeStruct, types) : types[0], operands);
    for (uint32_t i = 0; i < types.size(); ++i) {
      const uint32_t id =
          is_struct ? add(spv::Op::OpCompositeExtract, types[i], {whole, i}) : whole;
      ids_[node.results[i].index] = id;
      // So that messages and profiles of a VGF name the user's layers.
      const std::string& name = graph_.value(node.results[i]).name;
      if (!name.empty()) builder_.set_name(id, excerpt(name));
    }
    return {};
  }

  // TOSA.001000.1 has no IDENTITY. RESHAPE stands in for it, or CONCAT where there is no shape.
  uint32_t copy(ValueId value) {
    const Shape& sizes = graph_.type(value).shape;
    if (is_static(sizes)) {
      const Words operands = {tensor(value), shape(sizes)};
      return add_operator(Op::Reshape, type_of(value), operands);
    }
    const Words operands = {builder_.number(0), tensor(value)};
    return add_operator(Op::Concat, type_of(value), operands);
  }

  // Arm's emulation layer has an operator write straight to an output, and to only one. So each
  // output gets an operator of its own.
  void set_outputs() {
    std::vector<NodeId> unclaimed = producers(graph_);
    Words sources;
    for (const Port& port : graph_.outputs) {
      const bool claimed = std::exchange(unclaimed[port.value.index], NodeId()).valid();
      sources.push_back(claimed ? tensor(port.value) : copy(port.value));
    }
    for (size_t i = 0; i < sources.size(); ++i) {
      builder_.add(Section::Graphs, spv::Op::OpGraphSetOutputARM, {sources[i], builder_.number(i)});
    }
  }

  const Graph& graph_;
  const Numbering& numbering_;
  Builder builder_;
  Words ids_;  // Per value. 0 for a constant that nothing has used yet.
  std::vector<ValueId> constants_;
};

}  // namespace

Result<Encoding> encode(const Graph& graph, std::string_view entry_point,
                        const EncodeOptions& /*options*/, const Numbering& numbering) {
  if (graph.outputs.empty()) return unsupported("the graph has no outputs, and SPIR-V needs one");
  if (const size_t ports = graph.inputs.size() + graph.outputs.size(); ports > kMaxPorts) {
    return unsupported("the graph has {} inputs and outputs, past SPIR-V's limit of {}", ports,
                       kMaxPorts);
  }
  return Encoder(graph, numbering).encode(entry_point);
}

}  // namespace tosac::spirv
