#include "runtime/plan/schedule.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/plan/cost.h"
#include "runtime/plan/elements.h"

namespace tosac::plan {
namespace {

constexpr size_t kShortList = 6;
constexpr int64_t kMaxUnrolledWidth = 7;
constexpr int64_t kMaxUnrolledTaps = 25;
constexpr int64_t kMaxDepthStep = 32;
constexpr int64_t kCpuLiveSums = 8;  // Half of the vector registers of AVX2.

bool is_exact(Arithmetic arithmetic, const Contraction& form) {
  const bool narrow_weights = !form.constant || form.constant->type.dtype != DType::Int16;
  switch (arithmetic) {
    case Arithmetic::Dot4:
      return form.input_type == DType::Int8 && form.multiplier == 0 && narrow_weights;
    case Arithmetic::Integer: return !is_float(form.input_type);
    case Arithmetic::Float: return is_float(form.input_type) || form.input_type == DType::Int8;
    case Arithmetic::Matrix: break;
  }
  return false;
}

// The usual one first. A software driver unpacks a dot product, and its fastest multiplier is for
// floats; but where a weight is hardly used twice, packed ones are a quarter of the memory to read.
std::vector<Arithmetic> exact_arithmetics(const Contraction& form, const DeviceCaps& caps,
                                          const Options& options) {
  if (options.arithmetic && is_exact(*options.arithmetic, form)) return {*options.arithmetic};
  std::vector order = {Arithmetic::Float, Arithmetic::Dot4, Arithmetic::Integer};
  if (caps.is_cpu ? form.positions() <= 3 : caps.integer_dot_product) std::swap(order[0], order[1]);
  std::erase_if(order, [&](Arithmetic arithmetic) { return !is_exact(arithmetic, form); });
  return order;
}

// Tries each way of dealing a team's lanes and each lane's tile, and keeps the cheapest.
class Search {
 public:
  Search(const Contraction& form, int64_t siblings, const DeviceCaps& caps, const Options& options)
      : form_(form), siblings_(siblings), caps_(caps), options_(options) {
    // A trip has a fixed cost, and each multiplication that is written out a cost in compiling.
    constexpr double kMostProducts = 400;
    const double balanced = std::sqrt(static_cast<double>(form.macs() * siblings) / 80);
    products_per_trip_ = options.large_tiles ? kMostProducts : std::min(balanced, kMostProducts);
  }

  std::vector<Schedule> run(Arithmetic arithmetic, size_t count) {
    count_ = count;
    next_ = {.arithmetic = arithmetic,
             .positions = {{form_.batches}},
             .phases = {element_count(form_.phases())},
             .simd = caps_.is_cpu,
             .dot_instruction = caps_.integer_dot_product};
    for (const Axis& axis : form_.axes) next_.positions.push_back({axis.positions});
    const int64_t lanes = team_lanes(caps_);
    // Sharing a sum wastes lanes in the epilogue, so it suits layers with too few sums otherwise.
    const bool few_sums = caps_.is_cpu ? form_.channels < lanes : form_.positions() < 4 * lanes;
    for (int64_t sharers = options_.split_sums ? 2 : 1;
         sharers <= (few_sums || options_.split_sums ? lanes : 1); sharers *= 2) {
      try_channels(sharers);
    }
    if (best_.empty()) try_channels(1);
    for (Schedule& schedule : best_) {
      const int64_t sets = schedule.phases.blocks() * schedule.channels.blocks();
      schedule.teams = teams_per_workgroup(schedule.position_blocks(), sets, caps_);
    }
    return std::exchange(best_, {});
  }

 private:
  void try_channels(int64_t sharers) {
    const bool reads_rows = form_.multiplier != 0 || !form_.constant;
    const int64_t run = !caps_.is_cpu ? 4
                                      : std::max(per_word(form_.stored_type),
                                                 reads_rows ? per_word(form_.input_type) : 1);
    const int64_t extent = round_up(form_.channels, run);
    next_.depth.lanes = sharers;
    for (int64_t lanes = 1; lanes * sharers <= team_lanes(caps_); lanes *= 2) {
      for (const int64_t tile : {1, 2, 3, 4, 6, 8, 12}) {
        if (tile % run != 0 || (tile > run && lanes * (tile - run) >= form_.channels)) continue;
        next_.channels = {extent, lanes, tile, run};
        // A thin layer wastes no columns.
        if (lanes == 1 && tile >= form_.channels) {
          next_.channels = {form_.channels, 1, form_.channels, form_.channels};
        }
        try_phases(team_lanes(caps_) / (lanes * sharers));
      }
      if (lanes * run >= form_.channels) break;
    }
  }

  // The phases of a transposed convolution read the same inputs, as channels do.
  void try_phases(int64_t lanes) {
    const bool spreads = form_.constant && std::ranges::all_of(form_.axes, [](const Axis& axis) {
                           return axis.phases <= axis.kernel;
                         });
    for (int64_t some = 1; some <= (spreads ? lanes : 1) && next_.phases.extent % some == 0;
         some *= 2) {
      next_.phases.lanes = some;
      try_positions(lanes / some);
    }
  }

