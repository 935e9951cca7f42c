#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "tosa/types.h"

namespace tosac {

// Immutable, dense and row-major. `data` has exactly `type.size_bytes()` bytes.
struct Tensor {
  TensorType type;
  SharedBytes data;

  // Of a bool, integer or shape tensor; of a floating-point one, its bits, sign-extended.
  [[nodiscard]] int64_t integer(int64_t index) const;
  [[nodiscard]] std::vector<int64_t> integers() const;
  // The numeric value, of any type.
  [[nodiscard]] double real(int64_t index) const;
  [[nodiscard]] std::vector<double> reals() const;
  // Whether every element has the same bits.
  [[nodiscard]] bool is_splat() const;

  bool operator==(const Tensor&) const = default;
};

// One value per element. Integers are truncated to the element's size, and reals rounded to it.
Tensor integer_tensor(TensorType type, const std::vector<int64_t>& values);
Tensor real_tensor(TensorType type, const std::vector<double>& values);
Tensor zero_tensor(TensorType type);

// The forms that operands take: see Kind in op_table.h.
Tensor shape_tensor(const std::vector<int64_t>& values);
Tensor int_attribute(int64_t value);
Tensor ints_attribute(const std::vector<int64_t>& values);
Tensor bool_attribute(bool value);
Tensor string_attribute(std::string_view text);

template <typename Enum>
Tensor enum_attribute(Enum value) {
  return int_attribute(static_cast<int64_t>(value));
}

}  // namespace tosac
