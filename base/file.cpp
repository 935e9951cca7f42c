#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <system_error>

#include "base/descriptor.h"
#include "base/limits.h"
#include "base/sizes.h"
#include "base/staged_file.h"

namespace tosac {
namespace {

namespace fs = std::filesystem;

// Well under `ulimit -n`, as a model may have any number of outputs.
constexpr size_t kMaxOpenFiles = 128;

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

// A stream has no size to check beforehand. It is kept in parts until its end, so that refusing it
// takes no more memory than the limit.
Result<SharedBytes> read_rest(const Descriptor& file, SharedBytes start, Limit which) {
  constexpr size_t kLargestPartBytes = 32 << 20;
  size_t size = start.size();
  Pieces parts = {std::move(start)};
  for (bool is_full = true; is_full;) {
    TRY(check_limit(which, size, "the input has {} bytes or more"));
    const size_t capacity = std::min({size, kLargestPartBytes, limit(which) + 1 - size});
    const std::shared_ptr<uint8_t> buffer = allocate_pages(capacity);
    const int64_t count = file.read({buffer.get(), capacity});
    if (count < 0) return system_failure(Code::Malformed, "read");
    parts.emplace_back(buffer, Bytes(buffer.get(), count));
    size += count;
    is_full = std::cmp_equal(count, capacity);
  }
  const std::shared_ptr<uint8_t> whole = allocate_pages(size);
  for (uint8_t* next = whole.get(); SharedBytes& part : parts) {
    next = std::ranges::copy(std::exchange(part, {}).view(), next).out;
  }
  return SharedBytes(whole, {whole.get(), size});
}

Result<SharedBytes> read_all(const Descriptor& file) {
  struct stat status{};
  if (file.get() < 0 || ::fstat(file.get(), &status) != 0) {
    return system_failure(Code::Malformed, "read");
  }
  const bool is_regular = S_ISREG(status.st_mode);
  if (is_regular) TRY(check_limit(Limit::FileBytes, status.st_size, "the file has {} bytes"));
  const Limit which = is_regular ? Limit::FileBytes : Limit::PipeBytes;
  // One spare byte lets the read that finds the end do so without a second buffer.
  const size_t capacity = is_regular ? status.st_size + 1 : 1 << 16;
  const std::shared_ptr<uint8_t> buffer = allocate_pages(capacity);
  const int64_t count = file.read({buffer.get(), capacity});
  if (count < 0) return system_failure(Code::Malformed, "read");
  SharedBytes start(buffer, Bytes(buffer.get(), count));
  if (start.size() < capacity) {
    TRY(check_limit(which, count, "the input has {} bytes"));
    return start;
  }
  // Such as /dev/zero and /dev/urandom.
  if (S_ISCHR(status.st_mode) && ::isatty(file.get()) == 0) {
    return unsupported("this is a device that may never end; give a file or a pipe");
  }
  return read_rest(file, std::move(start), which);
}

// What has gone down a pipe is gone, but a file that the shell emptied can be emptied again.
Result<> write_stream(const Descriptor& stream, std::span<const Bytes> pieces) {
  struct stat before{};
  const bool was_empty_file = stream.get() >= 0 && ::fstat(stream.get(), &before) == 0 &&
                              S_ISREG(before.st_mode) && before.st_size == 0;
  if (stream.write(pieces)) return {};
  Failure failure = system_failure(Code::Output, "write");
  if (was_empty_file && ::ftruncate(stream.get(), 0) == 0) ::lseek(stream.get(), 0, SEEK_SET);
  return failure;
}

struct Destination {
  const OutputFile* file = nullptr;
  fs::path path;               // With no link in it, so that renaming replaces the file itself.
  std::optional<int> stream;   // One of this process's descriptors, which `path` stands for.
  std::optional<mode_t> mode;  // Of what is there now.

