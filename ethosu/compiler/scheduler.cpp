#include "ethosu/compiler/scheduler.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ethosu/compiler/placement.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr int kMaxAttempts = 8;
constexpr int kMaxMisses = 2;  // Trials in a row that spill more and gain nothing.

// Scratch outside the cache has no budget. Ten times as much has to save a fifth of the cycles.
double burden(const Route& route) {
  return route.cycles * std::pow(static_cast<double>(route.peak.spilled_bytes), 0.1);
}

class Scheduler {
 public:
  Scheduler(const Network& network, const System& system, Goal goal, WeightEncoder& encoder)
      : network_(network),
        system_(system),
        goal_(goal),
        usages_(find_usages(network, goal)),
        search_(system, network, usages_, goal),
        encoder_(encoder) {
    search_.cache(buffers_up_to(INT64_MAX));
    // There is no end to what fetching weights ahead could take.
    budget_ = system.cache_bytes ? *system.cache_bytes : search_.plain_budget();
  }

  Result<Schedule> run() && {
    const bool spills = choose_spills();
    const int64_t least = search_.least_budget();
    // Once tensors spill, more fast scratch means less of the other.
    int64_t aim = spills ? budget_ : goal_ == Goal::Size ? least : modest_budget(least);
    // The search has only estimates of the weights and the rings, and ignores fragmentation.
    for (int attempt = 1;; ++attempt) {
      const Route route = frugal_route(aim);
      Schedule schedule = place(route);
      const int64_t used =
          system_.has_fast_scratch() ? schedule.fast_scratch_bytes : schedule.scratch_bytes;
      if (used <= budget_ || (aim == least && !system_.cache_bytes)) return schedule;
      if (aim == least) return system_.has_fast_scratch() ? all_spilled() : over_budget(schedule);
      aim = attempt == kMaxAttempts
                ? least
                : std::max(least, route.peak.cache_bytes - (used - budget_) * attempt);
    }
  }

 private:
  Schedule place(const Route& route) {
    return compiler::place(system_, network_, usages_, search_.costs(), route,
                           goal_ == Goal::Performance ? budget_ : route.peak.cache_bytes, encoder_);
  }

  std::optional<Route> fastest_within(int64_t cache_bytes) {
    return search_.fastest_within({cache_bytes, INT64_MAX});
  }

  // The least that is not clearly slower than the whole budget.
  int64_t modest_budget(int64_t least) {
    const std::optional<Route> fastest = fastest_within(budget_);
    if (!fastest) return least;
    const auto is_too_small = [&](int64_t bytes) {
      return fastest->cycles < fastest_within(bytes).value().cycles * kClearlyFaster;
    };
    return *std::ranges::partition_point(std::views::iota(least, fastest->peak.cache_bytes + 1),
                                         is_too_small);
  }

  // Lowers the peak of what spills for as long as that is worth the cycles.
  Route frugal_route(int64_t cache_bytes) {
    Route best = fastest_within(cache_bytes).value();
    for (int64_t spilled = best.peak.spilled_bytes; spilled > 0;) {
      std::optional<Route> route = search_.fastest_within({cache_bytes, spilled * 7 / 8});
      if (!route) break;
      spilled = route->peak.spilled_bytes;
      if (goal_ == Goal::Size || burden(*route) < burden(best)) best = std::move(*route);
    }
    return best;
  }

  [[nodiscard]] std::vector<bool> buffers_up_to(int64_t bytes) const {
    std::vector<bool> chosen(usages_.size());
    for (size_t i = 0; i < chosen.size(); ++i)
      chosen[i] = search_.can_cache(i) && usages_[i].size_bytes <= bytes;
    return chosen;
  }

