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

struct Field {
  uint64_t value = 0;
  int bits = 0;
};

// Appends bits without a branch. As a local variable, it stays in registers.
class Cursor {
 public:
  Cursor(std::vector<uint8_t>& bytes, size_t size_bits)
      : bytes_(bytes), size_(size_bits / 8), pending_bits_(size_bits % 8) {
    make_room();
    pending_ = data_[size_] & ones(pending_bits_);
  }

  [[nodiscard]] size_t size_bits() const { return size_ * 8 + pending_bits_; }

  // By default for a header, or a chunk of each kind.
  void make_room(size_t bytes = 0) {
    const size_t needed = size_ + bytes + 128;
    if (needed > bytes_.size()) bytes_.resize(size_ + needed);
    data_ = bytes_.data();
  }

  // At most 56 bits.
  void put(uint64_t value, int bits) {
    static_assert(std::endian::native == std::endian::little);
    const uint64_t word = pending_ | value << pending_bits_;
    std::memcpy(data_ + size_, &word, sizeof(word));
    pending_bits_ += bits;
    size_ += pending_bits_ / 8;
    pending_ = word >> (pending_bits_ & ~7U);
    pending_bits_ %= 8;
  }
  void put(Field field) { put(field.value, field.bits); }

 private:
  std::vector<uint8_t>& bytes_;
  uint8_t* data_ = nullptr;
  size_t size_;
  uint64_t pending_ = 0;
  unsigned pending_bits_;
};

// One field of at most 16 bits for each symbol, and then zeros, to be taken in pieces. Packing all
// first spares each chunk a loop whose length cannot be predicted.
class Queue {
 public:
  template <typename T>
  Queue(std::vector<uint8_t>& space, std::span<const T> symbols, const auto& field_of) {
    Cursor out(space, 0);
    out.make_room(2 * symbols.size());
    for (; symbols.size() >= 3; symbols = symbols.subspan(3)) {
      const Field a = field_of(symbols[0]);
      const Field b = field_of(symbols[1]);
      const Field c = field_of(symbols[2]);
      out.put(a.value | (b.value | c.value << b.bits) << a.bits, a.bits + b.bits + c.bits);
    }
    for (const T symbol : symbols) out.put(field_of(symbol));
    out.put(0, 56);
    data_ = space.data();
  }

  // At most 56 bits.
  Field take(int bits) {
    uint64_t word = 0;
    std::memcpy(&word, data_ + taken_bits_ / 8, sizeof(word));
    const Field field = {word >> taken_bits_ % 8 & ((uint64_t{1} << bits) - 1), bits};
    taken_bits_ += bits;
    return field;
  }

 private:
  const uint8_t* data_ = nullptr;
  size_t taken_bits_ = 0;
};

template <typename T>
Queue remainders_of(std::vector<uint8_t>& space, std::span<const T> symbols, int bits) {
  return {space, bits == 0 ? symbols.first(0) : symbols,
          [bits](T symbol) { return Field{symbol & ones(bits), bits}; }};
}

// The quotients that one chunk holds, and how many symbols end in it. Their remainders follow the
// next chunk's quotients.
struct Chunk {
  Field flags;
  Field twos;
  int ended = 0;
};

// An index's quotient is a sum of cells of 0, 1 or 2, which ends at the first that is not 2, or at
// once if truncated. A flag says that a cell is not 0; a further bit then says that it is 2.
struct Cells {
  Field flags;
  Field twos;
};
constexpr auto kCells = [] {
  std::array<std::array<Cells, kMaxQuotient + 1>, 2> table;  // By whether it is truncated.
  for (int quotient = 0; quotient <= kMaxQuotient; ++quotient) {
    const int nonzero = (quotient + 1) / 2;
    table[0][quotient] = {{ones(nonzero), quotient / 2 + 1}, {ones(quotient / 2), nonzero}};
    table[1][quotient] = {{ones(nonzero), 1}, {ones(quotient / 2), nonzero}};
  }
  return table;
}();

// The processors that this is built for need not count bits.
constexpr auto kSetBits = [] {
  std::array<uint8_t, 1 << kCellsPerChunk> table{};
  for (size_t i = 1; i < table.size(); ++i) table[i] = table[i / 2] + i % 2;
  return table;
}();

class IndexChunks {
 public:
  IndexChunks(const Slice& slice, int remainder_bits, std::span<std::vector<uint8_t>> spaces)
      : size_(slice.indices.size()),
        coding_(slice.coding),
        remainder_bits_(remainder_bits),
        flags_(queue(slice, &Cells::flags, spaces[0])),
        twos_(queue(slice, &Cells::twos, spaces[1])) {}

  [[nodiscard]] size_t ended() const { return ended_; }

