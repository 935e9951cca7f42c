#include "runtime/standalone/matrix_shapes.h"

#include <bit>

namespace tosac::runtime {
namespace {

// Whether the driver can pin the subgroup size, and its matrices are more than emulation.
bool is_worth_using(const InstanceFunctions& vk, const PhysicalDevice& device) {
  VkPhysicalDeviceVulkan13Properties v13 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  VkPhysicalDeviceDriverProperties driver = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES,
                                             &v13};
  VkPhysicalDeviceCooperativeMatrixPropertiesKHR matrix = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_PROPERTIES_KHR, &driver};
  VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &matrix};
  vk.vkGetPhysicalDeviceProperties2(device.handle, &all);
  if ((v13.requiredSubgroupSizeStages & matrix.cooperativeMatrixSupportedStages &
       VK_SHADER_STAGE_COMPUTE_BIT) == 0 ||
      v13.maxComputeWorkgroupSubgroups < 4) {
    return false;
  }
  // AMD's own drivers list shapes on chips with no matrix units. Those that have them also
  // accelerate this dot product.
  const bool overclaims = driver.driverID == VK_DRIVER_ID_AMD_PROPRIETARY ||
                          driver.driverID == VK_DRIVER_ID_AMD_OPEN_SOURCE;
  return !overclaims || v13.integerDotProduct4x8BitPackedMixedSignednessAccelerated;
}

void keep_larger(const VkCooperativeMatrixPropertiesKHR& offer, VkComponentTypeKHR factor,
                 VkComponentTypeKHR sum, plan::MatrixShape& best) {
  const auto suits = [](uint32_t size, uint32_t most) {
    return std::has_single_bit(size) && size >= 4 && size <= most;
  };
  if (offer.scope != VK_SCOPE_SUBGROUP_KHR || offer.saturatingAccumulation ||
      offer.AType != factor || offer.BType != factor || offer.CType != sum ||
      offer.ResultType != sum || !suits(offer.MSize, 32) || !suits(offer.NSize, 32) ||
      !suits(offer.KSize, 64)) {
    return;
  }
  const plan::MatrixShape shape = {static_cast<int>(offer.MSize), static_cast<int>(offer.NSize),
                                   static_cast<int>(offer.KSize)};
  if (shape.m * shape.n * shape.k > best.m * best.n * best.k) best = shape;
}

}  // namespace

MatrixFeatures::MatrixFeatures(VkPhysicalDeviceFeatures2& head) {
  chain(head, matrix);
  chain(head, memory_model);
  chain(head, types);
  chain(head, subgroups);
}

void MatrixFeatures::enable_for(const plan::MatrixShapes& shapes) {
  matrix.cooperativeMatrix = memory_model.vulkanMemoryModel = VK_TRUE;
  subgroups.subgroupSizeControl = subgroups.computeFullSubgroups = VK_TRUE;
  types.shaderInt8 = shapes.int8.m != 0;
  types.shaderFloat16 = shapes.fp16.m != 0;
}

Result<plan::MatrixShapes> find_matrix_shapes(const InstanceFunctions& vk,
                                              const PhysicalDevice& device) {
  plan::MatrixShapes shapes;
  if (device.api_version < VK_API_VERSION_1_3 ||
      !device.has(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME) ||
      vk.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR == nullptr) {
    return shapes;
  }
  VkPhysicalDeviceFeatures2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  MatrixFeatures features(all);
  vk.vkGetPhysicalDeviceFeatures2(device.handle, &all);
  if (!features.matrix.cooperativeMatrix || !features.memory_model.vulkanMemoryModel ||
      !features.subgroups.subgroupSizeControl || !features.subgroups.computeFullSubgroups ||
      !is_worth_using(vk, device)) {
    return shapes;
  }
  const auto offers = TRY(enumerate<VkCooperativeMatrixPropertiesKHR>(
      "list a device's matrix shapes",
      [&](uint32_t* count, auto items) {
        return vk.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR(device.handle, count, items);
      },
      {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR}));
  for (const VkCooperativeMatrixPropertiesKHR& offer : offers) {
    if (features.types.shaderInt8) {
      keep_larger(offer, VK_COMPONENT_TYPE_SINT8_KHR, VK_COMPONENT_TYPE_SINT32_KHR, shapes.int8);
    }
    if (features.types.shaderFloat16) {
      keep_larger(offer, VK_COMPONENT_TYPE_FLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT32_KHR, shapes.fp16);
    }
  }
  return shapes;
}

}  // namespace tosac::runtime
