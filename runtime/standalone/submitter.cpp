#include "runtime/standalone/submitter.h"

#include <chrono>

namespace tosac::runtime {

Result<Submitter> Submitter::create(const Context& context, Queue& queue) {
  const VolkDeviceTable& vk = context.vk;
  Submitter submitter;
  submitter.context_ = &context;
  submitter.queue_ = &queue;
  submitter.pool_ = TRY(context.make(
      vk.vkCreateCommandPool, vk.vkDestroyCommandPool,
      {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = queue.family.index},
      "create a command pool"));
  submitter.fence_ = TRY(context.make(vk.vkCreateFence, vk.vkDestroyFence,
                                      {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, "create a fence"));
  return submitter;
}

Result<VkCommandBuffer> Submitter::record(const std::function<void(VkCommandBuffer)>& write) {
  const VolkDeviceTable& vk = context_->vk;
  const VkCommandBufferAllocateInfo allocate = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = pool_.get(),
      .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
      .commandBufferCount = 1};
  VkCommandBuffer commands = VK_NULL_HANDLE;
  TRY(check(vk.vkAllocateCommandBuffers(context_->device, &allocate, &commands),
            "allocate a command buffer"));
  const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  TRY(check(vk.vkBeginCommandBuffer(commands, &begin), "begin a command buffer"));
  write(commands);
  TRY(check(vk.vkEndCommandBuffer(commands), "record a command buffer"));
  return commands;
}

Result<double> Submitter::submit_and_wait(VkCommandBuffer commands) {
  using Clock = std::chrono::steady_clock;
  const VolkDeviceTable& vk = context_->vk;
  VkFence fence = fence_.get();
  TRY(check(vk.vkResetFences(context_->device, 1, &fence), "reset a fence"));
  const VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &commands};
  std::unique_lock lock(queue_->mutex);
  const Clock::time_point start = Clock::now();
  TRY(check(vk.vkQueueSubmit(queue_->handle, 1, &submit, fence), "submit work to the device"));
  lock.unlock();
  TRY(check(vk.vkWaitForFences(context_->device, 1, &fence, VK_TRUE, UINT64_MAX),
            "finish work on the device"));
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

}  // namespace tosac::runtime
