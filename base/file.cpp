#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <list>
#include <system_error>

#include "base/descriptor.h"
#include "base/sizes.h"

namespace tosac {
namespace {

// A stream has no size to check beforehand, and /dev/zero never ends.
constexpr size_t kMaxStreamBytes = size_t{1} << 31;

Failure system_failure(Code code, std::string_view action) {
  return fail(code, "cannot {}: {}", action, std::generic_category().message(errno));
}

// A page fault costs more than filling its page, so a large buffer asks for huge pages. The file
// itself is not mapped, since a program that shortened it would crash this one.
std::shared_ptr<uint8_t> allocate_pages(size_t size) {
  constexpr int64_t kHugePageBytes = 2 << 20;
  if (size > kHugePageBytes) size = round_up(size, kHugePageBytes);
  void* pages = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  ::madvise(pages, size, MADV_HUGEPAGE);
  return {static_cast<uint8_t*>(pages), [size](uint8_t* start) { ::munmap(start, size); }};
}

Result<SharedBytes> read_all(const Descriptor& file) {
  struct stat status{};
  if (file.get() < 0 || ::fstat(file.get(), &status) != 0) {
    return system_failure(Code::Malformed, "read");
  }
  // One spare byte lets the read that finds the end do so without growing the buffer.
  size_t capacity = S_ISREG(status.st_mode) ? status.st_size + 1 : 1 << 16;
  for (SharedBytes bytes;; capacity *= 2) {
    const std::shared_ptr<uint8_t> buffer = allocate_pages(capacity);
    const int64_t count =
        file.read({std::ranges::copy(bytes.view(), buffer.get()).out, buffer.get() + capacity});
    if (count < 0) return system_failure(Code::Malformed, "read");
    bytes = SharedBytes(buffer, {buffer.get(), bytes.size() + count});
    if (bytes.size() < capacity) return bytes;
    if (capacity >= kMaxStreamBytes) return unsupported("the stream is longer than 2 GiB");
  }
}

Result<> write_all(const Descriptor& file, std::span<const Bytes> pieces) {
  if (!file.write(pieces)) return system_failure(Code::Output, "write");
  return {};
}

// New contents beside their target, removed again unless they are committed.
class StagedFile {
 public:
  StagedFile() = default;
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() {
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
  }

  Result<> write(const OutputFile& output) {
    struct stat status{};
    const bool exists = ::stat(output.path.c_str(), &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
      return write_all(Descriptor(::open(output.path.c_str(), O_WRONLY | O_CLOEXEC)),
                       output.pieces);
    }
    // Renaming onto a symbolic link would replace the link rather than its file.
    std::error_code error;
    target_ = std::filesystem::weakly_canonical(output.path, error);
    if (error) target_ = output.path;
    const Descriptor file(create_temporary());
    TRY(write_all(file, output.pieces));
    if (exists) ::fchmod(file.get(), status.st_mode & 0777);
    return {};
  }

  Result<> commit() {
    if (!temporary_.empty() && ::rename(temporary_.c_str(), target_.c_str()) != 0) {
      return within(target_.string(), Result<>(system_failure(Code::Output, "replace")));
    }
    temporary_.clear();
    return {};
  }

 private:
  int create_temporary() {
    for (int attempt = 0;; ++attempt) {
      const auto name = target_.parent_path() / fmt::format(".tosac-{}-{}", ::getpid(), attempt);
      const int file = ::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      if (file >= 0) temporary_ = name;
      if (file >= 0 || errno != EEXIST) return file;
    }
  }

  std::filesystem::path target_;
  std::filesystem::path temporary_;
};

}  // namespace

Result<SharedBytes> read_file(const std::string& path) {
  return within(path, read_all(Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC))));
}

Result<SharedBytes> read_standard_input() {
  return within("standard input", read_all(Descriptor(::dup(STDIN_FILENO))));
}

Result<> write_standard_output(std::span<const Bytes> pieces) {
  return within("standard output", write_all(Descriptor(::dup(STDOUT_FILENO)), pieces));
}

Result<> write_files(std::span<const OutputFile> files) {
  std::list<StagedFile> staged;
  for (const OutputFile& file : files) TRY(within(file.path, staged.emplace_back().write(file)));
  for (StagedFile& file : staged) TRY(file.commit());
  return {};
}

Result<> write_file(const std::string& path, Bytes contents) {
  const OutputFile file{path, {contents}};
  return write_files({&file, 1});
}

}  // namespace tosac
