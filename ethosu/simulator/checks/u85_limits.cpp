#include "ethosu/simulator/checks/u85_limits.h"

#include <algorithm>

#include "base/sizes.h"
#include "ethosu/simulator/checks/limits.h"

namespace tosac::ethosu::checks {
namespace {

constexpr std::array<int64_t, 3> kMaxBlock = {128, 128, 1024};  // Along the axes in memory.
constexpr int64_t kBrick = 16;
constexpr int64_t kChainingSlots = 6;
constexpr int64_t kMaxArgmaxAxis = 32768;
constexpr int kResizeShift = 16;  // What a resize's shift holds besides the shift itself.

std::string text_of(const Extent& extent) {
  return fmt::format("{}x{}x{}", extent.height, extent.width, extent.depth);
}

bool is_transposed(const Kernel& kernel) { return kernel.transpose != u85::Transpose::Hwc; }

// A null pool takes its input straight into the accumulators, and counts as one of 8 bits.
int input_bytes(const Kernel& kernel) {
  return kernel.kind == KernelKind::NullPool ? 1 : kernel.ifm.type.bytes;
}

int widest_input(const Kernel& kernel) {
  using enum KernelKind;
  const bool takes_32_bits = kernel.is_elementwise() || kernel.kind == ReduceSum ||
                             kernel.kind == MaxPool || kernel.kind == MinPool;
  return takes_32_bits ? 4 : 2;
}

Result<> check_types(const Kernel& kernel) {
  const ElementType type = kernel.ifm.type;
  if (input_bytes(kernel) > widest_input(kernel)) {
    return malformed("the IFM is {}, but the limit is {} bits", type.name(),
                     8 * widest_input(kernel));
  }
  const bool is_wide = kernel.accumulator == Accumulator::Int48;
  if (is_wide && kernel.kind == KernelKind::ReduceSum) {
    return malformed("its accumulators have 48 bits, but the limit is 32");
  }
  if (!kernel.ifm2) return {};
  const ElementType type2 = kernel.ifm2->type;
  if (kernel.is_elementwise() || kernel.weights_from_ifm2) {
    if (type2.bytes == type.bytes) return {};
    return malformed("the IFM is {} and IFM2 is {}, of another width", type.name(), type2.name());
  }
  if (type2.bytes == (is_wide ? 8 : 4)) return {};
  return malformed("accumulators of {} bits cannot start from {}", is_wide ? 48 : 32, type2.name());
}

Result<> check_weight_format(const Kernel& kernel) {
  const bool has_filter = kernel.kind == KernelKind::Conv && !kernel.weights_from_ifm2;
  if (!has_filter && (kernel.fast_weights || kernel.sparse_weights || kernel.part_kernel)) {
    return malformed("only a CONV with a weight stream can be fast, sparse or part-kernel");
  }
  if (kernel.weights_from_ifm2 && (kernel.y.span * kernel.x.span > 1 || !kernel.global_scale)) {
    return malformed("weights from IFM2 need a window of 1x1 and a global scale");
  }
  return {};
}

Result<> check_reordering(const Kernel& kernel) {
  using enum u85::Transpose;
  if (kernel.reverse != u85::Reverse::None) {
    if (is_transposed(kernel)) return malformed("the OFM is both transposed and reversed");
    if (kernel.is_elementwise()) return malformed("an elementwise OFM cannot be reversed");
  }
  if (!is_transposed(kernel)) return {};
  if (kernel.is_resize()) return malformed("a resize's OFM cannot be transposed");
  if (kernel.ofm.type.bytes == 8) return malformed("an OFM of int64 cannot be transposed");
  if (kernel.is_elementwise() && kernel.transpose != Hcw && kernel.transpose != Chw) {
    return malformed("an elementwise OFM can be transposed only to HCW or CHW");
  }
  return {};
}

Result<> check_resize(const Kernel& kernel) {
  if (kernel.upscale != Upscale::None) return malformed("a resize's IFM cannot be upscaled");
  const std::optional<Scale>& scale = kernel.global_scale;
  if (!scale || scale->multiplier != 1 || scale->shift < kResizeShift) {
    return malformed("a resize needs a global scale of 1 with a shift of at least {}",
                     kResizeShift);
  }
  return {};
}

Result<> check_microblock(const Kernel& kernel) {
  if (kernel.is_elementwise()) return {};
  if (kernel.kind == KernelKind::NullPool && kernel.ofm.storage == Storage::None) return {};
  const bool is_pointwise = kernel.y.span * kernel.x.span == 1 && !kernel.part_kernel;
  const MicroblockUse use = kernel.is_resize()                     ? kResize
                            : kernel.kind == KernelKind::ReduceSum ? kReduceSum
                            : kernel.kind != KernelKind::Conv      ? kDepthwise
                            : kernel.weights_from_ifm2             ? kMatmul
                            : is_pointwise                         ? kPointwise
                                                                   : kConvolution;
  const Microblock& micro = *kernel.microblock;
  if ((micro.uses.at(input_bytes(kernel) / 2) & use) != 0) return {};
  return malformed("the microblock of {} cannot do this with {} bits",
                   text_of({micro.height, micro.width, micro.depth}), 8 * input_bytes(kernel));
}

// What a block is a multiple of. One that is transposed into NHCWB16 fills whole bricks.
Extent granule_of(const Kernel& kernel) {
  const Microblock& micro = *kernel.microblock;
  const int innermost = kernel.ofm.bricks ? axes_of(kernel.transpose)[2] : 2;
  const bool is_resize = kernel.is_resize();
  return {innermost == 0 ? kBrick
          : is_resize    ? 1
                         : micro.height,
          innermost == 1 ? kBrick
          : is_resize    ? 1
                         : micro.width,
          kernel.kind == KernelKind::Conv ? micro.depth : std::min<int64_t>(micro.depth, kBrick)};
}

Result<> check_shape(const Kernel& kernel) {
  const Extent& block = kernel.block;
  const auto [first, second, third] = axes_of(kernel.transpose);
  std::array<int64_t, 3> most = {};
  std::tie(most[first], most[second], most[third]) = kMaxBlock;
  if (kernel.is_resize()) most[0] = 1;
  if (kernel.is_resize() || kernel.reverse == u85::Reverse::Channels) most[2] = kBrick;
  if (block.height > most[0] || block.width > most[1] || block.depth > most[2]) {
    return malformed("the block is {}, but the limit is {}", text_of(block),
                     text_of({most[0], most[1], most[2]}));
  }
  const Extent granule = granule_of(kernel);
  TRY(check_multiple("block", "height", block.height, granule.height));
  TRY(check_multiple("block", "width", block.width, granule.width));
  TRY(check_multiple("block", "depth", block.depth, granule.depth));
  if (block.depth >= kernel.computed().depth) return {};
  return check_multiple("block", "depth", block.depth, kBrick);
}

Result<> check_fits(const Kernel& kernel, std::string_view ram, int64_t needed, int64_t bytes) {
  if (needed <= bytes) return {};
  return malformed("a block of {} needs {} bytes of {}, which has {}", text_of(kernel.block),
                   needed, ram, bytes);
}

// The pixels that a resize reads for a block wait in a chaining buffer.
Result<> check_resize_ram(const Kernel& kernel, const U85Resources& rams) {
  const auto [numerator, denominator, offset] = kernel.resize_x;
  const int64_t pixels =
      kernel.block.width == 1 ? 0 : ceil_div((kernel.block.width - 1) * denominator, numerator) + 2;
  return check_fits(kernel, "a chaining buffer", pixels * kBrick * kernel.ifm.type.bytes,
                    rams.chaining_bytes / kChainingSlots);
}

// So do the values of a broadcast input, which are used again. Otherwise the output buffer holds a
// row of the block. Either way the block's last granule may be partial.
Result<> check_elementwise_ram(const Kernel& kernel, const U85Resources& rams) {
  const Extent whole = kernel.computed();
  const Extent& first = kernel.ifm.extent;
  const Extent& second = kernel.ifm2 ? kernel.ifm2->extent : first;
  const auto repeats = [&](int64_t Extent::* axis) {
    return kernel.ifm2 && first.elements() > 1 && second.elements() > 1 &&
           std::min(first.*axis, second.*axis) < whole.*axis;
  };
  const int64_t columns = kernel.block.width - granule_of(kernel).width + 1;
  const int64_t bytes = kernel.ifm.type.bytes;
  const int64_t rows = kernel.microblock->height;
  const int64_t slot = rams.chaining_bytes / kChainingSlots;
  if (repeats(&Extent::depth)) {
    const bool alone = !repeats(&Extent::height) && !repeats(&Extent::width);
    const int64_t height = alone ? std::min(kernel.block.height, whole.height) : rows;
    return check_fits(kernel, "a chaining buffer", height * columns * kBrick * bytes, slot);
  }
  const int64_t row_bytes = columns * kernel.block.depth * bytes;
  return repeats(&Extent::height)
             ? check_fits(kernel, "a chaining buffer", rows * row_bytes, slot)
             : check_fits(kernel, "the output buffer", row_bytes, rams.output_bytes);
}

// The IFM RAM is given out in units of one size, whose shape depends on the bytes of a pixel.
class InputRam {
 public:
  InputRam(const Kernel& kernel, const Accelerator& accelerator, int64_t block_depth)
      : kernel_(kernel) {
    const int64_t bytes = input_bytes(kernel);
    int64_t depth = kernel.sums_channels() ? u85_summed_depth(kernel, accelerator) : block_depth;
    const int size = depth * bytes > 32 ? 2 : depth * bytes > 16 ? 1 : 0;
    if (kernel.kind == KernelKind::Conv) depth = std::min(depth, kernel.ifm.extent.depth);
    const std::array<Area, 3>& units = kernel.microblock->ifm_units;
    unit_ = units.at(size);
    unit_bytes_ = kBrick * units[0].height * units[0].width / unit_.height / unit_.width;
    pixel_bytes_ = round_up(depth * bytes, unit_bytes_);
  }

