#include "tests/ethosu/random_network.h"

#include <algorithm>
#include <bit>

#include "tosa/testing/random_steps.h"

namespace tosac::ethosu {
namespace {

using namespace random_steps;
using DType::Int8, DType::Int16, DType::Int32, DType::Int48;
using Builder = RandomBuilder;

bool has_constant_filter(const NodeView& node) {
  return node.is_constant(Arg::Weight) && node.is_constant(Arg::Bias);
}

bool suits_u85(const NodeView& node) {
  if (node.op() == Op::Identity) return node.input_type().dtype != Int48;
  // Each of their batches is an operation, and a stream has a limit on those.
  if (node.op() == Op::Matmul || node.op() == Op::Gather || node.op() == Op::Scatter)
    return node.input_type().shape[0] <= 1000;
  if (!node.has(Arg::Weight)) return true;
  if (node.input_type().dtype == Int8)
    return has_constant_filter(node) || node.type(Arg::Weight).dtype == Int8;
  // Partial sums of int16 would not fit 32 bits.
  return has_constant_filter(node) &&
         node.type(Arg::Weight).element_count() / node.result_type().shape.back() <= 32'000;
}

bool suits_u55(const NodeView& node) {
  switch (node.op()) {
    case Op::BitwiseAnd:
    case Op::BitwiseOr:
    case Op::BitwiseXor:
    case Op::Equal:
    case Op::Gather:
    case Op::Greater:
    case Op::GreaterEqual:
    case Op::Intdiv:
    case Op::LogicalRightShift:
    case Op::LogicalXor:
    case Op::Scatter:
    case Op::Select: return false;
    case Op::ArithmeticRightShift:
      return node.flag(Arg::Round) || node.graph().is_constant(node.input(1));
    case Op::Matmul: return suits_u85(node) && node.input_type().dtype != Int16;
    default: return suits_u85(node) && (!node.has(Arg::Weight) || has_constant_filter(node));
  }
}

// No port can have 48 bits, and only a U85 can store them.
bool can_hold_int48(const Graph& graph, bool is_u85) {
  std::vector<int> uses = use_counts(graph);
  const auto is_stored = [&](const Node& node) {
    return graph.type(node.results[0]).dtype == Int48 && uses[node.results[0].index] > 1;
  };
  const auto is_wide = [&](const Port& port) { return graph.type(port.value).dtype == Int48; };
  return (is_u85 || std::ranges::none_of(graph.nodes, is_stored)) &&
         std::ranges::none_of(graph.outputs, is_wide);
}

ValueId image_of(Builder& b, ValueId x) {
  return with_rank(b, as(b, x, {Int8, Int8, Int8, Int16}), 4);
}

DType sum_type(DType dtype) { return dtype == Int8 ? Int32 : Int48; }

ValueId shape_operand(Builder& b, const Shape& values) { return b.constant(shape_tensor(values)); }

// A RESCALE of the whole tensor by `multiplier` / 2^`shift`.
ValueId scaled(Builder& b, ValueId x, DType to, int64_t multiplier, int64_t shift,
               RoundingMode mode) {
  return b.add(Op::Rescale,
               {bool_attribute(true), enum_attribute(mode), bool_attribute(false),
                bool_attribute(false), bool_attribute(false)},
               {x, b.scalar(Int32, multiplier), b.scalar(Int8, shift),
                b.zero_point(b.type(x).dtype), b.zero_point(to)},
               to);
}

constexpr int64_t kOne = 1 << 30;

int64_t any_multiplier(Builder& b) { return b.between(kOne, 2 * kOne - 1); }

RoundingMode any_rounding(Builder& b) {
  return b.one_of({RoundingMode::Single, RoundingMode::Double});
}

ValueId narrowed(Builder& b, ValueId x, DType to, RoundingMode mode) {
  const int excess = std::bit_width<uint64_t>(b.largest_magnitude(x)) - info(to).bits + 1;
  x = scaled(b, x, to, any_multiplier(b), 30 + excess + b.between(0, 1), mode);
  return b.chance(30) ? clamp(b, x) : x;
}

// Large enough for many blocks, and for cascades.
ValueId picture(Builder& b, ValueId /*unused*/) {
  const Shape shape = {b.one_of({1, 1, 1, 1, 2}), b.between(9, 48), b.between(3, 70),
                       b.one_of({1, 3, 3, 4, 8, 16, 19})};
  return b.source({b.one_of({Int8, Int8, Int8, Int16}), shape}, 100);
}

// Past what one operation's registers can say, or deep enough for the weights to be sliced.
ValueId oddity(Builder& b, ValueId /*unused*/) {
  Shape shape = {1, b.between(1, 2), b.between(1, 3), b.between(1, 3)};
  shape[b.between(1, 3)] = b.chance(15) ? b.between(65530, 65600) : b.between(100, 700);
  return b.source({b.one_of({Int8, Int8, Int16}), shape}, 100);
}

struct Windows {
  Shape kernel, stride, dilation, pad;

