#include "ethosu/simulator/kernels.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "base/sizes.h"
#include "ethosu/simulator/weights.h"

namespace tosac::ethosu {
namespace {

__extension__ using Wide = __int128;

// `double_bit` is where double rounding rounds first.
int64_t scaled(int64_t value, Scale scale, RoundingRule rule) {
  const auto [rounding, double_bit] = rule;
  uint64_t nudge = (uint64_t{1} << scale.shift) >> 1;
  if (rounding == u85::Rounding::DoubleSymmetric && scale.shift > double_bit) {
    const uint64_t half = uint64_t{1} << (double_bit - 1);
    nudge = value < 0 ? nudge - half : nudge + half;
  }
  if (rounding == u85::Rounding::TowardZero)
    nudge = value < 0 ? (uint64_t{1} << scale.shift) - 1 : 0;
  const Wide result = (Wide{value} * int64_t{scale.multiplier} + nudge) >> (scale.shift & 63);
  const auto low = static_cast<int64_t>(result);
  // What does not fit must still saturate, and leave room for a zero point.
  if (low != result) return value < 0 ? INT64_MIN / 2 : INT64_MAX / 2;
  return std::clamp(low, INT64_MIN / 2, INT64_MAX / 2 + 1);
}

// Takes accumulators to memory: bias, scale, zero point, clamp and table.
class OutputStage {
 public:
  static Result<OutputStage> create(const Kernel& k, Regions& memory) {
    OutputStage stage(k, memory);
    if (k.has_records()) {
      stage.records_ = TRY(read_records(k, memory));
    } else {
      Scale scale = k.global_scale.value_or(Scale{});
      // With 32 bits in or out, an elementwise operation shifts and does not multiply.
      if (k.is_elementwise() && std::max(k.ifm.type.bytes, k.ofm.type.bytes) == 4) {
        scale.multiplier = 1;
      }
      if (k.kind == KernelKind::LeakyRelu) scale = {};
      stage.records_.assign(k.ofm.extent.depth, {0, scale});
    }
    if (k.table) {
      const Bytes table = TRY(within("table", memory.read(*k.table)));
      stage.table_.assign_range(table);
    }
    return stage;
  }

  // Of the next pixel. After the last of a row, that row is written.
  Result<> put(std::span<const int64_t> sums) {
    int32_t* values = row_.data() + filled_;
    const RoundingRule rounding = k_.rounding;
    const int64_t zero_point = k_.ofm.zero_point;
    uint64_t excess = 0;
    for (size_t c = 0; c < sums.size(); ++c) {
      excess |= static_cast<uint64_t>(sums[c] ^ (sums[c] >> 63));
      const int64_t value = scaled(sums[c] + records_[c].bias, records_[c].scale, rounding);
      values[c] = static_cast<int32_t>(std::clamp(value + zero_point, low_, high_));
    }
    const int bits = k_.accumulator == Accumulator::Int40 ? 40 : 32;
    if (!k_.is_elementwise() && excess >> (bits - 1) != 0) {
      return fail(Code::Undefined, "a sum overflows the {}-bit accumulator", bits);
    }
    filled_ += sums.size();
    if (filled_ < row_.size()) return {};
    filled_ = 0;
    if (!table_.empty()) {
      for (int32_t& value : row_) value = look_up(value);
    }
    return within("OFM", memory_.write_row(k_.ofm, y_++, row_));
  }

 private:
  OutputStage(const Kernel& k, Regions& memory)
      : k_(k),
        memory_(memory),
        seen_(k.forced_range.value_or(k.ofm.type)),
        row_(k.ofm.extent.width * k.ofm.extent.depth) {
    if (seen_.bytes == 4) return;
    low_ = std::clamp<int64_t>(k.activation_min, seen_.lowest(), seen_.highest());
    high_ = std::clamp<int64_t>(k.activation_max, low_, seen_.highest());
  }

  [[nodiscard]] int32_t look_up(int32_t value) const {
    const auto index = static_cast<size_t>(value - seen_.lowest());
    if (seen_.bytes == 1) {
      return k_.ofm.type.bytes == 1 ? table_[index] : load<int32_t>(table_, index * 4);
    }
    const int base = load<int16_t>(table_, index / 128 * 4);
    const int slope = load<int16_t>(table_, index / 128 * 4 + 2);
    return std::clamp(base + ((slope * static_cast<int>(index % 128) + 64) >> 7), -32768, 32767);
  }

  const Kernel& k_;
  Regions& memory_;
  ElementType seen_;
  // A 32-bit result is not clamped: it keeps its low bits.
  int64_t low_ = INT64_MIN;
  int64_t high_ = INT64_MAX;
  std::vector<Record> records_;
  std::vector<uint8_t> table_;
  std::vector<int32_t> row_;
  size_t filled_ = 0;
  int64_t y_ = 0;
};

// An input without its zero point, upscaled and padded.
template <typename T>
struct Plane {
  Extent extent;
  std::vector<T> values;

