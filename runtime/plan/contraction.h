#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/plan/index.h"
#include "tosa/graph.h"

namespace tosac::plan {

// A spatial axis of a contraction. A transposed convolution is `phases` ordinary ones, interleaved,
// each of which uses every phases-th weight.
struct Axis {
  int64_t input_size = 1;
  int64_t output_size = 1;
  int64_t kernel = 1;
  int64_t weight_stride = 0;
  int64_t positions = 1;  // Of the window, in each phase.
  int64_t phases = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t input_origin = 0;
  int64_t output_origin = 0;

  [[nodiscard]] int64_t taps() const { return (kernel + phases - 1) / phases; }
  [[nodiscard]] Index input(const Index& position, const Index& tap) const {
    return position * stride + tap * dilation + input_origin;
  }
  [[nodiscard]] Index output(const Index& position, const Index& phase) const {
    return position * phases + phase + output_origin;
  }
};

struct ZeroPoints {
  int64_t input = 0;
  int64_t weight = 0;
};

// Every convolution and MATMUL as one form:
//   output[batch, position..., channel] = sum over taps and depth of input * weight
struct Contraction {
  ValueId input;
  ValueId weight;
  ValueId bias;  // Invalid for MATMUL.
  ValueId input_zp;
  ValueId weight_zp;
  ValueId result;
  DType input_type = DType::Int8;
  DType result_type = DType::Int32;
  DType stored_type = DType::Int32;  // After the operators that follow it in its kernel.
  // Whether the one axis stands for the batch and all spatial axes, as a 1x1 kernel allows.
  bool flat = false;
  int64_t batches = 1;
  std::vector<Axis> axes;
  int64_t channels = 1;
  int64_t depth = 1;
  // Of a depthwise convolution, whose depth is 1: output channels per input channel. Otherwise 0.
  int64_t multiplier = 0;
  // In elements of the weight tensor. Only MATMUL has weights per batch.
  int64_t batch_stride = 0;
  int64_t channel_stride = 0;
  int64_t depth_stride = 0;
  std::optional<ZeroPoints> zero_points;  // If both are constant.
  std::optional<Tensor> constant;         // The weights, if they and the zero points are.

  [[nodiscard]] int64_t taps() const;
  [[nodiscard]] int64_t positions() const;  // For each set of weights.
  [[nodiscard]] int64_t weight_batches() const { return batch_stride != 0 ? batches : 1; }
  [[nodiscard]] Shape phases() const;
  [[nodiscard]] int64_t macs() const;
};

Contraction describe_contraction(const NodeView& node);

// If `resize` gives an integer convolution its input by repeating each element, neighbouring taps
// read the same value. The convolution is then a transposed one on the smaller input, whose weights
// are sums of those taps' and may not fit int8.
std::optional<Contraction> absorb_resize(const Contraction& form, const NodeView& resize);

// All that a schedule depends on, as text.
std::string signature(const Contraction& form);

}  // namespace tosac::plan
