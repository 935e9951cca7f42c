#include "ethosu/compiler/placement.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "base/interval_packer.h"
#include "base/sizes.h"
#include "base/text.h"
#include "ethosu/compiler/cascade.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr size_t kMaxBlamed = 5;

// Memory for some steps. A step is one slice of a lone kernel, or a whole cascade.
struct Lease {
  Interval interval;
  bool is_cached = false;
  std::string name;
  std::vector<Address*> holders;
};

class Placer {
 public:
  Placer(const System& system, const Network& network, std::span<const Usage> usages,
         const Search& search)
      : system_(system),
        network_(network),
        usages_(usages),
        search_(search),
        steps_(network.kernels.size()) {
    for (size_t i = 0; const Buffer& buffer : network.buffers) {
      out_.storages.push_back(
          {.rows = buffer.extent.height, .is_bricks = usages[i++].suits_bricks});
    }
  }

  Schedule run(const Route& route, WeightEncoder& encoder) && {
    for (const Segment* segment : route.segments) {
      segment->first == segment->last ? add_slices(*segment) : add_cascade(*segment);
    }
    for (EncodedWeights& encoded : encoder.encode(slices_))
      out_.weights.push_back({std::move(encoded)});
    place_constants();
    lease_buffers();
    lease_weights();
    const int64_t cache_bytes = pack(true);
    out_.scratch_bytes = system_.has_fast_scratch() ? pack(false) : cache_bytes;
    out_.fast_scratch_bytes = system_.has_fast_scratch() ? cache_bytes : 0;
    return std::move(out_);
  }

 private:
  std::optional<size_t> add_weights(const Segment& segment, size_t kernel, Range channels,
                                    const Tiling& tiling) {
    if (!network_.kernels[kernel].filter) return std::nullopt;
    if (segment.stages_weights) staged_.emplace_back(slices_.size(), step_);
    slices_.push_back({kernel, channels, tiling.block.depth, tiling.mode});
    return slices_.size() - 1;
  }

  void add_slices(const Segment& segment) {
    const Extent extent = network_.kernels[segment.first].output.extent;
    const Tiling& tiling = segment.works[0]->tiling;
    const int start = step_;
    for (int64_t begin = 0; begin < extent.depth; begin += segment.channels, ++step_) {
      const Range channels = {begin, std::min(begin + segment.channels, extent.depth)};
      out_.jobs.push_back({segment.first,
                           {0, extent.height},
                           channels,
                           tiling,
                           add_weights(segment, segment.first, channels, tiling)});
    }
    steps_[segment.first] = {.first = start, .last = step_ - 1};
  }

  void add_cascade(const Segment& segment) {
    std::vector<Job> patterns;
    for (size_t i = segment.first; const Work* work : segment.works) {
      const Range channels = {0, network_.kernels[i].output.extent.depth};
      patterns.push_back(
          {i, {}, channels, work->tiling, add_weights(segment, i, channels, work->tiling)});
      steps_[i++] = {.first = step_, .last = step_};
    }
    const Cascade cascade = Cascade::create(network_, usages_, segment.first, segment.last).value();
    const std::vector<int64_t> rings =
        cascade.run(segment.rows, INT64_MAX, [&](size_t kernel, Range rows) {
          out_.jobs.emplace_back(patterns[kernel - segment.first]).rows = rows;
        });
    for (size_t i = 0; const size_t buffer : cascade.rolling()) {
      out_.storages[buffer].rows = rings[i++];
      rings_.insert(buffer);
    }
    is_cascade_step_.resize(++step_);
    is_cascade_step_.back() = true;
  }

  // Equal bytes are stored once.
  Address constant(const SharedBytes& bytes) {
    const auto [entry, is_new] =
        constants_.try_emplace(text_of(bytes.view()), std::ssize(out_.constants));
    if (is_new) {
      out_.constants.append_range(bytes.view());
      out_.constants.resize(round_up(std::ssize(out_.constants), kAlignment));
    }
    return {kConstantsRegion, entry->second};
  }

  void place_constants() {
    for (PlacedWeights& weights : out_.weights) weights.source = constant(weights.encoded.bytes);
    std::vector<bool> is_placed(network_.buffers.size());
    for (Job& job : out_.jobs) {
      const Kernel& kernel = network_.kernels[job.kernel];
      if (kernel.activation.table) job.table = constant(*kernel.activation.table);
      for (const FeatureMap* input : kernel.inputs()) {
        const std::optional<SharedBytes>& bytes = network_.buffers[input->buffer].constant;
        if (bytes && !is_placed[input->buffer])
          out_.storages[input->buffer].address = constant(*bytes);
        is_placed[input->buffer] = true;
      }
    }
  }

