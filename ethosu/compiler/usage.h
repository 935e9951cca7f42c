#pragma once

#include <optional>
#include <vector>

#include "ethosu/compiler/goal.h"
#include "ethosu/compiler/network.h"

namespace tosac::ethosu::compiler {

// Which rows of its buffer a feature map's rows lie in.
struct RowMap {
  int64_t first = 0;
  int64_t step = 0;

  [[nodiscard]] int64_t at(int64_t row) const { return first + row * step; }
};

// Nothing, unless each of its rows is inside one of the buffer's, and they run forwards.
std::optional<RowMap> row_map(const Buffer& buffer, const FeatureMap& map);

// How the kernels use a buffer, by their positions.
struct Usage {
  size_t first = SIZE_MAX;  // An input is alive from the start, and an output to the end.
  size_t last = 0;
  size_t last_write = 0;
  size_t first_read = SIZE_MAX;
  bool is_port = false;
  bool goes_by_rows = true;  // Whether every use has a row map.
  bool is_bricks = true;     // The layout NHCWB16, which the NPU moves in longer bursts.
  int64_t row_bytes = 0;     // As stored, and likewise the next.
  int64_t size_bytes = 0;
  std::optional<size_t> can_replace;  // An input of its elementwise kernel, which then dies.

  // Whether it is a ring of a few rows in a cascade of those kernels.
  [[nodiscard]] bool rolls_in(size_t first_kernel, size_t last_kernel) const {
    return first_kernel <= first && last <= last_kernel && !is_port && goes_by_rows &&
           last_write < first_read && first_read <= last;
  }
};

// Per buffer. Constants have no life, and never roll. Only for speed are channels padded to bricks.
std::vector<Usage> find_usages(const Network& network, Goal goal);

}  // namespace tosac::ethosu::compiler
