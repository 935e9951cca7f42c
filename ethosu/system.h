#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "ethosu/accelerator.h"

namespace tosac::ethosu {

// What is behind one of the NPU's two ports. Times are in the NPU's cycles.
struct Memory {
  std::string name;  // "Sram", "Dram", "OnChipFlash" or "OffChipFlash"
  double bytes_per_cycle = 1;
  int burst_bytes = 1;
  int read_latency = 0;
  int write_latency = 0;
  int reads_in_flight = 1;  // Bursts, over all the buses that lead to it.
  int writes_in_flight = 1;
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
  // The budget for fast scratch if there is any, else for scratch.
  std::optional<int64_t> cache_bytes;
  std::string system_config;  // The names of the two sections that it came from.
  std::string memory_mode;

  [[nodiscard]] bool has_fast_scratch() const { return cache_port != arena_port; }
};

// MLIA's profile: shared SRAM and flash for a U55, else DRAM and 384 KiB of dedicated SRAM.
System default_system(const Accelerator& accelerator);

// Vela's options of the same names. What is left empty is as in default_system().
struct SystemOptions {
  // Paths, or "Arm/vela.ini" for the built-in systems. A later file's keys replace an earlier's.
  std::vector<std::string> configs;
  std::string system_config;
  std::string memory_mode;  // Built in are Sram_Only, Shared_Sram and Dedicated_Sram.
  std::optional<int64_t> arena_cache_bytes;
};

Result<System> load_system(const Accelerator& accelerator, const SystemOptions& options);

}  // namespace tosac::ethosu
