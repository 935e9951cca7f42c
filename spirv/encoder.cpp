#include "spirv/encoder.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "spirv/builder.h"

namespace tosac::spirv {
namespace {

using Section = Builder::Section;

// An instruction's length has 16 bits.
constexpr size_t kMaxOperands = 65000;

class Encoder {
 public:
  Encoder(const Graph& graph, const EncodeOptions& options, const Numbering& numbering)
      : graph_(graph), options_(options), numbering_(numbering), ids_(graph.value_count()) {}

  Result<Encoding> encode(std::string_view entry_point) && {
    const uint32_t graph = begin_graph(entry_point);
    for (size_t i = 0; i < graph_.inputs.size(); ++i) {
      const ValueId value = graph_.inputs[i].value;
      ids_[value.index] = add(spv::Op::OpGraphInputARM, type_of(value), {builder_.number(i)});
    }
    for (const Node& node : graph_.nodes) {
      const Result<> added = add_node(node);
      if (!added) return Failure(added.error().within(NodeView(graph_, node).describe()));
    }
    TRY(set_outputs());
    builder_.add(Section::Graphs, spv::Op::OpGraphEndARM, {});
    if (options_.debug_info == DebugInfo::Full) add_debug_info(graph, entry_point);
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

  uint32_t begin_graph(std::string_view entry_point) {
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
    return entry[0];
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

  // These two give what follows an OpExtInst's result: the set, the instruction and its operands.
  Result<Words> tosa_instruction(const Node& node) {
    const OpInfo& row = info(node.op);
    if (!row.spirv_opcode()) return unsupported("SPIR-V has no such instruction");
    Words words = {builder_.instruction_set(), *row.spirv_opcode()};
    for (size_t i = 0; i < node.operands.size(); ++i) {
      words.push_back(TRY(operand(row.operand_at(i), node.operands[i])));
    }
    return words;
  }

  Result<Words> call_instruction(const NodeView& node) {
    const auto opcode = options_.opcode_by_domain.find(node.text(Arg::DomainName));
    if (opcode == options_.opcode_by_domain.end()) {
      return unsupported("its domain {} has no opcode", quote(node.text(Arg::DomainName)));
    }
    Words words = {builder_.instruction_set(kCallSet), kCall,
                   static_cast<uint32_t>(opcode->second)};
    for (const Arg arg : {Arg::OperatorName, Arg::ImplementationAttrs}) {
      const std::string_view text = node.text(arg);
      if (text.size() > kMaxOperands) {
        return unsupported("{} has {} bytes, past SPIR-V's limit of {}", arg, text.size(),
                           kMaxOperands);
      }
      // An array cannot be empty, so a lone NUL stands for no text.
      words.push_back(
          builder_.byte_array(bytes_of(text.empty() ? std::string_view("\0", 1) : text)));
    }
    for (const ValueId input : node.list()) words.push_back(tensor(input));
    return words;
  }

  Result<> add_node(const Node& node) {
    const Words instruction =
        TRY(node.op == Op::Custom ? call_instruction({graph_, node}) : tosa_instruction(node));
    Words types;
    for (const ValueId result : node.results) types.push_back(type_of(result));
    if (types.empty()) return unsupported("it has no result, and SPIR-V needs one");
    const bool is_struct = types.size() > 1;
    const uint32_t whole =
        add(spv::Op::OpExtInst, is_struct ? builder_.type(spv::Op::OpTypeStruct, types) : types[0],
            instruction);
    node_ids_.push_back(whole);
    for (uint32_t i = 0; i < types.size(); ++i) {
      const uint32_t id =
          is_struct ? add(spv::Op::OpCompositeExtract, types[i], {whole, i}) : whole;
      ids_[node.results[i].index] = id;
      const std::string& name = graph_.value(node.results[i]).name;
      if (!name.empty() && options_.debug_info != DebugInfo::None) {
        builder_.set_name(id, excerpt(name));
      }
    }
    return {};
  }

  // TOSA.001000.1 has no IDENTITY. RESHAPE stands in for it, or CONCAT where there is no shape.
  // Neither takes int48, so that is left as it is, or else computed again.
  Result<uint32_t> copy(ValueId value, NodeId producer) {
    if (graph_.type(value).dtype == DType::Int48) {
      if (producer.valid()) TRY(add_node(graph_.node(producer)));
      return tensor(value);
    }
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
  Result<> set_outputs() {
    const std::vector<NodeId> producer = producers(graph_);
    std::vector<NodeId> unclaimed = producer;
    Words sources;
    for (const auto& [name, value] : graph_.outputs) {
      const bool claimed = std::exchange(unclaimed[value.index], NodeId()).valid();
      const uint32_t source = TRY(claimed ? tensor(value) : copy(value, producer[value.index]));
      sources.push_back(source);
    }
    for (size_t i = 0; i < sources.size(); ++i) {
      builder_.add(Section::Graphs, spv::Op::OpGraphSetOutputARM, {sources[i], builder_.number(i)});
    }
    return {};
  }

  uint32_t debug_string(std::string_view text) {
    return builder_.string(printable(text.substr(0, kMaxOperands)));
  }

  uint32_t add_debug(DebugInstruction instruction, const Words& operands) {
    Words words = {builder_.instruction_set(kDebugSet), std::to_underlying(instruction)};
    words.append_range(operands);
    return add(spv::Op::OpExtInst, builder_.type(spv::Op::OpTypeVoid, {}), words);
  }

  // It follows the graph, since it may not refer forwards. The nodes of one origin are one
  // operation, and a node with none goes by the name of its result.
  void add_debug_info(uint32_t graph, std::string_view name) {
    const uint32_t described = add_debug(DebugInstruction::Graph, {graph, debug_string(name)});
    std::map<uint32_t, Words> operations;
    for (size_t i = 0; const Node& node : graph_.nodes) {
      const std::string& result = graph_.value(node.results[0]).name;
      operations[debug_string(node.origin.empty() ? result : node.origin)].push_back(
          node_ids_[i++]);
    }
    for (const auto& [origin, ids] : operations) {
      for (const auto chunk : std::views::chunk(ids, kMaxOperands)) {
        Words operands = {described, origin};
        operands.append_range(chunk);
        add_debug(DebugInstruction::Operation, operands);
      }
    }
    for (size_t i = 0; i < ids_.size(); ++i) {
      const std::string& tensor = graph_.value(ValueId(i)).name;
      if (ids_[i] == 0 || tensor.empty()) continue;
      add_debug(DebugInstruction::Tensor, {ids_[i], debug_string(tensor)});
    }
  }

  const Graph& graph_;
  const EncodeOptions& options_;
  const Numbering& numbering_;
  Builder builder_;
  Words ids_;  // Per value. 0 for a constant that nothing has used yet.
  Words node_ids_;
  std::vector<ValueId> constants_;
};

}  // namespace

Result<Encoding> encode(const Graph& graph, std::string_view entry_point,
                        const EncodeOptions& options, const Numbering& numbering) {
  if (graph.outputs.empty()) return unsupported("the graph has no outputs, and SPIR-V needs one");
  if (const size_t ports = graph.inputs.size() + graph.outputs.size(); ports > kMaxOperands) {
    return unsupported("the graph has {} inputs and outputs, past SPIR-V's limit of {}", ports,
                       kMaxOperands);
  }
  return Encoder(graph, options, numbering).encode(entry_point);
}

std::vector<uint32_t> without_newer_instructions(std::span<const uint32_t> words) {
  Words kept(words.begin(), words.begin() + kHeaderWords);
  std::map<std::string_view, uint32_t> sets;
  for (words = words.subspan(kHeaderWords); !words.empty();) {
    const auto instruction = words.first(words[0] >> spv::WordCountShift);
    const auto op = static_cast<spv::Op>(words[0] & spv::OpCodeMask);
    words = words.subspan(instruction.size());
    if (op == spv::Op::OpExtInstImport) {
      const std::string_view name = reinterpret_cast<const char*>(&instruction[2]);
      sets[name] = instruction[1];
      if (name == kCallSet) continue;
    }
    if (op == spv::Op::OpExtInst && instruction[3] == sets[kCallSet]) {
      kept.append_range(Words{instruction[0] - (1 << spv::WordCountShift), instruction[1],
                              instruction[2], sets[kInstructionSet],
                              *info(Op::Concat).spirv_opcode()});
      kept.append_range(instruction.subspan(6));
    } else {
      kept.append_range(instruction);
    }
    if (op == spv::Op::OpGraphEndARM) break;
  }
  return kept;
}

}  // namespace tosac::spirv
