// Shape functions of the elementwise operators.

#include "tosa/inference.h"
#include "tosa/shape_functions.h"

namespace tosac {
namespace {

void check_rescale_side(Inference& node, Arg zero_point, Arg is_unsigned) {
  const DType type = node.type(zero_point).dtype;
  if (!node.flag(is_unsigned)) return node.require_zero_point(zero_point);
  const DType in = node.input_type().dtype;
  const DType out = node.result_type().dtype;
  node.require(size_bytes(in) <= 2 && size_bytes(out) <= 2,
               "{} needs 8-bit or 16-bit types on both sides, not {} to {}", is_unsigned, in, out);
  if (type == DType::Int16 && node.is_constant(zero_point)) {
    const int64_t value = node.integer(zero_point) & 0xFFFF;
    node.require(value == 0 || value == 32768, "{} is {}, but must be 0 or 32768 for uint16",
                 zero_point, value);
  }
}

}  // namespace

void infer_broadcast(Inference& node) {
  Shape output = node.input_type().shape;
  const OpInfo& row = info(node.op());
  for (const Operand& operand : row.operands.subspan(row.attribute_count() + 1)) {
    if (operand.kind != Kind::Tensor) continue;
    const Shape& other = node.shape(operand.arg);
    if (!node.require(other.size() == output.size(), "{} is {}, but must have the rank of {}",
                      operand.arg, to_string(other), to_string(output))) {
      return;
    }
    const Shape before = output;
    bool broadcasts = true;
    for (size_t axis = 0; axis < other.size(); ++axis) {
      if (other[axis] == 1) continue;
      broadcasts &= output[axis] == 1 || same_size(output[axis], other[axis]);
      output[axis] = output[axis] == 1 ? other[axis] : known_size(output[axis], other[axis]);
    }
    node.require(broadcasts, "{} is {}, which does not broadcast with {}", operand.arg,
                 to_string(other), to_string(before));
  }
  node.add_result(output);
}

void infer_clamp(Inference& node) {
  const double low = node.constant(Arg::MinVal).real(0);
  const double high = node.constant(Arg::MaxVal).real(0);
  node.require(low <= high, "min_val {} and max_val {} must be numbers, in that order", low, high);
  infer_broadcast(node);
}

void infer_negate(Inference& node) {
  node.require_zero_point(Arg::Input1Zp);
  node.require_zero_point(Arg::OutputZp);
  infer_broadcast(node);
}

void infer_table(Inference& node) {
  const TensorType& table = node.type(Arg::Table);
  const int64_t length = table.dtype == DType::Int8 ? 256 : 513;
  node.require(same_size(table.shape[0], length), "table is {}, but must have {} entries", table,
               length);
  infer_broadcast(node);
}

void infer_rescale(Inference& node) {
  const TensorType& input = node.input_type();
  check_rescale_side(node, Arg::InputZp, Arg::InputUnsigned);
  check_rescale_side(node, Arg::OutputZp, Arg::OutputUnsigned);
  node.require(!node.flag(Arg::InputUnsigned) || !node.flag(Arg::OutputUnsigned),
               "input_unsigned and output_unsigned must not both be set");

  const bool scale32 = node.flag(Arg::Scale32);
  const DType multiplier = scale32 ? DType::Int32 : DType::Int16;
  node.require(node.type(Arg::Multiplier).dtype == multiplier,
               "multiplier is {}, but must be {} when scale32 is {}", node.type(Arg::Multiplier),
               multiplier, scale32);
  node.require(!scale32 || input.dtype != DType::Int48, "scale32 must not be set for int48 input");
  node.require(scale32 || node.choice<RoundingMode>(Arg::RoundingMode) != RoundingMode::Double,
               "double rounding needs scale32");

  const bool per_channel = node.flag(Arg::PerChannel);
  if (node.require(!per_channel || input.rank() > 0, "per_channel needs a rank of at least 1")) {
    const int64_t channels = per_channel ? input.shape.back() : 1;
    for (const Arg arg : {Arg::Multiplier, Arg::Shift}) {
      node.require(same_size(node.shape(arg)[0], channels),
                   "{} has {} values, but must have {} when per_channel is {}", arg,
                   node.shape(arg)[0], channels, per_channel);
    }
  }
  node.add_result(input.shape);
}

}  // namespace tosac
