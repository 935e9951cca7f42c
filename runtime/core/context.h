#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "runtime/core/vulkan.h"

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

#define TOSAC_DECLARE_FUNCTION(name) PFN_##name name = nullptr;

namespace tosac::runtime {

struct DataGraphFunctions {
  TOSAC_DATA_GRAPH_FUNCTIONS(TOSAC_DECLARE_FUNCTION)
};

// Borrowed handles, which must outlive the context.
struct ContextInfo {
  PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  bool data_graph_enabled = false;
  bool buffer_addresses_enabled = false;  // As a feature of Vulkan 1.2.
};

// The entry points and the allocator for a device that someone else owns. It has no queue, so
// nothing built on it can submit or wait. Any thread may use it, and it must outlive its objects.
class Context {
 public:
  static Result<std::unique_ptr<Context>> create(const ContextInfo& info);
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

  VkDevice device = VK_NULL_HANDLE;
  VolkDeviceTable vk = {};
  DataGraphFunctions arm;  // Null unless the extensions are enabled.
  VmaAllocator allocator = VK_NULL_HANDLE;
  int64_t max_allocation_bytes = 0;
  std::string driver_identity;  // Changes with the model of device, and with the driver's build.
  PFN_vkGetBufferDeviceAddress get_buffer_address = nullptr;  // Null unless it is enabled.

 private:
  Context() = default;
};

}  // namespace tosac::runtime
