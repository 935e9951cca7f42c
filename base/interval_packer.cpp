#include "base/interval_packer.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

#include "base/sizes.h"

namespace tosac {
namespace {

using Extent = std::pair<int64_t, int64_t>;  // First byte and one past the last.

constexpr int kStepsPerRun = 64;
constexpr int64_t kMaxComparisons = 50'000'000;

// The placed blocks of one arena, listed under each run of steps that they touch, so that a long
// chain of short lives packs in linear time.
class Arena {
 public:
  [[nodiscard]] std::optional<int64_t> find_gap(const Interval& block, int64_t size,
                                                int64_t limit) const {
    std::optional<int64_t> best;
    int64_t best_gap = INT64_MAX;
    int64_t free_from = 0;
    for (const auto& [begin, end] : taken_during(block)) {
      if (const int64_t gap = begin - free_from; gap >= size && gap < best_gap) {
        best = free_from;
        best_gap = gap;
      }
      free_from = std::max(free_from, end);
    }
    if (!best && (free_from == 0 || free_from + size <= limit)) best = free_from;
    return best;
  }

  void place(const Interval& block, Extent extent) {
    for (int run = block.first / kStepsPerRun; run <= block.last / kStepsPerRun; ++run) {
      runs_[run].emplace_back(block, extent);
    }
  }

 private:
  [[nodiscard]] std::vector<Extent> taken_during(const Interval& block) const {
    std::vector<Extent> taken;
    const auto end = runs_.upper_bound(block.last / kStepsPerRun);
    for (auto run = runs_.lower_bound(block.first / kStepsPerRun); run != end; ++run) {
      for (const auto& [other, extent] : run->second) {
        if (other.first <= block.last && block.first <= other.last) taken.push_back(extent);
      }
    }
    std::ranges::sort(taken);
    return taken;
  }

  std::map<int, std::vector<std::pair<Interval, Extent>>> runs_;
};

std::vector<size_t> positions(size_t count) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

// Each block is compared with the others of each run that it touches.
bool is_crowded(std::span<const Interval> intervals) {
  std::map<int, int64_t> changes;
  for (const Interval& block : intervals) {
    ++changes[block.first / kStepsPerRun];
    --changes[block.last / kStepsPerRun + 1];
  }
  int64_t comparisons = 0;
  int64_t alive = 0;
  for (int previous = 0; const auto [run, change] : changes) {
    comparisons += (run - previous) * alive * alive;
    previous = run;
    if (comparisons > kMaxComparisons) return true;
    alive += change;
  }
  return false;
}

// In the order of their births, each takes the place of a dead block of its size, or a new one.
Packing pack_quickly(std::span<const Interval> intervals, int64_t alignment,
                     int64_t max_arena_bytes) {
  std::vector<size_t> order = positions(intervals.size());
  std::ranges::stable_sort(order, {}, [&](size_t i) { return intervals[i].first; });
  Packing packing = {std::vector<Placement>(intervals.size()), {0}};
  std::map<int64_t, std::multimap<int, Placement>> places;  // By size, and then by last step.
  for (const size_t i : order) {
    const int64_t size = round_up(intervals[i].size_bytes, alignment);
    std::multimap<int, Placement>& alike = places[size];
    if (!alike.empty() && alike.begin()->first < intervals[i].first) {
      packing.placements[i] = alike.extract(alike.begin()).mapped();
    } else {
      std::vector<int64_t>& ends = packing.arena_bytes;
      if (ends.back() > 0 && ends.back() + size > max_arena_bytes) ends.push_back(0);
      packing.placements[i] = {ends.size() - 1, ends.back()};
      ends.back() += size;
    }
    alike.emplace(intervals[i].last, packing.placements[i]);
  }
  return packing;
}

}  // namespace

Packing pack_intervals(std::span<const Interval> intervals, int64_t alignment,
                       int64_t max_arena_bytes) {
  if (is_crowded(intervals)) return pack_quickly(intervals, alignment, max_arena_bytes);
  std::vector<size_t> order = positions(intervals.size());
  std::ranges::stable_sort(order, {}, [&](size_t i) { return -intervals[i].size_bytes; });

  Packing packing{.placements = std::vector<Placement>(intervals.size())};
  std::vector<Arena> arenas;
  for (const size_t i : order) {
    const int64_t size = round_up(intervals[i].size_bytes, alignment);
    for (size_t arena = 0;; ++arena) {
      if (arena == arenas.size()) {
        arenas.emplace_back();
        packing.arena_bytes.push_back(0);
      }
      const auto offset = arenas[arena].find_gap(intervals[i], size, max_arena_bytes);
      if (!offset) continue;
      arenas[arena].place(intervals[i], {*offset, *offset + size});
      packing.placements[i] = {arena, *offset};
      packing.arena_bytes[arena] = std::max(packing.arena_bytes[arena], *offset + size);
      break;
    }
  }
  return packing;
}

bool is_sound(std::span<const Interval> intervals, const Packing& packing) {
  std::vector<size_t> order = positions(intervals.size());
  std::ranges::sort(order, {}, [&](size_t i) { return intervals[i].first; });
  const auto end_of = [&](size_t i) {
    return packing.placements[i].offset_bytes + intervals[i].size_bytes;
  };
  // Those that are alive never overlap, so a new block can only meet its two neighbours.
  using Start = std::pair<size_t, int64_t>;  // An arena, and an offset.
  std::map<Start, int64_t> ends;
  std::set<std::pair<int, Start>> deaths;
  for (const size_t i : order) {
    const auto [arena, offset] = packing.placements[i];
    if (end_of(i) > packing.arena_bytes[arena]) return false;
    if (intervals[i].size_bytes == 0) continue;
    while (!deaths.empty() && deaths.begin()->first < intervals[i].first) {
      ends.erase(deaths.extract(deaths.begin()).value().second);
    }
    const Start start = {arena, offset};
    const auto next = ends.lower_bound(start);
    if (next != ends.end() && next->first < Start{arena, end_of(i)}) return false;
    if (next != ends.begin()) {
      const auto& [before, end] = *std::prev(next);
      if (before.first == arena && end > offset) return false;
    }
    ends.emplace_hint(next, start, end_of(i));
    deaths.emplace(intervals[i].last, start);
  }
  return true;
}

}  // namespace tosac
