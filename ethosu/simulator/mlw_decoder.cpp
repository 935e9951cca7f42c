#include "ethosu/simulator/mlw_decoder.h"

#include <algorithm>
#include <array>
#include <bit>

namespace tosac::ethosu {
namespace {

constexpr int kNoZeroRuns = 6;
constexpr int kEndOfStream = 7;
constexpr int kUncompressed = 7;

// Least significant bit first. Past the end it gives zeros, which finish any slice.
class BitReader {
 public:
  explicit BitReader(Bytes bytes) : bytes_(bytes) {}

  int take(int count) {
    const size_t byte = position_ / 8;
    uint32_t window = 0;
    if (byte + 4 <= bytes_.size()) {
      std::memcpy(&window, bytes_.data() + byte, 4);
    } else if (byte < bytes_.size()) {
      std::memcpy(&window, bytes_.data() + byte, bytes_.size() - byte);
    }
    window >>= position_ % 8;
    position_ += count;
    return static_cast<int>(window & ((1U << count) - 1));
  }
  void align() { position_ = (position_ + 7) / 8 * 8; }
  [[nodiscard]] bool at_end() const { return position_ >= bytes_.size() * 8; }
  [[nodiscard]] bool overran() const { return position_ > bytes_.size() * 8; }

 private:
  Bytes bytes_;
  size_t position_ = 0;
};

struct Palette {
  std::array<int, 32> entries = {};
  int size = 0;
  int entry_bits = 0;
  int direct_offset = 0;
};

Palette read_palette(BitReader& bits) {
  Palette palette;
  palette.direct_offset = bits.take(5);
  palette.size = bits.take(5);
  if (palette.size > 0) ++palette.size;
  palette.entry_bits = bits.take(3) + 2;
  for (int i = 0; i < palette.size; ++i) palette.entries[i] = bits.take(palette.entry_bits);
  return palette;
}

// A slice's weight indices or its zero runs, as Golomb-Rice codes. Quotients come a chunk at a
// time, and their remainders one chunk later.
struct Lane {
  size_t wanted = 0;
  int remainder_bits = 0;
  std::vector<int64_t> values;
  size_t complete = 0;
  int64_t partial = 0;  // A quotient may span chunks.

  [[nodiscard]] bool hungry() const { return values.size() < wanted; }
  void end_quotient() { values.push_back(std::exchange(partial, 0)); }
  void add_remainders(BitReader& bits, size_t count) {
    for (; complete < std::min(count, wanted); ++complete) {
      values[complete] = (values[complete] << remainder_bits) + bits.take(remainder_bits);
    }
  }
};

struct Slice {
  Lane weights;
  Lane runs;
  bool uncompressed = false;
  bool truncated = false;  // No quotient is above 2.
};

void read_run_quotients(BitReader& bits, Lane& runs) {
  const int length = runs.remainder_bits < 3 ? 12 : 8;
  const int unary = bits.take(length);
  for (int i = 0; i < length; ++i) {
    if ((unary >> i & 1) != 0) {
      ++runs.partial;
    } else {
      runs.end_quotient();
    }
  }
}

// Each of a chunk's places holds 0, 1 or 2: a first bit, and where that is set a second.
void read_weight_quotients(BitReader& bits, Slice& slice, int first_bits) {
  const int places = slice.uncompressed && slice.weights.remainder_bits > 5 ? 8 : 12;
  int second_bits = bits.take(std::popcount(static_cast<unsigned>(first_bits)));
  for (int i = 0; i < places; ++i) {
    const int first = first_bits >> i & 1;
    const int digit = first + (first & second_bits);
    second_bits >>= first;
    slice.weights.partial += digit;
    if (digit < 2 || slice.truncated) slice.weights.end_quotient();
  }
}

void read_chunks(BitReader& bits, Slice& slice) {
  for (bool more = true; more;) {
    const size_t weights = slice.weights.values.size();
    const size_t runs = slice.runs.values.size();
    // Neither lane may get far ahead of the other.
    const bool take_weights =
        slice.weights.hungry() && (slice.runs.wanted == 0 || weights < runs + 8);
    const bool take_runs = slice.runs.hungry() && runs <= weights;
    const int first_bits = take_weights && !slice.uncompressed ? bits.take(12) : 0;
    if (take_runs) read_run_quotients(bits, slice.runs);
    if (take_weights) read_weight_quotients(bits, slice, first_bits);
    slice.weights.add_remainders(bits, weights);
    slice.runs.add_remainders(bits, runs);
    more = take_weights || take_runs;
  }
}

Result<> append_slice(const Slice& slice, const Palette& palette, size_t max_count,
                      std::vector<int16_t>& weights) {
  size_t count = slice.weights.wanted;
  for (size_t i = 0; i < slice.runs.complete; ++i) count += slice.runs.values[i];
  if (count > max_count - weights.size()) {
    return malformed("the weight stream holds more than {} weights", max_count);
  }
  size_t at = weights.size();
  weights.resize(at + count);
  size_t run = 0;
  // A slice with a new palette has a run before its first weight too.
  if (slice.runs.wanted > slice.weights.wanted) at += slice.runs.values[run++];
  for (size_t i = 0; i < slice.weights.wanted; ++i) {
    const int64_t index = slice.weights.values[i];
    const int64_t code = index < palette.size ? palette.entries[index]
                                              : index - palette.size + palette.direct_offset;
    if (std::max(index, code) > 511) return malformed("a weight does not fit in 9 bits");
    weights[at++] = static_cast<int16_t>((code & 1) != 0 ? -(code >> 1) : code >> 1);
    if (run < slice.runs.wanted) at += slice.runs.values[run++];
  }
  return {};
}

}  // namespace

Result<std::vector<int16_t>> decode_mlw(Bytes stream, size_t max_count) {
  BitReader bits(stream);
  std::vector<int16_t> weights;
  Palette palette;
  bool has_palette = false;
  bool had_runs = false;
  while (!bits.at_end()) {
    const int run_divisor = bits.take(3);
    if (run_divisor == kEndOfStream) {
      bits.align();
      has_palette = false;
      continue;
    }
    Slice slice;
    slice.weights.wanted = bits.take(15) + 1;
    const int weight_divisor = bits.take(3);
    slice.truncated = bits.take(1) != 0;
    const bool new_palette = bits.take(1) != 0;
    const bool has_runs = run_divisor != kNoZeroRuns;
    if (bits.overran()) break;
    if ((has_runs && run_divisor > 3) || weight_divisor == 6) {
      return malformed("a slice of the weight stream has a reserved divisor");
    }
    if (new_palette) {
      palette = read_palette(bits);
    } else if (!has_palette || has_runs != had_runs) {
      return malformed("a slice of the weight stream needs a new palette, but has none");
    }
    has_palette = true;
    had_runs = has_runs;

    slice.uncompressed = weight_divisor == kUncompressed;
    const int index_bits = palette.size > 0
                               ? std::bit_width(static_cast<unsigned>(palette.size - 1))
                               : palette.entry_bits;
    slice.weights.remainder_bits = slice.uncompressed ? index_bits : weight_divisor;
    if (has_runs) slice.runs = {slice.weights.wanted + (new_palette ? 1 : 0), run_divisor};
    read_chunks(bits, slice);
    if (bits.overran()) break;
    TRY(append_slice(slice, palette, max_count, weights));
  }
  if (bits.overran()) return malformed("the weight stream ends inside a slice");
  return weights;
}

}  // namespace tosac::ethosu
