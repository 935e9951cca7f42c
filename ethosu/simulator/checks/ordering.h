#pragma once

#include <deque>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "ethosu/simulator/checks/footprint.h"

// The NPU starts an operation before earlier ones have ended. Waits order kernels and DMAs against
// each other, and BLOCKDEP orders a kernel's input against the previous kernel's output.
namespace tosac::ethosu::checks {

struct Access {
  std::string_view operand;  // "IFM"
  Footprint footprint;
  const FeatureMap* map = nullptr;  // Unless it is a plain range, and likewise its kernel.
  const Kernel* kernel = nullptr;
};

// What a kernel, a chain of them or a DMA touches. It points into the operation.
struct Traffic {
  const Operation* operation = nullptr;
  std::vector<Access> reads;
  Access write;
};
Traffic traffic_of(const Operation& operation);

class InFlight {
 public:
  InFlight(const Accelerator& accelerator, Overlaps& overlaps)
      : accelerator_(accelerator), overlaps_(overlaps) {}

  Result<> check(const Traffic& traffic);
  // A chain is checked kernel by kernel, but starts as one.
  void start(Traffic traffic);
  [[nodiscard]] Result<> check_idle() const;
  void wait(KernelWait wait);
  void wait(DmaWait wait);

 private:
  Result<> check_apart(const Traffic& now, const std::deque<Traffic>& queue,
                       std::string_view remedy);
  Result<> check_after_kernel(const Traffic& now, const Traffic& before);
  Result<> check_blockdep(const Access& read, const Traffic& before);

  const Accelerator& accelerator_;
  Overlaps& overlaps_;
  std::deque<Traffic> kernels_;  // The oldest first.
  std::deque<Traffic> dmas_;
};

}  // namespace tosac::ethosu::checks
