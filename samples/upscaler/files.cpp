#include "files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <deque>
#include <filesystem>
#include <memory>
#include <random>

#include "error.h"

namespace upscaler {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxFileBytes = size_t{1} << 30;

using File = std::unique_ptr<FILE, decltype([](FILE* file) { std::fclose(file); })>;

Error write_error(const std::string& path) {
  return {Exit::Failed, fmt::format("{}: cannot write: {}", path, std::strerror(errno))};
}

// Without links, even one to a file that is not there yet: renaming onto one would replace it.
fs::path resolved(const std::string& path) {
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  while (fs::is_symlink(target, error) &&
         fs::status(target, error).type() == fs::file_type::not_found) {
    target = target.parent_path() / fs::read_symlink(target);
  }
  const fs::path canonical = fs::weakly_canonical(target, error);
  return error ? target : canonical;
}

// Interrupts wait until each file is whole, or gone again. A thread of the driver's that takes one
// all the same ends the program as a kill would.
class HeldInterrupts {
 public:
  HeldInterrupts() {
    sigset_t held;
    sigemptyset(&held);
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&held, number);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  HeldInterrupts(const HeldInterrupts&) = delete;
  ~HeldInterrupts() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

void write_all(int file, const OutputFile& output) {
  if (file < 0) throw write_error(output.path);
  for (Bytes rest = output.contents; !rest.empty();) {
    const ssize_t count = ::write(file, rest.data(), rest.size());
    if (count < 0) throw write_error(output.path);
    rest = rest.subspan(count);
  }
  // A network file system reports a full disk only when a descriptor is closed.
  if (::close(::dup(file)) != 0) throw write_error(output.path);
}

struct OpenFile {
  int number = -1;
  ~OpenFile() {
    if (number >= 0) ::close(number);
  }
};

// Where the file system allows, it has no name until commit(), so that even a kill leaves nothing.
class PendingFile {
 public:
  explicit PendingFile(const OutputFile& output)
      : output_(output),
        target_(resolved(output.path)),
        temporary_(name_beside(target_)),
        earlier_(name_beside(target_)) {}
  PendingFile(const PendingFile&) = delete;
  ~PendingFile() {
    ::unlink(temporary_.c_str());
    ::unlink(earlier_.c_str());
  }

  void write() {
    file_.number = ::open(target_.parent_path().c_str(), O_WRONLY | O_CLOEXEC | O_TMPFILE, 0666);
    if (file_.number < 0) return write_named();
    fill(file_.number);
  }

  void commit(bool may_undo) {
    // Some file systems have no links.
    if (may_undo && replaces_ && ::link(target_.c_str(), earlier_.c_str()) != 0 &&
        errno == ENOSPC) {
      throw write_error(output_.path);
    }
    if (!is_named_) {
      const std::string self = fmt::format("/proc/self/fd/{}", file_.number);
      const fs::path& name = replaces_ ? temporary_ : target_;
      if (::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0) {
        if (!replaces_) return;
      } else {
        if (errno == ENOSPC) throw write_error(output_.path);
        write_named();  // A sandbox may forbid links.
      }
    }
    if (::rename(temporary_.c_str(), target_.c_str()) != 0) throw write_error(output_.path);
  }

  void undo() const {
    if (replaces_) ::rename(earlier_.c_str(), target_.c_str());
    if (!replaces_) ::unlink(target_.c_str());
  }

 private:
  static fs::path name_beside(const fs::path& target) {
    return target.parent_path() / fmt::format(".upscaler{:08x}", std::random_device()());
  }

  void write_named() {
    const OpenFile file = {
        ::open(temporary_.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666)};
    fill(file.number);
    is_named_ = true;
  }

  void fill(int file) {
    write_all(file, output_);
    struct stat status{};
    replaces_ = ::stat(target_.c_str(), &status) == 0;
    if (replaces_) ::fchmod(file, status.st_mode & 0777);
  }

  const OutputFile& output_;
  fs::path target_;
  fs::path temporary_;
  fs::path earlier_;
  OpenFile file_;
  bool is_named_ = false;
  bool replaces_ = false;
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

bool same_file(const std::string& a, const std::string& b) {
  std::error_code absent;
  return resolved(a) == resolved(b) || fs::equivalent(resolved(a), resolved(b), absent);
}

void write_files(std::span<const OutputFile> files) {
  std::vector<const OutputFile*> regular;
  for (const OutputFile& file : files) {
    std::error_code absent;
    if (fs::is_directory(file.path, absent))
      throw Error(Exit::Failed, file.path + ": cannot write: it is a folder");
    if (fs::exists(file.path, absent) && !fs::is_regular_file(file.path, absent)) {
      const OpenFile stream = {::open(file.path.c_str(), O_WRONLY | O_CLOEXEC)};
      write_all(stream.number, file);
    } else {
      regular.push_back(&file);
    }
  }
  const HeldInterrupts held;
  std::deque<PendingFile> pending;
  for (const OutputFile* file : regular) pending.emplace_back(*file).write();
  size_t done = 0;
  try {
    for (; done < pending.size(); ++done) pending[done].commit(done + 1 < pending.size());
  } catch (const Error&) {
    while (done > 0) pending[--done].undo();
    throw;
  }
}

}  // namespace upscaler
