#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "converter/mlir/syntax.h"
#include "tosa/op_table.h"
#include "tosa/tensor.h"

namespace tosac::mlir {

// The values of an operator's attributes, in the order of its row. `input_dtype` is that of its
// first input. An attribute that the row lacks is refused if it may change the result, and is
// otherwise skipped: with a warning, unless its name is in some dialect's namespace.
Result<std::vector<Tensor>> read_attributes(const Module& module, const Operation& op,
                                            const OpInfo& row, DType input_dtype,
                                            std::vector<std::string>& warnings);

}  // namespace tosac::mlir
