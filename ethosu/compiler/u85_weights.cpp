#include "ethosu/compiler/u85_weights.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "base/result.h"
#include "base/sizes.h"
#include "ethosu/compiler/fast_encoder.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr int64_t kSubkernelPixels = 8;  // Along each axis, with the dilation.
constexpr int64_t kQuad = 4;             // The decoders take output channels so many at a time.
constexpr int64_t kNoTap = -1;
constexpr int64_t kRecordBytes = 10;
constexpr int64_t kRecordGranule = 16;

// The sizes of the loops in which the multipliers take their weights.
struct Loops {
  int64_t input_block = 1;
  int64_t input_group = 1;  // What one walk over a subkernel covers of a block.
  int64_t input_run = 1;    // An output's weights that lie side by side in a stream.
  int64_t taps_at_once = 1;
  int64_t idle_taps = 0;  // After each of those.
};

Loops loops_of(const Accelerator& npu, const Kernel& kernel, const WeightMode& mode) {
  const bool is_wide = kernel.input.element_bytes == 2;
  if (kernel.unit == Unit::Depthwise) {
    const int macs = npu.macs_per_core;
    return {.taps_at_once = 10, .idle_taps = macs > 512 ? 6 : macs == 512 || is_wide ? 2 : 0};
  }
  const int64_t block = input_block_depth(npu, kernel, mode);
  const int64_t run = mode.is_sparse ? 16 : 8;
  if (!mode.is_part_kernel) return {block, block, run};
  return {block, is_wide ? run : block, run, is_wide || mode.is_sparse ? 10 : 5};
}

// Taps that are a stride apart follow each other, in rows of alternating direction.
std::vector<int64_t> walk_subkernel(const Filter& filter, Range rows, Range columns,
                                    int64_t y_stride, int64_t x_stride) {
  std::vector<int64_t> taps;
  for (int64_t top = rows.begin; top < rows.begin + y_stride; ++top) {
    for (int64_t left = columns.begin; left < columns.begin + x_stride; ++left) {
      bool is_backwards = false;
      for (int64_t y = top; y < rows.end; y += y_stride, is_backwards = !is_backwards) {
        const int64_t row = std::ssize(taps);
        for (int64_t x = left; x < columns.end; x += x_stride) {
          taps.push_back(filter.index(0, y, x, 0));
        }
        if (is_backwards) std::reverse(taps.begin() + row, taps.end());
      }
    }
  }
  return taps;
}

// The taps of each subkernel, as positions in a filter's plane, with their padding.
std::vector<std::vector<int64_t>> subkernels_of(const Kernel& kernel, const Loops& loops) {
  const Filter& filter = *kernel.filter;
  const int64_t rows = kSubkernelPixels / kernel.y.dilation;
  const int64_t columns = kSubkernelPixels / kernel.x.dilation;
  const bool minds_strides = loops.taps_at_once > 1;
  const int64_t padded = loops.taps_at_once + loops.idle_taps;
  std::vector<std::vector<int64_t>> subkernels;
  for (int64_t left = 0; left < filter.width; left += columns) {
    for (int64_t top = 0; top < filter.height; top += rows) {
      const std::vector<int64_t> walk =
          walk_subkernel(filter, {top, std::min(top + rows, filter.height)},
                         {left, std::min(left + columns, filter.width)},
                         minds_strides ? kernel.y.stride : 1, minds_strides ? kernel.x.stride : 1);
      std::vector<int64_t>& taps =
          subkernels.emplace_back(ceil_div(std::ssize(walk), loops.taps_at_once) * padded, kNoTap);
      for (int64_t i = 0; i < std::ssize(walk); ++i) {
        taps[i / loops.taps_at_once * padded + i % loops.taps_at_once] = walk[i];
      }
    }
  }
  return subkernels;
}

class Traversal {
 public:
  Traversal(const Accelerator& npu, const Kernel& kernel, const WeightMode& mode)
      : filter_(*kernel.filter),
        loops_(loops_of(npu, kernel, mode)),
        subkernels_(subkernels_of(kernel, loops_)),
        microblock_(mode.microblock_depth),
        decoders_(npu.u85.weight_decoders),
        streams_(mode.is_fast ? 1 : decoders_) {
    CHECK(microblock_ > 0 && microblock_ % (kQuad * decoders_) == 0);
  }

  [[nodiscard]] int64_t streams() const { return streams_; }
  [[nodiscard]] int64_t count(int64_t outputs) const {
    int64_t taps = 0;
    for (const std::vector<int64_t>& subkernel : subkernels_) taps += std::ssize(subkernel);
    return round_up(outputs, microblock_) * taps * round_up(filter_.inputs, loops_.input_group);
  }

