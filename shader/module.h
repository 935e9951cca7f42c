#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <spirv/unified1/spirv.hpp11>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/result.h"

namespace tosac::shader {

using Words = std::vector<uint32_t>;

// As the second word of a module has it.
constexpr uint32_t spirv_version(uint32_t major, uint32_t minor) {
  return major << 16 | minor << 8;
}

struct Instruction {
  spv::Op op = spv::Op::OpNop;
  uint32_t type = 0;  // 0 if it has none, and likewise the result.
  uint32_t result = 0;
  Words operands;  // Those after the result.
  Words ids;       // The operands that are ids. Only parse() fills it.

  template <typename Enum>
  [[nodiscard]] bool has(size_t position, Enum value) const {
    return position < operands.size() && operands[position] == static_cast<uint32_t>(value);
  }
  // The string that starts at an operand.
  [[nodiscard]] std::string text(size_t position) const;
};

// A shader's SPIR-V, in a form that can be edited.
struct Module {
  uint32_t version = 0;
  uint32_t generator = 0;
  uint32_t bound = 0;
  std::vector<Instruction> instructions;
};

// Has SPIRV-Tools validate the words for Vulkan first, so that later code may trust the module.
Result<Module> parse(std::span<const uint32_t> words);
Words assemble(const Module& module);
// `scalar_layout` admits blocks that need the scalarBlockLayout feature.
Result<> validate(std::span<const uint32_t> words, bool scalar_layout = true);

// As `spirv-dis --raw-id` prints it. The words need not be valid.
Result<std::string> disassemble(std::span<const uint32_t> words);

std::string name_of(spv::Capability capability);

// Looks up ids in a module, which must outlive it unchanged.
class Definitions {
 public:
  explicit Definitions(const Module& module);

  const Instruction& operator[](uint32_t id) const;
  [[nodiscard]] const Instruction& type_of(uint32_t id) const { return (*this)[(*this)[id].type]; }
  [[nodiscard]] const Instruction& pointee_of(uint32_t id) const {
    return (*this)[type_of(id).operands[1]];
  }
  // Of an integer constant, or the default of a specialisation constant.
  [[nodiscard]] Result<uint32_t> number(uint32_t id) const;
  // The first literal of a decoration, or 0 if it has none. `member` is of a structure.
  [[nodiscard]] std::optional<uint32_t> decoration(uint32_t id, spv::Decoration kind,
                                                   std::optional<uint32_t> member = {}) const;

 private:
  std::unordered_map<uint32_t, const Instruction*> by_result_;
  std::unordered_multimap<uint32_t, const Instruction*> decorations_;
};

}  // namespace tosac::shader
