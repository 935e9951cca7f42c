#include "runtime/plan/team.h"

#include <algorithm>
#include <numeric>

namespace tosac::plan {

int64_t team_lanes(const DeviceCaps& caps) {
  constexpr int kGpuLanes = 64;  // Whole subgroups on every vendor's GPU.
  return caps.is_cpu ? caps.subgroup_size : std::min(kGpuLanes, caps.max_workgroup_size);
}

int64_t teams_per_workgroup(int64_t count, int64_t repeats, const DeviceCaps& caps) {
  if (!caps.is_cpu) return 1;
  // More teams reuse what the first brought into the cache, but each thread needs some workgroups.
  constexpr int64_t kMostTeams = 16;
  constexpr int64_t kFewestWorkgroups = 16;
  const int64_t most = std::clamp<int64_t>(
      count * repeats / kFewestWorkgroups, 1,
      std::min<int64_t>(kMostTeams, caps.max_workgroup_size / caps.subgroup_size));
  // A team past the end does a team's work for nothing.
  int64_t teams = std::min(most, count);
  while ((round_up(count, teams) - count) * 64 > count) --teams;
  return teams;
}

Index Share::origin(const Index& block) const {
  if (extent <= span()) return 0;
  const int64_t unit = std::gcd(extent, span());
  return clamp(block * (span() / unit), 0, (extent - span()) / unit) * unit;
}

Expr Share::owns(ExprBuilder& builder, const Index& block, const Index& offset) const {
  if (extent <= span()) return below(builder, offset, extent);
  const int64_t overlap = blocks() * span() - extent;
  return negation(
      both(negation(below(builder, block, blocks() - 1)), below(builder, offset, overlap)));
}

}  // namespace tosac::plan
