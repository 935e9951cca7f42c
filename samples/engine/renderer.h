#pragma once

#include <array>
#include <memory>
#include <vector>

#include "upscaling.h"

namespace engine {

// The render thread's loop, with kFramesInFlight frames between the host and the device.
class Renderer {
 public:
  explicit Renderer(const Gpu& gpu);

  // Submits a frame, and keeps `upscaling` alive until it has completed. It waits only for the
  // frame that last used the slot.
  const Upscaling::Frame& draw(const std::shared_ptr<Upscaling>& upscaling, float time);
  // Waits for an image of the last frame, and copies its RGBA to the host.
  std::vector<uint8_t> read_back(const Image& image);

 private:
  struct Slot {
    VkCommandBuffer commands = VK_NULL_HANDLE;
    VkFence done = VK_NULL_HANDLE;
    std::shared_ptr<Upscaling> in_use;
  };

  size_t begin();
  void submit(const Slot& slot);

  const Gpu& gpu_;
  std::array<Slot, kFramesInFlight> slots_;
  size_t submitted_ = 0;
  Cleanup cleanup_;  // It waits for the device, so it must go before the slots do.
};

}  // namespace engine
