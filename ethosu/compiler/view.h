#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ethosu/compiler/network.h"
#include "tosa/types.h"

namespace tosac::ethosu::compiler {

// A tensor as strides over a buffer, so that most data movement needs no operation.
struct View {
  size_t buffer = 0;
  DType dtype = DType::Int8;
  int64_t offset = 0;  // In elements, as the strides are.
  Shape shape;
  std::vector<int64_t> strides;

  static View dense(size_t buffer, const TensorType& type);
  static View of(const FeatureMap& map);

  [[nodiscard]] TensorType type() const { return {dtype, shape}; }
  [[nodiscard]] size_t rank() const { return shape.size(); }
  [[nodiscard]] bool is_dense() const;
  // Whether an operation can read it as it is: forwards, with the last axis contiguous.
  [[nodiscard]] bool is_readable() const;

  // The axis whose elements lie next to each other, in either direction.
  [[nodiscard]] std::optional<size_t> adjacent_axis() const;
  // The axes by falling stride, after those that take none.
  [[nodiscard]] std::vector<int64_t> memory_order() const;
  [[nodiscard]] bool has_same_elements(const View& other) const;

  [[nodiscard]] View sliced(size_t axis, int64_t begin, int64_t count, int64_t step = 1) const;
  [[nodiscard]] View without(size_t axis, int64_t position) const;
  [[nodiscard]] View with_axis(size_t axis, int64_t size = 1) const;  // Which repeats it.
  [[nodiscard]] View permuted(std::span<const int64_t> order) const;
  [[nodiscard]] View unpermuted(std::span<const int64_t> order) const;  // Its inverse.
  [[nodiscard]] View reversed(size_t axis) const;
  [[nodiscard]] View broadcast(const Shape& target) const;  // Of the same rank.
  // Nothing, if that would take a copy.
  [[nodiscard]] std::optional<View> reshaped(const Shape& target) const;
  // The same bytes in smaller elements, which make a new last axis.
  [[nodiscard]] View split_into(DType smaller) const;

  // Of a view of rank 3.
  [[nodiscard]] FeatureMap feature_map() const;
};

// Covers views of one shape with as few feature maps as it can, and gives those of each place
// together. The first view is not broadcast, nor the second inside a feature map. If `turns`, the
// first one's channels need not be adjacent.
void for_each_volume(std::span<const View> views, bool turns,
                     const std::function<void(std::span<const FeatureMap>)>& visit);
// How many there are.
int64_t count_volumes(std::span<const View> views, bool turns);

}  // namespace tosac::ethosu::compiler
