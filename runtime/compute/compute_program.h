#pragma once

#include <memory>

#include "base/result.h"
#include "runtime/cache/disk_cache.h"
#include "runtime/core/program.h"
#include "runtime/plan/plan.h"

namespace tosac::runtime {

class KernelProgram : public Program {
 public:
  // A dispatch of no workgroups, for a plan with buffer addresses.
  virtual void record_empty_dispatch(VkCommandBuffer commands, size_t shader) const = 0;
};

// Compiles the plan's shaders, on several threads. `plan` must outlive the program.
Result<std::unique_ptr<KernelProgram>> create_compute_program(const Context& context,
                                                              const plan::Plan& plan,
                                                              const DiskCache& cache);

// Good only for the empty dispatch of that shader.
Result<std::unique_ptr<KernelProgram>> create_one_shader_program(const Context& context,
                                                                 const plan::Plan& plan,
                                                                 size_t shader,
                                                                 const DiskCache& cache);

}  // namespace tosac::runtime
