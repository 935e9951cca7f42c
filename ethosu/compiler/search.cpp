#include "ethosu/compiler/search.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/sizes.h"
#include "ethosu/compiler/blocks.h"
#include "ethosu/compiler/cascade.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr size_t kMaxCascade = 40;
// Cascades times their lengths, over the whole network. A long one gets shorter cascades.
constexpr size_t kSearchBudget = 400'000;
constexpr int64_t kStripeHeights[] = {1, 2, 4, 8, 16, 32};
constexpr int64_t kTrialRounds = 4;
// Each stripe takes commands, which would otherwise outgrow the memory that thin stripes save.
constexpr int64_t kMaxStripesPerKernel = 4096;
constexpr int64_t kMaxStripes = kMaxStreamWords / 64;
// Between equally fast routes, this prefers the smaller.
constexpr double kCyclesPerByte = 1e-3;

}  // namespace

Search::Search(const System& system, const Network& network, std::span<const Usage> usages)
    : system_(system),
      network_(network),
      usages_(usages),
      costs_(system, network),
      can_stage_(system.ports.at(system.constants_port).bytes_per_cycle <
                 system.ports.at(system.cache_port).bytes_per_cycle) {
  const size_t count = network.kernels.size();
  const auto longest = std::clamp<size_t>(
      static_cast<size_t>(std::sqrt(2.0 * kSearchBudget / static_cast<double>(count))), 3,
      kMaxCascade);
  for (size_t last = 0; last < count; ++last) {
    add_single(last);
    for (size_t before = 1; before <= last && before < longest; ++before)
      add_cascades(last - before, last);
  }
  spill_above(INT64_MAX);
}

size_t Search::weights_port(bool is_staged) const {
  return is_staged ? system_.cache_port : system_.constants_port;
}

void Search::add_single(size_t kernel) {
  segments_.push_back(
      {.first = kernel,
       .last = kernel,
       .works = {&costs_.work(kernel, kMaxExtent, kMaxExtent, weights_port(false))}});
  if (!can_stage_ || !network_.kernels[kernel].filter) return;
  // One slice arrives while the one before is in use.
  const int64_t depth = network_.kernels[kernel].output.extent.depth;
  const int64_t total = costs_.weight_bytes(kernel);
  for (int64_t channels = kDepthGranule;; channels *= 2) {
    const int64_t at_once = std::min(2 * channels, depth);
    segments_.push_back(
        {kernel,
         kernel,
         kMaxExtent,
         channels,
         true,
         {&costs_.work(kernel, kMaxExtent, channels, weights_port(true))},
         {},
         round_up(total * at_once / depth, kAlignment) + (channels < depth ? 8 * kAlignment : 0)});
    if (channels >= depth) return;
  }
}

void Search::add_cascades(size_t first, size_t last) {
  const int64_t height = network_.kernels[last].output.extent.height;
  const std::optional<Cascade> cascade =
      height > 1 ? Cascade::create(network_, usages_, first, last) : std::nullopt;
  if (!cascade) return;
  int64_t weights = 0;
  for (size_t i = first; i <= last; ++i) weights += costs_.weight_bytes(i);
  const int64_t most_stripes =
      std::min(kMaxStripesPerKernel, kMaxStripes / std::ssize(network_.kernels));
  for (const int64_t rows : kStripeHeights) {
    if (rows >= height) return;
    if (ceil_div(height, rows) > most_stripes) continue;
    // The first stripes are taller, as they fill the windows.
    std::vector<int64_t> stripes(last - first + 1, 1);
    const std::vector<int64_t> rings =
        cascade->run(rows, kTrialRounds, [&](size_t kernel, Range stripe) {
          int64_t& usual = stripes[kernel - first];
          if (stripe.end < network_.kernels[kernel].output.extent.height || stripe.begin == 0)
            usual = stripe.size();
        });
    Segment segment = {.first = first, .last = last, .rows = rows, .rolling = cascade->rolling()};
    for (size_t i = 0; const size_t buffer : segment.rolling) {
      segment.own_bytes += round_up(rings[i++] * network_.buffers[buffer].row_bytes(), kAlignment);
    }
    for (const bool is_staged : {false, true}) {
      if (is_staged && (!can_stage_ || weights == 0)) break;
      Segment& added = segments_.emplace_back(segment);
      added.stages_weights = is_staged;
      added.own_bytes += is_staged ? weights : 0;
      for (size_t i = first; i <= last; ++i) {
        added.works.push_back(
            &costs_.work(i, stripes[i - first], kMaxExtent, weights_port(is_staged)));
      }
    }
  }
}

