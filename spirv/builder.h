#pragma once

#include <map>
#include <set>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "spirv/conventions.h"
#include "tosa/tensor.h"

namespace tosac::spirv {

using Words = std::vector<uint32_t>;

// With its terminator, padded to whole words.
Words string_words(std::string_view text);

struct WordsHash {
  size_t operator()(const Words& words) const {
    return std::hash<std::string_view>()(text_of(bytes_of(words)));
  }
};

// Collects instructions by section, and declares each type and constant once.
class Builder {
 public:
  enum class Section {
    Imports,
    MemoryModel,
    Strings,
    Names,
    Decorations,
    Declarations,
    EntryPoints,
    Graphs
  };

  Builder();

  uint32_t new_id() { return bound_++; }
  // Imports an extended instruction set, whose name must outlive this.
  uint32_t instruction_set(std::string_view name = kInstructionSet);
  uint32_t string(std::string_view text);
  void add(Section section, spv::Op op, const Words& operands);
  void set_name(uint32_t id, std::string_view name);

  // Adds a type instruction, given the operands after its result.
  uint32_t type(spv::Op op, const Words& operands);
  uint32_t tensor_type(const TensorType& type);

  // The low bits of `bits`, as a scalar.
  uint32_t scalar(DType dtype, int64_t bits);
  uint32_t number(int64_t value) { return scalar(DType::Int32, value); }
  uint32_t inline_tensor(const Tensor& tensor);
  uint32_t byte_array(Bytes bytes);

  [[nodiscard]] Words finish() const;

 private:
  uint32_t scalar_type(DType dtype);
  uint32_t constant(spv::Op op, uint32_t type, const Words& operands);

  uint32_t bound_ = 1;
  std::map<std::string_view, uint32_t> instruction_sets_;
  std::set<spv::Capability> capabilities_ = {spv::Capability::Shader, spv::Capability::TensorsARM,
                                             spv::Capability::GraphARM,
                                             spv::Capability::VulkanMemoryModel};
  std::set<std::string_view> extensions_ = {"SPV_ARM_graph", "SPV_ARM_tensors",
                                            "SPV_KHR_vulkan_memory_model"};
  std::map<Section, Words> sections_;
  // By the opcode, and every operand but the result.
  std::unordered_map<Words, uint32_t, WordsHash> declared_;
  std::map<TensorType, uint32_t> tensor_types_;
};

}  // namespace tosac::spirv
