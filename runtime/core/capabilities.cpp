#include "runtime/core/capabilities.h"

#include <algorithm>

#include "runtime/core/matrix_shapes.h"

namespace tosac::runtime {
namespace {

// Left blank unless `is_known`.
template <typename Properties>
Properties query(const Adapter& adapter, VkStructureType type, bool is_known = true) {
  Properties properties = {type};
  VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &properties};
  if (is_known) adapter.vk.vkGetPhysicalDeviceProperties2(adapter.handle, &all);
  return properties;
}

// The limit on a buffer holds whether or not maintenance4 is enabled.
int64_t largest_buffer_bytes(const Adapter& adapter) {
  const auto memory = query<VkPhysicalDeviceMaintenance3Properties>(
      adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES);
  const auto buffers = query<VkPhysicalDeviceMaintenance4Properties>(
      adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
      adapter.api_version >= VK_API_VERSION_1_3 ||
          adapter.offers(VK_KHR_MAINTENANCE_4_EXTENSION_NAME));
  const VkDeviceSize most = std::min<VkDeviceSize>(memory.maxMemoryAllocationSize, INT64_MAX);
  return static_cast<int64_t>(buffers.maxBufferSize == 0 ? most
                                                         : std::min(most, buffers.maxBufferSize));
}

void allow_for_lavapipe(const Adapter& adapter, plan::DeviceCaps& caps) {
  if (driver_properties(adapter).driverID != VK_DRIVER_ID_MESA_LLVMPIPE) return;
  const uint32_t version = adapter.properties.driverVersion;
  caps.row_loads = version >= VK_MAKE_API_VERSION(0, 25, 1, 0);
  // Older lavapipe silently leaves a loop at this count. 26.2 is the oldest known not to.
  if (version < VK_MAKE_API_VERSION(0, 26, 2, 0)) caps.max_loop_trips = 65535;
}

}  // namespace

VkPhysicalDeviceSubgroupProperties subgroup_properties(const Adapter& adapter) {
  return query<VkPhysicalDeviceSubgroupProperties>(
      adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
}

VkPhysicalDeviceTensorPropertiesARM tensor_properties(const Adapter& adapter) {
  return query<VkPhysicalDeviceTensorPropertiesARM>(
      adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TENSOR_PROPERTIES_ARM);
}

VkPhysicalDeviceFloatControlsProperties float_properties(const Adapter& adapter,
                                                         const Features& enabled) {
  return query<VkPhysicalDeviceFloatControlsProperties>(
      adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES,
      enabled.shader_float_controls);
}

VkPhysicalDeviceDriverProperties driver_properties(const Adapter& adapter) {
  return query<VkPhysicalDeviceDriverProperties>(
      adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES,
      adapter.api_version >= VK_API_VERSION_1_2 ||
          adapter.offers(VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME));
}

Result<plan::DeviceCaps> device_caps(const Adapter& adapter, const Features& enabled) {
  const VkPhysicalDeviceSubgroupProperties subgroup = subgroup_properties(adapter);
  const VkPhysicalDeviceFloatControlsProperties floats = float_properties(adapter, enabled);
  const auto dot = query<VkPhysicalDeviceShaderIntegerDotProductProperties>(
      adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES,
      enabled.shader_integer_dot_product);
  const plan::MatrixShapes shapes = TRY(find_matrix_shapes(adapter, enabled));

  const VkPhysicalDeviceLimits& limits = adapter.properties.limits;
  const bool is_cpu = adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  const auto least = [](uint32_t a, uint32_t b) -> int { return std::min({a, b, 1U << 30}); };
  plan::DeviceCaps caps = {
      .is_cpu = is_cpu && subgroup.subgroupSize <= 32 &&
                (subgroup.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) != 0,
      // Vulkan 1.3 requires the feature, even of a GPU that must spell the instruction out.
      .integer_dot_product = enabled.shader_integer_dot_product &&
                             (dot.integerDotProduct4x8BitPackedSignedAccelerated || is_cpu),
      .preserves_nan = floats.shaderSignedZeroInfNanPreserveFloat32 == VK_TRUE,
      .buffer_addresses = enabled.buffer_device_address && enabled.shader_int64,
      .matrix_shapes = shapes,
      .subgroup_size = static_cast<int>(subgroup.subgroupSize),
      .max_workgroup_size =
          least(limits.maxComputeWorkGroupSize[0], limits.maxComputeWorkGroupInvocations),
      .max_workgroup_count = std::ranges::min(limits.maxComputeWorkGroupCount),
      .max_storage_buffers =
          least(limits.maxPerStageDescriptorStorageBuffers, limits.maxDescriptorSetStorageBuffers),
      .max_buffer_range_bytes = limits.maxStorageBufferRange,
      .max_allocation_bytes = largest_buffer_bytes(adapter),
      .buffer_offset_alignment = static_cast<int64_t>(limits.minStorageBufferOffsetAlignment),
      .max_shared_memory_bytes = limits.maxComputeSharedMemorySize};
  allow_for_lavapipe(adapter, caps);
  return caps;
}

}  // namespace tosac::runtime
