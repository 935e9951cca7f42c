#include "ethosu/compiler/weights.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/sizes.h"
#include "ethosu/compiler/blocks.h"
#include "ethosu/compiler/fast_encoder.h"
#include "ethosu/compiler/mlw_encoder.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr int64_t kGroup = 8;  // Outputs, and inputs, that the multipliers take together.
constexpr int64_t kNoTap = -1;

// The taps of each subkernel, as positions in a filter's plane, padded to a whole number of steps.
std::vector<std::vector<int64_t>> subkernels_of(const Kernel& kernel) {
  const Filter& filter = *kernel.filter;
  const int64_t at_once = kernel.unit == Unit::Depthwise ? 4
                          : is_part_kernel(kernel)       ? 4 / kernel.input.element_bytes
                                                         : 1;
  const int64_t rows = kSubkernelSpan / kernel.y.dilation;
  const int64_t columns = kSubkernelSpan / kernel.x.dilation;
  std::vector<std::vector<int64_t>> subkernels;
  for (int64_t top = 0; top < filter.height; top += rows) {
    for (int64_t left = 0; left < filter.width; left += columns) {
      std::vector<int64_t>& taps = subkernels.emplace_back();
      for (int64_t y = top; y < std::min(top + rows, filter.height); ++y) {
        for (int64_t x = left; x < std::min(left + columns, filter.width); ++x) {
          taps.push_back(filter.index(0, y, x, 0));
        }
      }
      taps.resize(round_up(std::ssize(taps), at_once), kNoTap);
    }
  }
  return subkernels;
}

// Writes weights in the order that one core uses them.
class Traversal {
 public:
  explicit Traversal(const Kernel& kernel)
      : filter_(*kernel.filter),
        subkernels_(subkernels_of(kernel)),
        inputs_at_once_(kernel.unit == Unit::Depthwise ? 1 : kGroup),
        takes_taps_first_(kernel.unit == Unit::Depthwise || is_part_kernel(kernel)),
        input_block_(takes_taps_first_ || kernel.input.element_bytes == 2 ? 16 : 32) {}

  void add_block(std::span<const int64_t> outputs) {
    for (int64_t first = 0; first < filter_.inputs; first += input_block_) {
      for (const std::vector<int64_t>& taps : subkernels_) {
        if (!takes_taps_first_) {
          add_pass(outputs, taps, {first, first + input_block_});
          continue;
        }
        for (int64_t input = first; input < std::min(first + input_block_, filter_.inputs);
             input += kGroup) {
          add_pass(outputs, taps, {input, input + kGroup});
        }
      }
    }
  }

  std::vector<int16_t> stream;

 private:
  void add_pass(std::span<const int64_t> outputs, std::span<const int64_t> taps, Range inputs) {
    for (size_t first = 0; first < outputs.size(); first += kGroup) {
      const auto group = outputs.subspan(first, std::min<size_t>(kGroup, outputs.size() - first));
      for (const int64_t tap : taps) {
        for (int64_t input = inputs.begin; input < inputs.end; input += kGroup)
          add_step(group, tap, input);
      }
    }
  }

  void add_step(std::span<const int64_t> outputs, int64_t tap, int64_t input) {
    size_t at = stream.size();
    stream.resize(at + kGroup * inputs_at_once_);
    const int64_t count = std::min(inputs_at_once_, filter_.inputs - input);
    if (tap == kNoTap || count <= 0) return;
    for (const int64_t output : outputs) {
      std::copy_n(&filter_.weights[filter_.index(output, 0, 0, input) + tap], count, &stream[at]);
      at += inputs_at_once_;
    }
  }

  const Filter& filter_;
  std::vector<std::vector<int64_t>> subkernels_;
  int64_t inputs_at_once_;
  bool takes_taps_first_;
  int64_t input_block_;
};

// A bias of 40 bits, a multiplier of 32 and a shift of 6.
void append_record(std::vector<uint8_t>& bytes, int64_t bias, Scale scale) {
  append(bytes, static_cast<uint32_t>(bias));
  append(bytes, static_cast<uint8_t>(bias >> 32));
  append(bytes, scale.multiplier);
  append(bytes, static_cast<uint8_t>(scale.shift));
}

// The cores take the output channels in turn.
EncodedWeights encode_slice(const Accelerator& npu, const Kernel& kernel, Range channels,
                            int64_t block_depth) {
  const Filter& filter = *kernel.filter;
  std::vector<uint8_t> bytes;
  std::vector<EncodedWeights::Core> cores(npu.cores);
  for (int64_t core = 0; core < std::min<int64_t>(npu.cores, channels.size()); ++core) {
    const int64_t start = std::ssize(bytes);
    Traversal traversal(kernel);
    for (int64_t block = channels.begin; block < channels.end; block += block_depth) {
      std::vector<int64_t> outputs;
      for (int64_t output = block + core; output < std::min(block + block_depth, channels.end);
           output += npu.cores) {
        outputs.push_back(output);
        append_record(bytes, filter.biases[output], filter.scales[output]);
      }
      traversal.add_block(outputs);
    }
    bytes.resize(round_up(std::ssize(bytes), kAlignment));
    const int64_t middle = std::ssize(bytes);
    bytes.append_range(encode_mlw(traversal.stream));
    cores[core] = {{start, middle}, {middle, std::ssize(bytes)}};
  }
  return {SharedBytes(std::move(bytes)), std::move(cores)};
}

EncodedWeights encode_u85_slice(const Accelerator& npu, const Kernel& kernel, Range channels,
                                int64_t block_depth, const WeightMode& mode) {
  std::vector<uint8_t> bytes = encode_records(*kernel.filter, mode, channels);
  const Range records = {0, std::ssize(bytes)};
  std::vector<EncodedWeights::Core> streams;
  for (const std::vector<int16_t>& weights :
       order_weights(npu, kernel, mode, channels, block_depth)) {
    const int64_t start = std::ssize(bytes);
    bytes.append_range(mode.is_fast ? encode_fast(weights, mode.is_sparse) : encode_mlw(weights));
    streams.push_back({streams.empty() ? records : Range(), {start, std::ssize(bytes)}});
  }
  return {SharedBytes(std::move(bytes)), std::move(streams)};
}

}  // namespace

std::vector<EncodedWeights> WeightEncoder::encode(std::span<const WeightSlice> slices) {
  std::vector<const EncodedWeights*> results;
  std::vector<std::pair<const Kernel*, decltype(known_)::iterator>> missing;
  for (const auto& [index, channels, block_depth, mode] : slices) {
    const Kernel& kernel = network_.kernels[index];
    const int64_t first = kernel.first_filter_output;
    const auto [entry, is_new] =
        known_.try_emplace({kernel.filter.get(),
                            {first + channels.begin, first + channels.end},
                            block_depth,
                            mode,
                            {kernel.y.stride, kernel.x.stride, kernel.y.dilation, kernel.x.dilation,
                             kernel.input.element_bytes}});
    if (is_new) missing.emplace_back(&kernel, entry);
    results.push_back(&entry->second);
  }
  parallel_for(missing.size(), [&](size_t i) {
    const auto& [kernel, entry] = missing[i];
    const Key& key = entry->first;
    entry->second = npu_.is_u85()
                        ? encode_u85_slice(npu_, *kernel, key.outputs, key.block_depth, key.mode)
                        : encode_slice(npu_, *kernel, key.outputs, key.block_depth);
  });

  std::vector<EncodedWeights> encoded;
  encoded.reserve(results.size());
  for (const EncodedWeights* result : results) encoded.push_back(*result);
  return encoded;
}

}  // namespace tosac::ethosu::compiler
