#pragma once

#include <span>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "runtime/core/buffer.h"
#include "runtime/plan/plan.h"

namespace tosac::runtime {

// Device-local buffers that are filled once, through staging buffers.
class ConstantBuffers {
 public:
  Result<> add(const Context& context, Bytes bytes);
  void record_upload(VkCommandBuffer commands) const;
  void finish_upload() { staging_.clear(); }

  [[nodiscard]] std::span<const Buffer> buffers() const { return buffers_; }

 private:
  std::vector<Buffer> buffers_;
  std::vector<Buffer> staging_;
};

// An input, an output, or a buffer of constants or of scratch.
struct Place {
  plan::Memory memory = plan::Memory::Scratch;
  size_t index = 0;

  auto operator<=>(const Place&) const = default;
};

// Every buffer that one execution touches.
struct Storage {
  std::span<const BufferView> inputs;
  std::span<const BufferView> outputs;
  std::span<const Buffer> constants;
  std::span<const Buffer> scratch;

  [[nodiscard]] BufferView view(Place place) const;
};

void record_copy(const Context& context, VkCommandBuffer commands, const BufferView& source,
                 const BufferView& target, int64_t size_bytes);

}  // namespace tosac::runtime
