#include "tiles.h"

#include <algorithm>

namespace upscaler {
namespace {

constexpr int kOverlap = 2 * kTileMargin;

int ceil_div(int value, int divisor) { return (value + divisor - 1) / divisor; }

int strip_count(int extent, int side) {
  return extent <= side ? 1 : ceil_div(extent - kOverlap, side - kOverlap);
}

// The shortest side that needs no more strips than `side` does.
int balanced(int extent, int side) {
  return extent <= side ? extent
                        : ceil_div(extent - kOverlap, strip_count(extent, side)) + kOverlap;
}

std::vector<Strip> strips(int extent, int side) {
  std::vector<Strip> result;
  for (int done = 0; done < extent; done = result.back().keep_end) {
    const int start = std::clamp(done - kTileMargin, 0, extent - side);
    result.push_back({start, done, start + side == extent ? extent : start + side - kTileMargin});
  }
  return result;
}

}  // namespace

Tiling choose_tiling(int width, int height, int max_side, int64_t max_pixels) {
  Tiling best;
  int64_t least_work = INT64_MAX;
  for (int side = std::min(width, kOverlap + 1); side <= std::min(width, max_side); ++side) {
    const int tile_width = balanced(width, side);
    const auto room = static_cast<int>(std::min<int64_t>(max_side, max_pixels / tile_width));
    if (room < height && room <= kOverlap) continue;
    const int tile_height = balanced(height, room);
    const int64_t work = int64_t{tile_width} * strip_count(width, tile_width) * tile_height *
                         strip_count(height, tile_height);
    if (work >= least_work) continue;
    least_work = work;
    best = {tile_width, tile_height};
  }
  best.columns = strips(width, best.width);
  best.rows = strips(height, best.height);
  return best;
}

}  // namespace upscaler
