#include "ethosu/compiler/registers.h"

#include <algorithm>
#include <bit>

#include "ethosu/compiler/blocks.h"

namespace tosac::ethosu::compiler {
namespace {

using enum Command;
using std::to_underlying;

constexpr int64_t kFirstTable = 16;  // Of the ACTIVATION register's functions.

// The registers of one feature map.
struct MapRegisters {
  Command region, base0, height0, height1, width0, x_stride, y_stride, c_stride;
};

constexpr MapRegisters kIfm = {IfmRegion,   IfmBase0,   IfmHeight0M1, IfmHeight1M1,
                               IfmWidth0M1, IfmStrideX, IfmStrideY,   IfmStrideC};
constexpr MapRegisters kIfm2 = {Ifm2Region,   Ifm2Base0,   Ifm2Height0M1, Ifm2Height1M1,
                                Ifm2Width0M1, Ifm2StrideX, Ifm2StrideY,   Ifm2StrideC};
constexpr MapRegisters kOfm = {OfmRegion,   OfmBase0,   OfmHeight0M1, OfmHeight1M1,
                               OfmWidth0M1, OfmStrideX, OfmStrideY,   OfmStrideC};

void set_map(CommandWriter& writer, const MapRegisters& registers, const PlacedMap& placed) {
  writer.set(registers.region, placed.region);
  // The tiles on the right, 1 and 3, are never used.
  for (uint16_t tile = 0;
       const int64_t base : {placed.upper_base, int64_t{0}, placed.lower_base, int64_t{0}}) {
    writer.set(Command(to_underlying(registers.base0) + tile++), base);
  }
  writer.set(registers.height0, placed.upper_rows - 1);
  writer.set(registers.height1, placed.upper_rows - 1);
  writer.set(registers.width0, placed.map.extent.width - 1);
  writer.set(registers.x_stride, placed.x_stride_bytes);
  writer.set(registers.y_stride, placed.y_stride_bytes);
  writer.set(registers.c_stride, placed.brick_stride_bytes);
}

// The size of an element is one bit lower for the output than for the inputs.
int64_t precision(const FeatureMap& map, bool is_bricks, int size_position) {
  return int64_t{!map.is_unsigned} |
         std::countr_zero(unsigned(map.element_bytes)) << size_position | int64_t{is_bricks} << 6;
}

bool has_global_scale(const Kernel& kernel) {
  using enum ElementwiseMode;
  if (kernel.unit != Unit::Elementwise) return !kernel.filter;
  return kernel.elementwise == Add || kernel.elementwise == Sub || kernel.elementwise == Mul ||
         kernel.elementwise == Abs;
}

const InputScale& operand_scale(const Kernel& kernel) {
  return kernel.operand_scales[kernel.operand_scaling == OperandScaling::Second32 ? 1 : 0];
}

int64_t code_of(Rounding rounding) {
  CHECK(rounding <= Rounding::Natural);
  return to_underlying(rounding == Rounding::Double ? ethosu::Rounding::Double
                                                    : ethosu::Rounding::Natural);
}

void set_input(CommandWriter& writer, const Kernel& kernel, const PlacedMap& placed) {
  set_map(writer, kIfm, placed);
  writer.set(IfmDepthM1, kernel.input.extent.depth - 1);
  writer.set(IfmZeroPoint, kernel.input.zero_point);
  writer.set(IfmUpscale, kernel.repeats_input());
  writer.set(IfmPrecision, precision(kernel.input, placed.is_bricks, 2) |
                               to_underlying(kernel.operand_scaling) << 8 |
                               code_of(operand_scale(kernel).rounding) << 14);
}

void set_second_input(CommandWriter& writer, const PlacedKernel& placed) {
  const Kernel& kernel = placed.kernel;
  const FeatureMap& map = *kernel.input2;
  int64_t broadcast = int64_t{kernel.is_swapped} << 6;
  if (kernel.scalar) {
    writer.set(Ifm2Scalar, *kernel.scalar);
    broadcast |= 1 << 7;
  } else {
    set_map(writer, kIfm2, placed.inputs[1]);
    const Extent whole = kernel.output.extent;
    broadcast |= (map.extent.height != whole.height) | (map.extent.width != whole.width) << 1 |
                 (map.extent.depth != whole.depth) << 2;
  }
  writer.set(Ifm2Broadcast, broadcast);
  writer.set(Ifm2ZeroPoint, map.zero_point);
  writer.set(Ifm2Precision, precision(map, !kernel.scalar && placed.inputs[1].is_bricks, 2));
  if (kernel.elementwise != ElementwiseMode::Add && kernel.elementwise != ElementwiseMode::Sub)
    return;
  writer.set(OpaScale, operand_scale(kernel).scale);
  writer.set(OpbScale, kernel.operand_scaling == OperandScaling::Both16
                           ? operand_scale(kernel).scale.multiplier
                           : 0);
}

void set_output(CommandWriter& writer, const PlacedKernel& placed) {
  const Kernel& kernel = placed.kernel;
  const FeatureMap& map = kernel.output;
  set_map(writer, kOfm, placed.output);
  writer.set(OfmHeightM1, map.extent.height - 1);
  writer.set(OfmWidthM1, map.extent.width - 1);
  writer.set(OfmDepthM1, map.extent.depth - 1);
  writer.set(OfmZeroPoint, map.zero_point);
  writer.set(OfmPrecision, precision(map, placed.output.is_bricks, 1) |
                               int64_t{has_global_scale(kernel)} << 8 |
                               code_of(kernel.rounding) << 14);
  if (!kernel.filter) writer.set(OfmScale, kernel.scale);

  // The limits have 16 bits, and a 32-bit output ignores them.
  const int64_t values = int64_t{1} << 8 * std::min(map.element_bytes, 2);
  const int64_t lowest = map.is_unsigned ? 0 : -values / 2;
  writer.set(Command::Activation, placed.table_slot ? kFirstTable + *placed.table_slot : 0);
  writer.set(ActivationMin, std::max(kernel.activation.min, lowest));
  writer.set(ActivationMax, std::min(kernel.activation.max, lowest + values - 1));
}

void set_window(CommandWriter& writer, const Kernel& kernel) {
  const Window& y = kernel.y;
  const Window& x = kernel.x;
  writer.set(IfmPadTop, y.pad_before);
  writer.set(IfmPadLeft, x.pad_before);
  writer.set(IfmPadBottom, y.pad_after);
  writer.set(IfmPadRight, x.pad_after);
  writer.set(KernelHeightM1, y.span() - 1);
  writer.set(KernelWidthM1, x.span() - 1);
  // The two bits of each stride lie apart.
  const auto stride_bits = [](const Window& window, int low, int high) {
    return (window.stride - 1) % 2 << low | (window.stride - 1) / 2 << high;
  };
  writer.set(KernelStride, stride_bits(x, 0, 6) | stride_bits(y, 1, 9) |
                               int64_t{is_part_kernel(kernel)} << 2 | (x.dilation - 1) << 3 |
                               (y.dilation - 1) << 4);
}

void set_weights(CommandWriter& writer, const EncodedWeights& weights, Address address) {
  constexpr Command kRegisters[][4] = {{WeightBase, WeightLength, ScaleBase, ScaleLength},
                                       {Weight1Base, Weight1Length, Scale1Base, Scale1Length}};
  writer.set(WeightRegion, address.region);
  writer.set(ScaleRegion, address.region);
  for (size_t i = 0; const EncodedWeights::Core& core : weights.cores) {
    const auto [weight_base, weight_length, scale_base, scale_length] = kRegisters[i++];
    writer.set(weight_base, address.offset + core.weights.begin);
    writer.set(weight_length, core.weights.size());
    writer.set(scale_base, address.offset + core.records.begin);
    writer.set(scale_length, core.records.size());
  }
}

void set_block(CommandWriter& writer, const Accelerator& npu, const Kernel& kernel, Extent block) {
  const RamLayout layout = ram_layout(npu, kernel, block).value();
  writer.set(OfmBlkHeightM1, block.height - 1);
  writer.set(OfmBlkWidthM1, block.width - 1);
  writer.set(OfmBlkDepthM1, block.depth - 1);
  writer.set(IfmIbEnd, layout.input_end);
  writer.set(AbStart, layout.accumulator_start);
  if (kernel.input2) writer.set(Ifm2IbStart, layout.input2_start);
  writer.set(AccFormat, has_40_bit_sums(kernel));
}

}  // namespace

void CommandWriter::set(Command reg, int64_t value) {
  const auto [entry, is_new] = values_.try_emplace(reg, value);
  if (!is_new && std::exchange(entry->second, value) == value) return;
  if ((to_underlying(reg) & kHasPayload) == 0) {
    CHECK(value >= INT16_MIN && value <= UINT16_MAX);
    return start(reg, static_cast<uint16_t>(value));
  }
  // The parameter holds a scale's shift, or the top of a 40-bit address or stride.
  start(reg, static_cast<uint8_t>(value >> 32));
  words.push_back(static_cast<uint32_t>(value));
}

void CommandWriter::start(Command operation, uint16_t parameter) {
  words.push_back(uint32_t{parameter} << 16 | to_underlying(operation));
}

void set_registers(CommandWriter& writer, const Accelerator& npu, const PlacedKernel& placed) {
  const Kernel& kernel = placed.kernel;
  set_input(writer, kernel, placed.inputs[0]);
  if (kernel.input2) set_second_input(writer, placed);
  set_output(writer, placed);
  if (kernel.unit != Unit::Elementwise) set_window(writer, kernel);
  if (placed.weights != nullptr) set_weights(writer, *placed.weights, placed.weights_address);
  set_block(writer, npu, kernel, placed.block);
}

void start_kernel(CommandWriter& writer, const Kernel& kernel) {
  switch (kernel.unit) {
    case Unit::Convolution: return writer.start(Conv);
    case Unit::Depthwise: return writer.start(Command::Depthwise);
    case Unit::Pool: return writer.start(Command::Pool, to_underlying(kernel.pool));
    case Unit::Elementwise:
      return writer.start(Command::Elementwise, to_underlying(kernel.elementwise));
    default: CHECK(false);
  }
}

}  // namespace tosac::ethosu::compiler
