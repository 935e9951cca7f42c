#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "base/result.h"
#include "tosa/float_formats.h"
#include "tosa/graph.h"

namespace tosac::reference {

// Reads the elements of a tensor that outlives it, without the checks that Tensor makes.
class Elements {
 public:
  explicit Elements(const Tensor& tensor) : data_(tensor.data.data()), dtype_(tensor.type.dtype) {}

  // Of a floating-point tensor, the bits.
  // Called for each element, and GCC stops inlining in a large unit of compilation.
  [[nodiscard, gnu::always_inline]] int64_t integer(int64_t index) const {
    if (dtype_ == DType::Bool) return data_[index] != 0 ? 1 : 0;
    switch (size_bytes(dtype_)) {
      case 1: return read<int8_t>(index);
      case 2: return read<int16_t>(index);
      case 4: return read<int32_t>(index);
      default: return read<int64_t>(index);
    }
  }

  [[nodiscard, gnu::always_inline]] double real(int64_t index) const {
    if (dtype_ == DType::Fp32) return read<float>(index);
    const int64_t bits = integer(index);
    return is_float(dtype_) ? decode_float(dtype_, bits) : static_cast<double>(bits);
  }

 private:
  template <typename T>
  [[nodiscard]] T read(int64_t index) const {
    T value;
    std::memcpy(&value, data_ + index * sizeof(T), sizeof(T));
    return value;
  }

  const uint8_t* data_;
  DType dtype_;
};

// A result while it is being computed.
class Output {
 public:
  Output(TensorType type, bool keep_unrounded);

  [[nodiscard]] DType dtype() const { return type_.dtype; }
  [[nodiscard]] const Shape& shape() const { return type_.shape; }
  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] bool fits(int64_t value) const { return value >= min_ && value <= max_; }

  // Keeps the low bits.
  [[gnu::always_inline]] void set_integer(int64_t index, int64_t value) {
    switch (size_bytes(dtype())) {
      case 1: return write<int8_t>(index, value);
      case 2: return write<int16_t>(index, value);
      case 4: return write<int32_t>(index, value);
      default: return write<int64_t>(index, value);
    }
  }
  // Rounds to a floating-point type. For any other, `value` must be one of the type's.
  void set_real(int64_t index, double value);
  // Copies `count` elements of a tensor of the same type, bit for bit.
  void copy(int64_t index, const Tensor& source, int64_t source_index, int64_t count);

  Tensor take_tensor();
  std::vector<double> take_unrounded();

 private:
  template <typename T>
  void write(int64_t index, T value) {
    std::memcpy(bytes_.data() + index * sizeof(T), &value, sizeof(T));
  }

  TensorType type_;
  int64_t count_;
  int64_t min_;
  int64_t max_;
  bool keep_unrounded_;
  std::vector<uint8_t> bytes_;
  std::vector<double> unrounded_;
};

// A node, with the values of its inputs and room for its results.
class Operation : public NodeView {
 public:
  Operation(const NodeView& node, std::span<const Tensor> values, bool keep_unrounded);

  [[nodiscard]] std::span<const Tensor> values() const { return values_; }
  [[nodiscard]] const Tensor& value(Arg arg) const;
  [[nodiscard]] std::vector<Output>& outputs() { return outputs_; }
  [[nodiscard]] Output& output() { return outputs_.front(); }

  // A REQUIRE that fails while this element of the result is computed.
  template <typename... Args>
  [[nodiscard]] Failure undefined(int64_t element, fmt::format_string<Args...> rule,
                                  Args... args) const {
    return make_undefined(element, rule.get(), fmt::make_format_args(args...));
  }

 private:
  [[nodiscard]] Failure make_undefined(int64_t element, fmt::string_view rule,
                                       fmt::format_args args) const;

  std::span<const Tensor> values_;
  std::vector<Output> outputs_;
};

Result<> run_elementwise(Operation& op);
Result<> run_rescale(Operation& op);
Result<> run_contraction(Operation& op);
Result<> run_pool(Operation& op);
Result<> run_reduction(Operation& op);
Result<> run_gather(Operation& op);
Result<> run_scatter(Operation& op);
void run_view(Operation& op);
void run_resize(Operation& op);
void run_fft(Operation& op);

// Repeats the axes of size 1.
Tensor broadcast(const Tensor& tensor, const Shape& shape);

// The specification's apply_max_s and apply_min_s.
double apply_max(double a, double b, NanMode mode);
double apply_min(double a, double b, NanMode mode);

}  // namespace tosac::reference
