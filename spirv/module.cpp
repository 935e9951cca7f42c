#include "spirv/module.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "tosa/declared_rank.h"

namespace tosac::spirv {
namespace {

using Operands = std::span<const uint32_t>;
using enum spv::Op;

// Parsing a word takes about as long as copying this many bytes.
constexpr int64_t kCostOfWord = 16;

constexpr std::pair<spv::Op, size_t> kOperandCounts[] = {{OpConstant, 3},
                                                         {OpConstantComposite, 3},
                                                         {OpExtInst, 4},
                                                         {OpName, 2},
                                                         {OpString, 2},
                                                         {OpTypeTensorARM, 2},
                                                         {OpGraphConstantARM, 3},
                                                         {OpExtInstImport, 2},
                                                         {OpDecorate, 2},
                                                         {OpTypeBool, 1},
                                                         {OpTypeInt, 3},
                                                         {OpTypeFloat, 2},
                                                         {OpTypeArray, 3},
                                                         {OpTypeStruct, 1},
                                                         {OpTypeGraphARM, 2},
                                                         {OpConstantTrue, 2},
                                                         {OpConstantFalse, 2},
                                                         {OpConstantNull, 2},
                                                         {OpConstantCompositeReplicateEXT, 3},
                                                         {OpGraphEntryPointARM, 2},
                                                         {OpGraphARM, 2},
                                                         {OpGraphInputARM, 3},
                                                         {OpGraphSetOutputARM, 2},
                                                         {OpCompositeExtract, 4}};

// Nothing in a VGF specialises a constant, so each keeps its default.
constexpr std::pair<spv::Op, spv::Op> kSpecialisable[] = {
    {OpSpecConstant, OpConstant},
    {OpSpecConstantTrue, OpConstantTrue},
    {OpSpecConstantFalse, OpConstantFalse},
    {OpSpecConstantComposite, OpConstantComposite},
    {OpSpecConstantCompositeReplicateEXT, OpConstantCompositeReplicateEXT}};

Result<Instruction> instruction_at(Operands words) {
  const size_t length = words[0] >> spv::WordCountShift;
  auto op = static_cast<spv::Op>(words[0] & spv::OpCodeMask);
  if (length == 0 || length > words.size()) {
    return malformed("the instruction has {} words, and {} are left", length, words.size());
  }
  for (const auto& [specialisable, plain] : kSpecialisable) {
    if (op == specialisable) op = plain;
  }
  const auto* row = std::ranges::find(kOperandCounts, op, &std::pair<spv::Op, size_t>::first);
  if (row != std::end(kOperandCounts) && length <= row->second) {
    return malformed("opcode {} has {} operands, but takes at least {}", std::to_underlying(op),
                     length - 1, row->second);
  }
  return Instruction{op, words.subspan(1, length - 1)};
}

std::string_view string_in(Operands words) {
  const std::string_view text = text_of(bytes_of(words));
  return text.substr(0, text.find('\0'));
}

Result<Type> scalar_type(const Instruction& instruction) {
  const auto& [op, operands] = instruction;
  const uint32_t width = op == OpTypeBool ? 0 : operands[1];
  std::optional<spv::FPEncoding> encoding;
  if (op == OpTypeFloat && operands.size() > 2)
    encoding = static_cast<spv::FPEncoding>(operands[2]);
  for (const ScalarForm& form : kScalarForms) {
    if (form.op == op && form.width == width && form.encoding == encoding)
      return Type{{form.dtype}};
  }
  return unsupported("TOSA 1.0 has no such {}-bit {} type", width,
                     op == OpTypeInt ? "integer" : "floating-point");
}

class Parser {
 public:
  explicit Parser(int64_t& budget_bytes) : budget_bytes_(budget_bytes) {}

  Result<Module> parse(Operands words) && {
    if (words.size() < kHeaderWords || words[0] != spv::MagicNumber) {
      return malformed("the code is not SPIR-V: it has {} words and no header", words.size());
    }
    TRY(spend(std::ssize(words) * kCostOfWord));
    for (size_t at = kHeaderWords; at < words.size(); at += words[at] >> spv::WordCountShift) {
      const Result<> added = instruction_at(words.subspan(at)).and_then([&](const auto& next) {
        return body_ != nullptr ? add_to_body(next) : declare(next);
      });
      if (!added) return Failure(added.error().within(fmt::format("SPIR-V word {}", at)));
    }
    if (body_ != nullptr) return malformed("the SPIR-V ends inside a graph");
    return std::move(module_);
  }

