#include "shader/tensor_access.h"

namespace tosac::shader {
namespace {

using spv::Op;
using std::to_underlying;

constexpr uint32_t kStorageBuffer = to_underlying(spv::StorageClass::StorageBuffer);

void append_coherence(Words& operands, const Coherence& coherence, spv::MemoryAccessMask scoped) {
  if (!coherence.non_private && !coherence.scope) return;
  operands.push_back(to_underlying(spv::MemoryAccessMask::NonPrivatePointer) |
                     (coherence.scope ? to_underlying(scoped) : 0));
  if (coherence.scope) operands.push_back(*coherence.scope);
}

}  // namespace

TensorAccess::TensorAccess(Editor& editor, const Instruction& element, TensorType type,
                           NarrowStorage storage, bool vulkan_memory_model)
    : editor_(editor),
      element_(element.result),
      is_bool_(element.op == Op::OpTypeBool),
      type_(std::move(type)),
      // In that model the device scope is a further feature.
      atomic_scope_(vulkan_memory_model ? spv::Scope::QueueFamily : spv::Scope::Device) {
  if (type_.shape.empty()) type_.shape = {1};
  const uint32_t size = size_bytes(type_.dtype);
  if (size == 1 && storage.bits8 && !is_bool_) {
    editor.require(spv::Capability::StorageBuffer8BitAccess);
    editor.require("SPV_KHR_8bit_storage", spirv_version(1, 5));
  } else if (size == 2 && storage.bits16) {
    editor.require(spv::Capability::StorageBuffer16BitAccess);
    editor.require("SPV_KHR_16bit_storage", spirv_version(1, 3));
  } else if (size < 4) {
    per_word_ = 4 / size;
  }
  editor.require("SPV_KHR_storage_buffer_storage_class", spirv_version(1, 3));
  stored_ = per_word_ > 1 ? editor.uint_type() : element_;
  const uint32_t array = editor.declare(Op::OpTypeRuntimeArray, 0, {stored_});
  const uint32_t block = editor.declare(Op::OpTypeStruct, 0, {array});
  editor.decorate(Op::OpDecorate,
                  {array, to_underlying(spv::Decoration::ArrayStride), size * per_word_});
  editor.decorate(Op::OpDecorate, {block, to_underlying(spv::Decoration::Block)});
  editor.decorate(Op::OpMemberDecorate, {block, 0, to_underlying(spv::Decoration::Offset), 0});
  variable_ = editor.declare(
      Op::OpVariable, editor.type(Op::OpTypePointer, {kStorageBuffer, block}), {kStorageBuffer});
}

std::vector<TensorAccess::Position> TensorAccess::locate(uint32_t coordinates,
                                                         const Instruction& coordinate_type,
                                                         uint32_t count) {
  const uint32_t width = coordinate_type.operands[0];
  uint32_t offset = editor_.number(0);
  uint32_t inside = editor_.intern(Op::OpConstantTrue, editor_.bool_type(), {});
  uint32_t index = 0;
  for (uint32_t axis = 0; axis < type_.shape.size(); ++axis) {
    const auto size = static_cast<uint32_t>(type_.shape[axis]);
    const uint32_t given =
        editor_.emit(Op::OpCompositeExtract, coordinate_type.result, {coordinates, axis});
    index = width == 32 ? given : editor_.emit(Op::OpUConvert, editor_.uint_type(), {given});
    const uint32_t fits =
        width == 64 ? logical_op(Op::OpULessThan, given,
                                 editor_.intern(Op::OpConstant, coordinate_type.result, {size, 0}))
                    : logical_op(Op::OpULessThan, index, editor_.number(size));
    inside = logical_op(Op::OpLogicalAnd, inside, fits);
    offset = unsigned_op(Op::OpIAdd, unsigned_op(Op::OpIMul, offset, editor_.number(size)), index);
  }
  std::vector<Position> positions = {{offset, inside}};
  for (uint32_t i = 1; i < count; ++i) {
    const uint32_t room = editor_.number(std::max<int64_t>(type_.shape.back() - i, 0));
    const uint32_t fits = logical_op(Op::OpULessThan, index, room);
    positions.push_back({unsigned_op(Op::OpIAdd, offset, editor_.number(i)),
                         logical_op(Op::OpLogicalAnd, inside, fits)});
  }
  return positions;
}

uint32_t TensorAccess::pointer_to(uint32_t offset) {
  const uint32_t index = unsigned_op(Op::OpUDiv, offset, editor_.number(per_word_));
  return editor_.emit(Op::OpAccessChain, editor_.type(Op::OpTypePointer, {kStorageBuffer, stored_}),
                      {variable_, editor_.number(0), index});
}

uint32_t TensorAccess::lane_of(uint32_t offset) {
  return unsigned_op(Op::OpUMod, offset, editor_.number(per_word_));
}

// Going through a vector needs no integer type of the element's width, which a device may lack.
uint32_t TensorAccess::lanes_type() {
  return editor_.type(Op::OpTypeVector, {element_, per_word_});
}

uint32_t TensorAccess::unpack(uint32_t word, uint32_t offset) {
  const uint32_t lane = lane_of(offset);
  if (!is_bool_) {
    const uint32_t lanes = editor_.emit(Op::OpBitcast, lanes_type(), {word});
    return editor_.emit(Op::OpVectorExtractDynamic, element_, {lanes, lane});
  }
  const uint32_t shift = unsigned_op(Op::OpIMul, lane, editor_.number(8));
  const uint32_t byte =
      editor_.emit(Op::OpBitFieldUExtract, stored_, {word, shift, editor_.number(8)});
  return logical_op(Op::OpINotEqual, byte, editor_.number(0));
}

uint32_t TensorAccess::load(Position position, uint32_t outside_value, const Coherence& coherence) {
  const uint32_t offset = editor_.emit(Op::OpSelect, editor_.uint_type(),
                                       {position.inside, position.offset, editor_.number(0)});
  Words operands = {pointer_to(offset)};
  append_coherence(operands, coherence, spv::MemoryAccessMask::MakePointerVisible);
  uint32_t value = editor_.emit(Op::OpLoad, stored_, operands);
  if (per_word_ > 1) value = unpack(value, offset);
  return editor_.emit(Op::OpSelect, element_, {position.inside, value, outside_value});
}

// Other invocations may be writing the rest of the word.
void TensorAccess::store_in_word(uint32_t offset, uint32_t value) {
  const uint32_t bits = 32 / per_word_;
  uint32_t word = 0;
  if (is_bool_) {
    word =
        editor_.emit(Op::OpSelect, stored_, {value, editor_.number(0x01010101), editor_.number(0)});
  } else {
    const uint32_t lanes =
        editor_.emit(Op::OpCompositeConstruct, lanes_type(), Words(per_word_, value));
    word = editor_.emit(Op::OpBitcast, stored_, {lanes});
  }
  const uint32_t shift = unsigned_op(Op::OpIMul, lane_of(offset), editor_.number(bits));
  const uint32_t mask =
      unsigned_op(Op::OpShiftLeftLogical, editor_.number((1U << bits) - 1), shift);
  const uint32_t pointer = pointer_to(offset);
  const auto update = [&](Op op, uint32_t operand) {
    editor_.emit(
        op, stored_,
        {pointer, editor_.number(to_underlying(atomic_scope_)), editor_.number(0), operand});
  };
  update(Op::OpAtomicAnd, editor_.emit(Op::OpNot, stored_, {mask}));
  update(Op::OpAtomicOr, unsigned_op(Op::OpBitwiseAnd, word, mask));
}

void TensorAccess::store(Position position, uint32_t value, const Coherence& coherence) {
  const uint32_t inside = editor_.new_id();
  const uint32_t after = editor_.new_id();
  editor_.emit_statement(Op::OpSelectionMerge, {after, 0});
  editor_.emit_statement(Op::OpBranchConditional, {position.inside, inside, after});
  editor_.emit_label(inside);
  if (per_word_ > 1) {
    store_in_word(position.offset, value);
  } else {
    Words operands = {pointer_to(position.offset), value};
    append_coherence(operands, coherence, spv::MemoryAccessMask::MakePointerAvailable);
    editor_.emit_statement(Op::OpStore, operands);
  }
  editor_.emit_statement(Op::OpBranch, {after});
  editor_.emit_label(after);
}

uint32_t TensorAccess::size_along(uint32_t axis) {
  uint32_t size = editor_.number(0);
  for (uint32_t i = 0; i < type_.shape.size(); ++i) {
    const uint32_t matches = logical_op(Op::OpIEqual, axis, editor_.number(i));
    size = editor_.emit(Op::OpSelect, editor_.uint_type(),
                        {matches, editor_.number(type_.shape[i]), size});
  }
  return size;
}

}  // namespace tosac::shader
