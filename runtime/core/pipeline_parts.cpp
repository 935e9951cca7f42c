#include "runtime/core/pipeline_parts.h"

#include <algorithm>

namespace tosac::runtime {

Result<Layout> create_layout(const Context& context,
                             std::span<const std::vector<VkDescriptorSetLayoutBinding>> sets,
                             VkShaderStageFlags stages, uint32_t push_constant_bytes) {
  const VolkDeviceTable& vk = context.vk;
  Layout layout;
  std::vector<VkDescriptorSetLayout> handles;
  for (const std::vector<VkDescriptorSetLayoutBinding>& bindings : sets) {
    layout.sets.push_back(
        TRY(context.make(vk.vkCreateDescriptorSetLayout, vk.vkDestroyDescriptorSetLayout,
                         {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                          .bindingCount = static_cast<uint32_t>(bindings.size()),
                          .pBindings = bindings.data()},
                         "create a descriptor set layout")));
    handles.push_back(layout.sets.back().get());
  }
  const VkPushConstantRange pushed = {stages, 0, push_constant_bytes};
  layout.pipeline = TRY(context.make(vk.vkCreatePipelineLayout, vk.vkDestroyPipelineLayout,
                                     {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                      .setLayoutCount = static_cast<uint32_t>(handles.size()),
                                      .pSetLayouts = handles.data(),
                                      .pushConstantRangeCount = push_constant_bytes > 0 ? 1U : 0U,
                                      .pPushConstantRanges = &pushed},
                                     "create a pipeline layout"));
  return layout;
}

Result<Layout> create_layout(const Context& context, VkDescriptorType type,
                             VkShaderStageFlags stages,
                             std::span<const std::vector<uint32_t>> bindings_by_set,
                             uint32_t push_constant_bytes) {
  std::vector<std::vector<VkDescriptorSetLayoutBinding>> sets(bindings_by_set.size());
  for (size_t i = 0; i < sets.size(); ++i) {
    for (const uint32_t number : bindings_by_set[i]) sets[i].push_back({number, type, 1, stages});
  }
  return create_layout(context, sets, stages, push_constant_bytes);
}

Result<DescriptorSets> allocate_sets(const Context& context,
                                     std::span<const VkDescriptorSetLayout> layouts,
                                     std::span<const VkDescriptorPoolSize> sizes) {
  DescriptorSets result;
  if (layouts.empty()) return result;
  const auto set_count = static_cast<uint32_t>(layouts.size());
  result.pool =
      TRY(context.make(context.vk.vkCreateDescriptorPool, context.vk.vkDestroyDescriptorPool,
                       {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                        .maxSets = set_count,
                        .poolSizeCount = static_cast<uint32_t>(sizes.size()),
                        .pPoolSizes = sizes.data()},
                       "create a descriptor pool"));
  result.sets.resize(set_count);
  const VkDescriptorSetAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                            .descriptorPool = result.pool.get(),
                                            .descriptorSetCount = set_count,
                                            .pSetLayouts = layouts.data()};
  TRY(check(context.vk.vkAllocateDescriptorSets(context.device, &info, result.sets.data()),
            "allocate descriptor sets"));
  return result;
}

Result<DescriptorSets> allocate_sets(const Context& context, VkDescriptorType type,
                                     std::span<const VkDescriptorSetLayout> layouts,
                                     size_t descriptor_count) {
  const VkDescriptorPoolSize size = {type, std::max<uint32_t>(descriptor_count, 1)};
  return allocate_sets(context, layouts, {&size, 1});
}

Result<Owned<VkShaderModule>> create_module(const Context& context,
                                            std::span<const uint32_t> spirv) {
  return context.make(context.vk.vkCreateShaderModule, context.vk.vkDestroyShaderModule,
                      {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                       .codeSize = spirv.size_bytes(),
                       .pCode = spirv.data()},
                      "create a shader module");
}

Result<Owned<VkPipeline>> create_compute_pipeline(const Context& context,
                                                  const VkComputePipelineCreateInfo& info,
                                                  VkPipelineCache cache) {
  VkPipeline pipeline = VK_NULL_HANDLE;
  TRY(check(
      context.vk.vkCreateComputePipelines(context.device, cache, 1, &info, nullptr, &pipeline),
      "create a compute pipeline"));
  return Owned<VkPipeline>(context.device, pipeline, context.vk.vkDestroyPipeline);
}

}  // namespace tosac::runtime
