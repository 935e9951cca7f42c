#include "runtime/core/matrix_shapes.h"

#include <bit>

namespace tosac::runtime {
namespace {

// Whether the driver can pin the subgroup size, and its matrices are more than emulation.
bool is_worth_using(const Adapter& adapter) {
  VkPhysicalDeviceVulkan13Properties v13 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  VkPhysicalDeviceDriverProperties driver = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES,
                                             &v13};
  VkPhysicalDeviceCooperativeMatrixPropertiesKHR matrix = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_PROPERTIES_KHR, &driver};
  VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &matrix};
  adapter.vk.vkGetPhysicalDeviceProperties2(adapter.handle, &all);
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

Result<plan::MatrixShapes> find_matrix_shapes(const Adapter& adapter, const Features& features) {
  const AdapterFunctions& vk = adapter.vk;
  plan::MatrixShapes shapes;
  if (!features.cooperative_matrix || !features.vulkan_memory_model ||
      !features.subgroup_size_control || !features.compute_full_subgroups ||
      vk.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR == nullptr || !is_worth_using(adapter)) {
    return shapes;
  }
  const auto offers = TRY(enumerate<VkCooperativeMatrixPropertiesKHR>(
      "list a device's matrix shapes",
      [&](uint32_t* count, auto items) {
        return vk.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR(adapter.handle, count, items);
      },
      {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR}));
  for (const VkCooperativeMatrixPropertiesKHR& offer : offers) {
    if (features.shader_int8) {
      keep_larger(offer, VK_COMPONENT_TYPE_SINT8_KHR, VK_COMPONENT_TYPE_SINT32_KHR, shapes.int8);
    }
    if (features.shader_float16) {
      keep_larger(offer, VK_COMPONENT_TYPE_FLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT32_KHR, shapes.fp16);
    }
  }
  return shapes;
}

}  // namespace tosac::runtime
