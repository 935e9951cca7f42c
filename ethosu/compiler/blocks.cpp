#include "ethosu/compiler/blocks.h"

#include <algorithm>
#include <bit>

#include "base/sizes.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr int kOutputBanks = 2;  // The first ones.
constexpr int64_t kChainingSlots = 6;

// The input's rows or columns behind so many of a block's, for one sub-kernel.
int64_t fetched_along(const Window& window, int64_t outputs, int64_t granule) {
  const int64_t upscaled = (outputs - 1) * window.stride + std::min(window.span(), kSubkernelSpan);
  return round_up(ceil_div(upscaled + window.upscale - 1, window.upscale), granule);
}

// Everything is double-buffered.
int banks_for(int64_t bytes, int granule) {
  return static_cast<int>(round_up(2 * ceil_div(bytes, kBankBytes), granule));
}

int64_t u55_fetched_depth(const Kernel& kernel, int64_t block_depth) {
  if (kernel.keeps_channels()) return block_depth;
  const bool is_int16 = kernel.input.element_bytes == 2;
  const int64_t most = is_int16 || is_part_kernel(kernel) ? 16 : 32;
  return round_up(std::min(kernel.input.extent.depth, most), is_int16 ? 4 : 8);
}

// A pool that takes its sums from memory has an input of 8 bits, which it ignores.
int u85_input_bytes(const Kernel& kernel) {
  return kernel.is_pool(PoolMode::None) ? 1 : kernel.input.element_bytes;
}

bool has_48_bit_sums(const Kernel& kernel) {
  return kernel.input.element_bytes == 8 || kernel.output.element_bytes == 8 ||
         (kernel.input.element_bytes == 2 && kernel.unit <= Unit::Depthwise);
}

bool can_use(const Microblock& microblock, const Kernel& kernel, bool is_part_kernel) {
  if (kernel.unit == Unit::Elementwise) return true;
  const bool is_pointwise = kernel.y.taps * kernel.x.taps == 1 && !is_part_kernel;
  const MicroblockUse use = kernel.is_matmul()                 ? kMatmul
                            : kernel.unit == Unit::Resize      ? kResize
                            : kernel.keeps_channels()          ? kDepthwise
                            : kernel.unit != Unit::Convolution ? kReduceSum
                            : is_pointwise                     ? kPointwise
                                                               : kConvolution;
  return (microblock.uses.at(std::countr_zero(unsigned(u85_input_bytes(kernel)))) & use) != 0;
}

// The pixels of 16 channels that a chaining buffer holds. Inputs that are read again pass through
// one.
int64_t chained_bricks(const Accelerator& npu, const Kernel& kernel) {
  return npu.u85.chaining_bytes / kChainingSlots / (kBrickDepth * kernel.input.element_bytes);
}

bool fits_elementwise(const Accelerator& npu, const Kernel& kernel, const Tiling& tiling) {
  const auto [height, width, depth] = tiling.block;
  const Microblock& microblock = *tiling.microblock;
  if (width * depth * kernel.input.element_bytes > npu.u85.output_bytes) return false;
  if (!kernel.input2 || kernel.scalar) return true;
  const Extent other = kernel.input2->extent;
  const Extent whole = kernel.output.extent;
  const int64_t bricks =
      std::max<int64_t>(chained_bricks(npu, kernel), microblock.height * microblock.width);
  if (other.depth < whole.depth) {
    const bool only_depth = other.height == whole.height && other.width == whole.width;
    return width * (only_depth ? height : microblock.height) <= bricks;
  }
  return other.height == whole.height ||
         width * microblock.height * (depth / kBrickDepth) <= bricks;
}

