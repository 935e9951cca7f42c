#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/inspect/diff/matching.h"

namespace tosac::diff {

// How two lists of numbers differ. One of a single number stands for as many as the other has.
struct ValueChange {
  int64_t elements = 0;
  int64_t differing = 0;
  double relative_rms = 0;  // Of the differences, as a share of A's values.
  // The pair that differs most.
  Shape index;
  double a = 0;
  double b = 0;
};

struct Change {
  std::string what;  // A property's name, or "type", "position" or "inputs".
  Aspect aspect = Aspect::Structure;
  std::string a;  // Printable, and empty if that side has no such thing.
  std::string b;
  std::optional<ValueChange> values;
  bool is_retyping = false;  // It follows from other element types, at the same shapes.

  // "[1,1] -> [2,2]", or "12 of 864 differ, ...".
  [[nodiscard]] std::string text() const;
};

// An operator or a port: removed if it has no `b`, added if it has no `a`, and else changed.
struct Entry {
  std::optional<size_t> a;
  std::optional<size_t> b;
  std::vector<Change> changes;

  [[nodiscard]] std::string_view status() const {
    return !b ? "removed" : !a ? "added" : "changed";
  }
  [[nodiscard]] bool is_unchanged() const { return a && b && changes.empty(); }
  [[nodiscard]] bool affects(Aspect aspect) const;
};

// Each list is in the order of merged_order().
struct Changes {
  Matching matching;
  std::vector<Entry> inputs;
  std::vector<Entry> operators;
  std::vector<Entry> outputs;

  [[nodiscard]] bool empty() const {
    return inputs.empty() && operators.empty() && outputs.empty();
  }
  [[nodiscard]] bool affects(Aspect aspect) const;
};

Changes find_changes(const Outline& a, const Outline& b);

// For a model and a compiled form of it, which keeps only the order and size of a port's elements.
Changes find_port_changes(const Outline& a, const Outline& b);

// Compares the outputs' types anew, as those of `a` and `b`, which need only have ports.
void retype_outputs(const Outline& a, const Outline& b, Changes& changes);

// All of B's in their order, with each that only A has before the next that both have.
std::vector<Entry> merged_order(const Pairing& pairing);

Shape without_ones(Shape shape);

}  // namespace tosac::diff
