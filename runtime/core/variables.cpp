#include "runtime/core/variables.h"

namespace tosac::runtime {

Result<Variables> Variables::create(const Context& context, const Program& program,
                                    std::span<const VariablePorts> ports) {
  Variables variables;
  variables.context_ = &context;
  variables.stages_ = program.stages();
  variables.values_.reserve(ports.size());
  for (const VariablePorts& port : ports) {
    Buffer current = TRY(Buffer::create(context, port.size_bytes, Placement::Device,
                                        program.input_needs(port.input)));
    Buffer next = TRY(Buffer::create(context, port.size_bytes, Placement::Device,
                                     program.output_needs(port.output)));
    variables.values_.push_back({port.initial, std::move(current), std::move(next)});
  }
  return variables;
}

void Variables::append_views(std::vector<BufferView>& inputs,
                             std::vector<BufferView>& outputs) const {
  for (const Value& value : values_) {
    inputs.push_back(value.current.view());
    outputs.push_back(value.next.view());
  }
}

template <typename Write>
void Variables::record_transfers(VkCommandBuffer commands, Write write) const {
  if (values_.empty()) return;
  context_->record_barrier(commands, stages_ | kTransfer, kTransfer);
  for (const Value& value : values_) write(value);
  context_->record_barrier(commands, kTransfer, stages_);
}

void Variables::record_reset(VkCommandBuffer commands) const {
  record_transfers(commands, [&](const Value& value) {
    if (value.initial != nullptr) {
      value.initial->record_copy_to(commands, value.current);
    } else {
      value.current.record_fill(commands, 0);
    }
  });
}

void Variables::record_advance(VkCommandBuffer commands) const {
  record_transfers(commands,
                   [&](const Value& value) { value.next.record_copy_to(commands, value.current); });
}

}  // namespace tosac::runtime
