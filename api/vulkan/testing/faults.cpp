#include "api/vulkan/testing/faults.h"

#include <gtest/gtest.h>
#include <link.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <random>
#include <span>

#include "runtime/testing/layer/control.h"
#include "runtime/testing/simulation.h"

// NOLINTNEXTLINE(*-reserved-identifier,readability-identifier-naming): null without LSan.
extern "C" [[gnu::weak, gnu::visibility("default")]] void __lsan_ignore_object(const void* block);

namespace tosac::api {
namespace {

constexpr int64_t kNever = INT64_MAX / 2;

// The allocator tries another size or type of memory, and pipelines need no cache.
constexpr std::string_view kDispensable[] = {"vkAllocateMemory", "vkMapMemory",
                                             "vkCreatePipelineCache", "vkGetPipelineCacheData"};

struct Outcome {
  int64_t chances_left = 0;  // Negative if the fault happened.
  std::string cause;
  bool is_dispensable = false;
};

struct Injector {
  std::function<void(int64_t chances_before)> arm;
  std::function<Outcome()> disarm;
  tosac_status status = TOSAC_OK;
};

// How many chances of a fault each call has.
std::vector<int64_t> count_chances(const Journey& journey, const Injector& injector) {
  std::vector<int64_t> chances;
  journey([&](const auto& call) {
    injector.arm(kNever);
    const tosac_status status = call();
    const Outcome outcome = injector.disarm();
    chances.push_back(kNever - outcome.chances_left);
    EXPECT_EQ(status, TOSAC_OK) << tosac_last_error();
    return status != TOSAC_OK;
  });
  return chances;
}

// Returns the cause if the call failed.
std::optional<std::string> try_fault(const Journey& journey, const Injector& injector,
                                     size_t faulty_call, int64_t chance) {
  SCOPED_TRACE(fmt::format("chance {} of call {}", chance, faulty_call));
  const int64_t objects = runtime::simulation_control().live_objects;
  std::optional<std::string> cause;
  Outcome outcome;
  journey([&, position = size_t{0}](const auto& call) mutable {
    const bool is_faulty = position++ == faulty_call;
    if (is_faulty) injector.arm(chance);
    const tosac_status status = call();
    if (is_faulty) outcome = injector.disarm();
    const bool must_pass = !is_faulty || outcome.chances_left >= 0;
    if (!must_pass && status == TOSAC_OK && outcome.is_dispensable) return false;
    EXPECT_EQ(status, must_pass ? TOSAC_OK : injector.status)
        << outcome.cause << ": " << tosac_last_error();
    if (status != TOSAC_OK) cause = outcome.cause;
    return status != TOSAC_OK;
  });
  EXPECT_EQ(runtime::simulation_control().live_objects, objects) << outcome.cause;
  runtime::expect_no_complaints();
  return cause;
}

std::multiset<std::string> sweep(const Journey& journey, const Injector& injector, int64_t most) {
  count_chances(journey, injector);  // The first time fills caches, and has more.
  const std::vector<int64_t> chances = count_chances(journey, injector);
  std::mt19937_64 random(injector.status);
  std::multiset<std::string> causes;
  for (size_t call = 0; call < chances.size(); ++call) {
    // One from each of so many equal parts.
    const int64_t parts = std::min(chances[call], most);
    for (int64_t part = 0; part < parts && !::testing::Test::HasFailure(); ++part) {
      const int64_t first = chances[call] * part / parts;
      const int64_t size = chances[call] * (part + 1) / parts - first;
      const auto cause =
          try_fault(journey, injector, call, first + static_cast<int64_t>(random() % size));
      if (cause) causes.insert(*cause);
    }
  }
  if (wants_all_faults()) {
    fmt::println("{} calls failed, of {} chances", causes.size(),
                 std::ranges::fold_left(chances, int64_t{0}, std::plus()));
  }
  return causes;
}

struct HostFault {
  std::atomic<bool> is_armed = false;
  std::atomic<int64_t> chances_before = 0;
  bool lasts = false;
  bool spares_caller = false;
  std::thread::id caller;
  uintptr_t library_start = 0;
  uintptr_t library_end = 0;
  bool (*is_inside_vulkan)() = nullptr;
} host_fault;

int find_library(dl_phdr_info* object, size_t /*size*/, void* /*data*/) {
  if (!std::string_view(object->dlpi_name).contains("libtosac.so")) return 0;
  host_fault.library_start = host_fault.library_end = object->dlpi_addr;
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    host_fault.library_end = std::max<uintptr_t>(
        host_fault.library_end, object->dlpi_addr + segment.p_vaddr + segment.p_memsz);
  }
  return 1;
}

bool is_in_library(const void* code) {
  const auto address = reinterpret_cast<uintptr_t>(code);
  return address >= host_fault.library_start && address < host_fault.library_end;
}

}  // namespace

bool wants_all_faults() { return std::getenv("TOSAC_ALL_FAULTS") != nullptr; }

std::set<std::string> with_each_vulkan_fault(const Journey& journey, VkResult error,
                                             int64_t repeats, int64_t most) {
  simulation::Control& control = runtime::simulation_control();
  const auto arm = [&](int64_t calls_before) {
    const std::scoped_lock lock(control.mutex);
    control.fault = {calls_before, error, repeats};
    control.is_armed = true;
  };
  const auto disarm = [&] {
    const std::scoped_lock lock(control.mutex);
    control.is_armed = false;
    // The further devices that only warm lavapipe's cache are on other threads.
    return Outcome{control.fault.calls_before, control.failed_call,
                   std::ranges::contains(kDispensable, control.failed_call) ||
                       control.failed_thread != std::this_thread::get_id()};
  };
  const tosac_status status =
      error == VK_ERROR_DEVICE_LOST ? TOSAC_ERROR_DEVICE : TOSAC_ERROR_OUT_OF_MEMORY;
  return {std::from_range, sweep(journey, {arm, disarm, status}, most)};
}

int64_t with_each_host_fault(const Journey& journey, Threads threads, int64_t most) {
  CHECK(dl_iterate_phdr(find_library, nullptr) == 1);
  host_fault.is_inside_vulkan = runtime::simulation_control().is_inside_vulkan;
  host_fault.caller = std::this_thread::get_id();
  host_fault.spares_caller = threads == Threads::Workers;
  const auto arm = [](int64_t chances_before) {
    host_fault.chances_before = chances_before;
    host_fault.lasts = !host_fault.lasts;
    host_fault.is_armed = true;
  };
  const auto disarm = [] {
    host_fault.is_armed = false;
    return Outcome{host_fault.chances_before, host_fault.lasts ? "new, for good" : "new, once",
                   true};
  };
  return std::ssize(sweep(journey, {arm, disarm, TOSAC_ERROR_OUT_OF_MEMORY}, most));
}

void excuse_foreign_leak(const void* block, const void* caller) {
  if (__lsan_ignore_object != nullptr && host_fault.is_armed && !is_in_library(caller)) {
    __lsan_ignore_object(block);
  }
}

bool host_allocation_fails(const void* caller) {
  if (!host_fault.is_armed.load(std::memory_order_acquire)) return false;
  // A thread is the library's once its code has allocated there. The rest are the driver's.
  thread_local bool is_worker = false;
  is_worker |= is_in_library(caller);
  const bool counts =
      std::this_thread::get_id() == host_fault.caller ? !host_fault.spares_caller : is_worker;
  if (!counts || host_fault.is_inside_vulkan()) return false;
  const int64_t before = host_fault.chances_before--;
  return before == 0 || (before < 0 && host_fault.lasts);
}

}  // namespace tosac::api
