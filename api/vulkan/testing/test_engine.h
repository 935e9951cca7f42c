#pragma once

#include <atomic>
#include <climits>
#include <memory>
#include <mutex>
#include <string_view>

#include "runtime/standalone/instance.h"
#include "tosac/vulkan.h"

// Stands in for an engine. It calls Vulkan through Volk's globals, so only one may exist at a time.
namespace tosac::api {

template <typename Object>
using Handle = std::unique_ptr<Object, void (*)(Object*)>;

// Both throw, and so fail the test.
void ok(tosac_status status);
void ok(VkResult result);

template <typename Object>
Handle<Object> make(void (*destroy)(Object*), auto create, auto... arguments) {
  Object* object = nullptr;
  ok(create(arguments..., &object));
  return {object, destroy};
}

struct EngineSetup {
  const char* name = "";
  tosac_backend backend = TOSAC_BACKEND_AUTO;
  uint32_t api_version = VK_API_VERSION_1_3;
  bool arm_layers = false;
  bool requests_features = true;
  bool lends_memory = false;
  const char* simulated = nullptr;  // As runtime::SimulatedDevice takes it.
  uint32_t queue_family = 0;
};

// Validation cannot follow buffer addresses, which only the first of these has.
inline constexpr EngineSetup kAllFeatures = {.name = "AllFeatures", .lends_memory = true};
inline constexpr EngineSetup kVulkan11 = {
    .name = "Vulkan11", .api_version = VK_API_VERSION_1_1, .lends_memory = true};
inline constexpr EngineSetup kNoFeatures = {
    .name = "NoFeatures", .backend = TOSAC_BACKEND_COMPUTE, .requests_features = false};
inline constexpr EngineSetup kDataGraph = {.name = "DataGraph",
                                           .backend = TOSAC_BACKEND_DATA_GRAPH,
                                           .arm_layers = true,
                                           .lends_memory = true};
inline constexpr EngineSetup kDiscrete = {
    .name = "Discrete", .lends_memory = true, .simulated = "discrete", .queue_family = 1};
inline constexpr EngineSetup kMinimum = {
    .name = "Minimum", .simulated = "minimum", .queue_family = 1};

inline void PrintTo(const EngineSetup& setup, std::ostream* out) { *out << setup.name; }

// Any message from the validation layer, which includes a leak, fails the test.
class TestEngine {
 public:
  explicit TestEngine(const EngineSetup& setup);
  TestEngine(const TestEngine&) = delete;
  ~TestEngine();

  // From `adapter` and `options`, which a test may change first.
  [[nodiscard]] Handle<tosac_context> create_context() const;
  // Host-visible and coherent. The block starts one `alignment` into its memory.
  [[nodiscard]] tosac_memory allocate(const VkMemoryRequirements& needs,
                                      VkMemoryAllocateFlags flags) const;
  void submit(VkCommandBuffer commands, VkFence fence);
  [[nodiscard]] std::vector<runtime::ValidationMessage> take_messages() const;

  tosac_adapter adapter = {sizeof adapter};
  tosac_context_options options = {sizeof options};
  VkDeviceCreateInfo created_with = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
  VkDevice device = VK_NULL_HANDLE;
  std::atomic<int> blocks_lent = 0;        // And not yet freed.
  std::atomic<int> blocks_left = INT_MAX;  // Until memory runs out.

 private:
  void create_device(const EngineSetup& setup);
  void lend_memory();

  std::unique_ptr<runtime::Instance> instance_;
  Handle<tosac_features> features_ = {nullptr, tosac_features_destroy};
  VkDeviceQueueCreateInfo queue_info_ = {};
  VkQueue queue_ = VK_NULL_HANDLE;
  std::mutex queue_mutex_;
};

}  // namespace tosac::api
