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

bool StagedFile::write(std::span<const Bytes> pieces, std::optional<mode_t> mode) {
  int number = open_unnamed(target_.parent_path(), mode.value_or(0666));
  if (number < 0) {
    temporary_ = claim_name([&](const char* name) {
      number = ::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode.value_or(0666));
      return number >= 0;
    });
  }
  if (!file_.emplace(number).write(pieces)) return false;
  if (mode) ::fchmod(number, *mode);
  // A network file system reports a full disk only when a descriptor is closed.
  const int copy = ::dup(number);
  return copy >= 0 && ::close(copy) == 0;
}

bool StagedFile::close() {
  if (temporary_.empty()) temporary_ = claim_name([&](const char* name) { return link_as(name); });
  if (temporary_.empty()) return false;
  file_.reset();
  return true;
}

bool StagedFile::keep_earlier() {
  earlier_ = claim_name([&](const char* name) { return ::link(target_.c_str(), name) == 0; });
  if (!earlier_.empty()) return true;
  is_new_ = errno == ENOENT;
  return errno != ENOSPC && errno != EDQUOT;
}

bool StagedFile::commit() {
  if (temporary_.empty()) {
    if (link_as(target_.c_str())) return true;
    // A link cannot replace a file.
    if (errno != EEXIST || !close()) return false;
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
