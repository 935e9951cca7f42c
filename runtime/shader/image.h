#pragma once

#include "base/result.h"
#include "runtime/core/buffer.h"
#include "runtime/shader/device_code.h"

namespace tosac::runtime {

// Of a tensor [H,W,C] or [1,H,W,C].
VkExtent3D extent_of(const TensorType& type);

// A tensor as a shader's image. It has the device's own tiling and row pitch, so it never shares
// the tensor's memory: it is copied from the tensor before the shader, or to it afterwards.
class Image {
 public:
  static constexpr VkImageLayout kLayout = VK_IMAGE_LAYOUT_GENERAL;

  static Result<Image> create(const Context& context, const ShaderSlot& slot);

  [[nodiscard]] VkDescriptorImageInfo descriptor() const {
    return {sampler_.get(), view_.get(), kLayout};
  }
  [[nodiscard]] int64_t size_bytes() const { return size_bytes_; }
  // Whether a copy can start at this place.
  [[nodiscard]] Result<> check_place(const BufferView& tensor) const;

  // Discards the contents, and prepares for transfers.
  [[nodiscard]] VkImageMemoryBarrier first_barrier() const;
  void record_clear(VkCommandBuffer commands) const;
  void record_copy_from(VkCommandBuffer commands, const BufferView& tensor) const;
  void record_copy_to(VkCommandBuffer commands, const BufferView& tensor) const;

 private:
  [[nodiscard]] VkBufferImageCopy region(const BufferView& tensor) const;

  const Context* context_ = nullptr;
  VkExtent3D extent_ = {};
  int64_t texel_bytes_ = 0;
  int64_t size_bytes_ = 0;
  Allocation allocation_;
  Owned<VkImage> image_;
  Owned<VkImageView> view_;
  Owned<VkSampler> sampler_;
};

}  // namespace tosac::runtime
