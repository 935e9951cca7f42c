#pragma once

#include "runtime/cache/disk_cache.h"
#include "runtime/compute/compute_program.h"
#include "runtime/standalone/logical_device.h"

namespace tosac::runtime {

// lavapipe makes a shader's machine code at its first dispatch, on the one thread of the device's
// queue. This spreads that work over the cores: further devices dispatch some of the shaders, with
// no workgroups, and their code reaches `device` through Mesa's shader cache. Other drivers are
// left alone. `program` is the one made from `plan`.
Result<> precompile(LogicalDevice& device, const KernelProgram& program, const plan::Plan& plan,
                    const DiskCache& cache);

}  // namespace tosac::runtime