bool fits_u85(const Accelerator& npu, const Kernel& kernel, const Tiling& tiling) {
  if (kernel.unit == Unit::Elementwise) return fits_elementwise(npu, kernel, tiling);
  if (kernel.unit == Unit::Resize || kernel.is_dma()) return true;
  const Extent block = tiling.block;
  const int64_t pixel_bytes = fetched_depth(npu, kernel, tiling) * u85_input_bytes(kernel);
  const int kind = pixel_bytes > 32 ? 2 : pixel_bytes > 16 ? 1 : 0;
  const Area unit = tiling.microblock->ifm_units.at(kind);
  const int64_t row_bytes =
      fetched_along(kernel.x, block.width, unit.width) * round_up(pixel_bytes, 16 << kind);
  const int64_t rows = fetched_along(kernel.y, block.height, unit.height);
  const int64_t sum_bytes = block.count() * (tiling.mode.has_48_bit_sums ? 8 : 4);
  // A convolution keeps two blocks in each RAM. The others keep one, and a row of the next's input.
  if (kernel.unit == Unit::Convolution) {
    const bool is_smallest =
        block.count() == tiling.microblock->height * tiling.microblock->width *
                             std::max<int64_t>(tiling.microblock->depth, kDepthGranule);
    const int64_t copies = is_smallest ? 1 : 2;
    return copies * rows * row_bytes <= npu.u85.ifm_bytes &&
           copies * sum_bytes <= npu.u85.accumulator_bytes;
  }
  const int64_t ahead = fetched_along(kernel.y, tiling.microblock->height, unit.height);
  return (rows + ahead) * row_bytes <= npu.u85.ifm_bytes && sum_bytes <= npu.u85.accumulator_bytes;
}

}  // namespace

std::vector<Tiling> smallest_tilings(const Accelerator& npu, const Kernel& kernel) {
  if (!npu.is_u85()) {
    const int64_t rows = kernel.repeats_input() ? 2 : npu.microblock_height;
    return {{.block = {rows, kMicroblockWidth, kDepthGranule}}};
  }
  if (kernel.is_dma()) return {{.microblock = npu.u85.microblocks.data()}};
  std::vector<Tiling> tilings;
  for (const bool is_part_kernel : {false, true}) {
    if (is_part_kernel && (kernel.unit != Unit::Convolution || kernel.is_matmul())) break;
    for (const Microblock& microblock : npu.u85.microblocks) {
      if (!can_use(microblock, kernel, is_part_kernel)) continue;
      Extent block = {microblock.height, microblock.width, kDepthGranule};
      if (kernel.unit == Unit::Convolution)
        block.depth = std::max<int64_t>(block.depth, microblock.depth);
      if (kernel.repeats_input())
        block = {round_up(block.height, 2), round_up(block.width, 2), block.depth};
      if (kernel.unit == Unit::Resize)
        block = {1, std::min(block.width, largest_block(npu, kernel).width), kDepthGranule};
      tilings.push_back({block,
                         &microblock,
                         {.microblock_depth = microblock.depth,
                          .is_part_kernel = is_part_kernel,
                          .has_48_bit_sums = has_48_bit_sums(kernel)}});
    }
  }
  return tilings;
}

Extent largest_block(const Accelerator& npu, const Kernel& kernel) {
  if (!npu.is_u85()) return {32, 64, 128};
  if (kernel.is_dma()) return {};
  if (kernel.unit == Unit::Resize) {
    const int64_t width =
        ceil_div((chained_bricks(npu, kernel) - 2) * kernel.x.upscale + 1, kernel.x.stride);
    return {1, std::clamp<int64_t>(width, 1, 128), kDepthGranule};
  }
  // The limits are on the axes as they lie in memory.
  const FeatureMap& output = kernel.output;
  return {128, 128, output.channel_step < 0 ? kDepthGranule : output.is_transposed() ? 128 : 1024};
}

bool fits(const Accelerator& npu, const Kernel& kernel, const Tiling& tiling) {
  return npu.is_u85() ? fits_u85(npu, kernel, tiling)
                      : ram_layout(npu, kernel, tiling.block).has_value();
}

int64_t fetched_depth(const Accelerator& npu, const Kernel& kernel, const Tiling& tiling) {
  if (!npu.is_u85()) return u55_fetched_depth(kernel, tiling.block.depth);
  if (kernel.keeps_channels()) return tiling.block.depth;
  if (kernel.input.element_bytes == 4) return 32;
  return input_block_depth(npu, kernel, tiling.mode);
}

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

std::optional<RamLayout> ram_layout(const Accelerator& npu, const Kernel& kernel, Extent block) {
  const int64_t pixels = fetched_along(kernel.y, block.height, npu.microblock_height) *
                         fetched_along(kernel.x, block.width, kMicroblockWidth);
  const int bytes = kernel.input.element_bytes;
  const int input_banks =
      banks_for(pixels * round_up(u55_fetched_depth(kernel, block.depth) * bytes, 8),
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
