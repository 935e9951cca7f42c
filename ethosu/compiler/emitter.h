#pragma once

#include "base/result.h"
#include "ethosu/accelerator.h"
#include "ethosu/compiler/schedule.h"

namespace tosac::ethosu::compiler {

// The driver's payload: the jobs in order, with the DMAs that they need and the waits between.
Result<std::vector<uint8_t>> emit(const Accelerator& npu, const Network& network,
                                  const Schedule& schedule);

}  // namespace tosac::ethosu::compiler
