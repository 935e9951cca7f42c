#pragma once

#include <functional>
#include <vector>

#include "base/result.h"
#include "shader/description.h"
#include "vgf/container.h"

namespace tosac {

struct ComputeSegment {
  shader::Description description;
  std::vector<uint32_t> inputs;  // The resource of each of the description's bindings.
  std::vector<uint32_t> outputs;
};

// `is_filled` says whether a resource's memory holds a value before the segment runs.
Result<ComputeSegment> read_compute_segment(const vgf::Container& container,
                                            const vgf::Segment& segment,
                                            const std::function<bool(uint32_t)>& is_filled);

}  // namespace tosac
