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
  // Weights that are not constant, in the order of the filter's, which then has only its shape.
  std::optional<Input> weights;
};

// Of any size, stride or dilation.
Result<> convolve(Builder& builder, Convolution whole, const View& target,
                  const Epilogue& epilogue);
// Adds a kernel for each image of `input`. Its window may have any stride, and the images need not
// fit the registers.
Result<> add_windowed(Builder& builder, Kernel kernel, const Input& input, const View& target,
                      const Epilogue& epilogue);

// contraction.cpp: the four convolutions of TOSA, and MATMUL.

// `inputs` are the input, the weights and the biases.
Result<> lower_convolution(Builder& builder, const NodeView& node, std::span<const Input> inputs,
                           const View& target, const Epilogue& epilogue);
// The products of each pixel of `input`, [1,1,W,C], with each row of `weights`, [outputs,C].
Result<> multiply_tensors(Builder& builder, const Input& input, const Input& weights,
                          const View& target, const Epilogue& epilogue);
Result<> lower_matmul(Builder& builder, const NodeView& node, const View& a, const View& b,
                      const View& target, const Epilogue& epilogue);

// pooling.cpp

Result<> lower_pool(Builder& builder, const NodeView& node, const View& input, const View& target,
                    const Activation& activation);
// Gives all of the filter's shape one weight.
Result<> fill_filter(const Builder& builder, Filter& filter, int64_t weight);

// reduction.cpp

// Along each axis where `target` has one element. A sum of narrow elements needs a whole scale.
Result<> reduce_sum(Builder& builder, const Input& input, const View& target,
                    const Epilogue& epilogue);
Result<> reduce_extreme(Builder& builder, ElementwiseMode mode, const View& input,
                        const View& target);
Result<> argmax(Builder& builder, size_t axis, const View& input, const View& target);

// resize.cpp

Result<> lower_resize(Builder& builder, const NodeView& node, const View& input, const View& target,
                      const Epilogue& epilogue);

// arithmetic.cpp

Result<> rescale(Builder& builder, const Input& input, const View& target,
                 const Epilogue& epilogue);
Result<View> widened(Builder& builder, const Input& input);  // To int32.
// The prologues and the epilogue are what fusion found that this operator can take.
Result<> lower_elementwise(Builder& builder, const NodeView& node, std::span<const Input> inputs,
                           const View& target, const Epilogue& epilogue);

// logic.cpp, for an NPU that has it. A mask is a bool with all of its bits alike.

// Nothing, if the operator is arithmetic.
std::optional<Result<>> lower_logic(Builder& builder, const NodeView& node,
                                    std::span<const Input> inputs, const View& target);
Result<> to_mask(Builder& builder, const View& input, const View& target);
Result<> mask_to_bit(Builder& builder, const View& mask, const View& target);

// movement.cpp

// Of RESHAPE, TRANSPOSE, SLICE, REVERSE and IDENTITY.
Result<View> view_of(Builder& builder, const NodeView& node, const View& input);
// Where in its result a CONCAT, PAD, RESHAPE, TRANSPOSE or REVERSE puts one of its inputs. Nothing,
// if strides cannot say.
std::optional<View> place_of_input(const NodeView& node, size_t input, const View& result);
// All of `target` but one box.
Result<> fill_around(Builder& builder, const View& target, const Shape& starts, const Shape& sizes,
                     int64_t value);
Result<> fill_padding(Builder& builder, const NodeView& node, const View& target);
Result<> tile(Builder& builder, const View& input, const View& target);
Result<> gather(Builder& builder, const View& values, const View& indices, const View& target);
Result<> scatter(Builder& builder, const View& values, const View& indices, const View& updates,
                 const View& target);

}  // namespace tosac::ethosu::compiler
