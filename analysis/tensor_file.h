#pragma once

#include <string_view>

#include "base/bytes.h"
#include "base/result.h"
#include "ethosu/executable.h"
#include "tosa/tensor.h"

// A user's file as the value of a model's input. An error says what to do to the file.
namespace tosac {

struct TensorFile {
  SharedBytes bytes;
  bool is_raw = false;  // Only elements, as the C API takes them. Otherwise it is a .npy file.
};

// Raw data has no mark, so only a name that ends in .bin or .raw tells it from a wrong file.
bool is_raw_tensor(std::string_view path, Bytes file);

// The result has `type`, with a size for each unknown dimension. For `is_unsigned`, see
// to_tensor().
Result<Tensor> read_tensor(const TensorFile& file, const TensorType& type, bool is_unsigned);

// An Ethos-U's port has neither a rank nor a sign.
Result<SharedBytes> read_npu_tensor(const TensorFile& file, const ethosu::IoTensor& port);

}  // namespace tosac
