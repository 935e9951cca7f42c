#include "runtime/standalone/physical_device.h"

#include <algorithm>
#include <optional>
#include <span>

#include "runtime/standalone/matrix_shapes.h"

namespace tosac::runtime {
namespace {

constexpr std::string_view kTosaInstructionSet = "TOSA.001000.1";
constexpr std::string_view kEmulationLayer = "VK_LAYER_ML_Graph_Emulation";
constexpr const char* kDataGraphExtensions[] = {
    VK_ARM_TENSORS_EXTENSION_NAME, VK_ARM_DATA_GRAPH_EXTENSION_NAME,
    VK_KHR_MAINTENANCE_5_EXTENSION_NAME, VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME};

DeviceKind kind_of(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return DeviceKind::Discrete;
  if (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU) return DeviceKind::Integrated;
  if (type == VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU) return DeviceKind::Virtual;
  return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? DeviceKind::Cpu : DeviceKind::Other;
}

bool has_dot_product(const InstanceFunctions& vk, const PhysicalDevice& device) {
  if (device.api_version < VK_API_VERSION_1_3 &&
      !device.has(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME)) {
    return false;
  }
  VkPhysicalDeviceShaderIntegerDotProductFeatures dot = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
  VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &dot};
  vk.vkGetPhysicalDeviceFeatures2(device.handle, &features);
  // Vulkan 1.3 requires the feature, even of a GPU that must spell the instruction out.
  VkPhysicalDeviceShaderIntegerDotProductProperties speed = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES};
  VkPhysicalDeviceProperties2 properties = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &speed};
  vk.vkGetPhysicalDeviceProperties2(device.handle, &properties);
  return dot.shaderIntegerDotProduct && (speed.integerDotProduct4x8BitPackedSignedAccelerated ||
                                         device.info.kind == DeviceKind::Cpu);
}

bool has_buffer_addresses(const InstanceFunctions& vk, const PhysicalDevice& device) {
  if (device.api_version < VK_API_VERSION_1_2) return false;
  VkPhysicalDeviceBufferDeviceAddressFeatures addresses = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES};
  VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &addresses};
  vk.vkGetPhysicalDeviceFeatures2(device.handle, &features);
  return addresses.bufferDeviceAddress && features.features.shaderInt64;
}

void read_properties(const InstanceFunctions& vk, PhysicalDevice& device) {
  VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceSubgroupProperties subgroup = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceMaintenance3Properties memory = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceDriverProperties driver = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceFloatControlsProperties floats = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
  chain(all, subgroup);
  chain(all, memory);
  const bool has_1_2 = device.api_version >= VK_API_VERSION_1_2;
  if (has_1_2 || device.has(VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME)) chain(all, driver);
  if (has_1_2 || device.has(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME)) chain(all, floats);
  vk.vkGetPhysicalDeviceProperties2(device.handle, &all);

  const VkPhysicalDeviceLimits& limits = all.properties.limits;
  device.timestamp_period_ns = limits.timestampPeriod;
  DeviceInfo& info = device.info;
  info.name = all.properties.deviceName;
  if (driver.driverName[0] != '\0') {
    info.driver = fmt::format("{} {}", driver.driverName, driver.driverInfo);
  }
  info.vulkan_version = fmt::format("{}.{}.{}", VK_API_VERSION_MAJOR(device.api_version),
                                    VK_API_VERSION_MINOR(device.api_version),
                                    VK_API_VERSION_PATCH(device.api_version));
  info.kind = kind_of(all.properties.deviceType);
  const auto least = [](uint32_t a, uint32_t b) -> int { return std::min({a, b, 1U << 30}); };
  info.caps = {
      .is_cpu = info.kind == DeviceKind::Cpu && subgroup.subgroupSize <= 32 &&
                (subgroup.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) != 0,
      .integer_dot_product = has_dot_product(vk, device),
      .preserves_nan = floats.shaderSignedZeroInfNanPreserveFloat32 == VK_TRUE,
      .buffer_addresses = has_buffer_addresses(vk, device),
      .subgroup_size = static_cast<int>(subgroup.subgroupSize),
      .max_workgroup_size =
          least(limits.maxComputeWorkGroupSize[0], limits.maxComputeWorkGroupInvocations),
      .max_workgroup_count = std::ranges::min(limits.maxComputeWorkGroupCount),
      .max_storage_buffers =
          least(limits.maxPerStageDescriptorStorageBuffers, limits.maxDescriptorSetStorageBuffers),
      .max_buffer_range_bytes = limits.maxStorageBufferRange,
      .max_allocation_bytes =
          static_cast<int64_t>(std::min<VkDeviceSize>(memory.maxMemoryAllocationSize, INT64_MAX)),
      .buffer_offset_alignment = static_cast<int64_t>(limits.minStorageBufferOffsetAlignment),
      .max_shared_memory_bytes = limits.maxComputeSharedMemorySize};
  if (driver.driverID != VK_DRIVER_ID_MESA_LLVMPIPE) return;
  info.caps.row_loads = all.properties.driverVersion >= VK_MAKE_API_VERSION(0, 25, 1, 0);
  // Older lavapipe silently leaves a loop at this count. 26.2 is the oldest known not to.
  if (all.properties.driverVersion < VK_MAKE_API_VERSION(0, 26, 2, 0)) {
    info.caps.max_loop_trips = 65535;
  }
}

