#pragma once

#include "runtime/cache/disk_cache.h"
#include "runtime/plan/plan.h"

namespace tosac::runtime {

// What plan::make_plan() gives, from the cache if this build has been asked the same before.
Result<plan::Plan> cached_plan(const Graph& graph, const plan::DeviceCaps& caps,
                               const plan::Options& options, const DiskCache& cache);

}  // namespace tosac::runtime
