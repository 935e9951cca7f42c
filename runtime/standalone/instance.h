#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/result.h"
#include "runtime/core/context.h"
#include "runtime/device.h"

// Those of an extension are null if nothing offers it.
#define TOSAC_INSTANCE_FUNCTIONS(X) \
  X(vkDestroyInstance)              \
  X(vkEnumeratePhysicalDevices)     \
  X(vkCreateDevice)                 \
  X(vkDestroyDevice)                \
  X(vkCreateDebugUtilsMessengerEXT) \
  X(vkDestroyDebugUtilsMessengerEXT)

namespace tosac::runtime {

struct InstanceFunctions {
  PFN_vkGetInstanceProcAddr vkGetInstanceProcAddr = nullptr;
  TOSAC_INSTANCE_FUNCTIONS(TOSAC_DECLARE_FUNCTION)
};

enum class Drivers { Installed, Bundled };

// Whether this build knows of a software driver, and the user has not chosen the drivers.
bool may_use_bundled_driver();

class Instance {
 public:
  static constexpr uint32_t kApiVersion = VK_API_VERSION_1_3;

  // Null if the loader finds no driver.
  static Result<std::unique_ptr<Instance>> create(Drivers drivers, bool validate,
                                                  uint32_t api_version = kApiVersion);
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance();

  [[nodiscard]] VkInstance handle() const { return handle_; }
  [[nodiscard]] const InstanceFunctions& vk() const { return vk_; }
  std::vector<ValidationMessage> take_messages();

 private:
  Instance() = default;
  Result<> start_collecting_messages();

  VkInstance handle_ = VK_NULL_HANDLE;
  InstanceFunctions vk_;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  std::mutex mutex_;
  std::vector<ValidationMessage> messages_;
};

}  // namespace tosac::runtime
