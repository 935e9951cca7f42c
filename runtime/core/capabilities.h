#pragma once

#include "base/result.h"
#include "runtime/core/features.h"
#include "runtime/plan/device_caps.h"

namespace tosac::runtime {

// What the planner may assume of a device that has these features enabled.
Result<plan::DeviceCaps> device_caps(const Adapter& adapter, const Features& enabled);

VkPhysicalDeviceSubgroupProperties subgroup_properties(const Adapter& adapter);
// Of an adapter with VK_ARM_tensors.
VkPhysicalDeviceTensorPropertiesARM tensor_properties(const Adapter& adapter);

// Both are blank if the device does not say.
VkPhysicalDeviceFloatControlsProperties float_properties(const Adapter& adapter,
                                                         const Features& enabled);
VkPhysicalDeviceDriverProperties driver_properties(const Adapter& adapter);

}  // namespace tosac::runtime
