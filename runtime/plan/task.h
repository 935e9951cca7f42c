#pragma once

#include <map>
#include <vector>

#include "base/sizes.h"
#include "runtime/plan/plan.h"

namespace tosac::plan {

// A tensor in memory. It is row-major, with the innermost axis either dense or padded to whole
// words. Padding holds anything.
struct Storage {
  TensorType type;  // With the padded shape.
  Memory memory = Memory::Scratch;
  size_t port = 0;  // Of an input or an output.

  [[nodiscard]] int64_t size_bytes() const { return round_up(type.size_bytes(), kBufferGranule); }
};
using StorageId = Id<Storage>;

// Where a value lies: all of a storage, or the part of one that a CONCAT gives it.
struct Home {
  StorageId storage;
  int64_t first_element = 0;
  bool is_part = false;

  bool operator==(const Home&) const = default;
};

struct Target {
  ValueId value;
  Home home;
};

// What one kernel does: it stores its targets, evaluating `nodes` and loading the rest.
struct Task {
  std::vector<Target> targets;  // Several only for sibling contractions.
  std::vector<NodeId> nodes;
  NodeId anchor;
  std::map<ValueId, Home> sources;
};

}  // namespace tosac::plan
