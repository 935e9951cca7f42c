#include "runtime/data_graph/data_graph_program.h"

#include "runtime/core/capabilities.h"
#include "runtime/data_graph/graph_objects.h"
#include "runtime/data_graph/segment_checks.h"

namespace tosac::runtime {
namespace {

// The data-graph stage has no bit of its own in the original barrier command.
constexpr VkPipelineStageFlags kAll = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;

struct TensorPort {
  uint32_t set = 0;
  vgf::Slot slot;
  VkMemoryRequirements needs = kAnyMemory;
};

struct DataGraphProgram final : Program {
  DataGraphProgram(const Context& context, std::shared_ptr<const vgf::Container> container)
      : context(context), container(std::move(container)) {}

  [[nodiscard]] Result<std::unique_ptr<Session>> create_session() const override;
  [[nodiscard]] VkMemoryRequirements input_needs(size_t index) const override {
    return inputs[index].needs;
  }
  [[nodiscard]] VkMemoryRequirements output_needs(size_t index) const override {
    return outputs[index].needs;
  }
  [[nodiscard]] VkBufferUsageFlags port_usage() const override {
    return VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  }
  [[nodiscard]] VkPipelineStageFlags stages() const override { return kAll; }
  [[nodiscard]] size_t dispatch_count() const override { return 1; }

  const Context& context;
  std::shared_ptr<const vgf::Container> container;
  std::vector<TensorPort> inputs;
  std::vector<TensorPort> outputs;
  GraphPipeline pipeline;
};

struct DataGraphSession final : Session {
  DataGraphSession(const DataGraphProgram& program, GraphSession graph)
      : program(program), graph(std::move(graph)) {}

  [[nodiscard]] Result<std::unique_ptr<Bindings>> bind(
      std::span<const BufferView> inputs, std::span<const BufferView> outputs) const override;
  [[nodiscard]] int64_t scratch_bytes() const override { return graph.memory_bytes; }

  const DataGraphProgram& program;
  GraphSession graph;
};

struct DataGraphBindings final : Bindings {
  explicit DataGraphBindings(const DataGraphSession& session) : session(session) {}

  Result<> add(const TensorPort& port, const BufferView& place);
  void record(VkCommandBuffer commands, Timestamps timestamps) const override;

  const DataGraphSession& session;
  std::vector<BoundTensor> tensors;
  DescriptorSets descriptors;
};

Result<std::unique_ptr<Session>> DataGraphProgram::create_session() const {
  GraphSession graph = TRY(create_graph_session(context, pipeline.pipeline.get()));
  return std::make_unique<DataGraphSession>(*this, std::move(graph));
}

Result<> DataGraphBindings::add(const TensorPort& port, const BufferView& place) {
  const Context& context = session.program.context;
  tensors.push_back(
      TRY(bind_tensor(context, session.program.container->resources[port.slot.resource], place)));
  VkTensorViewARM view = tensors.back().view.get();
  const VkWriteDescriptorSetTensorARM tensor = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_TENSOR_ARM,
                                                nullptr, 1, &view};
  const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                      .pNext = &tensor,
                                      .dstSet = descriptors.sets[port.set],
                                      .dstBinding = port.slot.binding,
                                      .descriptorCount = 1,
                                      .descriptorType = VK_DESCRIPTOR_TYPE_TENSOR_ARM};
  context.vk.vkUpdateDescriptorSets(context.device, 1, &write, 0, nullptr);
  return {};
}

Result<std::unique_ptr<Bindings>> DataGraphSession::bind(
    std::span<const BufferView> inputs, std::span<const BufferView> outputs) const {
  std::vector<VkDescriptorSetLayout> layouts;
  layouts.reserve(program.pipeline.layout.sets.size());
  for (const auto& set : program.pipeline.layout.sets) layouts.push_back(set.get());
  auto bindings = std::make_unique<DataGraphBindings>(*this);
  bindings->descriptors = TRY(allocate_sets(program.context, VK_DESCRIPTOR_TYPE_TENSOR_ARM, layouts,
                                            inputs.size() + outputs.size()));
  for (size_t i = 0; i < inputs.size(); ++i) TRY(bindings->add(program.inputs[i], inputs[i]));
  for (size_t i = 0; i < outputs.size(); ++i) TRY(bindings->add(program.outputs[i], outputs[i]));
  return bindings;
}

void DataGraphBindings::record(VkCommandBuffer commands, Timestamps timestamps) const {
  constexpr VkPipelineBindPoint kDataGraph = VK_PIPELINE_BIND_POINT_DATA_GRAPH_ARM;
  const Context& context = session.program.context;
  const GraphPipeline& pipeline = session.program.pipeline;
  context.record_barrier(commands, kAll, kAll);
  context.vk.vkCmdBindPipeline(commands, kDataGraph, pipeline.pipeline.get());
  context.vk.vkCmdBindDescriptorSets(commands, kDataGraph, pipeline.layout.pipeline.get(), 0,
                                     descriptors.sets.size(), descriptors.sets.data(), 0, nullptr);
  context.arm.vkCmdDispatchDataGraphARM(commands, session.graph.session.get(), nullptr);
  timestamps.record_end_of(context, commands, 0);
}

}  // namespace

Result<std::unique_ptr<Program>> create_data_graph_program(
    const Context& context, std::shared_ptr<const vgf::Container> container, size_t segment,
    const std::vector<bool>& is_output) {
  auto program = std::make_unique<DataGraphProgram>(context, std::move(container));
  const vgf::Container& file = *program->container;
  const std::vector<uint32_t> spirv =
      TRY(checked_module(file, file.segments[segment], tensor_properties(context.adapter())));
  size_t position = 0;
  for (const vgf::DescriptorSet& set : file.segments[segment].descriptor_sets) {
    for (const vgf::Slot& slot : set.slots) {
      const VkMemoryRequirements needs = TRY(tensor_needs(context, file.resources[slot.resource]));
      (is_output[position++] ? program->outputs : program->inputs)
          .push_back({set.index, slot, needs});
    }
  }
  program->pipeline = TRY(create_graph_pipeline(context, file, file.segments[segment], spirv));
  return program;
}

}  // namespace tosac::runtime
