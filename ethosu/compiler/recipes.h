#pragma once

#include "ethosu/compiler/builder.h"
#include "tosa/graph.h"

// How the NPU's few operations give TOSA's results exactly. Each of these writes all of `target`.
namespace tosac::ethosu::compiler {

// convolution.cpp

struct Convolution {
  Input input;    // [N,H,W,C]
  Filter filter;  // Its scales come from the epilogue, and its biases may be left out.
  bool is_depthwise = false;
  // Their taps are the filter's. The padding before may be negative, and that after is whatever the
  // target needs.
  Window y;
  Window x;
};

// The sum of the terms, each of any size, stride or dilation.
Result<> convolve(Builder& builder, std::vector<Convolution> terms, const View& target,
                  const Epilogue& epilogue);
// Adds a kernel for each image of `input`. Its window may have any stride, and the images need not
// fit the registers.
Result<> add_windowed(Builder& builder, Kernel kernel, const Input& input, const View& target,
                      const Epilogue& epilogue);

// contraction.cpp: the four convolutions of TOSA, and MATMUL.

Result<> lower_convolution(Builder& builder, const NodeView& node, const View& input,
                           const View& target, const Epilogue& epilogue);
Result<> lower_matmul(Builder& builder, const NodeView& node, const View& a, const View& b,
                      const View& target, const Epilogue& epilogue);

// pooling.cpp

Result<> lower_pool(Builder& builder, const NodeView& node, const View& input, const View& target,
                    const Activation& activation);
// Along each axis where `target` has one element. A sum of narrow elements needs a whole scale.
Result<> reduce_sum(Builder& builder, const Input& input, const View& target,
                    const Epilogue& epilogue);
Result<> reduce_extreme(Builder& builder, ElementwiseMode mode, const View& input,
                        const View& target);

// resize.cpp

Result<> lower_resize(Builder& builder, const NodeView& node, const View& input, const View& target,
                      const Epilogue& epilogue);

// arithmetic.cpp

Result<> rescale(Builder& builder, const Input& input, const View& target,
                 const Epilogue& epilogue);
// The elementwise operators, on operands as the graph has them.
Result<> lower_elementwise(Builder& builder, const NodeView& node, std::span<const View> inputs,
                           const View& target);

// movement.cpp

// Of RESHAPE, TRANSPOSE, SLICE, REVERSE and IDENTITY.
Result<View> view_of(Builder& builder, const NodeView& node, const View& input);
// The part of the result of a CONCAT or a PAD that holds one of its inputs.
View place_of_input(const NodeView& node, size_t input, const View& result);
// All of `target` but one box.
Result<> fill_around(Builder& builder, const View& target, const Shape& starts, const Shape& sizes,
                     int64_t value);
Result<> fill_padding(Builder& builder, const NodeView& node, const View& target);
Result<> tile(Builder& builder, const View& input, const View& target);

}  // namespace tosac::ethosu::compiler
