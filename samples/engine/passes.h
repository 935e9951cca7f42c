#pragma once

#include "gpu.h"

namespace engine {

// The engine's own pipelines, which suit any resolution.
class Passes {
 public:
  explicit Passes(const Gpu& gpu);

  VkFramebuffer create_framebuffer(Cleanup& cleanup, const Image& target) const;
  // For packing or unpacking.
  VkDescriptorSet create_set(Cleanup& cleanup, const Image& image, VkBuffer tensor) const;

  // It leaves the image ready for compute shaders to read.
  void record_scene(VkCommandBuffer commands, VkFramebuffer target, VkExtent2D size,
                    float time) const;
  void record_pack(VkCommandBuffer commands, VkDescriptorSet set, const Image& frame) const;
  void record_unpack(VkCommandBuffer commands, VkDescriptorSet set, const Image& picture) const;

 private:
  VkDevice device_;
  Cleanup cleanup_;
  VkRenderPass render_pass_;
  VkDescriptorSetLayout set_layout_;
  VkPipelineLayout layout_;
  VkPipeline scene_;
  VkPipeline pack_;
  VkPipeline unpack_;
};

}  // namespace engine