 private:
  Result<> spend(int64_t bytes) {
    return spend_expansion(budget_bytes_, bytes, "the modules and their inline constants");
  }

  template <typename T>
  static Result<> define(Module::ById<T>& table, uint32_t id, T value) {
    if (table.emplace(id, std::move(value)).second) return {};
    return malformed("%{} is defined twice", id);
  }

  Result<> add_to_body(const Instruction& instruction) {
    if (instruction.op == OpGraphEndARM) {
      body_ = nullptr;
    } else {
      body_->instructions.push_back(instruction);
    }
    return {};
  }

  // Whatever is not listed has no bearing on a graph, unless the graph uses its id.
  Result<> declare(const Instruction& instruction) {
    const Operands in = instruction.operands;
    switch (instruction.op) {
      case OpExtInstImport: return define(module_.imports, in[0], string_in(in.subspan(1)));
      case OpName: module_.names[in[0]] = string_in(in.subspan(1)); return {};
      case OpString: strings_[in[0]] = string_in(in.subspan(1)); return {};
      case OpExtInst: return add_origins(in);
      case OpDecorate: decorate(in); return {};
      case OpTypeBool:
      case OpTypeInt:
      case OpTypeFloat: return define(module_.types, in[0], TRY(scalar_type(instruction)));
      case OpTypeArray: return define(module_.types, in[0], TRY(array_type(in)));
      case OpTypeTensorARM: return define(module_.types, in[0], TRY(tensor_type(in)));
      case OpTypeStruct: return define(module_.structs, in[0], in.subspan(1));
      case OpTypeGraphARM: return define(module_.input_counts, in[0], in[1]);
      case OpConstant:
      case OpConstantTrue:
      case OpConstantFalse:
      case OpConstantNull:
      case OpConstantComposite:
      case OpConstantCompositeReplicateEXT:
        return define(module_.constants, in[1], TRY(constant(instruction)));
      case OpGraphConstantARM: return define(module_.graph_constants, in[1], {in[0], in[2]});
      case OpGraphEntryPointARM: return add_entry_point(in);
      case OpGraphARM: return begin_graph(in);
      default: return {};
    }
  }

  void decorate(Operands in) {
    if (in.size() < 3) return;
    const auto decoration = static_cast<spv::Decoration>(in[1]);
    if (decoration == spv::Decoration::DescriptorSet) module_.descriptor_sets[in[0]] = in[2];
    if (decoration == spv::Decoration::Binding) module_.bindings[in[0]] = in[2];
  }

  // Debug information has no meaning, so any that makes no sense is passed over.
  Result<> add_origins(Operands in) {
    const auto set = module_.imports.find(in[2]);
    if (set == module_.imports.end() || set->second != kDebugSet ||
        in[3] != std::to_underlying(DebugInstruction::Operation) || in.size() < 6) {
      return {};
    }
    const std::string_view origin = strings_[in[5]];
    for (const uint32_t id : in.subspan(6)) {
      TRY(spend(std::ssize(origin)));
      if (!origin.empty()) module_.origins[id] = origin;
    }
    return {};
  }

  Result<> add_entry_point(Operands in) {
    const std::string_view name = string_in(in.subspan(1));
    const size_t first_variable = 2 + name.size() / sizeof(uint32_t);
    if (first_variable > in.size()) return malformed("the entry point's name has no end");
    module_.entry_points.push_back({name, in[0], in.subspan(first_variable)});
    return {};
  }

  Result<> begin_graph(Operands in) {
    const auto type = module_.input_counts.find(in[0]);
    if (type == module_.input_counts.end()) return malformed("%{} is not a graph type", in[0]);
    TRY(define(module_.graphs, in[1], {type->second}));
    body_ = &module_.graphs[in[1]];
    return {};
  }

  Result<Type> array_type(Operands in) {
    const Type element = TRY(module_.type(in[1]));
    if (element.tensor.rank() != 0)
      return unsupported("arrays of tensors or arrays are not supported");
    const int64_t length = TRY(module_.number(in[2]));
    if (length < 1) return malformed("an array has length {}", length);
    return Type{{element.tensor.dtype, {length}}};
  }

