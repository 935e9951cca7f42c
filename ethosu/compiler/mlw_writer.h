#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

// The syntax of an MLW stream. What to say in it is mlw_encoder.cpp's choice.
namespace tosac::ethosu::mlw {

// A weight's code is its magnitude, then its sign in bit 0.
inline constexpr int kCodes = 512;
inline constexpr int kMaxPalette = 32;
inline constexpr int kMaxDirectOffset = 31;
inline constexpr int kMaxQuotient = 31;
inline constexpr int kMaxTruncatedQuotient = 2;
inline constexpr size_t kMaxSliceSymbols = 32767;
inline constexpr int kSliceHeaderBits = 23;
inline constexpr int kAlphabetHeaderBits = 13;

// What the indices of the following slices mean: first the palette's codes, then every code from
// `direct_offset` on.
struct Alphabet {
  std::vector<uint16_t> palette;  // Never of one entry.
  int direct_offset = 0;
  int code_bits = 2;  // Of an entry, or without a palette of a plain index.

  // The width of an index in a plain slice.
  [[nodiscard]] int plain_bits() const;
};

enum class IndexCoding : uint8_t { Rice, TruncatedRice, Plain };

struct Slice {
  IndexCoding coding = IndexCoding::Plain;
  int remainder_bits = 0;                 // 0 to 5, unless plain.
  std::optional<int> run_remainder_bits;  // 0 to 3. All slices of an alphabet have runs, or none.
  bool starts_alphabet = false;
  std::span<const uint16_t> indices;
  // How many zeros follow each index. A slice that starts an alphabet also has a leading run.
  std::span<const uint32_t> runs;
};

class Writer {
 public:
  void write(const Alphabet& alphabet, const Slice& slice);
  std::vector<uint8_t> finish() &&;

 private:
  std::vector<uint8_t> bytes_;  // With room to spare.
  size_t size_bits_ = 0;
  std::array<std::vector<uint8_t>, 4> spaces_;  // Working space, kept from slice to slice.
};

}  // namespace tosac::ethosu::mlw
