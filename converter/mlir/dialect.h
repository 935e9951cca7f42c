#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "converter/mlir/syntax.h"
#include "tosa/op_table.h"

// How MLIR spells TOSA's operators, types and enumerators.
namespace tosac::mlir {

struct Element {
  std::string_view name;
  DType dtype;
  int bits = info(dtype).bits;  // In the file, where a wider type than `dtype` is narrowed.
  bool is_unsigned = false;

  [[nodiscard]] bool is_narrowed() const { return bits > info(dtype).bits; }
};

const Element* find_element(std::string_view name);
const Element& element_for(DType dtype);
// Of a tensor or a shape. It fails for a type that TOSA 1.0 lacks.
Result<Element> element_of(const Type& type);
std::string type_text(const TensorType& type);

const OpInfo* find_op(std::string_view name);
std::string op_name(Op op);
// Whether this operation of another dialect gives its operand unchanged, under another type.
bool only_retypes(std::string_view name);

// Of a NanMode, ResizeMode or RoundingMode: "nan_mode" in #tosa.nan_mode<IGNORE>.
std::string_view enum_name(Kind kind);

// Says what an operation that find_op() lacks belongs to.
Failure refuse_operation(std::string_view name);
Failure refuse_old_dialect(std::string_view evidence);

}  // namespace tosac::mlir
