#include "runtime/shader/shader_program.h"

#include <algorithm>
#include <optional>

#include "base/sizes.h"
#include "runtime/compute/pipeline_cache.h"
#include "runtime/core/pipeline_parts.h"
#include "runtime/core/storage.h"
#include "runtime/shader/device_code.h"
#include "runtime/shader/image.h"

namespace tosac::runtime {
namespace {

constexpr VkPipelineStageFlags kBoth = kCompute | kTransfer;
// A C structure that mirrors a block may be padded to this.
constexpr int64_t kPushConstantPadding = 16;

// How an output is prepared for the shader.
struct Output {
  int64_t size_bytes = 0;
  std::optional<size_t> copy_of;  // The input that shares its binding.
  bool is_image = false;          // In use, and so written by a copy after the shader.
};

struct CustomProgram final : ShaderProgram {
  CustomProgram(const Context& context, DeviceCode code)
      : context(context), code(std::move(code)) {}

  void record_upload(VkCommandBuffer commands) const override { constants.record_upload(commands); }
  void finish_upload() override { constants.finish_upload(); }
  [[nodiscard]] Result<std::unique_ptr<Session>> create_session() const override;
  [[nodiscard]] VkMemoryRequirements input_needs(size_t /*index*/) const override {
    return {0, context.limits.minUniformBufferOffsetAlignment, UINT32_MAX};
  }
  [[nodiscard]] VkBufferUsageFlags port_usage() const override {
    return kAnyUsage & ~VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  }
  [[nodiscard]] VkPipelineStageFlags stages() const override { return kBoth; }
  [[nodiscard]] size_t dispatch_count() const override { return 1; }
  [[nodiscard]] Result<> check_push_constants(Bytes values) const override;

  const Context& context;
  DeviceCode code;
  std::vector<Place> operands;  // Per input of the node.
  std::vector<Output> outputs;
  ConstantBuffers constants;
  Layout layout;
  Owned<VkPipeline> pipeline;
};

struct CustomSession final : ShaderSession {
  explicit CustomSession(const CustomProgram& program)
      : program(program), push_constants(program.code.push_constant_bytes) {}

  [[nodiscard]] Result<std::unique_ptr<Bindings>> bind(
      std::span<const BufferView> inputs, std::span<const BufferView> outputs) const override;
  [[nodiscard]] int64_t scratch_bytes() const override {
    int64_t total = 0;
    for (const auto& [slot, image] : images) total += image.size_bytes();
    return total;
  }
  void set_push_constants(Bytes values) override {
    std::ranges::copy(values.first(push_constants.size()), push_constants.begin());
  }

  const CustomProgram& program;
  std::vector<std::pair<const ShaderSlot*, Image>> images;
  std::vector<VkImageMemoryBarrier> image_barriers;
  std::vector<uint8_t> push_constants;
};

struct CustomBindings final : Bindings {
  explicit CustomBindings(const CustomSession& session)
      : session(session), program(session.program), vk(program.context.vk) {}

  [[nodiscard]] const BufferView& view_of(const ShaderSlot& slot) const {
    return (slot.bound.is_output ? outputs : operands)[slot.bound.position];
  }
  void write_descriptors() const;
  void record_preparation(VkCommandBuffer commands) const;
  void record(VkCommandBuffer commands, Timestamps timestamps) const override;

