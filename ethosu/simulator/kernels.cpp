#include "ethosu/simulator/kernels.h"

#include <algorithm>

#include "base/limits.h"
#include "base/sizes.h"
#include "ethosu/simulator/elementwise.h"
#include "ethosu/simulator/input_stage.h"
#include "ethosu/simulator/output_stage.h"
#include "ethosu/simulator/weights.h"

namespace tosac::ethosu {
namespace {

// Calls visit(pixel) for each tap of the window behind an output pixel.
template <typename T, typename Visit>
void for_each_tap(const Kernel& k, const Plane<T>& input, int64_t y, int64_t x, Visit visit) {
  for (int dy = 0; dy < k.y.span; dy += k.y.dilation) {
    for (int dx = 0; dx < k.x.span; dx += k.x.dilation) {
      visit(input.pixel(y * k.y.stride + dy, x * k.x.stride + dx));
    }
  }
}

// Adds the products of a patch and `kRows` rows of weights, `chunk` at a time in 32 bits.
template <size_t kRows>
void add_products(std::span<const int16_t> patch, const int16_t* weights, size_t chunk,
                  int64_t* sums) {
  for (size_t start = 0; start < patch.size(); start += chunk) {
    std::array<int32_t, kRows> parts = {};
    const size_t end = std::min(start + chunk, patch.size());
    for (size_t i = start; i < end; ++i) {
      for (size_t r = 0; r < kRows; ++r) parts[r] += patch[i] * weights[r * patch.size() + i];
    }
    for (size_t r = 0; r < kRows; ++r) sums[r] += parts[r];
  }
}

Result<std::vector<int16_t>> weights_of(const Kernel& k, Machine& machine) {
  if (!k.ifm2 || !k.weights_from_ifm2) return read_weights(k, machine.accelerator, machine.memory);
  Plane<int16_t> plane = TRY(read_input<int16_t>(k, *k.ifm2, machine));
  return std::move(plane.values);
}

Result<> run_conv(const Kernel& k, Machine& machine) {
  const std::vector<int16_t> weights = TRY(weights_of(k, machine));
  const Plane<int16_t> input = TRY(read_padded_ifm<int16_t>(k, 0, machine));
  std::vector<int16_t> patch(weights.size() / k.computed().depth);
  size_t chunk = k.ifm.type.bytes == 1 ? 32768 : 256;
  if (k.ifm2 && k.weights_from_ifm2 && k.ifm2->type.bytes > 1) chunk = 1;
  return produce_output(k, machine, [&](int64_t y, int64_t x, std::span<int64_t> sums) {
    int16_t* next = patch.data();
    for_each_tap(k, input, y, x, [&](const int16_t* pixel) {
      next = std::copy_n(pixel, input.extent.depth, next);
    });
    size_t c = 0;
    for (; c + 4 <= sums.size(); c += 4) {
      add_products<4>(patch, &weights[c * patch.size()], chunk, &sums[c]);
    }
    for (; c < sums.size(); ++c)
      add_products<1>(patch, &weights[c * patch.size()], chunk, &sums[c]);
  });
}

Result<> run_depthwise(const Kernel& k, Machine& machine) {
  const std::vector<int16_t> weights = TRY(weights_of(k, machine));
  const Plane<int16_t> input = TRY(read_padded_ifm<int16_t>(k, 0, machine));
  return produce_output(k, machine, [&](int64_t y, int64_t x, std::span<int64_t> sums) {
    const int16_t* tap = weights.data();
    for_each_tap(k, input, y, x, [&](const int16_t* pixel) {
      for (size_t c = 0; c < sums.size(); ++c) {
        const int32_t product = pixel[c] * tap[c];
        sums[c] += product;
      }
      tap += sums.size();
    });
  });
}

// How many of a window's positions are not padding.
int64_t inside(const Window& window, int64_t output, int64_t length) {
  const int64_t start = output * window.stride;
  return std::min(start + window.span, length - window.pad_after) -
         std::max<int64_t>(start, window.pad_before);
}

Result<> run_pool(const Kernel& k, Machine& machine) {
  int32_t padding = k.kind == KernelKind::MaxPool ? INT32_MIN : 0;
  if (k.kind == KernelKind::MinPool) padding = INT32_MAX;
  const Plane<int32_t> input = TRY(read_padded_ifm(k, padding, machine));
  const bool divides = k.divides_average(machine.accelerator);
  const auto compute = [&](int64_t y, int64_t x, std::span<int64_t> sums) {
    for_each_tap(k, input, y, x, [&](const int32_t* pixel) {
      if (k.kind == KernelKind::MaxPool) {
        for (size_t c = 0; c < sums.size(); ++c) sums[c] = std::max<int64_t>(sums[c], pixel[c]);
      } else if (k.kind == KernelKind::MinPool) {
        for (size_t c = 0; c < sums.size(); ++c) sums[c] = std::min<int64_t>(sums[c], pixel[c]);
      } else if (k.kind == KernelKind::ReduceSum) {
        for (int64_t c = 0; c < input.extent.depth; ++c) sums[0] += pixel[c];
      } else {
        for (size_t c = 0; c < sums.size(); ++c) sums[c] += pixel[c];
      }
    });
    if (!divides) return;
    const int64_t count = inside(k.y, y, input.extent.height) * inside(k.x, x, input.extent.width);
    for (int64_t& sum : sums) sum = (sum + (sum < 0 ? -count : count) / 2) / count;
  };
  return produce_output(k, machine, compute, padding);
}

// The accumulator has the position of the first maximum above 16 bits that the output shifts away.
Result<> run_argmax(const Kernel& k, Machine& machine) {
  const Plane<int32_t> input = TRY(read_padded_ifm<int32_t>(k, INT32_MIN, machine));
  std::vector<int32_t> maxima(input.extent.depth);
  return produce_output(k, machine, [&](int64_t y, int64_t x, std::span<int64_t> sums) {
    std::ranges::fill(maxima, INT32_MIN);
    int64_t position = 0;
    for_each_tap(k, input, y, x, [&](const int32_t* pixel) {
      for (size_t c = 0; c < sums.size(); ++c) {
        if (pixel[c] <= maxima[c]) continue;
        maxima[c] = pixel[c];
        sums[c] = position << 16;
      }
      ++position;
    });
  });
}

// The two inputs on either side of an output, and their shares of the numerator.
struct Neighbours {
  std::array<int64_t, 2> positions;
  std::array<int64_t, 2> weights;
};

Neighbours neighbours(const Kernel& k, const ResizeAxis& axis, int64_t output, int64_t length) {
  // The offset is less than a pixel, so one more makes the position positive.
  const int64_t position = output * axis.denominator + axis.offset + axis.numerator;
  const int64_t after = position / axis.numerator;
  const int64_t part = position % axis.numerator;
  Neighbours result = {{std::clamp<int64_t>(after - 1, 0, length - 1), std::min(after, length - 1)},
                       {axis.numerator - part, part}};
  if (k.kind == KernelKind::Bilinear) return result;
  const int64_t later = 2 * part >= axis.numerator ? 1 : 0;
  result.weights = {1 - later, later};
  return result;
}

// The result has 16 bits of fraction.
Result<> run_resize(const Kernel& k, Machine& machine) {
  const Plane<int32_t> input = TRY(read_input<int32_t>(k, k.ifm, machine));
  return produce_output(k, machine, [&](int64_t y, int64_t x, std::span<int64_t> sums) {
    const Neighbours rows = neighbours(k, k.resize_y, y, input.extent.height);
    const Neighbours columns = neighbours(k, k.resize_x, x, input.extent.width);
    for (int corner = 0; corner < 4; ++corner) {
      const int32_t* pixel = input.pixel(rows.positions[corner / 2], columns.positions[corner % 2]);
      const int64_t weight = (rows.weights[corner / 2] * columns.weights[corner % 2]) << 16;
      for (size_t c = 0; c < sums.size(); ++c) sums[c] += pixel[c] * weight;
    }
  });
}

}  // namespace

Result<int64_t> simulation_cost(const Kernel& k) {
  constexpr int64_t kMaxElements = int64_t{1} << 28;
  constexpr int64_t kElementCost = 64;  // Of reading, writing or decoding one.
  const int64_t taps = int64_t{k.y.taps()} * k.x.taps();
  const bool across_depth = k.sums_channels();
  const int64_t per_output = taps * (across_depth ? k.ifm.extent.depth : 1);
  int64_t weights = 0;  // At most, with those that pad the stream.
  if (k.has_weights()) {
    const int64_t granule = k.microblock != nullptr ? 4 : 1;
    int64_t inputs = across_depth ? round_up(k.ifm.extent.depth, 32 * granule) : 4 * granule;
    // Part kernel first, a U85 pads the taps to tens.
    if (k.part_kernel && k.microblock != nullptr) {
      inputs = round_up(k.ifm.extent.depth, 16) * (taps < 10 ? 10 : 4);
    }
    weights = saturating_product(taps * inputs, round_up(k.computed().depth, 16 * granule));
  }
  const int64_t inputs = padded_extent(k).elements();
  const int64_t outputs = k.ofm.extent.elements();
  if (std::max({inputs, outputs, weights}) > kMaxElements) {
    return unsupported("the simulator takes at most {} inputs, outputs or weights per operation",
                       kMaxElements);
  }
  // These are held whole, in 64 bits.
  const bool holds_all =
      !is_written_by_rows(k) || k.accumulator_input != u85::AccumulatorInput::Reset;
  if (holds_all && outputs > kMaxElements / 4) {
    return unsupported(
        "the simulator takes at most {} outputs that are chained, reordered or accumulated",
        kMaxElements / 4);
  }
  const int64_t held = inputs + weights + (holds_all ? outputs : 0);
  TRY(check_limit(Limit::MemoryBytes, 8 * held, "the simulator needs up to {} bytes for it"));
  const int64_t tap_visits = outputs / k.computed().depth * taps;
  const int64_t products = outputs * per_output * (k.kind == KernelKind::Conv ? 1 : 8);
  return products + kElementCost * (inputs + outputs + weights + tap_visits);
}

Result<> run_kernel(const Kernel& kernel, Machine& machine) {
  if (kernel.is_elementwise()) return run_elementwise(kernel, machine);
  if (kernel.is_resize()) return run_resize(kernel, machine);
  if (kernel.kind == KernelKind::Conv) return run_conv(kernel, machine);
  if (kernel.kind == KernelKind::Depthwise) return run_depthwise(kernel, machine);
  if (kernel.kind == KernelKind::NullPool) {
    return produce_output(kernel, machine, [](int64_t, int64_t, std::span<int64_t>) {});
  }
  if (kernel.kind >= KernelKind::ArgmaxX) return run_argmax(kernel, machine);
  return run_pool(kernel, machine);
}

}  // namespace tosac::ethosu
