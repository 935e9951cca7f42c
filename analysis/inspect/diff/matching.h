#pragma once

#include <optional>
#include <vector>

#include "analysis/inspect/diff/comparable.h"

namespace tosac::diff {

// Which of A's things is which of B's.
struct Pairing {
  std::vector<std::optional<size_t>> in_b;  // For each of A's.
  std::vector<std::optional<size_t>> in_a;
  // For each of A's: whether its partner reads something else, other than through operators that
  // were added or removed.
  std::vector<bool> is_rewired;
};

struct Matching {
  Pairing inputs;
  Pairing operators;  // Partners have the same type.
  Pairing outputs;
};

// By structure, in about linear time. Names count for nothing, and the order of operators decides
// only between candidates that look the same.
Matching match(const Outline& a, const Outline& b);

// For outlines whose operators are of different kinds: only the ports, by position.
Matching match_ports(const Outline& a, const Outline& b);

}  // namespace tosac::diff
