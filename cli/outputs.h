#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tosa/tensor.h"

namespace tosac::cli {

bool same_file(const std::string& a, const std::string& b);

// `FILE#N` is the payload of delegate N in FILE, unless a file has that very name.
struct ModelPath {
  std::string file;
  std::optional<size_t> delegate;
};
ModelPath parse_model_path(const std::string& path);

// `FILE#NAME` is the array of that name in an .npz, on the same terms.
struct ArrayPath {
  std::string file;
  std::optional<std::string> array;
};
ArrayPath parse_array_path(const std::string& path);

// Files that are written all together or not at all, and never over one that the command reads.
class Outputs {
 public:
  explicit Outputs(std::vector<std::string> input_paths) : input_paths_(std::move(input_paths)) {}

  // Further files that the command has read.
  void protect(std::span<const std::string> paths) { input_paths_.append_range(paths); }

  void add(std::string path, Pieces contents);
  // As DIR/STEM_0.npy and so on.
  void add_tensors(const std::string& dir, std::string_view stem, std::span<const Tensor> tensors);
  [[nodiscard]] Result<> write() const;
  // Makes the folder first, and removes it again on a failure.
  [[nodiscard]] Result<> write_into(const std::string& dir) const;

  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }

 private:
  std::vector<std::string> input_paths_;
  std::vector<std::string> paths_;
  std::vector<Pieces> contents_;
};

}  // namespace tosac::cli
