#include <algorithm>

#include "ethosu/compiler/common_registers.h"

namespace tosac::ethosu::compiler {
namespace {

using Command = u85::Command;
using Common = CommonRegisters<Command>;
using enum u85::Command;
using std::to_underlying;

constexpr int64_t kResizeShift = 16;  // A resize's results come with so many bits of fraction.
constexpr int64_t kWideTableBytes = 2048;

int64_t code_of(Rounding rounding) {
  constexpr u85::Rounding kCodes[] = {u85::Rounding::DoubleSymmetric, u85::Rounding::Natural,
                                      u85::Rounding::TowardZero, u85::Rounding::TowardLower};
  return to_underlying(kCodes[to_underlying(rounding)]);
}

void set_scale(CommandWriter& writer, Command reg, const InputScale& scale) {
  CHECK(scale.scale.multiplier <= INT32_MAX);
  writer.set(reg, scale.scale.shift | scale.double_round_shift << 6 | code_of(scale.rounding) << 13,
             scale.scale.multiplier);
}

// One of the two inputs of the hardware.
struct InputRegisters {
  Common::Map map;
  Command precision, zero_point, broadcast, scale;
};

constexpr InputRegisters kFirst = {Common::kIfm, IfmPrecision, IfmZeroPoint, IfmBroadcast,
                                   IfmScale};
constexpr InputRegisters kSecond = {Common::kIfm2, Ifm2Precision, Ifm2ZeroPoint, Ifm2Broadcast,
                                    Ifm2Scale};

void set_input(CommandWriter& writer, const InputRegisters& registers, const PlacedMap& placed) {
  Common::set_map(writer, registers.map, placed);
  writer.set(registers.precision, Common::precision(placed.map, placed.is_bricks, 2));
  writer.set(registers.zero_point, placed.map.zero_point);
  if (&registers == &kFirst) writer.set(IfmDepthM1, placed.map.extent.depth - 1);
}

void set_operands(CommandWriter& writer, const PlacedKernel& placed) {
  const Kernel& kernel = placed.kernel;
  const Extent whole = kernel.output.extent;
  set_scale(writer, IfmScale, kernel.operand_scales[0]);
  if (kernel.input2) set_scale(writer, Ifm2Scale, kernel.operand_scales[1]);
  for (size_t i = 0; i < (kernel.input2 ? 2 : 1); ++i) {
    const InputRegisters& registers = (i == 0) != kernel.is_swapped ? kFirst : kSecond;
    if (i == 1 && kernel.scalar) {
      writer.set(OpScalar, 0, static_cast<uint32_t>(*kernel.scalar));
      writer.set(registers.precision, Common::precision(*kernel.input2, false, 2) |
                                          to_underlying(u85::Storage::None) << 14);
      writer.set(registers.zero_point, kernel.input2->zero_point);
      writer.set(registers.broadcast, u85::kBroadcastScalar);
      continue;
    }
    const Extent own = placed.inputs[i].map.extent;
    set_input(writer, registers, placed.inputs[i]);
    writer.set(registers.broadcast, (own.height < whole.height ? u85::kBroadcastHeight : 0) |
                                        (own.width < whole.width ? u85::kBroadcastWidth : 0) |
                                        (own.depth < whole.depth ? u85::kBroadcastChannels : 0));
  }
}

void set_inputs(CommandWriter& writer, const PlacedKernel& placed) {
  const Kernel& kernel = placed.kernel;
  if (kernel.unit == Unit::Elementwise) return set_operands(writer, placed);
  PlacedMap input = placed.inputs[0];
  if (kernel.is_pool(PoolMode::None)) {
    set_input(writer, kSecond, input);
    input.map.element_bytes = 1;
  }
  set_input(writer, kFirst, input);
  if (kernel.input2) set_input(writer, kSecond, placed.inputs[1]);
}

// The registers describe the output as it lies in memory, from its lowest address.
struct StoredOutput {
  PlacedMap placed;
  u85::Transpose transpose = u85::Transpose::Hwc;
  u85::Reverse reverse = u85::Reverse::None;
};

StoredOutput stored(const PlacedMap& output) {
  StoredOutput out = {output};
  PlacedMap& placed = out.placed;
  const auto [height, width, depth] = output.map.extent;
  const int bytes = output.map.element_bytes;
  const auto turn = [&](u85::Reverse axis, int64_t size, int64_t& stride) {
    if (stride >= 0 || size == 1) return;
    CHECK(out.reverse == u85::Reverse::None);
    out.reverse = axis;
    placed.upper_base += (size - 1) * stride;
    if (placed.upper_rows < height) placed.lower_base += (size - 1) * stride;
    stride = -stride;
  };
  int64_t c_stride = output.map.c_stride_bytes();
  turn(u85::Reverse::Height, height, placed.y_stride_bytes);
  turn(u85::Reverse::Width, width, placed.x_stride_bytes);
  turn(u85::Reverse::Channels, depth, c_stride);
  if (!output.map.is_transposed()) return out;

  CHECK(out.reverse == u85::Reverse::None);
  out.transpose = u85::Transpose::Hcw;
  if (!output.map.has_adjacent_columns()) {
    CHECK(placed.upper_rows == height && (height == 1 || placed.y_stride_bytes == bytes));
    out.transpose = u85::Transpose::Wch;
    placed.upper_rows = width;
    placed.y_stride_bytes = placed.x_stride_bytes;
  }
  placed.map.extent.width = depth;
  placed.x_stride_bytes = c_stride;
  return out;
}

u85::Table table_kind(const Kernel& kernel) {
  using enum u85::Table;
  const int bytes = kernel.output.element_bytes;
  if (std::ssize(kernel.activation.table->view()) == kWideTableBytes)
    return bytes == 2 ? Int16ToInt16 : Int16ToInt32;
  if (bytes > 1) return bytes == 2 ? Int8ToInt16 : Int8ToInt32;
  return kernel.output.is_unsigned ? Uint8ToUint8 : Int8ToInt8;
}

void set_activation(CommandWriter& writer, const PlacedKernel& placed) {
  const Kernel& kernel = placed.kernel;
  const compiler::Activation& activation = kernel.activation;
  int bytes = kernel.output.element_bytes;
  int64_t fields = 0;
  if (placed.table_slot) {
    const int64_t table_bytes = std::ssize(activation.table->view());
    bytes = table_bytes == kWideTableBytes ? 2 : 1;
    fields = to_underlying(table_kind(kernel)) | *placed.table_slot * kSlotBytes / table_bytes << 5;
  }
  const bool has_limits = activation.min > INT32_MIN || activation.max < INT32_MAX;
  const bool clamps = !activation.wraps && (bytes <= 2 || has_limits);
  writer.set(Command::Activation, fields | int64_t{!clamps} << 12);
  Common::set_limits(writer, kernel, bytes);
}

void set_output(CommandWriter& writer, const PlacedKernel& placed) {
  const Kernel& kernel = placed.kernel;
  const auto [map, transpose, reverse] = stored(placed.output);
  Common::set_map(writer, Common::kOfm, map);
  Common::set_sizes(writer, placed);
  writer.set(OfmPrecision, Common::precision(kernel.output, map.is_bricks, 1) |
                               int64_t{!kernel.filter} << 8 | to_underlying(reverse) << 9 |
                               to_underlying(transpose) << 11);
  Scale scale = kernel.filter ? Scale() : kernel.scale;
  if (kernel.unit == Unit::Resize) scale.shift += kResizeShift;
  set_scale(writer, OfmScale, {scale, kernel.rounding});
  set_activation(writer, placed);
}

void set_resize(CommandWriter& writer, const PlacedKernel& placed) {
  const Kernel& kernel = placed.kernel;
  const auto set_axis = [&](Command numerator, Command offset, Command steps, const Window& window,
                            int64_t block) {
    const int64_t n = window.upscale;
    const int64_t across = (block - 1) * window.stride;
    writer.set(numerator, n - 1);
    writer.set(offset, -window.pad_before & 0xFFF);
    writer.set(steps, window.stride / n | across / n << 4,
               static_cast<uint32_t>(window.stride % n | across % n << 16));
  };
  set_axis(ResizeXScaleNM1, ResizeXOffset, ResizeX, kernel.x, placed.tiling.block.width);
  set_axis(ResizeYScaleNM1, ResizeYOffset, ResizeY, kernel.y, placed.tiling.block.height);
  Common::set_padding(writer, {}, {});
  writer.set(Ifm2ZeroPoint, 0);
  writer.set(KernelHeightM1, kernel.input.extent.height - 1);
  writer.set(KernelWidthM1, kernel.input.extent.width - 1);
}

void set_weights(CommandWriter& writer, const Accelerator& npu, const PlacedKernel& placed) {
  constexpr Command kStreams[][2] = {{WeightBase, WeightLength},
                                     {Weight1Base, Weight1Length},
                                     {Weight2Base, Weight2Length},
                                     {Weight3Base, Weight3Length}};
  const std::vector<EncodedWeights::Core>& streams = placed.weights->cores;
  const auto [region, offset] = placed.weights_address;
  writer.set(ScaleRegion, region);
  writer.set(ScaleBase, offset + streams[0].records.begin);
  writer.set(ScaleLength, streams[0].records.size());
  if (placed.kernel.unit > Unit::Depthwise) return;
  writer.set(WeightRegion, region);
  for (size_t i = 0; std::cmp_less(i, npu.u85.weight_decoders); ++i) {
    const Range bytes = i < streams.size() ? streams[i].weights : Range();
    if (bytes.size() > 0) writer.set(kStreams[i][0], offset + bytes.begin);
    writer.set(kStreams[i][1], bytes.size());
  }
}

void set_indexed_copy(CommandWriter& writer, const PlacedKernel& placed) {
  constexpr int64_t kTwoDimensions = 1 << 9;
  constexpr int64_t kIndexed = 1 << 11;
  const bool is_gather = placed.kernel.unit == Unit::Gather;
  const PlacedMap& source = placed.inputs[0];
  const PlacedMap& indices = placed.inputs[1];
  const PlacedMap& target = placed.output;
  const int64_t count = indices.map.extent.depth;
  writer.set(Dma0SrcRegion,
             source.region | (count > 1 ? kTwoDimensions : 0) | (is_gather ? kIndexed : 0));
  writer.set(Dma0Src, source.upper_base);
  writer.set(Dma0SrcStride0, source.x_stride_bytes);
  writer.set(Dma0DstRegion, target.region | (is_gather ? 0 : kIndexed));
  writer.set(Dma0Dst, target.upper_base);
  writer.set(Dma0DstStride0, target.x_stride_bytes);
  writer.set(Dma0Len, source.map.extent.depth * source.map.element_bytes);
  writer.set(Dma0Size0, count);
  writer.set(Dma0IdxRegion, indices.region);
  writer.set(Dma0Idx, indices.upper_base);
  writer.set(Dma0IdxMax, (is_gather ? source : target).map.extent.width - 1);
}

class U85Instructions : public InstructionSet {
 public:
  [[nodiscard]] int64_t max_block_dependency() const override { return 7; }
  [[nodiscard]] int64_t first_table_address(const Accelerator&) const override { return 0; }
  void begin(CommandWriter&, const Accelerator&) const override {}

