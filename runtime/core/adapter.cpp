#include "runtime/core/adapter.h"

#include <algorithm>

#include "runtime/core/features.h"

namespace tosac::runtime {
namespace {

constexpr std::string_view kTosaInstructionSet = "TOSA.001000.1";
constexpr std::string_view kEmulationLayer = "VK_LAYER_ML_Graph_Emulation";

// Other vendors offer the extension too, for engines that take only their own model formats.
Result<bool> runs_tosa(const AdapterFunctions& vk, VkPhysicalDevice device, uint32_t family) {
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
Result<bool> is_emulated(const AdapterFunctions& vk, VkPhysicalDevice device) {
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

}  // namespace

Result<Adapter> Adapter::describe(PFN_vkGetInstanceProcAddr find, VkInstance instance,
                                  uint32_t instance_version, VkPhysicalDevice handle) {
  Adapter adapter = {.vk = {find}, .instance = instance, .handle = handle};
  AdapterFunctions& vk = adapter.vk;
#define LOAD(name) vk.name = reinterpret_cast<PFN_##name>(find(instance, #name));
  TOSAC_ADAPTER_FUNCTIONS(LOAD)
#undef LOAD
  if (vk.vkGetPhysicalDeviceProperties == nullptr || vk.vkGetPhysicalDeviceFeatures2 == nullptr) {
    return fail(Code::Device, "the instance lacks the functions of Vulkan 1.1");
  }
  vk.vkGetPhysicalDeviceProperties(handle, &adapter.properties);
  const uint32_t version = std::min(instance_version, adapter.properties.apiVersion);
  adapter.api_version = version - VK_API_VERSION_PATCH(version);

  const auto extensions = TRY(enumerate<VkExtensionProperties>(
      "list a device's extensions", [&](uint32_t* count, auto items) {
        return vk.vkEnumerateDeviceExtensionProperties(handle, nullptr, count, items);
      }));
  for (const auto& extension : extensions) adapter.extensions.emplace_back(extension.extensionName);
  adapter.queue_families =
      TRY(enumerate<VkQueueFamilyProperties>("list the queues", [&](uint32_t* count, auto items) {
        vk.vkGetPhysicalDeviceQueueFamilyProperties(handle, count, items);
        return VK_SUCCESS;
      }));
  return adapter;
}

bool Adapter::offers(std::string_view extension) const {
  return std::ranges::contains(extensions, extension);
}

Result<DataGraphSupport> data_graph_support(const Adapter& adapter, uint32_t queue_family) {
  if ((adapter.queue_families[queue_family].queueFlags & VK_QUEUE_DATA_GRAPH_BIT_ARM) == 0 ||
      adapter.vk.vkGetPhysicalDeviceQueueFamilyDataGraphPropertiesARM == nullptr ||
      !offered_features(adapter).allow_data_graph() ||
      !TRY(runs_tosa(adapter.vk, adapter.handle, queue_family))) {
    return DataGraphSupport::None;
  }
  return TRY(is_emulated(adapter.vk, adapter.handle)) ? DataGraphSupport::Emulated
                                                      : DataGraphSupport::Native;
}

}  // namespace tosac::runtime
