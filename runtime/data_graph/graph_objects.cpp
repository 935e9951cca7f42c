#include "runtime/data_graph/graph_objects.h"

#include <deque>
#include <mutex>

namespace tosac::runtime {
namespace {

constexpr uint32_t kSparseGroup = 4;

VkTensorDescriptionARM describe(const vgf::Resource& resource) {
  static constexpr int64_t kScalar = 1;
  const bool is_scalar = resource.shape.empty();
  return {.sType = VK_STRUCTURE_TYPE_TENSOR_DESCRIPTION_ARM,
          .tiling = VK_TENSOR_TILING_LINEAR_ARM,
          .format = static_cast<VkFormat>(resource.format),
          .dimensionCount = is_scalar ? 1 : static_cast<uint32_t>(resource.shape.size()),
          .pDimensions = is_scalar ? &kScalar : resource.shape.data(),
          .usage = VK_TENSOR_USAGE_DATA_GRAPH_BIT_ARM};
}

Result<Owned<VkTensorARM>> create_tensor(const Context& context, const vgf::Resource& resource) {
  const VkTensorDescriptionARM description = describe(resource);
  return context.make(
      context.arm.vkCreateTensorARM, context.arm.vkDestroyTensorARM,
      {.sType = VK_STRUCTURE_TYPE_TENSOR_CREATE_INFO_ARM, .pDescription = &description},
      "create a tensor");
}

// What a pipeline is told of a segment's tensors. The deques keep their elements in place.
struct Interface {
  std::deque<VkTensorDescriptionARM> descriptions;
  std::deque<VkDataGraphPipelineConstantTensorSemiStructuredSparsityInfoARM> sparsities;
  std::vector<VkDataGraphPipelineResourceInfoARM> resources;
  std::vector<VkDataGraphPipelineConstantARM> constants;
  std::vector<std::vector<uint32_t>> bindings_by_set;

  void add_set(const vgf::Container& container, const vgf::DescriptorSet& set) {
    if (set.index >= bindings_by_set.size()) bindings_by_set.resize(set.index + 1);
    for (const vgf::Slot& slot : set.slots) {
      bindings_by_set[set.index].push_back(slot.binding);
      descriptions.push_back(describe(container.resources[slot.resource]));
      resources.push_back({VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_RESOURCE_INFO_ARM,
                           &descriptions.back(), set.index, slot.binding});
    }
  }

