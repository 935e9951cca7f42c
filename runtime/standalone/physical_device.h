#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "runtime/device.h"
#include "runtime/standalone/instance.h"

namespace tosac::runtime {

struct QueueFamily {
  uint32_t index = 0;
  uint32_t timestamp_bits = 0;
};

struct PhysicalDevice {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  uint32_t api_version = 0;
  std::vector<std::string> extensions;
  QueueFamily compute_family;
  QueueFamily data_graph_family;  // If `info.data_graph` says that there is one.
  double timestamp_period_ns = 0;
  DeviceInfo info;

  [[nodiscard]] bool has(std::string_view extension) const;
};

// Those with Vulkan 1.1 and a compute queue, best first.
Result<std::vector<PhysicalDevice>> find_physical_devices(const Instance& instance);

// With one queue, all that `physical.info.caps` promises, and the data-graph features if asked.
Result<VkDevice> create_device(const Instance& instance, const PhysicalDevice& physical,
                               bool data_graph);

}  // namespace tosac::runtime
