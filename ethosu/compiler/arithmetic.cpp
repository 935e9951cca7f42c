#include <algorithm>

#include "ethosu/compiler/recipes.h"
#include "ethosu/compiler/tables.h"

namespace tosac::ethosu::compiler {
namespace {

using enum ElementwiseMode;

bool is_unit(Scale scale) { return scale.multiplier == uint64_t{1} << scale.shift; }

bool is_uint16(const Input& input) {
  return input.prologue.is_unsigned && input.view.dtype == DType::Int16;
}

Result<> widen(Builder& builder, const Input& input, const View& target) {
  if (is_uint16(input) && builder.abilities.pools_uint16) {
    // Only pooling is known to read uint16, so that takes off half the range first.
    const View centred = builder.allocate(input.view.type());
    TRY(builder.copy({input.view, {-INT16_MIN, true}}, centred));
    const View rest =
        builder.scalar(DType::Int16, input.prologue.zero_point + INT16_MIN, target.rank());
    return builder.elementwise(Sub, {centred}, Input{rest}, target);
  }
  if (builder.abilities.pools_sums && !is_uint16(input)) return builder.copy(input, target);
  const View zero = builder.scalar(input.view.dtype, 0, target.rank());
  return builder.elementwise(Add, input, Input{zero, {.is_unsigned = input.prologue.is_unsigned}},
                             target);
}

// A 32-bit operation has a shift but no multiplier, so this is a product with a constant, once for
// each run of channels that share a shift.
Result<> rescale_wide(Builder& builder, const View& input, const View& target,
                      const Epilogue& epilogue) {
  const std::vector<Scale>& scales = epilogue.scales;
  Epilogue own = epilogue;
  for (size_t begin = 0, end = 0; begin < scales.size(); begin = end) {
    std::vector<int64_t> multipliers;
    for (; end < scales.size() && scales[end].shift == scales[begin].shift; ++end) {
      multipliers.push_back(scales[end].multiplier);
    }
    const auto part = [&](const View& view) {
      if (scales.size() == 1) return view;
      return view.sliced(view.rank() - 1, static_cast<int64_t>(begin), std::ssize(multipliers));
    };
    Shape shape(input.rank(), 1);
    if (!shape.empty()) shape.back() = std::ssize(multipliers);
    const View factors = builder.constant(integer_tensor({DType::Int32, shape}, multipliers));
    own.scales = {{1, scales[begin].shift}};
    TRY(builder.elementwise(Mul, {part(input)}, Input{factors}, part(target), own));
  }
  return {};
}

// A filter of one tap has a scale for each channel, and so may a pool.
Result<> rescale_channels(Builder& builder, const Input& input, const View& target,
                          const Epilogue& epilogue) {
  const int64_t channels = target.shape.back();
  const int64_t width = target.rank() > 1 ? target.shape[target.rank() - 2] : 1;
  const Shape shape = {1, element_count(target.shape) / (width * channels), width, channels};
  const View image = TRY(builder.reshaped(input.view, shape));
  const Input source = {TRY(builder.readable(image)), input.prologue};
  return builder.write_as(target, shape, [&](const View& output) {
    if (!builder.abilities.pools_sums) {
      Filter ones = {channels, 1, 1, 1, std::vector<int16_t>(channels, 1)};
      return convolve(builder, {source, std::move(ones), true}, output, epilogue);
    }
    const Filter scales = {channels, 1, 1, 0, {}, Shape(channels), epilogue.scales};
    return add_windowed(
        builder,
        {.pool = builder.summing_pool(image.dtype), .filter = std::make_shared<Filter>(scales)},
        source, output, epilogue);
  });
}

// The low bytes of each element.
Result<> truncate(Builder& builder, const View& input, const View& target) {
  return builder.copy({input.split_into(target.dtype).without(input.rank(), 0)}, target);
}

// No operation takes 32 bits to 48, so the words are written apart.
Result<> extend_to_int48(Builder& builder, const View& input, const View& target) {
  const View words = target.split_into(DType::Int32);
  TRY(builder.copy({input}, words.without(target.rank(), 0)));
  return builder.elementwise(Shr, {input}, Input{builder.scalar(DType::Int32, 31, input.rank())},
                             words.without(target.rank(), 1), {.rounding = Rounding::TowardLower});
}

Result<> cast(Builder& builder, const View& input, const View& target) {
  if (target.dtype == DType::Bool) {
    // It is MIN(ABS(x), 1), with the ABS after a clamp so that it cannot overflow.
    const View wide = TRY(widened(builder, {input}));
    const auto bound = [&](int64_t value) {
      return builder.scalar(DType::Int32, value, wide.rank());
    };
    View sign = TRY(builder.computed(Min, wide, bound(1)));
    sign = TRY(builder.computed(Max, sign, bound(-1)));
    return builder.elementwise(Mul, {sign}, Input{sign}, target);
  }
  if (size_bytes(target.dtype) < size_bytes(input.dtype)) return truncate(builder, input, target);
  return target.dtype == DType::Int32 ? widen(builder, {input}, target)
                                      : builder.copy({input}, target);
}

// The hardware's table rounds to 16 bits, where TOSA's keeps 23. So this looks up the two ends of
// the interval and the position in it, and interpolates in 32 bits.
Result<> interpolate(Builder& builder, const Tensor& table, const View& input, const View& target) {
  const auto look_up = [&](auto entry) -> Result<View> {
    View result = builder.allocate(input.type());
    TRY(builder.copy({input}, result, {.activation = {.table = interpolating_table(entry)}}));
    return result;
  };
  const View slopes = TRY(
      look_up([&](int64_t i) { return TableSegment{table.integer(i + 1) - table.integer(i)}; }));
  const View fractions = TRY(look_up([](int64_t) { return TableSegment{0, kSegmentLength}; }));
  const View rises = TRY(builder.computed(Mul, slopes, fractions, DType::Int32));
  View bases = TRY(look_up([&](int64_t i) { return TableSegment{table.integer(i)}; }));
  bases = TRY(builder.computed(
      Mul, bases, builder.scalar(DType::Int16, kSegmentLength, input.rank()), DType::Int32));
  return builder.elementwise(Add, {bases}, Input{rises}, target);
}

Result<> shift_right(Builder& builder, const NodeView& node, const View& values,
                     const View& amounts, const View& target) {
  View x = TRY(widened(builder, {values}));
  const View shifts = TRY(widened(builder, {amounts}));
  if (!node.flag(Arg::Round)) {
    // The shift rounds to nearest, so half a step comes off first, short of overflow.
    const std::optional<Tensor> known = builder.contents(amounts);
    if (!known)
      return refusal("a right shift that does not round needs a constant amount", "set round");
    std::vector<int64_t> halves = known->integers();
    for (int64_t& half : halves) half = (int64_t{1} << (half & 31)) / 2;
    std::vector<int64_t> floors = halves;
    for (int64_t& floor : floors) floor += INT32_MIN;
    const TensorType type = {DType::Int32, amounts.shape};
    x = TRY(builder.computed(Max, x, builder.constant(integer_tensor(type, floors))));
    x = TRY(builder.computed(Sub, x, builder.constant(integer_tensor(type, halves))));
  }
  return builder.elementwise(Shr, {x}, Input{shifts}, target);
}

Result<> shift_left(Builder& builder, const View& values, const View& amounts, const View& target) {
  const View x = TRY(widened(builder, {values}));
  const View shifts = TRY(widened(builder, {amounts}));
  if (target.dtype == DType::Int32) return builder.elementwise(Shl, {x}, Input{shifts}, target);
  const View wide = TRY(builder.computed(Shl, x, shifts));
  return truncate(builder, wide, target);
}

}  // namespace

Result<View> widened(Builder& builder, const Input& input) {
  if (input.view.dtype == DType::Int32) return input.view;
  View wide = builder.allocate({DType::Int32, input.view.shape});
  TRY(widen(builder, input, wide));
  return wide;
}

Result<> rescale(Builder& builder, const Input& input, const View& target,
                 const Epilogue& epilogue) {
  const DType dtype = input.view.dtype;
  // A RESCALE never gives int48, so this only stores a sum.
  if (dtype == DType::Int32 && target.dtype == DType::Int48)
    return extend_to_int48(builder, input.view, target);
  const bool per_channel = epilogue.scales.size() > 1;
  if (target.dtype == DType::Int32 && dtype != DType::Int48 && !epilogue.activation.table &&
      std::ranges::all_of(epilogue.scales, is_unit)) {
    return dtype == DType::Int32 ? builder.copy(input, target) : widen(builder, input, target);
  }
  const bool pools_sums = builder.abilities.pools_sums;
  if (is_uint16(input) && !builder.abilities.pools_uint16) {
    const View wide = TRY(widened(builder, input));
    return rescale(builder, {wide}, target, epilogue);
  }
  if (pools_sums || (dtype != DType::Int32 && target.dtype != DType::Int32)) {
    if (!per_channel) return builder.copy(input, target, epilogue);
    if (pools_sums || dtype == DType::Int8)
      return rescale_channels(builder, input, target, epilogue);
  }
  const View wide = TRY(widened(builder, input));
  return rescale_wide(builder, wide, target, epilogue);
}

Result<> lower_elementwise(Builder& builder, const NodeView& node, std::span<const Input> inputs,
                           const View& target, const Epilogue& epilogue) {
  if (builder.abilities.has_logic) {
    if (std::optional<Result<>> status = lower_logic(builder, node, inputs, target)) return *status;
  }
  const View& first = inputs[0].view;
  const auto binary = [&](ElementwiseMode mode, const Epilogue& after) {
    return builder.elementwise(mode, inputs[0], inputs[1], target, after);
  };
  const auto subtract_from = [&](int64_t value, const Input& input, const Epilogue& after) {
    const View minuend = builder.scalar(input.view.dtype, value, target.rank());
    return builder.elementwise(Sub, {minuend}, input, target, after);
  };
  switch (node.op()) {
    case Op::Add: return binary(Add, epilogue);
    case Op::Sub: return binary(Sub, epilogue);
    case Op::Mul: {
      const int shift = static_cast<int>(node.integer(Arg::Shift));
      return binary(Mul, shift == 0 ? epilogue : Epilogue{{{1, shift}}});
    }
    case Op::Minimum:
    case Op::LogicalAnd: return binary(Min, epilogue);
    case Op::Maximum:
    case Op::LogicalOr: return binary(Max, epilogue);
    case Op::Abs: return builder.elementwise(Abs, inputs[0], {}, target, epilogue);
    case Op::Clz: return builder.elementwise(Clz, inputs[0], {}, target);
    case Op::LogicalNot: return subtract_from(1, inputs[0], {});
    case Op::BitwiseNot: return subtract_from(-1, inputs[0], {});
    case Op::Negate:
      return subtract_from(0, {first, {node.integer(Arg::Input1Zp)}},
                           {.zero_point = node.integer(Arg::OutputZp)});
    case Op::Cast: return cast(builder, first, target);
    case Op::ArithmeticRightShift: return shift_right(builder, node, first, inputs[1].view, target);
    case Op::LogicalLeftShift: return shift_left(builder, first, inputs[1].view, target);
    case Op::Table:
      if (first.dtype == DType::Int8) break;
      return interpolate(builder, node.constant(Arg::Table), first, target);
    default: break;
  }
  return refusal("the NPU has no such operation, except within a function of one int8 tensor",
                 "leave it to the CPU, or use an Ethos-U85");
}

}  // namespace tosac::ethosu::compiler
