#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "ethosu/commands.h"
#include "ethosu/u85_commands.h"

// A model as operations that the NPU has, on dense buffers that have no address yet.
namespace tosac::ethosu::compiler {

inline constexpr int64_t kMaxExtent = 65536;
inline constexpr int64_t kMaxPad = 127;
inline constexpr int64_t kMaxWeight = 255;
inline constexpr int64_t kBrickDepth = 16;  // The channels that NHCWB16 keeps together.
inline constexpr int64_t kAlignment = 16;   // In bytes, of buffers, weights and DMA.

// The U55 and U65 have the first few of each, under the same numbers.
using u85::ElementwiseMode;
using u85::PoolMode;

// The last two are the U85's alone.
enum class Rounding : uint8_t { Double, Natural, TowardZero, TowardLower };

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
  bool is_rearranged = false;  // It is only a copy of a view that its reader cannot take.

  [[nodiscard]] int64_t row_bytes() const { return extent.width * extent.depth * element_bytes; }
  [[nodiscard]] int64_t size_bytes() const { return extent.height * row_bytes(); }
};

// Part of a buffer, as an operation sees it.
struct FeatureMap {
  size_t buffer = 0;
  int64_t offset_bytes = 0;
  Extent extent;
  int64_t y_stride_bytes = 0;
  int64_t x_stride_bytes = 0;
  int element_bytes = 1;
  bool is_unsigned = false;
  int64_t zero_point = 0;
  // From one channel to the next, in elements. Only a U85's output may have another. It can run
  // backwards along one axis, or else be transposed: then its columns or its rows are adjacent.
  int64_t channel_step = 1;

  [[nodiscard]] int64_t c_stride_bytes() const { return channel_step * element_bytes; }
  [[nodiscard]] bool is_transposed() const { return extent.depth > 1 && channel_step > 1; }
  [[nodiscard]] bool has_adjacent_columns() const {
    return extent.width == 1 || x_stride_bytes == element_bytes;
  }
};

struct Scale {
  uint32_t multiplier = 1;
  int shift = 0;

  auto operator<=>(const Scale&) const = default;
};

// What an elementwise operation does to an input, after it takes off the zero point.
struct InputScale {
  Scale scale;
  Rounding rounding = Rounding::Natural;
  int double_round_shift = 0;  // The U85's: double rounding acts so many bits lower.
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
  // The stride and the padding count in so many parts of a pixel. A pool of one tap may have 2 on
  // both axes, and repeats its input. A resize has TOSA's numerator here, its denominator as the
  // stride, minus its offset as the padding before, and two taps.
  int64_t upscale = 1;

  [[nodiscard]] int64_t span() const { return (taps - 1) * dilation + 1; }
  // The positions that these outputs read, which count from the end of the padding before.
  [[nodiscard]] Range reach(Range outputs) const {
    return {first_read(outputs.begin), first_read(outputs.end - 1) + span()};
  }
  [[nodiscard]] int64_t first_read(int64_t output) const {
    const int64_t position = output * stride - pad_before;
    return upscale == 1 ? position : (position - (position < 0 ? upscale - 1 : 0)) / upscale;
  }
};

// After the output's scale and zero point: a clamp, and then perhaps a table.
struct Activation {
  int64_t min = INT32_MIN;
  int64_t max = INT32_MAX;
  // As the on-chip RAM holds it. One of 2 KiB takes 16 bits, and any other 8.
  std::optional<SharedBytes> table;
  bool wraps = false;  // The U85's: keep the low bits, and do not clamp.
};

// From Resize on they are the U85's alone. The last two are DMA, which copies the columns of a
// single row: `input2` is a row of int32 channels that name the input's columns, or the output's.
enum class Unit { Convolution, Depthwise, Pool, Elementwise, Resize, Gather, Scatter };

struct Kernel {
  Unit unit = Unit::Pool;
  PoolMode pool = PoolMode::Average;  // None takes an input of 32 or 64 bits as its sums.
  ElementwiseMode elementwise = ElementwiseMode::Add;
  u85::ResizeMode resize = u85::ResizeMode::Bilinear;

  FeatureMap input;
  // An elementwise operation's is broadcast along any axis where it has one element. A U85's
  // convolution may have one in place of a filter: a row with a column for each output channel.
  std::optional<FeatureMap> input2;
  std::optional<int64_t> scalar;             // If set, it stands for the elements of `input2`.
  bool is_swapped = false;                   // Whether `input2` is the first operand.
  std::array<InputScale, 2> operand_scales;  // Of the first operand and of the second.
  OperandScaling operand_scaling = OperandScaling::Both16;  // How a U55 or U65 applies those.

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
    return unit != Unit::Convolution && !is_pool(PoolMode::ReduceSum);
  }
  [[nodiscard]] bool is_pool(PoolMode mode) const { return unit == Unit::Pool && pool == mode; }
  [[nodiscard]] bool is_matmul() const { return unit == Unit::Convolution && input2; }
  [[nodiscard]] bool is_dma() const { return unit >= Unit::Gather; }
  [[nodiscard]] bool repeats_input() const { return unit != Unit::Resize && y.upscale > 1; }
  // The feature maps that it reads from memory.
  [[nodiscard]] std::vector<const FeatureMap*> inputs() const;
};

// The part of a kernel that gives only some of its output. DMA has no parts, and those of a kernel
// that repeats its input start at even rows and columns.
Kernel crop_rows(Kernel kernel, Range rows);
Kernel crop_columns(Kernel kernel, Range columns);
Kernel crop_channels(Kernel kernel, Range channels);

struct Network {
  std::vector<Buffer> buffers;
  // In the order that they run in. No two write the same byte, unless the later is a Scatter.
  std::vector<Kernel> kernels;
  std::vector<size_t> inputs;  // A buffer of its own for each.
  std::vector<size_t> outputs;
};

}  // namespace tosac::ethosu::compiler