  const CustomSession& session;
  const CustomProgram& program;
  const VolkDeviceTable& vk;
  std::vector<BufferView> operands;
  std::vector<BufferView> outputs;
  DescriptorSets descriptors;
};

Result<> CustomProgram::check_push_constants(Bytes values) const {
  const int64_t most = round_up(code.description.push_constant_bytes, kPushConstantPadding);
  if (std::ssize(values) >= code.push_constant_bytes && std::ssize(values) <= most) return {};
  return malformed(
      "the shader takes {} bytes of push constants, but {} were given",
      std::ssize(values) > most ? code.description.push_constant_bytes : code.push_constant_bytes,
      values.size());
}

Result<std::unique_ptr<Session>> CustomProgram::create_session() const {
  auto session = std::make_unique<CustomSession>(*this);
  if (const auto& values = code.description.push_constant_data) {
    session->set_push_constants(bytes_of(*values));
  }
  for (const ShaderSlot& slot : code.slots) {
    if (!is_image(slot.descriptor)) continue;
    Image image = TRY(Image::create(context, slot));
    session->image_barriers.push_back(image.first_barrier());
    session->images.emplace_back(&slot, std::move(image));
  }
  return session;
}

Result<std::unique_ptr<Bindings>> CustomSession::bind(std::span<const BufferView> inputs,
                                                      std::span<const BufferView> outputs) const {
  const Storage storage = {inputs, outputs, program.constants.buffers()};
  auto bindings = std::make_unique<CustomBindings>(*this);
  for (const Place place : program.operands) bindings->operands.push_back(storage.view(place));
  bindings->outputs.assign_range(outputs);
  for (const auto& [slot, image] : images) {
    TRY(image.check_place(bindings->view_of(*slot)));
    if (!slot->bound.is_output) continue;
    if (const auto source = program.outputs[slot->bound.position].copy_of) {
      TRY(image.check_place(bindings->operands[*source]));
    }
  }
  std::vector<VkDescriptorPoolSize> sizes;
  sizes.reserve(program.code.slots.size());
  for (const ShaderSlot& slot : program.code.slots) {
    sizes.push_back({VkDescriptorType(slot.descriptor), 1});
  }
  if (!sizes.empty()) {
    VkDescriptorSetLayout layout = program.layout.sets[0].get();
    bindings->descriptors = TRY(allocate_sets(program.context, {&layout, 1}, sizes));
  }
  bindings->write_descriptors();
  return bindings;
}

void CustomBindings::write_descriptors() const {
  auto next_image = session.images.begin();
  for (const ShaderSlot& slot : program.code.slots) {
    const BufferView& view = view_of(slot);
    const VkDescriptorBufferInfo buffer = {view.buffer, view.offset_bytes,
                                           static_cast<VkDeviceSize>(slot.range_bytes)};
    const VkDescriptorImageInfo image =
        is_image(slot.descriptor) ? (next_image++)->second.descriptor() : VkDescriptorImageInfo();
    const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                        .dstSet = descriptors.sets[0],
                                        .dstBinding = slot.number(),
                                        .descriptorCount = 1,
                                        .descriptorType = VkDescriptorType(slot.descriptor),
                                        .pImageInfo = &image,
                                        .pBufferInfo = &buffer};
    vk.vkUpdateDescriptorSets(program.context.device, 1, &write, 0, nullptr);
  }
}

void CustomBindings::record_preparation(VkCommandBuffer commands) const {
  program.context.record_barrier(commands, kBoth, kBoth);
  if (!session.images.empty()) {
    vk.vkCmdPipelineBarrier(commands, kBoth, kBoth, 0, 0, nullptr, 0, nullptr,
                            session.image_barriers.size(), session.image_barriers.data());
  }
  for (const auto& [slot, image] : session.images) {
    const size_t position = slot->bound.position;
    const auto source = slot->bound.is_output ? program.outputs[position].copy_of : position;
    source ? image.record_copy_from(commands, operands[*source]) : image.record_clear(commands);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Output& output = program.outputs[i];
    if (output.is_image) continue;
    if (output.copy_of) {
      record_copy(program.context, commands, operands[*output.copy_of], outputs[i],
                  output.size_bytes);
    } else {
      vk.vkCmdFillBuffer(commands, outputs[i].buffer, outputs[i].offset_bytes,
                         round_up(output.size_bytes, 4), 0);
    }
  }
  program.context.record_barrier(commands, kTransfer, kCompute);
}

void CustomBindings::record(VkCommandBuffer commands, Timestamps timestamps) const {
  record_preparation(commands);
  VkPipelineLayout layout = program.layout.pipeline.get();
  vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, program.pipeline.get());
  if (!descriptors.sets.empty()) {
    vk.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1,
                               descriptors.sets.data(), 0, nullptr);
  }
  if (const std::vector<uint8_t>& values = session.push_constants; !values.empty()) {
    vk.vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, values.size(),
                          values.data());
  }
  const auto [x, y, z] = program.code.description.workgroups;
  vk.vkCmdDispatch(commands, x, y, z);
  if (std::ranges::any_of(program.outputs, &Output::is_image)) {
    program.context.record_barrier(commands, kCompute, kTransfer);
  }
  for (const auto& [slot, image] : session.images) {
    if (slot->bound.is_output) image.record_copy_to(commands, view_of(*slot));
  }
  timestamps.record_end_of(program.context, commands, 0);
}

