#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace tosac::ethosu {

enum class Family { U55, U65, U85 };

// What a U85 can compute in a microblock. Elementwise operations can use any.
enum MicroblockUse : uint8_t {
  kConvolution = 1,
  kPointwise = 2,  // A depth-first convolution of one tap.
  kMatmul = 4,     // A convolution whose weights are IFM2.
  kDepthwise = 8,  // And the pools that keep their channels.
  kReduceSum = 16,
  kResize = 32,
};

struct Area {
  int height = 1;
  int width = 1;
};

// A shape in which a U85's multipliers can be arranged.
struct Microblock {
  int height = 1;
  int width = 1;
  int depth = 1;
  int code = 0;                      // In ACC_FORMAT.
  std::array<uint8_t, 3> uses = {};  // For inputs of 8, 16 and 32 bits.
  // The IFM RAM is given out in units of so many pixels, for pixels of up to 16, up to 32 and more
  // bytes. A pixel then takes a multiple of 16, 32 and 64 bytes.
  std::array<Area, 3> ifm_units = {};
};

// A U85 has a RAM for each purpose, where its elders share one.
struct U85Resources {
  std::span<const Microblock> microblocks;
  int weight_decoders = 0;
  int ifm_bytes = 0;
  int accumulator_bytes = 0;
  int output_bytes = 0;
  int chaining_bytes = 0;  // In six equal slots.
};

// One configuration of the NPU, as facts about the hardware.
struct Accelerator {
  std::string_view name;  // "ethos-u55-128"
  Family family = Family::U55;
  uint32_t config_word = 0;  // The driver compares this and the next with the NPU's own.
  uint32_t id_word = 0;
  int cores = 1;
  int macs_per_core = 0;
  int dmas_in_flight = 1;
  int port_bytes = 8;  // The width of a port to memory.

  // The rest is for the U55 and U65 alone, but for the last.
  int microblock_height = 1;  // A microblock is also 2 wide and 8 deep.
  int banks = 0;              // Of each core's on-chip RAM, of 1 KiB each.
  // A buffer in the on-chip RAM takes a multiple of so many banks.
  int ifm_granule = 0;  // For 8-bit and 16-bit inputs.
  int ifm32_granule = 0;
  int acc32_granule = 0;
  int acc40_granule = 0;

  U85Resources u85 = {};

  [[nodiscard]] bool is_u85() const { return family == Family::U85; }
};

std::span<const Accelerator> accelerators();
// Null if there is none.
const Accelerator* find_accelerator(std::string_view name);
const Accelerator* find_accelerator(uint32_t config_word);

}  // namespace tosac::ethosu
