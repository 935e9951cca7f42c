#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/result.h"
#include "spirv/conventions.h"
#include "tosa/tensor.h"

namespace tosac::spirv {

// It has at least the operands that its opcode always takes, if the decoder knows that opcode.
struct Instruction {
  spv::Op op;
  std::span<const uint32_t> operands;
};

// A scalar, an array or a tensor. The last two differ in nothing that matters here.
struct Type {
  TensorType tensor;
  bool ranked = true;

  [[nodiscard]] bool admits(const TensorType& other) const {
    return tensor.dtype == other.dtype && (!ranked || compatible(tensor.shape, other.shape));
  }
};

struct GraphConstant {
  uint32_t type;
  uint32_t id;
};

struct EntryPoint {
  std::string_view name;
  uint32_t graph;
  std::span<const uint32_t> variables;  // Those of the inputs, then those of the outputs.
};

struct GraphBody {
  uint32_t input_count = 0;
  std::vector<Instruction> instructions;
};

// A module's declarations by their ids, with its inline constants evaluated. It points into the
// words that it was made from.
struct Module {
  template <typename T>
  using ById = std::unordered_map<uint32_t, T>;

  ById<std::string_view> imports;
  ById<std::string_view> names;
  ById<std::string_view> origins;  // Of the instructions that a DebugOperation lists.
  ById<uint32_t> descriptor_sets;
  ById<uint32_t> bindings;
  ById<Type> types;
  ById<std::span<const uint32_t>> structs;  // The types of the members.
  ById<uint32_t> input_counts;              // Of graph types.
  ById<Tensor> constants;
  ById<GraphConstant> graph_constants;
  ById<GraphBody> graphs;
  std::vector<EntryPoint> entry_points;

  [[nodiscard]] Result<Type> type(uint32_t id) const;
  // The value of a scalar integer constant.
  [[nodiscard]] Result<int64_t> number(uint32_t id) const;
};

// Takes the size of the words and of every constant from `budget_bytes`.
Result<Module> parse_module(std::span<const uint32_t> words, int64_t& budget_bytes);

}  // namespace tosac::spirv
