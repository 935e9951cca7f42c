#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace tosac {

static_assert(std::endian::native == std::endian::little, "every format here is little-endian");

using Bytes = std::span<const uint8_t>;

// Immutable bytes that keep their storage alive, so that weights are never copied between stages.
// They may have any alignment.
class SharedBytes {
 public:
  SharedBytes() = default;
  explicit SharedBytes(std::vector<uint8_t> bytes) {
    auto storage = std::make_shared<const std::vector<uint8_t>>(std::move(bytes));
    view_ = *storage;
    owner_ = std::move(storage);
  }
  SharedBytes(std::shared_ptr<const void> owner, Bytes view)
      : owner_(std::move(owner)), view_(view) {}
  static SharedBytes copy_of(Bytes bytes) {
    return SharedBytes(std::vector(bytes.begin(), bytes.end()));
  }

  [[nodiscard]] Bytes view() const { return view_; }
  [[nodiscard]] const uint8_t* data() const { return view_.data(); }
  [[nodiscard]] size_t size() const { return view_.size(); }

  [[nodiscard]] SharedBytes slice(size_t offset, size_t size) const {
    CHECK(offset <= view_.size() && size <= view_.size() - offset);
    SharedBytes part = *this;
    part.view_ = view_.subspan(offset, size);
    return part;
  }

  bool operator==(const SharedBytes& other) const { return std::ranges::equal(view_, other.view_); }

 private:
  std::shared_ptr<const void> owner_;
  Bytes view_;
};

// A file's contents, in order, for writing without first being copied together.
using Pieces = std::vector<SharedBytes>;

inline size_t total_size(const Pieces& pieces) {
  size_t size = 0;
  for (const SharedBytes& piece : pieces) size += piece.size();
  return size;
}

inline std::vector<uint8_t> joined(const Pieces& pieces) {
  std::vector<uint8_t> bytes;
  bytes.reserve(total_size(pieces));
  for (const SharedBytes& piece : pieces) bytes.append_range(piece.view());
  return bytes;
}

template <typename T>
T load(Bytes bytes, size_t offset) {
  CHECK(offset <= bytes.size() && sizeof(T) <= bytes.size() - offset);
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

template <typename T>
void append(std::vector<uint8_t>& bytes, T value) {
  const size_t offset = bytes.size();
  bytes.resize(offset + sizeof(T));
  std::memcpy(bytes.data() + offset, &value, sizeof(T));
}

template <typename Range>
Bytes bytes_of(const Range& range) {
  return {reinterpret_cast<const uint8_t*>(range.data()), range.size() * sizeof(*range.data())};
}

inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace tosac
