#include "runtime/core/buffer.h"

#include <vk_mem_alloc.h>

#include <algorithm>

#include "base/sizes.h"
#include "runtime/plan/plan.h"

namespace tosac::runtime {
namespace {

VmaAllocationCreateInfo allocation_info(Placement placement) {
  // Without the budget, a driver that commits memory lazily would fail at its first use instead.
  VmaAllocationCreateInfo info = {.flags = VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT};
  if (placement == Placement::Device) {
    info.preferredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    return info;
  }
  info.flags |= VMA_ALLOCATION_CREATE_MAPPED_BIT;
  info.requiredFlags = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
  if (placement == Placement::Download) info.preferredFlags = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  return info;
}

Result<> check_size(const Context& context, uint64_t size_bytes) {
  if (std::cmp_less_equal(size_bytes, context.caps.max_allocation_bytes)) return {};
  return unsupported("{} bytes are needed in one piece, but the device allocates at most {}",
                     size_bytes, context.caps.max_allocation_bytes);
}

VmaAllocation own_handle(const MemoryBlock& block) {
  return static_cast<VmaAllocation>(block.handle);
}

Result<MemoryBlock> allocate_own(const Context& context, const VkMemoryRequirements& needs,
                                 Placement placement) {
  const VmaAllocationCreateInfo info = allocation_info(placement);
  VmaAllocation handle = VK_NULL_HANDLE;
  VmaAllocationInfo where = {};
  if (const VkResult result = vmaAllocateMemory(context.allocator, &needs, &info, &handle, &where);
      result != VK_SUCCESS) {
    TRY(check(result, fmt::format("allocate {} bytes", needs.size)));
  }
  return MemoryBlock{where.deviceMemory, where.offset, where.pMappedData, handle};
}

// The request is such that the engine need not flush the block, nor know what it will hold.
Result<MemoryBlock> allocate_borrowed(const Context& context, VkMemoryRequirements needs,
                                      Placement placement) {
  const VkDeviceSize page_bytes = context.limits.bufferImageGranularity;
  needs.alignment = std::max(needs.alignment, page_bytes);
  needs.size = round_up(static_cast<int64_t>(needs.size), static_cast<int64_t>(page_bytes));
  VmaAllocationCreateInfo info = allocation_info(placement);
  if (placement != Placement::Device) info.requiredFlags |= VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const bool has_address = placement == Placement::Device && context.caps.buffer_addresses;
  return context.memory_source->allocate(needs, info.requiredFlags, info.preferredFlags,
                                         has_address ? VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT : 0);
}

}  // namespace

VkMemoryRequirements merge(const VkMemoryRequirements& a, const VkMemoryRequirements& b) {
  return {std::max(a.size, b.size), std::max(a.alignment, b.alignment),
          a.memoryTypeBits & b.memoryTypeBits};
}

void Allocation::Free::operator()(MemoryBlock* block) const {
  if (context->memory_source != nullptr) {
    context->memory_source->free(*block);
  } else {
    vmaFreeMemory(context->allocator, own_handle(*block));
  }
  delete block;
}

Result<Allocation> Allocation::create(const Context& context, const VkMemoryRequirements& needs,
                                      Placement placement) {
  TRY(check_size(context, needs.size));
  auto block = std::make_unique<MemoryBlock>();
  *block = TRY(context.memory_source != nullptr ? allocate_borrowed(context, needs, placement)
                                                : allocate_own(context, needs, placement));
  Allocation allocation;
  allocation.block_ = {block.release(), Free{&context}};
  return allocation;
}

Result<Buffer> Buffer::create(const Context& context, int64_t size_bytes, Placement placement,
                              const VkMemoryRequirements& alias_needs) {
  TRY(check_size(context, size_bytes));
  Buffer buffer;
  buffer.context_ = &context;
  buffer.size_bytes_ = round_up(std::max<int64_t>(size_bytes, 1), plan::kBufferGranule);
  VkBufferCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = static_cast<VkDeviceSize>(buffer.size_bytes_),
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  if (placement == Placement::Device) info.usage = kAnyUsage;
  if (!context.caps.buffer_addresses) info.usage &= ~VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  buffer.buffer_ = TRY(
      context.make(context.vk.vkCreateBuffer, context.vk.vkDestroyBuffer, info, "create a buffer"));

  VkMemoryRequirements needs = {};
  context.vk.vkGetBufferMemoryRequirements(context.device, buffer.handle(), &needs);
  // Kernels load whole granules through addresses, which a device may align to as little as a word.
  needs.alignment = std::max<VkDeviceSize>(needs.alignment, plan::kBufferGranule);
  buffer.allocation_ = TRY(Allocation::create(context, merge(needs, alias_needs), placement));
  const MemoryBlock& block = *buffer.allocation_.block_;
  TRY(check(context.vk.vkBindBufferMemory(context.device, buffer.handle(), block.memory,
                                          block.offset_bytes),
            "bind a buffer's memory"));
  return buffer;
}

BufferView Buffer::view() const {
  return {handle(), 0, allocation_.memory(), allocation_.offset_bytes()};
}

Result<> Buffer::write(Bytes bytes) {
  const MemoryBlock& block = *allocation_.block_;
  auto* const start = static_cast<uint8_t*>(block.mapped);
  CHECK(start != nullptr && std::ssize(bytes) <= size_bytes_);
  std::fill(std::ranges::copy(bytes, start).out, start + size_bytes_, 0);
  if (context_->memory_source != nullptr) return {};
  return check(vmaFlushAllocation(context_->allocator, own_handle(block), 0, VK_WHOLE_SIZE),
               "flush mapped memory");
}

Result<Bytes> Buffer::read() const {
  const MemoryBlock& block = *allocation_.block_;
  CHECK(block.mapped != nullptr);
  if (context_->memory_source == nullptr) {
    TRY(check(vmaInvalidateAllocation(context_->allocator, own_handle(block), 0, VK_WHOLE_SIZE),
              "read mapped memory"));
  }
  return Bytes(static_cast<const uint8_t*>(block.mapped), size_bytes_);
}

void Buffer::record_copy_to(VkCommandBuffer commands, const Buffer& target) const {
  CHECK(size_bytes_ == target.size_bytes_);
  const VkBufferCopy whole = {.size = static_cast<VkDeviceSize>(size_bytes_)};
  context_->vk.vkCmdCopyBuffer(commands, handle(), target.handle(), 1, &whole);
}

void Buffer::record_fill(VkCommandBuffer commands, uint32_t word) const {
  context_->vk.vkCmdFillBuffer(commands, handle(), 0, VK_WHOLE_SIZE, word);
}

}  // namespace tosac::runtime
