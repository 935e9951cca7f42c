#include "tosa/types.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/sizes.h"

namespace tosac {

bool is_static(const Shape& shape) { return !std::ranges::contains(shape, kUnknown); }

int64_t element_count(const Shape& shape) {
  return std::ranges::fold_left(shape, int64_t{1}, saturating_product);
}

bool compatible(const Shape& a, const Shape& b) {
  return std::ranges::equal(
      a, b, [](int64_t x, int64_t y) { return x == y || x == kUnknown || y == kUnknown; });
}

Shape coordinates(const Shape& shape, int64_t offset) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; offset /= shape[axis]) {
    index[axis] = offset % shape[axis];
  }
  return index;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const int64_t size : shape) {
    if (!text.empty()) text += ',';
    text += size == kUnknown ? "?" : std::to_string(size);
  }
  return "[" + text + "]";
}

int64_t TensorType::size_bytes() const {
  return saturating_product(element_count(), tosac::size_bytes(dtype));
}

std::string format_as(const TensorType& type) {
  return fmt::format("{}{}", type.dtype, to_string(type.shape));
}

}  // namespace tosac
