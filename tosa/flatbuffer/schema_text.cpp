#include "tosa/flatbuffer/schema_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "tosa/flatbuffer/schema.h"

namespace tosac::flatbuffer {
namespace {

using Texts = std::vector<std::string>;

template <typename Position>
std::string field(Position position, std::string_view declaration, std::string_view more = "") {
  return fmt::format("{} (id: {}{});", declaration, static_cast<int>(position), more);
}

template <typename Position>
std::string blob(Position position, std::string_view name) {
  return field(position, fmt::format("{}: [ubyte]", name), ", force_align: 8");
}

std::string table(std::string_view name, const Texts& fields) {
  return fmt::format("table {} {{ {} }}\n", name, fmt::join(fields, " "));
}

template <typename Names>
std::string enumeration(std::string_view name, const Names& from_one) {
  return fmt::format("enum {}: uint32 {{ UNKNOWN, {} }}\n", name, fmt::join(from_one, ", "));
}

std::string upper_case(std::string_view name) {
  std::string text(name);
  std::ranges::transform(text, text.begin(), [](char c) { return std::toupper(c); });
  return text;
}

// "AVG_POOL2D" gives "AvgPool2dAttribute".
std::string attribute_table_name(std::string_view op_name) {
  constexpr std::string_view kIrregular[] = {"ArgMax", "ArgMin", "FFT", "RFFT", "IntDiv", "MatMul"};
  std::string name;
  for (size_t i = 0; i < op_name.size(); ++i) {
    const bool starts_word = i == 0 || op_name[i - 1] == '_';
    if (op_name[i] != '_') name += starts_word ? op_name[i] : std::tolower(op_name[i]);
  }
  for (const std::string_view start : kIrregular) {
    if (op_name.starts_with(upper_case(start))) name.replace(0, start.size(), start);
  }
  return name + "Attribute";
}

std::string attribute_field(const Operand& operand) {
  const auto typed = [&](std::string_view type) {
    return field(operand.field, fmt::format("{}: {}", operand.arg, type));
  };
  if (operand.kind == Kind::Element) return blob(operand.field, format_as(operand.arg));
  if (operand.arg == Arg::ImplementationAttrs) return typed("[ubyte]");
  if (operand.kind == Kind::String) return typed("string");
  if (operand.kind == Kind::Int) return typed("int32");
  if (operand.kind == Kind::Ints) return typed("[int32]");
  if (operand.kind == Kind::Bool) return typed("bool");
  if (operand.kind == Kind::AccType) return typed("DType");
  if (operand.kind == Kind::NanMode) return typed("NanPropagationMode");
  return typed(operand.kind == Kind::ResizeMode ? "ResizeMode" : "RoundingMode");
}

Texts attribute_fields(const OpInfo& row) {
  if (row.op == Op::CondIf) return {"then_graph: string; else_graph: string;"};
  if (row.op == Op::WhileLoop) return {"cond_graph: string; body_graph: string;"};
  if (row.op == Op::Cast) return {field(CastField::InputUnsigned, "input_unsigned: bool")};
  Texts fields;
  for (const Operand& operand : row.operands) {
    if (operand.field >= 0) fields.push_back(attribute_field(operand));
  }
  return fields;
}

std::string operators_text() {
  std::string text;
  Texts names;
  Texts tables;
  const auto add = [&](std::string_view name, const Texts& fields) {
    names.emplace_back(name);
    text += table(tables.emplace_back(attribute_table_name(name)), fields);
  };
  for (const OpInfo& row : all_ops()) add(row.name, attribute_fields(row));
  for (const std::string_view name : later_op_names()) {
    add(name, {"axis: int32; nan_mode: NanPropagationMode; acc_type: DType; block_size: BlockSize; "
               "allow_broadcast: bool;"});
  }
  return text + enumeration("Op", names) +
         fmt::format("union Attribute {{ {} }}\n", fmt::join(tables, ", "));
}

std::string enumerations_text() {
  Texts types;
  for (uint32_t number = 1; const Result<DType> type = dtype_from_number(number); ++number) {
    types.push_back(upper_case(format_as(*type)));
  }
  for (const std::string_view name : later_type_names()) types.push_back(upper_case(name));
  return enumeration("DType", types) +
         enumeration("NanPropagationMode", enumerator_names(Kind::NanMode)) +
         enumeration("ResizeMode", enumerator_names(Kind::ResizeMode)) +
         enumeration("RoundingMode", enumerator_names(Kind::RoundingMode)) +
         "enum BlockSize: uint32 { UNKNOWN, BLOCK_SIZE_1, BLOCK_SIZE_32 = 32 }\n"
         "enum BlockShape: uint32 { UNKNOWN, BLOCK_SHAPE_32 = 32 }\n";
}

std::string block_text() {
  return table(
             "TosaTensor",
             {field(TensorField::Name, "name: string"), field(TensorField::Shape, "shape: [int32]"),
              field(TensorField::Type, "type: DType"), blob(TensorField::Data, "data"),
              field(TensorField::Variable, "variable: bool"),
              field(TensorField::Unranked, "is_unranked: bool"),
              field(TensorField::VariableName, "variable_name: string"),
              field(TensorField::Offset, "offset: ulong"), field(TensorField::Size, "size: ulong"),
              field(TensorField::ScaleType, "scale_type: DType"),
              blob(TensorField::ScaleData, "scale_data"),
              field(TensorField::BlockShape, "block_shape: BlockShape"),
              field(TensorField::ScaleOffset, "scale_offset: ulong"),
              field(TensorField::ScaleSize, "scale_size: ulong")}) +
         table("TosaShape",
               {field(ShapeField::Name, "name: string"), field(ShapeField::Rank, "rank: uint32"),
                blob(ShapeField::Data, "data")}) +
         table("OpLocation", {field(LocationField::Text, "text: string")}) +
         table("TosaOperator", {field(OperatorField::Op, "op: Op"),
                                field(OperatorField::Attribute, "attribute: Attribute"),
                                field(OperatorField::Inputs, "inputs: [string]"),
                                field(OperatorField::Outputs, "outputs: [string]"),
                                field(OperatorField::Location, "location: OpLocation")}) +
         table("TosaBasicBlock", {field(BlockField::Name, "name: string"),
                                  field(BlockField::Operators, "operators: [TosaOperator]"),
                                  field(BlockField::Tensors, "tensors: [TosaTensor]"),
                                  field(BlockField::Inputs, "inputs: [string]"),
                                  field(BlockField::Outputs, "outputs: [string]"),
                                  field(BlockField::Shapes, "shapes: [TosaShape]")});
}

std::string root_text() {
  return table("Version", {field(VersionField::Major, "_major: int32 = -1"),
                           field(VersionField::Minor, "_minor: int32 = -1"),
                           field(VersionField::Patch, "_patch: int32 = -1"),
                           field(VersionField::Draft, "_draft: bool = true")}) +
         table("SoftwareVersion",
               {"_major: int32 = -1; _minor: int32 = -1; _micro: int32 = -1; _modifier: string;"}) +
         table("Compatibility",
               {field(CompatibilityField::MinReaderVersion, "min_reader_version: SoftwareVersion"),
                field(CompatibilityField::Features, "features: uint64")}) +
         table("TosaRegion", {field(RegionField::Name, "name: string"),
                              field(RegionField::Blocks, "blocks: [TosaBasicBlock]")}) +
         table("TosaGraph", {field(GraphField::Version, "version: Version"),
                             field(GraphField::Regions, "regions: [TosaRegion]"),
                             field(GraphField::WriterVersion, "software_version: SoftwareVersion"),
                             field(GraphField::Compatibility, "compatibility: Compatibility")}) +
         fmt::format("root_type TosaGraph; file_identifier \"{}\";\n", kIdentifier);
}

}  // namespace

std::string schema_text() {
  return enumerations_text() + operators_text() + block_text() + root_text();
}

}  // namespace tosac::flatbuffer