  void lease_buffers() {
    is_cascade_step_.resize(step_);
    std::vector<size_t> lease_of(usages_.size());
    std::vector<size_t> order(usages_.size());
    std::ranges::iota(order, 0);
    std::ranges::stable_sort(order, {}, [&](size_t i) { return usages_[i].first; });
    for (const size_t i : order) {
      const Usage& usage = usages_[i];
      if (usage.first == SIZE_MAX) break;
      const Buffer& buffer = network_.buffers[i];
      const Interval life = {out_.storages[i].rows * buffer.row_bytes(), steps_[usage.first].first,
                             steps_[usage.last].last};
      const bool is_cached = search_.is_cached(i) || rings_.contains(i);
      lease_of[i] = leases_.size();
      if (usage.can_replace && !is_cascade_step_[life.first] &&
          leases_[lease_of[*usage.can_replace]].is_cached == is_cached) {
        lease_of[i] = lease_of[*usage.can_replace];
        leases_[lease_of[i]].interval.last = life.last;
      } else {
        leases_.push_back({life, is_cached, buffer.name});
      }
      leases_[lease_of[i]].holders.push_back(&out_.storages[i].address);
    }
  }

  [[nodiscard]] std::vector<int64_t> cached_bytes_by_step() const {
    std::vector<int64_t> bytes(step_ + 1);
    for (const Lease& lease : leases_) {
      if (!lease.is_cached) continue;
      bytes[lease.interval.first] += round_up(lease.interval.size_bytes, kAlignment);
      bytes[lease.interval.last + 1] -= round_up(lease.interval.size_bytes, kAlignment);
    }
    std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
    return bytes;
  }

  // Weights arrive during the step before, so that the NPU need not wait for them. A kernel's first
  // slice does so only where that takes no more memory.
  void lease_weights() {
    std::vector<size_t> first_slices;
    for (const auto& [index, step] : staged_) {
      PlacedWeights& weights = out_.weights[index];
      const bool is_first = slices_[index].channels.begin == 0;
      if (is_first && step > 0) first_slices.push_back(leases_.size());
      leases_.push_back(
          {{std::ssize(weights.encoded.bytes.view()), is_first ? step : step - 1, step},
           true,
           "the weights of " +
               network_.buffers[network_.kernels[slices_[index].kernel].output.buffer].name,
           {&weights.staged.emplace()}});
    }
    std::vector<int64_t> bytes = cached_bytes_by_step();
    const int64_t peak = std::ranges::max(bytes);
    blame(static_cast<int>(std::ranges::find(bytes, peak) - bytes.begin()));
    for (const size_t i : first_slices) {
      Interval& interval = leases_[i].interval;
      if (bytes[interval.first - 1] + interval.size_bytes <= peak)
        bytes[--interval.first] += interval.size_bytes;
    }
  }

  void blame(int step) {
    std::vector<const Lease*> alive;
    for (const Lease& lease : leases_) {
      if (lease.is_cached && lease.interval.first <= step && step <= lease.interval.last)
        alive.push_back(&lease);
    }
    std::ranges::stable_sort(alive, {},
                             [](const Lease* lease) { return -lease->interval.size_bytes; });
    for (const Lease* lease : std::views::take(alive, kMaxBlamed))
      out_.largest.push_back(fmt::format("{} bytes: {}", lease->interval.size_bytes, lease->name));
  }

  int64_t pack(bool is_cached) {
    std::vector<const Lease*> chosen;
    std::vector<Interval> intervals;
    for (const Lease& lease : leases_) {
      if (lease.is_cached != is_cached) continue;
      chosen.push_back(&lease);
      intervals.push_back(lease.interval);
    }
    const Packing packing = pack_intervals(intervals, kAlignment, INT64_MAX);
    const int region =
        is_cached && system_.has_fast_scratch() ? kFastScratchRegion : kScratchRegion;
    for (size_t i = 0; i < chosen.size(); ++i) {
      for (Address* holder : chosen[i]->holders)
        *holder = {region, packing.placements[i].offset_bytes};
    }
    return packing.arena_bytes.empty() ? 0 : packing.arena_bytes[0];
  }

  const System& system_;
  const Network& network_;
  std::span<const Usage> usages_;
  const Search& search_;
  Schedule out_;
  int step_ = 0;
  std::vector<Interval> steps_;  // Per kernel.
  std::vector<bool> is_cascade_step_;
  std::unordered_set<size_t> rings_;
  std::vector<WeightSlice> slices_;
  std::vector<std::pair<size_t, int>> staged_;  // A slice, and its step.
  std::unordered_map<std::string_view, int64_t> constants_;
  std::vector<Lease> leases_;
};

}  // namespace

Schedule place(const System& system, const Network& network, std::span<const Usage> usages,
               const Search& search, const Route& route, WeightEncoder& encoder) {
  return Placer(system, network, usages, search).run(route, encoder);
}

}  // namespace tosac::ethosu::compiler