  // An axis of length 1 is broadcast.
  [[nodiscard]] const T* pixel(int64_t y, int64_t x) const {
    return &values[((extent.height == 1 ? 0 : y) * extent.width + (extent.width == 1 ? 0 : x)) *
                   extent.depth];
  }
};

Extent padded_extent(const Kernel& k) {
  return {k.y.reach(k.ofm.extent.height), k.x.reach(k.ofm.extent.width), k.ifm.extent.depth};
}

// Where a position of the padded input is stored, or -1 for padding and inserted zeros.
int64_t source_of(int64_t position, int64_t length, const Window& window, Upscale upscale) {
  if (position < window.pad_before || position >= length - window.pad_after) return -1;
  position -= window.pad_before;
  if (upscale == Upscale::None) return position;
  return upscale == Upscale::Zeros && position % 2 == 1 ? -1 : position / 2;
}

template <typename T>
Result<Plane<T>> read_plane(const Kernel& k, const FeatureMap& map, const Extent& extent, T padding,
                            Regions& memory) {
  Plane<T> plane = {extent, std::vector<T>(extent.elements(), padding)};
  std::vector<int32_t> row(map.extent.width * map.extent.depth);
  const int64_t zero_point = map.zero_point;
  for (int64_t y = 0; y < extent.height; ++y) {
    const int64_t from_y = source_of(y, extent.height, k.y, k.upscale);
    if (from_y < 0) continue;
    TRY(within(&map == &k.ifm ? "IFM" : "IFM2", memory.read_row(map, from_y, row)));
    for (int64_t x = 0; x < extent.width; ++x) {
      const int64_t from_x = source_of(x, extent.width, k.x, k.upscale);
      if (from_x < 0) continue;
      const int32_t* from = &row[from_x * extent.depth];
      T* to = &plane.values[(y * extent.width + x) * extent.depth];
      for (int64_t c = 0; c < extent.depth; ++c) to[c] = static_cast<T>(from[c] - zero_point);
    }
  }
  return plane;
}

// Calls fill(y, x, sums) for each output pixel.
template <typename Fill>
Result<> for_each_pixel(const Kernel& k, Regions& memory, Fill fill) {
  OutputStage stage = TRY(OutputStage::create(k, memory));
  std::vector<int64_t> sums(k.ofm.extent.depth);
  for (int64_t y = 0; y < k.ofm.extent.height; ++y) {
    for (int64_t x = 0; x < k.ofm.extent.width; ++x) {
      std::ranges::fill(sums, 0);
      fill(y, x, std::span(sums));
      TRY(stage.put(sums));
    }
  }
  return {};
}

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

Result<> run_conv(const Kernel& k, Regions& memory) {
  const std::vector<int16_t> weights = TRY(read_weights(k, memory));
  const Plane<int16_t> input = TRY(read_plane<int16_t>(k, k.ifm, padded_extent(k), 0, memory));
  std::vector<int16_t> patch(weights.size() / k.ofm.extent.depth);
  const size_t chunk = k.ifm.type.bytes == 1 ? 32768 : 256;
  return for_each_pixel(k, memory, [&](int64_t y, int64_t x, std::span<int64_t> sums) {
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

Result<> run_depthwise(const Kernel& k, Regions& memory) {
  const std::vector<int16_t> weights = TRY(read_weights(k, memory));
  const Plane<int16_t> input = TRY(read_plane<int16_t>(k, k.ifm, padded_extent(k), 0, memory));
  return for_each_pixel(k, memory, [&](int64_t y, int64_t x, std::span<int64_t> sums) {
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

Result<> run_pool(const Kernel& k, Regions& memory) {
  const int32_t padding = k.kind == KernelKind::MaxPool ? INT32_MIN : 0;
  const Plane<int32_t> input = TRY(read_plane(k, k.ifm, padded_extent(k), padding, memory));
  return for_each_pixel(k, memory, [&](int64_t y, int64_t x, std::span<int64_t> sums) {
    std::ranges::fill(sums, padding);
    for_each_tap(k, input, y, x, [&](const int32_t* pixel) {
      if (k.kind == KernelKind::MaxPool) {
        for (size_t c = 0; c < sums.size(); ++c) sums[c] = std::max<int64_t>(sums[c], pixel[c]);
      } else if (k.kind == KernelKind::AveragePool) {
        for (size_t c = 0; c < sums.size(); ++c) sums[c] += pixel[c];
      } else {
        for (int64_t c = 0; c < input.extent.depth; ++c) sums[0] += pixel[c];
      }
    });
    if (k.kind != KernelKind::AveragePool || !k.is_padded()) return;
    // With padding, the hardware divides by itself.
    const int64_t count = inside(k.y, y, input.extent.height) * inside(k.x, x, input.extent.width);
    for (int64_t& sum : sums) sum = (sum + (sum < 0 ? -count : count) / 2) / count;
  });
}

// One operand is scaled as if first shifted left by `headroom`; the other by a half of that.
void scale_operands(const Kernel& k, int64_t& a, int64_t& b) {
  if (k.operand_scaling == OperandScaling::Both16) {
    a *= k.opa_scale.multiplier & 0xFFFF;
    b *= k.opb_scale.multiplier;
    return;
  }
  const int headroom = k.ifm.type.bytes == 1 ? 20 : 15;
  const bool first = k.operand_scaling == OperandScaling::First32;
  (first ? a : b) = scaled(first ? a : b, k.opa_scale, {k.operand_rounding, 31 - headroom});
  (first ? b : a) <<= headroom - 1;
}

// Sets `bad_count` for a shift by less than 0 or by too much.
int64_t combine(const Kernel& k, int64_t a, int64_t b, bool& bad_count) {
  switch (k.kind) {
    case KernelKind::Mul: return a * b;
    case KernelKind::Add: scale_operands(k, a, b); return a + b;
    case KernelKind::Sub: scale_operands(k, a, b); return a - b;
    case KernelKind::Min: return std::min(a, b);
    case KernelKind::Max: return std::max(a, b);
    case KernelKind::LeakyRelu:
      return a >= 0 ? a : scaled(a, k.global_scale.value_or(Scale{}), k.rounding);
    case KernelKind::Abs: return std::abs(a);
    case KernelKind::Clz: return std::countl_zero(static_cast<uint32_t>(a));
    case KernelKind::Shr:
      bad_count |= b < 0 || b > 63;
      return scaled(a, {1, static_cast<int>(b & 63)}, k.rounding);
    case KernelKind::Shl: bad_count |= b < 0 || b > 31; return a << (b & 31);
    default: break;
  }
  check_failed("not elementwise");
}

Result<> run_elementwise(const Kernel& k, Regions& memory) {
  Plane<int32_t> first = TRY(read_plane<int32_t>(k, k.ifm, k.ifm.extent, 0, memory));
  Plane<int32_t> second = {.values = {0}};
  if (k.ifm2 && !k.reads_ifm2()) {
    second.values = {k.ifm2->scalar - k.ifm2->zero_point};
  } else if (k.ifm2) {
    second = TRY(read_plane<int32_t>(k, *k.ifm2, k.ifm2->extent, 0, memory));
  }
  if (k.reversed) std::swap(first, second);
  const size_t a_step = first.extent.depth == 1 ? 0 : 1;
  const size_t b_step = second.extent.depth == 1 ? 0 : 1;
  bool bad_count = false;
  TRY(for_each_pixel(k, memory, [&](int64_t y, int64_t x, std::span<int64_t> results) {
    const int32_t* a = first.pixel(y, x);
    const int32_t* b = second.pixel(y, x);
    for (size_t c = 0; c < results.size(); ++c) {
      results[c] = combine(k, a[c * a_step], b[c * b_step], bad_count);
    }
  }));
  if (bad_count) return fail(Code::Undefined, "a shift count is negative or too large");
  return {};
}

}  // namespace

Result<int64_t> simulation_cost(const Kernel& k) {
  constexpr int64_t kMaxElements = int64_t{1} << 28;
  constexpr int64_t kElementCost = 64;  // Of reading, writing or decoding one.
  const int64_t taps = int64_t{k.y.taps()} * k.x.taps();
  const bool across_depth = k.kind == KernelKind::Conv || k.kind == KernelKind::ReduceSum;
  const int64_t per_output = taps * (across_depth ? k.ifm.extent.depth : 1);
  int64_t weights = 0;  // At most, with those that pad the stream.
  if (k.has_weights()) {
    const int64_t inputs = across_depth ? round_up(k.ifm.extent.depth, 32) : 4;
    weights = saturating_product(taps * inputs, round_up(k.ofm.extent.depth, 16));
  }
  const int64_t inputs = padded_extent(k).elements();
  const int64_t outputs = k.ofm.extent.elements();
  if (std::max({inputs, outputs, weights}) > kMaxElements) {
    return unsupported("the simulator takes at most {} inputs, outputs or weights per operation",
                       kMaxElements);
  }
  const int64_t tap_visits = outputs / k.ofm.extent.depth * taps;
  const int64_t products = outputs * per_output * (k.kind == KernelKind::Conv ? 1 : 8);
  return products + kElementCost * (inputs + outputs + weights + tap_visits);
}

Result<> run_kernel(const Kernel& kernel, Regions& memory) {
  if (kernel.kind == KernelKind::Conv) return run_conv(kernel, memory);
  if (kernel.kind == KernelKind::Depthwise) return run_depthwise(kernel, memory);
  return kernel.is_elementwise() ? run_elementwise(kernel, memory) : run_pool(kernel, memory);
}

}  // namespace tosac::ethosu
