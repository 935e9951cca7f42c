#pragma once

#include <memory>
#include <span>

#include "base/result.h"
#include "runtime/core/buffer.h"

// What each back end provides. Nothing here submits or waits, and recording allocates nothing.
// Each object must outlive those made from it, and the commands that it recorded.
namespace tosac::runtime {

// Where a profile's times go. By default, nowhere.
struct Timestamps {
  VkQueryPool pool = VK_NULL_HANDLE;
  size_t first = 0;  // The query for the end of dispatch 0.

  void record_end_of(const Context& context, VkCommandBuffer commands, size_t dispatch) const {
    if (pool == VK_NULL_HANDLE) return;
    context.vk.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool,
                                   first + dispatch);
  }
};

// A session tied to one set of inputs and outputs. Immutable: one for each frame in flight.
class Bindings {
 public:
  virtual ~Bindings() = default;

  // Records one execution, ordered after the session's previous one. The caller synchronises its
  // inputs and outputs with Program::stages(). With `timestamps`, dispatches do not overlap.
  virtual void record(VkCommandBuffer commands, Timestamps timestamps) const = 0;
};

// The scratch memory for one execution at a time.
class Session {
 public:
  virtual ~Session() = default;

  // One view per port, of the port's size rounded up to plan::kBufferGranule.
  [[nodiscard]] virtual Result<std::unique_ptr<Bindings>> bind(
      std::span<const BufferView> inputs, std::span<const BufferView> outputs) const = 0;
  // Overwrites its scratch buffers, whose contents do not matter between executions.
  virtual void record_fill(VkCommandBuffer /*commands*/, uint32_t /*word*/) const {}
  // Those buffers, its images, and the memory that the driver asked for.
  [[nodiscard]] virtual int64_t scratch_bytes() const = 0;
};

// A compiled model. Immutable once its constants are uploaded.
class Program {
 public:
  virtual ~Program() = default;

  // These transfers must complete before finish_upload(), and before the first execution.
  virtual void record_upload(VkCommandBuffer /*commands*/) const {}
  virtual void finish_upload() {}

  [[nodiscard]] virtual Result<std::unique_ptr<Session>> create_session() const = 0;
  // What the memory under a port must be like, besides suiting a storage buffer.
  [[nodiscard]] virtual VkMemoryRequirements input_needs(size_t /*index*/) const {
    return kAnyMemory;
  }
  [[nodiscard]] virtual VkMemoryRequirements output_needs(size_t /*index*/) const {
    return kAnyMemory;
  }
  // What the buffer of any port may be used for.
  [[nodiscard]] virtual VkBufferUsageFlags port_usage() const { return kAnyUsage; }
  [[nodiscard]] virtual VkPipelineStageFlags stages() const = 0;
  [[nodiscard]] virtual size_t dispatch_count() const = 0;
};

}  // namespace tosac::runtime
