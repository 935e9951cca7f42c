#pragma once

#include <string>

#include "runtime/plan/contraction.h"
#include "runtime/plan/plan.h"

namespace tosac::plan {

// How a contraction is spread over invocations. Weight packing, source and dispatch size all
// derive from it.
struct Schedule {
  Arithmetic arithmetic = Arithmetic::Integer;
  Shape tile;  // Window positions per invocation, along each axis.
  int64_t tile_channels = 1;
  int64_t depth_step = 1;  // Input channels per trip of the inner loop.
  // A step's multiplications are ordered so that only this many channels' sums are in use at once.
  int64_t live_channels = 1;
  size_t unrolled_axes = 0;  // The taps of this many trailing axes are written out.
  // Whether a workgroup shares one block of channels, so that all its lanes read the same weights.
  // Otherwise neighbouring lanes take neighbouring blocks.
  bool shared_weights = true;
  bool dot_instruction = false;
  int workgroup_size = 1;

  // Input channels that one multiplication consumes.
  [[nodiscard]] int64_t depth_per_product() const { return arithmetic == Arithmetic::Dot4 ? 4 : 1; }
  [[nodiscard]] int64_t products_per_step() const { return depth_step / depth_per_product(); }
};

Schedule choose_schedule(const Graph& graph, const Contraction& form, const DeviceCaps& caps,
                         const Options& options);

// The extent of each level of the iteration space under a schedule.
struct Tiling {
  Shape tiles;   // Per axis, after the batch if weights do not depend on it.
  Shape blocks;  // The phases of each axis, then blocks of channels.
  int64_t weight_batches = 1;
  Shape looped_taps;    // Per axis; 1 where the axis is unrolled.
  Shape unrolled_taps;  // Per axis; 1 where it is not.
  int64_t depth_trips = 1;

  Tiling(const Contraction& form, const Schedule& schedule);
};

// Whether every row of a tile fills whole words even when the result is stored with no padding.
bool fills_dense_words(const Contraction& form, const Schedule& schedule, DType stored);

std::string describe(const Schedule& schedule);

}  // namespace tosac::plan
