#pragma once

#include "base/result.h"
#include "ethosu/accelerator.h"
#include "ethosu/compiler/schedule.h"

namespace tosac::ethosu::compiler {

struct Emitted {
  std::vector<uint8_t> payload;
  std::vector<size_t> job_ends;  // In words from the first command.
};

// The driver's payload: the jobs in order, with the DMAs that they need and the waits between.
Result<Emitted> emit(const Accelerator& npu, const Network& network, const Schedule& schedule);

}  // namespace tosac::ethosu::compiler
