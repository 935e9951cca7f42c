#include "ethosu/compiler/addressing.h"

#include <algorithm>

#include "base/sizes.h"

namespace tosac::ethosu::compiler {

bool any_overlap(std::span<const Span> some, std::span<const Span> others) {
  return std::ranges::any_of(some, [&](const Span& one) {
    return std::ranges::any_of(others, [&](const Span& other) { return one.overlaps(other); });
  });
}

std::vector<Span> PlacedMap::spans(Range rows) const {
  const int64_t last = map.extent.depth - 1;
  const int64_t deep =
      is_bricks ? last / kBrickDepth * brick_stride_bytes + last % kBrickDepth * map.element_bytes
                : last * map.c_stride_bytes();
  const int64_t across = (map.extent.width - 1) * x_stride_bytes;
  const int64_t below = std::min<int64_t>(across, 0) + std::min<int64_t>(deep, 0);
  const int64_t above = across + deep - below + map.element_bytes;
  std::vector<Span> spans;
  const auto add = [&](int64_t base, int64_t begin, int64_t end) {
    if (begin >= end) return;
    const auto [low, high] =
        std::minmax({base + begin * y_stride_bytes, base + (end - 1) * y_stride_bytes});
    spans.push_back({region, {low + below, high + above}});
  };
  add(upper_base, std::max<int64_t>(rows.begin, 0), std::min(rows.end, upper_rows));
  add(lower_base, std::max<int64_t>(rows.begin - upper_rows, 0),
      std::min(rows.end, map.extent.height) - upper_rows);
  return spans;
}

PlacedMap place_map(const FeatureMap& map, const Buffer& buffer, const Storage& storage) {
  const int64_t row_bytes = buffer.row_bytes();
  const auto [height, width, depth] = map.extent;
  PlacedMap placed = {map, storage.address.region, storage.is_bricks};
  // A stride that is never taken gets the value of a dense tensor.
  placed.x_stride_bytes = width > 1 ? map.x_stride_bytes : depth * map.element_bytes;
  placed.y_stride_bytes = height > 1 ? map.y_stride_bytes : row_bytes;
  placed.brick_stride_bytes = map.element_bytes;
  int64_t within_row = map.offset_bytes % row_bytes;
  if (storage.is_bricks) {
    const int64_t pixel_bytes = buffer.extent.depth * buffer.element_bytes;
    placed.y_stride_bytes = placed.y_stride_bytes / row_bytes * storage.row_bytes;
    placed.x_stride_bytes = kBrickDepth * buffer.element_bytes;
    placed.brick_stride_bytes = buffer.extent.width * placed.x_stride_bytes;
    within_row = within_row / pixel_bytes * placed.x_stride_bytes +
                 within_row % pixel_bytes / placed.x_stride_bytes * placed.brick_stride_bytes;
  }
  const auto address_of = [&](int64_t row) {
    return storage.address.offset + row % storage.rows * storage.row_bytes + within_row;
  };
  const int64_t first_row = map.offset_bytes / row_bytes;
  placed.upper_base = address_of(first_row);
  placed.upper_rows = height;
  if (storage.rows < buffer.extent.height && height > 1) {
    const int64_t step = map.y_stride_bytes / row_bytes;
    CHECK((height - 1) * step < storage.rows);
    placed.upper_rows = std::min(height, ceil_div(storage.rows - first_row % storage.rows, step));
    if (placed.upper_rows < height)
      placed.lower_base = address_of(first_row + placed.upper_rows * step);
  }
  return placed;
}

}  // namespace tosac::ethosu::compiler
