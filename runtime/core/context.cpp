#include "runtime/core/context.h"

#include <fmt/ranges.h>
#include <vk_mem_alloc.h>

#include <algorithm>
#include <mutex>

namespace tosac::runtime {
namespace {

// The allocator's default of 256 MiB would dwarf most models.
constexpr VkDeviceSize kBlockBytes = VkDeviceSize{32} << 20;

// Volk fills a table through its own globals, which nothing else here reads.
void load_table(const ContextInfo& info, VolkDeviceTable& table) {
  static std::mutex volk_globals;
  const std::scoped_lock lock(volk_globals);
  volkInitializeCustom(info.get_instance_proc_addr);
  volkLoadInstanceOnly(info.instance);
  volkLoadDeviceTable(&table, info.device);
}

Result<DataGraphFunctions> load_data_graph(PFN_vkGetDeviceProcAddr find, VkDevice device) {
  DataGraphFunctions functions;
#define LOAD(name)                                                    \
  functions.name = reinterpret_cast<PFN_##name>(find(device, #name)); \
  if (functions.name == nullptr) return fail(Code::Device, "the driver lacks {}", #name);
  TOSAC_DATA_GRAPH_FUNCTIONS(LOAD)
#undef LOAD
  return functions;
}

void read_properties(const ContextInfo& info, Context& context) {
  VkPhysicalDeviceMaintenance3Properties limits = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceProperties2 properties = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                            &limits};
  reinterpret_cast<PFN_vkGetPhysicalDeviceProperties2>(info.get_instance_proc_addr(
      info.instance, "vkGetPhysicalDeviceProperties2"))(info.physical_device, &properties);
  context.max_allocation_bytes = std::min<VkDeviceSize>(limits.maxMemoryAllocationSize, INT64_MAX);
  const VkPhysicalDeviceProperties& core = properties.properties;
  context.driver_identity =
      fmt::format("{} {:x}:{:x} {:x} {:02x}", core.deviceName, core.vendorID, core.deviceID,
                  core.driverVersion, fmt::join(core.pipelineCacheUUID, ""));
}

}  // namespace

Result<std::unique_ptr<Context>> Context::create(const ContextInfo& info) {
  std::unique_ptr<Context> context(new Context);
  context->device = info.device;
  read_properties(info, *context);
  load_table(info, context->vk);
  const auto find = reinterpret_cast<PFN_vkGetDeviceProcAddr>(
      info.get_instance_proc_addr(info.instance, "vkGetDeviceProcAddr"));
  if (info.data_graph_enabled) context->arm = TRY(load_data_graph(find, info.device));

  VmaAllocatorCreateFlags flags = 0;
  if (info.buffer_addresses_enabled) {
    context->get_buffer_address = context->vk.vkGetBufferDeviceAddress;
    flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT;
  }
  const VmaVulkanFunctions functions = {.vkGetInstanceProcAddr = info.get_instance_proc_addr,
                                        .vkGetDeviceProcAddr = find};
  const VmaAllocatorCreateInfo allocator = {.flags = flags,
                                            .physicalDevice = info.physical_device,
                                            .device = info.device,
                                            .preferredLargeHeapBlockSize = kBlockBytes,
                                            .pVulkanFunctions = &functions,
                                            .instance = info.instance,
                                            .vulkanApiVersion = VK_API_VERSION_1_1};
  TRY(check(vmaCreateAllocator(&allocator, &context->allocator), "create a memory allocator"));
  return context;
}

Context::~Context() { vmaDestroyAllocator(allocator); }

void Context::record_barrier(VkCommandBuffer commands, VkPipelineStageFlags stages,
                             VkPipelineStageFlags later_stages) const {
  const VkMemoryBarrier barrier = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vk.vkCmdPipelineBarrier(commands, stages, later_stages, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace tosac::runtime
