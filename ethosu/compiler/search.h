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

  std::vector<const Work*> works;  // Per kernel.
  std::vector<size_t> rolling;     // Buffers.
  int64_t own_bytes = 0;           // In the cache: rings and staged weights.
};

struct Route {
  std::vector<const Segment*> segments;
  double cycles = 0;
  int64_t peak_bytes = 0;  // In the cache.
};

// Chooses segments by dynamic programming. "The cache" is fast scratch if the system has any, and
// otherwise scratch.
class Search {
 public:
  Search(const System& system, const Network& network, std::span<const Usage> usages);

  // Keeps whole buffers of more than so many bytes out of fast scratch.
  void spill_above(int64_t bytes);
  [[nodiscard]] bool is_cached(size_t buffer) const { return is_cached_[buffer]; }

  [[nodiscard]] std::optional<Route> fastest_within(int64_t budget_bytes) const;
  [[nodiscard]] int64_t least_budget() const;

 private:
  void add_single(size_t kernel);
  void add_cascades(size_t first, size_t last);
  [[nodiscard]] size_t weights_port(bool is_staged) const;
  [[nodiscard]] double cycles(const Segment& segment) const;
  [[nodiscard]] int64_t bytes(const Segment& segment) const;

  const System& system_;
  const Network& network_;
  std::span<const Usage> usages_;
  CostModel costs_;
  bool can_stage_;
  std::vector<Segment> segments_;  // In order of their last kernel.

  // These follow from spill_above().
  std::vector<bool> is_cached_;
  std::vector<int64_t> born_before_;  // Per kernel and one more: the bytes of such cached buffers.
  std::vector<int64_t> dead_before_;
  std::vector<double> segment_cycles_;
  std::vector<int64_t> segment_bytes_;
};

}  // namespace tosac::ethosu::compiler
