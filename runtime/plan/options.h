#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tosac::plan {

// How a convolution or MATMUL multiplies.
enum class Arithmetic {
  Dot4,     // Four int8 pairs at once.
  Integer,  // One pair of integers.
  Float,    // One pair in fp32. Sums of int8 products move to integers before they could round.
  Matrix,   // Cooperative matrices of int8 or fp16.
};

// For the name of a layer, the name of its schedule: see Dispatch.
using Choices = std::map<std::string, std::string, std::less<>>;

// The planner chooses well without these. They force a path, for tests and for tuning.
struct Options {
  bool fuse = true;
  // Small layers normally get small tiles, which compile sooner and spread wider.
  bool large_tiles = false;
  bool split_sums = false;   // Several lanes share each reduction and each sum of products.
  bool descriptors = false;  // No buffer addresses, and no 8-bit or 16-bit storage.
  bool as_gpu = false;       // A software driver gets the kernels of a GPU.
  std::optional<Arithmetic> arithmetic;  // Used for each layer where it is exact.

  // Each layer takes this one of its candidates, if it has so many. The first is the default.
  size_t candidate = 0;
  Choices tuned;  // A choice that is not among a layer's candidates is ignored.
};

// What `force_path` takes, such as "dot4".
std::span<const std::string_view> path_names();
// False if there is no such path.
bool force_path(std::string_view name, Options& options);

}  // namespace tosac::plan
