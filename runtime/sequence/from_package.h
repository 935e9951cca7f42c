#pragma once

#include <memory>

#include "runtime/cache/disk_cache.h"
#include "runtime/package/package.h"
#include "runtime/sequence/sequence.h"

namespace tosac::runtime {

// A VGF through VK_ARM_data_graph, which gets each graph segment as it is. The program needs
// nothing of `package` later.
Result<std::unique_ptr<ModelProgram>> create_program_from_package(const Context& context,
                                                                  const Package& package,
                                                                  const DiskCache& cache);

}  // namespace tosac::runtime