  void add_axis(int64_t size, int64_t taps, int64_t step, int64_t gap, int64_t before,
                int64_t after) {
    const int64_t travel = size + before - (taps - 1) * gap - 1;
    while (travel + after < 0 || (travel + after) % step != 0) ++after;
    kernel.push_back(taps);
    stride.push_back(step);
    dilation.push_back(gap);
    pad.insert(pad.end(), {before, after});
  }
};

Windows usual_windows(Builder& b, const Shape& shape, int64_t stride) {
  Windows windows;
  const int64_t taps = b.one_of({1, 1, 3, 3, 3, 5});
  for (const int axis : {1, 2}) windows.add_axis(shape[axis], taps, stride, 1, taps / 2, taps / 2);
  return windows;
}

// Past the hardware's strides, dilations, padding and sizes. An int16 filter cannot be split.
Windows awkward_windows(Builder& b, const TensorType& type, bool is_pool) {
  Windows windows;
  const int64_t long_axis = b.between(1, 8);
  for (const int axis : {1, 2}) {
    const int64_t size = type.shape[axis];
    int64_t taps = b.one_of<int64_t>({1, 2, 4, 7, 9, 11, std::min<int64_t>(size, 12)});
    int64_t gap = is_pool ? 1 : b.one_of({1, 1, 2, 3, 4, 5});
    if (axis == long_axis && type.dtype == Int8) {
      taps = is_pool ? b.between(60, 300) : b.between(60, 80);
      gap = std::min<int64_t>(gap, 2);
    }
    const int64_t most = (taps - 1) * gap + (is_pool ? 0 : 2);
    windows.add_axis(size, taps, b.one_of({1, 1, 2, 3, 4, 5, 8}), gap,
                     b.chance(40) ? 0 : b.between(0, most), b.chance(60) ? 0 : b.between(0, most));
  }
  return windows;
}

ValueId layer(Builder& b, ValueId x, Op op, int64_t channels, const Windows& windows) {
  const auto [dtype, shape] = b.type(x);
  Shape weights = {channels, windows.kernel[0], windows.kernel[1], shape[3]};
  if (op == Op::DepthwiseConv2d) {
    channels = shape[3];
    weights = {windows.kernel[0], windows.kernel[1], channels, 1};
  }
  std::vector<Tensor> attributes = {ints_attribute(windows.pad), ints_attribute(windows.stride)};
  if (op != Op::TransposeConv2d) attributes.push_back(ints_attribute(windows.dilation));
  attributes.push_back(enum_attribute(dtype == Int8 ? AccType::Int32 : AccType::Int48));
  attributes.push_back(bool_attribute(false));
  if (element_count(weights) * shape[0] * shape[1] * shape[2] > 12'000'000) b.reject();
  const int64_t most = b.one_of({1, 7, 127, 127});
  x = b.add(op, attributes,
            {x, b.source({Int8, weights}, -most, most, 0),
             b.source({sum_type(dtype), {channels}}, -70 * most, 70 * most, 0), b.zero_point(dtype),
             b.chance(85) ? b.scalar(Int8, 0) : b.zero_point(Int8)},
            sum_type(dtype));
  x = rescale(b, x, b.chance(93) ? dtype : b.one_of({Int8, Int16}));
  return b.chance(40) ? clamp(b, x) : x;
}

ValueId usual_layer(Builder& b, ValueId x) {
  x = image_of(b, x);
  const Op op = b.one_of({Op::Conv2d, Op::Conv2d, Op::DepthwiseConv2d});
  const int64_t channels = b.one_of({1, 3, 8, 16, 17, 24, 32, 33, 48, 130, 300});
  return layer(b, x, op, channels, usual_windows(b, b.type(x).shape, b.one_of({1, 1, 1, 2})));
}

ValueId awkward_layer(Builder& b, ValueId x) {
  x = image_of(b, x);
  const Op op = b.one_of({Op::Conv2d, Op::Conv2d, Op::DepthwiseConv2d, Op::TransposeConv2d});
  Windows windows = awkward_windows(b, b.type(x), false);
  if (op == Op::TransposeConv2d) {
    for (size_t i = 0; i < 4; ++i) windows.pad[i] = b.between(1 - windows.kernel[i / 2], 3);
  }
  return layer(b, x, op, b.one_of({1, 2, 5, 16, 18}), windows);
}

ValueId any_pool(Builder& b, ValueId x) {
  x = image_of(b, x);
  const auto [dtype, shape] = b.type(x);
  Windows windows =
      b.chance(50) ? usual_windows(b, shape, b.between(1, 2)) : awkward_windows(b, b.type(x), true);
  if (b.chance(15) && (dtype == Int8 || std::max(shape[1], shape[2]) <= 256)) {
    windows = {{shape[1], shape[2]}, {1, 1}, {}, {0, 0, 0, 0}};
  }
  std::vector<Tensor> attributes = {ints_attribute(windows.kernel), ints_attribute(windows.stride),
                                    ints_attribute(windows.pad),
                                    enum_attribute(NanMode::Propagate)};
  if (b.chance(50)) return b.add(Op::MaxPool2d, attributes, {x}, dtype);
  attributes.back() = enum_attribute(AccType::Int32);
  return b.add(Op::AvgPool2d, attributes, {x, b.zero_point(dtype), b.zero_point(dtype)}, dtype);
}

// Both exporters shift left, and scale the operand with the finer step down to the other's.
ValueId quantised_sum(Builder& b, ValueId x, ValueId y) {
  const DType dtype = b.type(x).dtype;
  const bool is_litert = b.chance(50);
  const int shift = dtype == Int8 ? 20 : is_litert ? 15 : 12;
  const RoundingMode mode = is_litert ? any_rounding(b) : RoundingMode::Single;
  std::vector<ValueId> terms = {scaled(b, x, Int32, kOne, 31 - shift, mode)};
  const int64_t multiplier = b.chance(15) ? kOne : any_multiplier(b);
  const int64_t finer = multiplier == kOne ? 0 : b.between(1, 3);
  if (is_litert) {
    y = scaled(b, y, Int32, kOne, 30 - shift, mode);
    y = scaled(b, y, Int32, multiplier, 31 + finer, mode);
  } else {
    y = scaled(b, y, Int32, multiplier, 31 + finer - shift, mode);
  }
  terms.insert(terms.begin() + b.between(0, 1), y);
  return narrowed(b, b.add(b.one_of({Op::Add, Op::Add, Op::Sub}), {}, terms, Int32), dtype, mode);
}

ValueId quantised_product(Builder& b, ValueId x, ValueId y) {
  const RoundingMode mode = any_rounding(b);
  if (b.chance(50)) std::swap(x, y);
  const ValueId product = b.add(
      Op::Mul, {},
      {scaled(b, x, Int32, kOne, 30, mode), scaled(b, y, Int32, kOne, 30, mode), b.scalar(Int8, 0)},
      Int32);
  return narrowed(b, product, b.type(x).dtype, mode);
}

ValueId quantised_binary(Builder& b, ValueId x) {
  x = as(b, x, {Int8, Int8, Int16});
  const ValueId y = b.partner(x);
  return b.one_of({quantised_sum, quantised_sum, quantised_product})(b, x, y);
}

ValueId bottleneck(Builder& b, ValueId x) {
  x = image_of(b, x);
  const auto [dtype, shape] = b.type(x);
  ValueId y = layer(b, x, Op::Conv2d, b.one_of({8, 20, 32}), usual_windows(b, shape, 1));
  if (b.chance(60)) y = layer(b, y, Op::DepthwiseConv2d, 0, usual_windows(b, shape, 1));
  y = as(b, layer(b, y, Op::Conv2d, shape[3], usual_windows(b, shape, 1)), {dtype});
  return b.chance(70) ? quantised_sum(b, x, y)
                      : b.add(Op::Concat, {int_attribute(3)}, {x, y}, dtype);
}

ValueId mean(Builder& b, ValueId x) {
  x = image_of(b, x);
  const DType dtype = b.type(x).dtype;
  x = scaled(b, x, Int32, kOne, 30, RoundingMode::Single);
  const int64_t axis = b.between(0, 3);
  x = b.add(Op::ReduceSum, {int_attribute(axis)}, {x}, Int32);
  if (b.chance(60)) x = b.add(Op::ReduceSum, {int_attribute((axis + 1) % 4)}, {x}, Int32);
  return narrowed(b, x, dtype, any_rounding(b));
}

// By a whole factor, with half-pixel centres.
ValueId upsample(Builder& b, ValueId x) {
  x = image_of(b, x);
  const DType dtype = b.type(x).dtype;
  const int64_t factor = b.one_of({2, 2, 2, 3, 4});
  const bool bilinear = b.chance(60);
  x = b.add(
      Op::Resize, {enum_attribute(bilinear ? ResizeMode::Bilinear : ResizeMode::Nearest)},
      {x, shape_operand(b, {2 * factor, 2, 2 * factor, 2}),
       shape_operand(b, {1 - factor, 1 - factor}), shape_operand(b, {factor - 1, factor - 1})},
      bilinear ? sum_type(dtype) : dtype);
  if (!bilinear) return x;
  if (dtype == Int16 || factor == 3) return rescale(b, x, dtype);
  return scaled(b, x, dtype, kOne, 32 + factor, any_rounding(b));
}

ValueId activation(Builder& b, ValueId x) {
  x = as(b, x, {Int8, Int8, Int16});
  if (b.type(x).dtype == Int8) return b.add(Op::Table, {}, {x, b.source({Int8, {256}}, 0)}, Int8);
  x = b.add(Op::Table, {}, {x, b.source({Int16, {513}}, -16384, 16383, 0)}, Int32);
  return scaled(b, x, Int16, kOne, 37, any_rounding(b));
}

ValueId transposed(Builder& b, ValueId x, const Shape& order) {
  return b.add(Op::Transpose, {ints_attribute(order)}, {x}, b.type(x).dtype);
}

// As PyTorch's layout puts one at each end of a model.
ValueId between_planes(Builder& b, ValueId /*unused*/) {
  const Shape shape = {b.one_of({1, 1, 2}), b.between(2, 9), b.between(9, 40), b.between(9, 40)};
  ValueId x = b.source({b.one_of({Int8, Int8, Int16}), shape}, 100);
  x = transposed(b, x, {0, 2, 3, 1});
  x = layer(b, x, Op::Conv2d, b.between(2, 20), usual_windows(b, b.type(x).shape, 1));
  return transposed(b, x, {0, 3, 1, 2});
}

// The operator before may be able to write it in that order.
ValueId rearranged(Builder& b, ValueId x) {
  x = b.one_of({usual_layer, usual_layer, any_pool, quantised_binary, upsample, activation})(b, x);
  for (int64_t steps = b.between(1, 2); steps > 0; --steps) {
    const auto [dtype, shape] = b.type(x);
    if (shape.empty()) b.reject();
    const int64_t axis = b.between(0, std::ssize(shape) - 1);
    x = b.chance(60) ? transposed(b, x, b.permutation(std::ssize(shape)))
                     : b.add(Op::Reverse, {int_attribute(axis)}, {x}, dtype);
    if (b.chance(20)) x = b.add(Op::Concat, {int_attribute(axis)}, {x, b.partner(x)}, dtype);
  }
  return x;
}

ValueId product(Builder& b, ValueId x, ValueId y) {
  const DType dtype = b.type(x).dtype;
  return rescale(
      b, b.add(Op::Matmul, {}, {x, y, b.zero_point(dtype), b.zero_point(dtype)}, sum_type(dtype)),
      dtype);
}

ValueId attention(Builder& b, ValueId x) {
  x = with_rank(b, as(b, x, {Int8, Int8, Int16}), 3);
  const auto [dtype, shape] = b.type(x);
  if (std::max(shape[1], shape[2]) > 100) b.reject();
  ValueId scores = product(b, x, transposed(b, activation(b, x), {0, 2, 1}));
  const ValueId greatest =
      b.add(Op::ReduceMax, {int_attribute(2), enum_attribute(NanMode::Propagate)}, {scores}, dtype);
  scores = activation(b, quantised_sum(b, scores, greatest));
  return product(b, scores, x);
}

// Exporters bring two operands to one scale, and then compare or choose.
ValueId quantised_choice(Builder& b, ValueId x) {
  x = as(b, x, {Int8, Int8, Int16});
  const DType dtype = b.type(x).dtype;
  const ValueId y = b.partner(x);
  const RoundingMode mode = any_rounding(b);
  const std::vector<ValueId> wide = {
      scaled(b, x, Int32, any_multiplier(b), b.between(20, 33), mode),
      scaled(b, y, Int32, any_multiplier(b), b.between(20, 33), mode)};
  if (b.chance(50)) {
    const Op op = b.one_of({Op::Minimum, Op::Maximum, Op::Add, Op::Sub});
    std::vector<Tensor> attributes;
    if (op == Op::Minimum || op == Op::Maximum) attributes = {enum_attribute(NanMode::Propagate)};
    return narrowed(b, b.add(op, attributes, wide, Int32), dtype, mode);
  }
  const ValueId choice =
      b.add(b.one_of({Op::Equal, Op::Greater, Op::GreaterEqual}), {}, wide, DType::Bool);
  return b.add(
      Op::Select, {},
      {choice, x, b.chance(70) ? y : b.source({dtype, Shape(b.type(x).shape.size(), 1)}, 0, 0, 0)},
      dtype);
}

// TOSA allows it only between 8 and 16 bits.
ValueId through_unsigned(Builder& b, ValueId x) {
  x = b.one_of({usual_layer, any_pool, quantised_binary})(b, x);
  for (const bool is_input : {false, true}) {
    const DType from = b.type(x).dtype;
    const DType to = b.one_of({Int8, Int16});
    const auto zero_point = [&](DType dtype, bool is_unsigned) {
      return is_unsigned && dtype == Int16 ? b.scalar(Int16, b.one_of({0, INT16_MIN}))
                                           : b.zero_point(dtype);
    };
    x = b.add(Op::Rescale,
              {bool_attribute(true), enum_attribute(any_rounding(b)), bool_attribute(false),
               bool_attribute(is_input), bool_attribute(!is_input)},
              {x, b.scalar(Int32, any_multiplier(b)),
               b.scalar(Int8, 31 + info(from).bits - info(to).bits), zero_point(from, is_input),
               zero_point(to, !is_input)},
              to);
  }
  return x;
}

Builder::Step network_step(Builder& b) {
  return b.one_of({usual_layer, usual_layer, usual_layer, awkward_layer, awkward_layer, any_pool,
                   quantised_binary, quantised_binary, bottleneck, mean, upsample, activation,
                   between_planes, rearranged, rearranged, attention, quantised_choice,
                   through_unsigned});
}

}  // namespace

RandomGraph random_network(uint64_t seed, bool is_for_u85) {
  constexpr int kAttempts = 20;
  for (uint64_t round = 0;; ++round) {
    Builder b(seed + (round << 32), {.max_elements = seed % 4 == 3 ? 400'000 : 60'000,
                                     .allows = is_for_u85 ? suits_u85 : suits_u55});
    if (seed % 2 == 1) b.attempt(seed % 8 == 7 ? oddity : picture);
    for (int64_t steps = b.between(2, 7); steps > 0;) {
      const Builder::Step step = b.chance(seed % 2 == 1 ? 70 : 30) ? network_step(b) : any_step(b);
      int attempt = 0;
      while (attempt < kAttempts && !b.attempt(step)) ++attempt;
      if (attempt < kAttempts) --steps;
    }
    RandomGraph made = std::move(b).finish();
    if (!made.graph.outputs.empty() && can_hold_int48(made.graph, is_for_u85)) return made;
  }
}

}  // namespace tosac::ethosu
