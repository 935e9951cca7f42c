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
  const FeatureMap* map = nullptr;  // Unless it is a plain range.
};

// What a kernel or a DMA touches. It points into the operation.
struct Traffic {
  const Operation* operation = nullptr;
  std::vector<Access> reads;
  Access write;
};
Traffic traffic_of(const Operation& operation);

class InFlight {
 public:
  InFlight(const Accelerator& accelerator, Overlaps& overlaps)
      : max_dmas_(accelerator.dmas_in_flight), overlaps_(overlaps) {}

  Result<> start(Traffic traffic);
  void wait(KernelWait wait);
  void wait(DmaWait wait);

 private:
  Result<> check_apart(const Traffic& now, const std::deque<Traffic>& queue,
                       std::string_view remedy);
  Result<> check_after_kernel(const Traffic& now, const Traffic& before);

  size_t max_dmas_;
  Overlaps& overlaps_;
  std::deque<Traffic> kernels_;  // The oldest first.
  std::deque<Traffic> dmas_;
};

}  // namespace tosac::ethosu::checks