  [[nodiscard]] bool is_replaced() const { return !stream && (!mode || S_ISREG(*mode)); }
};

// Follows links as open() would, even to a file that is not there yet.
Result<Destination> locate(const OutputFile& file) {
  Destination found = {&file, file.path};
  if (struct stat status{}; ::stat(file.path.c_str(), &status) == 0) {
    found.mode = status.st_mode;
  } else if (errno != ENOENT) {
    return system_failure(Code::Output, "write");
  }
  std::error_code error;
  const fs::path open_files = fs::canonical("/proc/self/fd", error);
  while (true) {
    const fs::path given = "." / found.path.parent_path();
    fs::path folder = fs::canonical(given, error);
    // A process may write in its working folder without being let into those above it.
    if (error == std::errc::permission_denied) {
      folder = given;
    } else if (error) {
      return fail(Code::Output, "cannot write: {}", error.message());
    }
    const std::string name = found.path.filename();
    found.path = folder / name;
    const fs::path link = fs::read_symlink(found.path, error);
    if (error) return found;
    if (folder == open_files) found.stream = std::stoi(name);
    if (found.stream) return found;
    found.path = folder / link;
  }
}

Result<> write_directly(const Destination& to) {
  const int number =
      to.stream ? ::dup(*to.stream) : ::open(to.file->path.c_str(), O_WRONLY | O_CLOEXEC);
  return write_stream(Descriptor(number), to.file->pieces);
}

class HeldInterrupts {
 public:
  HeldInterrupts() {
    sigset_t held;
    sigemptyset(&held);
    for (const int number : kInterrupts) sigaddset(&held, number);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  HeldInterrupts(const HeldInterrupts&) = delete;
  HeldInterrupts& operator=(const HeldInterrupts&) = delete;
  ~HeldInterrupts() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

Result<> replace_together(std::span<const Destination> all) {
  const auto failure = [&](size_t i) {
    return within<void>(all[i].file->path, system_failure(Code::Output, "write"));
  };
  const HeldInterrupts held;
  std::deque<StagedFile> staged;
  for (size_t i = 0; i < all.size(); ++i) {
    StagedFile& file = staged.emplace_back(all[i].path);
    const auto permissions = all[i].mode.transform([](mode_t mode) { return mode & 0777; });
    if (!file.write(all[i].file->pieces, permissions)) return failure(i);
    if (i >= kMaxOpenFiles && !file.close()) return failure(i);
  }
  for (size_t i = 0; i < all.size(); ++i) {
    const bool is_last = i + 1 == all.size();
    if ((is_last || staged[i].keep_earlier()) && staged[i].commit()) continue;
    Result<> failed = failure(i);
    while (i > 0) staged[--i].undo();
    return failed;
  }
  return {};
}

}  // namespace

Result<SharedBytes> read_file(const std::string& path) {
  return within(path, read_all(Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC))));
}

Result<SharedBytes> read_standard_input() {
  return within("standard input", read_all(Descriptor(::dup(STDIN_FILENO))));
}

Result<> write_standard_output(std::span<const Bytes> pieces) {
  return within("standard output", write_stream(Descriptor(::dup(STDOUT_FILENO)), pieces));
}

Result<> write_files(std::span<const OutputFile> files) {
  std::vector<Destination> direct;
  std::vector<Destination> replaced;
  std::map<fs::path, std::string_view> taken;
  for (const OutputFile& file : files) {
    Destination to = TRY(within(file.path, locate(file)));
    if (const auto [first, is_new] = taken.emplace(to.path, file.path);
        !is_new && to.is_replaced()) {
      return fail(Code::Usage, "the outputs {} and {} are one file", first->second, file.path);
    }
    (to.is_replaced() ? replaced : direct).push_back(std::move(to));
  }
  // A pipe may never be read, so an interrupt must not wait for these.
  for (const Destination& to : direct) TRY(within(to.file->path, write_directly(to)));
  return replace_together(replaced);
}

Result<> write_file(const std::string& path, Bytes contents) {
  const OutputFile file{path, {contents}};
  return write_files({&file, 1});
}

}  // namespace tosac
