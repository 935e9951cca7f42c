#pragma once

#include <optional>

#include "shader/editor.h"
#include "shader/module.h"
#include "tosa/types.h"

namespace tosac::shader {

// The device's storageBuffer8BitAccess and storageBuffer16BitAccess. Without one, such elements are
// read as parts of words, and written with atomics.
struct NarrowStorage {
  bool bits8 = false;
  bool bits16 = false;
};

// The memory operands of a load or a store under Vulkan's memory model.
struct Coherence {
  bool non_private = false;
  std::optional<uint32_t> scope;  // The id of the scope to be available to or visible from.

  auto operator<=>(const Coherence&) const = default;
};

// Emits the code that reaches a dense tensor in a storage buffer.
class TensorAccess {
 public:
  // Declares the buffer. `element` is the type that the shader gives the tensor's elements.
  TensorAccess(Editor& editor, const Instruction& element, TensorType type, NarrowStorage storage,
               bool vulkan_memory_model);

  [[nodiscard]] uint32_t variable() const { return variable_; }

  struct Position {
    uint32_t offset;  // In elements.
    uint32_t inside;
  };

  // `coordinates` is an array of `coordinate_type`. Gives `count` neighbours along the last axis.
  std::vector<Position> locate(uint32_t coordinates, const Instruction& coordinate_type,
                               uint32_t count);
  uint32_t load(Position position, uint32_t outside_value, const Coherence& coherence);
  // Does nothing outside the tensor.
  void store(Position position, uint32_t value, const Coherence& coherence);
  // `axis` is a 32-bit integer.
  uint32_t size_along(uint32_t axis);

 private:
  uint32_t unsigned_op(spv::Op op, uint32_t a, uint32_t b) {
    return editor_.emit(op, editor_.uint_type(), {a, b});
  }
  uint32_t logical_op(spv::Op op, uint32_t a, uint32_t b) {
    return editor_.emit(op, editor_.bool_type(), {a, b});
  }
  uint32_t pointer_to(uint32_t offset);
  uint32_t lane_of(uint32_t offset);
  uint32_t lanes_type();
  uint32_t unpack(uint32_t word, uint32_t offset);
  void store_in_word(uint32_t offset, uint32_t value);

  Editor& editor_;
  uint32_t element_;
  bool is_bool_;
  TensorType type_;
  uint32_t per_word_ = 1;  // More if the buffer is of words that hold several elements.
  uint32_t stored_ = 0;    // The type of the buffer's array elements.
  spv::Scope atomic_scope_;
  uint32_t variable_ = 0;
};

}  // namespace tosac::shader
