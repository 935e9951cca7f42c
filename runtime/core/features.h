#pragma once

#include <cstdint>
#include <list>
#include <vector>

#include "base/result.h"
#include "runtime/core/adapter.h"

namespace tosac::runtime {

// The device features that tosac has a use for, named after Vulkan's. It requires none of them.
struct Features {
  bool robust_buffer_access = false;  // Never asked for, as it slows every shader of the device.

  bool shader_int8 = false;
  bool shader_int16 = false;
  bool shader_int64 = false;
  bool shader_float16 = false;
  bool shader_float64 = false;
  bool storage_buffer_8bit_access = false;
  bool storage_buffer_16bit_access = false;
  bool uniform_and_storage_buffer_8bit_access = false;
  bool uniform_and_storage_buffer_16bit_access = false;
  bool shader_subgroup_extended_types = false;
  bool scalar_block_layout = false;
  bool vulkan_memory_model = false;
  bool vulkan_memory_model_device_scope = false;
  bool maintenance4 = false;
  bool shader_storage_image_extended_formats = false;
  bool shader_storage_image_read_without_format = false;
  bool shader_storage_image_write_without_format = false;
  bool shader_integer_dot_product = false;
  bool shader_float_controls = false;  // An extension with no feature.
  bool buffer_device_address = false;

  // For kernels on cooperative matrices.
  bool cooperative_matrix = false;
  bool subgroup_size_control = false;
  bool compute_full_subgroups = false;

  // For the data-graph back end: what it needs, then what a graph's SPIR-V or Arm's layer can use.
  bool tensors = false;
  bool data_graph = false;
  bool data_graph_shader_module = false;
  bool maintenance5_extension = false;
  bool deferred_host_operations = false;
  bool shader_tensor_access = false;
  bool synchronization2 = false;
  bool shader_replicated_composites = false;
  bool shader_bfloat16_type = false;
  bool shader_float8 = false;

  bool operator==(const Features&) const = default;

  [[nodiscard]] bool allow_data_graph() const {
    return tensors && data_graph && data_graph_shader_module && maintenance5_extension &&
           deferred_host_operations;
  }
};

Features offered_features(const Adapter& adapter);

// Those offered that are worth enabling for one back end or the other.
Result<Features> useful_features(const Adapter& adapter, bool data_graph);

// What a device that was created from `info` has enabled, however `info` spells it.
Features enabled_features(const VkDeviceCreateInfo& info, uint32_t api_version);

// Owns what it adds to a VkDeviceCreateInfo, so it must outlive that structure's use.
class FeatureRequest {
 public:
  // Sets each feature in the structure of `info`'s chain that already has a place for it, or else
  // in one of its own, so that the chain stays valid. It turns nothing off.
  FeatureRequest(Features wanted, uint32_t api_version, VkDeviceCreateInfo& info);
  FeatureRequest(const FeatureRequest&) = delete;
  FeatureRequest& operator=(const FeatureRequest&) = delete;

 private:
  VkPhysicalDeviceFeatures core_ = {};
  std::list<std::vector<std::byte>> structures_;
  std::vector<const char*> extensions_;
};

}  // namespace tosac::runtime
