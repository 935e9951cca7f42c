#include <algorithm>

#include "analysis/execution.h"
#include "api/vulkan/objects.h"
#include "base/sizes.h"
#include "base/text.h"
#include "runtime/sequence/from_graph.h"
#include "runtime/sequence/from_package.h"
#include "runtime/tuning/choices.h"
#include "shader/partition.h"

using namespace tosac;
using namespace tosac::api;
using namespace tosac::runtime;

namespace {

Result<> compile(CompiledModel& compiled, const Model& model) {
  const Context& context = compiled.context();
  const DiskCache& cache = compiled.device->cache;
  const size_t shader_count = shader::find_shaders(model.graph).size();
  if (context.data_graph) {
    const Package package = TRY(package_of(model));
    compiled.shaders_have_moved = shader::find_shaders(package.graph).size() != shader_count;
    compiled.program = TRY(create_program_from_package(context, package, cache));
    return {};
  }
  const Graph graph = TRY(graph_for_kernels(model.graph));
  compiled.shaders_have_moved = shader::find_shaders(graph).size() != shader_count;
  const KernelOptions options = {.caps = context.caps,
                                 .plan = {.tuned = load_choices(cache, context.driver_identity)}};
  compiled.program = TRY(create_program_from_graph(context, graph, options, cache));
  return {};
}

tosac_port_needs needs_of(const CompiledModel& compiled, int64_t tensor_bytes,
                          const VkMemoryRequirements& memory, bool is_input) {
  const Context& context = compiled.context();
  VkBufferUsageFlags usage = compiled.program->port_usage();
  if (!context.caps.buffer_addresses) usage &= ~VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  const bool is_uniform = (usage & VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT) != 0;
  const VkPipelineStageFlags stages = compiled.program->stages();
  const bool only_shaders = stages == VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
  const VkAccessFlags read = only_shaders ? VK_ACCESS_SHADER_READ_BIT : VK_ACCESS_MEMORY_READ_BIT;
  const VkAccessFlags write =
      only_shaders ? VK_ACCESS_SHADER_WRITE_BIT : VK_ACCESS_MEMORY_WRITE_BIT;
  return {
      .size_bytes = std::max<VkDeviceSize>(
          round_up(std::max<int64_t>(tensor_bytes, 1), plan::kBufferGranule), memory.size),
      .alignment_bytes = std::max<VkDeviceSize>(
          {plan::kBufferGranule, memory.alignment, context.limits.minStorageBufferOffsetAlignment,
           is_uniform ? context.limits.minUniformBufferOffsetAlignment : 1}),
      .usage = usage,
      .memory_type_bits = memory.memoryTypeBits,
      .stages = stages,
      .access = is_input ? read : read | write};
}

std::vector<PortNeeds> describe_ports(const CompiledModel& compiled, const Graph& graph,
                                      bool is_input) {
  const std::vector<Port>& ports = is_input ? graph.inputs : graph.outputs;
  std::vector<PortNeeds> described;
  described.reserve(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    const TensorType& type = graph.type(ports[i].value);
    const VkMemoryRequirements memory =
        is_input ? compiled.program->input_needs(i) : compiled.program->output_needs(i);
    described.push_back({fmt::format("{} {} ({}, {})", is_input ? "input" : "output", i,
                                     quote(ports[i].name), type),
                         needs_of(compiled, type.size_bytes(), memory, is_input)});
  }
  return described;
}

// Their ports follow the model's own.
Result<> describe_variables(CompiledModel& compiled, const Graph& graph) {
  for (const Variable& variable : graph.variables) {
    if (!variable.initial) continue;
    TRY(compiled.initial_values.add(compiled.context(), variable.initial->data.view()));
  }
  auto initial = compiled.initial_values.buffers().begin();
  for (size_t i = 0; i < graph.variables.size(); ++i) {
    const Variable& variable = graph.variables[i];
    compiled.variables.push_back({graph.inputs.size() + i, graph.outputs.size() + i,
                                  variable.type.size_bytes(),
                                  variable.initial ? &*initial++ : nullptr});
  }
  return {};
}

Result<> get_needs(const tosac_program* program, bool is_input, size_t index,
                   tosac_port_needs* needs) {
  TRY(require(program, "program"));
  const std::vector<PortNeeds>& ports = is_input ? program->model->inputs : program->model->outputs;
  if (index >= ports.size()) {
    return fail(Code::Usage, "there is no {} {}: the model has {}", is_input ? "input" : "output",
                index, ports.size());
  }
  return write_sized(needs, &ports[index].needs, sizeof *needs, "needs");
}

}  // namespace

Result<> CompiledModel::require_upload() const {
  if (upload != Upload::Waiting) return {};
  return fail(Code::Usage, "tosac_program_record_upload() must be called first");
}

tosac_status tosac_program_create(const tosac_context* context, const tosac_model* model,
                                  tosac_program** program) {
  return guarded([&]() -> Result<> {
    TRY(clear(program, "program"));
    TRY(require(context, "context"));
    TRY(require(model, "model"));
    const Graph& graph = model->model.graph;
    TRY(require_static(graph));
    auto compiled = std::make_shared<CompiledModel>();
    compiled->device = context->device;
    TRY(compile(*compiled, model->model));
    compiled->inputs = describe_ports(*compiled, graph, true);
    compiled->outputs = describe_ports(*compiled, graph, false);
    TRY(describe_variables(*compiled, graph));
    *program = new tosac_program{std::move(compiled)};
    return {};
  });
}

void tosac_program_destroy(tosac_program* program) { delete program; }

tosac_status tosac_program_input(const tosac_program* program, size_t index,
                                 tosac_port_needs* needs) {
  return guarded([&] { return get_needs(program, true, index, needs); });
}

tosac_status tosac_program_output(const tosac_program* program, size_t index,
                                  tosac_port_needs* needs) {
  return guarded([&] { return get_needs(program, false, index, needs); });
}

tosac_status tosac_program_record_upload(const tosac_program* program, VkCommandBuffer commands) {
  return guarded([&]() -> Result<> {
    TRY(require(program, "program"));
    TRY(require(commands, "commands"));
    CompiledModel& model = *program->model;
    if (model.upload == Upload::Finished) {
      return fail(Code::Usage, "tosac_program_finish_upload() has freed the weights to upload");
    }
    const VkPipelineStageFlags users = model.program->stages() | kTransfer;
    // The commands may be submitted again, behind executions that read the weights.
    model.context().record_barrier(commands, users, kTransfer);
    model.program->record_upload(commands);
    model.initial_values.record_upload(commands);
    model.context().record_barrier(commands, kTransfer, users);
    model.upload = Upload::Recorded;
    return {};
  });
}

tosac_status tosac_program_finish_upload(tosac_program* program) {
  return guarded([&]() -> Result<> {
    TRY(require(program, "program"));
    CompiledModel& model = *program->model;
    TRY(model.require_upload());
    model.upload = Upload::Finished;
    model.program->finish_upload();
    model.initial_values.finish_upload();
    return {};
  });
}
