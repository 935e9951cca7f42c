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
constexpr int64_t kPlainSlice = 64;  // Channels.
// Each stripe takes commands, which would otherwise outgrow the memory that thin stripes save.
constexpr int64_t kMaxStripesPerKernel = 4096;
constexpr int64_t kMaxStripes = kMaxStreamWords / 64;
// Between equally fast routes, this prefers the smaller.
constexpr double kCyclesPerByte = 1e-3;

}  // namespace

Search::Search(const System& system, const Network& network, std::span<const Usage> usages,
               Goal goal)
    : system_(system),
      network_(network),
      usages_(usages),
      costs_(system, network, usages, goal),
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
}

void Search::add_single(size_t kernel) {
  segments_.push_back(
      {.first = kernel, .last = kernel, .cuttings = {costs_.cut(kernel, kMaxExtent, kMaxExtent)}});
  if (!can_stage_ || !network_.kernels[kernel].filter) return;
  const int64_t depth = network_.kernels[kernel].output.extent.depth;
  for (int64_t channels = kDepthGranule; channels / 2 < depth || channels == kDepthGranule;
       channels *= 2) {
    segments_.push_back(
        {kernel, kernel, kMaxExtent, channels, true, {costs_.cut(kernel, kMaxExtent, channels)}});
  }
}

void Search::add_cascades(size_t first, size_t last) {
  const int64_t height = network_.kernels[last].output.extent.height;
  const std::optional<Cascade> cascade =
      height > 1 ? Cascade::create(network_, usages_, first, last) : std::nullopt;
  if (!cascade) return;
  const bool has_weights =
      std::ranges::any_of(std::span(network_.kernels).subspan(first, last - first + 1),
                          [](const Kernel& kernel) { return kernel.filter != nullptr; });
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
    for (size_t i = 0; const size_t buffer : segment.rolling)
      segment.ring_bytes += round_up(rings[i++] * usages_[buffer].row_bytes, kAlignment);
    for (size_t i = first; i <= last; ++i)
      segment.cuttings.push_back(costs_.cut(i, stripes[i - first], kMaxExtent));
    if (can_stage_ && has_weights) segments_.emplace_back(segment).stages_weights = true;
    segments_.push_back(std::move(segment));
  }
}

const Choice& Search::choose(const Segment& segment, size_t index) {
  const auto port_of = [&](const FeatureMap& map) {
    const Usage& usage = usages_[map.buffer];
    if (usage.first == SIZE_MAX) return system_.constants_port;
    const bool rolls = segment.first < segment.last && usage.rolls_in(segment.first, segment.last);
    return is_cached_[map.buffer] || rolls ? system_.cache_port : system_.arena_port;
  };
  const Kernel& kernel = network_.kernels[index];
  return costs_.choose(
      *segment.cuttings[index - segment.first],
      {port_of(kernel.input), kernel.input2 && !kernel.scalar ? port_of(*kernel.input2) : 0,
       port_of(kernel.output),
       segment.stages_weights && kernel.filter ? system_.cache_port : system_.constants_port});
}

void Search::complete(const Segment& segment, Price& price) {
  double running = 0;
  double moving = 0;
  int64_t weights = 0;
  for (size_t i = segment.first; i <= segment.last; ++i) {
    const Choice& choice = choose(segment, i);
    running += choice.cycles;
    moving += choice.constants_port_cycles;
    weights += choice.weight_bytes;
  }
  price.cycles = running;
  if (!segment.stages_weights) return;
  // One slice arrives while the one before is in use. Only the first, or the last, has nothing of
  // this segment's to overlap with.
  const int64_t depth = network_.kernels[segment.last].output.extent.depth;
  const int64_t slices = ceil_div(depth, segment.channels);
  const double one = costs_.dma_cycles(weights / slices);
  moving += one * static_cast<double>(slices);
  price.cycles =
      std::max(running, moving) + std::min(running / static_cast<double>(slices), one) / 2;
  price.weight_bytes =
      round_up(weights * std::min(2 * segment.channels, depth) / depth, kAlignment);
}

