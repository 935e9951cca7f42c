#pragma once

#include <span>

#include "ethosu/compiler/blocks.h"
#include "ethosu/compiler/usage.h"
#include "ethosu/timing/work.h"

namespace tosac::ethosu::compiler {

timing::Shape shape_of(Extent extent);
// All that the cycle model asks about a kernel or a part of one, but the size of its weights.
timing::Task describe(const Accelerator& npu, const Kernel& kernel, std::span<const Usage> usages,
                      const Tiling& tiling);

}  // namespace tosac::ethosu::compiler
