#include "ethosu/compiler/fast_encoder.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/result.h"
#include "base/sizes.h"

namespace tosac::ethosu {
namespace {

constexpr int64_t kWordBytes = 32;  // The header is one word.
constexpr int kMaxPalette = 16;
constexpr int kEntryBits = 9;
// Where the header's fields start, in bits.
constexpr size_t kIsRaw = 0;
constexpr size_t kHasSmallPalette = 1;
constexpr size_t kRawOffset = 104;
constexpr size_t kPalette = 112;

void put_field(std::span<uint8_t> header, size_t position, unsigned value) {
  for (; value != 0; value >>= 1, ++position) header[position / 8] |= (value & 1) << position % 8;
}

// In the order of their first use. It gives up at one more than a palette holds.
std::vector<int16_t> distinct_values(std::span<const int16_t> weights) {
  std::vector<int16_t> values;
  std::array<bool, 512> is_seen = {};
  for (const int16_t weight : weights) {
    if (is_seen.at(weight + 256)) continue;
    is_seen[weight + 256] = true;
    values.push_back(weight);
    if (values.size() > kMaxPalette) break;
  }
  return values;
}

}  // namespace

int fast_code_bits(int values) { return values <= 4 ? 2 : values <= kMaxPalette ? 4 : 8; }

int64_t fast_stream_bytes(int64_t weights, int code_bits) {
  return kWordBytes + ceil_div(weights * code_bits, 8 * kWordBytes) * kWordBytes;
}

std::vector<uint8_t> encode_fast(std::span<const int16_t> weights, bool is_sparse) {
  const std::vector<int16_t> values = distinct_values(weights);
  const int bits = is_sparse ? 8 : fast_code_bits(static_cast<int>(values.size()));
  std::vector<uint8_t> bytes(fast_stream_bytes(std::ssize(weights), bits));
  uint8_t* const codes = bytes.data() + kWordBytes;
  if (bits == 8) {
    const auto [lowest, highest] = std::ranges::minmax(weights);
    CHECK(highest - lowest <= UINT8_MAX);
    const int offset = std::clamp(0, INT8_MIN - lowest, INT8_MAX - highest);
    put_field(bytes, kIsRaw, 1);
    put_field(bytes, kRawOffset, static_cast<uint8_t>(offset));
    std::ranges::transform(weights, codes,
                           [&](int16_t weight) { return static_cast<uint8_t>(weight + offset); });
    return bytes;
  }
  put_field(bytes, kHasSmallPalette, bits == 2 ? 1 : 0);
  std::array<uint8_t, 512> code_of = {};
  for (uint8_t code = 0; const int16_t value : values) {
    put_field(bytes, kPalette + size_t{code} * kEntryBits,
              2 * std::abs(value) + (value < 0 ? 1 : 0));
    code_of[value + 256] = code++;
  }
  for (size_t i = 0; i < weights.size(); ++i) {
    codes[i * bits / 8] |= code_of[weights[i] + 256] << i * bits % 8;
  }
  return bytes;
}

}  // namespace tosac::ethosu
