#pragma once

#include <span>

#include "runtime/plan/expr.h"
#include "tosa/types.h"

// How expressions hold TOSA elements. An integer is its value, a bool is 0 or 1, an int48 is Wide,
// and a float is its bits in the low end of an Int, so that moving data can never change it.

namespace tosac::plan {

// How many elements share a 32-bit word.
constexpr int per_word(DType type) { return size_bytes(type) >= 4 ? 1 : 4 / size_bytes(type); }

inline constexpr int64_t kEveryByte = 0x01010101;

Expr to_real(Expr element, DType type);
// Rounds to nearest, ties to even.
Expr from_real(Expr real, DType type);

// An element as a number to compute with, Int or Float, and back.
inline Expr to_number(Expr element, DType type) {
  return is_float(type) ? to_real(element, type) : element;
}
inline Expr from_number(Expr number, DType type) {
  return is_float(type) ? from_real(number, type) : number;
}

// Up to per_word(type) elements as one word. The bytes of missing elements may be anything.
Expr pack(std::span<const Expr> elements, DType type);

}  // namespace tosac::plan