  void try_positions(int64_t lanes) {
    Share& x = next_.positions.back();
    const auto first = next_.positions.begin() + (form_.batch_stride != 0 ? 1 : 0);
    const auto y = std::ranges::max_element(first, next_.positions.end() - 1, {}, &Share::extent);
    const bool has_y = &*y != &x && y->extent > 1;
    const int64_t most_sums = caps_.is_cpu ? 72 : caps_.subgroup_size >= 32 ? 64 : 32;
    for (int64_t across = lanes; across >= (has_y ? 1 : lanes); across /= 2) {
      for (const int64_t height : {1, 2}) {
        if (height > 1 && (!has_y || form_.multiplier == 0)) continue;
        if (has_y) *y = {y->extent, lanes / across, height, height};
        for (const int64_t width : {1, 2, 3, 4, 6, 8}) {
          if (width > x.extent || width * height * next_.channels.tile * siblings_ > most_sums)
            break;
          x = {x.extent, across, width, width};
          if (choose_loops()) consider();
        }
      }
    }
  }

  // Writes out as many multiplications as a trip should have. False if sharers cannot split them.
  bool choose_loops() {
    const int64_t sums = next_.tile_positions() * next_.channels.tile * siblings_;
    const int64_t per_product = depth_per_product(next_.arithmetic, form_.input_type);
    const int64_t word = std::max<int64_t>(1, per_word(form_.input_type) / per_product);
    Share& depth = next_.depth;
    depth.extent = ceil_div(form_.depth, per_product);
    if (form_.input_type == DType::Int8 && depth.extent > word) {
      depth.extent = round_up(depth.extent, word);
    }
    const int64_t least = depth.extent <= word ? depth.extent : std::gcd(depth.extent, word);
    if (depth.extent % (least * depth.lanes) != 0) return false;

    // Unrolled taps share their loads between neighbouring positions.
    const auto fits = [&](int64_t products) {
      return static_cast<double>(products * sums * (next_.simd ? per_product : 1)) <=
             products_per_trip_;
    };
    const int64_t width = form_.axes.back().taps();
    next_.unrolled_axes = width <= kMaxUnrolledWidth && fits(width * least / 2) ? 1 : 0;
    if (form_.taps() <= kMaxUnrolledTaps && depth.extent == least && fits(form_.taps() * least)) {
      next_.unrolled_axes = form_.axes.size();
    }
    const int64_t taps = next_.unrolled_taps(form_);
    const bool peels = taps == form_.taps() && depth.lanes == 1;
    depth.tile = least;
    for (int64_t step = word; step <= std::min(kMaxDepthStep, depth.extent) && fits(step * taps);
         step += word) {
      // An odd depth would otherwise take single steps.
      const bool quad_aligned = next_.simd || step <= 2 || step % 4 == 0;
      if (quad_aligned && (depth.extent % (step * depth.lanes) == 0 ||
                           (peels && depth.extent % step < 4 && depth.extent >= 4 * step))) {
        depth.tile = step;
      }
    }
    depth.run = std::gcd(depth.tile, next_.simd ? word : 4);
    const int64_t live = std::max<int64_t>(1, kCpuLiveSums / next_.tile_positions());
    const int64_t columns = next_.channels.tile * siblings_;
    next_.live_channels = next_.simd && sums > 3 * kCpuLiveSums / 2 ? live : columns;
    return true;
  }

  void consider() {
    next_.cost = estimate_cost(form_, siblings_, next_, caps_, options_.large_tiles);
    const auto place = std::ranges::upper_bound(best_, next_.cost, {}, &Schedule::cost);
    if (std::cmp_greater_equal(place - best_.begin(), count_)) return;
    best_.insert(place, next_);
    if (best_.size() > count_) best_.pop_back();
  }

