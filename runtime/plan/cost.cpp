#include "runtime/plan/cost.h"

#include <algorithm>
#include <cmath>

#include "runtime/plan/elements.h"

namespace tosac::plan {
namespace {

constexpr double kGpuDispatch = 400 * kLanesThatFillAGpu;
constexpr double kGpuBarrier = 20;

// What one lane does.
struct Counts {
  double trips = 1;
  double sums = 1;
  double pixels = 1;  // Of the input, in a trip. The next four are also for a trip.
  double input_words = 1;
  double input_elements = 1;
  double weights = 1;
  double products = 1;
  double stored_words = 1;
  double epilogue = 1;
  double teams = 1;
  double dispatches = 1;
};

double epilogue_per_sum(const Contraction& form) { return per_word(form.stored_type) > 1 ? 16 : 4; }

Counts count(const Contraction& form, int64_t siblings, const Schedule& schedule) {
  int64_t pixels = schedule.positions.front().tile;
  for (size_t i = 0; i < form.axes.size(); ++i) {
    const Axis& axis = form.axes[i];
    const int64_t tile = schedule.positions[i + 1].tile;
    const int64_t reach =
        (tile - 1) * axis.stride + (axis.taps() - 1) * std::abs(axis.dilation) + 1;
    pixels *= schedule.is_unrolled(i) ? std::min(tile * axis.taps(), reach) : tile;
  }
  const int64_t taps = schedule.unrolled_taps(form);
  const int64_t columns = schedule.channels.tile * siblings;
  const int64_t per_pixel =
      form.multiplier != 0
          ? schedule.channels.tile
          : schedule.depth.tile * depth_per_product(schedule.arithmetic, form.input_type);
  const int64_t word = per_word(form.stored_type);
  const bool dense = fills_dense_words(form, schedule);
  Counts n;
  n.trips = static_cast<double>(form.taps() * schedule.depth.extent) /
            static_cast<double>(taps * schedule.depth.span());
  n.sums = static_cast<double>(schedule.tile_positions() * columns);
  n.pixels = static_cast<double>(pixels);
  n.input_words = static_cast<double>(pixels * ceil_div(per_pixel, per_word(form.input_type)));
  n.input_elements = static_cast<double>(pixels * per_pixel);
  n.weights = static_cast<double>(columns * taps * schedule.depth.tile);
  n.products = n.weights * static_cast<double>(schedule.tile_positions());
  n.stored_words = dense ? n.sums / static_cast<double>(word)
                         : static_cast<double>(schedule.tile_positions() * siblings *
                                               ceil_div(schedule.channels.tile, word));
  // Padded rows may need a kernel to make them dense.
  if (!dense && form.channels % word != 0) {
    n.stored_words *= 3;
    n.dispatches = 2;
  }
  n.epilogue = n.sums * epilogue_per_sum(form);
  n.teams = static_cast<double>(schedule.position_blocks()) *
            static_cast<double>(schedule.phases.blocks() * schedule.channels.blocks());
  return n;
}

double cpu_cost(const Contraction& form, const Schedule& schedule, const Counts& n,
                const DeviceCaps& caps, bool as_if_large) {
  constexpr double kScatter = 45;
  constexpr double kTrip = 40;
  constexpr double kLatency = 16;  // Instructions that could run while a multiplication finishes.
  constexpr double kDispatch = 300'000;
  // Compiling a statement takes about as long as a million instructions, and is spread over runs.
  constexpr double kStatement = 200;
  const auto pixel_lanes = static_cast<double>(schedule.position_lanes());
  const auto weight_lanes = static_cast<double>(schedule.weight_lanes());
  const double input_lanes =
      pixel_lanes *
      (form.multiplier != 0 ? weight_lanes : static_cast<double>(schedule.depth.lanes));
  const bool dot = schedule.arithmetic == Arithmetic::Dot4;
  const bool unpacks = per_word(form.input_type) > 1;

  const double per_product = dot ? 8 : schedule.arithmetic == Arithmetic::Integer ? 2 : 1;
  const double per_input_word = pixel_lanes > 2 ? 2.5 * pixel_lanes : 2 * pixel_lanes - 1;
  const double per_element = !unpacks ? 0 : input_lanes == 1 ? 4 : 2;
  const double per_weight = 1 + weight_lanes / 16 + (dot ? 7 : !form.constant && unpacks ? 3 : 0);
  const auto positions = static_cast<double>(schedule.tile_positions());
  const double live = std::min(n.sums, positions * static_cast<double>(schedule.live_channels));
  const double reloads = live < n.sums && form.multiplier == 0 ? n.products * positions / live : 0;
  // Through a descriptor, each word has a bounds check and so cannot join a vector load. With no
  // rows, a load that differs by lane costs as much as a store.
  double slow_loads =
      caps.buffer_addresses ? 0 : 5 * (n.weights * weight_lanes + n.input_words * input_lanes);
  if (!caps.row_loads) {
    slow_loads = n.weights * (weight_lanes > 1 ? kScatter : 4) + n.input_words * kScatter;
  }
  const double issued = slow_loads + n.products * per_product + n.weights * per_weight + reloads +
                        n.input_words * (per_input_word + (form.taps() > 1 ? 1 : 0)) +
                        n.input_elements * per_element;
  // Beyond 8 sums, or with many positions' inputs live beside them, LLVM spills within a trip.
  const double crowding = std::clamp(n.sums - 8, 0.0, 8.0) / 12 + std::max(positions - 2, 0.0) / 16;
  const double spills = form.multiplier != 0 ? 0 : n.products * crowding;
  const double trip = std::max(issued + spills, dot ? 0 : n.products * kLatency / live) +
                      (n.trips > 1 ? kTrip + 4 * n.sums : 0);
  const double once = 60 + (form.taps() > 1 ? 4 * n.pixels * pixel_lanes : 0) + n.epilogue +
                      n.stored_words * kScatter + 2 * n.sums * std::log2(schedule.depth.lanes);
  const double statements = n.products * per_product + 2 * n.weights * weight_lanes +
                            2 * n.input_words * input_lanes + n.input_elements * per_element +
                            n.epilogue + n.stored_words * kScatter;
  return n.teams * (n.trips * trip + once) + (as_if_large ? 0 : kStatement * statements) +
         n.dispatches * kDispatch;
}

double gpu_time(double lanes, double per_lane, bool as_if_large) {
  return (as_if_large ? lanes : std::max<double>(lanes, kLanesThatFillAGpu)) * per_lane +
         kGpuDispatch;
}

double gpu_cost(const Contraction& form, const Schedule& schedule, const Counts& n,
                const DeviceCaps& caps, bool as_if_large) {
  // An access costs more for each cache line that the subgroup touches.
  const auto row_lanes = static_cast<double>(schedule.weight_lanes());
  const double pixel_access = 2 + std::max(1.0, caps.subgroup_size / row_lanes) / 2;
  const double weight_access = 2 + std::min<double>(row_lanes, caps.subgroup_size) / 8;
  const double quads = n.pixels * std::ceil(n.input_words / n.pixels / 4);
  const bool dot = schedule.arithmetic == Arithmetic::Dot4;
  const double unpacking = (dot || per_word(form.input_type) == 1 ? 0 : 2 * n.input_elements) +
                           (form.constant || per_word(form.input_type) == 1 ? 0 : 3 * n.weights);
  const double trip =
      4 + n.products + unpacking + quads * pixel_access + std::ceil(n.weights / 4) * weight_access;
  const double once = 40 + n.epilogue + n.stored_words * pixel_access +
                      2 * kGpuBarrier * n.sums * std::log2(schedule.depth.lanes);
  return gpu_time(n.teams * static_cast<double>(team_lanes(caps)), n.trips * trip + once,
                  as_if_large) +
         (n.dispatches - 1) * kGpuDispatch;
}

}  // namespace

double estimate_cost(const Contraction& form, int64_t siblings, const Schedule& schedule,
                     const DeviceCaps& caps, bool as_if_large) {
  const Counts counts = count(form, siblings, schedule);
  return caps.is_cpu ? cpu_cost(form, schedule, counts, caps, as_if_large)
                     : gpu_cost(form, schedule, counts, caps, as_if_large);
}

double estimate_cost(const Contraction& form, const MatrixTile& tile, bool as_if_large) {
  // Matrix units are taken to be four times as fast as a lane's own multiplier for the type.
  const double macs_per_instruction = form.input_type == DType::Int8 ? 16 : 8;
  const int64_t word = per_word(form.input_type);
  const auto lanes = static_cast<double>(tile.subgroups * tile.subgroup_size);
  const auto rows = static_cast<double>(tile.rows());
  const auto columns = static_cast<double>(tile.columns());
  const auto step = static_cast<double>(tile.step_words);
  // Whole quads are staged at once, and anything else word by word with its own index arithmetic.
  const double per_staged_word = form.depth % (4 * word) == 0 ? 4 : 16;
  const double staging = (rows * per_staged_word + columns * (form.constant ? 2 : 16)) * step;
  const double reading = (rows + columns * static_cast<double>(tile.subgroups)) * step / 2;
  const double multiplying =
      rows * columns * step * static_cast<double>(word) / macs_per_instruction;
  const auto trips =
      static_cast<double>(ceil_div(form.taps() * ceil_div(form.depth, word), tile.step_words));
  const double per_lane = trips * ((staging + reading + multiplying) / lanes + 2 * kGpuBarrier) +
                          60 + rows * columns / lanes * (epilogue_per_sum(form) + 3);
  const double workgroups =
      static_cast<double>(ceil_div(form.positions(), tile.rows()) * form.weight_batches()) *
      static_cast<double>(ceil_div(form.channels, tile.columns()) * element_count(form.phases()));
  return gpu_time(workgroups * lanes, per_lane, as_if_large);
}

}  // namespace tosac::plan
