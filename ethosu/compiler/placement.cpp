#include "ethosu/compiler/placement.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <unordered_map>

#include "base/interval_packer.h"
#include "base/sizes.h"
#include "base/text.h"
#include "ethosu/compiler/cascade.h"
#include "ethosu/compiler/prefetch.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr size_t kMaxBlamed = 5;

// Memory for some jobs, which one tensor after another may hold.
struct Lease {
  Interval interval;
  bool is_cached = false;
  std::vector<size_t> buffers;
};

class Placer {
 public:
  Placer(const System& system, const Network& network, std::span<const Usage> usages,
         const Route& route)
      : system_(system),
        network_(network),
        usages_(usages),
        route_(route),
        runs_(network.kernels.size()) {
    for (size_t i = 0; const Buffer& buffer : network.buffers) {
      const Usage& usage = usages[i++];
      out_.storages.push_back({{}, buffer.extent.height, usage.row_bytes, usage.is_bricks});
    }
  }

  Schedule run(const CostModel& costs, int64_t limit_bytes, WeightEncoder& encoder) && {
    for (const auto& [segment, bytes] : route_.legs)
      segment->first == segment->last ? add_slices(*segment) : add_cascade(*segment);
    for (EncodedWeights& encoded : encoder.encode(slices_))
      out_.weights.push_back({std::move(encoded)});
    place_constants();
    lease_buffers();
    blame();
    pack(true);
    const int64_t cache_bytes = place_weights(costs, limit_bytes);
    out_.scratch_bytes = system_.has_fast_scratch() ? pack(false) : cache_bytes;
    out_.fast_scratch_bytes = system_.has_fast_scratch() ? cache_bytes : 0;
    return std::move(out_);
  }

 private:
  // The jobs of a kernel's segment.
  struct Run {
    int first = 0;
    int last = 0;
    bool is_cascade = false;
  };

  [[nodiscard]] int next_job() const { return static_cast<int>(out_.jobs.size()); }
  [[nodiscard]] int cache_region() const {
    return system_.has_fast_scratch() ? kFastScratchRegion : kScratchRegion;
  }

  std::optional<size_t> add_weights(const Segment& segment, size_t kernel, Range channels) {
    if (!network_.kernels[kernel].filter) return std::nullopt;
    const Tiling& tiling = route_.choices[kernel]->tiling;
    if (segment.stages_weights) staged_.push_back(slices_.size());
    slices_.push_back({kernel, channels, tiling.block.depth, tiling.mode});
    uses_.push_back({.first_job = out_.jobs.size(), .was_budgeted = channels.begin > 0});
    return slices_.size() - 1;
  }

  void add_job(size_t kernel, Range rows, Range channels, std::optional<size_t> weights) {
    const Choice& choice = *route_.choices[kernel];
    const Extent whole = network_.kernels[kernel].output.extent;
    if (weights) uses_[*weights].last_job = out_.jobs.size();
    problem_.job_cycles.push_back(choice.cycles *
                                  static_cast<double>(rows.size() * channels.size()) /
                                  static_cast<double>(whole.height * whole.depth));
    out_.jobs.push_back({kernel, rows, channels, choice.tiling, weights});
  }

  void add_slices(const Segment& segment) {
    const Extent extent = network_.kernels[segment.first].output.extent;
    const int start = next_job();
    const int64_t step = segment.stages_weights ? segment.channels : extent.depth;
    for (int64_t begin = 0; begin < extent.depth; begin += step) {
      const Range channels = {begin, std::min(begin + step, extent.depth)};
      add_job(segment.first, {0, extent.height}, channels,
              add_weights(segment, segment.first, channels));
    }
    runs_[segment.first] = {start, next_job() - 1};
  }

  void add_cascade(const Segment& segment) {
    const int start = next_job();
    std::vector<std::optional<size_t>> weights(segment.last - segment.first + 1);
    const Cascade cascade = Cascade::create(network_, usages_, segment.first, segment.last).value();
    const std::vector<int64_t> rings =
        cascade.run(segment.rows, INT64_MAX, [&](size_t kernel, Range rows) {
          const Range channels = {0, network_.kernels[kernel].output.extent.depth};
          std::optional<size_t>& own = weights[kernel - segment.first];
          if (!own) own = add_weights(segment, kernel, channels);
          add_job(kernel, rows, channels, own);
        });
    for (size_t i = 0; const size_t buffer : cascade.rolling())
      out_.storages[buffer].rows = rings[i++];
    for (size_t i = segment.first; i <= segment.last; ++i) runs_[i] = {start, next_job() - 1, true};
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
    std::vector<size_t> lease_of(usages_.size());
    std::vector<size_t> order(usages_.size());
    std::ranges::iota(order, 0);
    std::ranges::stable_sort(order, {}, [&](size_t i) { return usages_[i].first; });
    for (const size_t i : order) {
      const Usage& usage = usages_[i];
      if (usage.first == SIZE_MAX) break;
      const Interval life = {round_up(out_.storages[i].rows * usage.row_bytes, kAlignment),
                             runs_[usage.first].first, runs_[usage.last].last};
      const bool is_cached = route_.is_cached[i];
      lease_of[i] = leases_.size();
      if (usage.can_replace && !runs_[usage.first].is_cascade &&
          leases_[lease_of[*usage.can_replace]].is_cached == is_cached) {
        lease_of[i] = lease_of[*usage.can_replace];
        leases_[lease_of[i]].interval.last = life.last;
      } else {
        leases_.push_back({life, is_cached});
      }
      leases_[lease_of[i]].buffers.push_back(i);
    }
  }

