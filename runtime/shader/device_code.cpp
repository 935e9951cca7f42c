#include "runtime/shader/device_code.h"

#include <algorithm>
#include <map>

#include "base/sizes.h"
#include "runtime/shader/requirements.h"
#include "shader/lower_tensors.h"

namespace tosac::runtime {
namespace {

using shader::Descriptor;

// Shaders take an array's length() for the tensor's, so the range holds no whole further element.
int64_t range_of(const shader::Variable& variable, const TensorType& type) {
  if (variable.descriptor == Descriptor::UniformBuffer) return round_up(variable.fixed_bytes, 16);
  const int64_t granule = variable.stride_bytes == 1 || variable.stride_bytes == 2 ? 1 : 4;
  return std::max(round_up(type.size_bytes(), granule), variable.fixed_bytes);
}

// Several variables may view one binding.
Result<std::vector<ShaderSlot>> slots_of(const NodeView& node, const shader::Compiled& compiled) {
  std::vector<ShaderSlot> slots;
  for (const shader::Variable& variable : compiled.reflection.variables) {
    ShaderSlot slot = {*bound_at(node, compiled.description, variable.location)};
    slot.descriptor =
        variable.descriptor == Descriptor::Tensor ? Descriptor::StorageBuffer : variable.descriptor;
    slot.type = node.graph().type(slot.bound.value);
    slot.range_bytes = range_of(variable, slot.type);
    const auto twin = std::ranges::find(slots, slot.number(), &ShaderSlot::number);
    if (twin == slots.end()) {
      slots.push_back(std::move(slot));
    } else if (twin->descriptor == slot.descriptor) {
      twin->range_bytes = std::max(twin->range_bytes, slot.range_bytes);
    } else {
      return unsupported("{}: the shader declares it as both a {} and a {}", slot.bound,
                         twin->descriptor, slot.descriptor);
    }
  }
  return slots;
}

Result<shader::Module> without_tensors(const NodeView& node, const shader::Compiled& compiled,
                                       shader::NarrowStorage storage) {
  const shader::Reflection& reflection = compiled.reflection;
  if (!std::ranges::contains(reflection.capabilities, spv::Capability::TensorsARM)) {
    return compiled.module;
  }
  std::map<uint32_t, TensorType> tensors;
  for (const shader::Variable& variable : reflection.variables) {
    if (variable.descriptor != Descriptor::Tensor) continue;
    tensors[variable.id] =
        node.graph().type(bound_at(node, compiled.description, variable.location)->value);
  }
  return shader::lower_tensors(compiled.module, tensors, storage);
}

}  // namespace

Result<DeviceCode> code_for_device(const Context& context, const NodeView& node, bool whole_words) {
  shader::Description description = TRY(shader::describe(node));
  shader::Compiled compiled = TRY(shader::compile(node, std::move(description)));
  shader::use_one_set(compiled);
  DeviceCode code;
  code.slots = TRY(slots_of(node, compiled));
  code.push_constant_bytes = compiled.reflection.push_constant_bytes;
  TRY(check_dispatch(context, compiled));
  TRY(check_slots(context, code.slots));

  const Features& features = context.features;
  const shader::Module module =
      TRY(without_tensors(node, compiled,
                          {features.storage_buffer_8bit_access && !whole_words,
                           features.storage_buffer_16bit_access && !whole_words}));
  TRY(check_module(context, module));
  code.spirv = shader::assemble(module);
  code.description = std::move(compiled.description);
  return code;
}

}  // namespace tosac::runtime
