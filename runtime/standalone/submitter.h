#pragma once

#include <functional>
#include <mutex>

#include "base/result.h"
#include "runtime/core/context.h"
#include "runtime/standalone/physical_device.h"

namespace tosac::runtime {

struct Queue {
  VkQueue handle = VK_NULL_HANDLE;
  QueueFamily family;
  std::mutex mutex;
};

// One thread's command buffers, and its way to run them.
class Submitter {
 public:
  static Result<Submitter> create(const Context& context, Queue& queue);

  // A command buffer that lasts as long as this object, and may run any number of times.
  Result<VkCommandBuffer> record(const std::function<void(VkCommandBuffer)>& write);
  // Returns the milliseconds from submit to completion.
  Result<double> submit_and_wait(VkCommandBuffer commands);

 private:
  const Context* context_ = nullptr;
  Queue* queue_ = nullptr;
  Owned<VkCommandPool> pool_;
  Owned<VkFence> fence_;
};

}  // namespace tosac::runtime
