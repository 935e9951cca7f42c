#pragma once

#include <memory>

#include "base/bytes.h"
#include "base/result.h"
#include "runtime/core/context.h"

namespace tosac::runtime {

enum class Placement {
  Device,
  Upload,    // Mapped, for the host to write.
  Download,  // Mapped, for the host to read.
};

// Of a buffer on the device. One has an address only if the context has `caps.buffer_addresses`.
inline constexpr VkBufferUsageFlags kAnyUsage =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
    VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

inline constexpr VkMemoryRequirements kAnyMemory = {0, 1, UINT32_MAX};
// What memory must be like to serve as both.
VkMemoryRequirements merge(const VkMemoryRequirements& a, const VkMemoryRequirements& b);

// A part of a VkDeviceMemory.
class Allocation {
 public:
  static Result<Allocation> create(const Context& context, const VkMemoryRequirements& needs,
                                   Placement placement);

  [[nodiscard]] VkDeviceMemory memory() const { return block_->memory; }
  [[nodiscard]] VkDeviceSize offset_bytes() const { return block_->offset_bytes; }

 private:
  friend class Buffer;
  struct Free {
    const Context* context;
    void operator()(MemoryBlock* block) const;
  };

  std::unique_ptr<MemoryBlock, Free> block_;
};

// Where a tensor lives. Kernels bind the buffer, and a data graph binds the memory under it.
struct BufferView {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkDeviceSize offset_bytes = 0;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  VkDeviceSize memory_offset_bytes = 0;
};

class Buffer {
 public:
  // The size is rounded up to plan::kBufferGranule. The memory also meets `alias_needs`.
  static Result<Buffer> create(const Context& context, int64_t size_bytes, Placement placement,
                               const VkMemoryRequirements& alias_needs = kAnyMemory);

  [[nodiscard]] VkBuffer handle() const { return buffer_.get(); }
  [[nodiscard]] int64_t size_bytes() const { return size_bytes_; }
  [[nodiscard]] BufferView view() const;

  // Of a mapped buffer, whether or not its memory is coherent. Writing zeroes the rest of it.
  Result<> write(Bytes bytes);
  [[nodiscard]] Result<Bytes> read() const;

  void record_copy_to(VkCommandBuffer commands, const Buffer& target) const;
  void record_fill(VkCommandBuffer commands, uint32_t word) const;

 private:
  const Context* context_ = nullptr;
  int64_t size_bytes_ = 0;
  Allocation allocation_;
  Owned<VkBuffer> buffer_;
};

}  // namespace tosac::runtime
