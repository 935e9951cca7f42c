#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "tosa/reference/operation.h"

namespace tosac::reference {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

int64_t sign_extend(uint64_t value, int bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

// What a node's attributes and parameters say, read once.
struct Settings {
  explicit Settings(const Operation& node) : op(node.op()), dtype(node.input_type().dtype) {
    if (node.has(Arg::NanMode)) nan_mode = node.choice<NanMode>(Arg::NanMode);
    if (node.has(Arg::Round)) round = node.flag(Arg::Round);
    if (node.has(Arg::Shift)) shift = node.value(Arg::Shift).integer(0);
    if (op == Op::Clamp) {
      low = node.constant(Arg::MinVal).real(0);
      high = node.constant(Arg::MaxVal).real(0);
    }
    if (op == Op::Negate) {
      zero_points = node.value(Arg::Input1Zp).integer(0) + node.value(Arg::OutputZp).integer(0);
    }
  }

  Op op;
  DType dtype;
  NanMode nan_mode = NanMode::Propagate;
  bool round = false;
  int64_t shift = 0;
  int64_t zero_points = 0;
  double low = 0;
  double high = 0;
};

// A result that the specification requires to fit its type is returned in full.
int64_t integer_result(const Settings& s, int64_t a, int64_t b) {
  const int bits = info(s.dtype).bits;
  switch (s.op) {
    case Op::Abs: return std::abs(a);
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Intdiv: return a / b;
    case Op::Maximum: return std::max(a, b);
    case Op::Minimum: return std::min(a, b);
    case Op::Clamp: return std::clamp<int64_t>(a, s.low, s.high);
    case Op::Equal: return a == b ? 1 : 0;
    case Op::Greater: return a > b ? 1 : 0;
    case Op::GreaterEqual: return a >= b ? 1 : 0;
    case Op::BitwiseAnd:
    case Op::LogicalAnd: return a & b;
    case Op::BitwiseOr:
    case Op::LogicalOr: return a | b;
    case Op::BitwiseXor:
    case Op::LogicalXor: return a ^ b;
    case Op::BitwiseNot: return ~a;
    case Op::LogicalNot: return 1 - a;
    case Op::Clz: return std::countl_zero(static_cast<uint32_t>(a));
    case Op::ArithmeticRightShift: return (a >> b) + (s.round && b > 0 ? (a >> (b - 1)) & 1 : 0);
    case Op::LogicalLeftShift: return sign_extend(static_cast<uint64_t>(a) << b, bits);
    case Op::LogicalRightShift: return sign_extend((a & ((int64_t{1} << bits) - 1)) >> b, bits);
    case Op::Mul:
      // Two steps, as the product plus 2^62 can pass 64 bits.
      return s.shift == 0 ? sign_extend(a * b, 32) : (((a * b) >> (s.shift - 1)) + 1) >> 1;
    default:
      CHECK(s.op == Op::Negate);
      if (s.dtype == DType::Int32) return -a;
      return std::clamp(s.zero_points - a, min_value(s.dtype), max_value(s.dtype));
  }
}

double real_result(const Settings& s, double a, double b) {
  switch (s.op) {
    case Op::Abs: return std::abs(a);
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Pow: return std::pow(std::abs(a), b);
    case Op::Maximum: return apply_max(a, b, s.nan_mode);
    case Op::Minimum: return apply_min(a, b, s.nan_mode);
    case Op::Clamp: return apply_min(apply_max(a, s.low, s.nan_mode), s.high, s.nan_mode);
    case Op::Equal: return a == b ? 1 : 0;
    case Op::Greater: return a > b ? 1 : 0;
    case Op::GreaterEqual: return a >= b ? 1 : 0;
    case Op::Ceil: return std::ceil(a);
    case Op::Floor: return std::floor(a);
    case Op::Cos: return std::cos(a);
    case Op::Sin: return std::sin(a);
    case Op::Erf: return std::erf(a);
    case Op::Exp: return std::exp(a);
    case Op::Log: return std::log(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Sigmoid: return 1 / (1 + std::exp(-a));
    case Op::Reciprocal: return 1 / a;
    case Op::Rsqrt: return 1 / std::sqrt(a);
    default: CHECK(s.op == Op::Negate); return -a;
  }
}

Result<> map_integers(Operation& op, const Settings& s, Elements first, Elements second) {
  const bool shifts = s.op == Op::ArithmeticRightShift || s.op == Op::LogicalLeftShift ||
                      s.op == Op::LogicalRightShift;
  const int bits = info(s.dtype).bits;
  Output& out = op.output();
  for (int64_t i = 0; i < out.count(); ++i) {
    const int64_t a = first.integer(i);
    const int64_t b = second.integer(i);
    if (shifts && (b < 0 || b >= bits)) {
      return op.undefined(i, "{} is shifted by {}, but the shift must be from 0 to {}", a, b,
                          bits - 1);
    }
    if (s.op == Op::Intdiv && b == 0) return op.undefined(i, "{} is divided by 0", a);
    const int64_t result = integer_result(s, a, b);
    if (!out.fits(result)) {
      const std::string given =
          op.has(Arg::Input2) ? fmt::format("{} and {} give", a, b) : fmt::format("{} gives", a);
      return op.undefined(i, "{} {}, which must fit {}", given, result, out.dtype());
    }
    out.set_integer(i, result);
  }
  return {};
}

Result<> map_reals(Operation& op, const Settings& s, Elements first, Elements second) {
  Output& out = op.output();
  for (int64_t i = 0; i < out.count(); ++i) {
    const double a = first.real(i);
    const double b = second.real(i);
    if (s.op == Op::Pow &&
        !(std::isfinite(a) && std::isfinite(b) && (a > 0 || (a == 0 && b > 0)))) {
      return op.undefined(
          i,
          "{} is raised to {}, but both must be finite, and the base positive, or 0 "
          "with a positive exponent",
          a, b);
    }
    out.set_real(i, real_result(s, a, b));
  }
  return {};
}

Result<> run_arithmetic(Operation& op) {
  const Settings settings(op);
  const int64_t max_shift = settings.dtype == DType::Int32 ? 63 : 0;
  if (settings.shift < 0 || settings.shift > max_shift) {
    return op.undefined(0, "shift is {}, but must be from 0 to {} for {}", settings.shift,
                        max_shift, settings.dtype);
  }
  const Shape& shape = op.output().shape();
  const Tensor first = broadcast(op.values()[0], shape);
  const Tensor second = op.has(Arg::Input2) ? broadcast(op.values()[1], shape) : first;
  const auto map = is_float(settings.dtype) ? map_reals : map_integers;
  return map(op, settings, Elements(first), Elements(second));
}

Result<> run_cast(Operation& op) {
  const Elements in(op.values()[0]);
  const bool from_float = is_float(op.input_type().dtype);
  Output& out = op.output();
  const DType to = out.dtype();
  for (int64_t i = 0; i < out.count(); ++i) {
    if (is_float(to)) {
      out.set_real(i, in.real(i));
    } else if (to == DType::Bool) {
      out.set_integer(i, in.integer(i) != 0 ? 1 : 0);
    } else if (from_float) {
      const double value = in.real(i);
      if (std::isnan(value)) return op.undefined(i, "the input is NaN, which has no {} value", to);
      out.set_real(i, std::clamp<double>(std::nearbyint(value), min_value(to), max_value(to)));
    } else {
      out.set_integer(i, in.integer(i));
    }
  }
  return {};
}

Result<> run_table(Operation& op) {
  const Elements in(op.values()[0]);
  const Elements table(op.value(Arg::Table));
  Output& out = op.output();
  for (int64_t i = 0; i < out.count(); ++i) {
    const int64_t value = in.integer(i);
    if (out.dtype() == DType::Int8) {
      out.set_integer(i, table.integer(value + 128));
      continue;
    }
    const int64_t entry = (value + 32768) >> 7;
    const int64_t base = table.integer(entry);
    const int64_t slope = table.integer(entry + 1) - base;
    if (slope < INT16_MIN || slope > INT16_MAX) {
      return op.undefined(i, "{} reads entries {} and {}, whose difference of {} must fit int16",
                          value, entry, entry + 1, slope);
    }
    out.set_integer(i, base * 128 + slope * (value & 127));
  }
  return {};
}

void run_select(Operation& op) {
  Output& out = op.output();
  const Tensor condition = broadcast(op.values()[0], out.shape());
  const Tensor if_true = broadcast(op.values()[1], out.shape());
  const Tensor if_false = broadcast(op.values()[2], out.shape());
  for (int64_t i = 0; i < out.count(); ++i) {
    out.set_integer(i, Elements(condition.integer(i) != 0 ? if_true : if_false).integer(i));
  }
}

}  // namespace

double apply_max(double a, double b, NanMode mode) {
  if (!std::isunordered(a, b)) return a >= b ? a : b;
  if (mode == NanMode::Propagate) return kNan;
  return std::isnan(a) ? b : a;
}

double apply_min(double a, double b, NanMode mode) {
  if (std::isunordered(a, b)) return apply_max(a, b, mode);
  return a < b ? a : b;
}

Result<> run_elementwise(Operation& op) {
  switch (op.op()) {
    case Op::Cast: return run_cast(op);
    case Op::Rescale: return run_rescale(op);
    case Op::Table: return run_table(op);
    case Op::Select: run_select(op); return {};
    case Op::Identity: run_view(op); return {};
    default: return run_arithmetic(op);
  }
}

}  // namespace tosac::reference
