#include "tosa/flatbuffer/fields.h"

#include "tosa/declared_rank.h"

namespace tosac::flatbuffer {
namespace {

Tensor vector_of(DType dtype, SharedBytes elements) {
  const auto count = static_cast<int64_t>(elements.size() / size_bytes(dtype));
  return {TensorType{dtype, {count}}, std::move(elements)};
}

Result<Tensor> read_acc_type(uint32_t number) {
  const DType dtype = TRY(dtype_from_number(number));
  for (const AccType type : {AccType::Int32, AccType::Fp16, AccType::Fp32, AccType::Int48}) {
    if (dtype_of(type) == dtype) return enum_attribute(type);
  }
  return malformed("is {}, but must be int32, int48, fp16 or fp32", dtype);
}

Result<Tensor> read_attribute(const Operand& operand, const Table& table, DType input_dtype) {
  const Field field = operand.field;
  if (operand.kind == Kind::Bool) return bool_attribute(table.flag(field));
  if (operand.kind == Kind::String) return vector_of(DType::Int8, table.bytes(field));
  if (operand.kind == Kind::Ints) return vector_of(DType::Int32, table.bytes(field, 4));
  if (operand.kind == Kind::Element) return unpack({input_dtype, {}}, table.bytes(field));
  const auto number = table.scalar<int32_t>(field);
  if (operand.kind == Kind::AccType) return read_acc_type(number);
  // It means nothing for integers, so some writers leave it out.
  if (operand.kind == Kind::NanMode && number == 0 && !is_float(input_dtype)) {
    return enum_attribute(NanMode::Propagate);
  }
  return int_attribute(number);
}

}  // namespace

Result<Declaration> read_tensor_declaration(Source& source, const Table& tensor) {
  if (tensor.scalar<uint32_t>(TensorField::ScaleType) != 0 ||
      tensor.scalar<uint32_t>(TensorField::BlockShape) != 0 ||
      tensor.bytes(TensorField::ScaleData).size() != 0) {
    return unsupported("block scaling belongs to TOSA 1.1, and only 1.0 is supported");
  }
  const DType dtype = TRY(dtype_from_number(tensor.scalar<uint32_t>(TensorField::Type)));
  const Tensor shape = vector_of(DType::Int32, tensor.bytes(TensorField::Shape, 4));
  if (shape.type.shape[0] > kMaxDeclaredRank) {
    return unsupported("has rank {}, past the limit of {} for TOSA level 8K", shape.type.shape[0],
                       kMaxRank);
  }
  Declaration declaration{.type = TensorType{dtype, shape.integers()},
                          .ranked = !tensor.flag(TensorField::Unranked),
                          .stored = tensor.bytes(TensorField::Data)};
  // An offset of 0 or 1 means that the data is inside the flatbuffer.
  if (const auto offset = tensor.scalar<uint64_t>(TensorField::Offset); offset > 1) {
    declaration.stored = TRY(source.outside(offset, tensor.scalar<uint64_t>(TensorField::Size)));
  }
  if (tensor.flag(TensorField::Variable)) {
    const std::string_view name = tensor.string(TensorField::VariableName);
    declaration.variable = name.empty() ? tensor.string(TensorField::Name) : name;
  }
  return declaration;
}

Declaration read_shape_declaration(const Table& shape) {
  return {.type = TensorType{DType::Shape, {shape.scalar<uint32_t>(ShapeField::Rank)}},
          .stored = shape.bytes(ShapeField::Data)};
}

Result<std::vector<Tensor>> read_attributes(const OpInfo& row, const Table& op, DType input_dtype) {
  const Table table = op.table(OperatorField::Attribute);
  const auto tag = op.scalar<uint8_t>(OperatorField::AttributeType);
  const bool is_own = tag == static_cast<uint8_t>(row.op);
  if ((row.attribute_count() > 0 || row.region_count > 0) && !(table && is_own)) {
    return malformed("its attributes are missing, or are those of another operator");
  }
  if (row.op == Op::Cast && is_own && table.flag(CastField::InputUnsigned)) {
    return unsupported("input_unsigned belongs to TOSA 1.1, and only 1.0 is supported");
  }
  std::vector<Tensor> values;
  for (const Operand& operand : row.operands.first(row.attribute_count())) {
    values.push_back(
        TRY(within(format_as(operand.arg), read_attribute(operand, table, input_dtype))));
  }
  return values;
}

}  // namespace tosac::flatbuffer
