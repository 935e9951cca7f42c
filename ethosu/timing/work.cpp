#include "ethosu/timing/work.h"

#include <algorithm>
#include <bit>

#include "base/result.h"

// The rates are Arm's, from the performance estimator of Vela 5.2.
namespace tosac::ethosu::timing {
namespace {

constexpr int kSubkernel = 8;  // A larger window takes several passes over the input.
constexpr int kBrick = 16;

// 32-bit division is several times faster than base/sizes.h's on some processors.
constexpr int groups(int size, int group) { return (size + group - 1) / group; }
constexpr int padded(int size, int group) { return groups(size, group) * group; }

double elements(const Shape& shape) { return 1.0 * shape.height * shape.width * shape.depth; }
bool uses_multipliers(const Task& task) { return task.unit < Unit::Add; }
bool mixes_channels(const Task& task) { return task.unit <= Unit::ReduceSum; }

// 0 for the U85-128, up to 4 for the U85-2048.
size_t size_class(const Accelerator& npu) {
  return std::countr_zero(static_cast<unsigned>(npu.macs_per_core / 128));
}

Shape microblock_of(const Accelerator& npu, const Task& task) {
  if (npu.is_u85()) {
    CHECK(task.microblock != nullptr);
    return {task.microblock->height, task.microblock->width, task.microblock->depth};
  }
  const int depth = 8 * npu.cores;
  const bool is_one_row = task.unit == Unit::Convolution && task.ofm_shape.height == 1 &&
                          task.ofm_shape.width % 2 == 0 && task.y.taps == 1;
  if (is_one_row) return {1, 2 * npu.microblock_height, depth};
  return {npu.microblock_height, 2, depth};
}

// An axis in blocks: so many whole ones, and perhaps a shorter one.
struct Cut {
  Cut(int size, int block) : block(std::min(block, size)), whole(size / this->block) {
    rest = size - whole * this->block;
  }
  [[nodiscard]] int count() const { return whole + (rest > 0 ? 1 : 0); }
  template <typename Function>
  [[nodiscard]] double sum(Function of_block) const {
    return 1.0 * whole * of_block(block) + (rest > 0 ? of_block(rest) : 0);
  }

  int block;
  int whole;
  int rest;
};

struct Grid {
  Shape microblock;
  Cut y, x, c;
  int ifm_block_depth = 1;

