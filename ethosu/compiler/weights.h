#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "ethosu/accelerator.h"
#include "ethosu/compiler/network.h"
#include "ethosu/compiler/u85_weights.h"

namespace tosac::ethosu::compiler {

// Some output channels of a kernel's filter, for blocks of one depth.
struct WeightSlice {
  size_t kernel = 0;
  Range channels;
  int64_t block_depth = 0;
  WeightMode mode = {};  // For a U85.
};

// For each core in turn, its scale records and then its weights. A U85 has an entry for each
// stream of weights, and all of its records are in the first.
struct EncodedWeights {
  struct Core {
    Range records;  // Of `bytes`. Both are empty if there are too few channels to go round.
    Range weights;
  };

  SharedBytes bytes;
  std::vector<Core> cores;
};

// Encodes each distinct slice once, however many schedules ask for it.
class WeightEncoder {
 public:
  WeightEncoder(const Accelerator& npu, const Network& network) : npu_(npu), network_(network) {}

  // One for each slice, made on all of the machine's cores.
  std::vector<EncodedWeights> encode(std::span<const WeightSlice> slices);

 private:
  // All that the bytes depend on.
  struct Key {
    const Filter* filter = nullptr;
    Range outputs;
    int64_t block_depth = 0;
    WeightMode mode;
    std::array<int64_t, 5> walk = {};  // The strides, the dilations and the input's width.

    auto operator<=>(const Key&) const = default;
  };

  const Accelerator& npu_;
  const Network& network_;
  std::map<Key, EncodedWeights> known_;
};

}  // namespace tosac::ethosu::compiler
