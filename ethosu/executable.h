#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "base/sizes.h"
#include "ethosu/commands.h"

namespace tosac::ethosu {

// A dense input or output. The files record neither its name nor its type.
struct IoTensor {
  std::array<int64_t, 6> shape = {1, 1, 1, 1, 1, 1};
  int element_bytes = 1;
  int region = kScratchRegion;
  int64_t offset_bytes = 0;

  // It saturates. No size may be negative.
  [[nodiscard]] int64_t size_bytes() const {
    return std::ranges::fold_left(shape, int64_t{element_bytes}, saturating_product);
  }
  bool operator==(const IoTensor&) const = default;
};

// All that a driver needs to run a model, whichever file holds it.
struct Executable {
  SharedBytes payload;    // From "COP1" to the last command.
  SharedBytes constants;  // Weights, scale records, tables and constant tensors.
  int64_t scratch_bytes = 0;
  std::optional<int64_t> fast_scratch_bytes;  // ExecuTorch's block stream does not record it.
  std::vector<IoTensor> inputs;
  std::vector<IoTensor> outputs;

  bool operator==(const Executable&) const = default;
};

}  // namespace tosac::ethosu
