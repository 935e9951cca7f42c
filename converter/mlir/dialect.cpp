#include "converter/mlir/dialect.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/text.h"
#include "tosa/flatbuffer/schema.h"

namespace tosac::mlir {
namespace {

using enum DType;

// The first of each type is the one that is printed. "u8" is the storage of a quantised type.
// clang-format off
constexpr Element kElements[] = {
    {"i1", Bool}, {"i4", Int4}, {"i8", Int8}, {"i16", Int16}, {"i32", Int32}, {"i48", Int48},
    {"f16", Fp16}, {"bf16", Bf16}, {"f32", Fp32}, {"f8E4M3FN", Fp8E4M3}, {"f8E5M2", Fp8E5M2},
    {"index", DType::Shape},
    {"si4", Int4}, {"si8", Int8}, {"si16", Int16}, {"si32", Int32}, {"si48", Int48},
    {"ui8", Int8, 8, true}, {"ui16", Int16, 16, true}, {"ui32", Int32, 32, true},
    {"u8", Int8, 8, true}, {"u16", Int16, 16, true}, {"u32", Int32, 32, true},
    {"i64", Int32, 64}, {"si64", Int32, 64}, {"f64", Fp32, 64}};
constexpr std::string_view kOldOperations[] = {
    "func", "tosa.div", "tosa.fully_connected", "tosa.int_div", "tosa.reduce_prod", "tosa.reluN",
    "tosa.variable.read", "tosa.variable.write"};
// clang-format on

std::string spelling_of(std::string_view specification_name) {
  std::string name = "tosa.";
  for (const char c : specification_name) name += static_cast<char>(std::tolower(c));
  return name;
}

}  // namespace

const Element* find_element(std::string_view name) {
  const Element* found = std::ranges::find(kElements, name, &Element::name);
  return found == std::end(kElements) ? nullptr : found;
}

const Element& element_for(DType dtype) {
  return *std::ranges::find(kElements, dtype, &Element::dtype);
}

Result<Element> element_of(const Type& type) {
  if (type.kind == Type::Other || type.kind == Type::Scalar) {
    return unsupported("{} is not a type of TOSA, which has plain tensors and shapes",
                       quote(type.text));
  }
  const Element* element = find_element(type.element);
  if (element == nullptr) {
    return unsupported("the element type {} is not in TOSA 1.0", quote(type.element));
  }
  if (element->dtype == DType::Shape && type.kind != Type::ShapeValue) {
    return Element{element->name, Int32, 64};
  }
  return *element;
}

std::string type_text(const TensorType& type) {
  std::string text = "tensor<";
  for (const int64_t size : type.shape) text += size == kUnknown ? "?x" : fmt::format("{}x", size);
  return fmt::format("{}{}>", text, element_for(type.dtype).name);
}

const OpInfo* find_op(std::string_view name) {
  static const auto kRows = [] {
    std::map<std::string, const OpInfo*, std::less<>> rows;
    for (const OpInfo& row : all_ops()) rows[op_name(row.op)] = &row;
    return rows;
  }();
  const auto found = kRows.find(name);
  return found == kRows.end() ? nullptr : found->second;
}

std::string op_name(Op op) { return spelling_of(info(op).name); }

bool only_retypes(std::string_view name) {
  return name == "tensor.cast" || name == "quant.scast" ||
         name == "builtin.unrealized_conversion_cast";
}

std::string_view enum_name(Kind kind) {
  if (kind == Kind::NanMode) return "nan_mode";
  return kind == Kind::ResizeMode ? "resize_mode" : "rounding_mode";
}

Failure refuse_operation(std::string_view name) {
  if (std::ranges::contains(kOldOperations, name)) {
    return refuse_old_dialect(fmt::format("it has {}", quote(name)));
  }
  if (std::ranges::contains(flatbuffer::later_op_names(), name, spelling_of)) {
    return unsupported("{} belongs to TOSA 1.1, and only 1.0 is supported", quote(name));
  }
  Failure failure = unsupported("{} is not an operator of TOSA 1.0", quote(name));
  if (name.starts_with("tfl.")) {
    failure.error().notes.emplace_back(
        "tosa-converter-for-tflite leaves a LiteRT operator as it is if it cannot convert it");
  }
  return failure;
}

Failure refuse_old_dialect(std::string_view evidence) {
  Failure failure =
      unsupported("this is the TOSA dialect from before 1.0, which is not read: {}", evidence);
  failure.error().notes.emplace_back(
      "convert the original model again with MLIR 21 or later; for LiteRT, run: "
      "tosa-converter-for-tflite model.tflite --text -o model.mlir");
  return failure;
}

}  // namespace tosac::mlir
