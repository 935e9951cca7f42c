#include <algorithm>
#include <cstdio>
#include <cstring>

#include "runtime/testing/layer/layer.h"

namespace tosac::simulation {
namespace {

constexpr VkDeviceSize kGibibyte = VkDeviceSize{1} << 30;

// The specification's table of required limits, for all that a compute pipeline can meet.
void cut_to_minimum(VkPhysicalDeviceLimits& limits) {
  limits.maxImageDimension2D = 4096;
  limits.maxUniformBufferRange = 16384;
  limits.maxStorageBufferRange = 1U << 27;
  limits.maxPushConstantsSize = 128;
  limits.maxMemoryAllocationCount = 4096;
  limits.maxSamplerAllocationCount = 4000;
  limits.bufferImageGranularity = 131072;
  limits.maxBoundDescriptorSets = 4;
  limits.maxPerStageDescriptorSamplers = limits.maxPerStageDescriptorSampledImages = 16;
  limits.maxPerStageDescriptorUniformBuffers = 12;
  limits.maxPerStageDescriptorStorageBuffers = limits.maxPerStageDescriptorStorageImages = 4;
  limits.maxPerStageResources = 128;
  limits.maxDescriptorSetSamplers = limits.maxDescriptorSetSampledImages = 96;
  limits.maxDescriptorSetUniformBuffers = 72;
  limits.maxDescriptorSetStorageBuffers = limits.maxDescriptorSetStorageImages = 24;
  limits.maxComputeSharedMemorySize = 16384;
  std::ranges::fill(limits.maxComputeWorkGroupCount, 65535);
  limits.maxComputeWorkGroupInvocations = 128;
  limits.maxComputeWorkGroupSize[0] = limits.maxComputeWorkGroupSize[1] = 128;
  limits.maxComputeWorkGroupSize[2] = 64;
  limits.minUniformBufferOffsetAlignment = limits.minStorageBufferOffsetAlignment = 256;
  limits.timestampComputeAndGraphics = VK_FALSE;
}

void change(VkPhysicalDeviceProperties& properties) {
  VkPhysicalDeviceLimits& limits = properties.limits;
  limits.nonCoherentAtomSize = 256;
  const bool is_discrete = hardware() == Hardware::Discrete;
  std::snprintf(properties.deviceName, sizeof properties.deviceName, "Simulated %s GPU",
                is_discrete ? "discrete" : "minimum");
  if (is_discrete) {
    properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    limits.bufferImageGranularity = 1;
    limits.minUniformBufferOffsetAlignment = limits.minStorageBufferOffsetAlignment = 4;
  } else {
    properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
    properties.apiVersion = VK_API_VERSION_1_1;
    cut_to_minimum(limits);
  }
}

template <typename Structure>
Structure* find(void* chain, VkStructureType type) {
  auto* link = static_cast<VkBaseOutStructure*>(chain);
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<Structure*>(link);
}

void change_for_discrete(void* chain) {
  if (auto* buffers = find<VkPhysicalDeviceMaintenance4Properties>(
          chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES)) {
    buffers->maxBufferSize = kGibibyte;
  }
  if (auto* dot = find<VkPhysicalDeviceShaderIntegerDotProductProperties>(
          chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES)) {
    dot->integerDotProduct4x8BitPackedSignedAccelerated = VK_TRUE;
  }
  if (auto* floats = find<VkPhysicalDeviceFloatControlsProperties>(
          chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES)) {
    floats->shaderSignedZeroInfNanPreserveFloat16 = VK_FALSE;
  }
}

void change_for_minimum(void* chain) {
  if (auto* memory = find<VkPhysicalDeviceMaintenance3Properties>(
          chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES)) {
    memory->maxPerSetDescriptors = 1024;
    memory->maxMemoryAllocationSize = kGibibyte;
  }
  if (auto* subgroups = find<VkPhysicalDeviceSubgroupProperties>(
          chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES)) {
    subgroups->supportedStages = VK_SHADER_STAGE_COMPUTE_BIT;
    subgroups->supportedOperations = VK_SUBGROUP_FEATURE_BASIC_BIT;
  }
}

void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties* properties) {
  TOSAC_NEXT(vkGetPhysicalDeviceProperties)(physical, properties);
  change(*properties);
}

void get_properties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2* all) {
  TOSAC_NEXT(vkGetPhysicalDeviceProperties2)(physical, all);
  change(all->properties);
  (hardware() == Hardware::Discrete ? change_for_discrete : change_for_minimum)(all->pNext);
}

void get_no_features(VkPhysicalDevice /*physical*/, VkPhysicalDeviceFeatures* features) {
  *features = {.robustBufferAccess = VK_TRUE};
}

// The structures of the chain stay as they came, which is blank.
void get_no_features2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2* all) {
  get_no_features(physical, &all->features);
}

VkResult list_no_extensions(VkPhysicalDevice /*physical*/, const char* /*layer*/, uint32_t* count,
                            VkExtensionProperties* /*extensions*/) {
  *count = 0;
  return VK_SUCCESS;
}

}  // namespace

void check_device_request(const VkDeviceCreateInfo& info) {
  if (hardware() != Hardware::Minimum) return;
  constexpr VkPhysicalDeviceFeatures kNone = {};
  bool has_extras = info.enabledExtensionCount > 0 ||
                    (info.pEnabledFeatures != nullptr &&
                     std::memcmp(info.pEnabledFeatures, &kNone, sizeof kNone) != 0);
  for (const auto* link = static_cast<const VkBaseInStructure*>(info.pNext); link != nullptr;
       link = link->pNext) {
    has_extras |= link->sType != VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO;
  }
  if (has_extras) complain("a feature or an extension was asked of a device that has none");
}

PFN_vkVoidFunction properties_stand_in(std::string_view name) {
  TOSAC_STAND_IN(vkGetPhysicalDeviceProperties, get_properties);
  TOSAC_STAND_IN(vkGetPhysicalDeviceProperties2, get_properties2);
  if (hardware() != Hardware::Minimum) return nullptr;
  TOSAC_STAND_IN(vkGetPhysicalDeviceFeatures, get_no_features);
  TOSAC_STAND_IN(vkGetPhysicalDeviceFeatures2, get_no_features2);
  TOSAC_STAND_IN(vkEnumerateDeviceExtensionProperties, list_no_extensions);
  return nullptr;
}

}  // namespace tosac::simulation
