#pragma once

#include <memory>

#include "runtime/cache/disk_cache.h"
#include "runtime/device.h"
#include "runtime/standalone/logical_device.h"

namespace tosac::runtime {

struct Device::State {
  explicit State(const std::string& cache_dir) : cache(cache_dir) {}

  DiskCache cache;
  std::unique_ptr<Instance> instance;
  PhysicalDevice physical;
  std::unique_ptr<LogicalDevice> logical;
  bool data_graph_enabled = false;
  bool poison = false;
};

}  // namespace tosac::runtime
