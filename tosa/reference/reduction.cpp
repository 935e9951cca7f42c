// Pooling and the reductions. No integer here is wider than 33 bits, so double holds each exactly.

#include <algorithm>
#include <bit>
#include <cmath>

#include "tosa/reference/operation.h"

namespace tosac::reference {
namespace {

NanMode nan_mode_of(const Operation& op) {
  return op.has(Arg::NanMode) ? op.choice<NanMode>(Arg::NanMode) : NanMode::Propagate;
}

bool fits_int32(double value) { return value >= INT32_MIN && value <= INT32_MAX; }

// Gives one element of a result from the input elements that it depends on.
class Reducer {
 public:
  explicit Reducer(Operation& op)
      : op_(op), nan_mode_(nan_mode_of(op)), integral_(!is_float(op.input_type().dtype)) {
    if (op.op() != Op::AvgPool2d) return;
    input_zp_ = op.value(Arg::InputZp).real(0);
    output_zp_ = op.value(Arg::OutputZp).integer(0);
  }

  Result<> reduce(int64_t element, std::span<const double> values) {
    double result = values[0];
    switch (op_.op()) {
      case Op::Argmax: result = argmax(values); break;
      case Op::AvgPool2d: result = TRY(average(element, values)); break;
      case Op::ReduceSum: result = TRY(sum(element, values)); break;
      case Op::ReduceProduct:
        for (const double value : values.subspan(1)) result *= value;
        break;
      case Op::ReduceAll:
      case Op::ReduceMin:
        for (const double value : values.subspan(1)) result = apply_min(result, value, nan_mode_);
        break;
      default:
        for (const double value : values.subspan(1)) result = apply_max(result, value, nan_mode_);
    }
    op_.output().set_real(element, result);
    return {};
  }

 private:
  [[nodiscard]] double argmax(std::span<const double> values) const {
    size_t best = 0;
    for (size_t i = 1; i < values.size(); ++i) {
      const double larger = apply_max(values[i], values[best], nan_mode_);
      if (larger != values[best] && !(std::isnan(larger) && std::isnan(values[best]))) best = i;
    }
    return static_cast<double>(best);
  }

  [[nodiscard]] Result<double> sum(int64_t element, std::span<const double> values) const {
    double total = 0;
    for (const double value : values) {
      total += value - input_zp_;
      if (integral_ && !fits_int32(total)) {
        return op_.undefined(element, "a partial sum is {:.0f}, but must fit int32", total);
      }
    }
    return total;
  }

  [[nodiscard]] Result<double> average(int64_t element, std::span<const double> values) const {
    const double total = TRY(sum(element, values));
    if (!integral_) return total / static_cast<double>(values.size());
    // reciprocal_scale, then apply_scale_32, whose REQUIREs a mean of int16 values always meets.
    const int k = std::bit_width(values.size() - 1);
    const int64_t multiplier = (((int64_t{1} << 30) + 1) << k) / std::ssize(values);
    const int shift = 30 + k;
    const int64_t mean =
        (static_cast<int64_t>(total) * multiplier + (int64_t{1} << (shift - 1))) >> shift;
    const DType dtype = op_.result_type().dtype;
    return static_cast<double>(std::clamp(mean + output_zp_, min_value(dtype), max_value(dtype)));
  }

  Operation& op_;
  NanMode nan_mode_;
  bool integral_;
  double input_zp_ = 0;
  int64_t output_zp_ = 0;
};

}  // namespace

Result<> run_pool(Operation& op) {
  const Elements in(op.values()[0]);
  const Shape& from = op.input_type().shape;
  const Shape& to = op.output().shape();
  const Shape kernel = op.integers(Arg::Kernel);
  const Shape stride = op.integers(Arg::Stride);
  const Shape pad = op.integers(Arg::Pad);
  const int64_t channels = to[3];
  Reducer reducer(op);
  std::vector<double> window;
  for (int64_t pixel = 0; pixel < to[0] * to[1] * to[2]; ++pixel) {
    const int64_t n = pixel / (to[1] * to[2]);
    const int64_t top = pixel / to[2] % to[1] * stride[0] - pad[0];
    const int64_t left = pixel % to[2] * stride[1] - pad[2];
    for (int64_t c = 0; c < channels; ++c) {
      window.clear();
      for (int64_t y = std::max<int64_t>(top, 0); y < std::min(top + kernel[0], from[1]); ++y) {
        for (int64_t x = std::max<int64_t>(left, 0); x < std::min(left + kernel[1], from[2]); ++x) {
          window.push_back(in.real(((n * from[1] + y) * from[2] + x) * channels + c));
        }
      }
      TRY(reducer.reduce(pixel * channels + c, window));
    }
  }
  return {};
}

Result<> run_reduction(Operation& op) {
  const Elements in(op.values()[0]);
  const Shape& shape = op.input_type().shape;
  const int64_t axis = op.integer(Arg::Axis);
  const int64_t length = shape[axis];
  const int64_t inner = element_count({shape.begin() + axis + 1, shape.end()});
  Reducer reducer(op);
  std::vector<double> line(length);
  for (int64_t element = 0; element < op.output().count(); ++element) {
    const int64_t first = element / inner * length * inner + element % inner;
    for (int64_t i = 0; i < length; ++i) line[i] = in.real(first + i * inner);
    TRY(reducer.reduce(element, line));
  }
  return {};
}

}  // namespace tosac::reference
