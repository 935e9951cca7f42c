#pragma once

#include <string>

#include "network.h"
#include "picture.h"
#include "tiles.h"

namespace upscaler {

// The output of TOSA's RESIZE must be under 16,384 a side.
inline constexpr int kMaxTileSide = 8191;

struct UpscaleOptions {
  tosac_backend backend = TOSAC_BACKEND_AUTO;
  std::string device;
  int max_tile_side = kMaxTileSide;
  bool validate = false;
  bool warm_up = false;  // Runs once untimed first, since a driver may compile at that point.
};

struct Upscaled {
  Picture picture;
  Tiling tiling;
  tosac_backend backend = TOSAC_BACKEND_AUTO;
  std::string device_name;
  double run_ms = 0;
  int64_t compared = 0;  // Values, with the reference's.
  int64_t different = 0;
};

// Doubles colour with the network, and alpha by bilinear interpolation.
Upscaled upscale(const Picture& picture, const Network& network, const UpscaleOptions& options);

}  // namespace upscaler