  // The weights in the runs that hold any of the filter's own.
  [[nodiscard]] int64_t count_in_use(int64_t outputs) const {
    return outputs * filter_.height * filter_.width * round_up(filter_.inputs, loops_.input_run);
  }
  // About how many stretches of padding lie between those.
  [[nodiscard]] int64_t gaps(int64_t outputs) const {
    const int64_t taps = filter_.height * filter_.width;
    const int64_t groups = ceil_div(filter_.inputs, loops_.input_group);
    const int64_t runs = ceil_div(filter_.inputs, loops_.input_run);
    const bool lacks_inputs = runs * loops_.input_run < groups * loops_.input_group;
    const bool lacks_taps = taps % loops_.taps_at_once + loops_.idle_taps > 0;
    const int64_t in_microblock = (lacks_inputs ? taps : 0) + (lacks_taps ? groups : 0);
    return ceil_div(outputs, microblock_) * decoders_ * in_microblock +
           (outputs % microblock_ == 0
                ? 0
                : taps * runs * std::min(decoders_, ceil_div(outputs, kQuad)));
  }

  std::vector<std::vector<int16_t>> run(Range outputs, int64_t block_depth) && {
    CHECK(block_depth % microblock_ == 0 || block_depth >= outputs.size());
    std::vector<std::vector<int16_t>> streams(streams_);
    for (std::vector<int16_t>& stream : streams) {
      stream.resize(count(outputs.size()) / streams_);
      ends_.push_back(stream.data());
    }
    // Each block starts with the inputs that the one before it ended with.
    const int64_t input_blocks = ceil_div(filter_.inputs, loops_.input_block);
    bool is_backwards = false;
    for (int64_t first = outputs.begin; first < outputs.end; first += block_depth) {
      for (int64_t i = 0; i < input_blocks; ++i) {
        add_block({first, std::min(first + block_depth, outputs.end)},
                  (is_backwards ? input_blocks - 1 - i : i) * loops_.input_block);
      }
      is_backwards = !is_backwards;
    }
    return streams;
  }

 private:
  void add_block(Range outputs, int64_t first_input) {
    const int64_t last_input = std::min(first_input + loops_.input_block, filter_.inputs);
    for (const std::vector<int64_t>& taps : subkernels_) {
      for (int64_t input = first_input; input < last_input; input += loops_.input_group) {
        for (int64_t output = outputs.begin; output < outputs.end; output += microblock_) {
          add_microblock({output, outputs.end}, taps, input);
        }
      }
    }
  }

  // The fast format has the decoders' shares in turn.
  void add_microblock(Range outputs, std::span<const int64_t> taps, int64_t first_input) {
    const size_t at_once = loops_.taps_at_once + loops_.idle_taps;
    for (; !taps.empty(); taps = taps.subspan(at_once)) {
      for (int64_t decoder = 0; decoder < decoders_; ++decoder) {
        int16_t*& end = ends_[decoder % streams_];
        for (const int64_t tap : taps.first(at_once)) {
          for (int64_t i = 0; i < loops_.input_group; i += loops_.input_run) {
            add_share(end, {outputs.begin + decoder * kQuad, outputs.end}, tap, first_input + i);
            end += microblock_ / decoders_ * loops_.input_run;
          }
        }
      }
    }
  }

  void add_share(int16_t* to, Range outputs, int64_t tap, int64_t input) const {
    const int64_t inputs = std::min(loops_.input_run, filter_.inputs - input);
    if (tap == kNoTap || inputs <= 0) return;
    for (int64_t i = 0; i < microblock_ / decoders_; ++i, to += loops_.input_run) {
      const int64_t output = outputs.begin + i / kQuad * kQuad * decoders_ + i % kQuad;
      if (output >= outputs.end) break;
      std::copy_n(&filter_.weights[filter_.index(output, 0, 0, input) + tap], inputs, to);
    }
  }

  const Filter& filter_;
  Loops loops_;
  std::vector<std::vector<int64_t>> subkernels_;
  int64_t microblock_;
  int64_t decoders_;
  int64_t streams_;
  std::vector<int16_t*> ends_;
};

bool has_two_zeros_in_four(std::span<const int16_t> weights, size_t inputs) {
  for (; !weights.empty(); weights = weights.subspan(inputs)) {
    for (size_t first = 0; first < inputs; first += 4) {
      const auto four = weights.subspan(first, std::min<size_t>(4, inputs - first));
      if (std::ssize(four) - std::ranges::count(four, 0) > 2) return false;
    }
  }
  return true;
}

int64_t record_bytes(const WeightMode& mode, int64_t outputs) {
  return round_up(outputs, std::max<int64_t>(kRecordGranule, mode.microblock_depth)) * kRecordBytes;
}

// Weights that count lie among `zeros`, with `gaps` long runs of `padding` zeros in all between.
double mlw_bits(double others, double bits_of_others, double zeros, double padding, double gaps) {
  constexpr double kGapBits = 64;  // Two slice headers.
  constexpr double kRiceLoss = 1.015;
  const auto information = [&](double count) {
    return count > 0 ? count * std::log2((others + zeros) / count) : 0;
  };
  const auto run_bits = [&](double count) {
    return others +
           std::min({count, others + count / 2, 2 * others + count / 4, 3 * others + count / 8});
  };
  const double values = others * bits_of_others * kRiceLoss;
  const double in_runs =
      std::min(run_bits(zeros + padding), run_bits(zeros) + padding / 8 + gaps * kGapBits);
  const double places =
      zeros * 8 > others ? zeros + others : information(zeros) + information(others);
  return values + std::min(in_runs, places + padding + gaps * kGapBits);
}

}  // namespace

