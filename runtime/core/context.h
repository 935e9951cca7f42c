#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "runtime/core/features.h"
#include "runtime/core/vulkan.h"
#include "runtime/plan/device_caps.h"

VK_DEFINE_HANDLE(VmaAllocator)

// The releases of Volk that distributions carry do not know these.
#define TOSAC_DATA_GRAPH_FUNCTIONS(X)                      \
  X(vkCreateTensorARM)                                     \
  X(vkDestroyTensorARM)                                    \
  X(vkCreateTensorViewARM)                                 \
  X(vkDestroyTensorViewARM)                                \
  X(vkGetTensorMemoryRequirementsARM)                      \
  X(vkBindTensorMemoryARM)                                 \
  X(vkCreateDataGraphPipelinesARM)                         \
  X(vkCreateDataGraphPipelineSessionARM)                   \
  X(vkDestroyDataGraphPipelineSessionARM)                  \
  X(vkGetDataGraphPipelineSessionBindPointRequirementsARM) \
  X(vkGetDataGraphPipelineSessionMemoryRequirementsARM)    \
  X(vkBindDataGraphPipelineSessionMemoryARM)               \
  X(vkCmdDispatchDataGraphARM)

namespace tosac::runtime {

struct DataGraphFunctions {
  TOSAC_DATA_GRAPH_FUNCTIONS(TOSAC_DECLARE_FUNCTION)
};

// A part of a VkDeviceMemory.
struct MemoryBlock {
  VkDeviceMemory memory = VK_NULL_HANDLE;
  VkDeviceSize offset_bytes = 0;
  void* mapped = nullptr;  // The block's first byte, if the host can see it.
  void* handle = nullptr;  // Its allocator's.
};

// An engine's allocator, which any thread may call.
class MemorySource {
 public:
  virtual ~MemorySource() = default;

  [[nodiscard]] virtual Result<MemoryBlock> allocate(const VkMemoryRequirements& needs,
                                                     VkMemoryPropertyFlags required,
                                                     VkMemoryPropertyFlags preferred,
                                                     VkMemoryAllocateFlags flags) const = 0;
  virtual void free(const MemoryBlock& block) const = 0;
};

// What is borrowed must outlive the context.
struct ContextInfo {
  VkDevice device = VK_NULL_HANDLE;
  Features enabled;
  bool data_graph = false;  // Whether to use that back end, which `enabled` must then allow.
  VkPipelineCache pipeline_cache = VK_NULL_HANDLE;
  const MemorySource* memory_source = nullptr;  // Null for an allocator of the context's own.
};

// The entry points and the allocator for a device that someone else owns. It has no queue, so
// nothing built on it can submit or wait. Any thread may use it, and it must outlive its objects.
class Context {
 public:
  static Result<std::unique_ptr<Context>> create(const Adapter& adapter, const ContextInfo& info);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  // Calls a vkCreate function of the usual form. `action` completes "cannot ...".
  template <typename Handle, typename Info>
  Result<Owned<Handle>> make(VkResult(VKAPI_PTR* create)(VkDevice, const Info*,
                                                         const VkAllocationCallbacks*, Handle*),
                             typename Owned<Handle>::Destroy destroy,
                             const std::type_identity_t<Info>& info,
                             std::string_view action) const {
    Handle handle = VK_NULL_HANDLE;
    TRY(check(create(device, &info, nullptr, &handle), action));
    return Owned<Handle>(device, handle, destroy);
  }

  // Makes what commands of `stages` wrote visible to later commands of `later_stages`.
  void record_barrier(VkCommandBuffer commands, VkPipelineStageFlags stages,
                      VkPipelineStageFlags later_stages) const;

  // What an image of this format can do, with optimal tiling.
  [[nodiscard]] VkFormatFeatureFlags format_features(VkFormat format) const;
  [[nodiscard]] const Adapter& adapter() const { return adapter_; }

  VkDevice device = VK_NULL_HANDLE;
  uint32_t api_version = 0;  // What may be used, without a patch: compare with VK_API_VERSION_1_2.
  Features features;         // Enabled, and not merely offered.
  plan::DeviceCaps caps;
  VkPhysicalDeviceLimits limits = {};
  VolkDeviceTable vk = {};
  bool data_graph = false;
  DataGraphFunctions arm;                           // Null without `data_graph`.
  VkPipelineCache pipeline_cache = VK_NULL_HANDLE;  // The engine's, or null.
  // One of these is null, so take memory through Allocation.
  VmaAllocator allocator = VK_NULL_HANDLE;
  const MemorySource* memory_source = nullptr;
  std::string driver_identity;  // Changes with the model of device, and with the driver's build.
  PFN_vkGetBufferDeviceAddress get_buffer_address = nullptr;  // Null without caps.buffer_addresses.

 private:
  Context() = default;

  Adapter adapter_;
};

}  // namespace tosac::runtime
