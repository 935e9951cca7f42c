#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "tosa/tensor.h"

namespace tosac {

// An array of NumPy's .npy format, made row-major and little-endian.
struct NpyArray {
  char kind = 'i';  // NumPy's letter: b, i, u, f, c or V.
  int item_bytes = 1;
  Shape shape;
  SharedBytes data;
};

std::string format_as(const NpyArray& array);  // "float32[1,3]"

// Formats 1 to 3, in either order and either endianness.
Result<NpyArray> read_npy(const SharedBytes& file);

// Never converts a number: the array must hold `dtype` as write_npy() does, or as raw bits for the
// types that NumPy lacks. An unsigned array is taken if it `is_unsigned` to the model too, or if no
// value would turn negative.
Result<Tensor> to_tensor(const NpyArray& array, DType dtype, bool is_unsigned);

// How to make an array of NumPy's `given_kind` one of `dtype`.
std::string dtype_remedy(char given_kind, DType dtype);

// As write_npy() would save it.
NpyArray as_array(const Tensor& tensor);

// With the dtypes of Arm's reference model: integers are signed, int4 is int8, int48 is int64, bf16
// and fp8e4m3 are void, and fp8e5m2 is uint8.
std::vector<uint8_t> write_npy(const Tensor& tensor);

}  // namespace tosac