// What a graph's SPIR-V and Arm's layer can use. It points into itself.
struct DataGraphFeatures {
  DataGraphFeatures(const InstanceFunctions& vk, const PhysicalDevice& device) {
    chain(core, v11);
    chain(core, v12);
    chain(core, v13);
    chain(core, tensors);
    chain(core, graph);
    const auto add_if_offered = [&](const char* extension, auto& features) {
      if (!device.has(extension)) return;
      extensions.push_back(extension);
      chain(core, features);
    };
    add_if_offered(VK_EXT_SHADER_REPLICATED_COMPOSITES_EXTENSION_NAME, replicated);
    add_if_offered(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME, bfloat16);
    add_if_offered(VK_EXT_SHADER_FLOAT8_EXTENSION_NAME, float8);
    vk.vkGetPhysicalDeviceFeatures2(device.handle, &core);
    keep_only_the_useful();
  }
  DataGraphFeatures(const DataGraphFeatures&) = delete;

  void keep_only_the_useful() {
    core.features = {.shaderFloat64 = core.features.shaderFloat64,
                     .shaderInt64 = core.features.shaderInt64,
                     .shaderInt16 = core.features.shaderInt16};
    v11 = {v11.sType, v11.pNext, v11.storageBuffer16BitAccess};
    v12 = {.sType = v12.sType,
           .pNext = v12.pNext,
           .storageBuffer8BitAccess = v12.storageBuffer8BitAccess,
           .shaderFloat16 = v12.shaderFloat16,
           .shaderInt8 = v12.shaderInt8,
           .bufferDeviceAddress = v12.bufferDeviceAddress,
           .vulkanMemoryModel = v12.vulkanMemoryModel};
    v13 = {.sType = v13.sType,
           .pNext = v13.pNext,
           .synchronization2 = v13.synchronization2,
           .shaderIntegerDotProduct = v13.shaderIntegerDotProduct,
           .maintenance4 = v13.maintenance4};
    tensors = {.sType = tensors.sType,
               .pNext = tensors.pNext,
               .shaderTensorAccess = tensors.shaderTensorAccess,
               .tensors = tensors.tensors};
    graph = {.sType = graph.sType,
             .pNext = graph.pNext,
             .dataGraph = graph.dataGraph,
             .dataGraphShaderModule = graph.dataGraphShaderModule};
    bfloat16 = {bfloat16.sType, bfloat16.pNext, bfloat16.shaderBFloat16Type};
    float8 = {float8.sType, float8.pNext, float8.shaderFloat8};
  }

