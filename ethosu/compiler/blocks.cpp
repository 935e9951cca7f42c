#include "ethosu/compiler/blocks.h"

#include <algorithm>

#include "base/sizes.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr int kOutputBanks = 2;  // The first ones.

// Everything is double-buffered.
int banks_for(int64_t bytes, int granule) {
  return static_cast<int>(round_up(2 * ceil_div(bytes, kBankBytes), granule));
}

}  // namespace

bool is_part_kernel(const Kernel& kernel) {
  if (kernel.unit != Unit::Convolution) return false;
  const int64_t depth = kernel.input.extent.depth;
  const int64_t taps = kernel.y.taps * kernel.x.taps;
  const int bytes = kernel.input.element_bytes;
  // Whichever pads the weights less.
  return round_up(depth, 8) * round_up(taps, 4 / bytes) <= round_up(depth, 32 / bytes) * taps;
}

bool has_40_bit_sums(const Kernel& kernel) {
  return kernel.filter && kernel.input.element_bytes == 2;
}

Extent input_block(const Accelerator& npu, const Kernel& kernel, Extent block) {
  const auto along = [](const Window& window, int64_t outputs, int64_t microblock) {
    return round_up((outputs - 1) * window.stride + std::min(window.span(), kSubkernelSpan),
                    microblock);
  };
  Extent input = {along(kernel.y, block.height, npu.microblock_height),
                  along(kernel.x, block.width, kMicroblockWidth), block.depth};
  if (kernel.keeps_channels()) return input;
  const bool is_int16 = kernel.input.element_bytes == 2;
  const int64_t most = is_int16 || is_part_kernel(kernel) ? 16 : 32;
  input.depth = round_up(std::min(kernel.input.extent.depth, most), is_int16 ? 4 : 8);
  return input;
}

std::optional<RamLayout> ram_layout(const Accelerator& npu, const Kernel& kernel, Extent block) {
  const Extent input = input_block(npu, kernel, block);
  const int bytes = kernel.input.element_bytes;
  const int input_banks = banks_for(input.height * input.width * round_up(input.depth * bytes, 8),
                                    bytes == 4 ? npu.ifm32_granule : npu.ifm_granule);
  const int input_end = kOutputBanks + input_banks;
  const int tables = npu.banks - kTableBanks;
  if (kernel.unit == Unit::Elementwise) {
    if (input_end + (kernel.scalar ? 0 : input_banks) > tables) return std::nullopt;
    return RamLayout{input_end, tables, tables};
  }
  const int sum_banks = has_40_bit_sums(kernel) ? banks_for(block.count() * 5, npu.acc40_granule)
                                                : banks_for(block.count() * 4, npu.acc32_granule);
  if (input_end + sum_banks > tables) return std::nullopt;
  return RamLayout{input_end, input_end, tables - sum_banks};
}

}  // namespace tosac::ethosu::compiler
