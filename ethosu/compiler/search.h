#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ethosu/compiler/cost.h"
#include "ethosu/compiler/usage.h"

namespace tosac::ethosu::compiler {

// One way to run some consecutive kernels: one alone, in slices of channels, or a cascade.
struct Segment {
  size_t first = 0;
  size_t last = 0;
  int64_t rows = kMaxExtent;      // That the last kernel gives at a time.
  int64_t channels = kMaxExtent;  // Likewise.
  bool stages_weights = false;    // Whether DMA brings them into the cache first.

  std::vector<Cutting*> cuttings;  // Per kernel.
  std::vector<size_t> rolling;     // Buffers.
  int64_t ring_bytes = 0;
};

// The most that is in use at once.
struct Footprint {
  int64_t cache_bytes = 0;
  int64_t spilled_bytes = 0;  // In scratch, where that is not the cache.
};

struct Route {
  struct Leg {
    const Segment* segment = nullptr;
    int64_t bytes = 0;  // In the cache.
  };

  std::vector<Leg> legs;
  std::vector<const Choice*> choices;  // Per kernel.
  std::vector<bool> is_cached;         // Per buffer, rings included.
  double cycles = 0;
  Footprint peak;
};

// Chooses segments by dynamic programming. "The cache" is fast scratch if the system has any, and
// otherwise scratch.
class Search {
 public:
  Search(const System& system, const Network& network, std::span<const Usage> usages, Goal goal);

  // Says which buffers lie in the cache unless they become rings, which always do.
  void cache(std::vector<bool> is_cached);
  [[nodiscard]] bool can_cache(size_t buffer) const;

  [[nodiscard]] std::optional<Route> fastest_within(Footprint budget);
  [[nodiscard]] int64_t least_budget() const;
  // What the cache needs with no cascade, and with the weights in modest slices.
  [[nodiscard]] int64_t plain_budget();
  [[nodiscard]] const CostModel& costs() const { return costs_; }

 private:
  struct Price {
    int64_t tensor_bytes = 0;
    int64_t spilled_bytes = 0;
    int64_t weight_bytes = 0;
    std::optional<double> cycles;  // With the weights, worked out only for a segment that may fit.
  };

  void add_single(size_t kernel);
  void add_cascades(size_t first, size_t last);
  const Choice& choose(const Segment& segment, size_t kernel);
  void complete(const Segment& segment, Price& price);
  [[nodiscard]] std::vector<int64_t> whole_tensor_bytes(bool is_cached) const;

  const System& system_;
  const Network& network_;
  std::span<const Usage> usages_;
  CostModel costs_;
  bool can_stage_;
  std::vector<Segment> segments_;  // In order of their last kernel.

  // These follow from cache().
  std::vector<bool> is_cached_;
  std::vector<Price> prices_;  // Per segment.
};

}  // namespace tosac::ethosu::compiler