  Result<Type> tensor_type(Operands in) {
    Type type{{TRY(module_.type(in[1])).tensor.dtype}, in.size() > 2};
    if (!type.ranked) return type;
    const int64_t rank = TRY(module_.number(in[2]));
    if (rank < 1 || rank > kMaxDeclaredRank) return malformed("a tensor has rank {}", rank);
    Shape& shape = type.tensor.shape;
    shape.assign(rank, kUnknown);
    if (in.size() == 3) return type;
    const auto sizes = module_.constants.find(in[3]);
    if (sizes == module_.constants.end() || sizes->second.type.shape != Shape{rank} ||
        is_float(sizes->second.type.dtype)) {
      return malformed("%{} is not a shape of rank {}", in[3], rank);
    }
    shape = sizes->second.integers();
    if (std::ranges::min(shape) < 1) return malformed("a tensor has shape {}", to_string(shape));
    const auto name = module_.names.find(in[0]);
    if (shape == Shape{1} && name != module_.names.end() && name->second == kRankZeroName) {
      shape.clear();
    }
    return type;
  }

  // A constituent is evaluated before the composites that use it, so nesting needs no recursion.
  // Arm's converter also replicates a scalar straight into a tensor of any rank.
  Result<Bytes> constituent(uint32_t id, const TensorType& whole, bool replicated) {
    const auto found = module_.constants.find(id);
    const Shape row(whole.shape.begin() + std::min(1, whole.rank()), whole.shape.end());
    if (found == module_.constants.end() ||
        (found->second.type != TensorType{whole.dtype, row} &&
         !(replicated && found->second.type == TensorType{whole.dtype}))) {
      return malformed("%{} is not a constant that can be part of {}", id, whole);
    }
    return found->second.data.view();
  }

  Result<Tensor> constant(const Instruction& instruction) {
    const auto& [op, in] = instruction;
    auto [type, ranked] = TRY(module_.type(in[0]));
    if (!ranked || !is_static(type.shape)) return malformed("an inline constant has no shape");
    TRY(spend(type.size_bytes()));
    std::vector<uint8_t> bytes(type.size_bytes());
    const Operands values = in.subspan(2);
    if (op == OpConstantComposite || op == OpConstantCompositeReplicateEXT) {
      const size_t rows = type.shape.empty() ? 1 : type.shape[0];
      const size_t count = op == OpConstantComposite ? rows : 1;
      if (values.size() != count) return malformed("{} has {} constituents", type, values.size());
      size_t done = 0;
      for (const uint32_t value : values) {
        const Bytes part = TRY(constituent(value, type, op != OpConstantComposite));
        std::ranges::copy(part, &bytes[done]);
        done += part.size();
      }
      for (; done < bytes.size(); done *= 2) {
        std::memcpy(&bytes[done], bytes.data(), std::min(done, bytes.size() - done));
      }
    } else if (op != OpConstantNull) {
      const bool is_number = op == OpConstant;
      if (type.rank() != 0 || is_number == (type.dtype == DType::Bool) ||
          (is_number && values.size_bytes() < bytes.size())) {
        return malformed("the constant is not a valid {}", type);
      }
      bytes[0] = op == OpConstantTrue ? 1 : 0;
      if (is_number) std::memcpy(bytes.data(), values.data(), bytes.size());
    }
    return Tensor{std::move(type), SharedBytes(std::move(bytes))};
  }

  int64_t& budget_bytes_;
  Module module_;
  Module::ById<std::string_view> strings_;
  GraphBody* body_ = nullptr;
};

}  // namespace

Result<Type> Module::type(uint32_t id) const {
  const auto found = types.find(id);
  if (found == types.end()) return malformed("%{} is not a scalar, array or tensor type", id);
  return found->second;
}

Result<int64_t> Module::number(uint32_t id) const {
  const auto found = constants.find(id);
  if (found == constants.end() || found->second.type.rank() != 0 ||
      is_float(found->second.type.dtype)) {
    return malformed("%{} is not an integer constant", id);
  }
  return found->second.integer(0);
}

Result<Module> parse_module(std::span<const uint32_t> words, int64_t& budget_bytes) {
  return Parser(budget_bytes).parse(words);
}

}  // namespace tosac::spirv
