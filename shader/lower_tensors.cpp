// A tensor's type becomes a structure that holds a number, and its variable a private one that
// holds its own id. So tensors still pass through the shader's functions as they did. Each tensor
// instruction becomes a call to a function that switches on that number, which drivers fold away.

#include "shader/lower_tensors.h"

#include <algorithm>
#include <set>

namespace tosac::shader {
namespace {

using spv::Op;
using spv::TensorOperandsMask;
using std::to_underlying;

constexpr uint32_t kPrivate = to_underlying(spv::StorageClass::Private);
// The accesses are unrolled. VK_ARM_tensors promises only 4 elements, and 4 bytes.
constexpr uint32_t kMaxElementsAtOnce = 1024;

// What one generated function does.
struct Helper {
  Op op = Op::OpNop;
  Words signature;  // The result's type, the tensor's, and those of the other arguments.
  Coherence coherence;

  auto operator<=>(const Helper&) const = default;
};

class Lowering {
 public:
  Lowering(const Module& module, const std::map<uint32_t, TensorType>& tensors,
           NarrowStorage storage)
      : module_(module), find_(module), editor_(module) {
    const bool vulkan_model = std::ranges::any_of(module.instructions, [](const Instruction& each) {
      return each.op == Op::OpMemoryModel && each.has(1, spv::MemoryModel::Vulkan);
    });
    for (const auto& [variable, type] : tensors) {
      const Instruction& element = find_[find_.pointee_of(variable).operands[0]];
      buffers_.try_emplace(variable, editor_, element, type, storage, vulkan_model);
    }
    for (const Instruction& each : module.instructions) {
      const bool is_wrapper = each.op == Op::OpTypeArray || each.op == Op::OpTypeRuntimeArray;
      if (each.op == Op::OpTypeTensorARM || (is_wrapper && handles_.contains(each.operands[0])) ||
          (each.op == Op::OpTypePointer && handles_.contains(each.operands[1])) ||
          (each.op == Op::OpVariable && handles_.contains(each.type))) {
        handles_.insert(each.result);
      }
    }
  }

  Result<Module> run() && {
    for (const Instruction& each : module_.instructions) TRY(lower(each));
    for (const auto& [helper, id] : helpers_) TRY(define(helper, id));
    return editor_.finish(std::move(out_));
  }

 private:
  Result<> lower(Instruction each) {
    if (declares_tensors(each)) return {};
    if (each.op == Op::OpDecorate && find_[each.operands[0]].op == Op::OpVariable &&
        handles_.contains(each.operands[0])) {
      const auto buffer = buffers_.find(each.operands[0]);
      if (buffer == buffers_.end()) return {};
      each.operands[0] = buffer->second.variable();
    } else if (each.op == Op::OpDecorate && handles_.contains(find_[each.operands[0]].type) &&
               !each.has(1, spv::Decoration::Restrict) && !each.has(1, spv::Decoration::Aliased)) {
      return {};  // What a parameter says of a resource's memory cannot be said of a number.
    } else if (handles_.contains(each.result)) {
      TRY(lower_declaration(each));
    } else if (each.op == Op::OpEntryPoint && module_.version >= spirv_version(1, 4)) {
      for (const auto& [variable, buffer] : buffers_) each.operands.push_back(buffer.variable());
    } else if (each.op == Op::OpControlBarrier || each.op == Op::OpMemoryBarrier) {
      each.operands.back() = also_for_buffers(each.operands.back());
    } else if (each.op == Op::OpTensorReadARM || each.op == Op::OpTensorWriteARM ||
               each.op == Op::OpTensorQuerySizeARM) {
      each = call_for(each);
    }
    out_.push_back(std::move(each));
    return {};
  }

