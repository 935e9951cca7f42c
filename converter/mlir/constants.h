#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.h"
#include "converter/mlir/dialect.h"
#include "converter/mlir/syntax.h"
#include "tosa/tensor.h"

namespace tosac::mlir {

// The element that a Number token, or true or false, stands for, as Tensor::integer() gives it.
Result<int64_t> parse_element(std::string_view token, const Element& element);

// Decodes dense<...> or dense_resource<...>, whose type is `element` with the static `shape`.
// Failures have their position.
Result<Tensor> decode_constant(const Module& module, const Attribute& attribute,
                               const Element& element, const Shape& shape);

}  // namespace tosac::mlir