  void set_copy(CommandWriter& writer, Address source, Address target,
                int64_t bytes) const override {
    Common::set_copy(writer, source, target, bytes);
    writer.set(Dma0Size0, 1);
  }

  void set_kernel(CommandWriter& writer, const Accelerator& npu,
                  const PlacedKernel& placed) const override {
    const Kernel& kernel = placed.kernel;
    const WeightMode& mode = placed.tiling.mode;
    if (kernel.is_dma()) return set_indexed_copy(writer, placed);
    set_inputs(writer, placed);
    set_output(writer, placed);
    if (kernel.unit == Unit::Resize) set_resize(writer, placed);
    if (kernel.unit <= Unit::Pool) Common::set_window(writer, kernel, mode.is_part_kernel);
    if (kernel.unit <= Unit::Depthwise)
      writer.set(WeightFormat, int64_t{mode.is_fast} | int64_t{mode.is_sparse} << 4);
    if (placed.weights != nullptr) set_weights(writer, npu, placed);
    const auto sums =
        kernel.is_pool(PoolMode::None) ? u85::AccumulatorInput::Ifm2 : u85::AccumulatorInput::Reset;
    writer.set(AccFormat, int64_t{mode.has_48_bit_sums} | to_underlying(sums) << 4 |
                              placed.tiling.microblock->code << 8);
  }

  void start_kernel(CommandWriter& writer, const Kernel& kernel) const override {
    switch (kernel.unit) {
      case Unit::Convolution: return writer.start(Conv, kernel.is_matmul());
      case Unit::Depthwise: return writer.start(Depthwise);
      case Unit::Pool: return writer.start(Pool, to_underlying(kernel.pool));
      case Unit::Elementwise: return writer.start(Elementwise, to_underlying(kernel.elementwise));
      case Unit::Resize: return writer.start(Resize, to_underlying(kernel.resize));
      case Unit::Gather:
      case Unit::Scatter: return writer.start(DmaStart);
    }
  }
};

}  // namespace

const InstructionSet& u85_instructions() {
  static const U85Instructions kInstructions;
  return kInstructions;
}

}  // namespace tosac::ethosu::compiler
