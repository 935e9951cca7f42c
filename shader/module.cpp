#include "shader/module.h"

#include <ranges>
#include <spirv-tools/libspirv.hpp>

#include "base/bytes.h"

namespace tosac::shader {
namespace {

constexpr size_t kHeaderWords = 5;
constexpr spv_target_env kEnvironment = SPV_ENV_VULKAN_1_3;

void keep_message(spvtools::SpirvTools& tools, std::string& kept) {
  tools.SetMessageConsumer([&kept](spv_message_level_t, const char*, const spv_position_t&,
                                   const char* message) { kept = message; });
}

Instruction instruction_from(const spv_parsed_instruction_t& parsed) {
  Instruction instruction = {spv::Op(parsed.opcode), parsed.type_id, parsed.result_id};
  const size_t first = 1 + (parsed.type_id != 0) + (parsed.result_id != 0);
  instruction.operands.assign(parsed.words + first, parsed.words + parsed.num_words);
  for (const spv_parsed_operand_t& operand : std::span(parsed.operands, parsed.num_operands)) {
    if (operand.type == SPV_OPERAND_TYPE_ID)
      instruction.ids.push_back(parsed.words[operand.offset]);
  }
  return instruction;
}

}  // namespace

std::string Instruction::text(size_t position) const {
  const std::string_view bytes = text_of(bytes_of(std::span(operands).subspan(position)));
  return std::string(bytes.substr(0, bytes.find('\0')));
}

Result<> validate(std::span<const uint32_t> words, bool scalar_layout) {
  if (words.size() < kHeaderWords || words[0] != spv::MagicNumber) {
    return malformed("the code is not SPIR-V: it does not start with that header");
  }
  spvtools::SpirvTools tools(kEnvironment);
  std::string problem;
  keep_message(tools, problem);
  spvtools::ValidatorOptions options;
  options.SetScalarBlockLayout(scalar_layout);
  options.SetFriendlyNames(false);  // They take longer than the validation itself.
  if (tools.Validate(words.data(), words.size(), options)) return {};
  return malformed("the SPIR-V is not valid for Vulkan: {}", problem.substr(0, problem.find('\n')));
}

Result<std::string> disassemble(std::span<const uint32_t> words) {
  spvtools::SpirvTools tools(kEnvironment);
  std::string problem;
  keep_message(tools, problem);
  // Friendly names nest, so those of a bad module can double in length with each type.
  std::string text;
  if (tools.Disassemble(words.data(), words.size(), &text, SPV_BINARY_TO_TEXT_OPTION_INDENT))
    return text;
  return malformed("the SPIR-V cannot be disassembled: {}", problem);
}

Result<Module> parse(std::span<const uint32_t> words) {
  TRY(validate(words));
  Module module = {words[1], words[2], words[3]};
  CHECK(spvtools::SpirvTools(kEnvironment)
            .Parse(
                Words(std::from_range, words), [](auto, const auto&) { return SPV_SUCCESS; },
                [&](const spv_parsed_instruction_t& parsed) {
                  module.instructions.push_back(instruction_from(parsed));
                  return SPV_SUCCESS;
                }));
  for (const Instruction& instruction : module.instructions) {
    if (instruction.op == spv::Op::OpDecorationGroup) {
      return unsupported(
          "the SPIR-V has decoration groups; `spirv-opt --flatten-decorations` removes them");
    }
  }
  return module;
}

Words assemble(const Module& module) {
  Words words = {spv::MagicNumber, module.version, module.generator, module.bound, 0};
  for (const Instruction& instruction : module.instructions) {
    const size_t start = words.size();
    words.push_back(std::to_underlying(instruction.op));
    if (instruction.type != 0) words.push_back(instruction.type);
    if (instruction.result != 0) words.push_back(instruction.result);
    words.append_range(instruction.operands);
    words[start] |= (words.size() - start) << spv::WordCountShift;
  }
  return words;
}

Definitions::Definitions(const Module& module) {
  for (const Instruction& instruction : module.instructions) {
    if (instruction.result != 0) by_result_.emplace(instruction.result, &instruction);
    if (instruction.op == spv::Op::OpDecorate || instruction.op == spv::Op::OpMemberDecorate) {
      decorations_.emplace(instruction.operands[0], &instruction);
    }
  }
}

const Instruction& Definitions::operator[](uint32_t id) const {
  const auto found = by_result_.find(id);
  CHECK(found != by_result_.end());
  return *found->second;
}

Result<uint32_t> Definitions::number(uint32_t id) const {
  const Instruction& constant = (*this)[id];
  if (constant.op == spv::Op::OpConstantNull) return 0;
  if (constant.op == spv::Op::OpConstant || constant.op == spv::Op::OpSpecConstant) {
    return constant.operands[0];
  }
  return unsupported("a size in the shader is computed from specialisation constants");
}

std::optional<uint32_t> Definitions::decoration(uint32_t id, spv::Decoration kind,
                                                std::optional<uint32_t> member) const {
  const auto [first, last] = decorations_.equal_range(id);
  for (const Instruction* each : std::ranges::subrange(first, last) | std::views::values) {
    const bool of_member = each->op == spv::Op::OpMemberDecorate;
    const size_t at = of_member ? 2 : 1;
    if (member.has_value() != of_member || (member && !each->has(1, *member))) continue;
    if (each->has(at, kind)) return each->operands.size() > at + 1 ? each->operands[at + 1] : 0;
  }
  return std::nullopt;
}

}  // namespace tosac::shader
