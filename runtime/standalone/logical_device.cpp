#include "runtime/standalone/logical_device.h"

namespace tosac::runtime {

Result<std::unique_ptr<LogicalDevice>> LogicalDevice::open(const Instance& instance,
                                                           const PhysicalDevice& physical,
                                                           bool data_graph) {
  auto device = std::make_unique<LogicalDevice>(instance, physical);
  VkDevice handle = TRY(within(physical.info.name, create_device(instance, physical, data_graph)));
  device->handle = {handle, Destroy{instance.vk().vkDestroyDevice}};
  device->context =
      TRY(Context::create({instance.vk().vkGetInstanceProcAddr, instance.handle(), physical.handle,
                           handle, data_graph, physical.info.caps.buffer_addresses}));
  Queue& queue = device->queue;
  queue.family = data_graph ? physical.data_graph_family : physical.compute_family;
  device->context->vk.vkGetDeviceQueue(handle, queue.family.index, 0, &queue.handle);
  return device;
}

}  // namespace tosac::runtime
