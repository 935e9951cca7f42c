#include "runtime/plan/schedule.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "base/sizes.h"
#include "runtime/plan/elements.h"
#include "runtime/plan/weights.h"

namespace tosac::plan {
namespace {

constexpr int kWorkgroupSize = 64;
constexpr int64_t kMaxUnrolledWidth = 5;
constexpr int64_t kMaxUnrolledTaps = 25;
constexpr int64_t kMinLargeMacs = 1 << 20;
constexpr int64_t kCpuLiveSums = 8;  // Half of the vector registers of AVX2.

bool is_exact(Arithmetic arithmetic, const Graph& graph, const Contraction& form) {
  const DType input = graph.type(form.input).dtype;
  switch (arithmetic) {
    case Arithmetic::Dot4:
      return input == DType::Int8 && form.constant_weights && form.multiplier == 0;
    case Arithmetic::Integer: return !is_float(input);
    case Arithmetic::Float:
      return is_float(input) || (input == DType::Int8 && largest_sum(graph, form) <= 1 << 24);
  }
  return false;
}

// Too few positions to fill a subgroup, as in a fully connected layer. Its lanes then take
// channels.
bool has_few_positions(const Contraction& form, const DeviceCaps& caps) {
  int64_t positions = form.batch_stride != 0 ? 1 : form.batches;
  for (const Axis& axis : form.axes) positions *= axis.positions;
  return positions < caps.subgroup_size;
}

// A software driver unpacks a dot product, and its fastest multiplier is for floats. But where each
// lane loads weights of its own, packed ones take a quarter of the loads.
Arithmetic choose_arithmetic(const Graph& graph, const Contraction& form, const DeviceCaps& caps,
                             const Options& options) {
  if (options.arithmetic && is_exact(*options.arithmetic, graph, form)) return *options.arithmetic;
  const Arithmetic fastest =
      caps.is_cpu && !has_few_positions(form, caps) ? Arithmetic::Float : Arithmetic::Dot4;
  for (const Arithmetic arithmetic : {fastest, Arithmetic::Integer}) {
    if (is_exact(arithmetic, graph, form)) return arithmetic;
  }
  return Arithmetic::Float;
}

// The multiple of `step`, up to `most`, that covers `size` in the fewest tiles with least overhang.
int64_t fit(int64_t size, int64_t most, int64_t step) {
  if (size <= most) return size;
  return round_up(ceil_div(size, ceil_div(size, most)), step);
}

void choose_large_tile(const Contraction& form, const DeviceCaps& caps, Schedule& schedule) {
  const bool depthwise = form.multiplier != 0;
  const Axis& width = form.axes.back();
  if (!depthwise) schedule.tile_channels = fit(form.channels, caps.is_cpu ? 16 : 8, 4);
  // A thin layer makes up for its few channels with more positions.
  const bool thin = !depthwise && schedule.tile_channels <= 4;
  // With no taps to share loads between positions, a deeper step over fewer of them runs as fast
  // on lavapipe, and compiles in two thirds of the time.
  const bool deep = caps.is_cpu && !thin && !depthwise && width.taps() == 1;
  schedule.tile.back() = fit(width.positions, thin ? 8 : deep ? 2 : 4, 1);
  // Other steps take 4 channels or, on a GPU, one 128-bit load.
  schedule.depth_step = deep ? 8 : caps.is_cpu ? 4 : 4 * schedule.depth_step;
  if (form.axes.size() > 1) {
    const size_t y = form.axes.size() - 2;
    schedule.tile[y] = fit(form.axes[y].positions, depthwise ? 2 : 1, 1);
  }
  // Unrolled taps share their loads between neighbouring positions.
  int64_t taps = 1;
  for (const Axis& axis : form.axes) taps *= axis.taps();
  if (width.taps() <= kMaxUnrolledWidth) schedule.unrolled_axes = 1;
  if (depthwise && taps <= kMaxUnrolledTaps) schedule.unrolled_axes = form.axes.size();
}

void choose_workgroup(const Contraction& form, const DeviceCaps& caps, Schedule& schedule) {
  const int64_t tiles = element_count(Tiling(form, schedule).tiles);
  const int largest = std::min<int>(kWorkgroupSize, caps.max_workgroup_size);
  schedule.shared_weights =
      2 * tiles >= caps.subgroup_size && (caps.is_cpu || form.multiplier == 0);
  schedule.workgroup_size = largest;
  if (schedule.shared_weights && caps.subgroup_size < largest) {
    schedule.workgroup_size = round_up(fit(tiles, largest, 1), caps.subgroup_size);
  }
}

}  // namespace

Schedule choose_schedule(const Graph& graph, const Contraction& form, const DeviceCaps& caps,
                         const Options& options) {
  Schedule schedule = {.arithmetic = choose_arithmetic(graph, form, caps, options),
                       .tile = Shape(form.axes.size(), 1),
                       .tile_channels = fit(form.channels, 4, 4),
                       .depth_step = per_word(graph.type(form.input).dtype),
                       .dot_instruction = caps.integer_dot_product};
  if (options.large_tiles || (form.macs() >= kMinLargeMacs && !has_few_positions(form, caps))) {
    choose_large_tile(form, caps, schedule);
  }
  schedule.live_channels = caps.is_cpu
                               ? std::max<int64_t>(1, kCpuLiveSums / element_count(schedule.tile))
                               : schedule.tile_channels;

  const int64_t depth = round_up(form.depth, schedule.depth_per_product());
  schedule.depth_step = depth <= 4 ? depth : std::gcd(depth, schedule.depth_step);
  choose_workgroup(form, caps, schedule);
  return schedule;
}

Tiling::Tiling(const Contraction& form, const Schedule& schedule)
    : weight_batches(form.batch_stride != 0 ? form.batches : 1),
      depth_trips(ceil_div(form.depth, schedule.depth_step)) {
  tiles.push_back(form.batches / weight_batches);
  for (size_t i = 0; i < form.axes.size(); ++i) {
    const Axis& axis = form.axes[i];
    const bool unrolled = i + schedule.unrolled_axes >= form.axes.size();
    tiles.push_back(ceil_div(axis.positions, schedule.tile[i]));
    blocks.push_back(axis.phases);
    looped_taps.push_back(unrolled ? 1 : axis.taps());
    unrolled_taps.push_back(unrolled ? axis.taps() : 1);
  }
  blocks.push_back(ceil_div(form.channels, schedule.tile_channels));
}

bool fills_dense_words(const Contraction& form, const Schedule& schedule, DType stored) {
  const Axis& width = form.axes.back();
  const int64_t pixels = schedule.tile.back();
  return schedule.tile_channels == form.channels && width.phases == 1 &&
         width.output_size % pixels == 0 && pixels * form.channels % per_word(stored) == 0;
}

std::string describe(const Schedule& schedule) {
  constexpr std::string_view kNames[] = {"dot4", "integer", "float"};
  return fmt::format("{} {}x{}", kNames[static_cast<int>(schedule.arithmetic)],
                     fmt::join(schedule.tile, "x"), schedule.tile_channels);
}

}  // namespace tosac::plan
