#include "analysis/npy.h"

#include <algorithm>
#include <charconv>

#include "base/npy_header.h"
#include "base/sizes.h"
#include "base/text.h"

namespace tosac {
namespace {

// In the order of DType.
constexpr std::string_view kDescriptors[] = {"|b1", "|i1", "|i1", "<i2", "<i4", "<i8",
                                             "<f2", "<V2", "<f4", "<V1", "|u1", "<i8"};
static_assert(std::size(kDescriptors) == std::size(kDTypes));

std::string_view descriptor_of(DType dtype) { return kDescriptors[static_cast<int>(dtype)]; }

std::string numpy_name(char kind, int item_bytes) {
  const int bits = item_bytes * 8;
  switch (kind) {
    case 'b': return "bool";
    case 'i': return fmt::format("int{}", bits);
    case 'u': return fmt::format("uint{}", bits);
    case 'f': return fmt::format("float{}", bits);
    case 'c': return fmt::format("complex{}", bits);
    default: return fmt::format("void{}", bits);
  }
}

Result<> parse_descriptor(std::string_view text, NpyArray& array) {
  const std::string_view type = text.substr(std::min(text.find_first_not_of("<>|="), text.size()));
  if (type.size() >= 2 && std::string_view("biufcV").contains(type[0])) {
    array.kind = type[0];
    const auto [end, error] = std::from_chars(type.begin() + 1, type.end(), array.item_bytes);
    const bool parsed = error == std::errc() && end == type.end();
    if (parsed && array.item_bytes >= 1 && array.item_bytes <= 32) return {};
  }
  return malformed("the array's dtype is {}, which is not a number", quote(text));
}

SharedBytes swap_bytes(const NpyArray& array) {
  std::vector<uint8_t> bytes(array.data.view().begin(), array.data.view().end());
  for (auto item = bytes.begin(); item != bytes.end(); item += array.item_bytes) {
    std::reverse(item, item + array.item_bytes);
  }
  return SharedBytes(std::move(bytes));
}

SharedBytes to_row_major(const NpyArray& array) {
  const Shape& shape = array.shape;
  const int64_t count = element_count(shape);
  std::vector<uint8_t> bytes(array.data.size());
  for (int64_t source = 0; source < count; ++source) {
    int64_t target = 0;
    for (int64_t rest = source; const int64_t size : shape) {
      target = target * size + rest % size;
      rest /= size;
    }
    std::copy_n(array.data.data() + source * array.item_bytes, array.item_bytes,
                bytes.data() + target * array.item_bytes);
  }
  return SharedBytes(std::move(bytes));
}

bool holds(const NpyArray& array, DType dtype) {
  if (array.item_bytes != size_bytes(dtype)) return false;
  if (array.kind == descriptor_of(dtype)[1]) return true;
  if (dtype == DType::Int8 || dtype == DType::Int16) return array.kind == 'u';
  // ml_dtypes saves its fp8e5m2 as a one-byte float, and the other two as void.
  if (dtype == DType::Fp8E5M2 && array.kind == 'f') return true;
  const bool numpy_lacks_it = is_float(dtype) && descriptor_of(dtype)[1] != 'f';
  return numpy_lacks_it && (array.kind == 'V' || array.kind == 'u');
}

Failure wrong_dtype(const NpyArray& array, DType dtype) {
  Failure failure = malformed("the file holds {}, but the model takes {}",
                              numpy_name(array.kind, array.item_bytes), dtype);
  failure.error().notes.push_back(dtype_remedy(array.kind, dtype));
  return failure;
}

}  // namespace

std::string dtype_remedy(char given_kind, DType dtype) {
  const char kind = descriptor_of(dtype)[1];
  if (is_float(dtype) && kind != 'f') {
    return fmt::format("save the raw bits as uint{}, or use ml_dtypes", info(dtype).bits);
  }
  const bool needs_scale = kind == 'i' && given_kind == 'f';
  return fmt::format(
      "{}convert it with .astype('{}')",
      needs_scale ? "quantise it first: round(x / scale) + zero_point, clipped, then " : "",
      numpy_name(kind, size_bytes(dtype)));
}

NpyArray as_array(const Tensor& tensor) {
  const DType dtype = tensor.type.dtype;
  return {descriptor_of(dtype)[1], size_bytes(dtype), tensor.type.shape, tensor.data};
}

std::string format_as(const NpyArray& array) {
  return numpy_name(array.kind, array.item_bytes) + to_string(array.shape);
}

Result<NpyArray> read_npy(const SharedBytes& file) {
  const NpyParts parts = TRY(split_npy(file));
  NpyArray array{.shape = parts.shape, .data = parts.data};
  TRY(parse_descriptor(parts.descriptor, array));
  const int64_t size = saturating_product(element_count(array.shape), array.item_bytes);
  if (std::cmp_not_equal(size, array.data.size())) {
    return malformed("{} takes {} bytes, but the file has {} after its header", array, size,
                     array.data.size());
  }
  if (parts.descriptor.starts_with('>') && array.kind != 'V') array.data = swap_bytes(array);
  if (parts.fortran_order) array.data = to_row_major(array);
  return array;
}

Result<Tensor> to_tensor(const NpyArray& array, DType dtype, bool is_unsigned) {
  if (!holds(array, dtype)) return wrong_dtype(array, dtype);
  Tensor tensor{{dtype, array.shape}, array.data};
  if (dtype == DType::Bool) {
    std::vector<uint8_t> bytes(array.data.size());
    std::ranges::transform(array.data.view(), bytes.begin(), [](uint8_t b) { return b != 0; });
    tensor.data = SharedBytes(std::move(bytes));
  }
  const bool could_wrap = array.kind == 'u' && !is_float(dtype) && !is_unsigned;
  if (!could_wrap && dtype != DType::Int4 && dtype != DType::Int48) return tensor;
  for (int64_t i = 0, count = tensor.type.element_count(); i < count; ++i) {
    const int64_t value = tensor.integer(i);
    if (could_wrap && value < 0) {
      return malformed(
          "element {} is {}, but the model reads signed {}; apply its zero point, such as -{}", i,
          value + 2 * (max_value(dtype) + 1), dtype, max_value(dtype) + 1);
    }
    if (value < min_value(dtype) || value > max_value(dtype)) {
      return malformed("element {} is {}, outside the range of {}", i, value, dtype);
    }
  }
  return tensor;
}

std::vector<uint8_t> write_npy(const Tensor& tensor) {
  std::vector<uint8_t> file = npy_header(descriptor_of(tensor.type.dtype), tensor.type.shape);
  file.insert(file.end(), tensor.data.view().begin(), tensor.data.view().end());
  return file;
}

}  // namespace tosac