  const Contraction& form_;
  int64_t siblings_;
  const DeviceCaps& caps_;
  const Options& options_;
  double products_per_trip_ = 0;
  size_t count_ = 0;
  Schedule next_;
  std::vector<Schedule> best_;
};

MatrixShape matrix_shape(const Contraction& form, const DeviceCaps& caps) {
  if (form.input_type == DType::Int8) return caps.matrix_shapes.int8;
  return form.input_type == DType::Fp16 ? caps.matrix_shapes.fp16 : MatrixShape{};
}

// A thin or a fully connected layer would pass through shared memory for little.
bool fills_matrices(const Contraction& form, const DeviceCaps& caps) {
  constexpr int64_t kFewest = 8;
  const MatrixShape shape = matrix_shape(form, caps);
  return form.channels >= std::max<int64_t>(kFewest, shape.n / 2) &&
         form.positions() >= std::max<int64_t>(kFewest, shape.m / 2);
}

// Best first.
std::vector<Schedule> list_matrix_tiles(const Contraction& form, const DeviceCaps& caps,
                                        bool large_tiles) {
  const MatrixShape shape = matrix_shape(form, caps);
  if (shape.m == 0 || form.multiplier != 0 || !form.zero_points ||
      (form.constant && form.constant->type.dtype == DType::Int16)) {
    return {};
  }
  const int64_t fragment_words = shape.k / per_word(form.input_type);
  const int64_t depth_words = form.taps() * ceil_div(form.depth, per_word(form.input_type));
  const int64_t least_step = std::max<int64_t>(4, fragment_words);
  std::vector<Schedule> schedules;
  for (const int64_t subgroups : {1, 2, 4}) {
    for (const int64_t rows : {1, 2, 4}) {
      for (const int64_t columns : {1, 2, 4}) {
        const MatrixTile tile = {
            shape,     caps.subgroup_size,
            subgroups, rows,
            columns,   depth_words >= 32 ? std::max<int64_t>(least_step, 8) : least_step};
        const int64_t lanes = subgroups * caps.subgroup_size;
        // Each lane finishes whole quads, and holds no more sums than it could without matrices.
        const int64_t sums = tile.rows() * tile.columns();
        if (lanes > caps.max_workgroup_size || tile.shared_bytes() > caps.max_shared_memory_bytes ||
            sums % (4 * lanes) != 0 || sums > 32 * lanes) {
          continue;
        }
        schedules.push_back({.arithmetic = Arithmetic::Matrix,
                             .matrix = tile,
                             .cost = estimate_cost(form, tile, large_tiles)});
      }
    }
  }
  std::ranges::stable_sort(schedules, {}, &Schedule::cost);
  schedules.resize(std::min(schedules.size(), kShortList / 2));
  return schedules;
}

}  // namespace

int64_t Schedule::tile_positions() const {
  int64_t count = 1;
  for (const Share& share : positions) count *= share.tile;
  return count;
}

int64_t Schedule::position_lanes() const {
  int64_t count = 1;
  for (const Share& share : positions) count *= share.lanes;
  return count;
}

int64_t Schedule::position_blocks() const {
  int64_t count = 1;
  for (const Share& share : positions) count *= share.blocks();
  return count;
}

int64_t Schedule::unrolled_taps(const Contraction& form) const {
  int64_t count = 1;
  for (size_t i = 0; i < form.axes.size(); ++i) count *= is_unrolled(i) ? form.axes[i].taps() : 1;
  return count;
}

int64_t depth_per_product(Arithmetic arithmetic, DType input) {
  return arithmetic == Arithmetic::Dot4 || arithmetic == Arithmetic::Matrix ? per_word(input) : 1;
}

std::vector<Schedule> list_schedules(const Contraction& form, int64_t siblings,
                                     const DeviceCaps& caps, const Options& options) {
  // A software driver only emulates matrices.
  const bool forces_matrix = options.arithmetic == Arithmetic::Matrix;
  std::vector<Schedule> matrices;
  if (forces_matrix || (!caps.is_cpu && !options.arithmetic && fills_matrices(form, caps))) {
    matrices = list_matrix_tiles(form, caps, options.large_tiles);
  }
  if (siblings > 1 && forces_matrix && !matrices.empty()) return {};
  if (siblings > 1) matrices.clear();
  if (forces_matrix && !matrices.empty()) return matrices;

  Search search(form, siblings, caps, options);
  const std::vector<Arithmetic> arithmetics = exact_arithmetics(form, caps, options);
  std::vector<Schedule> schedules = search.run(arithmetics.front(), kShortList);
  schedules.append_range(matrices);
  std::ranges::stable_sort(schedules, {}, &Schedule::cost);
  // Only timing can tell whether a device is as its capabilities suggest.
  if (arithmetics.size() > 1) schedules.append_range(search.run(arithmetics[1], 1));
  return schedules;
}

bool fills_dense_words(const Contraction& form, const Schedule& schedule) {
  if (schedule.matrix) return false;
  const Axis& width = form.axes.back();
  const int64_t pixels = schedule.positions.back().tile;
  return schedule.channels.lanes == 1 && schedule.channels.run == form.channels &&
         width.phases == 1 && width.output_size % pixels == 0 &&
         pixels * form.channels % per_word(form.stored_type) == 0;
}

std::string describe(const Schedule& schedule) {
  if (const auto& tile = schedule.matrix) {
    return fmt::format("matrix {}x{} in {} subgroups", tile->rows(), tile->columns(),
                       tile->subgroups);
  }
  constexpr std::string_view kNames[] = {"dot4", "integer", "float"};
  std::string tiles;
  std::string lanes;
  for (size_t i = 0; i < schedule.positions.size(); ++i) {
    const Share& share = schedule.positions[i];
    if (i == 0 && share.span() == 1) continue;
    tiles += fmt::format("{}x", share.tile);
    lanes += fmt::format("{}x", share.lanes);
  }
  if (schedule.phases.lanes > 1) lanes += fmt::format("{}px", schedule.phases.lanes);
  const Share& depth = schedule.depth;
  return fmt::format("{} {}{} lanes {}{} step {}{}", kNames[static_cast<int>(schedule.arithmetic)],
                     tiles, schedule.channels.tile, lanes, schedule.channels.lanes, depth.tile,
                     depth.lanes > 1 ? fmt::format("x{}", depth.lanes) : "");
}

}  // namespace tosac::plan
