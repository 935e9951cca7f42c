#pragma once

#include <cstdint>
#include <vector>

namespace upscaler {

// A cut edge changes the result this many input pixels away at most. The built-in networks need 2.
inline constexpr int kTileMargin = 8;

// One tile's extent along one axis, in input pixels.
struct Strip {
  int start = 0;
  int keep_begin = 0;  // The results from here to `keep_end` are used.
  int keep_end = 0;
};

// Overlapping tiles of one size, so that one compiled model serves them all. None reaches outside
// the picture, so its borders are treated just as in a single pass.
struct Tiling {
  int width = 0;
  int height = 0;
  std::vector<Strip> columns;
  std::vector<Strip> rows;
};

// The tiling that computes the fewest pixels. The limits must leave room for more than the margins.
Tiling choose_tiling(int width, int height, int max_side, int64_t max_pixels);

}  // namespace upscaler