// Per segment, those that are in the cache or those that are not.
std::vector<int64_t> Search::whole_tensor_bytes(bool is_cached) const {
  const auto bytes_of = [&](size_t buffer) {
    return is_cached_[buffer] == is_cached ? usages_[buffer].size_bytes : 0;
  };
  std::vector<int64_t> born_before(network_.kernels.size() + 1);
  std::vector<int64_t> dead_before = born_before;
  for (size_t i = 0; i < usages_.size(); ++i) {
    if (usages_[i].first == SIZE_MAX) continue;
    born_before[usages_[i].first + 1] += bytes_of(i);
    dead_before[usages_[i].last + 1] += bytes_of(i);
  }
  std::partial_sum(born_before.begin(), born_before.end(), born_before.begin());
  std::partial_sum(dead_before.begin(), dead_before.end(), dead_before.begin());
  std::vector<int64_t> totals;
  totals.reserve(segments_.size());
  for (const Segment* before = nullptr; const Segment& segment : segments_) {
    if (before != nullptr && before->first == segment.first && before->last == segment.last) {
      totals.push_back(totals.back());
      continue;
    }
    before = &segment;
    int64_t& total =
        totals.emplace_back(born_before[segment.last + 1] - dead_before[segment.first]);
    for (const size_t buffer : segment.rolling) total -= bytes_of(buffer);
    const size_t output = network_.kernels[segment.last].output.buffer;
    if (const auto replaced = usages_[output].can_replace;
        replaced && segment.first == segment.last && usages_[output].first == segment.last &&
        is_cached_[*replaced] == is_cached) {
      total -= bytes_of(output);
    }
  }
  return totals;
}

// ExecuTorch's runtime looks for every port in scratch.
bool Search::can_cache(size_t buffer) const {
  const Usage& usage = usages_[buffer];
  return usage.first != SIZE_MAX && !(system_.has_fast_scratch() && usage.is_port);
}

void Search::cache(std::vector<bool> is_cached) {
  is_cached_ = std::move(is_cached);
  const std::vector<int64_t> cached = whole_tensor_bytes(true);
  const std::vector<int64_t> spilled = whole_tensor_bytes(false);
  prices_.clear();
  for (size_t i = 0; i < segments_.size(); ++i)
    prices_.push_back({cached[i] + segments_[i].ring_bytes, spilled[i]});
}

std::optional<Route> Search::fastest_within(Footprint budget) {
  const size_t count = network_.kernels.size();
  std::vector<double> best(count + 1, INFINITY);  // For the kernels before each.
  std::vector<size_t> chosen(count + 1);
  best[0] = 0;
  for (size_t i = 0; i < segments_.size(); ++i) {
    const Segment& segment = segments_[i];
    Price& price = prices_[i];
    if (price.tensor_bytes > budget.cache_bytes || price.spilled_bytes > budget.spilled_bytes ||
        std::isinf(best[segment.first])) {
      continue;
    }
    if (!price.cycles) complete(segment, price);
    const double score =
        best[segment.first] + price.cycles.value() +
        kCyclesPerByte * static_cast<double>(segment.ring_bytes + price.weight_bytes);
    if (price.weight_bytes > budget.cache_bytes - price.tensor_bytes ||
        score >= best[segment.last + 1])
      continue;
    best[segment.last + 1] = score;
    chosen[segment.last + 1] = i;
  }
  if (std::isinf(best[count])) return std::nullopt;
  Route route = {
      .choices = std::vector<const Choice*>(count), .is_cached = is_cached_, .cycles = best[count]};
  for (size_t end = count; end > 0; end = route.legs.back().segment->first) {
    const Segment& segment = segments_[chosen[end]];
    const Price& price = prices_[chosen[end]];
    route.legs.push_back({&segment, price.tensor_bytes + price.weight_bytes});
    route.peak = {std::max(route.peak.cache_bytes, route.legs.back().bytes),
                  std::max(route.peak.spilled_bytes, price.spilled_bytes)};
    for (size_t i = segment.first; i < end; ++i) route.choices[i] = &choose(segment, i);
    for (const size_t buffer : segment.rolling) route.is_cached[buffer] = true;
  }
  std::ranges::reverse(route.legs);
  return route;
}

int64_t Search::least_budget() const {
  std::vector<int64_t> least(network_.kernels.size() + 1, INT64_MAX);
  least[0] = 0;
  for (size_t i = 0; i < segments_.size(); ++i) {
    const Segment& segment = segments_[i];
    least[segment.last + 1] =
        std::min(least[segment.last + 1], std::max(least[segment.first], prices_[i].tensor_bytes));
  }
  return least.back();
}

int64_t Search::plain_budget() {
  int64_t most = 0;
  for (size_t i = 0; i < segments_.size(); ++i) {
    const Segment& segment = segments_[i];
    if (segment.first < segment.last || (segment.stages_weights && segment.channels > kPlainSlice))
      continue;
    if (!prices_[i].cycles) complete(segment, prices_[i]);
    most = std::max(most, prices_[i].tensor_bytes + prices_[i].weight_bytes);
  }
  return most;
}

}  // namespace tosac::ethosu::compiler
