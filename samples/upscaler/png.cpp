#include <png.h>

#include <algorithm>

#include "codecs.h"
#include "error.h"

namespace upscaler {
namespace {

// libpng reports errors by longjmp, which must not pass over a destructor. So all that needs one
// lives here, outside the frames that the jump leaves.
class PngReader {
 public:
  explicit PngReader(Bytes file)
      : rest_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, [](auto, auto) {})),
        info_(png_create_info_struct(png_)) {}
  PngReader(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Decoded read() {
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0) throw Error(Exit::BadInput, "bad PNG: " + error_);
    png_set_read_fn(png_, this, on_read);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // allocate_picture() has ours.
    png_read_info(png_, info_);
    result_.picture =
        allocate_picture(png_get_image_width(png_, info_), png_get_image_height(png_, info_));
    read_rows();
    png_read_end(png_, info_);
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &size, &exif) != 0) result_.exif.assign(exif, exif + size);
    return std::move(result_);
  }

 private:
  // The simplified API would treat 16-bit samples as linear light, and so brighten the picture.
  void read_rows() {
    png_set_expand(png_);
    png_set_scale_16(png_);
    png_set_gray_to_rgb(png_);
    png_set_add_alpha(png_, 0xFFFF, PNG_FILLER_AFTER);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    Picture& picture = result_.picture;
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < picture.height; ++y) png_read_row(png_, picture.at(0, y), nullptr);
    }
  }

  static void on_error(png_structp png, png_const_charp message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->error_ = message;
    png_longjmp(png, 1);
  }

  static void on_read(png_structp png, png_bytep target, size_t size) {
    Bytes& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (size > rest.size()) png_error(png, "the file is cut short");
    std::copy_n(rest.data(), size, target);
    rest = rest.subspan(size);
  }

  Bytes rest_;
  std::string error_;
  Decoded result_;
  png_structp png_;
  png_infop info_;
};

class PngWriter {
 public:
  PngWriter()
      : png_(png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr)),
        info_(png_create_info_struct(png_)) {}
  PngWriter(const PngWriter&) = delete;
  ~PngWriter() { png_destroy_write_struct(&png_, &info_); }

  std::vector<uint8_t> write(const Picture& picture) {
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0) throw Error(Exit::Failed, "cannot encode the PNG");
    const bool opaque = picture.is_opaque();
    png_set_write_fn(png_, &file_, on_write, [](png_structp) {});
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_compression_level(png_, 3);  // The default takes longer than the network.
    png_set_IHDR(png_, info_, picture.width, picture.height, 8,
                 opaque ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_RGBA, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png_, info_);
    if (opaque) png_set_filler(png_, 0, PNG_FILLER_AFTER);
    for (int y = 0; y < picture.height; ++y) png_write_row(png_, picture.at(0, y));
    png_write_end(png_, nullptr);
    return std::move(file_);
  }

 private:
  static void on_write(png_structp png, png_bytep bytes, size_t size) {
    auto& file = *static_cast<std::vector<uint8_t>*>(png_get_io_ptr(png));
    file.insert(file.end(), bytes, bytes + size);
  }

  std::vector<uint8_t> file_;
  png_structp png_;
  png_infop info_;
};

}  // namespace

Decoded decode_png(Bytes file) { return PngReader(file).read(); }

std::vector<uint8_t> encode_png(const Picture& picture) { return PngWriter().write(picture); }

}  // namespace upscaler
