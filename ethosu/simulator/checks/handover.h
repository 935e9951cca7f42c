#pragma once

#include <vector>

#include "base/result.h"
#include "ethosu/simulator/program.h"

// A U85's kernel can leave its result on the chip for the next: in a chaining buffer, block by
// block, or as one block in the accumulators.
namespace tosac::ethosu::checks {

class Handover {
 public:
  Result<> step(const Operation& operation);
  // Nothing may be left on the chip at a branch, or at the end.
  [[nodiscard]] Result<> finish() const;

 private:
  Result<> check_chain(const Kernel& kernel) const;
  Result<> check_registers(const Operation& operation);
  Result<> check_accumulators(const Kernel& kernel) const;

  std::vector<const Operation*> chain_;  // The kernels so far of one that has not ended.
  const Operation* summing_ = nullptr;   // The last kernel, if it has no output.
  uint32_t last_kernel_word_ = 0;
  uint32_t cleared_word_ = 0;  // Registers of formats that were written before this are lost.
};

}  // namespace tosac::ethosu::checks
