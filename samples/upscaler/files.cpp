#include "files.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <list>
#include <memory>
#include <random>

#include "error.h"

namespace upscaler {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxFileBytes = size_t{1} << 30;

using File = std::unique_ptr<FILE, decltype([](FILE* file) { std::fclose(file); })>;

Error write_error(const std::string& path, std::string_view reason) {
  return {Exit::Failed, fmt::format("{}: cannot write: {}", path, reason)};
}

// Removes its temporary file unless it was committed.
class PendingFile {
 public:
  explicit PendingFile(const std::string& path) : path_(path) {
    std::error_code error;
    target_ = fs::weakly_canonical(path, error);  // Renaming onto a link would replace it.
    if (error) target_ = path;
    const fs::file_status status = fs::status(path, error);
    if (fs::is_directory(status)) throw write_error(path, "it is a folder");
    if (fs::exists(status) && !fs::is_regular_file(status)) return;  // Such as /dev/null.
    temporary_ = target_.parent_path() / fmt::format(".upscaler{:08x}", std::random_device()());
  }
  PendingFile(const PendingFile&) = delete;
  ~PendingFile() {
    std::error_code ignored;
    if (!temporary_.empty()) fs::remove(temporary_, ignored);
  }

  void write(Bytes bytes) {
    File file(std::fopen(temporary_.empty() ? path_.c_str() : temporary_.c_str(), "wb"));
    if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
        std::fclose(file.release()) != 0) {
      throw write_error(path_, std::strerror(errno));
    }
  }

  void commit() {
    std::error_code error;
    if (!temporary_.empty()) fs::rename(temporary_, target_, error);
    if (error) throw write_error(path_, error.message());
    temporary_.clear();
  }

 private:
  std::string path_;
  fs::path target_;
  fs::path temporary_;
};

}  // namespace

std::vector<uint8_t> read_file(const std::string& path) {
  const auto failure = [&] {
    return Error(Exit::BadInput, fmt::format("{}: cannot read: {}", path, std::strerror(errno)));
  };
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) throw failure();
  std::vector<uint8_t> bytes;
  uint8_t block[1 << 16];
  while (const size_t count = std::fread(block, 1, sizeof block, file.get())) {
    if (bytes.size() + count > kMaxFileBytes) {
      throw Error(Exit::Unsupported, path + ": the file is past the limit of 1 GiB");
    }
    bytes.insert(bytes.end(), block, block + count);
  }
  if (std::ferror(file.get()) != 0) throw failure();
  return bytes;
}

void write_files(std::span<const OutputFile> files) {
  std::list<PendingFile> pending;
  for (const OutputFile& file : files) pending.emplace_back(file.path).write(file.contents);
  for (PendingFile& file : pending) file.commit();
}

}  // namespace upscaler
