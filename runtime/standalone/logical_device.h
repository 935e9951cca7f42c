#pragma once

#include <memory>

#include "runtime/core/context.h"
#include "runtime/standalone/instance.h"
#include "runtime/standalone/physical_device.h"
#include "runtime/standalone/submitter.h"

namespace tosac::runtime {

// A VkDevice and its one queue. What it was opened from must outlive it.
struct LogicalDevice {
  static Result<std::unique_ptr<LogicalDevice>> open(const Instance& instance,
                                                     const PhysicalDevice& physical,
                                                     bool data_graph);

  struct Destroy {
    PFN_vkDestroyDevice destroy;
    void operator()(VkDevice device) const { destroy(device, nullptr); }
  };

  const Instance& instance;
  const PhysicalDevice& physical;
  std::unique_ptr<VkDevice_T, Destroy> handle;
  std::unique_ptr<Context> context;
  Queue queue;
};

}  // namespace tosac::runtime
