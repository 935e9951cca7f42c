#pragma once

#include <optional>
#include <vector>

#include "ethosu/compiler/builder.h"

// Fits the 8-bit or 16-bit operands of an elementwise operator to the hardware's scalers.
namespace tosac::ethosu::compiler {

// How the ADD or SUB of a U55 or U65 can scale two operands of this type, if it can.
std::optional<OperandScaling> operand_scaling(DType dtype, const Prologue& a, const Prologue& b);

// Changes the scales of an int8 sum or difference to ones that operand_scaling() accepts, if those
// give the same result for every pair of operands.
bool refit_scales(bool is_difference, Prologue& a, Prologue& b, Epilogue& epilogue);

struct NarrowConstant {
  Tensor tensor;
  Prologue prologue;
};

// Constants of `dtype` whose prologues give `wide` exactly, such as the one it was folded from.
std::vector<NarrowConstant> narrow_forms(const Tensor& wide, DType dtype);

}  // namespace tosac::ethosu::compiler
