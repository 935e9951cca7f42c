// Device memory that the host cannot see, and host memory that is really not coherent: the host
// gets a copy of it, which only a flush or an invalidation brings into line.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <span>

#include "runtime/testing/layer/layer.h"

namespace tosac::simulation {
namespace {

enum MemoryType : uint32_t { kDeviceLocal, kCached, kCoherent, kTypeCount };

constexpr uint8_t kDeviceJunk = 0xA5;
constexpr uint8_t kHostJunk = 0x5A;
constexpr size_t kMapAlignment = 4096;

struct Memory {
  uint32_t type = kDeviceLocal;
  std::span<uint8_t> real;
  std::unique_ptr<uint8_t, decltype(&std::free)> cached = {nullptr, std::free};
  bool lacks_host_barrier = false;  // After the last copy into it.
};

std::mutex mutex;
uint32_t real_type = 0;
std::map<VkDeviceMemory, Memory> memories;
std::map<VkBuffer, VkDeviceMemory> homes;
// The memory that each command buffer copies into, and whether a host barrier is yet to follow.
std::map<VkCommandBuffer, std::map<VkDeviceMemory, bool>> copies;

void get_types(VkPhysicalDevice /*physical*/, VkPhysicalDeviceMemoryProperties* properties) {
  constexpr VkMemoryPropertyFlags kVisible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
  constexpr VkDeviceSize kHeapBytes = VkDeviceSize{4} << 30;
  *properties = {.memoryTypeCount = kTypeCount,
                 .memoryTypes = {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
                                 {kVisible | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 1},
                                 {kVisible | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 1}},
                 .memoryHeapCount = 2,
                 .memoryHeaps = {{kHeapBytes, VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}, {kHeapBytes, 0}}};
}

void get_types2(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties2* properties) {
  get_types(physical, &properties->memoryProperties);
}

void change_for_buffer(VkMemoryRequirements& needs) {
  needs.memoryTypeBits = (1U << kTypeCount) - 1;
  needs.alignment = hardware() == Hardware::Discrete ? 4 : 256;
}

void get_buffer_needs(VkDevice device, VkBuffer buffer, VkMemoryRequirements* needs) {
  TOSAC_NEXT(vkGetBufferMemoryRequirements)(device, buffer, needs);
  change_for_buffer(*needs);
}

void get_buffer_needs2(VkDevice device, const VkBufferMemoryRequirementsInfo2* info,
                       VkMemoryRequirements2* needs) {
  TOSAC_NEXT(vkGetBufferMemoryRequirements2)(device, info, needs);
  change_for_buffer(needs->memoryRequirements);
}

void get_image_needs(VkDevice device, VkImage image, VkMemoryRequirements* needs) {
  TOSAC_NEXT(vkGetImageMemoryRequirements)(device, image, needs);
  needs->memoryTypeBits = 1U << kDeviceLocal;
}

void get_image_needs2(VkDevice device, const VkImageMemoryRequirementsInfo2* info,
                      VkMemoryRequirements2* needs) {
  TOSAC_NEXT(vkGetImageMemoryRequirements2)(device, info, needs);
  needs->memoryRequirements.memoryTypeBits = 1U << kDeviceLocal;
}

VkResult allocate(VkDevice device, const VkMemoryAllocateInfo* info,
                  const VkAllocationCallbacks* allocator, VkDeviceMemory* handle) {
  const std::scoped_lock lock(mutex);
  VkMemoryAllocateInfo real = *info;
  real.memoryTypeIndex = real_type;
  VkResult result = TOSAC_NEXT(vkAllocateMemory)(device, &real, allocator, handle);
  if (result != VK_SUCCESS) return result;
  void* start = nullptr;
  result = TOSAC_NEXT(vkMapMemory)(device, *handle, 0, VK_WHOLE_SIZE, 0, &start);
  if (result != VK_SUCCESS) {
    TOSAC_NEXT(vkFreeMemory)(device, *handle, allocator);
    return result;
  }
  Memory& memory = memories[*handle] = {info->memoryTypeIndex,
                                        {static_cast<uint8_t*>(start), info->allocationSize}};
  std::memset(start, kDeviceJunk, memory.real.size());
  if (memory.type == kCached) {
    const size_t size = (memory.real.size() / kMapAlignment + 1) * kMapAlignment;
    memory.cached.reset(static_cast<uint8_t*>(std::aligned_alloc(kMapAlignment, size)));
    std::memset(memory.cached.get(), kHostJunk, size);
  }
  return result;
}

void free_memory(VkDevice device, VkDeviceMemory handle, const VkAllocationCallbacks* allocator) {
  const std::scoped_lock lock(mutex);
  memories.erase(handle);
  TOSAC_NEXT(vkFreeMemory)(device, handle, allocator);
}

VkResult map(VkDevice /*device*/, VkDeviceMemory handle, VkDeviceSize offset, VkDeviceSize /*size*/,
             VkMemoryMapFlags /*flags*/, void** mapped) {
  const std::scoped_lock lock(mutex);
  const Memory& memory = memories.at(handle);
  if (memory.type == kDeviceLocal) return VK_ERROR_MEMORY_MAP_FAILED;
  *mapped = (memory.cached ? memory.cached.get() : memory.real.data()) + offset;
  return VK_SUCCESS;
}

void unmap(VkDevice /*device*/, VkDeviceMemory /*handle*/) {}

template <bool ToDevice>
VkResult synchronise(VkDevice /*device*/, uint32_t count, const VkMappedMemoryRange* ranges) {
  const std::scoped_lock lock(mutex);
  for (const VkMappedMemoryRange& range : std::span(ranges, count)) {
    const Memory& memory = memories.at(range.memory);
    if (!memory.cached) continue;
    const size_t size = std::min(range.size, memory.real.size() - range.offset);
    uint8_t* const real = memory.real.data() + range.offset;
    uint8_t* const cached = memory.cached.get() + range.offset;
    if (ToDevice) {
      std::memcpy(real, cached, size);
    } else if (memory.lacks_host_barrier) {
      complain("the host reads a copy that no barrier has made available to it");
    } else {
      std::memcpy(cached, real, size);
    }
  }
  return VK_SUCCESS;
}

VkResult bind_buffer(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset) {
  const std::scoped_lock lock(mutex);
  homes[buffer] = memory;
  return TOSAC_NEXT(vkBindBufferMemory)(device, buffer, memory, offset);
}

VkResult begin(VkCommandBuffer commands, const VkCommandBufferBeginInfo* info) {
  const std::scoped_lock lock(mutex);
  copies.erase(commands);
  return TOSAC_NEXT(vkBeginCommandBuffer)(commands, info);
}

void copy_buffer(VkCommandBuffer commands, VkBuffer source, VkBuffer target, uint32_t count,
                 const VkBufferCopy* regions) {
  const std::scoped_lock lock(mutex);
  copies[commands][homes[target]] = true;
  TOSAC_NEXT(vkCmdCopyBuffer)(commands, source, target, count, regions);
}

void barrier(VkCommandBuffer commands, VkPipelineStageFlags before, VkPipelineStageFlags after,
             VkDependencyFlags flags, uint32_t count, const VkMemoryBarrier* barriers,
             uint32_t buffer_count, const VkBufferMemoryBarrier* buffers, uint32_t image_count,
             const VkImageMemoryBarrier* images) {
  const auto reaches_host = [](const VkMemoryBarrier& each) {
    return (each.srcAccessMask & (VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_MEMORY_WRITE_BIT)) !=
               0 &&
           (each.dstAccessMask & (VK_ACCESS_HOST_READ_BIT | VK_ACCESS_MEMORY_READ_BIT)) != 0;
  };
  if ((before & (VK_PIPELINE_STAGE_TRANSFER_BIT | VK_PIPELINE_STAGE_ALL_COMMANDS_BIT)) != 0 &&
      (after & VK_PIPELINE_STAGE_HOST_BIT) != 0 &&
      std::ranges::any_of(std::span(barriers, count), reaches_host)) {
    const std::scoped_lock lock(mutex);
    for (auto& [memory, lacks_barrier] : copies[commands]) lacks_barrier = false;
  }
  TOSAC_NEXT(vkCmdPipelineBarrier)(commands, before, after, flags, count, barriers, buffer_count,
                                   buffers, image_count, images);
}

VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo* batches, VkFence fence) {
  const std::scoped_lock lock(mutex);
  for (const VkSubmitInfo& batch : std::span(batches, count)) {
    for (VkCommandBuffer commands : std::span(batch.pCommandBuffers, batch.commandBufferCount)) {
      for (const auto& [handle, lacks_barrier] : copies[commands]) {
        const auto memory = memories.find(handle);
        if (memory != memories.end()) memory->second.lacks_host_barrier = lacks_barrier;
      }
    }
  }
  return TOSAC_NEXT(vkQueueSubmit)(queue, count, batches, fence);
}

}  // namespace

