#include "runtime/data_graph/data_graph_program.h"

#include <map>

#include "base/text.h"
#include "runtime/core/storage.h"
#include "runtime/data_graph/graph_objects.h"
#include "runtime/data_graph/routing.h"

namespace tosac::runtime {
namespace {

using plan::Memory;

// The data-graph stage has no bit of its own in the original barrier command.
constexpr VkPipelineStageFlags kAll = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;

struct DataGraphProgram final : Program {
  DataGraphProgram(const Context& context, vgf::Container container, Routing routing)
      : context(context), container(std::move(container)), routing(std::move(routing)) {}

  void record_upload(VkCommandBuffer commands) const override { constants.record_upload(commands); }
  void finish_upload() override { constants.finish_upload(); }
  [[nodiscard]] Result<std::unique_ptr<Session>> create_session() const override;
  [[nodiscard]] VkMemoryRequirements input_needs(size_t index) const override {
    return needs_of({Memory::Input, index});
  }
  [[nodiscard]] VkMemoryRequirements output_needs(size_t index) const override {
    return needs_of({Memory::Output, index});
  }
  [[nodiscard]] VkBufferUsageFlags port_usage() const override {
    return VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  }
  [[nodiscard]] VkPipelineStageFlags stages() const override { return kAll; }
  [[nodiscard]] size_t dispatch_count() const override { return pipelines.size(); }

  [[nodiscard]] VkMemoryRequirements needs_of(Place place) const {
    const auto found = needs.find(place);
    return found == needs.end() ? kAnyMemory : found->second;
  }

  const Context& context;
  vgf::Container container;
  Routing routing;
  std::map<Place, VkMemoryRequirements> needs;  // Of the tensors there.
  std::vector<GraphPipeline> pipelines;         // One per segment.
  ConstantBuffers constants;
};

struct DataGraphSession final : Session {
  explicit DataGraphSession(const DataGraphProgram& program) : program(program) {}

  [[nodiscard]] Result<std::unique_ptr<Bindings>> bind(
      std::span<const BufferView> inputs, std::span<const BufferView> outputs) const override;
  [[nodiscard]] std::span<const Buffer> scratch_buffers() const override { return scratch; }
  [[nodiscard]] int64_t scratch_bytes() const override {
    int64_t total = 0;
    for (const Buffer& buffer : scratch) total += buffer.size_bytes();
    for (const GraphSession& segment : segments) total += segment.memory_bytes;
    return total;
  }

  const DataGraphProgram& program;
  std::vector<Buffer> scratch;  // What passes between segments.
  std::vector<GraphSession> segments;
};

struct DataGraphBindings final : Bindings {
  struct Copy {
    VkBuffer source;
    VkBuffer target;
    VkBufferCopy range;
  };

  explicit DataGraphBindings(const DataGraphSession& session) : session(session) {}

  void record(VkCommandBuffer commands, VkQueryPool timestamps) const override;

