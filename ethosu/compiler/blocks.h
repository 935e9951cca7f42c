#pragma once

#include <optional>

#include "ethosu/accelerator.h"
#include "ethosu/compiler/network.h"

// The NPU computes its output a block at a time, in its on-chip RAM.
namespace tosac::ethosu::compiler {

inline constexpr Extent kLargestBlock = {32, 64, 128};
inline constexpr int64_t kMicroblockWidth = 2;
inline constexpr int64_t kMicroblockDepth = 8;
inline constexpr int64_t kDepthGranule = 16;  // Of a block or a slice that is not a kernel's last.
inline constexpr int64_t kSubkernelSpan = 8;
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

// What is fetched for one block of the output at a time.
Extent input_block(const Accelerator& npu, const Kernel& kernel, Extent block);
// Nothing, if the block does not fit.
std::optional<RamLayout> ram_layout(const Accelerator& npu, const Kernel& kernel, Extent block);

}  // namespace tosac::ethosu::compiler
