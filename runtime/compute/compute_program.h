#pragma once

#include <memory>

#include "base/result.h"
#include "runtime/cache/disk_cache.h"
#include "runtime/core/program.h"
#include "runtime/plan/plan.h"

namespace tosac::runtime {

// Compiles the plan's shaders, on several threads. `plan` must outlive the program.
Result<std::unique_ptr<Program>> create_compute_program(const Context& context,
                                                        const plan::Plan& plan,
                                                        const DiskCache& cache);

}  // namespace tosac::runtime