  Chunk next() {
    Chunk chunk = {.ended = remainder_bits_ > 5 ? 8 : kCellsPerChunk};
    if (coding_ != IndexCoding::Plain) {
      chunk.flags = flags_.take(kCellsPerChunk);
      chunk.twos = twos_.take(kSetBits[chunk.flags.value]);
      if (coding_ == IndexCoding::Rice) chunk.ended -= kSetBits[chunk.twos.value];
    }
    chunk.ended = std::min<size_t>(chunk.ended, size_ - ended_);
    ended_ += chunk.ended;
    return chunk;
  }

 private:
  static Queue queue(const Slice& slice, Field Cells::* part, std::vector<uint8_t>& space) {
    const Cells* cells = kCells[slice.coding == IndexCoding::TruncatedRice].data();
    const int shift = slice.remainder_bits;
    return {space, slice.coding == IndexCoding::Plain ? slice.indices.first(0) : slice.indices,
            [=](uint16_t index) { return cells[index >> shift].*part; }};
  }

  size_t size_;
  IndexCoding coding_;
  int remainder_bits_;
  Queue flags_;
  Queue twos_;
  size_t ended_ = 0;
};

// A run's quotient is so many ones and then a zero.
class RunChunks {
 public:
  RunChunks(std::span<const uint32_t> runs, int remainder_bits)
      : runs_(runs), remainder_bits_(remainder_bits) {}

  [[nodiscard]] size_t ended() const { return ended_; }

  Chunk next() {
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
    return {.flags = {flags, int(width)}, .ended = int(ended_ - first)};
  }

 private:
  std::span<const uint32_t> runs_;
  int remainder_bits_;
  size_t ended_ = 0;
  uint32_t ones_written_ = 0;  // Of the run that has not ended.
};

void put_header(const Alphabet& alphabet, const Slice& slice, Cursor& out) {
  out.put(slice.run_remainder_bits.value_or(kNoRuns), 3);
  out.put(slice.indices.size() - 1, 15);
  out.put(slice.coding == IndexCoding::Plain ? kPlainIndices : slice.remainder_bits, 3);
  out.put(slice.coding == IndexCoding::TruncatedRice, 1);
  out.put(slice.starts_alphabet, 1);
  if (!slice.starts_alphabet) return;
  out.put(alphabet.direct_offset, 5);
  out.put(alphabet.palette.empty() ? 0 : alphabet.palette.size() - 1, 5);
  out.put(alphabet.code_bits - 2, 3);
  for (const uint16_t code : alphabet.palette) out.put(code, alphabet.code_bits);
}

}  // namespace

int Alphabet::plain_bits() const {
  return palette.empty() ? code_bits : std::bit_width(palette.size() - 1);
}

void Writer::write(const Alphabet& alphabet, const Slice& slice) {
  Cursor out(bytes_, size_bits_);
  put_header(alphabet, slice, out);
  const int index_bits =
      slice.coding == IndexCoding::Plain ? alphabet.plain_bits() : slice.remainder_bits;
  const int run_bits = slice.run_remainder_bits.value_or(0);
  IndexChunks indices(slice, index_bits, spaces_);
  RunChunks runs(slice.runs, run_bits);
  Queue index_remainders = remainders_of(spaces_[2], slice.indices, index_bits);
  Queue run_remainders = remainders_of(spaces_[3], slice.runs, run_bits);
  int late_indices = 0;
  int late_runs = 0;
  for (bool more = true; more;) {
    // The decoder holds back whichever of the two is too far ahead.
    const bool index_turn =
        indices.ended() < slice.indices.size() &&
        (slice.runs.empty() || indices.ended() < runs.ended() + kMaxLeadOverRuns);
    const bool run_turn = runs.ended() < slice.runs.size() && runs.ended() <= indices.ended();
    const Chunk index_chunk = index_turn ? indices.next() : Chunk();
    const Chunk run_chunk = run_turn ? runs.next() : Chunk();
    const int late_bits = std::exchange(late_indices, index_chunk.ended) * index_bits;
    out.make_room();
    out.put(index_chunk.flags);
    out.put(run_chunk.flags);
    out.put(index_chunk.twos);
    out.put(index_remainders.take(late_bits / 2));
    out.put(index_remainders.take(late_bits - late_bits / 2));
    out.put(run_remainders.take(std::exchange(late_runs, run_chunk.ended) * run_bits));
    more = index_turn || run_turn;
  }
  size_bits_ = out.size_bits();
}

std::vector<uint8_t> Writer::finish() && {
  Cursor out(bytes_, size_bits_);
  // Three ones end the stream, and more of them pad it.
  out.put(ones(3), 3);
  while (out.size_bits() % 128 != 0) out.put(1, 1);
  bytes_.resize(out.size_bits() / 8);
  return std::move(bytes_);
}

}  // namespace tosac::ethosu::mlw
