// The four convolutions and MATMUL. All output channels of one position are summed side by side,
// so the inner loop is contiguous, yet each sum takes its products in the specification's order.
// Integer sums that cannot overflow may take any order, and go one channel at a time if that is
// faster.

#include <algorithm>
#include <array>
#include <numeric>
#include <type_traits>

#include "base/sizes.h"
#include "tosa/reference/operation.h"

namespace tosac::reference {
namespace {

struct Axis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t pad = 0;
  int64_t stride = 1;
  int64_t dilation = 1;
};

// MATMUL is a 1x1 convolution whose weights differ from batch to batch.
struct Geometry {
  Op op;
  int64_t batches = 0;
  int64_t in_channels = 0;
  int64_t out_channels = 0;
  std::array<Axis, 3> axes;  // Depth, height and width.

  [[nodiscard]] bool depthwise() const { return op == Op::DepthwiseConv2d; }
  [[nodiscard]] int64_t kernel_size() const {
    return axes[0].kernel * axes[1].kernel * axes[2].kernel;
  }
  // Products per kernel position and output channel.
  [[nodiscard]] int64_t depth() const { return depthwise() ? 1 : in_channels; }
};

Geometry geometry_of(const Operation& op) {
  const Shape& in = op.input_type().shape;
  const Shape& out = op.result_type().shape;
  Geometry g{op.op(), in[0], in.back(), out.back()};
  const size_t rank = in.size() - 2;
  for (size_t i = 0; i < rank; ++i) {
    Axis& axis = g.axes[3 - rank + i];
    axis.input = in[i + 1];
    axis.output = out[i + 1];
    if (g.op == Op::Matmul) continue;
    axis.kernel = op.shape(Arg::Weight)[g.depthwise() ? i : i + 1];
    axis.pad = op.integers(op.has(Arg::Pad) ? Arg::Pad : Arg::OutPad)[2 * i];
    axis.stride = op.integers(Arg::Stride)[i];
    if (op.has(Arg::Dilation)) axis.dilation = op.integers(Arg::Dilation)[i];
  }
  return g;
}

// An input position and the kernel position that it is multiplied by.
struct Tap {
  int64_t input;
  int64_t kernel;
};

// Adds one more axis to `outer`, leaving out what falls in the padding.
void extend_taps(const Geometry& g, const Axis& axis, int64_t position,
                 const std::vector<Tap>& outer, std::vector<Tap>& taps) {
  taps.clear();
  for (const Tap& tap : outer) {
    for (int64_t k = 0; k < axis.kernel; ++k) {
      int64_t at = position * axis.stride - axis.pad + k * axis.dilation;
      if (g.op == Op::TransposeConv2d) {
        at = position - axis.pad - k;
        at = at % axis.stride == 0 ? at / axis.stride : -1;
      }
      if (at >= 0 && at < axis.input) {
        taps.push_back({tap.input * axis.input + at, tap.kernel * axis.kernel + k});
      }
    }
  }
}

// An integer less its zero point fits int16, and float holds every floating-point type exactly.
template <typename Factor>
std::vector<Factor> centred(const Tensor& tensor, const Tensor& zero_point) {
  const Elements elements(tensor);
  const int64_t zero = zero_point.integer(0);
  std::vector<Factor> values(tensor.type.element_count());
  for (size_t i = 0; i < values.size(); ++i) {
    if constexpr (std::is_integral_v<Factor>) {
      values[i] = static_cast<Factor>(elements.integer(i) - zero);
    } else {
      values[i] = static_cast<Factor>(elements.real(i));
    }
  }
  return values;
}

template <typename Factor>
struct Factors {
  explicit Factors(const Operation& op)
      : input(centred<Factor>(op.values()[0], op.value(op.has(Arg::A) ? Arg::AZp : Arg::InputZp))),
        weights(
            centred<Factor>(op.values()[1], op.value(op.has(Arg::A) ? Arg::BZp : Arg::WeightZp))) {}

  std::vector<Factor> input;
  std::vector<Factor> weights;
};

template <typename Factor>
std::vector<Factor> transposed(const std::vector<Factor>& matrix, size_t rows) {
  const size_t columns = matrix.size() / rows;
  std::vector<Factor> result(matrix.size());
  for (size_t row = 0; row < rows; ++row) {
    for (size_t k = 0; k < columns; ++k) result[k * rows + row] = matrix[row * columns + k];
  }
  return result;
}

template <typename Factor, typename Sum>
class Contraction {
 public:
  Contraction(Operation& op, const Geometry& g, Factors<Factor> factors, bool can_overflow)
      : op_(op),
        g_(g),
        factors_(std::move(factors)),
        can_overflow_(can_overflow),
        sums_(g.out_channels) {
    if (g.op != Op::Matmul && !g.depthwise()) {
      by_channel_ = std::is_same_v<Sum, int32_t> && g.in_channels >= 16;
      if (!by_channel_) factors_.weights = transposed(factors_.weights, g.out_channels);
    }
    if (op.has(Arg::Bias)) bias_ = broadcast(op.value(Arg::Bias), {g.out_channels}).reals();
    bias_.resize(g.out_channels);
  }

