#include "shader/editor.h"

#include <algorithm>
#include <cstring>

namespace tosac::shader {
namespace {

using spv::Op;

// Whether it is a type, a constant or a global variable, or at least comes after the decorations.
bool is_past_decorations(const Instruction& instruction) {
  return instruction.op == Op::OpTypeForwardPointer || instruction.op == Op::OpLine ||
         (instruction.result != 0 && instruction.op != Op::OpExtInstImport &&
          instruction.op != Op::OpString);
}

}  // namespace

Editor::Editor(const Module& module) : module_(module), bound_(module.bound) {
  constexpr Op kShared[] = {Op::OpCapability, Op::OpExtension,  Op::OpTypeVoid,     Op::OpTypeBool,
                            Op::OpTypeInt,    Op::OpTypeVector, Op::OpTypeFunction, Op::OpConstant};
  for (const Instruction& each : module.instructions) {
    if (!std::ranges::contains(kShared, each.op)) continue;
    interned_.try_emplace({each.op, each.type, each.operands}, each.result);
  }
}

void Editor::require(spv::Capability capability) {
  const Words operands = {std::to_underlying(capability)};
  if (!interned_.try_emplace({Op::OpCapability, 0, operands}).second) return;
  requirements_.insert(requirements_.begin(), {Op::OpCapability, 0, 0, operands});
}

void Editor::require(std::string_view extension, uint32_t core_version) {
  Words operands(extension.size() / sizeof(uint32_t) + 1);
  std::ranges::copy(extension, reinterpret_cast<char*>(operands.data()));
  if (module_.version < core_version &&
      interned_.try_emplace({Op::OpExtension, 0, operands}).second) {
    requirements_.push_back({Op::OpExtension, 0, 0, operands});
  }
}

uint32_t Editor::declare(Op op, uint32_t type, Words operands) {
  return declarations_.emplace_back(op, type, new_id(), std::move(operands)).result;
}

uint32_t Editor::intern(Op op, uint32_t type, Words operands) {
  uint32_t& id = interned_[{op, type, operands}];
  if (id == 0) id = declare(op, type, std::move(operands));
  return id;
}

uint32_t Editor::emit(Op op, uint32_t type, Words operands) {
  return code_.emplace_back(op, type, new_id(), std::move(operands)).result;
}

void Editor::begin_function(uint32_t id, const Words& signature) {
  code_.push_back({Op::OpFunction, signature[0], id, {0, type(Op::OpTypeFunction, signature)}});
}

Module Editor::finish(std::vector<Instruction> instructions) const {
  const auto insert_before = [&](const auto& is_later, const std::vector<Instruction>& added) {
    instructions.insert_range(std::ranges::find_if(instructions, is_later), added);
  };
  insert_before([](const Instruction& each) { return each.op == Op::OpFunction; }, declarations_);
  insert_before(is_past_decorations, decorations_);
  insert_before([](const Instruction& each) { return each.op != Op::OpCapability; }, requirements_);
  instructions.append_range(code_);
  return {module_.version, module_.generator, bound_, std::move(instructions)};
}

}  // namespace tosac::shader
