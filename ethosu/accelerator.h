#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tosac::ethosu {

enum class Family { U55, U65 };

// One configuration of the NPU, as facts about the hardware.
struct Accelerator {
  std::string_view name;  // "ethos-u55-128"
  Family family = Family::U55;
  uint32_t config_word = 0;  // The driver compares this and the next with the NPU's own.
  uint32_t id_word = 0;
  int cores = 1;
  int macs_per_core = 0;
  int microblock_height = 1;  // A microblock is also 2 wide and 8 deep.
  int banks = 0;              // Of each core's on-chip RAM, of 1 KiB each.
  int dmas_in_flight = 1;
  int port_bytes = 8;  // The width of a port to memory.

  // A buffer in the on-chip RAM takes a multiple of so many banks.
  int ifm_granule = 0;  // For 8-bit and 16-bit inputs.
  int ifm32_granule = 0;
  int acc32_granule = 0;
  int acc40_granule = 0;
};

std::span<const Accelerator> accelerators();
// Null if there is none.
const Accelerator* find_accelerator(std::string_view name);
const Accelerator* find_accelerator(uint32_t config_word);

}  // namespace tosac::ethosu
