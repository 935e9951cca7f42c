#pragma once

#include <vector>

#include "runtime/plan/groups.h"
#include "runtime/plan/tasks.h"

namespace tosac::plan {

// A task for each group, with no homes yet. Each contraction gets its schedule, and siblings, which
// differ only in their weights, share one task where that costs less.
std::vector<ScheduledTask> schedule_groups(const Graph& graph, std::vector<Group> groups,
                                           const DeviceCaps& caps, const Options& options);

}  // namespace tosac::plan
