#pragma once

#include "ethosu/compiler/schedule.h"
#include "ethosu/compiler/search.h"

namespace tosac::ethosu::compiler {

// Cuts a route into jobs, encodes their weights and gives everything an address. Weights may come
// early into more of the cache than the route needs, up to `limit_bytes`, where that is clearly
// faster.
Schedule place(const System& system, const Network& network, std::span<const Usage> usages,
               const CostModel& costs, const Route& route, int64_t limit_bytes,
               WeightEncoder& encoder);

}  // namespace tosac::ethosu::compiler