  [[nodiscard]] int64_t for_outputs(int64_t height, int64_t width) const {
    return round_up(fetched_length(kernel_, kernel_.y, height), unit_.height) *
           round_up(fetched_length(kernel_, kernel_.x, width), unit_.width) * pixel_bytes_;
  }
  [[nodiscard]] int64_t for_everything() const {
    const Extent& extent = kernel_.ifm.extent;
    return round_up(extent.height, unit_.height) * round_up(extent.width, unit_.width) *
           round_up(extent.depth * input_bytes(kernel_), unit_bytes_);
  }

 private:
  const Kernel& kernel_;
  Area unit_;
  int64_t unit_bytes_ = 0;  // Of each of its pixels.
  int64_t pixel_bytes_ = 0;
};

int64_t accumulator_bytes(const Kernel& kernel, const Extent& block) {
  return block.height * block.width * round_up(block.depth, kBrick) *
         (kernel.accumulator == Accumulator::Int48 ? 8 : 4);
}

// A convolution keeps two blocks in each RAM, unless not even the smallest fits twice.
Result<> check_convolution_rams(const Kernel& kernel, const Accelerator& accelerator) {
  const U85Resources& rams = accelerator.u85;
  const InputRam input(kernel, accelerator, kernel.block.depth);
  const Extent least = granule_of(kernel);
  const bool doubles = 2 * input.for_outputs(least.height, least.width) <= rams.ifm_bytes &&
                       2 * accumulator_bytes(kernel, least) <= rams.accumulator_bytes;
  const int64_t copies = doubles ? 2 : 1;
  TRY(check_fits(kernel, "the IFM RAM",
                 copies * input.for_outputs(kernel.block.height, kernel.block.width),
                 rams.ifm_bytes));
  return check_fits(kernel, "the accumulator RAM", copies * accumulator_bytes(kernel, kernel.block),
                    rams.accumulator_bytes);
}

// The others keep one block, and the first row of the next one's input.
Result<> check_pool_rams(const Kernel& kernel, const Accelerator& accelerator) {
  const U85Resources& rams = accelerator.u85;
  const Extent& block = kernel.block;
  TRY(check_fits(kernel, "the accumulator RAM", accumulator_bytes(kernel, block),
                 rams.accumulator_bytes));
  if (kernel.kind == KernelKind::NullPool) return {};
  const InputRam input(kernel, accelerator, block.depth);
  const int64_t own = input.for_outputs(block.height, block.width);
  const int64_t needed = block_counts(kernel).elements() == 1
                             ? std::min(own, input.for_everything())
                             : own + input.for_outputs(kernel.microblock->height, block.width);
  return check_fits(kernel, "the IFM RAM", needed, rams.ifm_bytes);
}

}  // namespace

int64_t u85_summed_depth(const Kernel& kernel, const Accelerator& accelerator) {
  const int bytes = kernel.ifm.type.bytes;
  if (kernel.part_kernel) return 16;
  if (kernel.sparse_weights) return bytes == 1 ? 128 : 64;
  const bool has_few_macs = accelerator.macs_per_core <= 256 && kernel.microblock->depth == 16;
  return bytes == 4 || has_few_macs ? 32 : 64;
}

Result<> check_u85_operands(const Kernel& kernel) {
  TRY(check_types(kernel));
  TRY(check_weight_format(kernel));
  TRY(check_reordering(kernel));
  const bool finds_index = kernel.kind == KernelKind::ArgmaxX || kernel.kind == KernelKind::ArgmaxY;
  if (finds_index && std::max(kernel.y.span, kernel.x.span) > kMaxArgmaxAxis) {
    return malformed("the window is {}x{}, but the limit is a side of {}", kernel.y.span,
                     kernel.x.span, kMaxArgmaxAxis);
  }
  return kernel.is_resize() ? check_resize(kernel) : Result<>();
}

Result<> check_u85_block(const Kernel& kernel, const Accelerator& accelerator) {
  TRY(check_microblock(kernel));
  TRY(check_shape(kernel));
  if (kernel.is_resize()) return check_resize_ram(kernel, accelerator.u85);
  if (kernel.is_elementwise()) return check_elementwise_ram(kernel, accelerator.u85);
  return kernel.kind == KernelKind::Conv ? check_convolution_rams(kernel, accelerator)
                                         : check_pool_rams(kernel, accelerator);
}

}  // namespace tosac::ethosu::checks
