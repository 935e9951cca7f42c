#include "renderer.h"

namespace engine {

Renderer::Renderer(const Gpu& gpu) : gpu_(gpu) {
  VkCommandPool pool =
      cleanup_.make(gpu.device, vkCreateCommandPool, vkDestroyCommandPool,
                    {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                     VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, gpu.queue_family});
  const VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                            pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  for (Slot& slot : slots_) {
    check(vkAllocateCommandBuffers(gpu.device, &info, &slot.commands), "allocate commands");
    slot.done =
        cleanup_.make(gpu.device, vkCreateFence, vkDestroyFence,
                      {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, nullptr, VK_FENCE_CREATE_SIGNALED_BIT});
  }
  cleanup_.add([&gpu] { vkQueueWaitIdle(gpu.queue); });
}

size_t Renderer::begin() {
  const size_t index = submitted_ % kFramesInFlight;
  Slot& slot = slots_.at(index);
  check(vkWaitForFences(gpu_.device, 1, &slot.done, VK_TRUE, UINT64_MAX), "finish a frame");
  const VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                         VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  check(vkBeginCommandBuffer(slot.commands, &info), "begin a frame");
  return index;
}

void Renderer::submit(const Slot& slot) {
  check(vkEndCommandBuffer(slot.commands), "record a frame");
  check(vkResetFences(gpu_.device, 1, &slot.done), "reset a fence");
  const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .commandBufferCount = 1,
                             .pCommandBuffers = &slot.commands};
  check(vkQueueSubmit(gpu_.queue, 1, &info, slot.done), "submit a frame");
  ++submitted_;
}

const Upscaling::Frame& Renderer::draw(const std::shared_ptr<Upscaling>& upscaling, float time) {
  const size_t index = begin();
  Slot& slot = slots_.at(index);
  slot.in_use = upscaling;  // An old resolution is destroyed here, as its last frame lets go.
  upscaling->record(slot.commands, index, time);
  submit(slot);
  return upscaling->frame(index);
}

std::vector<uint8_t> Renderer::read_back(const Image& image) {
  const size_t size_bytes = size_t{4} * image.size.width * image.size.height;
  Cleanup cleanup;
  const Buffer buffer =
      create_buffer(gpu_, cleanup, {size_bytes, 4, UINT32_MAX}, VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  const Slot& slot = slots_.at(begin());
  record_barrier(slot.commands, {VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT},
                 {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT});
  const VkBufferImageCopy whole = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                   .imageExtent = {image.size.width, image.size.height, 1}};
  vkCmdCopyImageToBuffer(slot.commands, image.handle, VK_IMAGE_LAYOUT_GENERAL, buffer.handle, 1,
                         &whole);
  record_barrier(slot.commands, {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT},
                 {VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT});
  submit(slot);
  check(vkQueueWaitIdle(gpu_.queue), "finish the last frame");
  const auto* pixels = static_cast<const uint8_t*>(buffer.place.pMappedData);
  return {pixels, pixels + size_bytes};
}

}  // namespace engine