  void add_constant(const vgf::Container& container, const vgf::ConstantBinding& binding) {
    const vgf::Constant& constant = container.constants[binding.constant];
    descriptions.push_back(describe(container.resources[constant.resource]));
    constants.push_back({VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_CONSTANT_ARM, &descriptions.back(),
                         binding.id, constant.data.data()});
    // Sparsity is only a hint, and Vulkan forbids one that does not fit the shape.
    const std::vector<int64_t>& shape = container.resources[constant.resource].shape;
    if (constant.sparsity_dimension < 0 || constant.sparsity_dimension >= std::ssize(shape) ||
        shape[constant.sparsity_dimension] % kSparseGroup != 0) {
      return;
    }
    sparsities.push_back(
        {.sType =
             VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_CONSTANT_TENSOR_SEMI_STRUCTURED_SPARSITY_INFO_ARM,
         .dimension = static_cast<uint32_t>(constant.sparsity_dimension),
         .zeroCount = 2,
         .groupSize = kSparseGroup});
    chain(constants.back(), sparsities.back());
  }
};

Result<> bind_session_memory(const Context& context, GraphSession& session,
                             VkDataGraphPipelineSessionBindPointARM bind_point, uint32_t object) {
  const VkDataGraphPipelineSessionMemoryRequirementsInfoARM query = {
      .sType = VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SESSION_MEMORY_REQUIREMENTS_INFO_ARM,
      .session = session.session.get(),
      .bindPoint = bind_point,
      .objectIndex = object};
  VkMemoryRequirements2 needs = {VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
  context.arm.vkGetDataGraphPipelineSessionMemoryRequirementsARM(context.device, &query, &needs);
  if (needs.memoryRequirements.size == 0) return {};

  session.memory.push_back(TRY(
      Allocation::create(context, merge(needs.memoryRequirements, kAnyMemory), Placement::Device)));
  session.memory_bytes += static_cast<int64_t>(needs.memoryRequirements.size);
  const VkBindDataGraphPipelineSessionMemoryInfoARM bind = {
      .sType = VK_STRUCTURE_TYPE_BIND_DATA_GRAPH_PIPELINE_SESSION_MEMORY_INFO_ARM,
      .session = session.session.get(),
      .bindPoint = bind_point,
      .objectIndex = object,
      .memory = session.memory.back().memory(),
      .memoryOffset = session.memory.back().offset_bytes()};
  return check(context.arm.vkBindDataGraphPipelineSessionMemoryARM(context.device, 1, &bind),
               "bind a data-graph session's memory");
}

}  // namespace

Result<VkMemoryRequirements> tensor_needs(const Context& context, const vgf::Resource& resource) {
  const Owned<VkTensorARM> tensor = TRY(create_tensor(context, resource));
  const VkTensorMemoryRequirementsInfoARM query = {
      .sType = VK_STRUCTURE_TYPE_TENSOR_MEMORY_REQUIREMENTS_INFO_ARM, .tensor = tensor.get()};
  VkMemoryRequirements2 needs = {VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
  context.arm.vkGetTensorMemoryRequirementsARM(context.device, &query, &needs);
  return needs.memoryRequirements;
}

Result<BoundTensor> bind_tensor(const Context& context, const vgf::Resource& resource,
                                const BufferView& place) {
  BoundTensor bound = {TRY(create_tensor(context, resource))};
  const VkBindTensorMemoryInfoARM bind = {.sType = VK_STRUCTURE_TYPE_BIND_TENSOR_MEMORY_INFO_ARM,
                                          .tensor = bound.tensor.get(),
                                          .memory = place.memory,
                                          .memoryOffset = place.memory_offset_bytes};
  TRY(check(context.arm.vkBindTensorMemoryARM(context.device, 1, &bind), "bind a tensor's memory"));
  bound.view =
      TRY(context.make(context.arm.vkCreateTensorViewARM, context.arm.vkDestroyTensorViewARM,
                       {.sType = VK_STRUCTURE_TYPE_TENSOR_VIEW_CREATE_INFO_ARM,
                        .tensor = bound.tensor.get(),
                        .format = static_cast<VkFormat>(resource.format)},
                       "create a tensor view"));
  return bound;
}

Result<GraphPipeline> create_graph_pipeline(const Context& context, const vgf::Container& container,
                                            const vgf::Segment& segment,
                                            std::span<const uint32_t> spirv) {
  Interface interface;
  for (const vgf::DescriptorSet& set : segment.descriptor_sets) interface.add_set(container, set);
  for (const vgf::ConstantBinding& binding : segment.constants) {
    interface.add_constant(container, binding);
  }

  const vgf::Module& module = container.modules[segment.module];
  GraphPipeline result;
  result.layout = TRY(create_layout(context, VK_DESCRIPTOR_TYPE_TENSOR_ARM, VK_SHADER_STAGE_ALL,
                                    interface.bindings_by_set));
  result.module = TRY(create_module(context, spirv));
  const VkDataGraphPipelineShaderModuleCreateInfoARM code = {
      .sType = VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SHADER_MODULE_CREATE_INFO_ARM,
      .module = result.module.get(),
      .pName = module.entry_point.c_str(),
      .constantCount = static_cast<uint32_t>(interface.constants.size()),
      .pConstants = interface.constants.data()};
  const VkDataGraphPipelineCreateInfoARM info = {
      .sType = VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_CREATE_INFO_ARM,
      .pNext = &code,
      .layout = result.layout.pipeline.get(),
      .resourceInfoCount = static_cast<uint32_t>(interface.resources.size()),
      .pResourceInfos = interface.resources.data()};
  // Arm's layer keeps the shaders that it compiles in a map that has no lock.
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  VkPipeline pipeline = VK_NULL_HANDLE;
  TRY(check(
      context.arm.vkCreateDataGraphPipelinesARM(
          context.device, VK_NULL_HANDLE, context.pipeline_cache, 1, &info, nullptr, &pipeline),
      "create a data-graph pipeline"));
  result.pipeline = {context.device, pipeline, context.vk.vkDestroyPipeline};
  return result;
}

Result<GraphSession> create_graph_session(const Context& context, VkPipeline pipeline) {
  const DataGraphFunctions& arm = context.arm;
  GraphSession session;
  session.session = TRY(context.make(
      arm.vkCreateDataGraphPipelineSessionARM, arm.vkDestroyDataGraphPipelineSessionARM,
      {.sType = VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SESSION_CREATE_INFO_ARM,
       .dataGraphPipeline = pipeline},
      "create a data-graph session"));
  const VkDataGraphPipelineSessionBindPointRequirementsInfoARM query = {
      .sType = VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SESSION_BIND_POINT_REQUIREMENTS_INFO_ARM,
      .session = session.session.get()};
  const auto points = TRY(enumerate<VkDataGraphPipelineSessionBindPointRequirementARM>(
      "list a data-graph session's bind points",
      [&](uint32_t* count, auto items) {
        return arm.vkGetDataGraphPipelineSessionBindPointRequirementsARM(context.device, &query,
                                                                         count, items);
      },
      {VK_STRUCTURE_TYPE_DATA_GRAPH_PIPELINE_SESSION_BIND_POINT_REQUIREMENT_ARM}));
  for (const auto& point : points) {
    if (point.bindPointType != VK_DATA_GRAPH_PIPELINE_SESSION_BIND_POINT_TYPE_MEMORY_ARM) {
      return unsupported("the driver's session needs something other than memory");
    }
    for (uint32_t object = 0; object < point.numObjects; ++object) {
      TRY(bind_session_memory(context, session, point.bindPoint, object));
    }
  }
  return session;
}

}  // namespace tosac::runtime
