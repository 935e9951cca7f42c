#include "gpu.h"

#include <fmt/format.h>

#include <stdexcept>

namespace engine {
namespace {

constexpr uint32_t kApiVersion = VK_API_VERSION_1_3;

VkInstance create_instance(Cleanup& cleanup) {
  check(volkInitialize(), "find the Vulkan loader");
  const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .apiVersion = kApiVersion};
  const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pApplicationInfo = &application};
  VkInstance instance = VK_NULL_HANDLE;
  check(vkCreateInstance(&info, nullptr, &instance), "find a Vulkan driver");
  volkLoadInstanceOnly(instance);
  cleanup.add([=] { vkDestroyInstance(instance, nullptr); });
  return instance;
}

// The first device with a queue that can both draw and compute.
tosac_adapter choose_adapter(VkInstance instance, tosac_backend backend) {
  constexpr VkQueueFlags kWanted = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
  uint32_t count = 0;
  check(vkEnumeratePhysicalDevices(instance, &count, nullptr), "list the devices");
  std::vector<VkPhysicalDevice> devices(count);
  check(vkEnumeratePhysicalDevices(instance, &count, devices.data()), "list the devices");
  for (VkPhysicalDevice device : devices) {
    vkGetPhysicalDeviceQueueFamilyProperties(device, &count, nullptr);
    std::vector<VkQueueFamilyProperties> families(count);
    vkGetPhysicalDeviceQueueFamilyProperties(device, &count, families.data());
    for (uint32_t family = 0; family < count; ++family) {
      if ((families[family].queueFlags & kWanted) != kWanted) continue;
      return {.struct_size = sizeof(tosac_adapter),
              .get_instance_proc_addr = vkGetInstanceProcAddr,
              .instance = instance,
              .api_version = kApiVersion,
              .physical_device = device,
              .queue_family = family,
              .backend = backend};
    }
  }
  throw std::runtime_error("no device can both draw and compute");
}

void create_allocator(Gpu& gpu, const tosac_adapter& adapter, bool has_addresses) {
  const VmaVulkanFunctions functions = {vkGetInstanceProcAddr, vkGetDeviceProcAddr};
  VmaAllocatorCreateInfo info = {.physicalDevice = adapter.physical_device,
                                 .device = gpu.device,
                                 .pVulkanFunctions = &functions,
                                 .instance = adapter.instance,
                                 .vulkanApiVersion = VK_API_VERSION_1_1};
  if (has_addresses) info.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT;
  check(vmaCreateAllocator(&info, &gpu.allocator), "create an allocator");
  gpu.cleanup.add([allocator = gpu.allocator] { vmaDestroyAllocator(allocator); });
}

VkResult allocate_for_tosac(void* allocator, const tosac_memory_request* request,
                            tosac_memory* memory) {
  const VmaAllocationCreateInfo info = {.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT,
                                        .requiredFlags = request->required_flags,
                                        .preferredFlags = request->preferred_flags};
  VmaAllocation allocation = VK_NULL_HANDLE;
  VmaAllocationInfo place = {};
  const VkResult result = vmaAllocateMemory(static_cast<VmaAllocator>(allocator),
                                            &request->requirements, &info, &allocation, &place);
  memory->memory = place.deviceMemory;
  memory->offset_bytes = place.offset;
  memory->mapped = place.pMappedData;
  memory->handle = allocation;
  return result;
}

void free_for_tosac(void* allocator, const tosac_memory* memory) {
  vmaFreeMemory(static_cast<VmaAllocator>(allocator), static_cast<VmaAllocation>(memory->handle));
}

}  // namespace

void check(VkResult result, const char* action) {
  if (result == VK_SUCCESS) return;
  throw std::runtime_error(
      fmt::format("cannot {} (VkResult {})", action, static_cast<int>(result)));
}

void check_tosac(tosac_status status) {
  if (status != TOSAC_OK) throw std::runtime_error(tosac_last_error());
}