  const DataGraphSession& session;
  std::vector<BoundTensor> tensors;         // Per resource.
  std::vector<DescriptorSets> descriptors;  // Per segment.
  std::vector<Copy> copies;
};

Result<std::unique_ptr<Session>> DataGraphProgram::create_session() const {
  auto session = std::make_unique<DataGraphSession>(*this);
  for (size_t i = 0; i < routing.scratch_count; ++i) {
    const VkMemoryRequirements tensor = needs_of({Memory::Scratch, i});
    session->scratch.push_back(
        TRY(Buffer::create(context, static_cast<int64_t>(tensor.size), Placement::Device, tensor)));
  }
  for (const GraphPipeline& pipeline : pipelines) {
    session->segments.push_back(TRY(create_graph_session(context, pipeline.pipeline.get())));
  }
  return session;
}

Result<DescriptorSets> bind_segment(const Context& context, const vgf::Segment& segment,
                                    const Layout& layout, std::span<const BoundTensor> tensors) {
  std::vector<VkDescriptorSetLayout> layouts;
  layouts.reserve(layout.sets.size());
  for (const auto& set : layout.sets) layouts.push_back(set.get());
  size_t count = 0;
  for (const vgf::DescriptorSet& set : segment.descriptor_sets) count += set.slots.size();
  DescriptorSets result =
      TRY(allocate_sets(context, VK_DESCRIPTOR_TYPE_TENSOR_ARM, layouts, count));

  for (const vgf::DescriptorSet& set : segment.descriptor_sets) {
    for (const vgf::Slot& slot : set.slots) {
      VkTensorViewARM view = tensors[slot.resource].view.get();
      const VkWriteDescriptorSetTensorARM tensor = {
          VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET_TENSOR_ARM, nullptr, 1, &view};
      const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                          .pNext = &tensor,
                                          .dstSet = result.sets[set.index],
                                          .dstBinding = slot.binding,
                                          .descriptorCount = 1,
                                          .descriptorType = VK_DESCRIPTOR_TYPE_TENSOR_ARM};
      context.vk.vkUpdateDescriptorSets(context.device, 1, &write, 0, nullptr);
    }
  }
  return result;
}

Result<std::unique_ptr<Bindings>> DataGraphSession::bind(
    std::span<const BufferView> inputs, std::span<const BufferView> outputs) const {
  const Storage storage = {inputs, outputs, program.constants.buffers(), scratch};
  const auto view_of = [&](Place place) { return storage.view(place.memory, place.index); };
  const vgf::Container& container = program.container;
  auto bindings = std::make_unique<DataGraphBindings>(*this);
  bindings->tensors.resize(container.resources.size());
  for (size_t i = 0; i < container.resources.size(); ++i) {
    const std::optional<Place> place = program.routing.places[i];
    if (!place) continue;
    bindings->tensors[i] =
        TRY(bind_tensor(program.context, container.resources[i], view_of(*place)));
  }
  for (size_t i = 0; i < container.segments.size(); ++i) {
    bindings->descriptors.push_back(TRY(bind_segment(
        program.context, container.segments[i], program.pipelines[i].layout, bindings->tensors)));
  }
  for (const OutputCopy& copy : program.routing.copies) {
    const BufferView source = view_of(copy.source);
    const BufferView target = view_of({Memory::Output, copy.output});
    bindings->copies.push_back(
        {source.buffer,
         target.buffer,
         {source.offset_bytes, target.offset_bytes, static_cast<VkDeviceSize>(copy.size_bytes)}});
  }
  return bindings;
}

void DataGraphBindings::record(VkCommandBuffer commands, VkQueryPool timestamps) const {
  constexpr VkPipelineBindPoint kDataGraph = VK_PIPELINE_BIND_POINT_DATA_GRAPH_ARM;
  const Context& context = session.program.context;
  record_timestamp(context, commands, timestamps, 0);
  for (size_t i = 0; i < descriptors.size(); ++i) {
    const GraphPipeline& pipeline = session.program.pipelines[i];
    const std::vector<VkDescriptorSet>& sets = descriptors[i].sets;
    context.record_barrier(commands, kAll, kAll);
    context.vk.vkCmdBindPipeline(commands, kDataGraph, pipeline.pipeline.get());
    context.vk.vkCmdBindDescriptorSets(commands, kDataGraph, pipeline.layout.pipeline.get(), 0,
                                       sets.size(), sets.data(), 0, nullptr);
    context.arm.vkCmdDispatchDataGraphARM(commands, session.segments[i].session.get(), nullptr);
    record_timestamp(context, commands, timestamps, i + 1);
  }
  if (!copies.empty()) context.record_barrier(commands, kAll, VK_PIPELINE_STAGE_TRANSFER_BIT);
  for (const Copy& copy : copies) {
    context.vk.vkCmdCopyBuffer(commands, copy.source, copy.target, 1, &copy.range);
  }
}

}  // namespace

Result<std::unique_ptr<Program>> create_data_graph_program(const Context& context,
                                                           const Package& package) {
  auto program =
      std::make_unique<DataGraphProgram>(context, package.container, TRY(route(package)));
  const vgf::Container& container = program->container;
  for (size_t i = 0; i < container.resources.size(); ++i) {
    const std::optional<Place> place = program->routing.places[i];
    if (!place) continue;
    const VkMemoryRequirements tensor = TRY(tensor_needs(context, container.resources[i]));
    program->needs.insert_or_assign(*place, merge(program->needs_of(*place), tensor));
  }
  for (const vgf::Segment& segment : container.segments) {
    program->pipelines.push_back(TRY(within("segment " + quote(segment.name),
                                            create_graph_pipeline(context, container, segment))));
  }
  for (const SharedBytes& bytes : program->routing.constants) {
    TRY(program->constants.add(context, bytes.view()));
  }
  return program;
}

}  // namespace tosac::runtime
