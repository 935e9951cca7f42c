#include "base/sha256.h"

#include <fmt/ranges.h>

#include <array>
#include <tuple>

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

}  // namespace

std::string sha256(Bytes bytes) {
  State state = root_fractions<8>(2);
  const size_t whole = bytes.size() / kBlockBytes * kBlockBytes;
  for (size_t at = 0; at < whole; at += kBlockBytes) compress(state, &bytes[at]);
  std::vector<uint8_t> tail(std::from_range, bytes.subspan(whole));
  tail.push_back(0x80);
  while ((tail.size() + sizeof(uint64_t)) % kBlockBytes != 0) tail.push_back(0);
  append(tail, std::byteswap(uint64_t{bytes.size()} * 8));
  for (size_t at = 0; at < tail.size(); at += kBlockBytes) compress(state, &tail[at]);
  return fmt::format("{:08x}", fmt::join(state, ""));
}

}  // namespace tosac
