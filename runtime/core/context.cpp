#include "runtime/core/context.h"

#include <fmt/ranges.h>
#include <vk_mem_alloc.h>

#include <mutex>

#include "runtime/core/capabilities.h"

namespace tosac::runtime {
namespace {

// The allocator's default of 256 MiB would dwarf most models.
constexpr VkDeviceSize kBlockBytes = VkDeviceSize{32} << 20;

// Volk fills a table through its own globals, which nothing else here reads.
void load_table(const Adapter& adapter, VkDevice device, VolkDeviceTable& table) {
  static std::mutex volk_globals;
  const std::scoped_lock lock(volk_globals);
  volkInitializeCustom(adapter.vk.vkGetInstanceProcAddr);
  volkLoadInstanceOnly(adapter.instance);
  volkLoadDeviceTable(&table, device);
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

Result<VmaAllocator> create_allocator(const Adapter& adapter, const Context& context,
                                      PFN_vkGetDeviceProcAddr find) {
  const VmaVulkanFunctions functions = {.vkGetInstanceProcAddr = adapter.vk.vkGetInstanceProcAddr,
                                        .vkGetDeviceProcAddr = find};
  VmaAllocatorCreateInfo info = {.physicalDevice = adapter.handle,
                                 .device = context.device,
                                 .preferredLargeHeapBlockSize = kBlockBytes,
                                 .pVulkanFunctions = &functions,
                                 .instance = adapter.instance,
                                 .vulkanApiVersion = VK_API_VERSION_1_1};
  if (context.caps.buffer_addresses) info.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT;
  VmaAllocator allocator = VK_NULL_HANDLE;
  TRY(check(vmaCreateAllocator(&info, &allocator), "create a memory allocator"));
  return allocator;
}

// Without what only the other back end uses.
Features usable_features(const ContextInfo& info) {
  Features features = info.enabled;
  if (info.data_graph) {
    CHECK(features.allow_data_graph());
    features.buffer_device_address = features.cooperative_matrix = false;
  } else {
    features.tensors = features.shader_tensor_access = features.data_graph = false;
  }
  return features;
}

}  // namespace

Result<std::unique_ptr<Context>> Context::create(const Adapter& adapter, const ContextInfo& info) {
  std::unique_ptr<Context> context(new Context);
  context->adapter_ = adapter;
  context->device = info.device;
  context->api_version = adapter.api_version;
  context->features = usable_features(info);
  context->caps = TRY(device_caps(adapter, context->features));
  context->data_graph = info.data_graph;
  context->pipeline_cache = info.pipeline_cache;
  context->memory_source = info.memory_source;
  const VkPhysicalDeviceProperties& properties = adapter.properties;
  context->limits = properties.limits;
  context->driver_identity = fmt::format(
      "{} {:x}:{:x} {:x} {:02x}", properties.deviceName, properties.vendorID, properties.deviceID,
      properties.driverVersion, fmt::join(properties.pipelineCacheUUID, ""));

  load_table(adapter, info.device, context->vk);
  const auto find = reinterpret_cast<PFN_vkGetDeviceProcAddr>(
      adapter.vk.vkGetInstanceProcAddr(adapter.instance, "vkGetDeviceProcAddr"));
  if (info.data_graph) context->arm = TRY(load_data_graph(find, info.device));
  if (context->caps.buffer_addresses) {
    context->get_buffer_address = context->vk.vkGetBufferDeviceAddress;
    if (context->get_buffer_address == nullptr) {
      return fail(Code::Device, "the device lacks vkGetBufferDeviceAddress, of Vulkan 1.2");
    }
  }
  if (info.memory_source == nullptr) {
    context->allocator = TRY(create_allocator(adapter, *context, find));
  }
  return context;
}

Context::~Context() { vmaDestroyAllocator(allocator); }

VkFormatFeatureFlags Context::format_features(VkFormat format) const {
  VkFormatProperties properties = {};
  adapter_.vk.vkGetPhysicalDeviceFormatProperties(adapter_.handle, format, &properties);
  return properties.optimalTilingFeatures;
}

void Context::record_barrier(VkCommandBuffer commands, VkPipelineStageFlags stages,
                             VkPipelineStageFlags later_stages) const {
  const VkMemoryBarrier barrier = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vk.vkCmdPipelineBarrier(commands, stages, later_stages, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace tosac::runtime
