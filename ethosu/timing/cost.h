#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "ethosu/system.h"
#include "ethosu/timing/work.h"

// How long work takes in a system, in the NPU's cycles. These are estimates: docs/ethos-u-cycles.md
// has the method. Nothing here allocates.
namespace tosac::ethosu::timing {

// Stands in for a port: a chaining buffer, or the RAM that holds tables.
inline constexpr size_t kOnChip = 2;

// Indices into System::ports, or kOnChip.
struct Ports {
  size_t ifm = 0;
  size_t ifm2 = 0;
  size_t ofm = 0;
  size_t weights = 0;  // And the records.
};

struct PortUse {
  double read_bytes = 0;
  double written_bytes = 0;
  double busy_cycles = 0;     // Nothing else can use the port for so long.
  double channel_cycles = 0;  // The slowest channel needs so long, mostly in waiting.

  [[nodiscard]] double access_cycles() const { return std::max(busy_cycles, channel_cycles); }
};

struct Cost {
  double macs = 0;
  double mac_cycles = 0;
  double output_cycles = 0;
  double block_cycles = 0;  // The least in which its blocks can pass through the pipeline.
  double ramp_cycles = 0;   // To fill and drain the pipeline; for a DMA, its latency.
  double fixed_cycles = 0;
  std::array<PortUse, 2> ports;

  // If the memories kept up. `overlap` is its BLOCKDEP, or 0 if the NPU was idle before it.
  [[nodiscard]] double compute_cycles(int overlap = 0) const {
    return std::max({mac_cycles, output_cycles, block_cycles}) + ramp_cycles / (1 + overlap) +
           fixed_cycles;
  }
  // With the ports to itself.
  [[nodiscard]] double cycles(int overlap = 0) const {
    return std::max({compute_cycles(overlap), ports[0].access_cycles(), ports[1].access_cycles()});
  }
};

// Of two U85 operations that run as one, the first handing its blocks to the second.
Cost chain(const Cost& first, const Cost& second);

// Vela times a U85's biases and scales as if they came from the constants' memory, even where the
// stream has copied them to the cache. Its totals cannot be matched without doing the same.
enum class Records : uint8_t { AsVela, WhereTheyLie };

// A system's rates, worked out once.
class Machine {
 public:
  explicit Machine(const System& system, Records records = Records::AsVela);

  [[nodiscard]] Cost kernel(const Work& work, const Ports& ports) const;
  // A copy in pieces of `run_bytes`, or in one if that is 0.
  [[nodiscard]] Cost dma(int64_t bytes, size_t from, size_t to, int64_t run_bytes = 0) const;
  // To fetch and obey so many words of commands, which goes on beside the operations.
  [[nodiscard]] double command_cycles(int64_t words) const {
    return static_cast<double>(words) * cycles_per_word_;
  }

 private:
  struct Port {
    double cycles_per_byte = 0;
    std::array<double, kChannels> channel_cycles_per_byte = {};
    double burst_bytes = 1;
    double read_latency = 0;
    double write_latency = 0;
  };

  // Returns the time that the first block takes.
  double move(const Traffic& traffic, size_t port, Cost& cost) const;

  std::array<Port, 2> ports_;
  std::optional<size_t> records_port_;  // Whose latency they meet, wherever they lie.
  double beat_bytes_ = 1;
  double cycles_per_word_ = 1;
};

}  // namespace tosac::ethosu::timing
