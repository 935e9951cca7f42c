#include "base/npy_header.h"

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

  bool tuple(std::vector<int64_t>& shape) {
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
  std::vector<int64_t> shape;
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

}  // namespace

bool is_npy(Bytes file) { return text_of(file).starts_with(kMagic); }

Result<NpyParts> split_npy(const SharedBytes& file) {
  const std::string_view text = text_of(file.view());
  if (text.empty()) return malformed("the file is empty");
  if (!is_npy(file.view())) return malformed("this is not a .npy file");
  if (file.size() < 12) return malformed("the file ends inside its .npy header");
  const int version = file.view()[kMagic.size()];
  if (version < 1 || version > 3)
    return unsupported(".npy format {} is not one of 1 to 3", version);
  const size_t start = version == 1 ? 10 : 12;
  const size_t length =
      version == 1 ? load<uint16_t>(file.view(), 8) : load<uint32_t>(file.view(), 8);
  if (length > file.size() - start) return malformed("the file ends inside its .npy header");

  const Header header = TRY(parse_header(text.substr(start, length)));
  return NpyParts{std::string(*header.descriptor), *header.fortran_order, header.shape,
                  file.slice(start + length, file.size() - start - length)};
}

std::vector<uint8_t> npy_header(std::string_view descriptor, std::span<const int64_t> shape) {
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", descriptor,
                  fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  constexpr size_t kPrefix = kMagic.size() + 4;
  header.resize(round_up(kPrefix + header.size() + 1, kHeaderAlignment) - kPrefix - 1, ' ');
  header += '\n';

  std::vector<uint8_t> file;
  file.reserve(kPrefix + header.size());
  file.append_range(kMagic);
  append<uint16_t>(file, 1);  // Format 1.0
  append<uint16_t>(file, header.size());
  file.append_range(header);
  return file;
}

}  // namespace tosac