Result<> check_initial_push_constants(const CustomProgram& program) {
  if (const auto& values = program.code.description.push_constant_data) {
    return program.check_push_constants(bytes_of(*values));
  }
  if (program.code.push_constant_bytes == 0) return {};
  Failure failure = fail(Code::Usage, "the shader takes {} bytes of push constants, and has none",
                         program.code.push_constant_bytes);
  failure.error().notes = {
      "a file does not hold their values: give them with --push-constants, Python's "
      "load(push_constants=...) or tosac_model_with_push_constants()"};
  return failure;
}

Result<> place_values(CustomProgram& program, const NodeView& node) {
  const Graph& graph = node.graph();
  for (size_t inputs = 0; const ValueId value : node.inputs()) {
    if (graph.is_constant(value)) {
      program.operands.push_back({plan::Memory::Constants, program.constants.buffers().size()});
      TRY(program.constants.add(program.context, graph.constant(value).data.view()));
    } else {
      program.operands.push_back({plan::Memory::Input, inputs++});
    }
  }
  const shader::Description& description = program.code.description;
  for (size_t i = 0; i < description.outputs.size(); ++i) {
    Output& output = program.outputs.emplace_back(node.result_type(i).size_bytes());
    const auto twin = std::ranges::find(description.inputs, description.outputs[i].location,
                                        &shader::Binding::location);
    if (twin != description.inputs.end()) output.copy_of = twin - description.inputs.begin();
  }
  for (const ShaderSlot& slot : program.code.slots) {
    if (slot.bound.is_output)
      program.outputs[slot.bound.position].is_image = is_image(slot.descriptor);
  }
  return {};
}

Result<> create_pipeline(CustomProgram& program, const DiskCache& disk) {
  const Context& context = program.context;
  const DeviceCode& code = program.code;
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  bindings.reserve(code.slots.size());
  for (const ShaderSlot& slot : code.slots) {
    bindings.push_back(
        {slot.number(), VkDescriptorType(slot.descriptor), 1, VK_SHADER_STAGE_COMPUTE_BIT});
  }
  program.layout = TRY(create_layout(context, {&bindings, 1}, VK_SHADER_STAGE_COMPUTE_BIT,
                                     code.push_constant_bytes));
  const Owned<VkShaderModule> module = TRY(create_module(context, code.spirv));
  const VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = code.description.entry_point.c_str()},
      .layout = program.layout.pipeline.get()};
  const std::string words(text_of(bytes_of(code.spirv)));
  const PipelineCache cache(context, disk, {&words, 1});
  program.pipeline = TRY(create_compute_pipeline(context, info, cache.handle()));
  cache.save_if_changed();
  return {};
}

}  // namespace

Result<std::unique_ptr<ShaderProgram>> create_shader_program(const Context& context,
                                                             const NodeView& node,
                                                             const DiskCache& cache,
                                                             bool whole_words) {
  DeviceCode code = TRY(code_for_device(context, node, whole_words));
  auto program = std::make_unique<CustomProgram>(context, std::move(code));
  TRY(check_initial_push_constants(*program));
  TRY(place_values(*program, node));
  TRY(create_pipeline(*program, cache));
  return program;
}

}  // namespace tosac::runtime
