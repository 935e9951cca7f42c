#pragma once

#include <optional>
#include <vector>

#include "ethosu/accelerator.h"
#include "ethosu/compiler/network.h"
#include "ethosu/compiler/u85_weights.h"

// The NPU computes its output a block at a time, in its on-chip RAM.
namespace tosac::ethosu::compiler {

inline constexpr int64_t kDepthGranule = 16;  // Of a block or a slice that is not a kernel's last.
inline constexpr int64_t kSubkernelSpan = 8;

// How an operation goes over its output.
struct Tiling {
  Extent block;
  const Microblock* microblock = nullptr;  // These two are a U85's.
  WeightMode mode;
};

// The blocks that an arrangement of the multipliers allows are the multiples of its own, up to the
// largest, that fit.
std::vector<Tiling> smallest_tilings(const Accelerator& npu, const Kernel& kernel);
Extent largest_block(const Accelerator& npu, const Kernel& kernel);
bool fits(const Accelerator& npu, const Kernel& kernel, const Tiling& tiling);
// How many of the input's channels are fetched for a block at a time.
int64_t fetched_depth(const Accelerator& npu, const Kernel& kernel, const Tiling& tiling);

// The rest is for the U55 and U65.

inline constexpr int64_t kMicroblockWidth = 2;
inline constexpr int64_t kMicroblockDepth = 8;
inline constexpr int64_t kBankBytes = 1024;
inline constexpr int kTableBanks = 2;  // The last ones.

// In banks.
struct RamLayout {
  int input2_start = 0;
  int input_end = 0;
  int accumulator_start = 0;
};

// Whether a convolution takes several taps of a few channels at once, rather than one tap of many.
bool is_part_kernel(const Kernel& kernel);
bool has_40_bit_sums(const Kernel& kernel);
// Nothing, if the block does not fit.
std::optional<RamLayout> ram_layout(const Accelerator& npu, const Kernel& kernel, Extent block);

}  // namespace tosac::ethosu::compiler
