#include "runtime/cache/disk_cache.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "base/descriptor.h"
#include "base/sizes.h"
#include "base/staged_file.h"

namespace tosac::runtime {
namespace {

namespace fs = std::filesystem;

// A new layout takes a new folder and a new magic, so that releases can share a cache.
constexpr std::string_view kFolder = "v1";
constexpr std::array<char, 8> kMagic = {'t', 'o', 's', 'a', 'c', 'c', 'v', '1'};
constexpr std::string_view kExtension = ".entry";
constexpr int64_t kDiskBlockBytes = 4096;

// The key and the value follow.
struct Header {
  std::array<char, 8> magic = kMagic;
  uint64_t key_bytes = 0;
  uint64_t value_bytes = 0;
  uint64_t value_crc = 0;

  bool operator==(const Header&) const = default;
};

uint32_t crc_of(Bytes bytes) { return crc32_z(0, bytes.data(), bytes.size()); }

Header header_of(std::string_view key, Bytes value) {
  return {.key_bytes = key.size(), .value_bytes = value.size(), .value_crc = crc_of(value)};
}

// A write past this limit ends the process.
bool within_file_size_limit(int64_t size_bytes) {
  rlimit limit{};
  return ::getrlimit(RLIMIT_FSIZE, &limit) != 0 || std::cmp_less_equal(size_bytes, limit.rlim_cur);
}

// Removes the oldest entries, and what dead writers left, until the rest fit. Returns their size.
int64_t evict(const fs::path& folder, int64_t max_bytes) {
  std::vector<std::tuple<time_t, int64_t, int64_t, fs::path>> files;
  int64_t total_bytes = 0;
  std::error_code error;
  for (fs::directory_iterator file(folder, error); !error && file != fs::directory_iterator();
       file.increment(error)) {
    struct stat status{};
    const std::string name = file->path().filename();
    if (!(name.contains(kExtension) || name.starts_with(StagedFile::kTemporaryPrefix)) ||
        ::lstat(file->path().c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
      continue;
    }
    const int64_t size_bytes = round_up(status.st_size, kDiskBlockBytes);
    files.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, size_bytes, file->path());
    total_bytes += size_bytes;
  }
  std::ranges::sort(files);
  for (const auto& [seconds, nanoseconds, size_bytes, path] : files) {
    if (total_bytes <= max_bytes) break;
    ::unlink(path.c_str());
    total_bytes -= size_bytes;
  }
  return total_bytes;
}

}  // namespace

std::string fingerprint(std::string_view text) {
  const Bytes bytes = bytes_of(text);
  return fmt::format("{:08x}{:08x}", crc_of(bytes), adler32_z(1, bytes.data(), bytes.size()));
}

DiskCache::DiskCache(const fs::path& folder, int64_t max_bytes)
    : entries_(folder.empty() ? folder : folder / kFolder), max_bytes_(max_bytes) {}

fs::path DiskCache::path_of(std::string_view key) const {
  return entries_ / fmt::format("{}{}", fingerprint(key), kExtension);
}

std::optional<SharedBytes> DiskCache::get(std::string_view key) const {
  if (!enabled()) return std::nullopt;
  // A pipe in an entry's place must not block.
  const Descriptor file(
      ::open(path_of(key).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW));
  const auto value_offset = static_cast<int64_t>(sizeof(Header) + key.size());
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size < value_offset || status.st_size > max_bytes_) {
    return std::nullopt;
  }
  // Entries hold code, and a checksum does not say who wrote it.
  if (status.st_uid != ::geteuid() && status.st_uid != 0) return std::nullopt;

  std::vector<uint8_t> contents(status.st_size);
  if (file.read(contents) != status.st_size) return std::nullopt;
  const SharedBytes entry(std::move(contents));
  SharedBytes value = entry.slice(value_offset, entry.size() - value_offset);
  if (load<Header>(entry.view(), 0) != header_of(key, value.view()) ||
      text_of(entry.view().subspan(sizeof(Header), key.size())) != key) {
    return std::nullopt;
  }
  ::futimens(file.get(), nullptr);
  return value;
}

// Listing the folder for each entry would be slow, so a look allows for a number of them.
void DiskCache::make_room(int64_t size_bytes) const {
  if (room_bytes_.fetch_sub(size_bytes) >= size_bytes) return;
  const int64_t wanted_bytes = std::max(size_bytes, max_bytes_ / 16);
  evict(entries_, max_bytes_ - wanted_bytes);
  room_bytes_ = wanted_bytes - size_bytes;
}

bool DiskCache::put(std::string_view key, Bytes value) const {
  const auto size_bytes = static_cast<int64_t>(sizeof(Header) + key.size() + value.size());
  if (!enabled() || size_bytes > max_bytes_ / 2 || !within_file_size_limit(size_bytes)) {
    return false;
  }
  std::error_code error;
  fs::create_directories(entries_, error);
  make_room(round_up(size_bytes, kDiskBlockBytes));

  // Readers see all of an entry or none. One that a power cut tears fails its checksum.
  const fs::path target = path_of(key);
  StagedFile file(target);
  const std::array header = {header_of(key, value)};
  const Bytes pieces[] = {bytes_of(header), bytes_of(key), value};
  if (!file.write(pieces, 0600)) return false;
  // A folder in the way goes only if it is empty, since nothing in it would be ours.
  return file.commit() || (::rmdir(target.c_str()) == 0 && file.commit());
}

}  // namespace tosac::runtime