  std::vector<const char*> extensions{std::from_range, kDataGraphExtensions};
  VkPhysicalDeviceFeatures2 core = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan13Features v13 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceTensorFeaturesARM tensors = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TENSOR_FEATURES_ARM};
  VkPhysicalDeviceDataGraphFeaturesARM graph = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DATA_GRAPH_FEATURES_ARM};
  VkPhysicalDeviceShaderReplicatedCompositesFeaturesEXT replicated = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_REPLICATED_COMPOSITES_FEATURES_EXT};
  VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR};
  VkPhysicalDeviceShaderFloat8FeaturesEXT float8 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT8_FEATURES_EXT};
};

bool has_data_graph_features(const InstanceFunctions& vk, const PhysicalDevice& device) {
  if (device.api_version < VK_API_VERSION_1_3 ||
      vk.vkGetPhysicalDeviceQueueFamilyDataGraphPropertiesARM == nullptr ||
      !std::ranges::all_of(kDataGraphExtensions, [&](auto name) { return device.has(name); })) {
    return false;
  }
  const DataGraphFeatures features(vk, device);
  return features.tensors.tensors && features.graph.dataGraph &&
         features.graph.dataGraphShaderModule;
}

// Other vendors offer the extension too, for engines that take only their own model formats.
Result<bool> runs_tosa(const InstanceFunctions& vk, VkPhysicalDevice device, uint32_t family) {
  const auto offers = TRY(enumerate<VkQueueFamilyDataGraphPropertiesARM>(
      "list a queue's data-graph operations",
      [&](uint32_t* count, auto items) {
        return vk.vkGetPhysicalDeviceQueueFamilyDataGraphPropertiesARM(device, family, count,
                                                                       items);
      },
      {VK_STRUCTURE_TYPE_QUEUE_FAMILY_DATA_GRAPH_PROPERTIES_ARM}));
  return std::ranges::any_of(offers, [](const VkQueueFamilyDataGraphPropertiesARM& offer) {
    return offer.engine.type == VK_PHYSICAL_DEVICE_DATA_GRAPH_PROCESSING_ENGINE_TYPE_DEFAULT_ARM &&
           offer.operation.operationType ==
               VK_PHYSICAL_DEVICE_DATA_GRAPH_OPERATION_TYPE_SPIRV_EXTENDED_INSTRUCTION_SET_ARM &&
           offer.operation.name == kTosaInstructionSet;
  });
}

// Layers that the user enabled are not in the instance's list, but they are its tools.
Result<bool> is_emulated(const InstanceFunctions& vk, VkPhysicalDevice device) {
  // Arm's layer answers only to the extension's name for this function.
  if (vk.vkGetPhysicalDeviceToolPropertiesEXT == nullptr) return false;
  const auto tools = TRY(enumerate<VkPhysicalDeviceToolProperties>(
      "list the active tools",
      [&](uint32_t* count, auto items) {
        return vk.vkGetPhysicalDeviceToolPropertiesEXT(device, count, items);
      },
      {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TOOL_PROPERTIES}));
  return std::ranges::any_of(tools, [](const auto& tool) { return tool.layer == kEmulationLayer; });
}

// False if there is no compute queue.
Result<bool> choose_queues(const InstanceFunctions& vk, PhysicalDevice& device) {
  const auto families =
      TRY(enumerate<VkQueueFamilyProperties>("list the queues", [&](uint32_t* count, auto items) {
        vk.vkGetPhysicalDeviceQueueFamilyProperties(device.handle, count, items);
        return VK_SUCCESS;
      }));
  bool has_compute = false;
  bool wants_data_graph = has_data_graph_features(vk, device);
  for (uint32_t index = 0; index < families.size(); ++index) {
    const VkQueueFlags flags = families[index].queueFlags;
    if ((flags & VK_QUEUE_COMPUTE_BIT) == 0) continue;
    const QueueFamily family = {index, families[index].timestampValidBits};
    if (!std::exchange(has_compute, true)) device.compute_family = family;
    if (wants_data_graph && (flags & VK_QUEUE_DATA_GRAPH_BIT_ARM) != 0 &&
        TRY(runs_tosa(vk, device.handle, index))) {
      wants_data_graph = false;
      device.data_graph_family = family;
      device.info.data_graph = TRY(is_emulated(vk, device.handle)) ? DataGraphSupport::Emulated
                                                                   : DataGraphSupport::Native;
    }
  }
  return has_compute;
}

