#include "ethosu/simulator/elementwise.h"

#include <bit>
#include <cstdlib>

#include "ethosu/simulator/input_stage.h"
#include "ethosu/simulator/output_stage.h"
#include "ethosu/simulator/scaler.h"

namespace tosac::ethosu {
namespace {

// What a U55 or U65 does to its operands, in the terms of a U85.
std::array<InputScale, 2> u55_input_scales(const Kernel& k) {
  if (k.kind == KernelKind::LeakyRelu)
    return {{{}, {k.global_scale.value_or(Scale{}), k.rounding}}};
  if (k.kind != KernelKind::Add && k.kind != KernelKind::Sub) return {};
  if (k.operand_scaling == OperandScaling::Both16) {
    return {{{.scale = {k.opa_scale.multiplier & 0xFFFF}}, {.scale = {k.opb_scale.multiplier}}}};
  }
  // One operand is scaled as if first shifted left by `headroom`; the other by a half of that.
  const int headroom = k.ifm.type.bytes == 1 ? 20 : 15;
  const InputScale fine = {k.opa_scale, {k.operand_rounding, 31 - headroom}};
  const InputScale coarse = {.scale = {1U << (headroom - 1)}};
  if (k.operand_scaling == OperandScaling::First32) return {fine, coarse};
  return {coarse, fine};
}

bool fits_32_bits(int64_t value) { return value == static_cast<int32_t>(value); }

class Arithmetic {
 public:
  Arithmetic(const Kernel& k, const std::array<InputScale, 2>& scales, bool u85)
      : k_(k),
        first_(scales[0].scale, scales[0].rounding),
        second_(scales[1].scale, scales[1].rounding),
        u85_(u85),
        shows_high_bits_(k.clamps || k.ofm.type.bytes == 8 ||
                         !is_one(k.global_scale.value_or(Scale{}))) {}

  int64_t operator()(int64_t a, int64_t b) {
    if (k_.kind == KernelKind::LeakyRelu) return operand(a >= 0 ? first_(a) : second_(a));
    const int64_t result = combine(operand(first_(a)), operand(second_(b)));
    // No stream of Vela's shows whether a U85 keeps more bits than these.
    if (u85_ && shows_high_bits_ && k_.kind != KernelKind::Mul && !fits_32_bits(result)) {
      fault_ = "a result overflows 32 bits before it is scaled or clamped";
    }
    return result;
  }

  [[nodiscard]] std::string_view fault() const { return fault_; }

 private:
  int64_t operand(int64_t value) {
    if (!u85_ || fits_32_bits(value)) return value;
    fault_ = "a scaled input overflows 32 bits";
    return 0;
  }

  int count(int64_t value, int highest) {
    if (value >= 0 && value <= highest) return static_cast<int>(value);
    fault_ = "a shift count is negative or too large";
    return 0;
  }

  int64_t combine(int64_t a, int64_t b) {
    using enum KernelKind;
    switch (k_.kind) {
      case Mul: return a * b;
      case Add: return a + b;
      case Sub: return a - b;
      case Min: return std::min(a, b);
      case Max: return std::max(a, b);
      case Abs: return std::abs(a);
      case Clz: return std::countl_zero(static_cast<uint32_t>(a));
      case Shr: return Scaler({1, count(b, 63)}, k_.rounding)(a);
      case Shl: return a << count(b, 31);
      case Lsr: return (a & ElementType{k_.ifm.type.bytes, false}.highest()) >> count(b, 31);
      case Div:
        if (b == 0) fault_ = "it divides by zero";
        return b == 0 ? 0 : a / b;
      case Equal: return a == b ? -1 : 0;
      case NotEqual: return a != b ? -1 : 0;
      case GreaterEqual: return a >= b ? -1 : 0;
      case Greater: return a > b ? -1 : 0;
      case And: return a & b;
      case Or: return a | b;
      case Xor: return a ^ b;
      case Not: return ~a;
      case AndNot: return a & ~b;
      case Conv:
      case Depthwise:
      case MaxPool:
      case AveragePool:
      case ReduceSum:
      case SumPool:
      case NullPool:
      case MinPool:
      case ArgmaxX:
      case ArgmaxY:
      case Bilinear:
      case Replicate:
      case Nearest:
      case LeakyRelu: break;
    }
    check_failed("not a function of two operands");
  }

  const Kernel& k_;
  Scaler first_;
  Scaler second_;
  bool u85_;
  bool shows_high_bits_;
  std::string_view fault_;
};

}  // namespace

Result<> run_elementwise(const Kernel& k, Machine& machine) {
  Plane<int32_t> first = TRY(read_input<int32_t>(k, k.ifm, machine));
  Plane<int32_t> second = {.values = {0}};
  if (k.ifm2) second = TRY(read_input<int32_t>(k, *k.ifm2, machine));
  if (k.reversed) std::swap(first, second);
  const size_t a_step = first.extent.depth == 1 ? 0 : 1;
  const size_t b_step = second.extent.depth == 1 ? 0 : 1;
  const bool u85 = machine.accelerator.is_u85();
  Arithmetic arithmetic(k, u85 ? k.input_scales : u55_input_scales(k), u85);
  TRY(produce_output(k, machine, [&](int64_t y, int64_t x, std::span<int64_t> results) {
    const int32_t* a = first.pixel(y, x);
    const int32_t* b = second.pixel(y, x);
    for (size_t c = 0; c < results.size(); ++c)
      results[c] = arithmetic(a[c * a_step], b[c * b_step]);
  }));
  if (!arithmetic.fault().empty()) return fail(Code::Undefined, "{}", arithmetic.fault());
  return {};
}

}  // namespace tosac::ethosu
