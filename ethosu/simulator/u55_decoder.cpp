#include "ethosu/simulator/register_file.h"

namespace tosac::ethosu {
namespace {

u85::Rounding rounding_of(RegisterFile& r, Command precision) {
  using enum u85::Rounding;
  constexpr u85::Rounding kModes[] = {DoubleSymmetric, TowardZero, Natural};
  const Rounding rounding = r.choice(bits(r.value(precision), 14, 2), Rounding::Natural, precision);
  return kModes[std::to_underlying(rounding)];
}

KernelKind kind_of(RegisterFile& r, const Instruction& start) {
  if (start.command == Command::Conv) return KernelKind::Conv;
  if (start.command == Command::Depthwise) return KernelKind::Depthwise;
  const bool pool = start.command == Command::Pool;
  const KernelKind first = pool ? KernelKind::MaxPool : KernelKind::Mul;
  return r.choice(std::to_underlying(first) + start.parameter,
                  pool ? KernelKind::ReduceSum : KernelKind::Shl, start.command);
}

void read_second_operand(RegisterFile& r, Kernel& k) {
  if (k.kind == KernelKind::LeakyRelu || k.kind == KernelKind::Abs || k.kind == KernelKind::Clz) {
    return;
  }
  FeatureMap map = r.format(kIfm2Registers);
  const int broadcast = r.value(Command::Ifm2Broadcast);
  k.reversed = bits(broadcast, 6, 1) != 0;
  if (bits(broadcast, 7, 1) != 0) {
    map.storage = Storage::Scalar;
    map.scalar = r.element(Command::Ifm2Scalar, map.type);
  } else {
    map.extent = {bits(broadcast, 0, 1) != 0 ? 1 : k.ofm.extent.height,
                  bits(broadcast, 1, 1) != 0 ? 1 : k.ofm.extent.width,
                  bits(broadcast, 2, 1) != 0 ? 1 : k.ofm.extent.depth};
    r.locate(map, kIfm2Registers);
  }
  k.ifm2 = map;
  if (k.kind != KernelKind::Add && k.kind != KernelKind::Sub) return;

  const int precision = r.value(Command::IfmPrecision);
  k.operand_scaling =
      r.choice(bits(precision, 8, 2), OperandScaling::Second32, Command::IfmPrecision);
  k.operand_rounding = rounding_of(r, Command::IfmPrecision);
  k.opa_scale = r.scale(Command::OpaScale);
  if (k.operand_scaling == OperandScaling::Both16) k.opb_scale = r.scale(Command::OpbScale);
}

void read_streams(RegisterFile& r, Kernel& k) {
  const auto add = [&](Command weights, Command scales) {
    k.streams.push_back({k.has_weights() ? r.range(Command::WeightRegion, weights) : Range{},
                         r.range(Command::ScaleRegion, scales)});
  };
  add(Command::WeightBase, Command::ScaleBase);
  if (k.cores == 2 && k.ofm.extent.depth > 1) add(Command::Weight1Base, Command::Scale1Base);
}

void read_activation(RegisterFile& r, Kernel& k) {
  const int word = r.value(Command::Activation);
  const int range = bits(word, 12, 3);
  if (range == 2 || range == 3 || range == 5) {
    k.forced_range = {range == 5 ? 2 : 1, range != 2};
  } else if (range != 0) {
    r.refuse_value(Command::Activation);
  }
  const ElementType seen = k.forced_range.value_or(k.ofm.type);
  k.clamps = seen.bytes < 4;
  k.activation_min = r.element(Command::ActivationMin, seen);
  k.activation_max = r.element(Command::ActivationMax, seen);

  const int function = bits(word, 0, 5);
  if (function == 3 || function == 4) {
    k.activation = function == 3 ? Activation::Tanh : Activation::Sigmoid;
  } else if (function >= 16 && function < 24) {
    k.activation = Activation::Table;
    // 256 entries of the OFM's type, or 512 pairs of a 16-bit base and slope.
    k.table = {kOnChipRegion, first_table_address(r.accelerator()) + (function - 16) * int64_t{256},
               seen.bytes == 1 ? 256 * k.ofm.type.bytes : 2048};
  } else if (function != 0) {
    r.refuse_value(Command::Activation);
  }
}

}  // namespace

Kernel read_u55_kernel(RegisterFile& r, const Instruction& start) {
  Kernel k;
  k.kind = kind_of(r, start);
  const int ofm_precision = r.value(Command::OfmPrecision);
  k.ofm = r.format(kOfmRegisters);
  k.ofm.extent = r.extent(Command::OfmWidthM1);
  r.locate(k.ofm, kOfmRegisters);
  k.rounding.mode = rounding_of(r, Command::OfmPrecision);
  if (bits(ofm_precision, 8, 1) != 0) k.global_scale = r.scale(Command::OfmScale);

  k.ifm = r.format(kIfmRegisters);
  k.ifm.extent = k.ofm.extent;
  k.upscale = r.choice(r.value(Command::IfmUpscale), Upscale::Zeros, Command::IfmUpscale);
  if (k.is_elementwise()) {
    read_second_operand(r, k);
  } else {
    r.read_window(k);
  }
  r.locate(k.ifm, kIfmRegisters);

  // The U55 has no such register, and a U65 starts with one core.
  if (r.is_set(Command::ParallelMode)) k.cores = r.count(Command::ParallelMode);
  if (k.cores > r.accelerator().cores) {
    r.refuse(
        malformed("PARALLEL_MODE asks for two cores, but an {} has one", r.accelerator().name));
  }
  if (k.has_weights() || (k.kind == KernelKind::AveragePool && !k.global_scale && !k.is_padded())) {
    read_streams(r, k);
  }
  read_activation(r, k);

  k.accumulator = r.choice(r.value(Command::AccFormat), Accumulator::Float16, Command::AccFormat);
  k.block = r.extent(Command::OfmBlkWidthM1);
  k.blockdep = r.value(Command::Blockdep);
  k.ifm_end = r.value(Command::IfmIbEnd);
  k.accumulator_start = r.value(Command::AbStart);
  if (k.ifm2) k.ifm2_start = r.value(Command::Ifm2IbStart);
  return k;
}

Dma read_u55_dma(RegisterFile& r) {
  if (bits(r.value(Command::Dma0SrcRegion) | r.value(Command::Dma0DstRegion), 9, 2) != 0) {
    r.refuse(unsupported("a DMA with strides is not a covered mode"));
  }
  return {r.dma_end(Command::Dma0SrcRegion, Command::Dma0Src),
          r.dma_end(Command::Dma0DstRegion, Command::Dma0Dst)};
}

}  // namespace tosac::ethosu
