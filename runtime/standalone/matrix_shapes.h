#pragma once

#include "runtime/standalone/physical_device.h"

namespace tosac::runtime {

// The features that kernels on cooperative matrices need. They point into each other.
struct MatrixFeatures {
  // Adds them to the chain of `head`.
  explicit MatrixFeatures(VkPhysicalDeviceFeatures2& head);
  MatrixFeatures(const MatrixFeatures&) = delete;

  void enable_for(const plan::MatrixShapes& shapes);

  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
  VkPhysicalDeviceVulkanMemoryModelFeatures memory_model = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES};
  VkPhysicalDeviceShaderFloat16Int8Features types = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroups = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
};

// The largest usable shape for each type, if the device has all of those features.
Result<plan::MatrixShapes> find_matrix_shapes(const InstanceFunctions& vk,
                                              const PhysicalDevice& device);

}  // namespace tosac::runtime
