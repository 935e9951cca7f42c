#include "ethosu/compiler/common_registers.h"

namespace tosac::ethosu::compiler {
namespace {

using Common = CommonRegisters<Command>;
using enum Command;
using std::to_underlying;

constexpr int64_t kFirstTable = 16;  // Of the ACTIVATION register's functions.

void set_scale(CommandWriter& writer, Command reg, Scale scale) {
  writer.set(reg, scale.shift, scale.multiplier);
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
  Common::set_map(writer, Common::kIfm, placed);
  writer.set(IfmDepthM1, kernel.input.extent.depth - 1);
  writer.set(IfmZeroPoint, kernel.input.zero_point);
  writer.set(IfmPrecision, Common::precision(kernel.input, placed.is_bricks, 2) |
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
    Common::set_map(writer, Common::kIfm2, placed.inputs[1]);
    const Extent whole = kernel.output.extent;
    broadcast |= (map.extent.height != whole.height) | (map.extent.width != whole.width) << 1 |
                 (map.extent.depth != whole.depth) << 2;
  }
  writer.set(Ifm2Broadcast, broadcast);
  writer.set(Ifm2ZeroPoint, map.zero_point);
  writer.set(Ifm2Precision,
             Common::precision(map, !kernel.scalar && placed.inputs[1].is_bricks, 2));
  if (kernel.elementwise != ElementwiseMode::Add && kernel.elementwise != ElementwiseMode::Sub)
    return;
  set_scale(writer, OpaScale, operand_scale(kernel).scale);
  writer.set(OpbScale, kernel.operand_scaling == OperandScaling::Both16
                           ? operand_scale(kernel).scale.multiplier
                           : 0);
}

void set_output(CommandWriter& writer, const PlacedKernel& placed) {
  const Kernel& kernel = placed.kernel;
  const FeatureMap& map = kernel.output;
  Common::set_map(writer, Common::kOfm, placed.output);
  Common::set_sizes(writer, placed);
  writer.set(OfmPrecision, Common::precision(map, placed.output.is_bricks, 1) |
                               int64_t{has_global_scale(kernel)} << 8 |
                               code_of(kernel.rounding) << 14);
  if (!kernel.filter) set_scale(writer, OfmScale, kernel.scale);
  writer.set(Command::Activation, placed.table_slot ? kFirstTable + *placed.table_slot : 0);
  Common::set_limits(writer, kernel, map.element_bytes);  // A 32-bit output ignores them.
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

void set_banks(CommandWriter& writer, const Accelerator& npu, const Kernel& kernel, Extent block) {
  const RamLayout layout = ram_layout(npu, kernel, block).value();
  writer.set(IfmIbEnd, layout.input_end);
  writer.set(AbStart, layout.accumulator_start);
  if (kernel.input2) writer.set(Ifm2IbStart, layout.input2_start);
  writer.set(AccFormat, has_40_bit_sums(kernel));
}

class U55Instructions : public InstructionSet {
 public:
  [[nodiscard]] int64_t max_block_dependency() const override { return 3; }
  [[nodiscard]] int64_t first_table_address(const Accelerator& npu) const override {
    return (npu.banks - kTableBanks) * kBankBytes;
  }

  void begin(CommandWriter& writer, const Accelerator& npu) const override {
    if (npu.family == Family::U65) writer.set(ParallelMode, npu.cores - 1);
  }

  void set_copy(CommandWriter& writer, Address source, Address target,
                int64_t bytes) const override {
    Common::set_copy(writer, source, target, bytes);
  }

  void set_kernel(CommandWriter& writer, const Accelerator& npu,
                  const PlacedKernel& placed) const override {
    const Kernel& kernel = placed.kernel;
    set_input(writer, kernel, placed.inputs[0]);
    if (kernel.input2) set_second_input(writer, placed);
    set_output(writer, placed);
    if (kernel.unit != Unit::Elementwise)
      Common::set_window(writer, kernel, is_part_kernel(kernel));
    if (placed.weights != nullptr) set_weights(writer, *placed.weights, placed.weights_address);
    set_banks(writer, npu, kernel, placed.tiling.block);
  }

  void start_kernel(CommandWriter& writer, const Kernel& kernel) const override {
    CHECK(kernel.unit <= Unit::Elementwise);
    if (kernel.unit == Unit::Pool) return writer.start(Pool, to_underlying(kernel.pool));
    if (kernel.unit == Unit::Elementwise)
      return writer.start(Elementwise, to_underlying(kernel.elementwise));
    writer.start(kernel.unit == Unit::Convolution ? Conv : Depthwise);
  }
};

}  // namespace

const InstructionSet& u55_instructions() {
  static const U55Instructions kInstructions;
  return kInstructions;
}

}  // namespace tosac::ethosu::compiler
