#include "runtime/runner.h"

#include <tuple>

#include "base/text.h"
#include "runtime/sequence/from_graph.h"
#include "runtime/sequence/from_package.h"
#include "runtime/standalone/device_state.h"
#include "runtime/standalone/precompile.h"

namespace tosac::runtime {
namespace {

constexpr uint32_t kPoison = 0x7FDB7FDB;  // A NaN as fp32, fp16 and bf16, and no small integer.

struct PortBuffers {
  PortInfo info;
  Buffer device;
  Buffer host;
};

Result<PortBuffers> create_port(const Context& context, PortInfo info, Placement placement,
                                const VkMemoryRequirements& needs) {
  const std::string name = quote(info.name);
  const int64_t size = info.type.size_bytes();
  Buffer device = TRY(within(name, Buffer::create(context, size, Placement::Device, needs)));
  Buffer host = TRY(within(name, Buffer::create(context, size, placement)));
  return PortBuffers{std::move(info), std::move(device), std::move(host)};
}

std::vector<BufferView> views_of(std::span<const PortBuffers> ports) {
  std::vector<BufferView> views;
  for (const PortBuffers& port : ports) views.push_back(port.device.view());
  return views;
}

}  // namespace

std::vector<PortInfo> port_infos(const Graph& graph, std::span<const Port> ports) {
  std::vector<PortInfo> infos;
  for (const Port& port : ports) infos.push_back({port.name, graph.type(port.value)});
  return infos;
}

struct Runner::State {
  explicit State(const Device& owner) : device(owner.state_), context(*device->logical->context) {}

  Result<> compile(const Graph& graph, KernelOptions options);
  Result<> prepare(std::vector<PortInfo> input_infos, std::vector<PortInfo> output_infos);
  [[nodiscard]] OnCompiled precompiler() const {
    return [this](const KernelProgram& kernels, const plan::Plan& plan) {
      return precompile(*device->logical, kernels, plan, device->cache);
    };
  }
  Result<> record_commands();
  Result<VkCommandBuffer> record_transfers(const std::function<void(VkCommandBuffer)>& write);
  Result<> record_profile();
  Result<double> execute_with(VkCommandBuffer commands);

  std::shared_ptr<Device::State> device;
  const Context& context;
  std::unique_ptr<ModelProgram> program;
  std::unique_ptr<Session> session;
  std::vector<PortBuffers> inputs;
  std::vector<PortBuffers> outputs;
  std::unique_ptr<Bindings> bindings;
  Owned<VkQueryPool> timestamps;
  Submitter submitter;

