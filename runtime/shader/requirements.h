#pragma once

#include <span>

#include "runtime/shader/device_code.h"

// What a custom shader asks of a device. Drivers do not check, and may crash on what they lack.
namespace tosac::runtime {

Result<> check_capabilities(const Features& features, VkSubgroupFeatureFlags subgroup_operations,
                            const shader::Module& module);
// Those, the SPIR-V version and the layout of blocks.
Result<> check_module(const Context& context, const shader::Module& module);
// The workgroups, their shared memory and the push constants.
Result<> check_dispatch(const Context& context, const shader::Compiled& compiled);
// The number of descriptors, and the size and format of each.
Result<> check_slots(const Context& context, std::span<const ShaderSlot> slots);

}  // namespace tosac::runtime
