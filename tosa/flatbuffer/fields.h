#pragma once

#include <optional>
#include <vector>

#include "base/result.h"
#include "tosa/flatbuffer/table.h"
#include "tosa/tensor.h"

// Reads the tables that need no knowledge of the graph around them.
namespace tosac::flatbuffer {

// An entry of a block's tensor list or shape list.
struct Declaration {
  TensorType type;
  bool ranked = true;
  SharedBytes stored;                        // Still packed. Empty if there is no data.
  std::optional<std::string_view> variable;  // The name of the variable that it stands for.
};

Result<Declaration> read_tensor_declaration(Source& source, const Table& tensor);
Declaration read_shape_declaration(const Table& shape);

// The values of an operator's attributes, in the order of its row. `input_dtype` is that of its
// first input.
Result<std::vector<Tensor>> read_attributes(const OpInfo& row, const Table& op, DType input_dtype);

}  // namespace tosac::flatbuffer
