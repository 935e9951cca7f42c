#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "runtime/core/vulkan.h"
#include "runtime/device.h"

// Those of an extension are null if nothing offers it.
#define TOSAC_ADAPTER_FUNCTIONS(X)                        \
  X(vkEnumerateDeviceExtensionProperties)                 \
  X(vkGetPhysicalDeviceProperties)                        \
  X(vkGetPhysicalDeviceProperties2)                       \
  X(vkGetPhysicalDeviceFeatures2)                         \
  X(vkGetPhysicalDeviceFormatProperties)                  \
  X(vkGetPhysicalDeviceQueueFamilyProperties)             \
  X(vkGetPhysicalDeviceToolPropertiesEXT)                 \
  X(vkGetPhysicalDeviceQueueFamilyDataGraphPropertiesARM) \
  X(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)

#define TOSAC_DECLARE_FUNCTION(name) PFN_##name name = nullptr;

namespace tosac::runtime {

struct AdapterFunctions {
  PFN_vkGetInstanceProcAddr vkGetInstanceProcAddr = nullptr;
  TOSAC_ADAPTER_FUNCTIONS(TOSAC_DECLARE_FUNCTION)
};

// A physical device as one instance sees it, whether that instance is tosac's or an engine's.
struct Adapter {
  // `instance_version` is the apiVersion that the instance was created with.
  static Result<Adapter> describe(PFN_vkGetInstanceProcAddr find, VkInstance instance,
                                  uint32_t instance_version, VkPhysicalDevice handle);

  [[nodiscard]] bool offers(std::string_view extension) const;

  AdapterFunctions vk;
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  uint32_t api_version = 0;  // The lower of the instance's and the device's, without a patch.
  VkPhysicalDeviceProperties properties = {};
  std::vector<std::string> extensions;
  std::vector<VkQueueFamilyProperties> queue_families;
};

// Whether queues of a family run TOSA through VK_ARM_data_graph, given the features for it.
Result<DataGraphSupport> data_graph_support(const Adapter& adapter, uint32_t queue_family);

}  // namespace tosac::runtime
