#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "runtime/core/vulkan.h"
#include "tosac/tosac.h"

namespace tosac::api {

// Makes a call with the faults armed, and returns whether it failed.
using Fails = std::function<bool(const std::function<tosac_status()>&)>;
// Calls the library through `fails` until one call does, and otherwise checks the results. It
// destroys all that it made.
using Journey = std::function<void(const Fails& fails)>;

// Whether `./dev faults` has asked for every fault, and not a sample.
bool wants_all_faults();

// Both take the journey again for each fault, or for `most` of those in each call. The call must
// give the fault's status, unless it can do without what failed, and no Vulkan object may be left.
// They need the simulation layer.

// Returns the names of the functions that failed. Each of the `repeats` calls after one fails too.
std::set<std::string> with_each_vulkan_fault(const Journey& journey, VkResult error,
                                             int64_t repeats, int64_t most);

enum class Threads { All, Workers };
// Throws from `new`, for every other fault only once. Returns how many calls failed.
int64_t with_each_host_fault(const Journey& journey, Threads threads, int64_t most);

// For `operator new`, which `caller` called.
bool host_allocation_fails(const void* caller);
// glslang and SPIRV-Tools lose memory when `new` throws. LeakSanitizer still reports libtosac's.
void excuse_foreign_leak(const void* block, const void* caller);

}  // namespace tosac::api
