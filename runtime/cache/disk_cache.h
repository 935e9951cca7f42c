#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "base/bytes.h"

namespace tosac::runtime {

// Values that can be made again, kept in a folder that any number of threads and processes share.
// Nothing here fails: what is damaged is a miss, and what cannot be written is dropped.
// docs/formats.md describes the files.
class DiskCache {
 public:
  static constexpr int64_t kDefaultMaxBytes = int64_t{256} << 20;

  // An empty `folder` keeps nothing. Otherwise the first put() makes it.
  explicit DiskCache(const std::filesystem::path& folder = {},
                     int64_t max_bytes = kDefaultMaxBytes);

  [[nodiscard]] bool enabled() const { return !entries_.empty(); }
  // A key is compared in full. It must name the kind of value, and all that the value depends on.
  [[nodiscard]] std::optional<SharedBytes> get(std::string_view key) const;
  // Returns whether the value was stored. The entries least recently used make room for it.
  bool put(std::string_view key, Bytes value) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(std::string_view key) const;
  void make_room(int64_t size_bytes) const;

  std::filesystem::path entries_;
  int64_t max_bytes_;
  mutable std::atomic<int64_t> room_bytes_ = 0;  // What may be added before the next look.
};

// Sixteen hexadecimal digits that depend on every byte. Not proof against a crafted collision.
std::string fingerprint(std::string_view text);

}  // namespace tosac::runtime
