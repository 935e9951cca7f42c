#include <algorithm>
#include <bit>

#include "runtime/plan/lowering.h"

namespace tosac::plan {
namespace {

Expr call(std::string_view function, Type type, std::initializer_list<Expr> args) {
  return args.begin()->builder->call(function, type, args);
}

Expr product_wide(Expr a, Expr b) { return call("multiply_wide", Type::Wide, {a, b}); }

Expr extremum(const NodeView& node, Fn fn, Expr a, Expr b) {
  if (a.type() == Type::Int) return binary(fn, a, b);
  const bool ignores = node.choice<NanMode>(Arg::NanMode) == NanMode::Ignore;
  const std::string_view greater = ignores ? "max_ignoring_nan" : "max_propagating_nan";
  const std::string_view lesser = ignores ? "min_ignoring_nan" : "min_propagating_nan";
  return call(fn == Fn::Max ? greater : lesser, Type::Float, {a, b});
}

// A constant multiplier often has so few bits that the product fits in 32.
std::optional<Expr> scale_narrow(Expr value, int64_t multiplier, int64_t shift) {
  if (multiplier <= 0 || shift < 1) return std::nullopt;
  const int64_t zeros = std::min<int64_t>(std::countr_zero<uint32_t>(multiplier), shift);
  multiplier >>= zeros;
  shift -= zeros;
  if (shift > 30) return std::nullopt;
  const int64_t half = (int64_t{1} << shift) / 2;
  const int64_t magnitude = std::max(-value.range().low, value.range().high);
  if (magnitude * multiplier + half > INT32_MAX && (multiplier != 1 || shift != 0)) {
    return std::nullopt;
  }
  return (value * multiplier + half) >> shift;
}

// With the value moved up until every shift is past 32, the rounding bit lies in the high word of
// the product, and the low word cannot affect the result.
std::optional<Expr> scale_high_word(Expr value, Expr multiplier, Expr shift, bool double_round) {
  constexpr int64_t kMost = 1 << 30;
  const Range shifts = shift.range();
  const int64_t up = std::max<int64_t>(33 - shifts.low, double_round ? 2 : 0);
  const int64_t magnitude = std::max(-value.range().low, value.range().high);
  if (up > 30 || shifts.high > 62 || (up > 0 && magnitude << up > kMost)) return std::nullopt;
  const int64_t largest = std::max(-multiplier.range().low, multiplier.range().high);
  const int64_t most = ((magnitude << up) * largest >> 32) + 1;
  Expr high = value.builder->bounded(call("multiply_high", Type::Int, {value << up, multiplier}),
                                     {-most, most});
  if (double_round) {
    const Expr nudge = ((value >> 31) | 1) << (up - 2);
    high =
        high + select(less(shift, 32), 0, value.builder->bounded(nudge, {-kMost / 4, kMost / 4}));
  }
  // From 31 up, any shift leaves 0 of a value that was moved.
  const Expr down = min(shift + (up - 32), 31);
  return (high + (value.builder->integer(1) << (down - 1))) >> down;
}

Expr lower_rescale(Kernel& kernel, const NodeView& node, Expr input, const Coord& at) {
  const DType in = node.input_type().dtype;
  const DType out = node.result_type().dtype;
  const auto extend = [&](Expr element, DType type, Arg is_unsigned) {
    return node.flag(is_unsigned) ? element & (2 * max_value(type) + 1) : element;
  };
  const Coord channel = {node.flag(Arg::PerChannel) ? at.back() : Index(0)};
  const Expr multiplier = kernel.value(node.operand(Arg::Multiplier), channel);
  const Expr shift = kernel.value(node.operand(Arg::Shift), channel);
  Expr scaled;
  if (in == DType::Int48) {
    scaled =
        call("round_wide", Type::Int, {call("scale_wide", Type::Wide, {input, multiplier}), shift});
  } else {
    const Expr input_zp = extend(kernel.scalar(node.operand(Arg::InputZp)), in, Arg::InputUnsigned);
    scaled = scale_32(extend(input, in, Arg::InputUnsigned) - input_zp, multiplier, shift,
                      node.choice<RoundingMode>(Arg::RoundingMode) == RoundingMode::Double);
  }
  scaled = scaled + extend(kernel.scalar(node.operand(Arg::OutputZp)), out, Arg::OutputUnsigned);
  if (!node.flag(Arg::OutputUnsigned)) return saturate(scaled, out);
  return field(clamp(scaled, 0, 2 * max_value(out) + 1), 0, info(out).bits);
}

Expr lower_cast(Expr input, DType in, DType out) {
  if (out == DType::Bool) return select(equal(input, 0), 0, 1);
  if (is_float(in)) {
    const Expr real = to_real(input, in);
    if (is_float(out)) return from_real(real, out);
    return saturate(call("to_int_saturating", Type::Int, {real}), out);
  }
  if (!is_float(out)) return field(input, 0, info(out).bits);
  const bool rounds_twice = in == DType::Int32 && out != DType::Fp32;
  return from_real(call(rounds_twice ? "to_float_sticky" : "float", Type::Float, {input}), out);
}

Expr lower_table(Kernel& kernel, const NodeView& node, Expr input) {
  const auto entry = [&](Expr position) {
    return kernel.value(node.operand(Arg::Table), {Index(position)});
  };
  if (node.input_type().dtype == DType::Int8) return entry(input + 128);
  const Expr position = (input + 32768) >> 7;
  const Expr base = entry(position);
  return (base << 7) + (entry(position + 1) - base) * (input & 127);
}

Expr lower_comparison(Op op, Expr a, Expr b) {
  Expr holds = op == Op::Equal ? equal(a, b) : op == Op::Greater ? less(b, a) : less_equal(b, a);
  if (a.type() == Type::Float) {
    for (const Expr side : {a, b})
      holds = both(holds, negation(call("is_nan", Type::Bool, {side})));
  }
  return select(holds, 1, 0);
}

Expr lower_float(const NodeView& node, const std::vector<Expr>& x) {
  constexpr std::pair<Op, std::string_view> kFunctions[] = {
      {Op::Add, "add_exact"},      {Op::Sub, "subtract_exact"},
      {Op::Mul, "multiply_exact"}, {Op::Pow, "tosa_pow"},
      {Op::Ceil, "ceil"},          {Op::Floor, "floor"},
      {Op::Exp, "tosa_exp"},       {Op::Log, "tosa_log"},
      {Op::Sin, "tosa_sin"},       {Op::Cos, "tosa_cos"},
      {Op::Erf, "tosa_erf"},       {Op::Sigmoid, "tosa_sigmoid"},
      {Op::Tanh, "tosa_tanh"},     {Op::Reciprocal, "tosa_reciprocal"},
      {Op::Rsqrt, "tosa_rsqrt"}};
  const DType type = node.result_type().dtype;
  const int64_t sign = int64_t{1} << (info(type).bits - 1);
  if (node.op() == Op::Abs) return x[0] & (sign - 1);
  if (node.op() == Op::Negate) return x[0] ^ sign;
  const auto* row =
      std::ranges::find(kFunctions, node.op(), &std::pair<Op, std::string_view>::first);
  CHECK(row != std::end(kFunctions));
  const Expr a = to_real(x[0], type);
  return from_real(x.size() == 1 ? call(row->second, Type::Float, {a})
                                 : call(row->second, Type::Float, {a, to_real(x[1], type)}),
                   type);
}

Expr lower_integer(Kernel& kernel, const NodeView& node, const std::vector<Expr>& x) {
  const DType type = node.result_type().dtype;
  const int bits = info(type).bits;
  const auto parameter = [&](Arg arg) { return kernel.scalar(node.operand(arg)); };
  switch (node.op()) {
    case Op::Add: return x[0] + x[1];
    case Op::Sub: return x[0] - x[1];
    case Op::Abs: return call("abs", Type::Int, {x[0]});
    case Op::Clz: return call("leading_zeros", Type::Int, {x[0]});
    case Op::Intdiv: return call("divide", Type::Int, {x[0], x[1]});
    case Op::BitwiseAnd:
    case Op::LogicalAnd: return x[0] & x[1];
    case Op::BitwiseOr:
    case Op::LogicalOr: return x[0] | x[1];
    case Op::BitwiseXor:
    case Op::LogicalXor: return x[0] ^ x[1];
    case Op::BitwiseNot: return x[0] ^ -1;
    case Op::LogicalNot: return x[0] ^ 1;
    case Op::Negate:
      return saturate(parameter(Arg::OutputZp) + parameter(Arg::Input1Zp) - x[0], type);
    case Op::LogicalLeftShift: return field(x[0] << (x[1] & 31), 0, bits);
    case Op::LogicalRightShift: {
      const Expr extended = bits == 32 ? x[0] : x[0] & (2 * max_value(type) + 1);
      return field(call("shift_right_unsigned", Type::Int, {extended, x[1] & 31}), 0, bits);
    }
    case Op::ArithmeticRightShift: {
      const Expr shifted = x[0] >> (x[1] & 31);
      if (!node.flag(Arg::Round)) return shifted;
      return shifted + select(equal(x[1], 0), 0, (x[0] >> ((x[1] - 1) & 31)) & 1);
    }
    case Op::Mul:
      if (parameter(Arg::Shift).literal() == 0) return x[0] * x[1];
      return call("round_wide", Type::Int, {product_wide(x[0], x[1]), parameter(Arg::Shift)});
    case Op::Table: return lower_table(kernel, node, x[0]);
    default: check_failed("an elementwise integer operator");
  }
}

// The elements of the operands that broadcast to the result.
std::vector<Expr> broadcast_inputs(Kernel& kernel, const NodeView& node, const Coord& at) {
  std::vector<Expr> elements;
  for (const Operand& operand : info(node.op()).operands) {
    if (operand.kind != Kind::Tensor) continue;
    Coord source = at;
    for (size_t axis = 0; axis < at.size(); ++axis) {
      if (node.shape(operand.arg)[axis] != node.result_type().shape[axis]) source[axis] = 0;
    }
    elements.push_back(kernel.value(node.operand(operand.arg), source));
  }
  return elements;
}

}  // namespace

Expr maximum(const NodeView& node, Expr a, Expr b) { return extremum(node, Fn::Max, a, b); }

Expr minimum(const NodeView& node, Expr a, Expr b) { return extremum(node, Fn::Min, a, b); }

Expr scale_32(Expr value, Expr multiplier, Expr shift, bool double_round) {
  const Range shifts = shift.range();
  double_round &= shifts.high > 31;
  if (!double_round && multiplier.literal() && shift.literal()) {
    if (const auto narrow = scale_narrow(value, *multiplier.literal(), shifts.low)) return *narrow;
  }
  if (const auto high = scale_high_word(value, multiplier, shift, double_round)) return *high;
  Expr nudge = value.builder->integer(0);
  if (double_round) nudge = select(less(shift, 32), 0, select(less(value, 0), -(1 << 30), 1 << 30));

  // Moving a small value up lets every shift be at least 32.
  const int64_t room = shifts.low >= 2 ? int64_t{1} << (std::min<int64_t>(shifts.low, 32) - 1) : 0;
  if (value.range().low >= -room && value.range().high < room) {
    value = value << (max(shift, 32) - shift);
    shift = max(shift, 32);
  }
  Expr product = product_wide(value, multiplier);
  if (double_round)
    product = call("add_wide", Type::Wide, {product, call("widen", Type::Wide, {nudge})});
  return call(shift.range().low >= 32 ? "round_product" : "round_wide", Type::Int,
              {product, shift});
}

Expr lower_elementwise(Kernel& kernel, const NodeView& node, const Coord& at) {
  const std::vector<Expr> x = broadcast_inputs(kernel, node, at);
  const DType in = node.input_type().dtype;
  const DType out = node.result_type().dtype;
  const auto number = [&](size_t input) { return to_number(x[input], in); };
  const auto bound = [&](Arg arg) { return to_number(kernel.scalar(node.operand(arg)), in); };
  switch (node.op()) {
    case Op::Identity: return x[0];
    case Op::Select: return select(equal(x[0], 0), x[2], x[1]);
    case Op::Cast: return lower_cast(x[0], in, out);
    case Op::Rescale: return lower_rescale(kernel, node, x[0], at);
    case Op::Maximum: return from_number(maximum(node, number(0), number(1)), out);
    case Op::Minimum: return from_number(minimum(node, number(0), number(1)), out);
    case Op::Clamp: {
      const Expr raised = maximum(node, number(0), bound(Arg::MinVal));
      return from_number(minimum(node, raised, bound(Arg::MaxVal)), out);
    }
    case Op::Equal:
    case Op::Greater:
    case Op::GreaterEqual: return lower_comparison(node.op(), number(0), number(1));
    default: return is_float(in) ? lower_float(node, x) : lower_integer(kernel, node, x);
  }
}

}  // namespace tosac::plan
