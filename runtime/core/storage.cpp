#include "runtime/core/storage.h"

namespace tosac::runtime {

Result<> ConstantBuffers::add(const Context& context, Bytes bytes) {
  Buffer staged = TRY(Buffer::create(context, std::ssize(bytes), Placement::Upload));
  TRY(staged.write(bytes));
  buffers_.push_back(TRY(Buffer::create(context, std::ssize(bytes), Placement::Device)));
  staging_.push_back(std::move(staged));
  return {};
}

void ConstantBuffers::record_upload(VkCommandBuffer commands) const {
  for (size_t i = 0; i < staging_.size(); ++i) staging_[i].record_copy_to(commands, buffers_[i]);
}

BufferView Storage::view(Place place) const {
  const auto pick = [index = place.index](auto items) -> const auto& {
    CHECK(index < items.size());
    return items[index];
  };
  switch (place.memory) {
    case plan::Memory::Input: return pick(inputs);
    case plan::Memory::Output: return pick(outputs);
    case plan::Memory::Constants: return pick(constants).view();
    case plan::Memory::Scratch: return pick(scratch).view();
  }
  std::unreachable();
}

void record_copy(const Context& context, VkCommandBuffer commands, const BufferView& source,
                 const BufferView& target, int64_t size_bytes) {
  const VkBufferCopy range = {source.offset_bytes, target.offset_bytes,
                              static_cast<VkDeviceSize>(size_bytes)};
  context.vk.vkCmdCopyBuffer(commands, source.buffer, target.buffer, 1, &range);
}

}  // namespace tosac::runtime
