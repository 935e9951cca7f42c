#pragma once

#include <memory>

#include "runtime/cache/disk_cache.h"
#include "runtime/core/context.h"
#include "runtime/device.h"
#include "runtime/standalone/instance.h"
#include "runtime/standalone/physical_device.h"
#include "runtime/standalone/submitter.h"

namespace tosac::runtime {

struct Device::State {
  struct Destroy {
    PFN_vkDestroyDevice destroy;
    void operator()(VkDevice device) const { destroy(device, nullptr); }
  };

  explicit State(const std::string& cache_dir) : cache(cache_dir) {}

  DiskCache cache;
  std::unique_ptr<Instance> instance;
  PhysicalDevice physical;
  std::unique_ptr<VkDevice_T, Destroy> device;
  std::unique_ptr<Context> context;
  bool data_graph_enabled = false;
  bool poison = false;
  Queue queue;
};

}  // namespace tosac::runtime
