#include "ethosu/simulator/u85_weights.h"

#include <algorithm>
#include <ranges>

#include "base/sizes.h"
#include "ethosu/simulator/mlw_decoder.h"

namespace tosac::ethosu {
namespace {

constexpr int kDealt = 4;  // Output channels that go to one decoder before the next has its turn.
constexpr int64_t kNoTap = -1;

// The shape in which the multipliers take their weights.
struct Feed {
  int decoders = 1;
  int outputs = 8;       // The microblock's depth.
  int block_inputs = 1;  // The input channels that the IFM RAM holds at once,
  int pass_inputs = 1;   // those that one pass over the taps uses,
  int run_inputs = 1;    // and those of one output that are next to each other in a stream.
  int round_taps = 1;    // A pass takes whole rounds of so many taps,
  int idle_taps = 0;     // each followed by so many more of zeros.
};

Feed feed_of(const Kernel& k, const Accelerator& accelerator) {
  const bool wide = k.ifm.type.bytes == 2;
  const int macs = accelerator.macs_per_core;
  Feed feed = {.decoders = accelerator.u85.weight_decoders, .outputs = k.microblock->depth};
  if (k.kind == KernelKind::Depthwise) {
    feed.round_taps = 10;
    if (macs > 256 || wide) feed.idle_taps = macs > 512 ? 6 : 2;
    return feed;
  }
  feed.run_inputs = k.sparse_weights ? 16 : 8;
  if (k.part_kernel) {
    feed.block_inputs = 16;
    feed.pass_inputs = wide ? feed.run_inputs : 16;
    feed.round_taps = wide || k.sparse_weights ? 10 : 5;
    return feed;
  }
  feed.block_inputs = k.sparse_weights && !wide ? 128 : 64;
  if (macs <= 256 && feed.outputs == 16 && !k.sparse_weights) feed.block_inputs = 32;
  feed.pass_inputs = feed.block_inputs;
  return feed;
}

// The taps of the sub-kernel at (top, left), as y * width + x. Those that a stride brings to the
// same pixels come together, and their rows run to and fro.
std::vector<int64_t> subkernel_taps(const Kernel& k, const Feed& feed, int top, int left) {
  const int bottom = std::min(top + k.subkernel / k.y.dilation, k.y.taps());
  const int right = std::min(left + k.subkernel / k.x.dilation, k.x.taps());
  const bool phased = feed.round_taps > 1;
  const int step_y = phased ? k.y.stride : 1;
  const int step_x = phased ? k.x.stride : 1;
  std::vector<int64_t> taps;
  for (int phase = 0; phase < step_y * step_x; ++phase) {
    bool backwards = false;
    for (int y = top + phase / step_x; y < bottom; y += step_y, backwards = !backwards) {
      const auto row_start = std::ssize(taps);
      for (int x = left + phase % step_x; x < right; x += step_x) {
        taps.push_back(int64_t{y} * k.x.taps() + x);
      }
      if (backwards) std::reverse(taps.begin() + row_start, taps.end());
    }
  }
  taps.resize(round_up(std::ssize(taps), feed.round_taps), kNoTap);
  return taps;
}

// The taps of each, round after round, with the idle ones. They go down before they go across.
std::vector<std::vector<int64_t>> subkernels(const Kernel& k, const Feed& feed) {
  std::vector<std::vector<int64_t>> all;
  for (int left = 0; left < k.x.taps(); left += k.subkernel / k.x.dilation) {
    for (int top = 0; top < k.y.taps(); top += k.subkernel / k.y.dilation) {
      const std::vector<int64_t> taps = subkernel_taps(k, feed, top, left);
      std::vector<int64_t>& rounds = all.emplace_back();
      for (auto tap = taps.begin(); tap != taps.end(); tap += feed.round_taps) {
        rounds.insert(rounds.end(), tap, tap + feed.round_taps);
        rounds.insert(rounds.end(), feed.idle_taps, kNoTap);
      }
    }
  }
  return all;
}

// Calls visit(first output, first input, taps) for each round, in the order of the streams.
template <typename Visit>
void for_each_round(const Kernel& k, const Feed& feed, Visit visit) {
  const int64_t outputs = k.computed().depth;
  const int64_t inputs = k.kind == KernelKind::Depthwise ? 1 : k.ifm.extent.depth;
  const auto pieces = subkernels(k, feed);
  const size_t round = feed.round_taps + feed.idle_taps;
  const auto visit_blocks = [&](int64_t first_output, int64_t first_input) {
    const int64_t last_output = std::min(first_output + k.block.depth, outputs);
    const int64_t last_input = std::min(first_input + feed.block_inputs, inputs);
    for (const std::span<const int64_t> rounds : pieces) {
      for (int64_t i = first_input; i < last_input; i += feed.pass_inputs) {
        for (int64_t o = first_output; o < last_output; o += feed.outputs) {
          for (size_t t = 0; t < rounds.size(); t += round) visit(o, i, rounds.subspan(t, round));
        }
      }
    }
  };
  // Each block of outputs starts with the block of inputs that the one before ended on.
  const int64_t input_blocks = ceil_div(inputs, feed.block_inputs);
  for (int64_t block = 0; block * k.block.depth < outputs; ++block) {
    for (int64_t n = 0; n < input_blocks; ++n) {
      visit_blocks(block * k.block.depth,
                   (block % 2 == 0 ? n : input_blocks - 1 - n) * feed.block_inputs);
    }
  }
}

// Calls visit(decoder, output, tap, first input) for each run of weights in a round. The fast
// format has the decoders' shares of a round one after another in its one stream.
template <typename Visit>
void for_each_run(const Feed& feed, std::span<const int64_t> taps, Visit visit) {
  const int share = feed.outputs / feed.decoders;
  for (int decoder = 0; decoder < feed.decoders; ++decoder) {
    for (const int64_t tap : taps) {
      for (int i = 0; i < feed.pass_inputs; i += feed.run_inputs) {
        for (int n = 0; n < share; ++n) {
          visit(decoder, (n / kDealt * feed.decoders + decoder) * kDealt + n % kDealt, tap, i);
        }
      }
    }
  }
}

// After a header of 32 bytes come codes of one size: bytes with an offset, or palette indices.
Result<std::vector<int16_t>> decode_fast(Bytes stream, size_t count) {
  constexpr size_t kHeaderBytes = 32;
  if (stream.size() < kHeaderBytes) return malformed("the fast weight stream has no header");
  if (stream[0] > 2 || std::ranges::max(stream.subspan(1, 12)) != 0) {
    return malformed("the fast weight stream's header sets a reserved bit");
  }
  constexpr int kCodeBits[] = {4, 8, 2};
  const int code_bits = kCodeBits[stream[0]];
  const size_t bytes = kHeaderBytes + (count * code_bits + 255) / 256 * 32;
  if (stream.size() != bytes) {
    return malformed("the fast weight stream has {} bytes, but {} weights take {}", stream.size(),
                     count, bytes);
  }
  std::array<int, 256> meanings = {};
  for (int code = 0; code < 1 << code_bits; ++code) {
    if (code_bits == 8) {
      meanings[code] = static_cast<int8_t>(code) - static_cast<int8_t>(stream[13]);
    } else {
      const int entry = load<uint16_t>(stream, 14 + code * 9 / 8) >> (code * 9 % 8) & 511;
      meanings[code] = (entry & 1) != 0 ? -(entry >> 1) : entry >> 1;
    }
  }
  std::vector<int16_t> weights(count);
  for (size_t i = 0; i < count; ++i) {
    const size_t bit = i * code_bits;
    const int code = stream[kHeaderBytes + bit / 8] >> (bit % 8) & ((1 << code_bits) - 1);
    weights[i] = static_cast<int16_t>(meanings[code]);
  }
  return weights;
}

Result<std::vector<int16_t>> decode_stream(const Kernel& k, const Range& range, size_t count,
                                           Regions& memory) {
  const Bytes stream = TRY(within("weights", memory.read(range)));
  std::vector<int16_t> values =
      TRY(k.fast_weights ? decode_fast(stream, count) : decode_mlw(stream, count));
  if (values.size() != count) {
    return malformed("the weight stream holds {} weights, but {} are needed", values.size(), count);
  }
  for (size_t i = 0; k.sparse_weights && i + 4 <= count; i += 4) {
    const std::span four = std::span(values).subspan(i, 4);
    if (std::ranges::count(four, 0) < 2 || std::ranges::min(four) < -127 ||
        std::ranges::max(four) > 127) {
      return malformed("the weights are not 2:4 sparse within -127 to 127");
    }
  }
  return values;
}

}  // namespace

Result<std::vector<int16_t>> read_u85_weights(const Kernel& k, const Accelerator& accelerator,
                                              Regions& memory) {
  const Feed feed = feed_of(k, accelerator);
  const int64_t outputs = k.computed().depth;
  if (k.block.depth < outputs && k.block.depth % feed.outputs != 0) {
    return malformed("a block of depth {} is not whole microblocks of depth {}", k.block.depth,
                     feed.outputs);
  }
  const bool depthwise = k.kind == KernelKind::Depthwise;
  const int64_t inputs = depthwise ? 1 : k.ifm.extent.depth;
  const int64_t area = int64_t{k.y.taps()} * k.x.taps();
  // Before any memory goes on a window that has no limit.
  constexpr int64_t kMostWeightsPerByte = 64;  // In a run of zeros, eight for each bit.
  int64_t bytes = 0;
  for (const CoreStreams& stream : k.streams) bytes += TRY(memory.read(stream.weights)).size();
  if (saturating_product(outputs * inputs, area) > kMostWeightsPerByte * bytes) {
    return malformed(
        "{} bytes are too few for the weights of a {}x{} window from {} channels to {}", bytes,
        k.y.taps(), k.x.taps(), inputs, outputs);
  }
  size_t count = 0;
  for_each_round(k, feed, [&](int64_t, int64_t, std::span<const int64_t> taps) {
    count += taps.size() * feed.outputs * feed.pass_inputs;
  });
  std::vector<std::vector<int16_t>> streams(k.streams.size());
  std::vector<const int16_t*> cursors(streams.size());
  for (size_t i = 0; i < streams.size(); ++i) {
    streams[i] = TRY(decode_stream(k, k.streams[i].weights, count / streams.size(), memory));
    cursors[i] = streams[i].data();
  }

  std::vector<int16_t> weights(outputs * area * inputs);
  bool stray = false;
  for_each_round(
      k, feed, [&](int64_t first_output, int64_t first_input, std::span<const int64_t> taps) {
        for_each_run(feed, taps, [&](int decoder, int output, int64_t tap, int input) {
          const int16_t*& next = cursors[k.fast_weights ? 0 : decoder];
          const int64_t o = first_output + output;
          const int64_t start = depthwise ? tap * outputs + o : (o * area + tap) * inputs;
          for (int64_t i = first_input + input; i < first_input + input + feed.run_inputs;
               ++i, ++next) {
            if (tap == kNoTap || o >= outputs || i >= inputs) {
              stray |= *next != 0;
            } else {
              weights[start + i] = *next;
            }
          }
        });
      });
  if (stray) return malformed("a weight that only pads the stream is not zero");
  return weights;
}

}  // namespace tosac::ethosu
