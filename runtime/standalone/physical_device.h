#pragma once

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
  Adapter adapter;
  QueueFamily compute_family;
  QueueFamily data_graph_family;  // If `info.data_graph` says that there is one.
  double timestamp_period_ns = 0;
  DeviceInfo info;
};

// Those with Vulkan 1.1 and a compute queue, best first.
Result<std::vector<PhysicalDevice>> find_physical_devices(const Instance& instance);

}  // namespace tosac::runtime
