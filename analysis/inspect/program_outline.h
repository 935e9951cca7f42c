#pragma once

#include <optional>

#include "analysis/inspect/outline.h"
#include "pte/program.h"

// The calls of an ExecuTorch program, in tosac's terms.
namespace tosac::inspect {

struct Quantisation {
  double scale = 1;
  int64_t zero_point = 0;

  // Nothing if the zero point is not a number of 32 bits.
  static std::optional<Quantisation> of(double scale, double zero_point);
  bool operator==(const Quantisation&) const = default;
};

// Of a call that quantises or dequantises a tensor with one constant scale.
std::optional<Quantisation> quantisation_of(const pte::Call& call);

// Of a convolution or a matrix product on the CPU.
int64_t count_macs(const pte::Method& method, const pte::Call& call);

// An operator for each call. A tensor that is read before anything writes it, such as a buffer that
// outlives a run, is a further input.
Outline outline_of(const pte::Method& method);

}  // namespace tosac::inspect
