#pragma once

#include <tosac/vulkan.h>
#include <vk_mem_alloc.h>
#include <volk.h>

#include <functional>
#include <string>
#include <vector>

namespace engine {

// Both throw.
void check(VkResult result, const char* action);
void check_tosac(tosac_status status);

// Destroys things in the opposite order to that of their creation.
class Cleanup {
 public:
  Cleanup() = default;
  Cleanup(const Cleanup&) = delete;
  ~Cleanup() {
    for (; !steps_.empty(); steps_.pop_back()) steps_.back()();
  }

  void add(std::function<void()> step) { steps_.push_back(std::move(step)); }

  // Calls a vkCreate function of the usual form.
  template <typename Handle, typename Info, typename Destroy>
  Handle make(VkDevice device,
              VkResult(VKAPI_PTR* create)(VkDevice, const Info*, const VkAllocationCallbacks*,
                                          Handle*),
              Destroy destroy, const std::type_identity_t<Info>& info) {
    Handle handle = VK_NULL_HANDLE;
    check(create(device, &info, nullptr, &handle), "create an object");
    add([=] { destroy(device, handle, nullptr); });
    return handle;
  }

 private:
  std::vector<std::function<void()>> steps_;
};

// What any engine has, and the tosac context that borrows it.
struct Gpu {
  Gpu(tosac_backend backend, bool request_features);

  std::string name;
  uint32_t queue_family = 0;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  VmaAllocator allocator = VK_NULL_HANDLE;
  tosac_context* context = nullptr;
  Cleanup cleanup;
};

// RGBA8, for colour, storage and copies.
struct Image {
  VkImage handle = VK_NULL_HANDLE;
  VkImageView view = VK_NULL_HANDLE;
  VkExtent2D size = {};
};
inline constexpr VkFormat kImageFormat = VK_FORMAT_R8G8B8A8_UNORM;
inline constexpr VkImageSubresourceRange kWholeImage = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

Image create_image(const Gpu& gpu, Cleanup& cleanup, VkExtent2D size);

struct Buffer {
  VkBuffer handle = VK_NULL_HANDLE;
  VmaAllocationInfo place = {};
};

// Host-visible memory is mapped.
Buffer create_buffer(const Gpu& gpu, Cleanup& cleanup, const VkMemoryRequirements& needs,
                     VkBufferUsageFlags usage, VkMemoryPropertyFlags properties);

struct Access {
  VkPipelineStageFlags stages;
  VkAccessFlags access;
};

void record_barrier(VkCommandBuffer commands, Access before, Access after);

}  // namespace engine
