#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

// What the layer shares with a test in the same process.
namespace tosac::simulation {

struct Fault {
  int64_t calls_before = 0;  // Of those that may return `error`.
  VkResult error = VK_SUCCESS;
  int64_t repeats = 0;  // So many later calls fail too. A lost device stays lost in any case.
};

struct Control {
  std::mutex mutex;
  bool is_armed = false;  // Calls are neither counted nor failed otherwise.
  Fault fault;
  std::string failed_call;  // The first.
  std::thread::id failed_thread;
  int64_t live_objects = 0;
  // What a real device would not forgive, and the validation layer does not see.
  std::vector<std::string> complaints;
  bool (*is_inside_vulkan)() = nullptr;  // Of the calling thread.
};

inline constexpr const char* kControlSymbol = "tosac_simulation_control";

}  // namespace tosac::simulation
