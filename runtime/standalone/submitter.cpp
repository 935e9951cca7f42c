#include "runtime/standalone/submitter.h"

#include <chrono>
#include <thread>

namespace tosac::runtime {
namespace {

// A wait can fail for lack of memory while the device works on, and the caller would then free what
// it is using. So this returns its first result only once the work has ended, or after 10 seconds
// of such failures.
VkResult wait_until_ended(const Context& context, VkFence fence) {
  constexpr int kMostRetries = 10'000;
  const auto wait = [&] {
    return context.vk.vkWaitForFences(context.device, 1, &fence, VK_TRUE, UINT64_MAX);
  };
  const VkResult first = wait();
  VkResult last = first;
  for (int i = 0; i < kMostRetries && last != VK_SUCCESS && last != VK_ERROR_DEVICE_LOST; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    last = wait();
  }
  return last == VK_ERROR_DEVICE_LOST ? last : first;
}

}  // namespace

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
  TRY(check(wait_until_ended(*context_, fence), "finish work on the device"));
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

}  // namespace tosac::runtime
