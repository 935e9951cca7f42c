#include "analysis/npy.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/sizes.h"
#include "base/text.h"

namespace tosac {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;
constexpr size_t kMaxRank = 64;  // NumPy's own limit.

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

// Reads the few Python literals that a header holds.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool take(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::optional<std::string_view> string() {
    const bool single = take("'");
    if (!single && !take("\"")) return std::nullopt;
    const size_t end = rest_.find(single ? '\'' : '"');
    if (end == std::string_view::npos) return std::nullopt;
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  std::optional<bool> boolean() {
    if (take("True")) return true;
    return take("False") ? std::optional(false) : std::nullopt;
  }

  bool tuple(Shape& shape) {
    if (!take("(")) return false;
    shape.clear();
    while (!take(")")) {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), size);
      if (error != std::errc() || size < 0 || shape.size() == kMaxRank) return false;
      rest_ = {end, rest_.end()};
      shape.push_back(size);
      take("L");  // Python 2 wrote this after a long integer.
      take(",");
    }
    return true;
  }

 private:
  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
  }

  std::string_view rest_;
};

struct Header {
  std::optional<std::string_view> descriptor;
  std::optional<bool> fortran_order;
  Shape shape;
};

Result<Header> parse_header(std::string_view text) {
  Header header;
  Scanner scanner(text);
  bool has_shape = false;
  bool valid = scanner.take("{");
  while (valid && !scanner.take("}")) {
    const auto key = scanner.string();
    if (!scanner.take(":")) {
      valid = false;
    } else if (key == "descr") {
      if (scanner.take("[")) return malformed("the array holds records, not numbers");
      header.descriptor = scanner.string();
    } else if (key == "fortran_order") {
      header.fortran_order = scanner.boolean();
    } else {
      valid = has_shape = key == "shape" && scanner.tuple(header.shape);
    }
    scanner.take(",");
  }
  if (!valid || !header.descriptor || !header.fortran_order || !has_shape) {
    return malformed("the .npy header is damaged: {}",
                     excerpt(text.substr(0, text.find_last_not_of(" \n") + 1)));
  }
  return header;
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

Failure not_npy(std::string_view text) {
  if (text.empty()) return malformed("the file is empty");
  if (text.starts_with("PK\3\4")) {
    return malformed("this is a zip archive, such as .npz; save each array with numpy.save");
  }
  return malformed("this is not a .npy file; save the array with numpy.save");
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
  const char kind = descriptor_of(dtype)[1];
  std::string remedy =
      fmt::format("convert it with .astype('{}')", numpy_name(kind, size_bytes(dtype)));
  if (is_float(dtype) && kind != 'f') {
    remedy = fmt::format("save the raw bits as uint{}, or use ml_dtypes", info(dtype).bits);
  } else if (kind == 'i' && array.kind == 'f') {
    remedy = "quantise it first: round(x / scale) + zero_point, clipped, then " + remedy;
  }
  failure.error().notes.push_back(std::move(remedy));
  return failure;
}

}  // namespace

std::string format_as(const NpyArray& array) {
  return numpy_name(array.kind, array.item_bytes) + to_string(array.shape);
}

Result<NpyArray> read_npy(const SharedBytes& file) {
  const std::string_view text = text_of(file.view());
  if (!text.starts_with(kMagic)) return not_npy(text);
  if (file.size() < 12) return malformed("the file ends inside its .npy header");
  const int version = file.view()[kMagic.size()];
  if (version < 1 || version > 3)
    return unsupported(".npy format {} is not one of 1 to 3", version);
  const size_t start = version == 1 ? 10 : 12;
  const size_t length =
      version == 1 ? load<uint16_t>(file.view(), 8) : load<uint32_t>(file.view(), 8);
  if (length > file.size() - start) return malformed("the file ends inside its .npy header");

  const Header header = TRY(parse_header(text.substr(start, length)));
  NpyArray array{.shape = header.shape};
  TRY(parse_descriptor(*header.descriptor, array));
  array.data = file.slice(start + length, file.size() - start - length);
  const int64_t size = saturating_product(element_count(array.shape), array.item_bytes);
  if (std::cmp_not_equal(size, array.data.size())) {
    return malformed("{} takes {} bytes, but the file has {} after its header", array, size,
                     array.data.size());
  }
  if (header.descriptor->starts_with('>') && array.kind != 'V') array.data = swap_bytes(array);
  if (*header.fortran_order) array.data = to_row_major(array);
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
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  descriptor_of(tensor.type.dtype), fmt::join(tensor.type.shape, ", "),
                  tensor.type.rank() == 1 ? "," : "");
  constexpr size_t kPrefix = kMagic.size() + 4;
  header.resize(round_up(kPrefix + header.size() + 1, kHeaderAlignment) - kPrefix - 1, ' ');
  header += '\n';

  std::vector<uint8_t> file(kMagic.begin(), kMagic.end());
  append<uint16_t>(file, 1);  // Format 1.0
  append<uint16_t>(file, header.size());
  file.insert(file.end(), header.begin(), header.end());
  file.insert(file.end(), tensor.data.view().begin(), tensor.data.view().end());
  return file;
}

}  // namespace tosac
