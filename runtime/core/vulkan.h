#pragma once

#include <volk.h>

#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace tosac::runtime {

inline constexpr VkPipelineStageFlags kCompute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
inline constexpr VkPipelineStageFlags kTransfer = VK_PIPELINE_STAGE_TRANSFER_BIT;

// `action` completes "cannot ...".
Result<> check(VkResult result, std::string_view action);

// Makes the two calls that Vulkan's enumerations need. `blank` carries the structure type.
template <typename T, typename Query>
Result<std::vector<T>> enumerate(std::string_view action, Query query, T blank = {}) {
  uint32_t count = 0;
  TRY(check(query(&count, nullptr), action));
  std::vector<T> items(count, blank);
  const VkResult result = count == 0 ? VK_SUCCESS : query(&count, items.data());
  if (result != VK_INCOMPLETE) TRY(check(result, action));
  items.resize(count);
  return items;
}

// Adds `next` to the pNext chain of `head`.
template <typename Head, typename Next>
void chain(Head& head, Next& next) {
  next.pNext = const_cast<void*>(static_cast<const void*>(head.pNext));
  head.pNext = &next;
}

// A child of a device, which must outlive it.
template <typename Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Handle handle, Destroy destroy)
      : device_(device), handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (handle_ != VK_NULL_HANDLE) destroy_(device_, handle_, nullptr);
  }

  [[nodiscard]] Handle get() const { return handle_; }

 private:
  VkDevice device_ = VK_NULL_HANDLE;
  Handle handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

}  // namespace tosac::runtime
