#pragma once

#include "tosa/op_table.h"

namespace tosac {

// Their first two inputs may change places.
inline constexpr Op kCommutativeOps[] = {
    Op::Add,       Op::Mul,        Op::Maximum,    Op::Minimum,   Op::Equal,     Op::BitwiseAnd,
    Op::BitwiseOr, Op::BitwiseXor, Op::LogicalAnd, Op::LogicalOr, Op::LogicalXor};

}  // namespace tosac
