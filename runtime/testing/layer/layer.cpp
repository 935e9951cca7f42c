#include "runtime/testing/layer/layer.h"

#include <vulkan/vk_layer.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>

namespace tosac::simulation {
namespace {

std::atomic<Hardware> chosen_hardware = Hardware::Unchanged;
std::atomic<PFN_vkGetInstanceProcAddr> next_for_instance;
std::atomic<PFN_vkGetDeviceProcAddr> next_for_device;
std::mutex functions_mutex;
std::map<std::string, PFN_vkVoidFunction, std::less<>> next_functions;

// Takes this layer's link off the loader's list.
template <typename LoaderInfo>
auto take_link(const void* chain, VkStructureType type) {
  auto* info = static_cast<LoaderInfo*>(const_cast<void*>(chain));
  while (info->sType != type || info->function != VK_LAYER_LINK_INFO) {
    chain = info->pNext;
    info = static_cast<LoaderInfo*>(const_cast<void*>(chain));
  }
  auto* link = info->u.pLayerInfo;
  info->u.pLayerInfo = link->pNext;
  return link;
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                         VkInstance* instance) {
  const char* variable = std::getenv("TOSAC_SIMULATED_DEVICE");
  const std::string_view name = variable != nullptr ? variable : "";
  if (!name.empty() && name != "discrete" && name != "minimum") {
    complain("TOSAC_SIMULATED_DEVICE is neither discrete nor minimum");
    return VK_ERROR_INITIALIZATION_FAILED;
  }
  chosen_hardware = name.empty()         ? Hardware::Unchanged
                    : name == "discrete" ? Hardware::Discrete
                                         : Hardware::Minimum;
  const PFN_vkGetInstanceProcAddr find =
      take_link<VkLayerInstanceCreateInfo>(info->pNext,
                                           VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
          ->pfnNextGetInstanceProcAddr;
  next_for_instance = find;
  return reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"))(info, allocator,
                                                                                   instance);
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* device) {
  next_for_device =
      take_link<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO)
          ->pfnNextGetDeviceProcAddr;
  if (hardware() == Hardware::Unchanged) {
    return TOSAC_NEXT(vkCreateDevice)(physical, info, allocator, device);
  }
  check_device_request(*info);
  choose_real_memory(physical);
  VkDeviceQueueCreateInfo queue = *info->pQueueCreateInfos;
  queue.queueFamilyIndex = 0;
  VkDeviceCreateInfo real = *info;
  real.queueCreateInfoCount = 1;
  real.pQueueCreateInfos = &queue;
  return TOSAC_NEXT(vkCreateDevice)(physical, &real, allocator, device);
}

PFN_vkVoidFunction own_function(std::string_view name) {
  TOSAC_STAND_IN(vkCreateDevice, create_device);
  if (hardware() == Hardware::Unchanged) return nullptr;
  for (const auto find : {properties_stand_in, queues_stand_in, memory_stand_in}) {
    if (const PFN_vkVoidFunction found = find(name)) return found;
  }
  return nullptr;
}

PFN_vkVoidFunction intercept(std::string_view name, PFN_vkVoidFunction next) {
  if (next == nullptr) return nullptr;
  const PFN_vkVoidFunction own = own_function(name);
  const PFN_vkVoidFunction wrapped = with_faults(name, own != nullptr ? own : next);
  if (wrapped == nullptr) return next;
  const std::scoped_lock lock(functions_mutex);
  next_functions.insert_or_assign(std::string(name), next);
  return wrapped;
}

PFN_vkVoidFunction find_for_device(VkDevice device, const char* text) {
  const std::string_view name = text;
  TOSAC_STAND_IN(vkGetDeviceProcAddr, find_for_device);
  const Inside inside;
  return intercept(name, next_for_device.load()(device, text));
}

PFN_vkVoidFunction find_for_instance(VkInstance instance, const char* text) {
  const std::string_view name = text;
  TOSAC_STAND_IN(vkGetInstanceProcAddr, find_for_instance);
  TOSAC_STAND_IN(vkGetDeviceProcAddr, find_for_device);
  const Inside inside;
  if (name == "vkCreateInstance") {
    return with_faults(name, reinterpret_cast<PFN_vkVoidFunction>(create_instance));
  }
  return intercept(name, next_for_instance.load()(instance, text));
}

}  // namespace

Hardware hardware() { return chosen_hardware; }

Control& control() {
  static Control shared = {.is_inside_vulkan = Inside::is_this_thread};
  return shared;
}

void complain(std::string_view text) {
  std::fprintf(stderr, "Simulation Error: %.*s\n", static_cast<int>(text.size()), text.data());
  // For a program that does not read the complaints.
  if (std::getenv("TOSAC_SIMULATION_ABORTS") != nullptr) std::abort();
  const std::scoped_lock lock(control().mutex);
  control().complaints.emplace_back(text);
}

PFN_vkVoidFunction next_function(std::string_view name) {
  const std::scoped_lock lock(functions_mutex);
  return next_functions.find(name)->second;
}

}  // namespace tosac::simulation

extern "C" [[gnu::visibility("default")]] tosac::simulation::Control* tosac_simulation_control() {
  return &tosac::simulation::control();
}

extern "C" [[gnu::visibility("default")]] VkResult vkNegotiateLoaderLayerInterfaceVersion(
    VkNegotiateLayerInterface* pVersionStruct) {  // NOLINT(readability-identifier-naming)
  pVersionStruct->loaderLayerInterfaceVersion = 2;
  pVersionStruct->pfnGetInstanceProcAddr = tosac::simulation::find_for_instance;
  pVersionStruct->pfnGetDeviceProcAddr = tosac::simulation::find_for_device;
  pVersionStruct->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}
