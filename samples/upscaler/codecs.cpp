#include "codecs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "error.h"

namespace upscaler {
namespace {

constexpr int64_t kMaxPixels = int64_t{1} << 26;

// Damaged metadata is no reason to refuse a picture, so it reads as upright.
int orientation_of(Bytes tiff) {
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kEntryBytes = 12;
  const auto number = [&](size_t offset, size_t size) {
    size_t value = 0;
    if (offset + size > tiff.size()) return value;
    for (size_t i = 0; i < size; ++i) {
      value = value << 8 | tiff[offset + (tiff[0] == 'M' ? i : size - 1 - i)];
    }
    return value;
  };
  const size_t directory = number(4, 4);
  for (size_t i = 0; i < number(directory, 2); ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    if (number(entry, 2) == kOrientationTag) return static_cast<int>(number(entry + 8, 2));
  }
  return 1;
}

Decoded decode(Bytes file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  if (text.starts_with("\x89PNG")) return decode_png(file);
  if (text.starts_with("\xff\xd8\xff")) return decode_jpeg(file);
  throw Error(Exit::BadInput, file.empty() ? "the file is empty" : "this is neither PNG nor JPEG");
}

}  // namespace

Picture allocate_picture(int64_t width, int64_t height) {
  if (width * height > kMaxPixels) {
    throw Error(Exit::Unsupported,
                fmt::format("{}x{} is past the limit of {} pixels", width, height, kMaxPixels));
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

Picture read_picture(const std::string& path) {
  const std::vector<uint8_t> file = read_file(path);
  try {
    Decoded decoded = decode(file);
    return upright(std::move(decoded.picture), orientation_of(decoded.exif));
  } catch (const Error& error) {
    throw Error(error.exit, fmt::format("{}: {}", path, error.what()));
  }
}

OutputFile encode_picture(const Picture& picture, const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (extension != ".jpg" && extension != ".jpeg") return {path, encode_png(picture)};
  if (!picture.is_opaque()) {
    throw Error(Exit::Usage, path + ": JPEG cannot hold the picture's transparency; write a PNG");
  }
  return {path, encode_jpeg(picture)};
}

}  // namespace upscaler
