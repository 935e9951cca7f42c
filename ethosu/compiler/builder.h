#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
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
};

// What happens to an operand on its way from memory. Only ADD and SUB can scale one.
struct Prologue {
  int64_t zero_point = 0;
  bool is_unsigned = false;
  Scale scale;
  Rounding rounding = Rounding::Natural;
};

struct Input {
  View view;
  Prologue prologue;
};

// How ADD or SUB can scale two operands of this type, if it can.
std::optional<OperandScaling> operand_scaling(DType dtype, const Prologue& a, const Prologue& b);

// The limit is its message, and the remedy its only note.
Failure refusal(std::string_view limit, std::string_view remedy);

// Adds buffers and kernels to a network. Outputs are readable views.
class Builder {
 public:
  Network network;
  std::string origin;   // The operator that is being lowered.
  int64_t weights = 0;  // In the filters of all kernels.

  View allocate(const TensorType& type);
  View constant(const Tensor& tensor);
  View scalar(DType dtype, int64_t value, size_t rank);
  // The elements of a view of a constant.
  [[nodiscard]] std::optional<Tensor> contents(const View& view) const;

  // The view itself if it can be, and otherwise a copy.
  Result<View> readable(const View& view);
  Result<View> reshaped(const View& view, const Shape& shape);

  // Splits it if it is larger than the registers can say.
  Result<> add(Kernel kernel);
  // Fails if so many more would be too many.
  [[nodiscard]] Result<> expect_kernels(int64_t count) const;
  [[nodiscard]] Result<> expect_weights(int64_t count) const;

  // Of any strides. Only 8-bit and 16-bit elements can have more done to them than the copy.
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
  Result<> add_volumes(const Kernel& pattern, std::span<const View> views);

  std::map<std::pair<TensorType, std::string_view>, size_t> constants_;
};

}  // namespace tosac::ethosu::compiler
