#pragma once

#include <span>
#include <vector>

#include "base/result.h"
#include "runtime/core/context.h"

namespace tosac::runtime {

// Descriptor sets 0, 1, ...
struct Layout {
  std::vector<Owned<VkDescriptorSetLayout>> sets;
  Owned<VkPipelineLayout> pipeline;
};

Result<Layout> create_layout(const Context& context,
                             std::span<const std::vector<VkDescriptorSetLayoutBinding>> sets,
                             VkShaderStageFlags stages, uint32_t push_constant_bytes);
// Each binding is one descriptor of the same type.
Result<Layout> create_layout(const Context& context, VkDescriptorType type,
                             VkShaderStageFlags stages,
                             std::span<const std::vector<uint32_t>> bindings_by_set,
                             uint32_t push_constant_bytes = 0);

struct DescriptorSets {
  Owned<VkDescriptorPool> pool;
  std::vector<VkDescriptorSet> sets;
};

// One set per layout. The descriptors are counted over them all.
Result<DescriptorSets> allocate_sets(const Context& context,
                                     std::span<const VkDescriptorSetLayout> layouts,
                                     std::span<const VkDescriptorPoolSize> sizes);
Result<DescriptorSets> allocate_sets(const Context& context, VkDescriptorType type,
                                     std::span<const VkDescriptorSetLayout> layouts,
                                     size_t descriptor_count);

Result<Owned<VkShaderModule>> create_module(const Context& context,
                                            std::span<const uint32_t> spirv);

Result<Owned<VkPipeline>> create_compute_pipeline(const Context& context,
                                                  const VkComputePipelineCreateInfo& info,
                                                  VkPipelineCache cache);

}  // namespace tosac::runtime
