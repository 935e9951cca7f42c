#include "ethosu/accelerator.h"

#include <algorithm>

namespace tosac::ethosu {
namespace {

constexpr uint32_t kId = 0x10066001;
constexpr uint32_t kU85Id = 0x20007000;

constexpr uint8_t kDense = kConvolution | kPointwise | kMatmul;
constexpr uint8_t kSums = kReduceSum | kResize;
constexpr uint8_t kAll = kDense | kDepthwise | kSums;
constexpr uint8_t kNoMatmul = kAll & ~kMatmul;

// The two smallest have a deep microblock for 8-bit depthwise work, and the two largest a shallow
// one for all but dense work.
constexpr std::array<uint8_t, 3> kSmallShallow = {kDense | kSums, kAll, kDepthwise | kSums};
constexpr std::array<uint8_t, 3> kSmallDeep = {kDepthwise | kResize, kPointwise | kResize, kResize};
constexpr std::array<uint8_t, 3> kMiddle = {kAll, kAll, kDepthwise | kSums};
constexpr std::array<uint8_t, 3> kLargeDeep = {kDense, kDense, 0};
constexpr std::array<uint8_t, 3> kLargeShallow = {kNoMatmul, kNoMatmul, kDepthwise | kSums};

constexpr Microblock kMicroblocks128[] = {
    {1, 2, 8, 1, kSmallShallow, {{{1, 2}, {1, 1}, {1, 1}}}},
    {1, 1, 16, 0, kSmallDeep, {{{1, 2}, {1, 1}, {1, 1}}}},
};
constexpr Microblock kMicroblocks256[] = {
    {1, 2, 16, 1, kSmallDeep, {{{2, 2}, {1, 2}, {1, 1}}}},
    {1, 4, 8, 2, kSmallShallow, {{{1, 4}, {1, 2}, {1, 1}}}},
    {2, 2, 8, 3, kSmallShallow, {{{2, 2}, {1, 2}, {1, 1}}}},
};
constexpr Microblock kMicroblocks512[] = {
    {2, 2, 16, 3, kMiddle, {{{2, 2}, {1, 2}, {1, 1}}}},
    {1, 4, 16, 2, kMiddle, {{{1, 4}, {1, 2}, {1, 1}}}},
};
constexpr Microblock kMicroblocks1024[] = {
    {2, 2, 32, 3, kLargeDeep, {{{2, 4}, {2, 2}, {1, 2}}}},
    {1, 4, 32, 2, kLargeDeep, {{{2, 4}, {1, 4}, {1, 2}}}},
    {2, 4, 16, 4, kLargeShallow, {{{2, 4}, {2, 2}, {1, 2}}}},
};
constexpr Microblock kMicroblocks2048[] = {
    {2, 2, 64, 3, kLargeDeep, {{{4, 4}, {2, 4}, {2, 2}}}},
    {1, 4, 64, 2, kLargeDeep, {{{4, 4}, {2, 4}, {1, 4}}}},
    {4, 4, 16, 5, kLargeShallow, {{{4, 4}, {2, 4}, {2, 2}}}},
};

constexpr Accelerator u85(std::string_view name, uint32_t config_word, int macs,
                          const U85Resources& resources) {
  return {.name = name,
          .family = Family::U85,
          .config_word = config_word,
          .id_word = kU85Id,
          .macs_per_core = macs,
          .dmas_in_flight = 4,
          .port_bytes = 16,
          .u85 = resources};
}

constexpr Accelerator kAccelerators[] = {
    {"ethos-u55-128", Family::U55, 0x00001807, kId, 1, 128, 1, 8, 1, 24, 4, 8, 8, 12},
    {"ethos-u55-256", Family::U55, 0x00003008, kId, 1, 256, 1, 8, 2, 48, 8, 16, 16, 20},
    {"ethos-u65-256", Family::U65, 0x10003008, kId, 1, 256, 2, 16, 2, 48, 8, 16, 16, 20},
    {"ethos-u65-512", Family::U65, 0x10006009, kId, 2, 256, 2, 16, 2, 48, 8, 16, 16, 20},
    u85("ethos-u85-128", 0x20000117, 128, {kMicroblocks128, 1, 8192, 8192, 2048, 768}),
    u85("ethos-u85-256", 0x20000118, 256, {kMicroblocks256, 1, 16384, 16384, 2048, 1536}),
    u85("ethos-u85-512", 0x20001119, 512, {kMicroblocks512, 2, 16384, 32768, 4096, 3072}),
    u85("ethos-u85-1024", 0x2000251A, 1024, {kMicroblocks1024, 4, 16384, 65536, 4096, 6144}),
    u85("ethos-u85-2048", 0x2000261B, 2048, {kMicroblocks2048, 4, 32768, 131072, 8192, 12288}),
};

const Accelerator* or_null(const Accelerator* found) {
  return found == std::end(kAccelerators) ? nullptr : found;
}

}  // namespace

std::span<const Accelerator> accelerators() { return kAccelerators; }

const Accelerator* find_accelerator(std::string_view name) {
  return or_null(std::ranges::find(kAccelerators, name, &Accelerator::name));
}

const Accelerator* find_accelerator(uint32_t config_word) {
  return or_null(std::ranges::find(kAccelerators, config_word, &Accelerator::config_word));
}

}  // namespace tosac::ethosu
