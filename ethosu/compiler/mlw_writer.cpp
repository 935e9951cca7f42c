#include "ethosu/compiler/mlw_writer.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace tosac::ethosu::mlw {
namespace {

constexpr uint32_t kNoRuns = 6;
constexpr uint32_t kPlainIndices = 7;
constexpr int kCellsPerChunk = 12;
constexpr size_t kMaxLeadOverRuns = 8;

constexpr uint32_t ones(int count) { return (uint32_t{1} << count) - 1; }

// The quotients that one chunk holds, and the symbols that end in it, whose remainders follow the
// next chunk's quotients.
template <typename T>
struct Chunk {
  uint32_t flags = 0;
  int flag_bits = 0;
  uint32_t twos = 0;
  int two_bits = 0;
  std::span<const T> ended;
};

// An index's quotient is a sum of cells of 0, 1 or 2, which ends at the first that is not 2, or at
// once if truncated. A flag says that a cell is not 0; a further bit then says that it is 2.
class IndexChunks {
 public:
  IndexChunks(const Slice& slice, int remainder_bits)
      : indices_(slice.indices), coding_(slice.coding), remainder_bits_(remainder_bits) {}

  [[nodiscard]] size_t ended() const { return ended_; }

  Chunk<uint16_t> next() {
    const size_t first = ended_;
    Chunk<uint16_t> chunk;
    if (coding_ == IndexCoding::Plain) {
      ended_ = std::min(indices_.size(), ended_ + (remainder_bits_ > 5 ? 8 : kCellsPerChunk));
    } else {
      chunk = take_cells();
    }
    chunk.ended = indices_.subspan(first, ended_ - first);
    return chunk;
  }

 private:
  Chunk<uint16_t> take_cells() {
    const bool truncated = coding_ == IndexCoding::TruncatedRice;
    while (cells_ < kCellsPerChunk && started_ < indices_.size()) {
      const int quotient = indices_[started_++] >> remainder_bits_;
      const int nonzero_cells = (quotient + 1) / 2;
      flags_ |= ones(nonzero_cells) << cells_;
      twos_ |= ones(quotient / 2) << two_bits_;
      cells_ += truncated ? 1 : quotient / 2 + 1;
      two_bits_ += nonzero_cells;
    }
    ended_ = started_ - (cells_ > kCellsPerChunk ? 1 : 0);
    const uint32_t flags = flags_ & ones(kCellsPerChunk);
    const int two_bits = std::popcount(flags);
    const uint32_t twos = twos_ & ones(two_bits);
    flags_ >>= kCellsPerChunk;
    cells_ -= kCellsPerChunk;
    twos_ >>= two_bits;
    two_bits_ -= two_bits;
    return {.flags = flags, .flag_bits = kCellsPerChunk, .twos = twos, .two_bits = two_bits};
  }

  std::span<const uint16_t> indices_;
  IndexCoding coding_;
  int remainder_bits_;
  size_t started_ = 0;
  size_t ended_ = 0;
  uint32_t flags_ = 0;
  uint32_t twos_ = 0;
  int cells_ = 0;
  int two_bits_ = 0;
};

// A run's quotient is so many ones and then a zero.
class RunChunks {
 public:
  RunChunks(std::span<const uint32_t> runs, int remainder_bits)
      : runs_(runs), remainder_bits_(remainder_bits) {}

  [[nodiscard]] size_t ended() const { return ended_; }

  Chunk<uint32_t> next() {
    const uint32_t width = remainder_bits_ < 3 ? kCellsPerChunk : 8;
    const size_t first = ended_;
    uint32_t flags = 0;
    for (uint32_t used = 0; used < width && ended_ < runs_.size(); ++ended_) {
      const uint32_t left = (runs_[ended_] >> remainder_bits_) - ones_written_;
      const uint32_t room = width - used;
      flags |= ones(std::min(left, room)) << used;
      if (left >= room) {
        ones_written_ += room;
        break;
      }
      ones_written_ = 0;
      used += left + 1;
    }
    return {.flags = flags, .flag_bits = int(width), .ended = runs_.subspan(first, ended_ - first)};
  }

 private:
  std::span<const uint32_t> runs_;
  int remainder_bits_;
  size_t ended_ = 0;
  uint32_t ones_written_ = 0;  // Of the run that has not ended.
};

}  // namespace

int Alphabet::plain_bits() const {
  return palette.empty() ? code_bits : std::bit_width(palette.size() - 1);
}

inline void Writer::put(uint32_t value, int bits) {
  pending_ |= uint64_t{value} << pending_bits_;
  pending_bits_ += bits;
  if (pending_bits_ < 32) return;
  words_.push_back(uint32_t(pending_));
  pending_ >>= 32;
  pending_bits_ -= 32;
}

template <typename T>
void Writer::put_remainders(std::span<const T> symbols, int bits) {
  if (bits == 0) return;
  for (const T symbol : symbols) put(symbol & ones(bits), bits);
}

void Writer::put_header(const Alphabet& alphabet, const Slice& slice) {
  put(slice.run_remainder_bits.value_or(kNoRuns), 3);
  put(slice.indices.size() - 1, 15);
  put(slice.coding == IndexCoding::Plain ? kPlainIndices : slice.remainder_bits, 3);
  put(slice.coding == IndexCoding::TruncatedRice, 1);
  put(slice.starts_alphabet, 1);
  if (!slice.starts_alphabet) return;
  put(alphabet.direct_offset, 5);
  put(alphabet.palette.empty() ? 0 : alphabet.palette.size() - 1, 5);
  put(alphabet.code_bits - 2, 3);
  for (const uint16_t code : alphabet.palette) put(code, alphabet.code_bits);
}

void Writer::write(const Alphabet& alphabet, const Slice& slice) {
  put_header(alphabet, slice);
  const int index_bits =
      slice.coding == IndexCoding::Plain ? alphabet.plain_bits() : slice.remainder_bits;
  const int run_bits = slice.run_remainder_bits.value_or(0);
  IndexChunks indices(slice, index_bits);
  RunChunks runs(slice.runs, run_bits);
  std::span<const uint16_t> late_indices;
  std::span<const uint32_t> late_runs;
  for (bool more = true; more;) {
    // The decoder holds back whichever of the two is too far ahead.
    const bool index_turn =
        indices.ended() < slice.indices.size() &&
        (slice.runs.empty() || indices.ended() < runs.ended() + kMaxLeadOverRuns);
    const bool run_turn = runs.ended() < slice.runs.size() && runs.ended() <= indices.ended();
    const Chunk<uint16_t> index_chunk = index_turn ? indices.next() : Chunk<uint16_t>{};
    const Chunk<uint32_t> run_chunk = run_turn ? runs.next() : Chunk<uint32_t>{};
    put(index_chunk.flags, index_chunk.flag_bits);
    put(run_chunk.flags, run_chunk.flag_bits);
    put(index_chunk.twos, index_chunk.two_bits);
    put_remainders(std::exchange(late_indices, index_chunk.ended), index_bits);
    put_remainders(std::exchange(late_runs, run_chunk.ended), run_bits);
    more = index_turn || run_turn;
  }
}

std::vector<uint8_t> Writer::finish() && {
  // Three ones end the stream, and more of them pad it.
  put(ones(3), 3);
  while (pending_bits_ != 0 || words_.size() % 4 != 0) put(1, 1);
  static_assert(std::endian::native == std::endian::little);
  std::vector<uint8_t> bytes(words_.size() * sizeof(uint32_t));
  std::memcpy(bytes.data(), words_.data(), bytes.size());
  return bytes;
}

}  // namespace tosac::ethosu::mlw