  [[nodiscard]] std::vector<const Lease*> leases_in(bool is_cached) const {
    std::vector<const Lease*> chosen;
    for (const Lease& lease : leases_) {
      if (lease.is_cached == is_cached) chosen.push_back(&lease);
    }
    return chosen;
  }

  void blame() {
    std::vector<const Lease*> alive = leases_in(true);
    std::vector<int64_t> bytes(out_.jobs.size() + 1);
    for (const Lease* lease : alive) {
      bytes[lease->interval.first] += lease->interval.size_bytes;
      bytes[lease->interval.last + 1] -= lease->interval.size_bytes;
    }
    std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
    const auto fullest = std::ranges::max_element(bytes) - bytes.begin();
    std::erase_if(alive, [&](const Lease* lease) {
      return fullest < lease->interval.first || lease->interval.last < fullest;
    });
    std::ranges::stable_sort(alive, {},
                             [](const Lease* lease) { return -lease->interval.size_bytes; });
    for (const Lease* lease : std::views::take(alive, kMaxBlamed)) {
      out_.largest.push_back(fmt::format("{} bytes: {}", lease->interval.size_bytes,
                                         network_.buffers[lease->buffers[0]].name));
    }
  }

  int64_t pack(bool is_cached) {
    const std::vector<const Lease*> chosen = leases_in(is_cached);
    const std::vector intervals(std::from_range, std::views::transform(chosen, &Lease::interval));
    const Packing packing = pack_intervals(intervals, kAlignment, INT64_MAX);
    for (size_t i = 0; const auto [bytes, first, last] : intervals) {
      const int64_t offset = packing.placements[i].offset_bytes;
      for (const size_t buffer : chosen[i++]->buffers)
        out_.storages[buffer].address = {is_cached ? cache_region() : kScratchRegion, offset};
      if (is_cached) {
        problem_.tensors.push_back(
            {{offset, offset + bytes}, static_cast<size_t>(first), static_cast<size_t>(last)});
      }
    }
    return packing.arena_bytes.empty() ? 0 : packing.arena_bytes[0];
  }

  // Returns the size of the cache.
  int64_t place_weights(const CostModel& costs, int64_t limit_bytes) {
    problem_.dmas_in_flight = system_.accelerator->dmas_in_flight;
    for (const size_t slice : staged_) {
      Transfer& transfer = problem_.transfers.emplace_back(uses_[slice]);
      transfer.bytes = round_up(std::ssize(out_.weights[slice].encoded.bytes.view()), kAlignment);
      transfer.cycles = costs.dma_cycles(transfer.bytes);
    }
    const Prefetching plan =
        plan_modest_prefetching(problem_, route_.peak.cache_bytes, limit_bytes);
    for (size_t i = 0; const auto [before_job, offset] : plan.fetches) {
      PlacedWeights& weights = out_.weights[staged_[i++]];
      weights.staged = {cache_region(), offset};
      weights.before_job = before_job;
    }
    return plan.cache_bytes;
  }

  const System& system_;
  const Network& network_;
  std::span<const Usage> usages_;
  const Route& route_;
  Schedule out_;
  std::vector<Run> runs_;  // Per kernel.
  std::vector<WeightSlice> slices_;
  std::vector<Transfer> uses_;  // Per slice.
  std::vector<size_t> staged_;  // Slices.
  PrefetchProblem problem_;
  std::unordered_map<std::string_view, int64_t> constants_;
  std::vector<Lease> leases_;
};

}  // namespace

Schedule place(const System& system, const Network& network, std::span<const Usage> usages,
               const CostModel& costs, const Route& route, int64_t limit_bytes,
               WeightEncoder& encoder) {
  return Placer(system, network, usages, route).run(costs, limit_bytes, encoder);
}

}  // namespace tosac::ethosu::compiler