  static bool declares_tensors(const Instruction& each) {
    if (each.op == Op::OpExtension) return each.text(0) == "SPV_ARM_tensors";
    return each.op == Op::OpCapability &&
           (each.has(0, spv::Capability::TensorsARM) ||
            each.has(0, spv::Capability::StorageTensorArrayDynamicIndexingARM) ||
            each.has(0, spv::Capability::StorageTensorArrayNonUniformIndexingARM));
  }

  Result<> lower_declaration(Instruction& each) {
    if (each.op == Op::OpTypeTensorARM) {
      if (each.operands.size() < 2) return unsupported("a tensor in the shader has no rank");
      const uint32_t number =
          find_[each.operands[1]].type;  // Already declared, unlike any of ours.
      if (!find_[number].has(0, 32)) return unsupported("a tensor's rank is not a 32-bit integer");
      each = {Op::OpTypeStruct, 0, each.result, {number}};
    } else if (each.op == Op::OpTypeRuntimeArray) {
      return unsupported("the shader has an array of tensors");
    } else if (each.op != Op::OpTypeArray && each.has(0, spv::StorageClass::UniformConstant)) {
      each.operands[0] = kPrivate;
    }
    if (buffers_.contains(each.result)) {
      const Instruction& tensor = find_.pointee_of(each.result);
      const uint32_t number = editor_.new_id();
      out_.push_back({Op::OpConstant, number_type(tensor), number, {each.result}});
      out_.push_back({Op::OpConstantComposite, tensor.result, editor_.new_id(), {number}});
      each.operands = {kPrivate, out_.back().result};
    }
    return {};
  }

  [[nodiscard]] uint32_t number_type(const Instruction& tensor) const {
    return find_[tensor.operands[1]].type;
  }

  // Barriers count tensors as image memory.
  uint32_t also_for_buffers(uint32_t semantics) {
    const uint32_t mask = find_.number(semantics).value_or(0);
    if ((mask & to_underlying(spv::MemorySemanticsMask::ImageMemory)) == 0) return semantics;
    return editor_.number(mask | to_underlying(spv::MemorySemanticsMask::UniformMemory));
  }

  Instruction call_for(const Instruction& access) {
    const bool writes = access.op == Op::OpTensorWriteARM;
    std::span<const uint32_t> rest = access.operands;
    const auto take = [&] { return std::exchange(rest, rest.subspan(1))[0]; };
    Words arguments = {take(), take()};
    if (writes) arguments.push_back(take());
    const uint32_t mask = rest.empty() ? 0 : take();
    const auto has = [&](TensorOperandsMask bit) { return (mask & to_underlying(bit)) != 0; };
    if (has(TensorOperandsMask::OutOfBoundsValueARM)) arguments.push_back(take());

    Helper helper = {access.op, {writes ? editor_.type(Op::OpTypeVoid) : access.type}};
    for (const uint32_t argument : arguments) helper.signature.push_back(find_[argument].type);
    helper.coherence.non_private = has(TensorOperandsMask::NonPrivateElementARM);
    if (!rest.empty()) helper.coherence.scope = take();
    uint32_t& function = helpers_[helper];
    if (function == 0) function = editor_.new_id();
    arguments.insert(arguments.begin(), function);
    return {Op::OpFunctionCall, helper.signature[0], writes ? editor_.new_id() : access.result,
            arguments};
  }

  Result<> define(const Helper& helper, uint32_t id) {
    editor_.begin_function(id, helper.signature);
    Words parameters;
    for (const uint32_t type : std::span(helper.signature).subspan(1)) {
      parameters.push_back(editor_.emit(Op::OpFunctionParameter, type));
    }
    const Instruction& tensor = find_[helper.signature[1]];
    const uint32_t merge = editor_.new_id();
    editor_.emit_label(editor_.new_id());
    Words cases = {editor_.emit(Op::OpCompositeExtract, number_type(tensor), {parameters[0], 0}),
                   merge};
    for (const auto& [variable, buffer] : buffers_) {
      if (&find_.pointee_of(variable) == &tensor)
        cases.append_range(Words{variable, editor_.new_id()});
    }
    editor_.emit_statement(Op::OpSelectionMerge, {merge, 0});
    editor_.emit_statement(Op::OpSwitch, cases);
    for (size_t i = 2; i < cases.size(); i += 2) {
      editor_.emit_label(cases[i + 1]);
      finish_block(TRY(emit_case(helper, buffers_.at(cases[i]), parameters)));
    }
    editor_.emit_label(merge);
    const bool writes = helper.op == Op::OpTensorWriteARM;
    finish_block(writes ? 0 : editor_.intern(Op::OpConstantNull, helper.signature[0], {}));
    editor_.emit_statement(Op::OpFunctionEnd);
    return {};
  }