Gpu::Gpu(tosac_backend backend, bool request_features) {
  const tosac_adapter adapter = choose_adapter(create_instance(cleanup), backend);
  VkPhysicalDeviceProperties properties = {};
  vkGetPhysicalDeviceProperties(adapter.physical_device, &properties);
  name = properties.deviceName;
  queue_family = adapter.queue_family;

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue_info = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                              .queueFamilyIndex = queue_family,
                                              .queueCount = 1,
                                              .pQueuePriorities = &priority};
  VkPhysicalDeviceVulkan12Features v12 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .pNext = properties.apiVersion >= VK_API_VERSION_1_2 ? &v12 : nullptr,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue_info};
  tosac_features* features = nullptr;
  if (request_features) check_tosac(tosac_features_request(&adapter, &info, &features));
  cleanup.add([=] { tosac_features_destroy(features); });
  check(vkCreateDevice(adapter.physical_device, &info, nullptr, &device), "create the device");
  volkLoadDevice(device);
  cleanup.add([this] { vkDestroyDevice(device, nullptr); });
  vkGetDeviceQueue(device, queue_family, 0, &queue);
  create_allocator(*this, adapter, v12.bufferDeviceAddress == VK_TRUE);

  const tosac_context_options options = {.struct_size = sizeof options,
                                         .device = device,
                                         .created_with = &info,
                                         .allocate_memory = allocate_for_tosac,
                                         .free_memory = free_for_tosac,
                                         .user_data = allocator};
  check_tosac(tosac_context_create(&adapter, &options, &context));
  cleanup.add([this] { tosac_context_destroy(context); });
}

Image create_image(const Gpu& gpu, Cleanup& cleanup, VkExtent2D size) {
  const VkImageCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                  .imageType = VK_IMAGE_TYPE_2D,
                                  .format = kImageFormat,
                                  .extent = {size.width, size.height, 1},
                                  .mipLevels = 1,
                                  .arrayLayers = 1,
                                  .samples = VK_SAMPLE_COUNT_1_BIT,
                                  .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
                                           VK_IMAGE_USAGE_STORAGE_BIT |
                                           VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
  const VmaAllocationCreateInfo memory = {.usage = VMA_MEMORY_USAGE_AUTO};
  Image image = {.size = size};
  VmaAllocation allocation = VK_NULL_HANDLE;
  check(vmaCreateImage(gpu.allocator, &info, &memory, &image.handle, &allocation, nullptr),
        "create an image");
  cleanup.add([=, &gpu] { vmaDestroyImage(gpu.allocator, image.handle, allocation); });
  image.view = cleanup.make(gpu.device, vkCreateImageView, vkDestroyImageView,
                            {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                             .image = image.handle,
                             .viewType = VK_IMAGE_VIEW_TYPE_2D,
                             .format = kImageFormat,
                             .subresourceRange = kWholeImage});
  return image;
}

Buffer create_buffer(const Gpu& gpu, Cleanup& cleanup, const VkMemoryRequirements& needs,
                     VkBufferUsageFlags usage, VkMemoryPropertyFlags properties) {
  const VkBufferCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = needs.size, .usage = usage};
  const VmaAllocationCreateInfo memory = {.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT,
                                          .requiredFlags = properties,
                                          .memoryTypeBits = needs.memoryTypeBits};
  Buffer buffer;
  VmaAllocation allocation = VK_NULL_HANDLE;
  check(vmaCreateBufferWithAlignment(gpu.allocator, &info, &memory, needs.alignment, &buffer.handle,
                                     &allocation, &buffer.place),
        "create a buffer");
  cleanup.add([=, &gpu] { vmaDestroyBuffer(gpu.allocator, buffer.handle, allocation); });
  return buffer;
}

void record_barrier(VkCommandBuffer commands, Access before, Access after) {
  const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, before.access,
                                   after.access};
  vkCmdPipelineBarrier(commands, before.stages, after.stages, 0, 1, &barrier, 0, nullptr, 0,
                       nullptr);
}

}  // namespace engine
