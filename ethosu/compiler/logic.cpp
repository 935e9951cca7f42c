#include "ethosu/compiler/recipes.h"

namespace tosac::ethosu::compiler {
namespace {

using enum ElementwiseMode;

Result<> with_scalar(Builder& builder, ElementwiseMode mode, const View& input, int64_t value,
                     const View& target, const Epilogue& epilogue = {}) {
  const View scalar = builder.scalar(input.dtype, value, input.rank());
  return builder.elementwise(mode, {input}, Input{scalar}, target, epilogue);
}

Result<> cast(Builder& builder, const NodeView& node, const View& input, const View& target) {
  if (node.input_type().dtype == DType::Bool) return mask_to_bit(builder, input, target);
  if (target.dtype == DType::Bool) return to_mask(builder, input, target);
  const bool narrows = size_bytes(target.dtype) < size_bytes(input.dtype);
  return with_scalar(builder, Add, input, 0, target, {.activation = {.wraps = narrows}});
}

Result<> select(Builder& builder, std::span<const Input> inputs, const View& target) {
  View mask = inputs[0].view;
  if (size_bytes(target.dtype) > 1) {
    const View narrow = std::exchange(mask, builder.allocate({target.dtype, mask.shape}));
    TRY(with_scalar(builder, Add, narrow, 0, mask));
  }
  const auto is_zero = [&](const Input& input) {
    const std::optional<Tensor> known = builder.contents(input.view);
    return known && known->is_splat() && known->integer(0) == 0;
  };
  if (is_zero(inputs[2])) return builder.elementwise(And, inputs[1], Input{mask}, target);
  if (is_zero(inputs[1])) return builder.elementwise(AndNot, inputs[2], Input{mask}, target);
  const View chosen = TRY(builder.computed(And, inputs[1].view, mask));
  const View others = TRY(builder.computed(AndNot, inputs[2].view, mask));
  return builder.elementwise(Or, {chosen}, Input{others}, target);
}

}  // namespace

Result<> to_mask(Builder& builder, const View& input, const View& target) {
  return with_scalar(builder, NotEqual, input, 0, target);
}

Result<> mask_to_bit(Builder& builder, const View& mask, const View& target) {
  return with_scalar(builder, And, mask, 1, target);
}

std::optional<Result<>> lower_logic(Builder& builder, const NodeView& node,
                                    std::span<const Input> inputs, const View& target) {
  const auto binary = [&](ElementwiseMode mode, const Epilogue& epilogue = {}) {
    return builder.elementwise(mode, inputs[0], inputs[1], target, epilogue);
  };
  switch (node.op()) {
    case Op::Equal: return binary(Equal);
    case Op::Greater: return binary(Greater);
    case Op::GreaterEqual: return binary(GreaterEqual);
    case Op::BitwiseAnd:
    case Op::LogicalAnd: return binary(And);
    case Op::BitwiseOr:
    case Op::LogicalOr: return binary(Or);
    case Op::BitwiseXor:
    case Op::LogicalXor: return binary(Xor);
    case Op::BitwiseNot:
    case Op::LogicalNot: return builder.elementwise(Not, inputs[0], {}, target);
    case Op::Intdiv: return binary(Div);
    case Op::LogicalLeftShift: return binary(Shl, {.activation = {.wraps = true}});
    case Op::LogicalRightShift:
      return binary(Lsr, {.rounding = Rounding::Double, .activation = {.wraps = true}});
    case Op::ArithmeticRightShift:
      return binary(
          Shr, {.rounding = node.flag(Arg::Round) ? Rounding::Natural : Rounding::TowardLower});
    case Op::Cast: return cast(builder, node, inputs[0].view, target);
    case Op::Select: return select(builder, inputs, target);
    default: return std::nullopt;
  }
}

}  // namespace tosac::ethosu::compiler
