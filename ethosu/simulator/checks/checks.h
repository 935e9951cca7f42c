#pragma once

#include "base/result.h"
#include "ethosu/executable.h"
#include "ethosu/simulator/program.h"

namespace tosac::ethosu {

// Finds, without any input, the faults that running one operation after another would hide: missing
// waits, a BLOCKDEP that is too large, blocks that do not fit the on-chip RAM, misalignment,
// accesses outside a region, overlaps, and reads of memory that nothing has written.
// The first fault is returned as Code::Malformed. A stream too large to check is Code::Unsupported.
Result<> check_executable(const Executable& executable);
// The same, for those who have already decoded the executable's payload.
Result<> check_program(const Program& program, const Executable& executable);

}  // namespace tosac::ethosu
