#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "ethosu/compiler/abilities.h"
#include "ethosu/compiler/view.h"
#include "tosa/tensor.h"

namespace tosac::ethosu::compiler {

// What happens to a sum on its way to memory: a RESCALE, and then an activation.
struct Epilogue {
  std::vector<Scale> scales = {{}};  // One, or one for each position along the last axis.
  Rounding rounding = Rounding::Natural;
  int64_t zero_point = 0;
  bool is_unsigned = false;
  Activation activation;

  // For the output's part in a kernel that has no filter, or whose filter has the scales.
  void apply_to(Kernel& kernel) const;
  [[nodiscard]] bool is_empty() const;
  // The same with a multiplier of one, if all that it scales by is one power of two.
  [[nodiscard]] std::optional<Epilogue> as_shift() const;
};

// What happens to an operand on its way from memory. Only elementwise operations scale one.
struct Prologue {
  int64_t zero_point = 0;
  bool is_unsigned = false;
  Scale scale;
  Rounding rounding = Rounding::Natural;
  int double_round_shift = 0;

  void apply_to(FeatureMap& map) const;
  bool operator==(const Prologue&) const = default;
};

struct Input {
  View view;
  Prologue prologue;
};

// The limit is its message, and the remedy its only note.
Failure refusal(std::string_view limit, std::string_view remedy);

// Adds buffers and kernels to a network. An output may have any strides on an NPU that can turn
// one, and is otherwise readable unless it is a copy's.
class Builder {
 public:
  explicit Builder(const Abilities& of_npu) : abilities(of_npu) {}

  const Abilities abilities;
  Network network;
  std::string origin;   // The operator that is being lowered.
  int64_t weights = 0;  // In the filters of all kernels.

  View allocate(const TensorType& type);
  View allocate_like(const View& view);  // With its axes in the same order in memory.
  View constant(const Tensor& tensor);
  View scalar(DType dtype, int64_t value, size_t rank);
  // The elements of a view of a constant.
  [[nodiscard]] std::optional<Tensor> contents(const View& view) const;

  // The view itself if it can be, and otherwise a copy.
  Result<View> readable(const View& view);
  Result<View> dense(const View& view);
  Result<View> reshaped(const View& view, const Shape& shape);
  // Calls `write` on `target` in another shape, or else on a buffer that is then copied to it.
  Result<> write_as(const View& target, const Shape& shape,
                    const std::function<Result<>(const View&)>& write);

  // Splits it if it is larger than the registers can say, and follows it with a copy if it cannot
  // write with its output's strides.
  Result<> add(Kernel kernel);
  // Fails if so many more would be too many.
  [[nodiscard]] Result<> expect_kernels(int64_t count) const;
  [[nodiscard]] Result<> expect_weights(int64_t count) const;

  // The pool that sums such inputs, and leaves the rest to its scale.
  [[nodiscard]] PoolMode summing_pool(DType input) const;
  // Of any strides. Only elements that the NPU can pool can have more done to them than the copy.
  Result<> copy(const Input& source, const View& target, const Epilogue& epilogue = {});
  Result<> fill(const View& target, int64_t value);
  // The operands have one type, and broadcast.
  Result<> elementwise(ElementwiseMode mode, Input a, std::optional<Input> b, const View& target,
                       const Epilogue& epilogue = {});
  // Into a new buffer of the operands' type, or of `dtype`.
  Result<View> computed(ElementwiseMode mode, const View& a, const View& b,
                        std::optional<DType> dtype = {});

 private:
  Result<View> dense_copy(const View& view);
  void prefer_elementwise(Kernel& copy) const;
  [[nodiscard]] bool can_write(const Kernel& kernel) const;
  [[nodiscard]] bool can_combine(const View& a, const View& b, const View& target) const;
  Result<> add_volumes(const Kernel& pattern, std::span<const View> views);

  std::map<std::pair<TensorType, std::string_view>, size_t> constants_;
};

}  // namespace tosac::ethosu::compiler
