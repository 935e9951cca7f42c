#include <algorithm>

#include "tosa/reference/operation.h"

namespace tosac::reference {
namespace {

// The two input coordinates around a sample, and their weights, which sum to 1 for floats and to
// the scale's numerator for integers.
struct Sample {
  int64_t low;
  int64_t high;
  double low_weight;
  double high_weight;

  [[nodiscard]] int64_t nearest() const { return high_weight >= low_weight ? high : low; }
};

std::vector<Sample> samples_along(const Operation& op, size_t axis) {
  const int64_t numerator = op.integers(Arg::Scale)[2 * axis];
  const int64_t denominator = op.integers(Arg::Scale)[2 * axis + 1];
  const int64_t offset = op.integers(Arg::Offset)[axis];
  const int64_t last = op.input_type().shape[axis + 1] - 1;
  const double divisor = is_float(op.input_type().dtype) ? numerator : 1;
  std::vector<Sample> samples(op.result_type().shape[axis + 1]);
  for (int64_t i = 0; i < std::ssize(samples); ++i) {
    const int64_t position = i * denominator + offset;
    // The offset is at least -numerator, so this rounds down.
    const int64_t whole = (position + numerator) / numerator - 1;
    const double fraction = (position - whole * numerator) / divisor;
    samples[i] = {std::max<int64_t>(whole, 0), std::min(whole + 1, last),
                  numerator / divisor - fraction, fraction};
  }
  return samples;
}

}  // namespace

// Integer results have at most 38 bits, so double computes them exactly.
void run_resize(Operation& op) {
  const Tensor& source = op.values()[0];
  const Elements in(source);
  const Shape& shape = source.type.shape;
  const int64_t channels = shape[3];
  const bool bilinear = op.choice<ResizeMode>(Arg::Mode) == ResizeMode::Bilinear;
  const std::vector<Sample> rows = samples_along(op, 0);
  const std::vector<Sample> columns = samples_along(op, 1);
  Output& out = op.output();
  int64_t next = 0;
  for (int64_t n = 0; n < shape[0]; ++n) {
    const auto at = [&](int64_t y, int64_t x) {
      return ((n * shape[1] + y) * shape[2] + x) * channels;
    };
    for (const Sample& y : rows) {
      for (const Sample& x : columns) {
        if (!bilinear) out.copy(next, source, at(y.nearest(), x.nearest()), channels);
        for (int64_t c = 0; bilinear && c < channels; ++c) {
          out.set_real(next + c,
                       in.real(at(y.low, x.low) + c) * y.low_weight * x.low_weight +
                           in.real(at(y.low, x.high) + c) * y.low_weight * x.high_weight +
                           in.real(at(y.high, x.low) + c) * y.high_weight * x.low_weight +
                           in.real(at(y.high, x.high) + c) * y.high_weight * x.high_weight);
        }
        next += channels;
      }
    }
  }
}

}  // namespace tosac::reference