  Result<> run() {
    std::array<std::vector<Tap>, 4> taps;
    for (int64_t n = 0; n < g_.batches; ++n) {
      taps[0] = {{n, g_.op == Op::Matmul ? n : 0}};
      for (int64_t d = 0; d < g_.axes[0].output; ++d) {
        extend_taps(g_, g_.axes[0], d, taps[0], taps[1]);
        for (int64_t y = 0; y < g_.axes[1].output; ++y) {
          extend_taps(g_, g_.axes[1], y, taps[1], taps[2]);
          for (int64_t x = 0; x < g_.axes[2].output; ++x) {
            extend_taps(g_, g_.axes[2], x, taps[2], taps[3]);
            TRY(compute(taps[3]));
          }
        }
      }
    }
    return {};
  }

 private:
  static void add_scaled(Sum* __restrict sums, const Factor* weights, Factor value, int64_t count) {
    for (int64_t c = 0; c < count; ++c) sums[c] += static_cast<Sum>(value) * weights[c];
  }

  static void add_products(Sum* __restrict sums, const Factor* a, const Factor* b, int64_t count) {
    for (int64_t c = 0; c < count; ++c) sums[c] += static_cast<Sum>(a[c]) * b[c];
  }

  // One dot product for each channel and each run of adjacent taps.
  void sum_by_channel(const std::vector<Tap>& taps) {
    for (size_t first = 0, end = 0; first < taps.size(); first = end) {
      do {
        ++end;
      } while (end < taps.size() && taps[end].input == taps[end - 1].input + 1 &&
               taps[end].kernel == taps[end - 1].kernel + 1);
      const Factor* input = &factors_.input[taps[first].input * g_.in_channels];
      const int64_t length = (end - first) * g_.in_channels;
      for (int64_t c = 0; c < g_.out_channels; ++c) {
        const int64_t start = (c * g_.kernel_size() + taps[first].kernel) * g_.in_channels;
        sums_[c] += std::inner_product(input, input + length, &factors_.weights[start], Sum{});
      }
    }
  }

  Result<> sum_side_by_side(const std::vector<Tap>& taps) {
    const int64_t channels = g_.out_channels;
    const int64_t width = g_.depthwise() ? channels / g_.in_channels : channels;
    const int64_t step = g_.depthwise() ? width : 0;
    for (const Tap& tap : taps) {
      const Factor* input = &factors_.input[tap.input * g_.in_channels];
      const Factor* weights = &factors_.weights[tap.kernel * g_.depth() * channels];
      if (step == 1 && !can_overflow_) {
        add_products(sums_.data(), input, weights, channels);
        continue;
      }
      for (int64_t i = 0; i < g_.in_channels; ++i) {
        add_scaled(&sums_[i * step], weights + i * width, input[i], width);
        if (can_overflow_) TRY(check_sums(i * step, width));
      }
    }
    return {};
  }

  Result<> check_sums(int64_t first, int64_t count) {
    const Output& out = op_.output();
    for (int64_t c = first; c < first + count; ++c) {
      const auto sum = static_cast<int64_t>(sums_[c]);
      if (!out.fits(sum)) {
        return op_.undefined(next_ + c, "a partial sum is {}, but must fit {}", sum, out.dtype());
      }
    }
    return {};
  }

  // Gives all channels of the next output position.
  Result<> compute(const std::vector<Tap>& taps) {
    std::ranges::fill(sums_, Sum{});
    if (by_channel_) {
      sum_by_channel(taps);
    } else {
      TRY(sum_side_by_side(taps));
    }
    Output& out = op_.output();
    for (int64_t c = 0; c < g_.out_channels; ++c, ++next_) {
      if constexpr (std::is_integral_v<Sum>) {
        const auto bias = static_cast<int64_t>(bias_[c]);
        if (!out.fits(sums_[c] + bias)) {
          return op_.undefined(next_, "the sum {} plus the bias {} must fit {}", int64_t{sums_[c]},
                               bias, out.dtype());
        }
        out.set_integer(next_, sums_[c] + bias);
      } else {
        out.set_real(next_, sums_[c] + bias_[c]);
      }
    }
    return {};
  }

  Operation& op_;
  const Geometry& g_;
  Factors<Factor> factors_;
  bool can_overflow_;
  bool by_channel_ = false;  // Otherwise the output channel is the weights' innermost axis.
  std::vector<Sum> sums_;
  std::vector<double> bias_;
  int64_t next_ = 0;  // The element of the result that the first sum is for.
};

int64_t largest_magnitude(const std::vector<int16_t>& values) {
  int largest = 0;
  for (const int16_t value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

}  // namespace

Result<> run_contraction(Operation& op) {
  const Geometry g = geometry_of(op);
  const DType dtype = op.output().dtype();
  if (is_float(dtype)) return Contraction<float, double>(op, g, Factors<float>(op), false).run();
  Factors<int16_t> factors(op);
  const int64_t bound =
      saturating_product(g.kernel_size() * g.depth(),
                         largest_magnitude(factors.input) * largest_magnitude(factors.weights));
  if (bound <= INT32_MAX)
    return Contraction<int16_t, int32_t>(op, g, std::move(factors), false).run();
  return Contraction<int16_t, int64_t>(op, g, std::move(factors), bound > max_value(dtype)).run();
}

}  // namespace tosac::reference
