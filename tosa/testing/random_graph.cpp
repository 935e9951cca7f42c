#include "tosa/testing/random_graph.h"

#include <algorithm>
#include <bit>

#include "tosa/testing/random_steps.h"

namespace tosac {
namespace random_steps {

using DType::Bool, DType::Int4, DType::Int8, DType::Int16, DType::Int32, DType::Int48;
using Builder = RandomBuilder;

Tensor nan_mode() { return enum_attribute(NanMode::Propagate); }

ValueId shape_operand(Builder& b, const Shape& values) { return b.constant(shape_tensor(values)); }

ValueId rescale(Builder& b, ValueId x, DType to) {
  const TensorType from = b.type(x);
  const bool scale32 = from.dtype != Int48 && b.chance(80);
  const bool per_channel = from.rank() > 0 && b.chance(50);
  const bool narrow = size_bytes(from.dtype) <= 2 && size_bytes(to) <= 2;
  const int sign = narrow ? b.between(0, 9) : 2;
  const int precision = scale32 ? 30 : 14;
  const int from_bits = std::bit_width<uint64_t>(b.largest_magnitude(x));
  const int to_bits = to == Int32 ? b.between(10, 27) : info(to).bits - 1;
  const int shift = std::clamp(precision + from_bits - to_bits, 2, 61);
  const Shape channels = {per_channel ? from.shape.back() : 1};
  const RoundingMode mode = scale32 && b.chance(40) ? RoundingMode::Double : RoundingMode::Single;
  return b.add(
      Op::Rescale,
      {bool_attribute(scale32), enum_attribute(mode), bool_attribute(per_channel),
       bool_attribute(sign == 0), bool_attribute(sign == 1)},
      {x,
       b.source({scale32 ? Int32 : Int16, channels}, int64_t{1} << precision,
                (int64_t{2} << precision) - 1, 0),
       b.source({Int8, channels}, shift, shift + 1, 0), b.zero_point(from.dtype), b.zero_point(to)},
      to);
}

ValueId cast(Builder& b, ValueId x, DType to) { return b.add(Op::Cast, {}, {x}, to); }

ValueId as(Builder& b, ValueId x, std::initializer_list<DType> types) {
  const DType from = b.type(x).dtype;
  if (std::ranges::contains(types, from)) return x;
  const DType to = b.one_of(types);
  if (to == Bool) {
    const ValueId wide = as(b, x, {Int32});
    return b.add(b.one_of({Op::Greater, Op::GreaterEqual}), {}, {wide, b.partner(wide)}, Bool);
  }
  if (from == Bool) {
    const TensorType type = {to, b.type(x).shape};
    return b.add(Op::Select, {}, {x, b.source(type, 50), b.source(type, 0)}, to);
  }
  return from != Int48 && b.chance(25) ? cast(b, x, to) : rescale(b, x, to);
}

ValueId as_integer(Builder& b, ValueId x) { return as(b, x, {Int8, Int16, Int32}); }
ValueId as_narrow(Builder& b, ValueId x) { return as(b, x, {Int8, Int8, Int8, Int16}); }
ValueId as_movable(Builder& b, ValueId x) { return as(b, x, {Int8, Int8, Int16, Int32, Bool}); }

// Deals the prime factors of the element count out to `rank` axes.
ValueId reshape(Builder& b, ValueId x, int rank) {
  int64_t rest = b.type(x).element_count();
  Shape shape(rest > 1 ? std::max(rank, 1) : rank, 1);
  for (int64_t factor = 2; rest > 1; ++factor) {
    for (; rest % factor == 0; rest /= factor) shape[b.between(0, std::ssize(shape) - 1)] *= factor;
  }
  return b.add(Op::Reshape, {}, {x, shape_operand(b, shape)}, b.type(x).dtype);
}

ValueId with_rank(Builder& b, ValueId x, int rank) {
  return b.type(x).rank() == rank ? x : reshape(b, x, rank);
}

ValueId transpose(Builder& b, ValueId x, const Shape& perms) {
  return b.add(Op::Transpose, {ints_attribute(perms)}, {x}, b.type(x).dtype);
}

Tensor any_axis(Builder& b, ValueId x) {
  return int_attribute(b.between(0, std::max(b.type(x).rank() - 1, 0)));
}

ValueId clamp(Builder& b, ValueId x) {
  x = as_narrow(b, x);
  const DType dtype = b.type(x).dtype;
  const int64_t low = b.chance(30) ? min_value(dtype) : b.between(min_value(dtype), 0);
  const int64_t high = b.chance(40) ? max_value(dtype) : b.between(1, max_value(dtype));
  return b.add(Op::Clamp,
               {integer_tensor({dtype}, {low}), integer_tensor({dtype}, {high}), nan_mode()}, {x},
               dtype);
}

ValueId requantise(Builder& b, ValueId x) {
  if (b.chance(10)) return x;
  x = rescale(b, x, b.one_of({Int8, Int8, Int8, Int16}));
  return b.chance(50) ? clamp(b, x) : x;
}

// Kernel, stride, dilation and padding that tile the spatial axes of `shape` exactly.
struct Window {
  Window(Builder& b, const Shape& shape, bool pool) {
    const bool pointwise = b.chance(pool ? 5 : 30);
    for (size_t axis = 1; axis + 1 < shape.size(); ++axis) {
      kernel.push_back(pointwise ? 1 : b.one_of({1, 2, 3, 3, 3, 5}));
      stride.push_back(b.chance(pointwise ? 85 : 60) ? 1 : b.between(2, 3));
      dilation.push_back(pool || b.chance(80) ? 1 : b.between(2, 3));
      const int64_t extent = (kernel.back() - 1) * dilation.back() + 1;
      const int64_t before = b.chance(50) ? extent / 2 : b.between(0, extent - 1);
      int64_t after = b.chance(50) ? (extent - 1) / 2 : 0;
      const int64_t travel = shape[axis] + before - extent;
      while (travel + after < 0 || (travel + after) % stride.back() != 0) ++after;
      pad.insert(pad.end(), {before, after});
    }
  }

