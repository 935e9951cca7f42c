#pragma once

#include <bit>

#include "ethosu/compiler/instructions.h"

// The registers that have the same name and fields in both generations.
namespace tosac::ethosu::compiler {

template <typename Command>
struct CommonRegisters {
  // Those of one feature map.
  struct Map {
    Command region, base0, height0, height1, width0, x_stride, y_stride, c_stride;
  };

  static constexpr Map kIfm = {Command::IfmRegion,    Command::IfmBase0,    Command::IfmHeight0M1,
                               Command::IfmHeight1M1, Command::IfmWidth0M1, Command::IfmStrideX,
                               Command::IfmStrideY,   Command::IfmStrideC};
  static constexpr Map kIfm2 = {
      Command::Ifm2Region,   Command::Ifm2Base0,   Command::Ifm2Height0M1, Command::Ifm2Height1M1,
      Command::Ifm2Width0M1, Command::Ifm2StrideX, Command::Ifm2StrideY,   Command::Ifm2StrideC};
  static constexpr Map kOfm = {Command::OfmRegion,    Command::OfmBase0,    Command::OfmHeight0M1,
                               Command::OfmHeight1M1, Command::OfmWidth0M1, Command::OfmStrideX,
                               Command::OfmStrideY,   Command::OfmStrideC};

  static void set_map(CommandWriter& writer, const Map& registers, const PlacedMap& placed) {
    writer.set(registers.region, placed.region);
    // The tiles on the right, 1 and 3, are never used.
    for (uint16_t tile = 0;
         const int64_t base : {placed.upper_base, int64_t{0}, placed.lower_base, int64_t{0}}) {
      writer.set(Command(std::to_underlying(registers.base0) + tile++), base);
    }
    writer.set(registers.height0, placed.upper_rows - 1);
    writer.set(registers.height1, placed.upper_rows - 1);
    writer.set(registers.width0, placed.map.extent.width - 1);
    writer.set(registers.x_stride, placed.x_stride_bytes);
    writer.set(registers.y_stride, placed.y_stride_bytes);
    writer.set(registers.c_stride, placed.brick_stride_bytes);
  }

  // The size of an element is one bit lower for the output than for the inputs.
  static int64_t precision(const FeatureMap& map, bool is_bricks, int size_position) {
    return int64_t{!map.is_unsigned} |
           std::countr_zero(unsigned(map.element_bytes)) << size_position | int64_t{is_bricks} << 6;
  }

  static void set_sizes(CommandWriter& writer, const PlacedKernel& placed) {
    const FeatureMap& output = placed.kernel.output;
    writer.set(Command::OfmHeightM1, output.extent.height - 1);
    writer.set(Command::OfmWidthM1, output.extent.width - 1);
    writer.set(Command::OfmDepthM1, output.extent.depth - 1);
    writer.set(Command::OfmZeroPoint, output.zero_point);
    writer.set(Command::OfmBlkHeightM1, placed.tiling.block.height - 1);
    writer.set(Command::OfmBlkWidthM1, placed.tiling.block.width - 1);
    writer.set(Command::OfmBlkDepthM1, placed.tiling.block.depth - 1);
    writer.set(Command::IfmUpscale, placed.kernel.repeats_input());
  }

  static void set_copy(CommandWriter& writer, Address source, Address target, int64_t bytes) {
    writer.set(Command::Dma0SrcRegion, source.region);
    writer.set(Command::Dma0Src, source.offset);
    writer.set(Command::Dma0DstRegion, target.region);
    writer.set(Command::Dma0Dst, target.offset);
    writer.set(Command::Dma0Len, bytes);
  }

  // The limits have 16 bits.
  static void set_limits(CommandWriter& writer, const Kernel& kernel, int bytes) {
    const int64_t values = int64_t{1} << 8 * std::min(bytes, 2);
    const int64_t lowest = kernel.output.is_unsigned ? 0 : -values / 2;
    writer.set(Command::ActivationMin, std::max(kernel.activation.min, lowest));
    writer.set(Command::ActivationMax, std::min(kernel.activation.max, lowest + values - 1));
  }

  static void set_padding(CommandWriter& writer, const Window& y, const Window& x) {
    writer.set(Command::IfmPadTop, y.pad_before);
    writer.set(Command::IfmPadLeft, x.pad_before);
    writer.set(Command::IfmPadBottom, y.pad_after);
    writer.set(Command::IfmPadRight, x.pad_after);
  }

  static void set_window(CommandWriter& writer, const Kernel& kernel, bool is_part_kernel) {
    const Window& y = kernel.y;
    const Window& x = kernel.x;
    set_padding(writer, y, x);
    writer.set(Command::KernelHeightM1, y.span() - 1);
    writer.set(Command::KernelWidthM1, x.span() - 1);
    // The two bits of each stride lie apart.
    const auto stride_bits = [](const Window& window, int low, int high) {
      return (window.stride - 1) % 2 << low | (window.stride - 1) / 2 << high;
    };
    writer.set(Command::KernelStride, stride_bits(x, 0, 6) | stride_bits(y, 1, 9) |
                                          int64_t{is_part_kernel} << 2 | (x.dilation - 1) << 3 |
                                          (y.dilation - 1) << 4);
  }
};

}  // namespace tosac::ethosu::compiler
