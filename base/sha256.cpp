#include "base/sha256.h"

#include <fmt/ranges.h>

#include <array>
#include <tuple>

#ifdef __x86_64__
#include <immintrin.h>
#endif

// FIPS 180-4.
namespace tosac {
namespace {

constexpr size_t kBlockBytes = 64;
using State = std::array<uint32_t, 8>;

// The first 32 bits after the point of the square or cube roots of the first primes.
template <size_t Count>
consteval std::array<uint32_t, Count> root_fractions(int degree) {
  std::array<uint32_t, Count> fractions{};
  uint32_t prime = 1;
  for (uint32_t& fraction : fractions) {
    for (uint32_t divisor = 0; divisor != prime;) {
      ++prime;
      for (divisor = 2; prime % divisor != 0;) ++divisor;
    }
    __uint128_t root = 0;
    for (int bit = 35; bit >= 0; --bit) {
      const __uint128_t trial = root | __uint128_t{1} << bit;
      if (trial * trial * (degree == 3 ? trial : 1) <= __uint128_t{prime} << 32 * degree)
        root = trial;
    }
    fraction = static_cast<uint32_t>(root);
  }
  return fractions;
}

constexpr auto kRoundConstants = root_fractions<64>(3);

void compress(State& state, const uint8_t* block) {
  using std::rotr;
  std::array<uint32_t, 16> words;
  std::memcpy(words.data(), block, kBlockBytes);
  auto [a, b, c, d, e, f, g, h] = state;
#pragma GCC unroll 64
  for (size_t i = 0; i < kRoundConstants.size(); ++i) {
    uint32_t& word = words[i % 16];
    const uint32_t early = words[(i + 1) % 16];
    const uint32_t late = words[(i + 14) % 16];
    word = i < 16 ? std::byteswap(word)
                  : word + (rotr(early, 7) ^ rotr(early, 18) ^ early >> 3) + words[(i + 9) % 16] +
                        (rotr(late, 17) ^ rotr(late, 19) ^ late >> 10);
    const uint32_t first = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + (g ^ (e & (f ^ g))) +
                           kRoundConstants[i] + word;
    const uint32_t second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + (b ^ ((a ^ b) & (b ^ c)));
    std::tie(a, b, c, d, e, f, g, h) = std::tuple(first + second, a, b, c, d + first, e, f, g);
  }
  for (size_t i = 0; const uint32_t each : {a, b, c, d, e, f, g, h}) state[i++] += each;
}

#ifdef __x86_64__
// Words 1 to 4 of the eight. Intrinsics with an immediate operand do not compile at -O0 after a
// precompiled fmt, whose pragmas leave __OPTIMIZE__ defined.
[[gnu::target("sse4.1")]] __m128i middle_words(__m128i low, __m128i high) {
  return __m128i(__builtin_shufflevector(__v4si(low), __v4si(high), 1, 2, 3, 4));
}

// The processor's own rounds are several times as fast. They hold the state as ABEF and CDGH.
[[gnu::target("sha,sse4.1")]] void compress_natively(State& state, Bytes blocks) {
  const __m128i swap = _mm_set_epi64x(0x0C0D0E0F08090A0B, 0x0405060700010203);
  __m128i abef = _mm_set_epi32(state[0], state[1], state[4], state[5]);
  __m128i cdgh = _mm_set_epi32(state[2], state[3], state[6], state[7]);
  for (size_t at = 0; at < blocks.size(); at += kBlockBytes) {
    const __m128i old_abef = abef;
    const __m128i old_cdgh = cdgh;
    __m128i words[4];
    std::memcpy(words, &blocks[at], kBlockBytes);
#pragma GCC unroll 16
    for (size_t i = 0; i < kRoundConstants.size() / 4; ++i) {
      __m128i& four = words[i % 4];
      const __m128i last = words[(i + 3) % 4];
      four =
          i < 4 ? _mm_shuffle_epi8(four, swap)
                : _mm_sha256msg2_epu32(_mm_add_epi32(_mm_sha256msg1_epu32(four, words[(i + 1) % 4]),
                                                     middle_words(words[(i + 2) % 4], last)),
                                       last);
      const __m128i sums = _mm_add_epi32(
          four, _mm_loadu_si128(reinterpret_cast<const __m128i*>(&kRoundConstants[4 * i])));
      cdgh = _mm_sha256rnds2_epu32(cdgh, abef, sums);
      abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_unpackhi_epi64(sums, sums));
    }
    abef = _mm_add_epi32(abef, old_abef);
    cdgh = _mm_add_epi32(cdgh, old_cdgh);
  }
  const auto [f, e, b, a] = std::bit_cast<std::array<uint32_t, 4>>(abef);
  const auto [h, g, d, c] = std::bit_cast<std::array<uint32_t, 4>>(cdgh);
  state = {a, b, c, d, e, f, g, h};
}
#endif

void compress_all(State& state, Bytes blocks) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("sha")) return compress_natively(state, blocks);
#endif
  for (size_t at = 0; at < blocks.size(); at += kBlockBytes) compress(state, &blocks[at]);
}

}  // namespace

std::string sha256(Bytes bytes) {
  State state = root_fractions<8>(2);
  const size_t whole = bytes.size() / kBlockBytes * kBlockBytes;
  compress_all(state, bytes.first(whole));
  std::vector<uint8_t> tail(std::from_range, bytes.subspan(whole));
  tail.push_back(0x80);
  while ((tail.size() + sizeof(uint64_t)) % kBlockBytes != 0) tail.push_back(0);
  append(tail, std::byteswap(uint64_t{bytes.size()} * 8));
  for (size_t at = 0; at < tail.size(); at += kBlockBytes) compress(state, &tail[at]);
  return fmt::format("{:08x}", fmt::join(state, ""));
}

}  // namespace tosac
