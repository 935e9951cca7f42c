#pragma once

#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "ethosu/accelerator.h"
#include "ethosu/compiler/network.h"

namespace tosac::ethosu::compiler {

// Some output channels of a kernel's filter, for blocks of one depth.
struct WeightSlice {
  size_t kernel = 0;
  Range channels;
  int64_t block_depth = 0;
};

// For each core in turn, its scale records and then its weights.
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
  const Accelerator& npu_;
  const Network& network_;
  std::map<std::tuple<const Filter*, Range, int64_t>, EncodedWeights> known_;
};

}  // namespace tosac::ethosu::compiler
