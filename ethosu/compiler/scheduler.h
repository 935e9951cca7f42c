#pragma once

#include "base/result.h"
#include "ethosu/compiler/goal.h"
#include "ethosu/compiler/schedule.h"
#include "ethosu/system.h"

namespace tosac::ethosu::compiler {

// Fails if no schedule keeps to the system's budget. The network has at least one kernel.
Result<Schedule> make_schedule(const Network& network, const System& system, Goal goal);

}  // namespace tosac::ethosu::compiler
