#include <algorithm>

#include "ethosu/simulator/register_file.h"

namespace tosac::ethosu {
namespace {

using enum u85::Command;

KernelKind kind_of(RegisterFile& r, const Instruction& start) {
  const auto nth = [&](KernelKind first, int number, KernelKind last) {
    return r.choice(std::to_underlying(first) + number, last, start.command);
  };
  const auto command = static_cast<u85::Command>(start.command);
  const int mode = start.parameter;
  if (command == Conv) return KernelKind::Conv;
  if (command == Depthwise) return KernelKind::Depthwise;
  if (command == Pool) return nth(KernelKind::MaxPool, mode, KernelKind::ArgmaxY);
  if (command == Resize) return nth(KernelKind::Bilinear, mode, KernelKind::Nearest);
  // The elementwise modes come in runs, with reserved numbers between.
  constexpr int kFirstComparison = std::to_underlying(u85::ElementwiseMode::Equal);
  constexpr int kFirstBitwise = std::to_underlying(u85::ElementwiseMode::And);
  if (mode == std::to_underlying(u85::ElementwiseMode::AndNot)) return KernelKind::AndNot;
  if (mode >= kFirstBitwise) return nth(KernelKind::And, mode - kFirstBitwise, KernelKind::Not);
  if (mode < kFirstComparison) return nth(KernelKind::Mul, mode, KernelKind::Div);
  return nth(KernelKind::Equal, mode - kFirstComparison, KernelKind::Greater);
}

// `absent` is what a storage of "none" means for this map.
FeatureMap read_map(RegisterFile& r, const MapRegisters& registers, const Extent& extent,
                    Storage absent) {
  FeatureMap map = r.format(registers);
  map.extent = extent;
  switch (static_cast<u85::Storage>(bits(r.value(registers.precision), 14, 2))) {
    case u85::Storage::Tiles2x2: r.locate(map, registers); break;
    case u85::Storage::Tiles3x1:
      r.refuse(unsupported("three tiles above each other are not a covered mode"));
      break;
    case u85::Storage::Chained:
      map.storage = Storage::Chain;
      map.region = r.value(registers.region);
      break;
    case u85::Storage::None: map.storage = absent; break;
  }
  return map;
}

FeatureMap read_input(RegisterFile& r, const MapRegisters& registers, const Extent& extent) {
  FeatureMap map = read_map(r, registers, extent, Storage::None);
  if (!map.in_memory()) r.refuse(malformed("only an elementwise input can be outside memory"));
  return map;
}

FeatureMap read_operand(RegisterFile& r, const MapRegisters& registers, u85::Command source,
                        Extent extent) {
  const int broadcast = r.value(source);
  if (broadcast > u85::kBroadcastScalar) r.refuse_value(source);
  const bool scalar = broadcast == u85::kBroadcastScalar;
  if (scalar || (broadcast & u85::kBroadcastHeight) != 0) extent.height = 1;
  if (scalar || (broadcast & u85::kBroadcastWidth) != 0) extent.width = 1;
  if (scalar || (broadcast & u85::kBroadcastChannels) != 0) extent.depth = 1;
  FeatureMap map = read_map(r, registers, extent, Storage::Scalar);
  if (scalar != (map.storage == Storage::Scalar)) {
    r.refuse(malformed("an input's storage and broadcast disagree on whether it is a scalar"));
  }
  if (scalar) map.scalar = static_cast<int32_t>(r.last(OpScalar).payload);
  return map;
}

RoundingRule read_rounding(RegisterFile& r, u85::Command source) {
  const int word = r.value(source);
  if (bits(word, 6, 5) == 31) r.refuse_value(source);
  return {r.choice(bits(word, 13, 3), u85::Rounding::TowardLower, source), 31 - bits(word, 6, 5)};
}

void read_operands(RegisterFile& r, Kernel& k) {
  using enum KernelKind;
  const bool unary = k.kind == LeakyRelu || k.kind == Abs || k.kind == Clz || k.kind == Not;
  k.ifm = read_operand(r, kIfmRegisters, IfmBroadcast, k.computed());
  k.input_scales[0] = {r.scale(IfmScale), read_rounding(r, IfmScale)};
  if (!unary || k.kind == LeakyRelu) {
    k.input_scales[1] = {r.scale(Ifm2Scale), read_rounding(r, Ifm2Scale)};
  }
  if (!unary) k.ifm2 = read_operand(r, kIfm2Registers, Ifm2Broadcast, k.computed());
}

// The stream gives the step from one output to the next, and from a block's first to its last.
ResizeAxis read_resize_axis(RegisterFile& r, u85::Command numerator_m1, u85::Command offset,
                            u85::Command steps, int64_t block) {
  const int numerator = r.count(numerator_m1);
  const int wholes = r.value(steps);
  const auto remainders = static_cast<int>(r.last(steps).payload);
  const ResizeAxis axis = {numerator, bits(wholes, 0, 4) * numerator + bits(remainders, 0, 11),
                           (r.value(offset) ^ 0x800) - 0x800};
  const int64_t across = (block - 1) * axis.denominator;
  if (bits(remainders, 0, 11) >= numerator || bits(wholes, 4, 11) != across / numerator ||
      bits(remainders, 16, 11) != across % numerator) {
    r.refuse(malformed("the steps of a resize do not agree with its scale and its block"));
  }
  if (axis.offset < -numerator || axis.offset >= numerator) {
    r.refuse(malformed("the offset of a resize is a whole pixel or more"));
  }
  return axis;
}

void read_resize(RegisterFile& r, Kernel& k) {
  k.resize_y = read_resize_axis(r, ResizeYScaleNM1, ResizeYOffset, ResizeY, k.block.height);
  k.resize_x = read_resize_axis(r, ResizeXScaleNM1, ResizeXOffset, ResizeX, k.block.width);
  k.ifm = read_input(r, kIfmRegisters,
                     {r.count(KernelHeightM1), r.count(KernelWidthM1), k.computed().depth});
  for (const auto unused : {Ifm2ZeroPoint, IfmPadTop, IfmPadLeft, IfmPadRight, IfmPadBottom}) {
    if (r.value(unused) != 0) r.refuse(malformed("a resize has padding or an IFM2 zero point"));
  }
}

void read_windowed_inputs(RegisterFile& r, Kernel& k) {
  k.ifm.extent = k.computed();
  r.read_window(k);
  if (k.kind == KernelKind::NullPool) {
    const Extent extent = k.ifm.extent;
    k.ifm = r.format(kIfmRegisters);
    k.ifm.storage = Storage::None;
    k.ifm.extent = extent;
  } else {
    k.ifm = read_input(r, kIfmRegisters, k.ifm.extent);
  }
  if (k.weights_from_ifm2) {
    k.ifm2 = read_input(r, kIfm2Registers, {1, k.computed().depth, k.ifm.extent.depth});
  }
  if (k.accumulator_input != u85::AccumulatorInput::Ifm2) return;
  if (k.ifm2) r.refuse(malformed("both the weights and the accumulators come from IFM2"));
  k.ifm2 = read_input(r, kIfm2Registers, k.computed());
}

void read_streams(RegisterFile& r, Kernel& k) {
  if (k.has_weights()) {
    k.fast_weights = bits(r.value(WeightFormat), 0, 1) != 0;
    k.sparse_weights = bits(r.value(WeightFormat), 4, 1) != 0;
  }
  if (k.has_weights() && !k.weights_from_ifm2) {
    constexpr u85::Command kBases[] = {WeightBase, Weight1Base, Weight2Base, Weight3Base};
    k.streams.resize(k.fast_weights ? 1 : r.accelerator().u85.weight_decoders);
    for (size_t i = 0; i < k.streams.size(); ++i) {
      k.streams[i].weights = r.range(WeightRegion, kBases[i]);
    }
  }
  if (k.global_scale) return;
  if (k.streams.empty()) k.streams.resize(1);
  k.streams[0].scales = r.range(ScaleRegion, ScaleBase);
}

struct TableForm {
  u85::Table function;
  ElementType index;
  ElementType entry;
};
constexpr TableForm kTableForms[] = {
    {u85::Table::Uint8ToUint8, {1, false}, {1, false}},
    {u85::Table::Int8ToInt8, {1}, {1}},
    {u85::Table::Int8ToInt16, {1}, {2}},
    {u85::Table::Int8ToInt32, {1}, {4}},
    {u85::Table::Int16ToInt16, {2}, {2}},
    {u85::Table::Int16ToInt32, {2}, {4}},
    {u85::Table::Tanh, {2}, {2}},
    {u85::Table::Sigmoid, {2}, {2}},
};

void read_table(RegisterFile& r, Kernel& k, u85::Table function, int number) {
  const TableForm* form = std::ranges::find(kTableForms, function, &TableForm::function);
  if (form == std::end(kTableForms)) return r.refuse_value(Command::Activation);
  k.activation = Activation::Table;
  if (function == u85::Table::Tanh) k.activation = Activation::Tanh;
  if (function == u85::Table::Sigmoid) k.activation = Activation::Sigmoid;
  if (form->index != k.ofm.type) k.forced_range = form->index;
  const int64_t bytes = form->index.bytes == 1 ? 256 * form->entry.bytes : kTableRamBytes;
  k.table = {kOnChipRegion, number * bytes, bytes};
  if (k.table->address >= kTableRamBytes) r.refuse_value(Command::Activation);
  if (form->entry != k.ofm.type) {
    r.refuse(malformed("a table of {} fills an OFM of {}", form->entry.name(), k.ofm.type.name()));
  }
}

void read_output(RegisterFile& r, Kernel& k) {
  const int precision = r.value(OfmPrecision);
  const int order = bits(precision, 11, 3);
  if (order == 4 || order == 5) {
    r.refuse_value(OfmPrecision);
  } else {
    k.transpose = static_cast<u85::Transpose>(order);
  }
  k.reverse = static_cast<u85::Reverse>(bits(precision, 9, 2));
  const Extent computed = r.extent(OfmWidthM1);
  const std::array sizes = {computed.height, computed.width, computed.depth};
  const auto [first, second, third] = axes_of(k.transpose);
  k.ofm = read_map(r, kOfmRegisters, {sizes[first], sizes[second], sizes[third]}, Storage::None);
  if (bits(precision, 8, 1) != 0) k.global_scale = r.scale(OfmScale);
  k.rounding = read_rounding(r, OfmScale);

  const int activation = r.value(Command::Activation);
  const auto function = static_cast<u85::Table>(bits(activation, 0, 5));
  if (function != u85::Table::None) read_table(r, k, function, bits(activation, 5, 3));
  k.clamps = bits(activation, 12, 1) == 0;
  k.activation_min = r.element(ActivationMin, k.forced_range.value_or(k.ofm.type));
  k.activation_max = r.element(ActivationMax, k.forced_range.value_or(k.ofm.type));
}

void read_accumulators(RegisterFile& r, Kernel& k) {
  const int word = r.value(AccFormat);
  if (bits(word, 0, 2) > 1) r.refuse_value(AccFormat);
  k.accumulator = bits(word, 0, 2) == 0 ? Accumulator::Int32 : Accumulator::Int48;
  k.accumulator_input = r.choice(bits(word, 4, 2), u85::AccumulatorInput::Ifm2, AccFormat);
  if ((bits(word, 6, 1) != 0) != (k.ofm.storage == Storage::None)) {
    r.refuse(malformed("ACC_FORMAT and OFM_PRECISION disagree on whether there is an output"));
  }
  const std::span<const Microblock> microblocks = r.accelerator().u85.microblocks;
  const auto found = std::ranges::find(microblocks, bits(word, 8, 3), &Microblock::code);
  if (found == microblocks.end()) {
    return r.refuse(
        malformed("ACC_FORMAT names a microblock that an {} lacks", r.accelerator().name));
  }
  k.microblock = &*found;
}

}  // namespace

Kernel read_u85_kernel(RegisterFile& r, const Instruction& start) {
  Kernel k;
  k.kind = kind_of(r, start);
  k.weights_from_ifm2 = k.kind == KernelKind::Conv && start.parameter != 0;
  k.block = r.extent(OfmBlkWidthM1);
  k.blockdep = r.value(Blockdep);
  k.upscale = r.choice(r.value(IfmUpscale), Upscale::Zeros, IfmUpscale);
  read_output(r, k);
  read_accumulators(r, k);
  if (k.is_elementwise()) {
    read_operands(r, k);
  } else if (k.is_resize()) {
    read_resize(r, k);
  } else {
    read_windowed_inputs(r, k);
  }
  read_streams(r, k);
  k.oldest_format_write = r.take_oldest_format_write();
  return k;
}

Dma read_u85_dma(RegisterFile& r) {
  Dma dma = {r.dma_end(Dma0SrcRegion, Dma0Src), r.dma_end(Dma0DstRegion, Dma0Dst)};
  const int dimensions = 1 + bits(r.value(Dma0SrcRegion), 9, 2);
  const bool gathers = bits(r.value(Dma0SrcRegion), 11, 1) != 0;
  const bool scatters = bits(r.value(Dma0DstRegion), 11, 1) != 0;
  if (dimensions > 3) r.refuse_value(Dma0SrcRegion);
  if (gathers && scatters) r.refuse(malformed("both of its ends are indexed"));
  if (dimensions > 1) dma.rows = r.value(Dma0Size0);
  if (dimensions > 1 || gathers) dma.source_strides.row = r.stride(Dma0SrcStride0);
  if (dimensions > 1 || scatters) dma.destination_strides.row = r.stride(Dma0DstStride0);
  if (dimensions > 2) {
    dma.planes = r.value(Dma0Size1);
    dma.source_strides.plane = r.stride(Dma0SrcStride1);
    dma.destination_strides.plane = r.stride(Dma0DstStride1);
  }
  if (dma.rows == 0 || dma.planes == 0) r.refuse(malformed("it has no rows"));
  if (!gathers && !scatters) return dma;
  const int64_t skip = dimensions > 2 ? r.address(Dma0IdxSkip1) : 0;
  const int64_t bytes = dma.planes * (4 * dma.rows + skip) - skip;
  dma.indices = {{r.value(Dma0IdxRegion), r.address(Dma0Idx), bytes},
                 gathers,
                 r.last(Dma0IdxMax).payload,
                 skip};
  return dma;
}

}  // namespace tosac::ethosu