  VkCommandBuffer upload = VK_NULL_HANDLE;
  VkCommandBuffer poison = VK_NULL_HANDLE;
  VkCommandBuffer execute = VK_NULL_HANDLE;
  VkCommandBuffer profile = VK_NULL_HANDLE;
  VkCommandBuffer download = VK_NULL_HANDLE;
  bool has_inputs = false;
  bool has_outputs = false;
  double last_execution_ms = 0;
};

Result<> Runner::State::compile(const Graph& graph, KernelOptions options) {
  options.on_compiled = precompiler();
  program = TRY(create_program_from_graph(context, graph, options, device->cache));
  return prepare(port_infos(graph, graph.inputs), port_infos(graph, graph.outputs));
}

Result<> Runner::State::prepare(std::vector<PortInfo> input_infos,
                                std::vector<PortInfo> output_infos) {
  submitter = TRY(Submitter::create(context, device->logical->queue));
  std::ignore = TRY(submitter.submit_and_wait(
      TRY(record_transfers([&](VkCommandBuffer commands) { program->record_upload(commands); }))));
  program->finish_upload();

  session = TRY(program->create_session());
  for (PortInfo& info : input_infos) {
    const VkMemoryRequirements needs = program->input_needs(inputs.size());
    inputs.push_back(TRY(create_port(context, std::move(info), Placement::Upload, needs)));
  }
  for (PortInfo& info : output_infos) {
    const VkMemoryRequirements needs = program->output_needs(outputs.size());
    outputs.push_back(TRY(create_port(context, std::move(info), Placement::Download, needs)));
  }
  has_inputs = inputs.empty();
  bindings = TRY(session->bind(views_of(inputs), views_of(outputs)));
  return record_commands();
}

// The barriers go with the transfers, so that a timed execution holds only the model's commands.
Result<VkCommandBuffer> Runner::State::record_transfers(
    const std::function<void(VkCommandBuffer)>& write) {
  const VkPipelineStageFlags others = program->stages() | kTransfer;
  return submitter.record([&](VkCommandBuffer commands) {
    context.record_barrier(commands, others, kTransfer);
    write(commands);
    context.record_barrier(commands, kTransfer, others | VK_PIPELINE_STAGE_HOST_BIT);
  });
}

Result<> Runner::State::record_commands() {
  upload = TRY(record_transfers([&](VkCommandBuffer commands) {
    for (const PortBuffers& port : inputs) port.host.record_copy_to(commands, port.device);
  }));
  download = TRY(record_transfers([&](VkCommandBuffer commands) {
    for (const PortBuffers& port : outputs) port.device.record_copy_to(commands, port.host);
  }));
  if (device->poison) {
    poison = TRY(record_transfers([&](VkCommandBuffer commands) {
      session->record_fill(commands, kPoison);
      for (const PortBuffers& port : outputs) port.device.record_fill(commands, kPoison);
    }));
  }
  execute =
      TRY(submitter.record([&](VkCommandBuffer commands) { bindings->record(commands, {}); }));
  return {};
}

Result<> Runner::State::record_profile() {
  if (device->logical->queue.family.timestamp_bits == 0) {
    return unsupported("{} has no timestamps to profile with", device->physical.info.name);
  }
  const auto count = static_cast<uint32_t>(program->dispatch_count() + 1);
  timestamps = TRY(context.make(context.vk.vkCreateQueryPool, context.vk.vkDestroyQueryPool,
                                {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                 .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                 .queryCount = count},
                                "create timestamp queries"));
  profile = TRY(submitter.record([&](VkCommandBuffer commands) {
    context.vk.vkCmdResetQueryPool(commands, timestamps.get(), 0, count);
    context.vk.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps.get(),
                                   0);
    bindings->record(commands, {timestamps.get(), 1});
  }));
  return {};
}

Result<double> Runner::State::execute_with(VkCommandBuffer commands) {
  if (!has_inputs) return fail(Code::Usage, "the inputs have not been set");
  has_outputs = false;
  if (poison != VK_NULL_HANDLE) std::ignore = TRY(submitter.submit_and_wait(poison));
  const double milliseconds = TRY(submitter.submit_and_wait(commands));
  has_outputs = true;
  return milliseconds;
}

Runner::Runner(std::unique_ptr<State> state) : state_(std::move(state)) {}
Runner::Runner(Runner&&) noexcept = default;
Runner& Runner::operator=(Runner&&) noexcept = default;
Runner::~Runner() = default;

Result<Runner> Runner::compute(const Device& device, const Graph& graph,
                               const plan::Options& options) {
  auto state = std::make_unique<State>(device);
  TRY(state->compile(graph, {device.info().caps, options}));
  return Runner(std::move(state));
}

Result<Runner> Runner::trial(const Device& device, const Graph& graph,
                             const plan::Options& options) {
  auto state = std::make_unique<State>(device);
  TRY(state->compile(graph, {.caps = device.info().caps, .plan = options, .cache_plans = false}));
  return Runner(std::move(state));
}

Result<Runner> Runner::compute(const Device& device, plan::Plan plan, std::vector<PortInfo> inputs,
                               std::vector<PortInfo> outputs) {
  auto state = std::make_unique<State>(device);
  Sequence sequence;
  Step& step = sequence.steps.emplace_back();
  step = TRY(kernel_step(state->context, std::move(plan), device.cache(), state->precompiler()));
  for (size_t i = 0; i < inputs.size(); ++i) step.inputs.push_back({plan::Memory::Input, i});
  for (size_t i = 0; i < outputs.size(); ++i) step.outputs.push_back({plan::Memory::Output, i});
  state->program = TRY(create_model_program(state->context, std::move(sequence)));
  TRY(state->prepare(std::move(inputs), std::move(outputs)));
  return Runner(std::move(state));
}

