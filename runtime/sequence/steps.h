#pragma once

#include <functional>

#include "runtime/cache/disk_cache.h"
#include "runtime/compute/compute_program.h"
#include "runtime/sequence/sequence.h"
#include "tosa/graph.h"

// The caller gives each of these its places.
namespace tosac::runtime {

using OnCompiled = std::function<Result<>(const KernelProgram&, const plan::Plan&)>;

Result<Step> kernel_step(const Context& context, plan::Plan plan, const DiskCache& cache,
                         const OnCompiled& on_compiled = {});
// See create_shader_program().
Result<Step> shader_step(const Context& context, const NodeView& node, const DiskCache& cache,
                         bool whole_words = false);

Step copy_step(const Context& context, Place source, Place target, int64_t size_bytes);

}  // namespace tosac::runtime