int64_t input_block_depth(const Accelerator& npu, const Kernel& kernel, const WeightMode& mode) {
  if (mode.is_part_kernel) return 16;
  if (mode.is_sparse) return kernel.input.element_bytes == 1 ? 128 : 64;
  const bool is_deep_for_its_size = npu.macs_per_core <= 256 && mode.microblock_depth == 16;
  return kernel.input.element_bytes == 4 || is_deep_for_its_size ? 32 : 64;
}

FilterSummary summarize_filter(const Kernel& kernel) {
  const Filter& filter = *kernel.filter;
  const auto weights = std::span(filter.weights)
                           .subspan(filter.index(kernel.first_filter_output, 0, 0, 0),
                                    filter.index(kernel.output.extent.depth, 0, 0, 0));
  std::array<int64_t, 2 * kMaxWeight + 1> counts = {};
  for (const int16_t weight : weights) ++counts[weight + kMaxWeight];
  FilterSummary summary = {.weights = std::ssize(weights), .zeros = counts[kMaxWeight]};
  int64_t lowest = 0;
  int64_t highest = 0;
  for (int64_t value = -kMaxWeight; value <= kMaxWeight; ++value) {
    const auto count = static_cast<double>(counts[value + kMaxWeight]);
    if (value == 0 || count == 0) continue;
    const double share = count / static_cast<double>(summary.weights - summary.zeros);
    summary.bits_of_others -= share * std::log2(share);
    ++summary.other_values;
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  if (kernel.unit != Unit::Convolution) return summary;
  summary.can_be_fast = highest - lowest <= UINT8_MAX;
  summary.can_be_sparse =
      std::max(highest, -lowest) <= INT8_MAX && has_two_zeros_in_four(weights, filter.inputs);
  return summary;
}

WeightEstimate estimate_weights(const Accelerator& npu, const Kernel& kernel,
                                const FilterSummary& summary, const WeightMode& mode,
                                int64_t channels) {
  const Traversal traversal(npu, kernel, mode);
  const int64_t real = kernel.filter->index(channels, 0, 0, 0);
  WeightEstimate estimate = {.weights = traversal.count(channels),
                             .record_bytes = record_bytes(mode, channels)};
  const int64_t padding = estimate.weights - real;
  estimate.zeros = padding + summary.zeros * channels / kernel.output.extent.depth;
  if (mode.is_fast) {
    const int values = summary.other_values + (padding + summary.zeros > 0 ? 1 : 0);
    estimate.fast_bits = mode.is_sparse ? 8 : fast_code_bits(values);
    estimate.weight_bytes = fast_stream_bytes(estimate.weights, estimate.fast_bits);
    return estimate;
  }
  constexpr int64_t kStreamBytes = 20;  // A palette, and the padding at the end.
  const int64_t others = estimate.weights - estimate.zeros;
  const int64_t in_use = traversal.count_in_use(channels);
  const double bits = mlw_bits(double(others), summary.bits_of_others, double(in_use - others),
                               double(estimate.weights - in_use), double(traversal.gaps(channels)));
  estimate.weight_bytes = static_cast<int64_t>(bits / 8) + traversal.streams() * kStreamBytes;
  return estimate;
}

std::vector<std::vector<int16_t>> order_weights(const Accelerator& npu, const Kernel& kernel,
                                                const WeightMode& mode, Range outputs,
                                                int64_t block_depth) {
  return Traversal(npu, kernel, mode).run(outputs, block_depth);
}

bool fits_record(int64_t bias, Scale scale, bool has_48_bit_sums) {
  const int64_t limit = int64_t{1} << (has_48_bit_sums ? 47 : 31);
  return bias >= -limit && bias < limit && scale.multiplier >> (has_48_bit_sums ? 15 : 31) == 0 &&
         scale.shift >= 0 && scale.shift < 64;
}

std::vector<uint8_t> encode_records(const Filter& filter, const WeightMode& mode, Range outputs) {
  const int bias_bits = mode.has_48_bit_sums ? 48 : 32;
  std::vector<uint8_t> bytes;
  for (int64_t output = outputs.begin; output < outputs.end; ++output) {
    const Scale scale = filter.scales[output];
    CHECK(fits_record(filter.biases[output], scale, mode.has_48_bit_sums));
    const uint64_t bias = filter.biases[output] & ((int64_t{1} << bias_bits) - 1);
    append(bytes, bias | uint64_t{scale.multiplier} << bias_bits);
    append(bytes, static_cast<uint16_t>(scale.shift));
  }
  bytes.resize(record_bytes(mode, outputs.size()));
  return bytes;
}

}  // namespace tosac::ethosu::compiler
