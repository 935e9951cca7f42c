#include "api/vulkan/testing/call_count.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "api/vulkan/testing/faults.h"

namespace tosac::api {
namespace {

enum Function {
#define X(name) name##Index,
#include "vulkan_functions.inc"
#undef X
  kFunctionCount
};

std::atomic<PFN_vkVoidFunction> targets[kFunctionCount];
std::atomic<int> counts[kFunctionCount];
std::atomic<VkPipelineCache> last_cache;
thread_local int vulkan_depth = 0;
thread_local int host_allocations = 0;

struct InsideVulkan {
  InsideVulkan() { ++vulkan_depth; }
  InsideVulkan(const InsideVulkan&) = delete;
  ~InsideVulkan() { --vulkan_depth; }
};

void note_argument(VkPipelineCache cache) { last_cache.store(cache, kRelaxed); }
void note_argument(const auto& /*other*/) {}

template <Function Index, typename Pointer>
struct Counted;

template <Function Index, typename Returned, typename... Arguments>
struct Counted<Index, Returned (*)(Arguments...)> {
  static Returned call(Arguments... arguments) {
    counts[Index].fetch_add(1, kRelaxed);
    (note_argument(arguments), ...);
    const InsideVulkan inside;
    return reinterpret_cast<Returned (*)(Arguments...)>(targets[Index].load(kRelaxed))(
        arguments...);
  }
};

struct Wrapper {
  std::string_view name;
  PFN_vkVoidFunction function;
};

const Wrapper kWrappers[] = {
#define X(name) \
  {#name, reinterpret_cast<PFN_vkVoidFunction>(Counted<name##Index, PFN_##name>::call)},
#include "vulkan_functions.inc"
#undef X
};

PFN_vkVoidFunction find_for_instance(VkInstance instance, const char* name);
PFN_vkVoidFunction find_for_device(VkDevice device, const char* name);

PFN_vkVoidFunction wrap(std::string_view name, PFN_vkVoidFunction target) {
  const size_t index = std::ranges::find(kWrappers, name, &Wrapper::name) - kWrappers;
  if (target == nullptr || index == kFunctionCount) return nullptr;
  targets[index].store(target, kRelaxed);
  if (index == vkGetInstanceProcAddrIndex) {
    return reinterpret_cast<PFN_vkVoidFunction>(find_for_instance);
  }
  if (index == vkGetDeviceProcAddrIndex)
    return reinterpret_cast<PFN_vkVoidFunction>(find_for_device);
  return kWrappers[index].function;
}

PFN_vkVoidFunction find_for_instance(VkInstance instance, const char* name) {
  using Find = Counted<vkGetInstanceProcAddrIndex, PFN_vkGetInstanceProcAddr>;
  return wrap(name, Find::call(instance, name));
}

PFN_vkVoidFunction find_for_device(VkDevice device, const char* name) {
  using Find = Counted<vkGetDeviceProcAddrIndex, PFN_vkGetDeviceProcAddr>;
  return wrap(name, Find::call(device, name));
}

}  // namespace

PFN_vkGetInstanceProcAddr counting_entry_point(PFN_vkGetInstanceProcAddr real) {
  targets[vkGetInstanceProcAddrIndex] = reinterpret_cast<PFN_vkVoidFunction>(real);
  return find_for_instance;
}

Calls calls_during(const std::function<void()>& body) {
  std::ranges::fill(counts, 0);
  last_cache = VK_NULL_HANDLE;
  host_allocations = 0;
  body();
  Calls calls = {.host_allocations = host_allocations, .pipeline_cache = last_cache};
  for (size_t i = 0; i < kFunctionCount; ++i) {
    if (counts[i] > 0) calls.vulkan[kWrappers[i].name] = counts[i];
  }
  return calls;
}

}  // namespace tosac::api

// These replace the standard library's, for libtosac too.
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  tosac::api::host_allocations += tosac::api::vulkan_depth == 0;
  return std::malloc(std::max<size_t>(size, 1));
}

void* operator new(size_t size) {
  if (tosac::api::vulkan_depth == 0 &&
      tosac::api::host_allocation_fails(__builtin_return_address(0))) {
    throw std::bad_alloc();
  }
  void* block = operator new(size, std::nothrow);
  if (block == nullptr) throw std::bad_alloc();
  tosac::api::excuse_foreign_leak(block, __builtin_return_address(0));
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }
