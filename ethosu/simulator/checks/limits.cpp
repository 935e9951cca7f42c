#include "ethosu/simulator/checks/limits.h"

#include <algorithm>

#include "base/sizes.h"
#include "ethosu/simulator/checks/handover.h"
#include "ethosu/simulator/checks/u85_limits.h"

namespace tosac::ethosu::checks {
namespace {

constexpr int64_t kBankBytes = 1024;
constexpr int kTableBanks = 2;
constexpr int kOutputBanks = 2;
constexpr int kMicroblockWidth = 2;
constexpr int kMicroblockDepth = 8;
constexpr Extent kMaxBlock = {32, 64, 128};
constexpr int64_t kAlignment = 16;
constexpr int64_t kFastWordBytes = 32;
constexpr int64_t kIndexBytes = 4;
constexpr int64_t kScaleRecordBytes = 10;

Result<> check_alignment(std::string_view name, const FeatureMap& map) {
  if (!map.in_memory()) return {};
  const int64_t multiple = map.bricks ? kAlignment : map.type.bytes;
  for (const int64_t base : map.bases) TRY(check_multiple(name, "address", base, multiple));
  for (const int64_t stride : {map.stride_y, map.stride_x, map.stride_c}) {
    TRY(check_multiple(name, "stride", stride, multiple));
  }
  return {};
}

Result<> check_alignment(std::string_view name, const Range& range) {
  TRY(check_multiple(name, "address", range.address, kAlignment));
  return check_multiple(name, "length", range.bytes, kAlignment);
}

// A U85 reads all records through its first stream, for whole bricks and microblocks.
int64_t records_needed(const Kernel& kernel, int64_t stream) {
  const int64_t depth = kernel.computed().depth;
  if (kernel.global_scale) return 0;
  if (kernel.microblock == nullptr) return ceil_div(depth - stream, kernel.cores);
  return stream == 0 ? round_up(depth, std::max(kernel.microblock->depth, 16)) : 0;
}

Result<> check_streams(const Kernel& kernel) {
  for (int64_t stream = 0; stream < std::ssize(kernel.streams); ++stream) {
    const auto& [weights, scales] = kernel.streams[stream];
    TRY(check_alignment("weight stream", weights));
    TRY(check_alignment("scale stream", scales));
    if (kernel.fast_weights)
      TRY(check_multiple("weight stream", "length", weights.bytes, kFastWordBytes));
    if (kernel.has_weights() && weights.bytes == 0) return malformed("the weight stream is empty");
    const int64_t channels = records_needed(kernel, stream);
    if (scales.bytes < channels * kScaleRecordBytes) {
      return malformed("the scale stream has {} bytes, but {} channels need {}", scales.bytes,
                       channels, channels * kScaleRecordBytes);
    }
  }
  return {};
}

Result<> check_window(const Kernel& kernel, const Accelerator& accelerator) {
  const Window& y = kernel.y;
  const Window& x = kernel.x;
  if (std::max(y.stride, x.stride) > 3) {
    return malformed("the stride is {}x{}, but the limit is 3", y.stride, x.stride);
  }
  const bool divides = kernel.divides_average(accelerator);
  // A U85 has no other limit.
  if (accelerator.is_u85() && !divides) return {};
  const int64_t max_height = divides ? 8 : kernel.has_weights() ? 64 : 256;
  const int64_t max_width = divides ? 8 : max_height * max_height;
  if (y.span > max_height || x.span > max_width ||
      int64_t{y.span} * x.span > max_height * max_height) {
    return malformed("the window is {}x{}, but the limit is a {} of {} and an area of {}", y.span,
                     x.span, divides ? "side" : "height", max_height, max_height * max_height);
  }
  return {};
}

Result<> check_block(const Extent& block, const Accelerator& accelerator) {
  if (block.height > kMaxBlock.height || block.width > kMaxBlock.width ||
      block.depth > kMaxBlock.depth) {
    return malformed("the block is {}x{}x{}, but the limit is {}x{}x{}", block.height, block.width,
                     block.depth, kMaxBlock.height, kMaxBlock.width, kMaxBlock.depth);
  }
  TRY(check_multiple("block", "height", block.height, accelerator.microblock_height));
  TRY(check_multiple("block", "width", block.width, kMicroblockWidth));
  return check_multiple("block", "depth", block.depth, kMicroblockDepth);
}

// Every buffer is doubled, so that one half can fill while the other is in use.
int64_t banks_for(int64_t bytes, int granule) {
  return round_up(2 * ceil_div(bytes, kBankBytes), granule);
}

int64_t input_banks(const Kernel& kernel, ElementType type, const Accelerator& accelerator) {
  const int64_t pixels =
      round_up(fetched_length(kernel, kernel.y, kernel.block.height),
               accelerator.microblock_height) *
      round_up(fetched_length(kernel, kernel.x, kernel.block.width), kMicroblockWidth);
  return banks_for(pixels * round_up(ifm_block_depth(kernel, accelerator) * type.bytes, 8),
                   type.bytes == 4 ? accelerator.ifm32_granule : accelerator.ifm_granule);
}

int64_t accumulator_banks(const Kernel& kernel, const Accelerator& accelerator) {
  Extent block = kernel.block;
  // A single row takes only half of a microblock that is two high.
  if (kernel.ofm.extent.height == 1 && kernel.y.span == 1 && accelerator.microblock_height == 2) {
    block.height = 1;
  }
  return kernel.accumulator == Accumulator::Int40
             ? banks_for(block.elements() * 5, accelerator.acc40_granule)
             : banks_for(block.elements() * 4, accelerator.acc32_granule);
}

Result<> check_layout(const Kernel& kernel, const Accelerator& accelerator) {
  const int tables = accelerator.banks - kTableBanks;
  if (kernel.accumulator_start > tables || kernel.ifm_end > kernel.accumulator_start) {
    return malformed(
        "the on-chip RAM's parts overlap: inputs end at bank {}, accumulators start at {} and "
        "tables at {}",
        kernel.ifm_end, kernel.accumulator_start, tables);
  }
  const auto fits = [&](std::string_view what, int64_t banks, int begin, int end) -> Result<> {
    if (banks <= end - begin) return {};
    return malformed("a block of {}x{}x{} needs {} banks of on-chip RAM for {}, but has {}",
                     kernel.block.height, kernel.block.width, kernel.block.depth, banks, what,
                     end - begin);
  };
  int ifm_end = kernel.ifm_end;
  // Vela sets no banks aside for a single narrow value, even one that is read from memory.
  if (kernel.reads_ifm2() && (kernel.ifm2->extent.elements() > 1 || kernel.ifm2->type.bytes == 4)) {
    ifm_end = kernel.ifm2_start;
    TRY(fits("IFM2", input_banks(kernel, kernel.ifm2->type, accelerator), ifm_end, kernel.ifm_end));
  }
  TRY(fits("the IFM", input_banks(kernel, kernel.ifm.type, accelerator), kOutputBanks, ifm_end));
  if (kernel.is_elementwise()) return {};
  return fits("accumulators", accumulator_banks(kernel, accelerator), kernel.accumulator_start,
              tables);
}

}  // namespace

Result<> check_multiple(std::string_view owner, std::string_view what, int64_t value,
                        int64_t multiple) {
  if (value % multiple == 0) return {};
  return malformed("the {}'s {}, {}, is not a multiple of {}", owner, what, value, multiple);
}

int64_t ifm_block_depth(const Kernel& kernel, const Accelerator& accelerator) {
  if (!kernel.sums_channels()) return kernel.block.depth;
  if (accelerator.is_u85()) return u85_summed_depth(kernel, accelerator);
  const int64_t depth = kernel.ifm.extent.depth;
  if (kernel.ifm.type.bytes == 2) return round_up(std::min<int64_t>(depth, 16), 4);
  return round_up(std::min<int64_t>(depth, kernel.part_kernel ? 16 : 32), 8);
}

int64_t fetched_length(const Kernel& kernel, Window window, int64_t outputs) {
  window.span = std::min(window.span, kernel.subkernel);
  const int64_t inputs = window.reach(outputs) + (kernel.upscale == Upscale::Nearest ? 1 : 0);
  return ceil_div(inputs, kernel.upscale == Upscale::None ? 1 : 2);
}

Extent block_counts(const Kernel& kernel) {
  const Extent extent = kernel.computed();
  return {ceil_div(extent.height, kernel.block.height), ceil_div(extent.width, kernel.block.width),
          ceil_div(extent.depth, kernel.block.depth)};
}

Result<> check_limits(const Kernel& kernel, const Accelerator& accelerator) {
  TRY(check_alignment("IFM", kernel.ifm));
  if (kernel.reads_ifm2()) TRY(check_alignment("IFM2", *kernel.ifm2));
  TRY(check_alignment("OFM", kernel.ofm));
  TRY(check_streams(kernel));
  TRY(check_window(kernel, accelerator));
  if (accelerator.is_u85()) {
    TRY(check_u85_operands(kernel));
    return kernel.continues_chain() ? Result<>() : check_u85_block(kernel, accelerator);
  }
  if (kernel.kind == KernelKind::ReduceSum && kernel.ifm.bricks && kernel.ifm.type.bytes == 4) {
    return malformed("the IFM is NHCWB16, but a sum of int32 channels needs NHWC");
  }
  TRY(check_block(kernel.block, accelerator));
  if (kernel.blockdep > 3) return malformed("BLOCKDEP is {}, but the limit is 3", kernel.blockdep);
  return check_layout(kernel, accelerator);
}

Result<> check_limits(const Dma& dma, const Accelerator& accelerator) {
  if (dma.source.region == kOnChipRegion) return malformed("it reads the on-chip RAM");
  const bool on_chip = dma.destination.region == kOnChipRegion;
  const int64_t tables = first_table_address(accelerator);
  if (on_chip && dma.destination.address < tables) {
    return malformed("it writes byte {} of the on-chip RAM, where tables start at {}",
                     dma.destination.address, tables);
  }
  if (on_chip) TRY(check_alignment("destination", dma.destination));
  if (on_chip && !dma.is_linear()) return malformed("it fills a table with strides or indices");
  if (dma.indices) {
    TRY(check_multiple("index list", "address", dma.indices->range.address, kIndexBytes));
    TRY(check_multiple("index list", "skip", dma.indices->skip_bytes, kIndexBytes));
  }
  if (accelerator.family != Family::U55) return {};
  // The length is free: Arm's own examples copy single bytes.
  TRY(check_multiple("source", "address", dma.source.address, kAlignment));
  return check_multiple("destination", "address", dma.destination.address, kAlignment);
}

}  // namespace tosac::ethosu::checks
