#pragma once

#include <array>
#include <map>
#include <vector>

#include "ethosu/compiler/blocks.h"
#include "ethosu/system.h"

// Estimates, good for comparing schedules. Nothing here has been held against hardware.
namespace tosac::ethosu::compiler {

// A kernel with a choice of block.
struct Work {
  Tiling tiling;
  double compute_cycles = 0;
  std::array<double, 2> input_bytes = {};  // Fetched, for each of Kernel::inputs().
  double output_bytes = 0;
  double weight_bytes = 0;  // They are fetched again for each block across the height and width.
};

// The port of each thing that a kernel touches.
struct Ports {
  std::array<size_t, 2> inputs = {};
  size_t output = 0;
  size_t weights = 0;
};

class CostModel {
 public:
  CostModel(const System& system, const Network& network);

  // An estimate from above of the weights and scale records, before they are encoded.
  [[nodiscard]] int64_t weight_bytes(size_t kernel) const { return weight_bytes_[kernel]; }
  // Of the whole kernel, run in stripes of `rows` and slices of `channels`, with the best block.
  const Work& work(size_t kernel, int64_t rows, int64_t channels, size_t weights_port);
  [[nodiscard]] double cycles(const Work& work, const Ports& ports) const;
  [[nodiscard]] double dma_cycles(int64_t bytes) const;  // From the constants to the cache.

 private:
  const System& system_;
  const Network& network_;
  std::vector<int64_t> weight_bytes_;
  std::map<std::array<int64_t, 20>, Work> known_;  // By all that the work depends on.
};

}  // namespace tosac::ethosu::compiler
