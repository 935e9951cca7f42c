#include "api/vulkan/testing/test_engine.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <optional>
#include <stdexcept>

#include "api/vulkan/testing/call_count.h"
#include "runtime/testing/simulation.h"

namespace tosac::api {
namespace {

using namespace runtime;

// The layer's locks would hide our races from ThreadSanitizer, which cannot see its atomics either.
#ifdef __SANITIZE_THREAD__
constexpr bool kValidates = false;
#else
constexpr bool kValidates = true;
#endif

std::unique_ptr<Instance> create_instance(const EngineSetup& setup) {
  if (*TOSAC_BUNDLED_LAYERS != '\0') setenv("VK_ADD_LAYER_PATH", TOSAC_BUNDLED_LAYERS, 0);
  std::optional<ArmLayers> layers;
  if (setup.arm_layers) layers.emplace(kValidates);
  std::optional<SimulatedDevice> simulated;
  if (setup.simulated != nullptr) simulated.emplace(setup.simulated, kValidates);
  for (const Drivers drivers : {Drivers::Installed, Drivers::Bundled}) {
    auto instance = Instance::create(drivers, kValidates, setup.api_version).value();
    uint32_t count = 0;
    if (instance) instance->vk().vkEnumeratePhysicalDevices(instance->handle(), &count, nullptr);
    if (count > 0) return instance;
  }
  throw std::runtime_error("there is no Vulkan device");
}

}  // namespace

void ok(tosac_status status) {
  if (status != TOSAC_OK) throw std::runtime_error(tosac_last_error());
}

void ok(VkResult result) {
  if (result != VK_SUCCESS) throw std::runtime_error(check(result, "use Vulkan").error().text());
}

TestEngine::TestEngine(const EngineSetup& setup) : instance_(create_instance(setup)) {
  volkInitializeCustom(instance_->vk().vkGetInstanceProcAddr);
  volkLoadInstance(instance_->handle());
  adapter.get_instance_proc_addr = counting_entry_point(instance_->vk().vkGetInstanceProcAddr);
  adapter.instance = instance_->handle();
  adapter.api_version = setup.api_version;
  adapter.backend = setup.backend;
  adapter.queue_family = setup.queue_family;
  uint32_t count = 1;
  vkEnumeratePhysicalDevices(adapter.instance, &count, &adapter.physical_device);
  create_device(setup);
  options.device = device;
  options.created_with = setup.requests_features ? &created_with : nullptr;
  if (setup.lends_memory) lend_memory();
}

TestEngine::~TestEngine() {
  EXPECT_EQ(blocks_lent, 0);
  vkDestroyDevice(device, nullptr);
  expect_no_complaints();
  for (const ValidationMessage& message : take_messages()) {
    ADD_FAILURE() << message.id << ": " << message.text;
  }
}

void TestEngine::create_device(const EngineSetup& setup) {
  static constexpr float kPriority = 1;
  queue_info_ = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                 .queueFamilyIndex = setup.queue_family,
                 .queueCount = 1,
                 .pQueuePriorities = &kPriority};
  created_with.queueCreateInfoCount = 1;
  created_with.pQueueCreateInfos = &queue_info_;
  if (setup.requests_features) {
    features_ = make(tosac_features_destroy, tosac_features_request, &adapter, &created_with);
  }
  ok(vkCreateDevice(adapter.physical_device, &created_with, nullptr, &device));
  vkGetDeviceQueue(device, setup.queue_family, 0, &queue_);
}

void TestEngine::lend_memory() {
  options.user_data = this;
  options.allocate_memory = [](void* user, const tosac_memory_request* request,
                               tosac_memory* memory) {
    auto& engine = *static_cast<TestEngine*>(user);
    if (engine.blocks_left.fetch_sub(1, kRelaxed) <= 0) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    *memory = engine.allocate(request->requirements, request->allocate_flags);
    memory->handle = user;
    engine.blocks_lent.fetch_add(1, kRelaxed);
    return VK_SUCCESS;
  };
  options.free_memory = [](void* user, const tosac_memory* memory) {
    auto& engine = *static_cast<TestEngine*>(user);
    EXPECT_EQ(memory->handle, user);
    vkFreeMemory(engine.device, memory->memory, nullptr);
    engine.blocks_lent.fetch_sub(1, kRelaxed);
  };
}

Handle<tosac_context> TestEngine::create_context() const {
  return make(tosac_context_destroy, tosac_context_create, &adapter, &options);
}

tosac_memory TestEngine::allocate(const VkMemoryRequirements& needs,
                                  VkMemoryAllocateFlags flags) const {
  constexpr VkMemoryPropertyFlags kWanted =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  VkPhysicalDeviceMemoryProperties types = {};
  vkGetPhysicalDeviceMemoryProperties(adapter.physical_device, &types);
  uint32_t type = 0;
  while ((needs.memoryTypeBits >> type & 1) == 0 ||
         (types.memoryTypes[type].propertyFlags & kWanted) != kWanted) {
    if (++type == types.memoryTypeCount) throw std::runtime_error("no type of memory suits");
  }
  const VkMemoryAllocateFlagsInfo extra = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                           flags};
  const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &extra,
                                     needs.alignment + needs.size, type};
  tosac_memory block = {.struct_size = sizeof block, .offset_bytes = needs.alignment};
  ok(vkAllocateMemory(device, &info, nullptr, &block.memory));
  ok(vkMapMemory(device, block.memory, block.offset_bytes, needs.size, 0, &block.mapped));
  std::memset(block.mapped, 0x7B, needs.size);  // An engine's memory has been used before.
  return block;
}

void TestEngine::submit(VkCommandBuffer commands, VkFence fence) {
  const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .commandBufferCount = 1,
                             .pCommandBuffers = &commands};
  const std::scoped_lock lock(queue_mutex_);
  ok(vkQueueSubmit(queue_, 1, &info, fence));
}

std::vector<ValidationMessage> TestEngine::take_messages() const {
  std::vector<ValidationMessage> messages = instance_->take_messages();
  std::erase_if(messages, [](const auto& message) { return message.id == kSignedConstantMessage; });
  return messages;
}

}  // namespace tosac::api