  Shape kernel, stride, dilation, pad;
};

ValueId pad_spatially(Builder& b, ValueId x, ValueId value) {
  Shape padding(2 * b.type(x).rank());
  for (size_t i = 2; i + 2 < padding.size(); ++i) padding[i] = b.between(0, 1);
  return b.add(Op::Pad, {}, {x, shape_operand(b, padding), value}, b.type(x).dtype);
}

ValueId convolve(Builder& b, ValueId x, Op op, int64_t channels) {
  const DType dtype = b.type(x).dtype;
  const DType sum = dtype == Int8 ? Int32 : Int48;
  const DType weight_dtype = dtype == Int8 && b.chance(10) ? Int4 : Int8;
  const ValueId input_zp = b.zero_point(dtype);
  if (b.chance(15)) x = pad_spatially(b, x, b.chance(75) ? input_zp : b.scalar(dtype, 3));
  const Shape shape = b.type(x).shape;
  Window window(b, shape, false);
  Shape weights = window.kernel;
  weights.push_back(shape.back());
  if (op == Op::DepthwiseConv2d) {
    weights.push_back(b.one_of({1, 1, 1, 2, 3}));
    channels = shape.back() * weights.back();
  } else {
    weights.insert(weights.begin(), channels);
  }
  std::vector<Tensor> attributes;
  if (op == Op::TransposeConv2d) {
    for (size_t i = 0; i < 4; ++i) window.pad[i] = b.between(1 - window.kernel[i / 2], 1);
    attributes = {ints_attribute(window.pad), ints_attribute(window.stride)};
  } else {
    attributes = {ints_attribute(window.pad), ints_attribute(window.stride),
                  ints_attribute(window.dilation)};
  }
  attributes.push_back(enum_attribute(sum == Int32 ? AccType::Int32 : AccType::Int48));
  attributes.push_back(bool_attribute(false));
  const int64_t limit = max_value(weight_dtype);
  return b.add(op, attributes,
               {x, b.source({weight_dtype, weights}, limit == 7 ? -7 : -128, limit, 10),
                b.source({sum, {b.chance(15) ? 1 : channels}}, -9000, 9000, 10), input_zp,
                b.chance(70) ? b.scalar(weight_dtype, 0) : b.zero_point(weight_dtype)},
               sum);
}

ValueId convolution(Builder& b, ValueId x) {
  const Op op = b.one_of({Op::Conv2d, Op::Conv2d, Op::Conv2d, Op::Conv2d, Op::DepthwiseConv2d,
                          Op::DepthwiseConv2d, Op::TransposeConv2d, Op::Conv3d});
  x = with_rank(b, as_narrow(b, x), op == Op::Conv3d ? 5 : 4);
  return requantise(b, convolve(b, x, op, b.one_of({1, 2, 3, 4, 5, 8, 16, 19, 32})));
}

ValueId residual(Builder& b, ValueId x) {
  x = with_rank(b, as(b, x, {Int8}), 4);
  const int64_t channels = b.type(x).shape[3];
  const ValueId sum =
      b.add(Op::Conv2d,
            {ints_attribute({1, 1, 1, 1}), ints_attribute({1, 1}), ints_attribute({1, 1}),
             enum_attribute(AccType::Int32), bool_attribute(false)},
            {x, b.source({Int8, {channels, 3, 3, channels}}, 0),
             b.source({Int32, {channels}}, -9000, 9000, 0), b.zero_point(Int8), b.scalar(Int8, 0)},
            Int32);
  const ValueId branch = rescale(b, rescale(b, sum, Int8), Int32);
  return requantise(b, b.add(Op::Add, {}, {branch, rescale(b, x, Int32)}, Int32));
}

ValueId matmul(Builder& b, ValueId x) {
  x = with_rank(b, as_narrow(b, x), 3);
  const auto [dtype, shape] = b.type(x);
  const ValueId other = b.chance(25)
                            ? transpose(b, x, {0, 2, 1})
                            : b.source({dtype, {shape[0], shape[2], b.between(1, 18)}}, 40);
  return requantise(b, b.add(Op::Matmul, {}, {x, other, b.zero_point(dtype), b.zero_point(dtype)},
                             dtype == Int8 ? Int32 : Int48));
}

ValueId pool(Builder& b, ValueId x) {
  x = with_rank(b, as_narrow(b, x), 4);
  const auto [dtype, shape] = b.type(x);
  const Window window(b, shape, true);
  std::vector<Tensor> attributes = {ints_attribute(window.kernel), ints_attribute(window.stride),
                                    ints_attribute(window.pad), nan_mode()};
  if (b.chance(50)) return b.add(Op::MaxPool2d, attributes, {x}, dtype);
  attributes.back() = enum_attribute(AccType::Int32);
  return b.add(Op::AvgPool2d, attributes, {x, b.zero_point(dtype), b.zero_point(dtype)}, dtype);
}

ValueId resize(Builder& b, ValueId x) {
  x = with_rank(b, as_narrow(b, x), 4);
  const auto [dtype, shape] = b.type(x);
  Shape scale, offset, border;
  for (size_t axis = 1; axis <= 2; ++axis) {
    const int64_t n = b.between(1, 6);
    const int64_t d = b.between(1, 4);
    scale.insert(scale.end(), {n, d});
    offset.push_back(b.between(-n, 0));
    border.push_back(n - 1 - (shape[axis] * n - 1 - offset.back()) % d);
  }
  const bool bilinear = b.chance(50);
  x = b.add(Op::Resize, {enum_attribute(bilinear ? ResizeMode::Bilinear : ResizeMode::Nearest)},
            {x, shape_operand(b, scale), shape_operand(b, offset), shape_operand(b, border)},
            !bilinear       ? dtype
            : dtype == Int8 ? Int32
                            : Int48);
  return bilinear ? requantise(b, x) : x;
}

ValueId reduce(Builder& b, ValueId x) {
  const Op op = b.one_of(
      {Op::Argmax, Op::ReduceAll, Op::ReduceAny, Op::ReduceMax, Op::ReduceMin, Op::ReduceSum});
  if (op == Op::ReduceAll || op == Op::ReduceAny || op == Op::ReduceSum) {
    x = as(b, x, {op == Op::ReduceSum ? Int32 : Bool});
    return b.add(op, {any_axis(b, x)}, {x}, b.type(x).dtype);
  }
  x = op == Op::Argmax ? as_narrow(b, x) : as_integer(b, x);
  return b.add(op, {any_axis(b, x), nan_mode()}, {x}, op == Op::Argmax ? Int32 : b.type(x).dtype);
}

ValueId binary(Builder& b, ValueId x) {
  const Op op = b.one_of({Op::Add, Op::Add, Op::Sub, Op::Intdiv, Op::Maximum, Op::Minimum,
                          Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor, Op::LogicalAnd,
                          Op::LogicalOr, Op::LogicalXor, Op::Equal});
  const auto signatures = info(op).signatures;
  x = signatures[0].in == Int8 ? as_integer(b, x) : as(b, x, {signatures[0].in});
  const TensorType type = b.type(x);
  std::vector<ValueId> inputs = {x};
  if (op == Op::Equal) {
    inputs = {b.add(Op::BitwiseAnd, {}, {x, b.source(type, 1, 3, 0)}, Int32),
              b.source(type, 0, 1, 50)};
  } else if (op == Op::Intdiv) {
    inputs.push_back(b.chance(50) ? b.source(type, 1, 50, 50) : b.source(type, -50, -1, 50));
  } else {
    const ValueId other = b.chance(10) ? b.source(type, 0, 0, 0) : b.partner(x);
    inputs.insert(inputs.begin() + b.between(0, 1), other);
  }
  std::vector<Tensor> attributes;
  if (info(op).position(Arg::NanMode)) attributes = {nan_mode()};
  return b.add(op, attributes, inputs, op == Op::Equal ? Bool : type.dtype);
}

ValueId multiply(Builder& b, ValueId x) {
  x = as_integer(b, x);
  const int64_t shift = b.type(x).dtype == Int32 && b.chance(60) ? b.between(1, 36) : 0;
  return requantise(b, b.add(Op::Mul, {}, {x, b.partner(x), b.scalar(Int8, shift)}, Int32));
}

ValueId shift(Builder& b, ValueId x) {
  x = as_integer(b, x);
  const TensorType type = b.type(x);
  const Op op = b.one_of({Op::ArithmeticRightShift, Op::LogicalLeftShift, Op::LogicalRightShift});
  std::vector<Tensor> attributes;
  if (op == Op::ArithmeticRightShift) attributes = {bool_attribute(b.chance(50))};
  return b.add(op, attributes, {x, b.source(type, 0, info(type.dtype).bits - 1, 40)}, type.dtype);
}

ValueId unary(Builder& b, ValueId x) {
  const Op op = b.one_of({Op::Abs, Op::BitwiseNot, Op::Clz, Op::LogicalNot, Op::Negate, Op::Clamp,
                          Op::Identity, Op::Cast});
  if (op == Op::Clamp) return clamp(b, b.chance(50) ? clamp(b, x) : x);
  if (op == Op::Cast) {
    x = as_movable(b, x);
    if (b.chance(50)) x = cast(b, x, b.one_of({Int16, Int32}));
    return cast(b, x, b.one_of({Bool, Int8, Int16, Int32}));
  }
  const DType first = info(op).signatures[0].in;
  if (op != Op::Identity) x = first == Int8 ? as_integer(b, x) : as(b, x, {first});
  const DType dtype = b.type(x).dtype;
  if (op == Op::Negate) return b.add(op, {}, {x, b.zero_point(dtype), b.zero_point(dtype)}, dtype);
  return b.add(op, {}, {x}, dtype);
}

ValueId table(Builder& b, ValueId x) {
  x = as_narrow(b, x);
  if (b.type(x).dtype == Int8) return b.add(Op::Table, {}, {x, b.source({Int8, {256}}, 0)}, Int8);
  return requantise(b,
                    b.add(Op::Table, {}, {x, b.source({Int16, {513}}, -16384, 16383, 0)}, Int32));
}

ValueId select(Builder& b, ValueId x) {
  x = as_movable(b, x);
  return b.add(Op::Select, {}, {as(b, x, {Bool}), x, b.partner(x)}, b.type(x).dtype);
}

ValueId index(Builder& b, ValueId x) {
  x = with_rank(b, as_integer(b, x), 3);
  const auto [dtype, shape] = b.type(x);
  if (b.chance(60)) {
    return b.add(Op::Gather, {},
                 {x, b.source({Int32, {shape[0], b.between(1, 9)}}, 0, shape[1] - 1, 50)}, dtype);
  }
  const int64_t count = b.between(1, shape[1]);
  Shape indices;
  for (int64_t n = 0; n < shape[0]; ++n) {
    const Shape rows = b.permutation(shape[1]);
    indices.insert(indices.end(), rows.begin(), rows.begin() + count);
  }
  return b.add(Op::Scatter, {},
               {x, b.constant(integer_tensor({Int32, {shape[0], count}}, indices)),
                b.source({dtype, {shape[0], count, shape[2]}}, 50)},
               dtype);
}

ValueId concat(Builder& b, ValueId x) {
  x = as_movable(b, x);
  const Tensor axis = any_axis(b, x);
  std::vector<ValueId> parts = {x};
  for (int64_t more = b.between(1, 3); more > 0; --more) {
    TensorType type = b.type(x);
    if (type.rank() > 0) type.shape[axis.integer(0)] = b.between(1, 5);
    const ValueId part = b.chance(40) ? b.partner(x) : b.source(type, 50);
    parts.insert(parts.begin() + b.between(0, 1), part);
  }
  return b.add(Op::Concat, {axis}, parts, b.type(x).dtype);
}

// Of the operators that keep the rank.
ValueId view(Builder& b, ValueId x) {
  x = as_movable(b, x);
  const auto [dtype, shape] = b.type(x);
  const Op op = b.one_of({Op::Pad, Op::Reverse, Op::Slice, Op::Tile, Op::Transpose});
  if (op == Op::Reverse) return b.add(op, {any_axis(b, x)}, {x}, dtype);
  if (op == Op::Transpose) return transpose(b, x, b.permutation(std::ssize(shape)));
  Shape first, second;
  for (const int64_t size : shape) {
    const bool untouched = b.chance(50);
    if (op == Op::Slice) {
      first.push_back(untouched ? 0 : b.between(0, size / 2));
      second.push_back(untouched ? size : b.between(1, size - first.back()));
    } else if (op == Op::Tile) {
      first.push_back(untouched ? 1 : b.between(1, 3));
    } else {
      first.insert(first.end(), {untouched ? 0 : b.between(0, 2), untouched ? 0 : b.between(0, 2)});
    }
  }
  std::vector<ValueId> inputs = {x, shape_operand(b, first)};
  if (op == Op::Slice) inputs.push_back(shape_operand(b, second));
  if (op == Op::Pad) inputs.push_back(b.source({dtype, {1}}, 0));
  return b.add(op, {}, inputs, dtype);
}

ValueId reshapes(Builder& b, ValueId x) {
  x = as_movable(b, x);
  x = reshape(b, x, b.between(0, kMaxRank));
  return b.chance(30) ? reshape(b, x, b.between(0, kMaxRank)) : x;
}

// A few operators in another layout, as a front end with NCHW tensors writes them.
ValueId between_transposes(Builder& b, ValueId x) {
  x = as_movable(b, x);
  const Shape perms = b.permutation(b.type(x).rank());
  Shape inverse(perms.size());
  for (int64_t axis = 0; axis < std::ssize(perms); ++axis) inverse[perms[axis]] = axis;
  x = transpose(b, x, perms);
  for (int64_t count = b.between(0, 3); count > 0; --count) {
    x = b.one_of({binary, unary, view, concat, reduce, table})(b, x);
  }
  return transpose(b, x, inverse);
}

ValueId duplicate(Builder& b, ValueId x) {
  x = as_integer(b, x);
  const DType dtype = b.type(x).dtype;
  const ValueId first = b.add(Op::BitwiseNot, {}, {x}, dtype);
  const ValueId second = b.add(Op::BitwiseNot, {}, {x}, dtype);
  return b.add(Op::Mul, {}, {first, second, b.scalar(Int8, 0)}, Int32);
}

ValueId with_constant_expression(Builder& b, ValueId x) {
  x = as_integer(b, x);
  const TensorType type = b.type(x);
  const ValueId computed = as(b, unary(b, b.source(type, 0)), {type.dtype});
  return b.add(Op::BitwiseXor, {}, {x, computed}, type.dtype);
}

Builder::Step any_step(Builder& b) {
  return b.one_of({convolution,
                   convolution,
                   convolution,
                   convolution,
                   convolution,
                   residual,
                   matmul,
                   pool,
                   resize,
                   reduce,
                   reduce,
                   binary,
                   binary,
                   binary,
                   multiply,
                   shift,
                   unary,
                   unary,
                   table,
                   select,
                   index,
                   concat,
                   view,
                   view,
                   view,
                   reshapes,
                   between_transposes,
                   between_transposes,
                   duplicate,
                   with_constant_expression});
}

}  // namespace random_steps

RandomGraph random_graph(uint64_t seed, int steps) {
  RandomBuilder b(seed, {});
  for (int step = 0; step < steps; ++step) {
    // The step is chosen once, or those that are seldom rejected would crowd out the rest.
    const auto chosen = random_steps::any_step(b);
    constexpr int kAttempts = 50;
    for (int attempt = 0; attempt < kAttempts && !b.attempt(chosen);) ++attempt;
  }
  return std::move(b).finish();
}

}  // namespace tosac
