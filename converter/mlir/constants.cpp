#include "converter/mlir/constants.h"

#include <array>
#include <charconv>
#include <cmath>
#include <memory>

#include "base/sizes.h"
#include "base/text.h"
#include "tosa/float_formats.h"

namespace tosac::mlir {
namespace {

using Buffer = std::vector<uint8_t>;

Failure does_not_fit(std::string_view value, const Element& element) {
  if (!element.is_narrowed())
    return malformed("{} does not fit in {}", excerpt(value), element.name);
  return unsupported("{} does not fit in {}, to which {} is narrowed", excerpt(value),
                     element_for(element.dtype).name, element.name);
}

Result<int64_t> narrow_real(double value, const Element& element) {
  const uint32_t bits = encode_float(element.dtype, value);
  if (std::isfinite(value) && !std::isfinite(decode_float(element.dtype, bits))) {
    return does_not_fit(fmt::format("{}", value), element);
  }
  return bits;
}

// From the low `element.bits` of a word to the element in memory.
Result<int64_t> from_bits(uint64_t bits, const Element& element) {
  if (element.dtype == DType::Bool) return bits != 0 ? 1 : 0;
  const int unused = 64 - element.bits;
  const int64_t value = static_cast<int64_t>(bits << unused) >> unused;
  if (!element.is_narrowed()) return value;
  if (is_float(element.dtype)) return narrow_real(std::bit_cast<double>(bits), element);
  if (!std::in_range<int32_t>(value)) return does_not_fit(std::to_string(value), element);
  return value;
}

void append_element(Buffer& bytes, int64_t value, DType dtype) {
  const auto word = std::bit_cast<std::array<uint8_t, 8>>(value);
  bytes.insert(bytes.end(), word.begin(), word.begin() + size_bytes(dtype));
}

Result<Buffer> decode_hex(const Source& source, std::string_view token) {
  static constexpr auto kDigits = [] {
    std::array<int8_t, 256> digits{};
    for (int c = 0; c < 256; ++c) digits[c] = hex_digit(static_cast<char>(c));
    return digits;
  }();
  if (!token.starts_with("\"0x") || token.size() % 2 != 0) {
    return source.locate(token, malformed("expected \"0x\" and two hexadecimal digits per byte"));
  }
  const Bytes digits = bytes_of(token.substr(3, token.size() - 4));
  Buffer bytes(digits.size() / 2);
  for (size_t i = 0; i < bytes.size(); ++i) {
    const int high = kDigits[digits[2 * i]];
    const int low = kDigits[digits[2 * i + 1]];
    if ((high | low) < 0) {
      const std::string_view bad = token.substr(3 + 2 * i + (high < 0 ? 0 : 1), 1);
      return source.locate(bad, malformed("{} is not a hexadecimal digit", quote(bad)));
    }
    bytes[i] = high << 4 | low;
  }
  return bytes;
}

// MLIR 22 and earlier pack eight bools into a byte, and later releases give each its own.
Result<Buffer> unpack_bools(const Buffer& packed, int64_t count) {
  if (packed == Buffer{1}) {
    return malformed("\"0x01\" is all true to some releases of MLIR, and one true to others");
  }
  Buffer flags(count);
  for (int64_t i = 0; i < count; ++i) flags[i] = (packed[i / 8] >> (i % 8)) & 1;
  return flags;
}

// Gives all the elements or, for a splat, one.
Result<Buffer> unpack_raw(Buffer raw, const Element& element, int64_t count, bool may_be_splat) {
  const int64_t size = ceil_div(element.bits, 8);
  if (element.dtype == DType::Bool && count > 1 && std::ssize(raw) == ceil_div(count, 8)) {
    return unpack_bools(raw, count);
  }
  if (std::ssize(raw) != count * size && !(may_be_splat && std::ssize(raw) == size)) {
    return malformed("the data has {} bytes, but {} elements of {} take {}", raw.size(), count,
                     element.name, count * size);
  }
  if (element.bits == 8 * size_bytes(element.dtype)) return raw;
  Buffer bytes;
  for (size_t at = 0; at < raw.size(); at += size) {
    uint64_t bits = 0;
    std::memcpy(&bits, &raw[at], size);
    append_element(bytes, TRY(from_bits(bits, element)), element.dtype);
  }
  return bytes;
}

// Reads [[1, 2], [3, 4]], or with an empty shape one element.
void read_elements(Lexer& lexer, const Element& element, std::span<const int64_t> shape,
                   Buffer& bytes) {
  const std::string_view start = lexer.peek().text;
  if (shape.empty()) {
    if (!lexer.at(Token::Number) && !lexer.at(Token::Word)) return lexer.fail_expecting("a number");
    const Result<int64_t> value = parse_element(lexer.next(), element);
    if (!value) return lexer.fail(start, Failure(value.error()));
    return append_element(bytes, *value, element.dtype);
  }
  int64_t count = 0;
  lexer.list("[", "]", [&] {
    read_elements(lexer, element, shape.subspan(1), bytes);
    ++count;
  });
  if (count != shape[0]) {
    lexer.fail(start, malformed("this list has {} items, but its type says {}", count, shape[0]));
  }
}

Result<Buffer> read_dense(const Source& source, std::string_view text, const Element& element,
                          const Shape& shape) {
  Lexer lexer(source, text);
  Buffer bytes;
  if (lexer.at(Token::String)) {
    const std::string_view token = lexer.next();
    Buffer raw = TRY(decode_hex(source, token));
    Result<Buffer> unpacked = unpack_raw(std::move(raw), element, element_count(shape), true);
    if (!unpacked) return source.locate(token, Failure(unpacked.error()));
    bytes = *std::move(unpacked);
  } else if (!lexer.at(Token::End) || element_count(shape) != 0) {
    read_elements(lexer, element, lexer.at("[") ? shape : Shape(), bytes);
  }
  if (!lexer.at(Token::End)) lexer.fail_expecting("'>'");
  TRY(lexer.status());
  return bytes;
}

Result<Buffer> read_resource(const Module& module, std::string_view key, const Element& element,
                             int64_t count) {
  constexpr size_t kAlignmentBytes = 4;  // A blob starts with the alignment that it wants.
  const auto found = module.resources.find(unquote(key));
  if (found == module.resources.end()) {
    return module.source.locate(
        key, malformed("the file has no data for the resource {}: it was printed with its large "
                       "constants elided, or cut short",
                       quote(unquote(key))));
  }
  Buffer raw = TRY(decode_hex(module.source, found->second));
  raw.erase(raw.begin(), raw.begin() + std::min(kAlignmentBytes, raw.size()));
  Result<Buffer> bytes = unpack_raw(std::move(raw), element, count, false);
  if (!bytes) return module.source.locate(key, Failure(bytes.error()));
  return bytes;
}

// Of a decimal that a double cannot hold. from_chars() does not say on which side it is.
bool is_below_one(std::string_view digits) {
  const size_t mark = std::min(digits.find_first_of("eE"), digits.size());
  const std::string exponent(digits.substr(std::min(mark + 1, digits.size())));
  const auto point = static_cast<double>(std::min(digits.find('.'), mark));
  const auto first = static_cast<double>(digits.find_first_not_of("0."));
  return point - first + static_cast<double>(std::strtoll(exponent.c_str(), nullptr, 10)) < 0;
}

}  // namespace

Result<int64_t> parse_element(std::string_view token, const Element& element) {
  if (element.dtype == DType::Bool && (token == "true" || token == "false")) return token == "true";
  const char* const end = std::to_address(token.end());
  const bool is_negative = token.starts_with('-');
  const std::string_view digits = token.substr(is_negative ? 1 : 0);
  const bool is_hex = digits.starts_with("0x");
  const bool is_real = is_float(element.dtype) && !is_hex;
  double real = 0;
  uint64_t magnitude = 0;
  const auto parsed =
      is_real ? std::from_chars(std::to_address(token.begin()), end, real)
              : std::from_chars(digits.data() + (is_hex ? 2 : 0), end, magnitude, is_hex ? 16 : 10);
  // A float in hexadecimal is its bits, which hold the sign.
  if (digits.empty() || parsed.ptr != end || (is_float(element.dtype) && is_hex && is_negative)) {
    return malformed("{} is not a value of {}", quote(token), element.name);
  }
  if (is_real && parsed.ec != std::errc() && is_below_one(digits)) {
    return narrow_real(is_negative ? -0.0 : 0.0, element);
  }
  if (parsed.ec != std::errc()) return does_not_fit(token, element);
  if (is_real) return narrow_real(real, element);
  // A signless integer may be written as either signed or unsigned.
  const uint64_t all_ones = UINT64_MAX >> (64 - element.bits);
  const uint64_t highest = element.name.starts_with("si") && !is_hex ? all_ones / 2 : all_ones;
  if (magnitude > (!is_negative ? highest : element.is_unsigned ? 0 : all_ones / 2 + 1)) {
    return does_not_fit(token, element);
  }
  return from_bits(is_negative ? -magnitude : magnitude, element);
}

Result<Tensor> decode_constant(const Module& module, const Attribute& attribute,
                               const Element& element, const Shape& shape) {
  const TensorType type{element.dtype, shape};
  Buffer bytes = TRY(attribute.kind == Attribute::Dense
                         ? read_dense(module.source, attribute.text, element, shape)
                         : read_resource(module, attribute.text, element, type.element_count()));
  // A splat is one element so far.
  const size_t given = bytes.size();
  bytes.resize(type.size_bytes());
  for (size_t filled = given; filled < bytes.size(); filled *= 2) {
    std::memcpy(&bytes[filled], bytes.data(), std::min(filled, bytes.size() - filled));
  }
  return Tensor{type, SharedBytes(std::move(bytes))};
}

}  // namespace tosac::mlir
