#include "runtime/shader/image.h"

#include "shader/formats.h"

namespace tosac::runtime {
namespace {

using shader::Descriptor;

constexpr VkImageSubresourceRange kWhole = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

Result<Owned<VkSampler>> create_sampler(const Context& context, const shader::Binding& binding) {
  const shader::Sampler sampler = binding.sampler.value_or(shader::Sampler());
  // Each colour has a float and then an integer value, and the wrong one samples as undefined.
  const bool is_integer = shader::find_format(binding.format)->is_integer();
  const uint32_t border = (sampler.border_color & ~1U) | uint32_t{is_integer};
  return context.make(context.vk.vkCreateSampler, context.vk.vkDestroySampler,
                      {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                       .magFilter = VkFilter(sampler.mag_filter),
                       .minFilter = VkFilter(sampler.min_filter),
                       .addressModeU = VkSamplerAddressMode(sampler.address_mode_u),
                       .addressModeV = VkSamplerAddressMode(sampler.address_mode_v),
                       .addressModeW = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                       // At 0, the filter for magnifying would always apply.
                       .maxLod = 0.25F,
                       .borderColor = VkBorderColor(border)},
                      "create a sampler");
}

}  // namespace

VkExtent3D extent_of(const TensorType& type) {
  const auto end = type.shape.end();
  return {static_cast<uint32_t>(end[-2]), static_cast<uint32_t>(end[-3]), 1};
}

Result<Image> Image::create(const Context& context, const ShaderSlot& slot) {
  const VolkDeviceTable& vk = context.vk;
  const auto format = VkFormat(slot.bound.binding.format);
  const VkImageUsageFlags use = slot.descriptor == Descriptor::StorageImage
                                    ? VK_IMAGE_USAGE_STORAGE_BIT
                                    : VK_IMAGE_USAGE_SAMPLED_BIT;
  Image image;
  image.context_ = &context;
  image.extent_ = extent_of(slot.type);
  image.texel_bytes_ = slot.type.shape.back() * tosac::size_bytes(slot.type.dtype);
  image.image_ = TRY(context.make(
      vk.vkCreateImage, vk.vkDestroyImage,
      {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
       .imageType = VK_IMAGE_TYPE_2D,
       .format = format,
       .extent = image.extent_,
       .mipLevels = 1,
       .arrayLayers = 1,
       .samples = VK_SAMPLE_COUNT_1_BIT,
       .usage = use | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT},
      "create an image"));

  VkMemoryRequirements needs = {};
  vk.vkGetImageMemoryRequirements(context.device, image.image_.get(), &needs);
  image.size_bytes_ = static_cast<int64_t>(needs.size);
  image.allocation_ = TRY(Allocation::create(context, needs, Placement::Device));
  TRY(check(vk.vkBindImageMemory(context.device, image.image_.get(), image.allocation_.memory(),
                                 image.allocation_.offset_bytes()),
            "bind an image's memory"));
  image.view_ = TRY(context.make(vk.vkCreateImageView, vk.vkDestroyImageView,
                                 {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .image = image.image_.get(),
                                  .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                  .format = format,
                                  .subresourceRange = kWhole},
                                 "create an image view"));
  if (slot.descriptor == Descriptor::CombinedImageSampler) {
    image.sampler_ = TRY(create_sampler(context, slot.bound.binding));
  }
  return image;
}

Result<> Image::check_place(const BufferView& tensor) const {
  if (tensor.offset_bytes % texel_bytes_ == 0) return {};
  return fail(Code::Usage, "a buffer's offset is {}, but an image needs a multiple of {}",
              tensor.offset_bytes, texel_bytes_);
}

VkImageMemoryBarrier Image::first_barrier() const {
  return {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
          .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
          .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
          .oldLayout = VK_IMAGE_LAYOUT_UNDEFINED,
          .newLayout = kLayout,
          .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
          .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
          .image = image_.get(),
          .subresourceRange = kWhole};
}

VkBufferImageCopy Image::region(const BufferView& tensor) const {
  return {.bufferOffset = tensor.offset_bytes,
          .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
          .imageExtent = extent_};
}

void Image::record_clear(VkCommandBuffer commands) const {
  const VkClearColorValue zeros = {};
  context_->vk.vkCmdClearColorImage(commands, image_.get(), kLayout, &zeros, 1, &kWhole);
}

void Image::record_copy_from(VkCommandBuffer commands, const BufferView& tensor) const {
  const VkBufferImageCopy copy = region(tensor);
  context_->vk.vkCmdCopyBufferToImage(commands, tensor.buffer, image_.get(), kLayout, 1, &copy);
}

void Image::record_copy_to(VkCommandBuffer commands, const BufferView& tensor) const {
  const VkBufferImageCopy copy = region(tensor);
  context_->vk.vkCmdCopyImageToBuffer(commands, image_.get(), kLayout, tensor.buffer, 1, &copy);
}

}  // namespace tosac::runtime
