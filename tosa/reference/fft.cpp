#include <complex>
#include <numbers>

#include "tosa/reference/operation.h"

namespace tosac::reference {
namespace {

using Complex = std::complex<double>;

// The discrete Fourier transform of every line of `length` elements that are `stride` apart.
std::vector<Complex> transform(const std::vector<Complex>& in, int64_t length, int64_t stride,
                               double sign) {
  std::vector<Complex> turns(length);
  for (int64_t k = 0; k < length; ++k) {
    turns[k] = std::polar(1.0, sign * 2 * std::numbers::pi * k / length);
  }
  std::vector<Complex> out(in.size());
  for (int64_t element = 0; element < std::ssize(in); ++element) {
    const int64_t frequency = element / stride % length;
    const int64_t first = element - frequency * stride;
    for (int64_t k = 0; k < length; ++k) {
      out[element] += in[first + k * stride] * turns[(k * frequency) & (length - 1)];
    }
  }
  return out;
}

}  // namespace

// Rows and then columns give the pseudocode's sums, to within fp64 rounding, in far less time.
void run_fft(Operation& op) {
  const bool real_input = op.op() == Op::Rfft2d;
  const int64_t height = op.input_type().shape[1];
  const int64_t width = op.input_type().shape[2];
  std::vector<Complex> data(op.input_type().element_count());
  for (size_t i = 0; i < data.size(); ++i) {
    data[i] = {op.values()[0].real(i), real_input ? 0 : op.values()[1].real(i)};
  }
  const double sign = !real_input && op.flag(Arg::Inverse) ? 1 : -1;
  data = transform(transform(data, width, 1, sign), height, width, sign);

  const int64_t kept = op.output().shape()[2];
  for (int64_t i = 0; i < op.output().count(); ++i) {
    const int64_t row = i / kept;
    const int64_t x = i % kept;
    const bool is_real = real_input && 2 * row % height == 0 && 2 * x % width == 0;
    op.outputs()[0].set_real(i, data[row * width + x].real());
    op.outputs()[1].set_real(i, is_real ? 0 : data[row * width + x].imag());
  }
}

}  // namespace tosac::reference
