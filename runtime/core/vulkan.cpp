#include "runtime/core/vulkan.h"

namespace tosac::runtime {
namespace {

struct KnownResult {
  VkResult result;
  Code code;
  std::string_view meaning;
};

constexpr KnownResult kKnownResults[] = {
    {VK_ERROR_OUT_OF_HOST_MEMORY, Code::OutOfMemory, "out of host memory"},
    {VK_ERROR_OUT_OF_DEVICE_MEMORY, Code::OutOfMemory, "out of device memory"},
    {VK_ERROR_OUT_OF_POOL_MEMORY, Code::OutOfMemory, "out of descriptor memory"},
    {VK_ERROR_TOO_MANY_OBJECTS, Code::OutOfMemory, "too many objects"},
    {VK_ERROR_MEMORY_MAP_FAILED, Code::OutOfMemory, "memory cannot be mapped"},
    {VK_ERROR_DEVICE_LOST, Code::Device, "the device was lost"},
    {VK_ERROR_INITIALIZATION_FAILED, Code::Device, "initialisation failed"},
    {VK_ERROR_LAYER_NOT_PRESENT, Code::Device, "a layer is missing or does not load"},
    {VK_ERROR_EXTENSION_NOT_PRESENT, Code::Device, "an extension is missing"},
    {VK_ERROR_FEATURE_NOT_PRESENT, Code::Device, "a feature is missing"},
    {VK_ERROR_FORMAT_NOT_SUPPORTED, Code::Device, "a format is not supported"},
    {VK_ERROR_INCOMPATIBLE_DRIVER, Code::Device, "there is no compatible driver"},
};

}  // namespace

Result<> check(VkResult result, std::string_view action) {
  if (result == VK_SUCCESS) return {};
  KnownResult found = {result, Code::Device, "the driver failed"};
  for (const KnownResult& known : kKnownResults) {
    if (known.result == result) found = known;
  }
  return fail(found.code, "cannot {}: {} (VkResult {})", action, found.meaning,
              static_cast<int>(result));
}

}  // namespace tosac::runtime
