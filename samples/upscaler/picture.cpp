#include "picture.h"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace upscaler {
namespace {

constexpr int kGlyphWidth = 5;
constexpr int kGlyphHeight = 7;
constexpr int kLabelBorder = 3;
constexpr std::string_view kLetters = "ABCEILNORST";
// Rows from the top, with the leftmost dot in bit 4.
constexpr uint8_t kGlyphs[][kGlyphHeight] = {
    {14, 17, 17, 31, 17, 17, 17}, {30, 17, 17, 30, 17, 17, 30}, {14, 17, 16, 16, 16, 17, 14},
    {31, 16, 16, 30, 16, 16, 31}, {14, 4, 4, 4, 4, 4, 14},      {16, 16, 16, 16, 16, 16, 31},
    {17, 25, 25, 21, 19, 19, 17}, {14, 17, 17, 17, 17, 17, 14}, {30, 17, 17, 30, 20, 18, 17},
    {15, 16, 16, 14, 1, 1, 30},   {31, 4, 4, 4, 4, 4, 4},
};

int label_width(std::string_view text) {
  return static_cast<int>(text.size()) * (kGlyphWidth + 1) - 1 + 2 * kLabelBorder;
}

bool is_ink(std::string_view text, int x, int y) {
  const int column = x % (kGlyphWidth + 1);
  const size_t index = x / (kGlyphWidth + 1);
  if (x < 0 || y < 0 || y >= kGlyphHeight || column == kGlyphWidth || index >= text.size()) {
    return false;
  }
  return (kGlyphs[kLetters.find(text[index])][y] >> (kGlyphWidth - 1 - column) & 1) != 0;
}

void draw_label(Picture& picture, int left, std::string_view text, int dot_size) {
  for (int y = 0; y < (kGlyphHeight + 2 * kLabelBorder) * dot_size; ++y) {
    for (int x = 0; x < label_width(text) * dot_size; ++x) {
      const bool ink = is_ink(text, x / dot_size - kLabelBorder, y / dot_size - kLabelBorder);
      uint8_t* pixel = picture.at(left + x, y);
      for (int c = 0; c < 3; ++c) pixel[c] = ink ? 255 : pixel[c] / 4;
      pixel[3] = 255;
    }
  }
}

}  // namespace

bool Picture::is_opaque() const {
  for (size_t i = 3; i < samples.size(); i += 4) {
    if (samples[i] != 255) return false;
  }
  return true;
}

Picture halve(const Picture& picture) {
  Picture half(picture.width / 2, picture.height / 2);
  for (int y = 0; y < half.height; ++y) {
    for (int x = 0; x < half.width; ++x) {
      const uint8_t* top = picture.at(2 * x, 2 * y);
      const uint8_t* bottom = picture.at(2 * x, 2 * y + 1);
      for (int c = 0; c < 4; ++c) {
        half.at(x, y)[c] = (top[c] + top[c + 4] + bottom[c] + bottom[c + 4] + 2) / 4;
      }
    }
  }
  return half;
}

Picture double_bilinear(const Picture& picture) {
  // An output pixel lies a quarter of the way from its own source pixel to a neighbour.
  const auto neighbour = [](int position, int size) {
    return std::clamp(position / 2 + (position % 2 == 0 ? -1 : 1), 0, size - 1);
  };
  Picture twice(2 * picture.width, 2 * picture.height);
  for (int y = 0; y < twice.height; ++y) {
    const uint8_t* near = picture.at(0, y / 2);
    const uint8_t* far = picture.at(0, neighbour(y, picture.height));
    for (int x = 0; x < twice.width; ++x) {
      const int own = 4 * (x / 2);
      const int other = 4 * neighbour(x, picture.width);
      uint8_t* pixel = twice.at(x, y);
      for (int c = 0; c < 4; ++c) {
        pixel[c] =
            (9 * near[own + c] + 3 * (near[other + c] + far[own + c]) + far[other + c] + 8) / 16;
      }
    }
  }
  return twice;
}

Picture upright(Picture picture, int orientation) {
  if (orientation < 2 || orientation > 8) return picture;
  const bool transpose = orientation >= 5;
  const bool flip_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool flip_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Picture turned =
      transpose ? Picture(picture.height, picture.width) : Picture(picture.width, picture.height);
  for (int y = 0; y < picture.height; ++y) {
    for (int x = 0; x < picture.width; ++x) {
      const uint8_t* source =
          picture.at(flip_x ? picture.width - 1 - x : x, flip_y ? picture.height - 1 - y : y);
      std::copy_n(source, 4, transpose ? turned.at(y, x) : turned.at(x, y));
    }
  }
  return turned;
}

double psnr(const Picture& a, const Picture& b) {
  double squares = 0;
  for (size_t i = 0; i < a.samples.size(); ++i) {
    const int difference = a.samples[i] - b.samples[i];
    if (i % 4 != 3) squares += difference * difference;
  }
  return 10 * std::log10(255.0 * 255 * 3 * a.width * a.height / squares);
}

Picture side_by_side(const Picture& bilinear, const Picture& ours) {
  constexpr std::string_view kLeftLabel = "BILINEAR";
  const int gap = std::clamp(ours.width / 200, 1, 16);
  Picture both(2 * ours.width + gap, ours.height);
  for (int y = 0; y < both.height; ++y) {
    std::copy_n(bilinear.at(0, y), 4 * ours.width, both.at(0, y));
    std::copy_n(ours.at(0, y), 4 * ours.width, both.at(ours.width + gap, y));
  }
  const int dot_size = std::min(ours.width / (4 * label_width(kLeftLabel)), ours.height / 160);
  draw_label(both, 0, kLeftLabel, dot_size);
  draw_label(both, ours.width + gap, "TOSAC", dot_size);
  return both;
}

}  // namespace upscaler