void choose_real_memory(VkPhysicalDevice physical) {
  VkPhysicalDeviceMemoryProperties real = {};
  TOSAC_NEXT(vkGetPhysicalDeviceMemoryProperties)(physical, &real);
  const std::scoped_lock lock(mutex);
  real_type = 0;
  while ((real.memoryTypes[real_type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) == 0) {
    ++real_type;
  }
}

PFN_vkVoidFunction memory_stand_in(std::string_view name) {
  TOSAC_STAND_IN(vkGetPhysicalDeviceMemoryProperties, get_types);
  TOSAC_STAND_IN(vkGetPhysicalDeviceMemoryProperties2, get_types2);
  TOSAC_STAND_IN(vkGetBufferMemoryRequirements, get_buffer_needs);
  TOSAC_STAND_IN(vkGetBufferMemoryRequirements2, get_buffer_needs2);
  TOSAC_STAND_IN(vkGetImageMemoryRequirements, get_image_needs);
  TOSAC_STAND_IN(vkGetImageMemoryRequirements2, get_image_needs2);
  TOSAC_STAND_IN(vkAllocateMemory, allocate);
  TOSAC_STAND_IN(vkFreeMemory, free_memory);
  TOSAC_STAND_IN(vkMapMemory, map);
  TOSAC_STAND_IN(vkUnmapMemory, unmap);
  TOSAC_STAND_IN(vkFlushMappedMemoryRanges, synchronise<true>);
  TOSAC_STAND_IN(vkInvalidateMappedMemoryRanges, synchronise<false>);
  TOSAC_STAND_IN(vkBindBufferMemory, bind_buffer);
  TOSAC_STAND_IN(vkBeginCommandBuffer, begin);
  TOSAC_STAND_IN(vkCmdCopyBuffer, copy_buffer);
  TOSAC_STAND_IN(vkCmdPipelineBarrier, barrier);
  TOSAC_STAND_IN(vkQueueSubmit, submit);
  return nullptr;
}

}  // namespace tosac::simulation
