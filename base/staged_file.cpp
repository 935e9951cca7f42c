#include "base/staged_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace tosac {
namespace {

namespace fs = std::filesystem;

// Only a privileged process can name a file in another way.
constexpr const char* kOpenFiles = "/proc/self/fd";

int open_unnamed(const fs::path& folder, mode_t mode) {
  if (::access(kOpenFiles, X_OK) != 0) return -1;
  return ::open(folder.empty() ? "." : folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
}

bool is_full() { return errno == ENOSPC || errno == EDQUOT; }

}  // namespace

StagedFile::~StagedFile() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
  if (!earlier_.empty()) ::unlink(earlier_.c_str());
}

fs::path StagedFile::claim_name(const std::function<bool(const char*)>& create) const {
  for (auto number = static_cast<uint32_t>(fs::hash_value(target_));; ++number) {
    fs::path name =
        target_.parent_path() / fmt::format("{}{}-{:08x}", kTemporaryPrefix, ::getpid(), number);
    if (create(name.c_str())) return name;
    if (errno != EEXIST) return {};
  }
}

bool StagedFile::link_as(const char* name) const {
  const std::string self = fmt::format("{}/{}", kOpenFiles, file_.value().get());
  return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

bool StagedFile::fill(int number) {
  if (!file_.emplace(number).write(pieces_)) return false;
  if (mode_) ::fchmod(number, *mode_);
  // A network file system reports a full disk only when a descriptor is closed.
  const int copy = ::dup(number);
  return copy >= 0 && ::close(copy) == 0;
}

bool StagedFile::write_named() {
  file_.reset();
  int number = -1;
  temporary_ = claim_name([&](const char* name) {
    number = ::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode_.value_or(0666));
    return number >= 0;
  });
  return fill(number);
}

bool StagedFile::write(std::span<const Bytes> pieces, std::optional<mode_t> mode) {
  pieces_ = pieces;
  mode_ = mode;
  const int number = open_unnamed(target_.parent_path(), mode.value_or(0666));
  return number >= 0 ? fill(number) : write_named();
}

bool StagedFile::close() {
  if (temporary_.empty()) temporary_ = claim_name([&](const char* name) { return link_as(name); });
  // A sandbox may forbid links.
  if (temporary_.empty() && (is_full() || !write_named())) return false;
  file_.reset();
  return true;
}

bool StagedFile::keep_earlier() {
  earlier_ = claim_name([&](const char* name) { return ::link(target_.c_str(), name) == 0; });
  if (!earlier_.empty()) return true;
  is_new_ = errno == ENOENT;
  return !is_full();
}

bool StagedFile::commit() {
  if (temporary_.empty()) {
    // A link cannot replace a file.
    if (link_as(target_.c_str())) return true;
    if (is_full() || !close()) return false;
  }
  if (::rename(temporary_.c_str(), target_.c_str()) != 0) return false;
  temporary_.clear();
  return true;
}

void StagedFile::undo() {
  if (is_new_) ::unlink(target_.c_str());
  if (!earlier_.empty()) ::rename(earlier_.c_str(), target_.c_str());
  // If that failed, this name is all that holds the earlier contents.
  earlier_.clear();
}

}  // namespace tosac
