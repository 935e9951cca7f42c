#pragma once

#include <span>
#include <vector>

#include "ethosu/compiler/schedule.h"

namespace tosac::ethosu::compiler {

struct Span {
  int region = 0;
  Range bytes;

  [[nodiscard]] bool overlaps(const Span& other) const {
    return region == other.region && bytes.begin < other.bytes.end && other.bytes.begin < bytes.end;
  }
};

bool any_overlap(std::span<const Span> some, std::span<const Span> others);

// A feature map in memory. Its rows are in two tiles if they run past the end of a ring.
struct PlacedMap {
  FeatureMap map;
  int region = 0;
  bool is_bricks = false;
  int64_t upper_base = 0;
  int64_t upper_rows = 0;
  int64_t lower_base = 0;
  int64_t y_stride_bytes = 0;
  int64_t x_stride_bytes = 0;
  int64_t brick_stride_bytes = 0;

  // They hold every byte of those rows, and may hold others.
  [[nodiscard]] std::vector<Span> spans(Range rows) const;
  [[nodiscard]] std::vector<Span> spans() const { return spans({0, map.extent.height}); }
};

PlacedMap place_map(const FeatureMap& map, const Buffer& buffer, const Storage& storage);

}  // namespace tosac::ethosu::compiler
