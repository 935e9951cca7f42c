#include "ethosu/simulator/weights.h"

#include <algorithm>

#include "base/sizes.h"
#include "ethosu/simulator/mlw_decoder.h"
#include "ethosu/simulator/u85_weights.h"

namespace tosac::ethosu {
namespace {

constexpr int kGroup = 8;  // Channels that the multipliers take at once, in and out.
constexpr int64_t kRecordBytes = 10;

struct Tap {
  int y = 0;
  int x = 0;
  bool is_padding = false;
};

// The hardware works through a large kernel in pieces of at most 8x8 input pixels.
std::vector<std::vector<Tap>> subkernels(const Kernel& k) {
  int multiple = 1;
  if (k.part_kernel) multiple = k.ifm.type.bytes == 2 ? 2 : 4;
  if (k.kind == KernelKind::Depthwise) multiple = 4;
  const int height = k.subkernel / k.y.dilation;
  const int width = k.subkernel / k.x.dilation;
  std::vector<std::vector<Tap>> pieces;
  for (int top = 0; top < k.y.taps(); top += height) {
    for (int left = 0; left < k.x.taps(); left += width) {
      std::vector<Tap>& taps = pieces.emplace_back();
      for (int y = top; y < std::min(top + height, k.y.taps()); ++y) {
        for (int x = left; x < std::min(left + width, k.x.taps()); ++x) taps.push_back({y, x});
      }
      taps.resize(round_up(std::ssize(taps), multiple), {.is_padding = true});
    }
  }
  return pieces;
}

// Calls visit(first output, tap, first input) for each group of weights in a core's stream: eight
// outputs, each with eight inputs or, if depthwise, one. Outputs count this core's channels only.
template <typename Visit>
void for_each_group(const Kernel& k, int64_t outputs, int64_t block_outputs, Visit visit) {
  const bool depthwise = k.kind == KernelKind::Depthwise;
  const int64_t inputs = depthwise ? 1 : k.ifm.extent.depth;
  const int64_t block_inputs = k.part_kernel || k.ifm.type.bytes == 2 ? 16 : 32;
  // Depth first, a tap takes a whole block of inputs, however few of them exist.
  const int64_t tap_inputs = k.part_kernel || depthwise ? kGroup : block_inputs;
  const std::vector<std::vector<Tap>> pieces = subkernels(k);

  const auto visit_piece = [&](const std::vector<Tap>& taps, int64_t block, int64_t first_input) {
    for (int64_t o = block; o < std::min(block + block_outputs, outputs); o += kGroup) {
      for (const Tap& tap : taps) {
        for (int64_t i = 0; i < tap_inputs; i += kGroup) visit(o, tap, first_input + i);
      }
    }
  };
  for (int64_t block = 0; block < outputs; block += block_outputs) {
    for (int64_t first = 0; first < inputs; first += block_inputs) {
      for (const std::vector<Tap>& taps : pieces) {
        for (int64_t i = first; i < std::min(first + block_inputs, inputs); i += tap_inputs) {
          visit_piece(taps, block, i);
        }
      }
    }
  }
}

// Of `count` channels dealt to the cores in turn.
int64_t share(int64_t count, const Kernel& k, int core) { return ceil_div(count - core, k.cores); }

Result<> place_weights(const Kernel& k, int core, Bytes stream, std::span<int16_t> weights) {
  const bool depthwise = k.kind == KernelKind::Depthwise;
  const int64_t outputs = share(k.ofm.extent.depth, k, core);
  const int64_t block_outputs = share(k.block.depth, k, core);
  if (block_outputs < outputs && (block_outputs == 0 || block_outputs % kGroup != 0)) {
    return malformed("a block of depth {} does not give each core whole groups of 8 channels",
                     k.block.depth);
  }
  const int64_t inputs = depthwise ? 1 : k.ifm.extent.depth;
  const int group_inputs = depthwise ? 1 : kGroup;
  size_t count = 0;
  for_each_group(k, outputs, block_outputs,
                 [&](int64_t, const Tap&, int64_t) { count += kGroup * group_inputs; });
  const std::vector<int16_t> values = TRY(decode_mlw(stream, count));
  if (values.size() != count) {
    return malformed("the weight stream holds {} weights, but {} are needed", values.size(), count);
  }

  const int64_t taps = int64_t{k.y.taps()} * k.x.taps();
  const int16_t* next = values.data();
  bool stray = false;
  for_each_group(k, outputs, block_outputs, [&](int64_t output, const Tap& tap, int64_t input) {
    const int64_t position = int64_t{tap.y} * k.x.taps() + tap.x;
    for (int64_t o = output; o < output + kGroup; ++o) {
      const int64_t channel = o * k.cores + core;
      const int64_t start = depthwise ? position * k.ofm.extent.depth + channel
                                      : (channel * taps + position) * inputs;
      for (int64_t i = input; i < input + group_inputs; ++i, ++next) {
        if (tap.is_padding || o >= outputs || i >= inputs) {
          stray |= *next != 0;
        } else {
          weights[start + i] = *next;
        }
      }
    }
  });
  if (stray) return malformed("a weight that only pads the stream is not zero");
  return {};
}

Result<Record> parse_record(const Kernel& k, Bytes bytes) {
  const bool u85 = k.microblock != nullptr;
  const int shift = u85 ? load<uint16_t>(bytes, 8) : bytes[9];
  if (shift > 63) return malformed("a scale record has the shift {}", shift);
  if (!u85) return Record{(load<int64_t>(bytes, 0) << 24) >> 24, {load<uint32_t>(bytes, 5), shift}};
  if (bytes[7] > 127) return malformed("a scale record has a negative multiplier");
  if (k.accumulator == Accumulator::Int32) {
    return Record{load<int32_t>(bytes, 0), {load<uint32_t>(bytes, 4), shift}};
  }
  return Record{(load<int64_t>(bytes, 0) << 16) >> 16, {load<uint16_t>(bytes, 6), shift}};
}

}  // namespace

Result<std::vector<int16_t>> read_weights(const Kernel& kernel, const Accelerator& accelerator,
                                          Regions& memory) {
  if (accelerator.is_u85()) return read_u85_weights(kernel, accelerator, memory);
  const int64_t inputs = kernel.kind == KernelKind::Depthwise ? 1 : kernel.ifm.extent.depth;
  std::vector<int16_t> weights(kernel.ofm.extent.depth * kernel.y.taps() * kernel.x.taps() *
                               inputs);
  for (int core = 0; core < std::ssize(kernel.streams); ++core) {
    const Bytes stream = TRY(within("weights", memory.read(kernel.streams[core].weights)));
    TRY(place_weights(kernel, core, stream, weights));
  }
  return weights;
}

Result<std::vector<Record>> read_records(const Kernel& kernel, Regions& memory) {
  std::vector<Record> records(kernel.computed().depth);
  for (int core = 0; core < std::min<int64_t>(kernel.cores, std::ssize(kernel.streams)); ++core) {
    const Bytes bytes = TRY(within("scales", memory.read(kernel.streams[core].scales)));
    const int64_t count = share(std::ssize(records), kernel, core);
    if (std::ssize(bytes) < count * kRecordBytes) {
      return malformed("{} bytes of scales are too few for {} channels", bytes.size(), count);
    }
    for (int64_t i = 0; i < count; ++i) {
      records[i * kernel.cores + core] =
          TRY(parse_record(kernel, bytes.subspan(i * kRecordBytes, kRecordBytes)));
    }
  }
  return records;
}

}  // namespace tosac::ethosu
