#include "cli/outputs.h"

#include <sys/stat.h>

#include <charconv>
#include <filesystem>

#include "analysis/npy.h"
#include "base/file.h"

namespace tosac::cli {

// std::filesystem::equivalent does not compare pipes.
bool same_file(const std::string& a, const std::string& b) {
  struct stat first{};
  struct stat second{};
  return ::stat(a.c_str(), &first) == 0 && ::stat(b.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

ModelPath parse_model_path(const std::string& path) {
  const size_t mark = path.rfind('#');
  std::error_code ignored;
  if (mark == std::string::npos || std::filesystem::exists(path, ignored)) return {path};
  const std::string_view digits = std::string_view(path).substr(mark + 1);
  size_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end()) return {path};
  return {path.substr(0, mark), number};
}

Result<> Outputs::add(std::string path, Pieces contents) {
  for (const std::string& input : input_paths_) {
    if (same_file(path, parse_model_path(input).file)) {
      return fail(Code::Usage, "{} is an input of this command; write the output elsewhere", path);
    }
  }
  paths_.push_back(std::move(path));
  contents_.push_back(std::move(contents));
  return {};
}

Result<> Outputs::add_tensors(const std::string& dir, std::string_view stem,
                              std::span<const Tensor> tensors) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    TRY(add(std::filesystem::path(dir) / fmt::format("{}_{}.npy", stem, i),
            {SharedBytes(write_npy(tensors[i]))}));
  }
  return {};
}

Result<> Outputs::write() const {
  std::vector<OutputFile> files;
  files.reserve(paths_.size());
  for (size_t i = 0; i < paths_.size(); ++i) {
    OutputFile& file = files.emplace_back(paths_[i]);
    for (const SharedBytes& piece : contents_[i]) file.pieces.push_back(piece.view());
  }
  return write_files(files);
}

Result<> Outputs::write_into(const std::string& dir) const {
  std::error_code error;
  std::filesystem::create_directories(dir, error);
  if (error) return fail(Code::Output, "{}: cannot make the folder: {}", dir, error.message());
  return write();
}

}  // namespace tosac::cli