  // The largest tensors leave fast scratch first, and those for which there is room after all come
  // back. Returns whether any stays out.
  bool choose_spills() {
    const std::vector<bool> all = buffers_up_to(INT64_MAX);
    if (!system_.has_fast_scratch()) return false;
    std::vector<bool> chosen = buffers_up_to(0);
    std::optional<double> best;
    int misses = 0;
    for (int64_t limit = INT64_MAX; limit > 0 && misses < kMaxMisses; limit = next_limit(limit)) {
      search_.cache(buffers_up_to(limit));
      std::optional<Route> route = fastest_within(budget_);
      if (!route) continue;
      std::vector<bool> is_cached = refilled(*route, buffers_up_to(limit));
      if (is_cached != buffers_up_to(limit)) {
        search_.cache(is_cached);
        route = fastest_within(budget_).value();
      }
      misses = best && route->cycles >= *best * kClearlyFaster ? misses + 1 : 0;
      if (misses > 0) continue;
      best = route->cycles;
      chosen = std::move(is_cached);
      if (goal_ == Goal::Size) break;
    }
    search_.cache(chosen);
    return chosen != all;
  }

  // The buffers that can be in the cache on this route. The short-lived have the first claim.
  [[nodiscard]] std::vector<bool> refilled(const Route& route, std::vector<bool> is_cached) const {
    std::vector<size_t> leg_of;
    std::vector<int64_t> room;
    for (const auto [segment, bytes] : route.legs) {
      leg_of.resize(segment->last + 1, room.size());
      room.push_back(budget_ - bytes);
    }
    const auto life = [&](size_t i) {
      return std::span(room).first(leg_of[usages_[i].last] + 1).subspan(leg_of[usages_[i].first]);
    };
    std::vector<size_t> spilled;
    for (size_t i = 0; i < usages_.size(); ++i) {
      if (search_.can_cache(i) && !route.is_cached[i]) spilled.push_back(i);
    }
    std::ranges::stable_sort(spilled, {}, [&](size_t i) { return life(i).size(); });
    for (const size_t i : spilled) {
      if (std::ranges::min(life(i)) < usages_[i].size_bytes) continue;
      for (int64_t& bytes : life(i)) bytes -= usages_[i].size_bytes;
      is_cached[i] = true;
    }
    return is_cached;
  }

  // One that spills more, and by enough to keep the number of trials small.
  [[nodiscard]] int64_t next_limit(int64_t limit) const {
    int64_t largest = 0;
    for (size_t i = 0; i < usages_.size(); ++i) {
      const int64_t size = usages_[i].size_bytes;
      if (search_.can_cache(i) && size <= limit) largest = std::max(largest, size);
    }
    return std::min(largest * 3 / 4, budget_);
  }

  Result<Schedule> all_spilled() {
    search_.cache(buffers_up_to(0));
    return place(fastest_within(0).value());
  }

  [[nodiscard]] Result<Schedule> over_budget(const Schedule& smallest) const {
    Failure failure = unsupported("the model needs {} bytes of scratch, but the budget is {}",
                                  smallest.scratch_bytes, budget_);
    failure.error().notes = smallest.largest;
    const bool has_dram = std::ranges::contains(system_.ports, "Dram", &Memory::name);
    failure.error().notes.push_back(
        fmt::format("raise --arena-cache-size,{} or shrink those tensors",
                    has_dram ? " use --memory-mode Dedicated_Sram," : ""));
    return failure;
  }

  const Network& network_;
  const System& system_;
  Goal goal_;
  std::vector<Usage> usages_;
  Search search_;
  WeightEncoder& encoder_;
  int64_t budget_ = 0;
};

}  // namespace

Result<Schedule> make_schedule(const Network& network, const System& system, Goal goal) {
  CHECK(!network.kernels.empty());
  WeightEncoder encoder(*system.accelerator, network);
  Result<Schedule> schedule = Scheduler(network, system, goal, encoder).run();
  if (schedule || goal == Goal::Size) return schedule;
  // It may yet fit without padding.
  return Scheduler(network, system, Goal::Size, encoder).run();
}

}  // namespace tosac::ethosu::compiler