double Search::cycles(const Segment& segment) const {
  const auto port_of = [&](const FeatureMap& map) {
    if (network_.buffers[map.buffer].constant) return system_.constants_port;
    const bool is_cached =
        is_cached_[map.buffer] || std::ranges::contains(segment.rolling, map.buffer);
    return is_cached ? system_.cache_port : system_.arena_port;
  };
  double running = 0;
  int64_t weights = 0;
  for (size_t i = segment.first; const Work* work : segment.works) {
    const Kernel& kernel = network_.kernels[i];
    const size_t input = port_of(kernel.input);
    const size_t input2 = kernel.input2 && !kernel.scalar ? port_of(*kernel.input2) : input;
    running += costs_.cycles(
        *work, {{input, input2}, port_of(kernel.output), weights_port(segment.stages_weights)});
    weights += costs_.weight_bytes(i++);
  }
  if (!segment.stages_weights) return running;
  // Only the first slice, or the last, has nothing of this segment's to overlap with.
  const int64_t slices =
      ceil_div(network_.kernels[segment.last].output.extent.depth, segment.channels);
  const double moving = costs_.dma_cycles(weights / slices) * static_cast<double>(slices);
  return std::max(running, moving) + std::min(running, moving) / static_cast<double>(2 * slices);
}

int64_t Search::bytes(const Segment& segment) const {
  const auto cached_bytes = [&](size_t buffer) {
    return is_cached_[buffer] ? round_up(network_.buffers[buffer].size_bytes(), kAlignment) : 0;
  };
  int64_t total = born_before_[segment.last + 1] - dead_before_[segment.first] + segment.own_bytes;
  for (const size_t buffer : segment.rolling) total -= cached_bytes(buffer);
  const size_t output = network_.kernels[segment.last].output.buffer;
  if (const auto replaced = usages_[output].can_replace;
      replaced && segment.first == segment.last && usages_[output].first == segment.last &&
      is_cached_[*replaced]) {
    total -= cached_bytes(output);
  }
  return total;
}

void Search::spill_above(int64_t bytes) {
  is_cached_.assign(usages_.size(), false);
  born_before_.assign(network_.kernels.size() + 1, 0);
  dead_before_ = born_before_;
  for (size_t i = 0; i < usages_.size(); ++i) {
    const Usage& usage = usages_[i];
    const int64_t size = network_.buffers[i].size_bytes();
    // ExecuTorch's runtime looks for every port in scratch.
    if (usage.first == SIZE_MAX || (system_.has_fast_scratch() && (usage.is_port || size > bytes)))
      continue;
    is_cached_[i] = true;
    born_before_[usage.first + 1] += round_up(size, kAlignment);
    dead_before_[usage.last + 1] += round_up(size, kAlignment);
  }
  std::partial_sum(born_before_.begin(), born_before_.end(), born_before_.begin());
  std::partial_sum(dead_before_.begin(), dead_before_.end(), dead_before_.begin());
  segment_cycles_.clear();
  segment_bytes_.clear();
  for (const Segment& segment : segments_) {
    segment_cycles_.push_back(cycles(segment));
    segment_bytes_.push_back(this->bytes(segment));
  }
}

std::optional<Route> Search::fastest_within(int64_t budget_bytes) const {
  const size_t count = network_.kernels.size();
  std::vector<double> best(count + 1, INFINITY);  // For the kernels before each.
  std::vector<size_t> choices(count + 1);
  best[0] = 0;
  for (size_t i = 0; i < segments_.size(); ++i) {
    const Segment& segment = segments_[i];
    const double score = best[segment.first] + segment_cycles_[i] +
                         kCyclesPerByte * static_cast<double>(segment.own_bytes);
    if (segment_bytes_[i] > budget_bytes || score >= best[segment.last + 1]) continue;
    best[segment.last + 1] = score;
    choices[segment.last + 1] = i;
  }
  if (std::isinf(best[count])) return std::nullopt;
  Route route = {.cycles = best[count]};
  for (size_t end = count; end > 0; end = route.segments.back()->first) {
    route.segments.push_back(&segments_[choices[end]]);
    route.peak_bytes = std::max(route.peak_bytes, segment_bytes_[choices[end]]);
  }
  std::ranges::reverse(route.segments);
  return route;
}

int64_t Search::least_budget() const {
  std::vector<int64_t> least(network_.kernels.size() + 1, INT64_MAX);
  least[0] = 0;
  for (size_t i = 0; i < segments_.size(); ++i) {
    const Segment& segment = segments_[i];
    least[segment.last + 1] =
        std::min(least[segment.last + 1], std::max(least[segment.first], segment_bytes_[i]));
  }
  return least.back();
}

}  // namespace tosac::ethosu::compiler
