#pragma once

#include <cstdint>

#include "base/sizes.h"
#include "runtime/plan/device_caps.h"
#include "runtime/plan/index.h"

// A team is a set of invocations, its lanes, that work on neighbouring elements. On a GPU it is a
// workgroup. On a software driver it is a subgroup, whose lanes are those of one SIMD register.

namespace tosac::plan {

// A GPU is taken to need as long for fewer lanes as for this many.
inline constexpr int64_t kLanesThatFillAGpu = 1 << 15;

struct Launch {
  int64_t workgroups = 1;
  int64_t teams = 1;  // In a workgroup.
  int64_t lanes = 1;  // In a team.
  bool simd = false;  // Whether a team is a SIMD register.
  // The workgroups of one item of the batch, which touch memory apart from the others'.
  int64_t workgroups_per_batch = 1;
};

struct Invocation {
  Index workgroup;
  Index team;
  Index lane;
};

// The lanes in a team, where nothing calls for more.
int64_t team_lanes(const DeviceCaps& caps);
// How many of `count` teams go in each workgroup, if there are `repeats` such sets.
int64_t teams_per_workgroup(int64_t count, int64_t repeats, const DeviceCaps& caps);

// One dimension of a kernel's work, cut into a block for each team. The last block moves back to
// end where the dimension does, so that no coordinate needs clamping and lanes stay in step.
struct Share {
  int64_t extent = 1;
  int64_t lanes = 1;
  int64_t tile = 1;  // Items for each lane.
  int64_t run = 1;   // So many of a lane's items are consecutive, then come the next lane's.

  [[nodiscard]] int64_t span() const { return lanes * tile; }
  [[nodiscard]] int64_t blocks() const { return ceil_div(extent, span()); }
  [[nodiscard]] Index origin(const Index& block) const;
  [[nodiscard]] Index offset(const Index& lane, int64_t item) const {
    return (lane + item / run * lanes) * run + item % run;
  }
  // Whether the item at `offset` from the block's origin exists, and is in no earlier block.
  [[nodiscard]] Expr owns(ExprBuilder& builder, const Index& block, const Index& offset) const;
};

}  // namespace tosac::plan
