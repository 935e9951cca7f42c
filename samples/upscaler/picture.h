#pragma once

#include <cstdint>
#include <vector>

namespace upscaler {

// Eight-bit RGBA with straight alpha, row by row.
struct Picture {
  Picture() = default;
  Picture(int width, int height)
      : width(width), height(height), samples(size_t{4} * width * height, 255) {}

  uint8_t* at(int x, int y) { return &samples[(static_cast<size_t>(y) * width + x) * 4]; }
  [[nodiscard]] const uint8_t* at(int x, int y) const {
    return &samples[(static_cast<size_t>(y) * width + x) * 4];
  }
  [[nodiscard]] bool is_opaque() const;

  int width = 0;
  int height = 0;
  std::vector<uint8_t> samples;
};

// Each pixel is the mean of four. The sides must be even.
Picture halve(const Picture& picture);
Picture double_bilinear(const Picture& picture);

// Turns and flips as an EXIF orientation from 1 to 8 says.
Picture upright(Picture picture, int orientation);

// Over red, green and blue, in decibels.
double psnr(const Picture& a, const Picture& b);

// The two beside each other, labelled BILINEAR and TOSAC if there is room.
Picture side_by_side(const Picture& bilinear, const Picture& ours);

}  // namespace upscaler
