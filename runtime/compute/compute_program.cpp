#include "runtime/compute/compute_program.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <numeric>

#include "base/parallel.h"
#include "runtime/compute/pipeline_cache.h"
#include "runtime/compute/shader_compiler.h"
#include "runtime/core/pipeline_parts.h"
#include "runtime/core/storage.h"

namespace tosac::runtime {
namespace {

constexpr VkDescriptorType kStorage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;

using Addresses = std::array<VkDeviceAddress, plan::kMaxAddresses>;

struct Kernel {
  const plan::Dispatch* first_use = nullptr;
  const Layout* layout = nullptr;
  Owned<VkPipeline> pipeline;
};

struct ComputeProgram final : KernelProgram {
  ComputeProgram(const Context& context, const plan::Plan& plan) : context(context), plan(plan) {}

  void record_upload(VkCommandBuffer commands) const override { constants.record_upload(commands); }
  void finish_upload() override { constants.finish_upload(); }
  void record_empty_dispatch(VkCommandBuffer commands, size_t shader) const override;
  [[nodiscard]] Result<std::unique_ptr<Session>> create_session() const override;
  [[nodiscard]] VkBufferUsageFlags port_usage() const override {
    return VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
           (plan.buffer_addresses ? VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT : 0);
  }
  [[nodiscard]] VkPipelineStageFlags stages() const override { return kCompute; }
  [[nodiscard]] size_t dispatch_count() const override { return plan.dispatches.size(); }

  const Context& context;
  const plan::Plan& plan;
  std::map<size_t, Layout> layouts;  // By number of bindings.
  std::vector<Kernel> kernels;       // One per shader.
  ConstantBuffers constants;
};

struct ComputeSession final : Session {
  explicit ComputeSession(const ComputeProgram& program) : program(program) {}

  [[nodiscard]] Result<std::unique_ptr<Bindings>> bind(
      std::span<const BufferView> inputs, std::span<const BufferView> outputs) const override;
  void record_fill(VkCommandBuffer commands, uint32_t word) const override {
    for (const Buffer& buffer : scratch) buffer.record_fill(commands, word);
  }
  [[nodiscard]] int64_t scratch_bytes() const override {
    return std::reduce(program.plan.scratch_bytes.begin(), program.plan.scratch_bytes.end());
  }

  const ComputeProgram& program;
  std::vector<Buffer> scratch;
};

struct ComputeBindings final : Bindings {
  explicit ComputeBindings(const ComputeProgram& program) : program(program) {}

  void record(VkCommandBuffer commands, Timestamps timestamps) const override;

  const ComputeProgram& program;
  // Per dispatch, one or the other.
  DescriptorSets descriptors;
  std::vector<Addresses> addresses;
};

Result<Owned<VkPipeline>> create_pipeline(const Context& context, const std::string& glsl,
                                          const Kernel& kernel, const DiskCache& disk,
                                          VkPipelineCache cache) {
  const std::vector<uint32_t> spirv = TRY(compile_shader(glsl, disk));
  const Owned<VkShaderModule> module = TRY(create_module(context, spirv));
  const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = static_cast<uint32_t>(kernel.first_use->required_subgroup_size)};
  VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = "main"},
      .layout = kernel.layout->pipeline.get()};
  if (subgroups.requiredSubgroupSize != 0) {
    info.stage.pNext = &subgroups;
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }
  return create_compute_pipeline(context, info, cache);
}

Result<> create_layouts(ComputeProgram& program) {
  program.kernels.resize(program.plan.shaders.size());
  for (const plan::Dispatch& dispatch : program.plan.dispatches) {
    const size_t count = dispatch.bindings.size();
    if (!program.layouts.contains(count)) {
      std::vector<uint32_t> numbers(count);
      std::ranges::iota(numbers, 0);
      const bool pushes = program.plan.buffer_addresses;
      program.layouts[count] =
          TRY(create_layout(program.context, kStorage, VK_SHADER_STAGE_COMPUTE_BIT,
                            {&numbers, pushes ? 0U : 1U}, pushes ? sizeof(Addresses) : 0));
    }
    CHECK(dispatch.shader < program.kernels.size());
    Kernel& kernel = program.kernels[dispatch.shader];
    if (kernel.first_use == nullptr) kernel = {&dispatch, &program.layouts[count]};
    CHECK(kernel.first_use->bindings.size() == count);
  }
  return {};
}

Result<> create_pipelines(ComputeProgram& program, const DiskCache& disk) {
  const PipelineCache cache(program.context, disk, program.plan.shaders);
  const size_t count = program.kernels.size();
  std::vector<Result<Owned<VkPipeline>>> results(count);
  std::atomic<bool> has_failed = false;
  parallel_for(count, [&](size_t i) {
    const Kernel& kernel = program.kernels[i];
    if (has_failed || kernel.layout == nullptr) return;
    results[i] =
        create_pipeline(program.context, program.plan.shaders[i], kernel, disk, cache.handle());
    if (!results[i]) has_failed = true;
  });

  for (size_t i = 0; i < count; ++i) {
    Kernel& kernel = program.kernels[i];
    if (!results[i] && !kernel.first_use->operators.empty()) {
      return Failure(results[i].error().within(kernel.first_use->operators.front()));
    }
    kernel.pipeline = TRY(std::move(results[i]));
  }
  cache.save_if_changed();
  return {};
}

void ComputeProgram::record_empty_dispatch(VkCommandBuffer commands, size_t shader) const {
  CHECK(plan.buffer_addresses);
  const Kernel& kernel = kernels[shader];
  if (kernel.layout == nullptr) return;
  const Addresses none = {};
  context.vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.pipeline.get());
  context.vk.vkCmdPushConstants(commands, kernel.layout->pipeline.get(),
                                VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(none), none.data());
  context.vk.vkCmdDispatch(commands, 0, 0, 0);
}

