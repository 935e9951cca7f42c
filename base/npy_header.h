#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

// The header of NumPy's .npy format.
namespace tosac {

struct NpyParts {
  std::string descriptor;  // Such as "<i8".
  bool fortran_order = false;
  std::vector<int64_t> shape;
  SharedBytes data;  // All that follows the header, whether or not that fits the rest.
};

bool is_npy(Bytes file);

// Formats 1 to 3.
Result<NpyParts> split_npy(const SharedBytes& file);

// What goes before the data of a row-major array.
std::vector<uint8_t> npy_header(std::string_view descriptor, std::span<const int64_t> shape);

}  // namespace tosac
