#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "ethosu/commands.h"

// A model as operations that the NPU has, on dense buffers that have no address yet.
namespace tosac::ethosu::compiler {

inline constexpr int64_t kMaxExtent = 65536;
inline constexpr int64_t kMaxPad = 127;
inline constexpr int64_t kMaxWeight = 255;
inline constexpr int64_t kBrickDepth = 16;  // The channels that NHCWB16 keeps together.
inline constexpr int64_t kAlignment = 16;   // In bytes, of buffers, weights and DMA.

struct Extent {
  int64_t height = 1;
  int64_t width = 1;
  int64_t depth = 1;

  [[nodiscard]] int64_t count() const { return height * width * depth; }
  auto operator<=>(const Extent&) const = default;
};

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  [[nodiscard]] int64_t size() const { return end - begin; }
  auto operator<=>(const Range&) const = default;
};

struct Buffer {
  std::string name;  // For messages.
  Extent extent;
  int element_bytes = 1;
  std::optional<SharedBytes> constant;

  [[nodiscard]] int64_t row_bytes() const { return extent.width * extent.depth * element_bytes; }
  [[nodiscard]] int64_t size_bytes() const { return extent.height * row_bytes(); }
};

// Part of a buffer, as an operation sees it. Its channels are next to each other.
struct FeatureMap {
  size_t buffer = 0;
  int64_t offset_bytes = 0;
  Extent extent;
  int64_t y_stride_bytes = 0;
  int64_t x_stride_bytes = 0;
  int element_bytes = 1;
  bool is_unsigned = false;
  int64_t zero_point = 0;
};

struct Scale {
  uint32_t multiplier = 1;
  int shift = 0;

  auto operator<=>(const Scale&) const = default;
};

// Without their zero point. A depthwise filter has one input.
struct Filter {
  int64_t outputs = 1;
  int64_t height = 1;
  int64_t width = 1;
  int64_t inputs = 1;
  std::vector<int16_t> weights;  // In the order of those four.
  std::vector<int64_t> biases;   // Per output, and likewise the scales.
  std::vector<Scale> scales;

  [[nodiscard]] int64_t index(int64_t output, int64_t y, int64_t x, int64_t input) const {
    return ((output * height + y) * width + x) * inputs + input;
  }
};

// How a window moves along one axis.
struct Window {
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  [[nodiscard]] int64_t span() const { return (taps - 1) * dilation + 1; }
  // The positions that these outputs read, which count from the end of the padding before.
  [[nodiscard]] Range reach(Range outputs) const {
    return {outputs.begin * stride - pad_before, (outputs.end - 1) * stride - pad_before + span()};
  }
};

// After the output's scale and zero point: a clamp, and then perhaps a table.
struct Activation {
  int64_t min = INT32_MIN;
  int64_t max = INT32_MAX;
  std::optional<SharedBytes> table;  // As the on-chip RAM holds it.
};

enum class Unit { Convolution, Depthwise, Pool, Elementwise };

struct Kernel {
  Unit unit = Unit::Pool;
  PoolMode pool = PoolMode::Average;
  ElementwiseMode elementwise = ElementwiseMode::Add;

  FeatureMap input;
  std::optional<FeatureMap> input2;  // It is broadcast along any axis where it has one element.
  std::optional<int64_t> scalar;     // If set, it stands for the elements of `input2`.
  bool is_swapped = false;           // Whether `input2` is the first operand.
  OperandScaling operand_scaling = OperandScaling::Both16;
  Scale operand_scale;
  Rounding operand_rounding = Rounding::Natural;

  Window y;
  Window x;
  std::shared_ptr<const Filter> filter;
  int64_t first_filter_output = 0;

  FeatureMap output;
  Scale scale;  // If there is no filter.
  Rounding rounding = Rounding::Natural;
  Activation activation;

  // Whether each channel of the output comes from that channel of the input.
  [[nodiscard]] bool keeps_channels() const {
    return unit != Unit::Convolution && !(unit == Unit::Pool && pool == PoolMode::ReduceSum);
  }
  // The feature maps that it reads from memory.
  [[nodiscard]] std::vector<const FeatureMap*> inputs() const;
};

// The part of a kernel that gives only some of its output.
Kernel crop_rows(Kernel kernel, Range rows);
Kernel crop_columns(Kernel kernel, Range columns);
Kernel crop_channels(Kernel kernel, Range channels);

struct Network {
  std::vector<Buffer> buffers;
  std::vector<Kernel> kernels;  // In the order that they run in. No two write the same byte.
  std::vector<size_t> inputs;   // A buffer of its own for each.
  std::vector<size_t> outputs;
};

}  // namespace tosac::ethosu::compiler
