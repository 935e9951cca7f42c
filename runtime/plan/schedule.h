#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/plan/contraction.h"
#include "runtime/plan/options.h"
#include "runtime/plan/team.h"

namespace tosac::plan {

// What a workgroup of glsl/matrix.comp makes.
struct MatrixTile {
  MatrixShape shape;
  int64_t subgroup_size = 1;
  int64_t subgroups = 1;
  int64_t row_fragments = 1;  // In each subgroup.
  int64_t column_fragments = 1;
  int64_t step_words = 4;  // Of each position's inputs, in one trip of the loop.

  [[nodiscard]] int64_t rows() const { return subgroups * row_fragments * shape.m; }
  [[nodiscard]] int64_t columns() const { return column_fragments * shape.n; }
  // Padded by a quad, so that rows start in different banks.
  [[nodiscard]] int64_t pitch_words() const { return step_words + 4; }
  [[nodiscard]] int64_t shared_bytes() const {
    return 4 * ((rows() + columns()) * pitch_words() + rows() * columns());
  }
};

// How a contraction is spread over invocations. Weight packing, source and dispatch size all
// derive from it. In a lane's number, channels vary fastest, then depth, phases and positions.
struct Schedule {
  Arithmetic arithmetic = Arithmetic::Integer;
  std::optional<MatrixTile> matrix;  // If there is one, nothing below applies.

  std::vector<Share> positions;  // The batch, then each axis.
  Share channels;
  Share phases;  // Of all axes as one. Lanes divide them evenly.
  // In multiplications, and a block for each trip of the inner loop. Where blocks leave a
  // remainder, that follows the loop.
  Share depth;
  size_t unrolled_axes = 0;  // The taps of this many trailing axes are written out.
  // A trip's multiplications are ordered so that only this many channels' sums are in use at once.
  int64_t live_channels = 1;
  int64_t teams = 1;  // In a workgroup. They have the same channels, and so the same weights.
  bool simd = false;
  bool dot_instruction = false;

  double cost = 0;  // An estimate, which only serves to compare schedules on one device.

  [[nodiscard]] int64_t tile_positions() const;
  [[nodiscard]] int64_t position_lanes() const;
  [[nodiscard]] int64_t position_blocks() const;
  [[nodiscard]] int64_t weight_lanes() const { return phases.lanes * depth.lanes * channels.lanes; }
  [[nodiscard]] bool is_unrolled(size_t axis) const {
    return axis + 1 + unrolled_axes >= positions.size();
  }
  [[nodiscard]] int64_t unrolled_taps(const Contraction& form) const;
};

// Input channels that one multiplication consumes.
int64_t depth_per_product(Arithmetic arithmetic, DType input);

// A short list for `siblings` contractions of this form in one kernel, best first by estimate.
// It is empty only if there are several.
std::vector<Schedule> list_schedules(const Contraction& form, int64_t siblings,
                                     const DeviceCaps& caps, const Options& options);

// Whether every row of a tile fills whole words even when the result is stored with no padding.
bool fills_dense_words(const Contraction& form, const Schedule& schedule);

// Different for each of a layer's schedules.
std::string describe(const Schedule& schedule);

}  // namespace tosac::plan