  void finish_block(uint32_t result) {
    editor_.emit_statement(result == 0 ? Op::OpReturn : Op::OpReturnValue,
                           Words(result == 0 ? 0 : 1, result));
  }

  uint32_t converted(uint32_t value, const Instruction& type) {
    if (type.has(0, 32))
      return type.has(1, 0) ? value : editor_.emit(Op::OpBitcast, type.result, {value});
    return editor_.emit(type.has(1, 0) ? Op::OpUConvert : Op::OpSConvert, type.result, {value});
  }

  // Returns the function's result, or 0 if it has none.
  Result<uint32_t> emit_case(const Helper& helper, TensorAccess& buffer, const Words& parameters) {
    const Words& types = helper.signature;
    if (helper.op == Op::OpTensorQuerySizeARM) {
      uint32_t axis = parameters[1];
      if (!find_[types[2]].has(0, 32))
        axis = editor_.emit(Op::OpUConvert, editor_.uint_type(), {axis});
      return converted(buffer.size_along(axis), find_[types[0]]);
    }
    const bool writes = helper.op == Op::OpTensorWriteARM;
    const uint32_t element = find_[types[1]].operands[0];
    const Instruction& whole = find_[types[writes ? 3 : 0]];
    const bool is_array = whole.op == Op::OpTypeArray;
    const uint32_t count = is_array ? TRY(find_.number(whole.operands[1])) : 1;
    if (count > kMaxElementsAtOnce) {
      return unsupported("the shader moves {} elements of a tensor at once, past the limit of {}",
                         count, kMaxElementsAtOnce);
    }
    const auto positions = buffer.locate(parameters[1], find_[find_[types[2]].operands[0]], count);
    if (writes) {
      for (uint32_t i = 0; i < count; ++i) {
        const uint32_t value =
            is_array ? editor_.emit(Op::OpCompositeExtract, element, {parameters[2], i})
                     : parameters[2];
        buffer.store(positions[i], value, helper.coherence);
      }
      return 0;
    }
    const uint32_t outside =
        parameters.size() > 2 ? parameters[2] : editor_.intern(Op::OpConstantNull, element, {});
    Words values;
    for (const auto& position : positions)
      values.push_back(buffer.load(position, outside, helper.coherence));
    return is_array ? editor_.emit(Op::OpCompositeConstruct, whole.result, values) : values[0];
  }

  const Module& module_;
  Definitions find_;
  Editor editor_;
  std::map<uint32_t, TensorAccess> buffers_;  // By the id of the tensor's variable.
  std::set<uint32_t>
      handles_;  // Tensor types, arrays of and pointers to them, and their variables.
  std::map<Helper, uint32_t> helpers_;
  std::vector<Instruction> out_;
};

}  // namespace

Result<Module> lower_tensors(const Module& module, const std::map<uint32_t, TensorType>& tensors,
                             NarrowStorage storage) {
  Module lowered = TRY(Lowering(module, tensors, storage).run());
  if (const Result<> valid = validate(assemble(lowered)); !valid) {
    Failure failure =
        unsupported("the shader uses tensors in a way that cannot be done with buffers");
    failure.error().notes = {"after the rewrite, " + valid.error().message};
    return failure;
  }
  return lowered;
}

}  // namespace tosac::shader
