#include "cli/outputs.h"

#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <filesystem>
#include <ranges>
#include <set>

#include "analysis/npy.h"
#include "base/file.h"

namespace tosac::cli {
namespace {

namespace fs = std::filesystem;

using Identity = std::pair<dev_t, ino_t>;

// std::filesystem::equivalent does not compare pipes.
std::optional<Identity> identity(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  return Identity(status.st_dev, status.st_ino);
}

// Adds those that were not there to `made`, outermost first.
Result<> make_folders(const std::string& dir, std::vector<fs::path>& made) {
  fs::path folder;
  for (const fs::path& part : fs::path(dir)) {
    folder /= part;
    std::error_code error;
    if (fs::create_directory(folder, error)) made.push_back(folder);
    if (error == std::errc::file_exists) error = make_error_code(std::errc::not_a_directory);
    if (error) return fail(Code::Output, "{}: cannot make the folder: {}", dir, error.message());
  }
  return {};
}

}  // namespace

bool same_file(const std::string& a, const std::string& b) {
  const std::optional<Identity> first = identity(a);
  return first && first == identity(b);
}

ModelPath parse_model_path(const std::string& path) {
  const size_t mark = path.rfind('#');
  std::error_code ignored;
  if (mark == std::string::npos || fs::exists(path, ignored)) return {path};
  const std::string_view digits = std::string_view(path).substr(mark + 1);
  size_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end()) return {path};
  return {path.substr(0, mark), number};
}

ArrayPath parse_array_path(const std::string& path) {
  if (identity(path)) return {path};
  for (size_t mark = path.find('#'); mark != std::string::npos; mark = path.find('#', mark + 1)) {
    std::error_code ignored;
    if (fs::is_regular_file(path.substr(0, mark), ignored))
      return {path.substr(0, mark), path.substr(mark + 1)};
  }
  return {path};
}

void Outputs::add(std::string path, Pieces contents) {
  paths_.push_back(std::move(path));
  contents_.push_back(std::move(contents));
}

void Outputs::add_tensors(const std::string& dir, std::string_view stem,
                          std::span<const Tensor> tensors) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    add(fs::path(dir) / fmt::format("{}_{}.npy", stem, i), {SharedBytes(write_npy(tensors[i]))});
  }
}

// Only once its folders exist can a path such as new/../model.tosa be compared.
Result<> Outputs::write() const {
  std::set<std::optional<Identity>> inputs;
  for (const std::string& path : input_paths_) {
    inputs.insert({identity(parse_model_path(path).file), identity(parse_array_path(path).file)});
  }
  inputs.erase(std::nullopt);
  for (const std::string& path : paths_) {
    if (inputs.contains(identity(path))) {
      return fail(Code::Usage, "{} is an input of this command; write the output elsewhere", path);
    }
  }
  std::vector<OutputFile> files;
  files.reserve(paths_.size());
  for (size_t i = 0; i < paths_.size(); ++i) {
    OutputFile& file = files.emplace_back(paths_[i]);
    for (const SharedBytes& piece : contents_[i]) file.pieces.push_back(piece.view());
  }
  return write_files(files);
}

Result<> Outputs::write_into(const std::string& dir) const {
  std::vector<fs::path> made;
  Result<> written = make_folders(dir, made).and_then([this] { return write(); });
  if (!written) {
    for (const fs::path& folder : std::views::reverse(made)) ::rmdir(folder.c_str());
  }
  return written;
}

}  // namespace tosac::cli
