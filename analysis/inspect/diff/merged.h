#pragma once

#include "analysis/inspect/colouring.h"
#include "analysis/inspect/diff/diff.h"

namespace tosac::diff {

// Both models as one graph: all of B, and in their places the operators that only A has.
struct Merged {
  Outline outline;
  // "diff", and after a run with layers, "error".
  std::vector<inspect::Colouring> colourings;
};

Merged merge(const Diff& diff);

}  // namespace tosac::diff
