#include "runtime/standalone/logical_device.h"

namespace tosac::runtime {

Result<std::unique_ptr<LogicalDevice>> LogicalDevice::open(const Instance& instance,
                                                           const PhysicalDevice& physical,
                                                           bool data_graph) {
  auto device = std::make_unique<LogicalDevice>(instance, physical);
  Queue& queue = device->queue;
  queue.family = data_graph ? physical.data_graph_family : physical.compute_family;
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue_info = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                              .queueFamilyIndex = queue.family.index,
                                              .queueCount = 1,
                                              .pQueuePriorities = &priority};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue_info};
  // Arm's layer adds these three if they are missing, even beside the structures that they replace.
  VkPhysicalDeviceVulkan11Features v11 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                          &v11};
  VkPhysicalDeviceVulkan13Features v13 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                          &v12};
  if (data_graph) info.pNext = &v13;
  const Adapter& adapter = physical.adapter;
  const Features wanted = TRY(useful_features(adapter, data_graph));
  const FeatureRequest request(wanted, adapter.api_version, info);
  const Features enabled = enabled_features(info, adapter.api_version);

  VkDevice handle = VK_NULL_HANDLE;
  TRY(within(physical.info.name,
             check(instance.vk().vkCreateDevice(adapter.handle, &info, nullptr, &handle),
                   "open the device")));
  device->handle = {handle, Destroy{instance.vk().vkDestroyDevice}};
  device->context = TRY(
      Context::create(adapter, {.device = handle, .enabled = enabled, .data_graph = data_graph}));
  device->context->vk.vkGetDeviceQueue(handle, queue.family.index, 0, &queue.handle);
  return device;
}

}  // namespace tosac::runtime