Result<std::optional<PhysicalDevice>> describe(const InstanceFunctions& vk,
                                               VkPhysicalDevice handle) {
  VkPhysicalDeviceProperties properties = {};
  vk.vkGetPhysicalDeviceProperties(handle, &properties);
  if (properties.apiVersion < VK_API_VERSION_1_1) return std::nullopt;

  PhysicalDevice device = {.handle = handle, .api_version = properties.apiVersion};
  const auto extensions = TRY(enumerate<VkExtensionProperties>(
      "list a device's extensions", [&](uint32_t* count, auto items) {
        return vk.vkEnumerateDeviceExtensionProperties(handle, nullptr, count, items);
      }));
  for (const auto& extension : extensions) device.extensions.emplace_back(extension.extensionName);
  read_properties(vk, device);
  device.info.caps.matrix_shapes = TRY(find_matrix_shapes(vk, device));
  if (!TRY(choose_queues(vk, device))) return std::nullopt;
  return device;
}

Result<VkDevice> create_with(const Instance& instance, const PhysicalDevice& physical,
                             QueueFamily family, std::span<const char* const> extensions,
                             const void* features) {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = family.index,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = features,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
      .ppEnabledExtensionNames = extensions.data()};
  VkDevice device = VK_NULL_HANDLE;
  TRY(check(instance.vk().vkCreateDevice(physical.handle, &info, nullptr, &device),
            "open the device"));
  return device;
}

}  // namespace

bool PhysicalDevice::has(std::string_view extension) const {
  return std::ranges::contains(extensions, extension);
}

Result<std::vector<PhysicalDevice>> find_physical_devices(const Instance& instance) {
  const auto handles =
      TRY(enumerate<VkPhysicalDevice>("list the devices", [&](uint32_t* count, auto items) {
        const VkResult result =
            instance.vk().vkEnumeratePhysicalDevices(instance.handle(), count, items);
        if (result != VK_ERROR_INITIALIZATION_FAILED) return result;
        *count = 0;  // The loader's answer when drivers are installed but none has hardware.
        return VK_SUCCESS;
      }));
  std::vector<PhysicalDevice> devices;
  for (VkPhysicalDevice handle : handles) {
    std::optional<PhysicalDevice> device = TRY(describe(instance.vk(), handle));
    if (device) devices.push_back(*std::move(device));
  }
  std::ranges::stable_sort(devices, {}, [](const auto& device) { return device.info.kind; });
  for (size_t i = 0; i < devices.size(); ++i) devices[i].info.index = i;
  return devices;
}

Result<VkDevice> create_device(const Instance& instance, const PhysicalDevice& physical,
                               bool data_graph) {
  if (data_graph) {
    DataGraphFeatures features(instance.vk(), physical);
    return create_with(instance, physical, physical.data_graph_family, features.extensions,
                       &features.core);
  }
  const plan::DeviceCaps& caps = physical.info.caps;
  std::vector<const char*> extensions;
  if (caps.preserves_nan && physical.api_version < VK_API_VERSION_1_2) {
    extensions.push_back(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME);
  }
  if (caps.integer_dot_product && physical.api_version < VK_API_VERSION_1_3) {
    extensions.push_back(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME);
  }
  VkPhysicalDeviceFeatures2 features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceShaderIntegerDotProductFeatures dot = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES, nullptr, VK_TRUE};
  VkPhysicalDeviceBufferDeviceAddressFeatures addresses = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES, nullptr, VK_TRUE};
  if (caps.integer_dot_product) chain(features, dot);
  if (caps.buffer_addresses) chain(features, addresses);
  features.features.shaderInt64 = caps.buffer_addresses;
  std::optional<MatrixFeatures> matrices;
  if (caps.matrix_shapes != plan::MatrixShapes{}) {
    extensions.push_back(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
    matrices.emplace(features).enable_for(caps.matrix_shapes);
  }
  return create_with(instance, physical, physical.compute_family, extensions, &features);
}

}  // namespace tosac::runtime