  [[nodiscard]] double positions() const { return 1.0 * y.count() * x.count(); }
};

// How many input channels are in the on-chip RAM at once.
int ifm_block_depth(const Accelerator& npu, const Task& task, const Shape& microblock) {
  if (!mixes_channels(task)) return task.block.depth;
  if (task.part_kernel) return 16;
  const int bytes = task.ifm.element_bytes;
  if (!npu.is_u85()) return bytes == 2 ? 16 : 32;
  if (task.sparse) return bytes == 1 ? 128 : 64;
  return bytes == 4 || (npu.macs_per_core <= 256 && microblock.depth == 16) ? 32 : 64;
}

// Steps that each take so many of a subkernel's taps at once.
double tap_steps(const Task& task, int at_once) {
  const Cut rows(task.y.taps, kSubkernel);
  const Cut columns(task.x.taps, kSubkernel);
  return rows.sum([&](int height) {
    return columns.sum([&](int width) { return groups(height * width, at_once); });
  });
}

// A step loads some weights, and applies them to each microblock across a block.
struct Steps {
  double count = 0;   // For one microblock's depth of outputs.
  double cycles = 0;  // Per microblock.
  double load_cycles = 0;
  double weights = 0;  // Per output channel.
};

Steps steps_of(const Accelerator& npu, const Task& task, const Grid& grid) {
  const int bytes = task.ifm.element_bytes;
  const double taps = 1.0 * task.y.taps * task.x.taps;
  const double load = npu.is_u85() ? 4.0 * grid.microblock.depth / npu.u85.weight_decoders : 32;
  if (task.unit == Unit::Depthwise) return {tap_steps(task, 4), 4.0 * bytes, load, 4};
  if (!mixes_channels(task)) {
    // Fitted: a pool takes a quarter of a microblock's channels at a time, and skips empty
    // quarters.
    const int quarters =
        groups(4 * std::min(task.ofm_shape.depth, grid.microblock.depth), grid.microblock.depth);
    return {std::max(taps, 4.0), 1.0 * quarters * bytes};
  }

  const int held = std::min(task.ifm_shape.depth, grid.ifm_block_depth);
  const double passes = groups(task.ifm_shape.depth, held) * (task.sparse ? 0.5 : 1);
  if (task.part_kernel) {
    const int at_once = bytes == 1 ? 4 : 2;
    return {tap_steps(task, at_once) * groups(held, 8) * passes, 4, load, 8.0 * at_once};
  }
  if (!npu.is_u85()) return {taps * passes, 4, load, 32};
  return {taps * passes * bytes, 1.0 * groups(held, 8), load, 1.0 * held / bytes};
}

// A U85's standard decoder gives 8 weights a cycle, and up to 32 where most are zero, which shows
// in their size. The fast one gives 32, or 64 short ones. The others keep up with their steps.
double decoder_cycles(const Accelerator& npu, const Task& task, double weights) {
  if (!npu.is_u85() || task.weight_bytes == 0) return 0;
  const auto bytes = static_cast<double>(task.weight_bytes);
  if (task.weight_format == WeightFormat::Fast) {
    return std::clamp(bytes / 32, weights / 64, weights / 32);
  }
  return std::clamp(bytes / 4.5, weights / 32, weights / 8) / npu.u85.weight_decoders;
}

double mac_cycles(const Accelerator& npu, const Task& task, const Grid& grid) {
  const Shape& micro = grid.microblock;
  const Steps steps = steps_of(npu, task, grid);
  const double deep = grid.c.sum([&](int depth) { return groups(depth, micro.depth); });
  const double across = grid.y.sum([&](int height) {
    const double rows = groups(height, micro.height) * steps.cycles;
    return grid.x.sum(
        [&](int width) { return std::max(steps.load_cycles, rows * groups(width, micro.width)); });
  });
  const double weights = steps.count * steps.weights * deep * micro.depth;
  return std::max(across * deep * steps.count,
                  grid.positions() * decoder_cycles(npu, task, weights));
}

// For one core of 128 and of 256 multipliers.
double u55_cycles_per_element(const Accelerator& npu, const Task& task) {
  const auto rate = [&](double small, double large) {
    return npu.macs_per_core == 128 ? small : large;
  };
  double cycles = rate(0.5, 0.25);
  if (uses_multipliers(task)) {
    if (task.unit == Unit::MaxPool) cycles = rate(0.25, 0.125);
    if (task.wide_sums) cycles = rate(0.75, 0.375);
  } else if (task.ifm.element_bytes == 4) {
    cycles = task.unit == Unit::Unary ? rate(0.75, 0.625) : rate(1.25, 1.125);
  } else if (task.unit == Unit::Multiply) {
    cycles = rate(0.75, task.ofm.element_bytes == 4 ? 0.5 : 0.375);
  } else if (task.unit == Unit::Add) {
    cycles = rate(1.5, 0.75);
  }
  return std::max(cycles, task.table ? 1.0 : 0.0) / npu.cores;
}

double u85_cycles_per_element(const Accelerator& npu, const Task& task) {
  // Elements per cycle.
  struct Rates {
    int to_8, to_16, to_32, to_64, from_32, from_and_to_32;
  };
  constexpr Rates kRates[] = {{2, 2, 2, 1, 1, 1},
                              {4, 4, 4, 2, 2, 2},
                              {8, 8, 4, 2, 4, 4},
                              {16, 8, 4, 2, 8, 4},
                              {32, 16, 8, 4, 16, 8}};
  const Rates& rates = kRates[size_class(npu)];
  const int in = task.ifm.element_bytes;
  const int out = task.ofm.element_bytes;
  if (task.unit == Unit::Divide) return 33;
  if (task.unit == Unit::Resize) {
    // The two largest reach their full rate only when they enlarge twofold and fourfold.
    const int factor =
        std::min((task.ofm_shape.height + task.ifm_shape.height / 2) / task.ifm_shape.height,
                 (task.ofm_shape.width + task.ifm_shape.width / 2) / task.ifm_shape.width);
    return (in > 1 || factor < npu.macs_per_core / 512 ? 2.0 : 1.0) / rates.to_8;
  }
  int rate = out == 8 ? rates.to_64 : out == 4 ? rates.to_32 : out == 2 ? rates.to_16 : rates.to_8;
  if (task.chained_output && (in == 4 || out == 4)) {
    rate = rates.from_32;
  } else if (!uses_multipliers(task) && task.unit != Unit::Unary && in == 4 && out < 8) {
    rate = out == 4 ? rates.from_and_to_32 : rates.from_32;
  }
  const auto& axes = task.ofm_axes;
  const bool swaps_height_and_width = std::ranges::find(axes, 1) < std::ranges::find(axes, 0);
  if (swaps_height_and_width || task.reverses_width) rate = std::min(rate, rates.to_8 / 2);
  return 1.0 / rate;
}

double output_cycles(const Accelerator& npu, const Task& task) {
  Shape shape = task.ofm_shape;
  // For the others, the multipliers' padding is the larger.
  if (!uses_multipliers(task)) shape.depth = padded(shape.depth, task.ofm.bricks ? kBrick : 8);
  return elements(shape) *
         (npu.is_u85() ? u85_cycles_per_element(npu, task) : u55_cycles_per_element(npu, task));
}

// `pixels` are moved, each with all `depth` channels, a `block` at a time.
Traffic map_traffic(const Accelerator& npu, Channel channel, const Map& map, double pixels,
                    int depth, const Shape& block) {
  const bool writes = channel == Channel::Write;
  const double bytes = map.element_bytes;
  const int stored = map.bricks ? padded(depth, kBrick) : depth;
  Traffic traffic = {channel, pixels * stored * bytes,
                     bytes * block.height * block.width * std::min(block.depth, stored)};
  const int granule = npu.is_u85() ? kBrick : 8;
  if (map.bricks) {
    traffic.run_bytes = bytes * kBrick * block.width * (writes ? npu.cores : 1);
  } else if (!map.gaps && depth <= block.depth && depth % granule == 0 &&
             (!writes || depth <= kBrick)) {
    traffic.run_bytes = bytes * depth * block.width;
  } else {
    const int channels = padded(std::min(depth, block.depth), granule);
    traffic.run_bytes = bytes * (writes ? std::min(channels, kBrick * npu.cores) : channels);
    if (map.gaps) traffic.fragments = pixels * groups(depth, block.depth);
  }
  return traffic;
}

// The input arrives in units of so many pixels.
Area fetch_unit(const Accelerator& npu, const Task& task, const Grid& grid) {
  if (!npu.is_u85()) return {npu.microblock_height, 2};
  const int bytes = grid.ifm_block_depth * task.ifm.element_bytes;
  return task.microblock->ifm_units[bytes > 32 ? 2 : bytes > 16 ? 1 : 0];
}

// Each block fetches all under its windows, and a convolution does so for each block of outputs.
Traffic windowed_traffic(const Accelerator& npu, const Task& task, const Grid& grid) {
  const Area unit = fetch_unit(npu, task, grid);
  const auto reach = [&](const Axis& axis, int multiple, int size) {
    const int span = std::min((axis.taps - 1) * axis.dilation + 1, kSubkernel);
    return [=, stride = axis.stride, halve = task.upscaled](int outputs) {
      const int inputs = (outputs - 1) * stride + span;
      return std::min(padded(halve ? (inputs + 1) / 2 : inputs, multiple), size);
    };
  };
  const auto rows = reach(task.y, unit.height, task.ifm_shape.height);
  const auto columns = reach(task.x, unit.width, task.ifm_shape.width);
  const double passes = 1.0 * groups(task.y.taps, kSubkernel) * groups(task.x.taps, kSubkernel) *
                        (mixes_channels(task) ? grid.c.count() : 1);
  return map_traffic(npu, Channel::Ifm, task.ifm, grid.y.sum(rows) * grid.x.sum(columns) * passes,
                     task.ifm_shape.depth,
                     {rows(grid.y.block), columns(grid.x.block), grid.ifm_block_depth});
}

// An axis that is broadcast is fetched again for each block along it.
Traffic streamed_traffic(const Accelerator& npu, const Map& map, const Shape& shape,
                         const Grid& grid) {
  const double pixels = 1.0 * (shape.height == 1 ? grid.y.count() : shape.height) *
                        (shape.width == 1 ? grid.x.count() : shape.width) *
                        (shape.depth == 1 ? grid.c.count() : 1);
  return map_traffic(
      npu, Channel::Stream, map, pixels, shape.depth,
      {std::min(grid.y.block, shape.height), std::min(grid.x.block, shape.width), grid.c.block});
}

Traffic output_traffic(const Accelerator& npu, const Task& task, const Grid& grid) {
  const std::array sizes = {task.ofm_shape.height, task.ofm_shape.width, task.ofm_shape.depth};
  const std::array block = {grid.y.block, grid.x.block, grid.c.block};
  const auto [y, x, c] = task.ofm_axes;
  Traffic traffic = map_traffic(npu, Channel::Write, task.ofm, 1.0 * sizes[y] * sizes[x], sizes[c],
                                {block[y], block[x], block[c]});
  // Fitted: where another axis becomes the channels, a burst carries one pixel's brick.
  if (c != 2)
    traffic.run_bytes = std::min(traffic.run_bytes, 1.0 * kBrick * task.ofm.element_bytes);
  return traffic;
}

}  // namespace

Work measure(const Accelerator& npu, const Task& task) {
  const Shape& shape = task.ofm_shape;
  const Shape microblock = microblock_of(npu, task);
  const Grid grid = {microblock, Cut(shape.height, task.block.height),
                     Cut(shape.width, task.block.width), Cut(shape.depth, task.block.depth),
                     ifm_block_depth(npu, task, microblock)};
  const double positions = grid.positions();
  Work work = {.blocks = positions * grid.c.count(), .output_cycles = output_cycles(npu, task)};
  if (uses_multipliers(task)) {
    work.macs = elements(shape) * task.y.taps * task.x.taps *
                (mixes_channels(task) ? task.ifm_shape.depth : 1) * (task.sparse ? 0.5 : 1);
    work.mac_cycles = mac_cycles(npu, task, grid);
  }
  if (task.reads_ifm) {
    work.ifm = uses_multipliers(task) ? windowed_traffic(npu, task, grid)
                                      : streamed_traffic(npu, task.ifm, task.ifm_shape, grid);
  }
  if (task.reads_ifm2 && task.unit == Unit::Matmul) {
    const Shape& weights = task.ifm2_shape;
    work.ifm2 = map_traffic(npu, Channel::Stream, task.ifm2,
                            positions * weights.height * weights.width, weights.depth,
                            {1, std::min(grid.c.block, weights.width), grid.ifm_block_depth});
  } else if (task.reads_ifm2) {
    work.ifm2 = streamed_traffic(npu, task.ifm2, task.ifm2_shape, grid);
  }
  if (!task.chained_output) work.ofm = output_traffic(npu, task, grid);
  const bool is_fast = task.weight_format == WeightFormat::Fast;
  work.weights = {is_fast ? Channel::FastWeights : Channel::Weights,
                  positions * static_cast<double>(task.weight_bytes)};
  work.records = {Channel::Records, positions * static_cast<double>(task.record_bytes)};
  return work;
}

}  // namespace tosac::ethosu::timing
