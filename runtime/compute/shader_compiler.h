#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "runtime/cache/disk_cache.h"

namespace tosac::runtime {

// A GLSL compute shader as SPIR-V 1.3 for Vulkan 1.1. Any number of threads may call it at once.
Result<std::vector<uint32_t>> compile_shader(const std::string& glsl, const DiskCache& cache);

}  // namespace tosac::runtime
