#pragma once

#include <cstdint>
#include <vector>

#include "base/result.h"
#include "runtime/core/vulkan.h"
#include "vgf/container.h"

namespace tosac::runtime {

// A driver trusts what it is given. So this has SPIRV-Tools validate a graph segment's module, and
// checks that each tensor and constant is what the module declares and the device allows. It
// returns the words that were validated. The container must be that of a Package.
Result<std::vector<uint32_t>> checked_module(const vgf::Container& container,
                                             const vgf::Segment& segment,
                                             const VkPhysicalDeviceTensorPropertiesARM& limits);

}  // namespace tosac::runtime
