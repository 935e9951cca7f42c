#include "runtime/sequence/steps.h"

#include "runtime/shader/shader_program.h"

namespace tosac::runtime {
namespace {

// It has no state but its places, so one class plays every part.
struct Copy final : Program, Session, Bindings {
  Copy(const Context& context, int64_t size_bytes, BufferView source = {}, BufferView target = {})
      : context(context), size_bytes(size_bytes), source(source), target(target) {}

  [[nodiscard]] Result<std::unique_ptr<Session>> create_session() const override {
    return std::make_unique<Copy>(context, size_bytes);
  }
  [[nodiscard]] Result<std::unique_ptr<Bindings>> bind(
      std::span<const BufferView> inputs, std::span<const BufferView> outputs) const override {
    return std::make_unique<Copy>(context, size_bytes, inputs[0], outputs[0]);
  }
  void record(VkCommandBuffer commands, Timestamps /*timestamps*/) const override {
    context.record_barrier(commands, kTransfer, kTransfer);
    record_copy(context, commands, source, target, size_bytes);
  }
  [[nodiscard]] VkBufferUsageFlags port_usage() const override {
    return VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  }
  [[nodiscard]] VkPipelineStageFlags stages() const override { return kTransfer; }
  [[nodiscard]] size_t dispatch_count() const override { return 0; }
  [[nodiscard]] int64_t scratch_bytes() const override { return 0; }

  const Context& context;
  int64_t size_bytes;
  BufferView source;
  BufferView target;
};

plan::Dispatch profile_row(const NodeView& node) {
  plan::Dispatch row = {.operators = {node.describe()}, .schedule = "custom shader"};
  for (const auto values : {node.inputs(), std::span(node.node().results)}) {
    for (const ValueId value : values) {
      row.bindings.push_back({.size_bytes = node.graph().type(value).size_bytes()});
    }
  }
  return row;
}

}  // namespace

Result<Step> kernel_step(const Context& context, plan::Plan plan, const DiskCache& cache,
                         const OnCompiled& on_compiled) {
  Step step = {.plan = std::make_unique<plan::Plan>(std::move(plan))};
  std::unique_ptr<KernelProgram> program = TRY(create_compute_program(context, *step.plan, cache));
  if (on_compiled) TRY(on_compiled(*program, *step.plan));
  step.program = std::move(program);
  return step;
}

Result<Step> shader_step(const Context& context, const NodeView& node, const DiskCache& cache,
                         bool whole_words) {
  std::unique_ptr<ShaderProgram> program =
      TRY(within(node.describe(), create_shader_program(context, node, cache, whole_words)));
  Step step = {.dispatches = {profile_row(node)},
               .shader = program.get(),
               .shader_name = std::string(node.text(Arg::OperatorName))};
  step.program = std::move(program);
  return step;
}

Step copy_step(const Context& context, Place source, Place target, int64_t size_bytes) {
  return {.program = std::make_unique<Copy>(context, size_bytes),
          .inputs = {source},
          .outputs = {target}};
}

}  // namespace tosac::runtime
