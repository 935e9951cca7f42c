#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/result.h"
#include "ethosu/executable.h"
#include "ethosu/system.h"
#include "ethosu/timing/cost.h"

// The time and the memory that a command stream takes, whichever compiler wrote it. Cycles are the
// NPU's, and are estimates: docs/ethos-u-cycles.md has the method.
namespace tosac::ethosu {

// The use of the memory behind one of System::ports.
struct Access {
  double cycles = 0;
  double read_bytes = 0;
  double written_bytes = 0;
};

// Fast scratch counts as scratch in a system that has none.
struct ScratchBytes {
  int64_t scratch = 0;
  int64_t fast_scratch = 0;
};

// A kernel or a DMA.
struct OperationEstimate {
  uint32_t word = 0;  // Of the command that starts it.
  bool is_dma = false;
  // Its share of the total. A DMA has only the time for which no kernel runs beside it.
  double cycles = 0;
  double npu_cycles = 0;  // The part of `cycles` that it would take if the memories kept up.
  double macs = 0;
  double utilisation = 0;  // Of the multipliers during `cycles`, from 0 to 1.
  std::array<Access, 2> ports;
  std::optional<size_t> bounding_port;  // Nothing if its own computing bounds it.
  ScratchBytes live;                    // What it touches, and what is kept for later.
};

struct Estimate {
  double total_cycles = 0;
  double npu_cycles = 0;
  double macs = 0;
  int peak_macs_per_cycle = 0;
  std::array<Access, 2> ports;
  std::vector<OperationEstimate> operations;  // In the stream's order.

  int64_t command_bytes = 0;
  int64_t constant_bytes = 0;
  ScratchBytes size;  // As the file says; where it does not, as far as the stream reaches.
  ScratchBytes peak_live;
  ScratchBytes mean_live;  // Weighted by cycles.
};

// Refuses a stream that does not decode, or is for another NPU than the system's. It neither runs
// the static checks nor decodes weights.
Result<Estimate> estimate(const Executable& executable, const System& system,
                          timing::Records records = timing::Records::AsVela);

}  // namespace tosac::ethosu
