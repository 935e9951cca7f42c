#pragma once

#include <string_view>

#include "runtime/testing/layer/control.h"

// A Vulkan layer that shows a software driver as other hardware, and makes its calls fail. It
// serves one driver at a time. docs/drivers.md describes the devices.
namespace tosac::simulation {

enum class Hardware { Unchanged, Discrete, Minimum };

Hardware hardware();
Control& control();
void complain(std::string_view text);

// Marks a thread as running this layer, or the driver.
struct Inside {
  Inside();
  Inside(const Inside&) = delete;
  ~Inside();

  static bool is_this_thread();
};

// The function of this name below the layer.
PFN_vkVoidFunction next_function(std::string_view name);
#define TOSAC_NEXT(name) reinterpret_cast<PFN_##name>(next_function(#name))

// Each gives what stands in for the named function, or null.
PFN_vkVoidFunction properties_stand_in(std::string_view name);
PFN_vkVoidFunction queues_stand_in(std::string_view name);
PFN_vkVoidFunction memory_stand_in(std::string_view name);
#define TOSAC_STAND_IN(vulkan_name, function) \
  if (name == #vulkan_name)                   \
  return reinterpret_cast<PFN_vkVoidFunction>(static_cast<PFN_##vulkan_name>(function))

// Complains of what the simulated device does not offer.
void check_device_request(const VkDeviceCreateInfo& info);
// The driver's type of memory that backs every simulated one.
void choose_real_memory(VkPhysicalDevice physical);

// `target`, behind the faults and the count of objects. Null if Vulkan's header lacks the name.
PFN_vkVoidFunction with_faults(std::string_view name, PFN_vkVoidFunction target);

}  // namespace tosac::simulation
