#include <algorithm>
#include <atomic>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include "runtime/testing/layer/layer.h"

namespace tosac::simulation {
namespace {

enum Function {
#define X(name) name##Index,
#include "vulkan_functions.inc"
#undef X
  kFunctionCount
};

constexpr std::string_view kNames[] = {
#define X(name) #name,
#include "vulkan_functions.inc"
#undef X
};

// Any call with a result is taken to be able to run out of memory.
constexpr Function kMayLoseTheDevice[] = {
    vkCreateDeviceIndex,  vkQueueSubmitIndex,    vkQueueWaitIdleIndex,      vkDeviceWaitIdleIndex,
    vkWaitForFencesIndex, vkGetFenceStatusIndex, vkGetQueryPoolResultsIndex};

std::atomic<PFN_vkVoidFunction> targets[kFunctionCount];
thread_local int depth = 0;
thread_local bool has_work_in_flight = false;

bool waits(Function function) {
  return function == vkWaitForFencesIndex || function == vkQueueWaitIdleIndex ||
         function == vkDeviceWaitIdleIndex;
}

VkResult take_fault(Function function) {
  // Only the validation layer calls this.
  if (function == vkGetPhysicalDeviceImageFormatProperties2Index) return VK_SUCCESS;
  Control& state = control();
  const std::scoped_lock lock(state.mutex);
  Fault& fault = state.fault;
  const bool is_loss = fault.error == VK_ERROR_DEVICE_LOST;
  if (!state.is_armed || fault.error == VK_SUCCESS ||
      (is_loss && !std::ranges::contains(kMayLoseTheDevice, function))) {
    return VK_SUCCESS;
  }
  const int64_t since = -fault.calls_before--;
  if (since < 0 || (since > fault.repeats && !is_loss)) return VK_SUCCESS;
  if (since == 0) {
    state.failed_call = kNames[function];
    state.failed_thread = std::this_thread::get_id();
  }
  return fault.error;
}

void count_objects(int64_t change) {
  const std::scoped_lock lock(control().mutex);
  control().live_objects += change;
}

VkResult note_result(Function function, VkResult result) {
  if (result != VK_SUCCESS) return result;
  if (kNames[function].starts_with("vkCreate") || function == vkAllocateMemoryIndex) {
    count_objects(1);
  }
  if (function == vkQueueSubmitIndex) has_work_in_flight = true;
  if (waits(function)) has_work_in_flight = false;
  return result;
}

void note_call(Function function, bool has_null_handle) {
  if (has_null_handle) return;
  if (!kNames[function].starts_with("vkDestroy") && function != vkFreeMemoryIndex) return;
  count_objects(-1);
  // Only while a test watches, as an engine may free what its frames in flight do not use.
  std::unique_lock lock(control().mutex);
  const bool is_early = control().is_armed && std::exchange(has_work_in_flight, false);
  lock.unlock();
  if (is_early) complain(std::string(kNames[function]) + " came before the device had finished");
}

template <typename Argument>
bool is_null_handle(Argument argument) {
  if constexpr (std::is_pointer_v<Argument> &&
                !std::is_same_v<Argument, const VkAllocationCallbacks*>) {
    return argument == nullptr;
  } else {
    return false;
  }
}

template <Function Index, typename Pointer>
struct Wrapped;

template <Function Index, typename Returned, typename... Arguments>
struct Wrapped<Index, Returned (*)(Arguments...)> {
  static Returned call(Arguments... arguments) {
    const Inside inside;
    const auto target = reinterpret_cast<Returned (*)(Arguments...)>(targets[Index].load());
    if constexpr (std::is_same_v<Returned, VkResult>) {
      const VkResult fault = take_fault(Index);
      if (fault == VK_SUCCESS) return note_result(Index, target(arguments...));
      // A lost device has stopped, but one that could not be waited for has not.
      if (fault == VK_ERROR_DEVICE_LOST && waits(Index)) note_result(Index, target(arguments...));
      return fault;
    } else {
      note_call(Index, (is_null_handle(arguments) || ...));
      return target(arguments...);
    }
  }
};

const PFN_vkVoidFunction kWrappers[] = {
#define X(name) reinterpret_cast<PFN_vkVoidFunction>(Wrapped<name##Index, PFN_##name>::call),
#include "vulkan_functions.inc"
#undef X
};

}  // namespace

Inside::Inside() { ++depth; }
Inside::~Inside() { --depth; }
bool Inside::is_this_thread() { return depth > 0; }

PFN_vkVoidFunction with_faults(std::string_view name, PFN_vkVoidFunction target) {
  static const auto indices = [] {
    std::unordered_map<std::string_view, size_t> all;
    for (const std::string_view each : kNames) all.emplace(each, all.size());
    return all;
  }();
  const auto found = indices.find(name);
  if (found == indices.end()) return nullptr;
  targets[found->second] = target;
  return kWrappers[found->second];
}

}  // namespace tosac::simulation