Result<std::unique_ptr<Session>> ComputeProgram::create_session() const {
  auto session = std::make_unique<ComputeSession>(*this);
  for (const int64_t size : plan.scratch_bytes) {
    session->scratch.push_back(TRY(Buffer::create(context, size, Placement::Device)));
  }
  return session;
}

Result<std::vector<Addresses>> find_addresses(const ComputeProgram& program,
                                              const Storage& storage) {
  const Context& context = program.context;
  std::vector<Addresses> all;
  for (const plan::Dispatch& dispatch : program.plan.dispatches) {
    Addresses& addresses = all.emplace_back();
    for (size_t i = 0; i < dispatch.bindings.size(); ++i) {
      const plan::Binding& binding = dispatch.bindings[i];
      const BufferView view = storage.view({binding.memory, binding.buffer});
      const VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                              .buffer = view.buffer};
      addresses.at(i) = context.get_buffer_address(context.device, &info) + view.offset_bytes +
                        binding.offset_bytes;
      if (addresses.at(i) % plan::kBufferGranule == 0) continue;
      return fail(Code::Usage,
                  "a port's device address is not a multiple of {}: bind its buffer to memory at a "
                  "multiple of the port's alignment_bytes",
                  plan::kBufferGranule);
    }
  }
  return all;
}

Result<DescriptorSets> write_descriptors(const ComputeProgram& program, const Storage& storage) {
  std::vector<VkDescriptorSetLayout> layouts;
  std::vector<VkDescriptorBufferInfo> ranges;
  for (const plan::Dispatch& dispatch : program.plan.dispatches) {
    layouts.push_back(program.kernels[dispatch.shader].layout->sets[0].get());
    for (const plan::Binding& binding : dispatch.bindings) {
      const BufferView view = storage.view({binding.memory, binding.buffer});
      ranges.push_back({view.buffer, view.offset_bytes + binding.offset_bytes,
                        static_cast<VkDeviceSize>(binding.size_bytes)});
    }
  }

  const Context& context = program.context;
  DescriptorSets descriptors = TRY(allocate_sets(context, kStorage, layouts, ranges.size()));
  std::vector<VkWriteDescriptorSet> writes;
  for (size_t i = 0; i < layouts.size(); ++i) {
    for (uint32_t number = 0; number < program.plan.dispatches[i].bindings.size(); ++number) {
      writes.push_back({.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                        .dstSet = descriptors.sets[i],
                        .dstBinding = number,
                        .descriptorCount = 1,
                        .descriptorType = kStorage,
                        .pBufferInfo = &ranges[writes.size()]});
    }
  }
  context.vk.vkUpdateDescriptorSets(context.device, writes.size(), writes.data(), 0, nullptr);
  return descriptors;
}

Result<std::unique_ptr<Bindings>> ComputeSession::bind(std::span<const BufferView> inputs,
                                                       std::span<const BufferView> outputs) const {
  const Storage storage = {inputs, outputs, program.constants.buffers(), scratch};
  auto bindings = std::make_unique<ComputeBindings>(program);
  if (program.plan.buffer_addresses) {
    bindings->addresses = TRY(find_addresses(program, storage));
  } else {
    bindings->descriptors = TRY(write_descriptors(program, storage));
  }
  return bindings;
}

void ComputeBindings::record(VkCommandBuffer commands, Timestamps timestamps) const {
  const Context& context = program.context;
  const std::vector<plan::Dispatch>& dispatches = program.plan.dispatches;
  for (size_t i = 0; i < dispatches.size(); ++i) {
    const plan::Dispatch& dispatch = dispatches[i];
    const Kernel& kernel = program.kernels[dispatch.shader];
    if (i == 0 || dispatch.wave != dispatches[i - 1].wave || timestamps.pool != VK_NULL_HANDLE) {
      context.record_barrier(commands, kCompute, kCompute);
    }
    context.vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.pipeline.get());
    VkPipelineLayout layout = kernel.layout->pipeline.get();
    if (program.plan.buffer_addresses) {
      context.vk.vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                    sizeof(Addresses), addresses[i].data());
    } else {
      context.vk.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1,
                                         &descriptors.sets[i], 0, nullptr);
    }
    const auto [x, y, z] = dispatch.workgroups;
    context.vk.vkCmdDispatch(commands, x, y, z);
    timestamps.record_end_of(context, commands, i);
  }
}

}  // namespace

Result<std::unique_ptr<KernelProgram>> create_compute_program(const Context& context,
                                                              const plan::Plan& plan,
                                                              const DiskCache& cache) {
  auto program = std::make_unique<ComputeProgram>(context, plan);
  TRY(create_layouts(*program));
  TRY(create_pipelines(*program, cache));
  for (const std::vector<uint8_t>& bytes : plan.constants) {
    TRY(program->constants.add(context, bytes));
  }
  return program;
}

Result<std::unique_ptr<KernelProgram>> create_one_shader_program(const Context& context,
                                                                 const plan::Plan& plan,
                                                                 size_t shader,
                                                                 const DiskCache& cache) {
  auto program = std::make_unique<ComputeProgram>(context, plan);
  TRY(create_layouts(*program));
  if (Kernel& kernel = program->kernels[shader]; kernel.layout != nullptr) {
    kernel.pipeline =
        TRY(create_pipeline(context, plan.shaders[shader], kernel, cache, VK_NULL_HANDLE));
  }
  return program;
}

}  // namespace tosac::runtime
