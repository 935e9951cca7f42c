#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <string_view>

#include "runtime/core/vulkan.h"

namespace tosac::api {

// Any stronger order would hide races from ThreadSanitizer.
inline constexpr auto kRelaxed = std::memory_order_relaxed;

// An entry point that counts the calls to every function that it hands out. They go to `real`,
// which must be the loader's, and to the device that was last asked about.
PFN_vkGetInstanceProcAddr counting_entry_point(PFN_vkGetInstanceProcAddr real);

struct Calls {
  std::map<std::string_view, int> vulkan;  // By name, from any thread.
  int host_allocations = 0;                // By `new` on this thread, outside those functions.
  VkPipelineCache pipeline_cache = VK_NULL_HANDLE;  // The last that a function was given.
};

Calls calls_during(const std::function<void()>& body);

}  // namespace tosac::api
