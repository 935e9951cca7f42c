#pragma once

#include <optional>
#include <vector>

#include "base/result.h"
#include "runtime/package/package.h"
#include "runtime/plan/plan.h"

namespace tosac::runtime {

// An input, an output, or a buffer of constants or of scratch.
struct Place {
  plan::Memory memory = plan::Memory::Scratch;
  size_t index = 0;

  auto operator<=>(const Place&) const = default;
};

struct OutputCopy {
  Place source;
  size_t output = 0;
  int64_t size_bytes = 0;
};

// Where the tensors of a VGF live, and how its outputs get filled.
struct Routing {
  std::vector<std::optional<Place>> places;  // Per resource that a segment binds.
  size_t scratch_count = 0;
  std::vector<SharedBytes> constants;
  // After the last segment: for outputs that are constants, inputs or other outputs. Segments need
  // not write those, and Arm's layer does not even when they should.
  std::vector<OutputCopy> copies;
};

// Refuses what VK_ARM_data_graph cannot take as it is.
Result<Routing> route(const Package& package);

}  // namespace tosac::runtime
