#include "upscale.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

namespace upscaler {
namespace {

// Every Vulkan device can bind 128 MiB. The largest tensor has 32 channels at twice the size, and
// Arm's emulation layer stores its int32 sums as well.
int64_t max_tile_pixels(tosac_backend backend) {
  const int element_bytes = backend == TOSAC_BACKEND_DATA_GRAPH ? 4 : 1;
  return (int64_t{128} << 20) / (4 * 32 * element_bytes);
}

std::vector<int8_t> cut_tile(const Picture& picture, const Tiling& tiling, const Strip& column,
                             const Strip& row, const Quantisation& quantisation) {
  std::array<int8_t, 256> codes = {};
  for (int sample = 0; sample < 256; ++sample) {
    const double code = std::rint(sample / 255.0 / quantisation.scale) + quantisation.zero_point;
    codes[sample] = static_cast<int8_t>(std::clamp(code, -128.0, 127.0));
  }
  std::vector<int8_t> tile(size_t{3} * tiling.width * tiling.height);
  int8_t* next = tile.data();
  for (int y = row.start; y < row.start + tiling.height; ++y) {
    for (int x = column.start; x < column.start + tiling.width; ++x) {
      for (int c = 0; c < 3; ++c) *next++ = codes[picture.at(x, y)[c]];
    }
  }
  return tile;
}

void paste_tile(Picture& picture, const Tiling& tiling, const Strip& column, const Strip& row,
                const Quantisation& quantisation, const std::vector<int8_t>& tile) {
  std::array<uint8_t, 256> samples = {};
  for (int code = -128; code < 128; ++code) {
    const double sample = std::rint((code - quantisation.zero_point) * quantisation.scale * 255);
    samples[code + 128] = static_cast<uint8_t>(std::clamp(sample, 0.0, 255.0));
  }
  for (int y = 2 * row.keep_begin; y < 2 * row.keep_end; ++y) {
    const int8_t* line = &tile[size_t{6} * tiling.width * (y - 2 * row.start)];
    for (int x = 2 * column.keep_begin; x < 2 * column.keep_end; ++x) {
      const int8_t* codes = line + 3 * (x - 2 * column.start);
      for (int c = 0; c < 3; ++c) picture.at(x, y)[c] = samples[codes[c] + 128];
    }
  }
}

}  // namespace

Upscaled upscale(const Picture& picture, const Network& network, const UpscaleOptions& options) {
  Upscaled result = {.tiling = choose_tiling(picture.width, picture.height, options.max_tile_side,
                                             max_tile_pixels(options.backend))};
  const Tiling& tiling = result.tiling;
  Runner runner(network, tiling.width, tiling.height, options.backend, options.device);
  result.backend = runner.info().backend;
  result.device_name = runner.info().device_name;
  if (options.warm_up) runner.run(std::vector<int8_t>(size_t{3} * tiling.width * tiling.height));
  std::optional<Runner> reference;
  if (options.validate) {
    reference.emplace(network, tiling.width, tiling.height, TOSAC_BACKEND_REFERENCE, "");
  }

  result.picture = picture.is_opaque() ? Picture(2 * picture.width, 2 * picture.height)
                                       : double_bilinear(picture);
  for (const Strip& row : tiling.rows) {
    for (const Strip& column : tiling.columns) {
      const std::vector<int8_t> input = cut_tile(picture, tiling, column, row, network.input);
      const std::vector<int8_t> output = runner.run(input);
      result.run_ms += runner.info().last_run_ms;
      paste_tile(result.picture, tiling, column, row, network.output, output);
      if (!reference) continue;
      const std::vector<int8_t> expected = reference->run(input);
      result.compared += std::ssize(output);
      for (size_t i = 0; i < output.size(); ++i) result.different += output[i] != expected[i];
    }
  }
  return result;
}

}  // namespace upscaler
