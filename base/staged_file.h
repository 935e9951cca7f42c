#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "base/bytes.h"
#include "base/descriptor.h"

namespace tosac {

// New contents that appear at their target whole, or not at all. Until then they have no name where
// the file system allows that, so even a kill leaves nothing. After a failure errno says why.
class StagedFile {
 public:
  // Of the files that a kill can leave beside a target.
  static constexpr std::string_view kTemporaryPrefix = ".tosac-";

  // A symbolic link at `target` is replaced, not followed.
  explicit StagedFile(std::filesystem::path target) : target_(std::move(target)) {}
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  // `pieces` must last until commit(). Without a `mode`, the umask decides.
  [[nodiscard]] bool write(std::span<const Bytes> pieces, std::optional<mode_t> mode);
  // Trades the descriptor for a temporary name.
  [[nodiscard]] bool close();
  // Makes undo() possible, except on a file system without hard links.
  [[nodiscard]] bool keep_earlier();
  [[nodiscard]] bool commit();
  // Leaves the target as it was before commit().
  void undo();

 private:
  // Calls `create` with names beside the target until one is free. Empty if it fails.
  std::filesystem::path claim_name(const std::function<bool(const char*)>& create) const;
  bool link_as(const char* name) const;
  bool fill(int number);
  bool write_named();

  std::filesystem::path target_;
  std::span<const Bytes> pieces_;
  std::optional<mode_t> mode_;
  std::optional<Descriptor> file_;
  std::filesystem::path temporary_;
  std::filesystem::path earlier_;
  bool is_new_ = false;
};

}  // namespace tosac
