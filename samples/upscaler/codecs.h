#pragma once

#include <string>
#include <vector>

#include "files.h"
#include "picture.h"

namespace upscaler {

// A PNG or a JPEG, recognised by content, the right way up.
Picture read_picture(const std::string& path);
// As a JPEG if the name ends in .jpg or .jpeg, and otherwise as a PNG.
OutputFile encode_picture(const Picture& picture, const std::string& path);

struct Decoded {
  Picture picture;
  std::vector<uint8_t> exif;  // From its TIFF header on.
};

Decoded decode_png(Bytes file);
Decoded decode_jpeg(Bytes file);
std::vector<uint8_t> encode_png(const Picture& picture);
std::vector<uint8_t> encode_jpeg(const Picture& picture);

// For a decoder to fill. It refuses a size that would take too much memory.
Picture allocate_picture(int64_t width, int64_t height);

}  // namespace upscaler
