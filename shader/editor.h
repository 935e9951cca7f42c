#pragma once

#include <map>
#include <string_view>
#include <tuple>
#include <vector>

#include "shader/module.h"

namespace tosac::shader {

// Collects additions to a module, and finds the types and constants that it has already.
class Editor {
 public:
  explicit Editor(const Module& module);

  uint32_t new_id() { return bound_++; }
  void require(spv::Capability capability);
  // Declares an extension, unless the module's version has it built in.
  void require(std::string_view extension, uint32_t core_version);
  void decorate(spv::Op op, Words operands) {
    decorations_.push_back({op, 0, 0, std::move(operands)});
  }

  // One that no other has, so that it can be decorated.
  uint32_t declare(spv::Op op, uint32_t type, Words operands);
  // An equal type, pointer or constant is used again.
  uint32_t intern(spv::Op op, uint32_t type, Words operands);
  uint32_t type(spv::Op op, Words operands = {}) { return intern(op, 0, std::move(operands)); }
  uint32_t uint_type() { return type(spv::Op::OpTypeInt, {32, 0}); }
  uint32_t bool_type() { return type(spv::Op::OpTypeBool); }
  uint32_t number(uint32_t value) { return intern(spv::Op::OpConstant, uint_type(), {value}); }

  // These go after the module's functions.
  uint32_t emit(spv::Op op, uint32_t type, Words operands = {});
  void emit_statement(spv::Op op, Words operands = {}) {
    code_.push_back({op, 0, 0, std::move(operands)});
  }
  void emit_label(uint32_t id) { code_.push_back({spv::Op::OpLabel, 0, id}); }
  void begin_function(uint32_t id, const Words& signature);

  // `instructions` are the module's own, after any changes.
  [[nodiscard]] Module finish(std::vector<Instruction> instructions) const;

 private:
  const Module& module_;
  uint32_t bound_;
  std::map<std::tuple<spv::Op, uint32_t, Words>, uint32_t> interned_;
  std::vector<Instruction> requirements_;
  std::vector<Instruction> decorations_;
  std::vector<Instruction> declarations_;
  std::vector<Instruction> code_;
};

}  // namespace tosac::shader
