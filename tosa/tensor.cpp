#include "tosa/tensor.h"

#include <cstring>

#include "tosa/float_formats.h"

namespace tosac {

int64_t Tensor::integer(int64_t index) const {
  switch (size_bytes(type.dtype)) {
    case 1: return load<int8_t>(data.view(), index);
    case 2: return load<int16_t>(data.view(), index * 2);
    case 4: return load<int32_t>(data.view(), index * 4);
    default: return load<int64_t>(data.view(), index * 8);
  }
}

std::vector<int64_t> Tensor::integers() const {
  std::vector<int64_t> values(type.element_count());
  for (size_t i = 0; i < values.size(); ++i) values[i] = integer(i);
  return values;
}

double Tensor::real(int64_t index) const {
  const int64_t bits = integer(index);
  return is_float(type.dtype) ? decode_float(type.dtype, bits) : static_cast<double>(bits);
}

std::vector<double> Tensor::reals() const {
  std::vector<double> values(type.element_count());
  for (size_t i = 0; i < values.size(); ++i) values[i] = real(i);
  return values;
}

bool Tensor::is_splat() const {
  const size_t size = size_bytes(type.dtype);
  return data.size() <= size ||
         std::memcmp(data.data(), data.data() + size, data.size() - size) == 0;
}

Tensor integer_tensor(TensorType type, const std::vector<int64_t>& values) {
  CHECK(std::ssize(values) == type.element_count());
  const size_t size = size_bytes(type.dtype);
  std::vector<uint8_t> bytes(values.size() * size);
  for (size_t i = 0; i < values.size(); ++i) std::memcpy(&bytes[i * size], &values[i], size);
  return {std::move(type), SharedBytes(std::move(bytes))};
}

Tensor real_tensor(TensorType type, const std::vector<double>& values) {
  std::vector<int64_t> bits(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    bits[i] = is_float(type.dtype) ? int64_t{encode_float(type.dtype, values[i])}
                                   : static_cast<int64_t>(values[i]);
  }
  return integer_tensor(std::move(type), bits);
}

Tensor zero_tensor(TensorType type) {
  SharedBytes zeros(std::vector<uint8_t>(type.size_bytes()));
  return {std::move(type), std::move(zeros)};
}

Tensor shape_tensor(const std::vector<int64_t>& values) {
  return integer_tensor({DType::Shape, {std::ssize(values)}}, values);
}

Tensor int_attribute(int64_t value) { return integer_tensor({DType::Int32, {}}, {value}); }

Tensor ints_attribute(const std::vector<int64_t>& values) {
  return integer_tensor({DType::Int32, {std::ssize(values)}}, values);
}

Tensor bool_attribute(bool value) { return integer_tensor({DType::Bool, {}}, {value ? 1 : 0}); }

Tensor string_attribute(std::string_view text) {
  // The type is named because GCC frees a bare inner aggregate twice if a later member throws.
  return {TensorType{DType::Int8, {std::ssize(text)}}, SharedBytes::copy_of(bytes_of(text))};
}

}  // namespace tosac
