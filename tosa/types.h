#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tosac {

enum class DType : uint8_t {
  Bool,
  Int4,
  Int8,
  Int16,
  Int32,
  Int48,
  Fp16,
  Bf16,
  Fp32,
  Fp8E4M3,
  Fp8E5M2,
  Shape,
};

struct DTypeInfo {
  std::string_view name;
  int bits;
  // In memory, as in VGF: a bool is 0 or 1, and int4 and int48 are sign-extended.
  int size_bytes;
  int fraction_bits;  // Of a floating-point type; 0 for the others.
};

inline constexpr DTypeInfo kDTypes[] = {
    {"bool", 1, 1, 0},   {"int4", 4, 1, 0},    {"int8", 8, 1, 0},    {"int16", 16, 2, 0},
    {"int32", 32, 4, 0}, {"int48", 48, 8, 0},  {"fp16", 16, 2, 10},  {"bf16", 16, 2, 7},
    {"fp32", 32, 4, 23}, {"fp8e4m3", 8, 1, 3}, {"fp8e5m2", 8, 1, 2}, {"shape", 64, 8, 0},
};

constexpr const DTypeInfo& info(DType type) { return kDTypes[static_cast<int>(type)]; }
constexpr std::string_view format_as(DType type) { return info(type).name; }
constexpr int size_bytes(DType type) { return info(type).size_bytes; }
constexpr bool is_float(DType type) { return info(type).fraction_bits != 0; }

// The range of a bool, integer or shape element.
constexpr int64_t max_value(DType type) {
  return type == DType::Bool ? 1 : INT64_MAX >> (64 - info(type).bits);
}
constexpr int64_t min_value(DType type) { return type == DType::Bool ? 0 : -max_value(type) - 1; }

inline constexpr int64_t kUnknown = -1;  // A dimension that is fixed when the model is loaded.
using Shape = std::vector<int64_t>;

bool is_static(const Shape& shape);
// Of a static shape. It saturates, so that an absurd shape cannot wrap to a small size.
int64_t element_count(const Shape& shape);
// Whether the ranks agree, and the dimensions wherever both are known.
bool compatible(const Shape& a, const Shape& b);
// Of the element at a row-major offset.
Shape coordinates(const Shape& shape, int64_t offset);
std::string to_string(const Shape& shape);  // "[1,?,3]"

struct TensorType {
  DType dtype = DType::Int8;
  Shape shape;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  [[nodiscard]] int64_t element_count() const { return tosac::element_count(shape); }
  [[nodiscard]] int64_t size_bytes() const;
  auto operator<=>(const TensorType&) const = default;
};

std::string format_as(const TensorType& type);  // "int8[1,?,3]"

// Attribute values, numbered as in the specification and in SPIR-V.
enum class NanMode { Propagate = 1, Ignore = 2 };
enum class ResizeMode { Nearest = 1, Bilinear = 2 };
enum class RoundingMode { Single = 1, Inexact = 2, Double = 3 };
enum class AccType { Int32 = 1, Fp16 = 2, Fp32 = 3, Int48 = 4 };

constexpr DType dtype_of(AccType type) {
  constexpr DType kTypes[] = {DType::Int32, DType::Fp16, DType::Fp32, DType::Int48};
  return kTypes[static_cast<int>(type) - 1];
}

}  // namespace tosac
