// Three families of queue, which are all the driver's first.

#include <algorithm>
#include <span>

#include "runtime/testing/layer/layer.h"

namespace tosac::simulation {
namespace {

constexpr VkQueueFlags kFamilies[] = {VK_QUEUE_TRANSFER_BIT, VK_QUEUE_COMPUTE_BIT,
                                      VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT};
constexpr uint32_t kFamilyCount = std::size(kFamilies);
constexpr uint32_t kTimestampBits = 36;  // The fewest that a queue with timestamps may have.

VkQueueFamilyProperties family(uint32_t index) {
  const bool has_timestamps = hardware() == Hardware::Discrete && index > 0;
  return {kFamilies[index], 1, has_timestamps ? kTimestampBits : 0, {1, 1, 1}};
}

void get_families(VkPhysicalDevice /*physical*/, uint32_t* count, VkQueueFamilyProperties* all) {
  *count = all == nullptr ? kFamilyCount : std::min(*count, kFamilyCount);
  for (uint32_t i = 0; all != nullptr && i < *count; ++i) all[i] = family(i);
}

void get_families2(VkPhysicalDevice /*physical*/, uint32_t* count, VkQueueFamilyProperties2* all) {
  *count = all == nullptr ? kFamilyCount : std::min(*count, kFamilyCount);
  for (uint32_t i = 0; all != nullptr && i < *count; ++i) all[i].queueFamilyProperties = family(i);
}

void get_queue(VkDevice device, uint32_t /*family*/, uint32_t index, VkQueue* queue) {
  TOSAC_NEXT(vkGetDeviceQueue)(device, 0, index, queue);
}

VkResult create_pool(VkDevice device, const VkCommandPoolCreateInfo* info,
                     const VkAllocationCallbacks* allocator, VkCommandPool* pool) {
  VkCommandPoolCreateInfo real = *info;
  real.queueFamilyIndex = 0;
  return TOSAC_NEXT(vkCreateCommandPool)(device, &real, allocator, pool);
}

// The clock wraps just after the first of the timestamps.
VkResult get_timestamps(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count,
                        size_t size_bytes, void* data, VkDeviceSize stride,
                        VkQueryResultFlags flags) {
  const VkResult result = TOSAC_NEXT(vkGetQueryPoolResults)(device, pool, first, count, size_bytes,
                                                            data, stride, flags);
  if (result != VK_SUCCESS || stride != sizeof(uint64_t)) return result;
  const std::span ticks(static_cast<uint64_t*>(data), count);
  const uint64_t wrap = ticks.front() + 1;
  for (uint64_t& tick : ticks) tick = (tick - wrap) % (uint64_t{1} << kTimestampBits);
  return result;
}

}  // namespace

PFN_vkVoidFunction queues_stand_in(std::string_view name) {
  TOSAC_STAND_IN(vkGetPhysicalDeviceQueueFamilyProperties, get_families);
  TOSAC_STAND_IN(vkGetPhysicalDeviceQueueFamilyProperties2, get_families2);
  TOSAC_STAND_IN(vkGetDeviceQueue, get_queue);
  TOSAC_STAND_IN(vkCreateCommandPool, create_pool);
  TOSAC_STAND_IN(vkGetQueryPoolResults, get_timestamps);
  return nullptr;
}

}  // namespace tosac::simulation
