#include "runtime/shader/requirements.h"

#include <algorithm>

#include "base/sizes.h"
#include "runtime/core/capabilities.h"
#include "runtime/shader/image.h"
#include "shader/formats.h"

namespace tosac::runtime {
namespace {

using shader::Descriptor;
using spv::Capability;

struct Requirement {
  Capability capability;
  bool Features::* feature = nullptr;  // Null if every device has it.
  std::string_view name = {};          // Vulkan's.
};

constexpr Requirement kRequirements[] = {
    {Capability::Matrix},
    {Capability::Shader},
    {Capability::ImageQuery},
    {Capability::Sampled1D},
    {Capability::Image1D},
    {Capability::SampledBuffer},
    {Capability::ImageBuffer},
    {Capability::StorageImageExtendedFormats},
    {Capability::DeviceGroup},
    {Capability::Int8, &Features::shader_int8, "shaderInt8"},
    {Capability::Int16, &Features::shader_int16, "shaderInt16"},
    {Capability::Int64, &Features::shader_int64, "shaderInt64"},
    {Capability::Float16, &Features::shader_float16, "shaderFloat16"},
    {Capability::Float64, &Features::shader_float64, "shaderFloat64"},
    {Capability::BFloat16TypeKHR, &Features::shader_bfloat16_type, "shaderBFloat16Type"},
    {Capability::Float8EXT, &Features::shader_float8, "shaderFloat8"},
    {Capability::StorageBuffer8BitAccess, &Features::storage_buffer_8bit_access,
     "storageBuffer8BitAccess"},
    {Capability::StorageBuffer16BitAccess, &Features::storage_buffer_16bit_access,
     "storageBuffer16BitAccess"},
    {Capability::UniformAndStorageBuffer8BitAccess,
     &Features::uniform_and_storage_buffer_8bit_access, "uniformAndStorageBuffer8BitAccess"},
    {Capability::UniformAndStorageBuffer16BitAccess,
     &Features::uniform_and_storage_buffer_16bit_access, "uniformAndStorageBuffer16BitAccess"},
    {Capability::VulkanMemoryModel, &Features::vulkan_memory_model, "vulkanMemoryModel"},
    {Capability::VulkanMemoryModelDeviceScope, &Features::vulkan_memory_model_device_scope,
     "vulkanMemoryModelDeviceScope"},
    {Capability::StorageImageReadWithoutFormat, &Features::shader_storage_image_read_without_format,
     "shaderStorageImageReadWithoutFormat"},
    {Capability::StorageImageWriteWithoutFormat,
     &Features::shader_storage_image_write_without_format, "shaderStorageImageWriteWithoutFormat"},
    {Capability::DotProduct, &Features::shader_integer_dot_product, "shaderIntegerDotProduct"},
    {Capability::DotProductInputAll, &Features::shader_integer_dot_product,
     "shaderIntegerDotProduct"},
    {Capability::DotProductInput4x8Bit, &Features::shader_integer_dot_product,
     "shaderIntegerDotProduct"},
    {Capability::DotProductInput4x8BitPacked, &Features::shader_integer_dot_product,
     "shaderIntegerDotProduct"},
    {Capability::SignedZeroInfNanPreserve, &Features::shader_float_controls,
     "VK_KHR_shader_float_controls"},
    {Capability::ReplicatedCompositesEXT, &Features::shader_replicated_composites,
     "shaderReplicatedComposites"},
};

struct SubgroupClass {
  Capability capability;
  VkSubgroupFeatureFlags flag;
  std::string_view name;
};

constexpr SubgroupClass kSubgroupClasses[] = {
    {Capability::GroupNonUniform, VK_SUBGROUP_FEATURE_BASIC_BIT, "BASIC"},
    {Capability::GroupNonUniformVote, VK_SUBGROUP_FEATURE_VOTE_BIT, "VOTE"},
    {Capability::GroupNonUniformArithmetic, VK_SUBGROUP_FEATURE_ARITHMETIC_BIT, "ARITHMETIC"},
    {Capability::GroupNonUniformBallot, VK_SUBGROUP_FEATURE_BALLOT_BIT, "BALLOT"},
    {Capability::GroupNonUniformShuffle, VK_SUBGROUP_FEATURE_SHUFFLE_BIT, "SHUFFLE"},
    {Capability::GroupNonUniformShuffleRelative, VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT,
     "SHUFFLE_RELATIVE"},
    {Capability::GroupNonUniformClustered, VK_SUBGROUP_FEATURE_CLUSTERED_BIT, "CLUSTERED"},
    {Capability::GroupNonUniformQuad, VK_SUBGROUP_FEATURE_QUAD_BIT, "QUAD"},
};

Failure lacks(std::string_view feature) {
  return unsupported("the shader needs {}, which the device lacks or has not enabled", feature);
}

Result<> check_capability(const Features& features, VkSubgroupFeatureFlags subgroup_operations,
                          Capability capability) {
  for (const SubgroupClass& each : kSubgroupClasses) {
    if (each.capability != capability) continue;
    if ((subgroup_operations & each.flag) != 0) return {};
    return lacks(fmt::format("VK_SUBGROUP_FEATURE_{}_BIT", each.name));
  }
  const auto* row = std::ranges::find(kRequirements, capability, &Requirement::capability);
  if (row == std::end(kRequirements)) {
    return unsupported("the shader needs the SPIR-V capability {}, which tosac does not enable",
                       shader::name_of(capability));
  }
  if (row->feature != nullptr && !(features.*row->feature)) return lacks(row->name);
  return {};
}

// No capability declares a subgroup operation on fp16, or on integers of other than 32 bits.
bool uses_extended_subgroup_types(const shader::Module& module) {
  using spv::Op;
  const shader::Definitions find(module);
  return std::ranges::any_of(module.instructions, [&](const shader::Instruction& each) {
    if (each.op < Op::OpGroupNonUniformElect || each.op > Op::OpGroupNonUniformQuadSwap) {
      return false;
    }
    const bool compares = each.op == Op::OpGroupNonUniformAllEqual;
    const shader::Instruction& whole = compares ? find.type_of(each.operands[1]) : find[each.type];
    const shader::Instruction& type =
        whole.op == Op::OpTypeVector ? find[whole.operands[0]] : whole;
    return type.op == Op::OpTypeInt ? !type.has(0, 32) : type.has(0, 16);
  });
}

// The capability does not say for which widths, and a device has each or not.
Result<> check_float_modes(const Context& context, const shader::Module& module) {
  const auto floats = float_properties(context.adapter(), context.features);
  for (const shader::Instruction& each : module.instructions) {
    if (each.op != spv::Op::OpExecutionMode ||
        !each.has(1, spv::ExecutionMode::SignedZeroInfNanPreserve)) {
      continue;
    }
    const uint32_t bits = each.operands[2];
    const VkBool32 preserves = bits == 16   ? floats.shaderSignedZeroInfNanPreserveFloat16
                               : bits == 32 ? floats.shaderSignedZeroInfNanPreserveFloat32
                                            : floats.shaderSignedZeroInfNanPreserveFloat64;
    if (preserves == VK_FALSE)
      return lacks(fmt::format("shaderSignedZeroInfNanPreserveFloat{}", bits));
  }
  return {};
}

uint32_t newest_spirv(uint32_t api_version) {
  if (api_version >= VK_API_VERSION_1_3) return shader::spirv_version(1, 6);
  return shader::spirv_version(1, api_version >= VK_API_VERSION_1_2 ? 5 : 3);
}

Result<> at_most(int64_t amount, int64_t limit, std::string_view what) {
  if (amount <= limit) return {};
  return unsupported("the shader needs {} {}, but the device allows {}", amount, what, limit);
}

Result<> check_image(const Context& context, const ShaderSlot& slot) {
  const auto [width, height, depth] = extent_of(slot.type);
  TRY(at_most(std::max(width, height), context.limits.maxImageDimension2D, "texels in a line"));
  const shader::Format& format = *shader::find_format(slot.bound.binding.format);
  const VkFormatFeatureFlags offered = context.format_features(VkFormat(format.value));
  const auto need = [&](VkFormatFeatureFlags flags, std::string_view use) -> Result<> {
    if ((offered & flags) == flags) return {};
    return unsupported("the device cannot {} an image of {}", use, format.name);
  };
  if (slot.descriptor == Descriptor::StorageImage) {
    TRY(need(VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT, "give a shader direct access to"));
  } else {
    TRY(need(VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT, "sample"));
  }
  const shader::Sampler sampler = slot.bound.binding.sampler.value_or(shader::Sampler());
  if (slot.descriptor == Descriptor::CombinedImageSampler &&
      (sampler.min_filter == VK_FILTER_LINEAR || sampler.mag_filter == VK_FILTER_LINEAR)) {
    TRY(need(VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT, "filter linearly"));
  }
  return need(VK_FORMAT_FEATURE_TRANSFER_SRC_BIT | VK_FORMAT_FEATURE_TRANSFER_DST_BIT, "copy");
}

Result<> check_slot(const Context& context, const ShaderSlot& slot) {
  if (is_image(slot.descriptor)) return check_image(context, slot);
  if (slot.descriptor == Descriptor::UniformBuffer) {
    return at_most(slot.range_bytes, context.limits.maxUniformBufferRange,
                   "bytes in a uniform buffer");
  }
  return at_most(slot.range_bytes, context.limits.maxStorageBufferRange, "bytes in one buffer");
}

}  // namespace

Result<> check_capabilities(const Features& features, VkSubgroupFeatureFlags subgroup_operations,
                            const shader::Module& module) {
  for (const shader::Instruction& each : module.instructions) {
    if (each.op != spv::Op::OpCapability) continue;
    TRY(check_capability(features, subgroup_operations, Capability(each.operands[0])));
  }
  if (!features.shader_subgroup_extended_types && uses_extended_subgroup_types(module)) {
    return lacks("shaderSubgroupExtendedTypes");
  }
  return {};
}

Result<> check_module(const Context& context, const shader::Module& module) {
  if (const uint32_t newest = newest_spirv(context.api_version); module.version > newest) {
    return unsupported("the shader is SPIR-V 1.{}, but the device runs at most 1.{}",
                       module.version >> 8 & 0xFF, newest >> 8 & 0xFF);
  }
  TRY(check_capabilities(context.features,
                         subgroup_properties(context.adapter()).supportedOperations, module));
  TRY(check_float_modes(context, module));
  if (!context.features.scalar_block_layout && !shader::validate(assemble(module), false)) {
    return lacks("scalarBlockLayout");
  }
  return {};
}

Result<> check_dispatch(const Context& context, const shader::Compiled& compiled) {
  const VkPhysicalDeviceLimits& limits = context.limits;
  const shader::Reflection& reflection = compiled.reflection;
  if (reflection.workgroup_size_by_id && !context.features.maintenance4) {
    return lacks("maintenance4");
  }
  int64_t invocations = 1;
  for (size_t axis = 0; axis < 3; ++axis) {
    TRY(at_most(compiled.description.workgroups[axis], limits.maxComputeWorkGroupCount[axis],
                fmt::format("workgroups along {}", "xyz"[axis])));
    TRY(at_most(reflection.workgroup_size[axis], limits.maxComputeWorkGroupSize[axis],
                fmt::format("invocations along {} in a workgroup", "xyz"[axis])));
    invocations = saturating_product(invocations, reflection.workgroup_size[axis]);
  }
  if (invocations == 0) return malformed("the shader's workgroup has a size of 0");
  TRY(at_most(invocations, limits.maxComputeWorkGroupInvocations, "invocations in a workgroup"));
  TRY(at_most(reflection.shared_bytes, limits.maxComputeSharedMemorySize,
              "bytes of shared memory"));
  return at_most(reflection.push_constant_bytes, limits.maxPushConstantsSize,
                 "bytes of push constants");
}

Result<> check_slots(const Context& context, std::span<const ShaderSlot> slots) {
  for (const ShaderSlot& slot : slots)
    TRY(within(format_as(slot.bound), check_slot(context, slot)));
  const auto count = [&](Descriptor kind) {
    return std::ranges::count(slots, kind, &ShaderSlot::descriptor);
  };
  const VkPhysicalDeviceLimits& limits = context.limits;
  const int64_t samplers = count(Descriptor::CombinedImageSampler);
  TRY(at_most(samplers, limits.maxPerStageDescriptorSamplers, "samplers"));
  TRY(at_most(samplers + count(Descriptor::SampledImage), limits.maxPerStageDescriptorSampledImages,
              "sampled images"));
  TRY(at_most(count(Descriptor::StorageImage), limits.maxPerStageDescriptorStorageImages,
              "storage images"));
  TRY(at_most(count(Descriptor::UniformBuffer), limits.maxPerStageDescriptorUniformBuffers,
              "uniform buffers"));
  return at_most(count(Descriptor::StorageBuffer), limits.maxPerStageDescriptorStorageBuffers,
                 "buffers and tensors");
}

}  // namespace tosac::runtime