Result<Runner> Runner::data_graph(const Device& device, const Package& package) {
  if (!device.data_graph_enabled()) {
    return fail(Code::Usage, "the device was opened without VK_ARM_data_graph");
  }
  const Graph& graph = package.graph;
  auto state = std::make_unique<State>(device);
  state->program = TRY(create_program_from_package(state->context, package, device.cache()));
  TRY(state->prepare(port_infos(graph, graph.inputs), port_infos(graph, graph.outputs)));
  return Runner(std::move(state));
}

Result<> Runner::set_inputs(std::span<const Tensor> inputs) {
  std::vector<PortBuffers>& ports = state_->inputs;
  if (inputs.size() != ports.size()) {
    return fail(Code::Usage, "the model takes {} input{}, but got {}", ports.size(),
                ports.size() == 1 ? "" : "s", inputs.size());
  }
  for (size_t i = 0; i < ports.size(); ++i) {
    const PortInfo& port = ports[i].info;
    if (inputs[i].type != port.type) {
      return malformed("input {} ({}) must be {}, but is {}", i, quote(port.name), port.type,
                       inputs[i].type);
    }
    CHECK(std::cmp_equal(inputs[i].data.size(), port.type.size_bytes()));
  }
  state_->has_inputs = false;
  for (size_t i = 0; i < ports.size(); ++i) TRY(ports[i].host.write(inputs[i].data.view()));
  std::ignore = TRY(state_->submitter.submit_and_wait(state_->upload));
  state_->has_inputs = true;
  return {};
}

Result<double> Runner::execute() {
  state_->last_execution_ms = TRY(state_->execute_with(state_->execute));
  return state_->last_execution_ms;
}

Result<std::vector<Tensor>> Runner::outputs() {
  if (!state_->has_outputs) return fail(Code::Usage, "the model has not been executed");
  std::ignore = TRY(state_->submitter.submit_and_wait(state_->download));
  std::vector<Tensor> tensors;
  for (const PortBuffers& port : state_->outputs) {
    const Bytes bytes = TRY(port.host.read()).first(port.info.type.size_bytes());
    tensors.push_back({port.info.type, SharedBytes::copy_of(bytes)});
  }
  return tensors;
}

Result<std::vector<Tensor>> Runner::run(std::span<const Tensor> inputs) {
  TRY(set_inputs(inputs));
  std::ignore = TRY(execute());
  return outputs();
}

Result<std::vector<double>> Runner::profile() {
  State& state = *state_;
  if (state.profile == VK_NULL_HANDLE) TRY(state.record_profile());
  std::ignore = TRY(state.execute_with(state.profile));
  std::vector<uint64_t> ticks(dispatch_count() + 1);
  TRY(check(state.context.vk.vkGetQueryPoolResults(
                state.context.device, state.timestamps.get(), 0, ticks.size(),
                ticks.size() * sizeof(uint64_t), ticks.data(), sizeof(uint64_t),
                VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
            "read timestamps"));
  const uint64_t mask = UINT64_MAX >> (64 - state.device->logical->queue.family.timestamp_bits);
  const double ms_per_tick = state.device->physical.timestamp_period_ns / 1e6;
  std::vector<double> times(dispatch_count());
  for (size_t i = 0; i < times.size(); ++i) {
    times[i] = static_cast<double>((ticks[i + 1] - ticks[i]) & mask) * ms_per_tick;
  }
  return times;
}

double Runner::last_execution_ms() const { return state_->last_execution_ms; }
int64_t Runner::scratch_bytes() const { return state_->session->scratch_bytes(); }
size_t Runner::dispatch_count() const { return state_->program->dispatch_count(); }
std::span<const plan::Dispatch> Runner::dispatches() const { return state_->program->dispatches(); }

}  // namespace tosac::runtime
