#pragma once

#include <array>
#include <optional>

#include "gpu.h"
#include "passes.h"

namespace engine {

inline constexpr size_t kFramesInFlight = 3;

// All that depends on the resolution: the compiled network, and each frame's images and tensors.
class Upscaling {
 public:
  struct Frame {
    Image rendered;
    Image upscaled;
    VkFramebuffer framebuffer = VK_NULL_HANDLE;
    VkDescriptorSet pack = VK_NULL_HANDLE;
    VkDescriptorSet unpack = VK_NULL_HANDLE;
    tosac_bindings* bindings = nullptr;
  };

  // This compiles the network. It uses no queue, so any thread may do it.
  Upscaling(const Gpu& gpu, const Passes& passes, VkExtent2D size);

  // Renders, packs, upscales and unpacks. The slot's previous frame must have completed.
  void record(VkCommandBuffer commands, size_t slot, float time);
  [[nodiscard]] const Frame& frame(size_t slot) const { return frames_.at(slot); }

 private:
  Frame create_frame(const Gpu& gpu, const tosac_session* session, VkExtent2D size);

  const Passes& passes_;
  Cleanup cleanup_;
  tosac_program* program_ = nullptr;
  tosac_port_needs input_ = {sizeof input_};
  tosac_port_needs output_ = {sizeof output_};
  std::array<Frame, kFramesInFlight> frames_;
  std::optional<size_t> upload_slot_;
};

}  // namespace engine
