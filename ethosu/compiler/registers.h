#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ethosu/accelerator.h"
#include "ethosu/compiler/addressing.h"

namespace tosac::ethosu::compiler {

// Writes commands, and leaves out any that would set a register to the value that it has.
class CommandWriter {
 public:
  void set(Command reg, int64_t value);
  void set(Command reg, Scale scale) { set(reg, int64_t{scale.shift} << 32 | scale.multiplier); }
  void start(Command operation, uint16_t parameter = 0);

  std::vector<uint32_t> words;

 private:
  std::unordered_map<Command, int64_t> values_;
};

// A job, with all that its registers need.
struct PlacedKernel {
  Kernel kernel;  // Cropped to the job.
  Extent block;
  std::vector<PlacedMap> inputs;
  PlacedMap output;
  const EncodedWeights* weights = nullptr;
  Address weights_address;
  std::optional<int> table_slot;
};

// Sets every register of the kernel but BLOCKDEP.
void set_registers(CommandWriter& writer, const Accelerator& npu, const PlacedKernel& placed);
void start_kernel(CommandWriter& writer, const Kernel& kernel);

}  // namespace tosac::ethosu::compiler
