#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "ethosu/accelerator.h"

namespace tosac::ethosu {

// What is behind one of the NPU's two ports. Times are in the NPU's cycles.
struct Memory {
  std::string name;  // "Sram", "Dram", "OnChipFlash" or "OffChipFlash"
  double bytes_per_cycle = 1;
  int burst_bytes = 1;
  int read_latency = 0;
  int write_latency = 0;
};

// An NPU among its memories: a system configuration and a memory mode, as Vela's .ini files have
// it.
struct System {
  const Accelerator* accelerator = nullptr;
  double clock_hz = 1;
  std::array<Memory, 2> ports;
  // Indices into `ports`. With the cache on another port than the arena, there is fast scratch.
  size_t constants_port = 1;
  size_t arena_port = 0;
  size_t cache_port = 0;
  std::optional<int64_t>
      cache_bytes;  // The budget for fast scratch if there is any, else for scratch.

  [[nodiscard]] bool has_fast_scratch() const { return cache_port != arena_port; }
};

}  // namespace tosac::ethosu
