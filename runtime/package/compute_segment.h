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

// What a resource's memory holds before the segment runs.
enum class Held { Nothing, OtherType, ItsOwnType };

Result<ComputeSegment> read_compute_segment(const vgf::Container& container,
                                            const vgf::Segment& segment,
                                            const std::function<Held(uint32_t)>& held_by);

}  // namespace tosac
