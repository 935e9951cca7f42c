#include <turbojpeg.h>

#include <algorithm>
#include <memory>

#include "codecs.h"
#include "error.h"

namespace upscaler {
namespace {

using Codec = std::unique_ptr<void, decltype([](tjhandle codec) { tjDestroy(codec); })>;

void check(int result, const Codec& codec) {
  if (result == 0) return;
  const std::string message = tjGetErrorStr2(codec.get());
  // Cameras often leave stray bytes between segments. Other warnings mean lost pixels.
  if (tjGetErrorCode(codec.get()) == TJERR_WARNING && message.contains("extraneous")) return;
  throw Error(Exit::BadInput, "bad JPEG: " + message);
}

std::vector<uint8_t> find_exif(Bytes file) {
  constexpr uint8_t kApp1 = 0xE1;
  constexpr uint8_t kStartOfScan = 0xDA;
  constexpr uint8_t kName[] = {'E', 'x', 'i', 'f', 0, 0};
  for (Bytes rest = file.subspan(2); rest.size() > 4 && rest[0] == 0xFF;) {
    const size_t length = rest[2] << 8 | rest[3];  // It counts itself, but not the marker.
    if (rest[1] == kStartOfScan || length < 2 || length + 2 > rest.size()) break;
    const Bytes body = rest.subspan(4, length - 2);
    if (rest[1] == kApp1 && std::ranges::mismatch(kName, body).in1 == std::end(kName)) {
      return {body.begin() + sizeof kName, body.end()};
    }
    rest = rest.subspan(length + 2);
  }
  return {};
}

// JPEG files follow Adobe in storing 255 for no ink.
void cmyk_to_rgba(Picture& picture) {
  for (size_t i = 0; i < picture.samples.size(); i += 4) {
    uint8_t* pixel = &picture.samples[i];
    for (int c = 0; c < 3; ++c) pixel[c] = (pixel[c] * pixel[3] + 127) / 255;
    pixel[3] = 255;
  }
}

}  // namespace

Decoded decode_jpeg(Bytes file) {
  const Codec codec(tjInitDecompress());
  if (!codec) throw std::bad_alloc();
  int width = 0;
  int height = 0;
  int subsampling = 0;
  int space = 0;
  const int header = tjDecompressHeader3(codec.get(), file.data(), file.size(), &width, &height,
                                         &subsampling, &space);
  // With a size, the complaint is about unusual subsampling or will come again below.
  if (width < 1 || height < 1) {
    check(header, codec);
    throw Error(Exit::BadInput, "bad JPEG: it holds no picture");
  }
  Picture picture = allocate_picture(width, height);
  const bool is_cmyk = space == TJCS_CMYK || space == TJCS_YCCK;
  check(
      tjDecompress2(codec.get(), file.data(), file.size(), picture.samples.data(), width, 0, height,
                    is_cmyk ? TJPF_CMYK : TJPF_RGBA, TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS),
      codec);
  if (is_cmyk) cmyk_to_rgba(picture);
  return {std::move(picture), find_exif(file)};
}

std::vector<uint8_t> encode_jpeg(const Picture& picture) {
  constexpr int kQuality = 95;
  const Codec codec(tjInitCompress());
  if (!codec) throw std::bad_alloc();
  unsigned char* data = nullptr;
  unsigned long size = 0;
  const int result = tjCompress2(codec.get(), picture.samples.data(), picture.width, 0,
                                 picture.height, TJPF_RGBA, &data, &size, TJSAMP_444, kQuality, 0);
  const std::unique_ptr<unsigned char, decltype(&tjFree)> owner(data, tjFree);
  if (result != 0) {
    throw Error(Exit::Failed,
                std::string("cannot encode the JPEG: ") + tjGetErrorStr2(codec.get()));
  }
  return {data, data + size};
}

}  // namespace upscaler
