#include "ethosu/compiler/scheduler.h"

#include <algorithm>
#include <ranges>

#include "ethosu/compiler/placement.h"

namespace tosac::ethosu::compiler {
namespace {

// More memory, or a slower one's, has to gain this much to be worth taking.
constexpr double kClearlyFaster = 0.99;
constexpr int kMaxAttempts = 8;

class Scheduler {
 public:
  Scheduler(const Network& network, const System& system)
      : network_(network),
        system_(system),
        usages_(find_usages(network)),
        search_(system, network, usages_),
        encoder_(*system.accelerator, network),
        budget_(system.cache_bytes.value_or(INT64_MAX)) {}

  Result<Schedule> run(Goal goal) && {
    const bool spills = system_.has_fast_scratch() && choose_spills(goal);
    const int64_t least = search_.least_budget();
    // Once tensors spill, more fast scratch means less of the other.
    int64_t aim = spills ? budget_ : goal == Goal::Size ? least : modest_budget(least);
    // The search has only estimates of the weights and the rings, and ignores fragmentation.
    for (int attempt = 1;; ++attempt) {
      const Route route = search_.fastest_within(aim).value();
      Schedule schedule = place(system_, network_, usages_, search_, route, encoder_);
      const int64_t used =
          system_.has_fast_scratch() ? schedule.fast_scratch_bytes : schedule.scratch_bytes;
      if (used <= budget_) return schedule;
      if (aim == least) return system_.has_fast_scratch() ? all_spilled() : over_budget(schedule);
      aim = attempt == kMaxAttempts
                ? least
                : std::max(least, route.peak_bytes - (used - budget_) * attempt);
    }
  }

 private:
  // The least that is not clearly slower than the whole budget.
  [[nodiscard]] int64_t modest_budget(int64_t least) const {
    const std::optional<Route> fastest = search_.fastest_within(budget_);
    if (!fastest) return least;
    const auto is_too_small = [&](int64_t bytes) {
      return fastest->cycles < search_.fastest_within(bytes).value().cycles * kClearlyFaster;
    };
    return *std::ranges::partition_point(std::views::iota(least, fastest->peak_bytes + 1),
                                         is_too_small);
  }

  // The largest tensors leave fast scratch first. Returns whether any may.
  bool choose_spills(Goal goal) {
    int64_t chosen = 0;
    std::optional<double> best;
    for (int64_t limit = INT64_MAX; limit > 0; limit = next_limit(limit)) {
      search_.spill_above(limit);
      const std::optional<Route> route = search_.fastest_within(budget_);
      if (!route || (best && route->cycles >= *best * kClearlyFaster)) continue;
      best = route->cycles;
      chosen = limit;
      if (goal == Goal::Size) break;
    }
    search_.spill_above(chosen);
    return chosen != INT64_MAX;
  }

  // One that spills more, and by enough to keep the number of trials small.
  [[nodiscard]] int64_t next_limit(int64_t limit) const {
    int64_t largest = 0;
    for (size_t i = 0; i < usages_.size(); ++i) {
      const int64_t size = network_.buffers[i].size_bytes();
      if (search_.is_cached(i) && size <= limit) largest = std::max(largest, size);
    }
    return std::min(largest * 3 / 4, budget_);
  }

  Result<Schedule> all_spilled() {
    search_.spill_above(0);
    return place(system_, network_, usages_, search_, search_.fastest_within(0).value(), encoder_);
  }

  [[nodiscard]] Result<Schedule> over_budget(const Schedule& smallest) const {
    Failure failure = unsupported("the model needs {} bytes of scratch, but the budget is {}",
                                  smallest.scratch_bytes, budget_);
    failure.error().notes = smallest.largest;
    failure.error().notes.emplace_back(
        "raise --arena-cache-size, use --memory-mode Dedicated_Sram, or shrink those tensors");
    return failure;
  }

  const Network& network_;
  const System& system_;
  std::vector<Usage> usages_;
  Search search_;
  WeightEncoder encoder_;
  int64_t budget_;
};

}  // namespace

Result<Schedule> make_schedule(const Network& network, const System& system, Goal goal) {
  CHECK(!network.kernels.empty());
  return Scheduler(network, system).run(goal);
}

}  // namespace tosac::ethosu::compiler
