#include "ethosu/simulator/program.h"

#include <algorithm>
#include <map>

#include "base/sizes.h"

namespace tosac::ethosu {
namespace {

constexpr size_t kMaxOperations = size_t{1} << 19;

// The registers of one feature map. Those of its four bases and three strides are consecutive.
struct MapRegisters {
  Command region, zero_point, width0, height0, height1, base0, stride_x;
};
constexpr MapRegisters kIfm = {Command::IfmRegion,    Command::IfmZeroPoint, Command::IfmWidth0M1,
                               Command::IfmHeight0M1, Command::IfmHeight1M1, Command::IfmBase0,
                               Command::IfmStrideX};
constexpr MapRegisters kIfm2 = {
    Command::Ifm2Region,    Command::Ifm2ZeroPoint, Command::Ifm2Width0M1, Command::Ifm2Height0M1,
    Command::Ifm2Height1M1, Command::Ifm2Base0,     Command::Ifm2StrideX};
constexpr MapRegisters kOfm = {Command::OfmRegion,    Command::OfmZeroPoint, Command::OfmWidth0M1,
                               Command::OfmHeight0M1, Command::OfmHeight1M1, Command::OfmBase0,
                               Command::OfmStrideX};

Command after(Command command, int count) {
  return static_cast<Command>(std::to_underlying(command) + count);
}

int bits(int value, int low_bit, int count) { return (value >> low_bit) & ((1 << count) - 1); }

// Holds the registers, and reads operations from them. After the first fault it carries on with
// harmless values, so that the readers need no error handling.
class Registers {
 public:
  explicit Registers(const Accelerator& accelerator) : accelerator_(accelerator) {}

  void set(const Instruction& instruction) { values_[instruction.command] = instruction; }
  [[nodiscard]] const std::optional<Diagnostic>& fault() const { return fault_; }

  Kernel kernel(const Instruction& start) {
    Kernel k;
    k.kind = kind_of(start);
    const int ofm_precision = value(Command::OfmPrecision);
    k.ofm = format(kOfm, ofm_precision, 1);
    k.ofm.extent = {count(Command::OfmHeightM1), count(Command::OfmWidthM1),
                    count(Command::OfmDepthM1)};
    locate(k.ofm, kOfm);
    k.rounding = choice(bits(ofm_precision, 14, 2), Rounding::Natural, Command::OfmPrecision);
    if (bits(ofm_precision, 8, 1) != 0) k.global_scale = scale(Command::OfmScale);

    k.ifm = format(kIfm, value(Command::IfmPrecision), 2);
    k.ifm.extent = k.ofm.extent;
    k.upscale = choice(value(Command::IfmUpscale), Upscale::Zeros, Command::IfmUpscale);
    if (k.is_elementwise()) {
      read_second_operand(k);
    } else {
      read_window(k);
    }
    locate(k.ifm, kIfm);

    // The U55 has no such register, and a U65 starts with one core.
    if (values_.contains(Command::ParallelMode)) k.cores = count(Command::ParallelMode);
    if (k.cores > accelerator_.cores) {
      refuse(malformed("PARALLEL_MODE asks for two cores, but an {} has one", accelerator_.name));
    }
    if (k.has_records()) read_streams(k);
    read_activation(k);

    k.accumulator = choice(value(Command::AccFormat), Accumulator::Float16, Command::AccFormat);
    k.block = {count(Command::OfmBlkHeightM1), count(Command::OfmBlkWidthM1),
               count(Command::OfmBlkDepthM1)};
    k.blockdep = value(Command::Blockdep);
    k.ifm_end = value(Command::IfmIbEnd);
    k.accumulator_start = value(Command::AbStart);
    if (k.ifm2) k.ifm2_start = value(Command::Ifm2IbStart);
    return k;
  }

  Dma dma() {
    return {dma_end(Command::Dma0SrcRegion, Command::Dma0Src),
            dma_end(Command::Dma0DstRegion, Command::Dma0Dst)};
  }

 private:
  void refuse(const Failure& failure) {
    if (!fault_) fault_ = failure.error();
  }
  void refuse_value(Command command) {
    refuse(malformed("{} holds a reserved value", find_command(command)->name));
  }

  Instruction last(Command command) {
    const auto found = values_.find(command);
    if (found != values_.end()) return found->second;
    refuse(malformed("nothing has set {}", find_command(command)->name));
    return {};
  }
  int value(Command command) { return last(command).parameter; }
  int count(Command minus_one) { return value(minus_one) + 1; }
  int32_t element(Command command, ElementType type) {
    return type.is_signed ? static_cast<int16_t>(value(command)) : value(command);
  }
  int64_t address(Command command) { return address_of(last(command), accelerator_.family); }
  int64_t stride(Command command) { return stride_of(last(command), accelerator_.family); }
  Scale scale(Command command) { return {last(command).payload, value(command)}; }

  template <typename Enum>
  Enum choice(int number, Enum highest, Command source) {
    if (number <= std::to_underlying(highest)) return static_cast<Enum>(number);
    refuse_value(source);
    return highest;
  }

  KernelKind kind_of(const Instruction& start) {
    if (start.command == Command::Conv) return KernelKind::Conv;
    if (start.command == Command::Depthwise) return KernelKind::Depthwise;
    const bool pool = start.command == Command::Pool;
    const KernelKind first = pool ? KernelKind::MaxPool : KernelKind::Mul;
    return choice(std::to_underlying(first) + start.parameter,
                  pool ? KernelKind::ReduceSum : KernelKind::Shl, start.command);
  }

  FeatureMap format(const MapRegisters& registers, int precision, int size_bit) {
    const int size = bits(precision, size_bit, 2);
    if (size == 3) refuse(unsupported("64-bit feature maps are not supported"));
    if (bits(precision, 6, 2) > 1) refuse(malformed("a feature map has a reserved layout"));
    FeatureMap map;
    map.type = {1 << std::min(size, 2), bits(precision, 0, 1) != 0};
    map.bricks = bits(precision, 6, 2) == 1;
    map.zero_point = element(registers.zero_point, map.type);
    return map;
  }

  void locate(FeatureMap& map, const MapRegisters& registers) {
    map.region = value(registers.region);
    map.left_width = count(registers.width0);
    map.upper_left_height = count(registers.height0);
    map.bases[0] = address(registers.base0);
    if (map.extent.height > map.upper_left_height)
      map.bases[2] = address(after(registers.base0, 2));
    if (map.extent.width > map.left_width) {
      map.upper_right_height = count(registers.height1);
      map.bases[1] = address(after(registers.base0, 1));
      if (map.extent.height > map.upper_right_height) {
        map.bases[3] = address(after(registers.base0, 3));
      }
    }
    const int64_t brick_bytes = int64_t{16} * map.type.bytes;
    map.stride_x = map.bricks ? brick_bytes : stride(registers.stride_x);
    map.stride_y = stride(after(registers.stride_x, 1));
    map.stride_c = map.bricks ? stride(after(registers.stride_x, 2)) : brick_bytes;
  }

  void read_second_operand(Kernel& k) {
    if (k.kind == KernelKind::LeakyRelu || k.kind == KernelKind::Abs || k.kind == KernelKind::Clz) {
      return;
    }
    FeatureMap map = format(kIfm2, value(Command::Ifm2Precision), 2);
    const int broadcast = value(Command::Ifm2Broadcast);
    k.reversed = bits(broadcast, 6, 1) != 0;
    if (bits(broadcast, 7, 1) != 0) {
      k.scalar = element(Command::Ifm2Scalar, map.type);
    } else {
      map.extent = {bits(broadcast, 0, 1) != 0 ? 1 : k.ofm.extent.height,
                    bits(broadcast, 1, 1) != 0 ? 1 : k.ofm.extent.width,
                    bits(broadcast, 2, 1) != 0 ? 1 : k.ofm.extent.depth};
      locate(map, kIfm2);
    }
    k.ifm2 = map;
    if (k.kind != KernelKind::Add && k.kind != KernelKind::Sub) return;

    const int precision = value(Command::IfmPrecision);
    k.operand_scaling =
        choice(bits(precision, 8, 2), OperandScaling::Second32, Command::IfmPrecision);
    k.operand_rounding = choice(bits(precision, 14, 2), Rounding::Natural, Command::IfmPrecision);
    k.opa_scale = scale(Command::OpaScale);
    if (k.operand_scaling == OperandScaling::Both16) k.opb_scale = scale(Command::OpbScale);
  }

  void read_window(Kernel& k) {
    const int word = value(Command::KernelStride);
    k.y = {count(Command::KernelHeightM1), 1 + bits(word, 1, 1) + 2 * bits(word, 9, 1),
           1 + bits(word, 4, 1), value(Command::IfmPadTop), value(Command::IfmPadBottom)};
    k.x = {count(Command::KernelWidthM1), 1 + bits(word, 0, 1) + 2 * bits(word, 6, 1),
           1 + bits(word, 3, 1), value(Command::IfmPadLeft), value(Command::IfmPadRight)};
    k.part_kernel = bits(word, 2, 1) != 0;
    k.subkernel = bits(word, 5, 1) != 0 ? 4 : 8;

    // No register holds the input's height or width.
    const auto stored = [&](const Window& window, int64_t outputs) {
      const int64_t length = window.reach(outputs) - window.pad_before - window.pad_after;
      if (length < 1) refuse(malformed("the padding leaves no input"));
      return ceil_div(length, k.upscale == Upscale::None ? 1 : 2);
    };
    k.ifm.extent.height = stored(k.y, k.ofm.extent.height);
    k.ifm.extent.width = stored(k.x, k.ofm.extent.width);
    if (k.kind == KernelKind::Conv || k.kind == KernelKind::ReduceSum) {
      k.ifm.extent.depth = count(Command::IfmDepthM1);
    }
  }

  void read_streams(Kernel& k) {
    const auto range = [&](Command region, Command base) {
      return Range{value(region), address(base), last(after(base, 1)).payload};
    };
    const auto add = [&](Command weights, Command scales) {
      k.streams.push_back({k.has_weights() ? range(Command::WeightRegion, weights) : Range{},
                           range(Command::ScaleRegion, scales)});
    };
    add(Command::WeightBase, Command::ScaleBase);
    if (k.cores == 2 && k.ofm.extent.depth > 1) add(Command::Weight1Base, Command::Scale1Base);
  }

  void read_activation(Kernel& k) {
    const int word = value(Command::Activation);
    const int range = bits(word, 12, 3);
    if (range == 2 || range == 3 || range == 5) {
      k.forced_range = {range == 5 ? 2 : 1, range != 2};
    } else if (range != 0) {
      refuse_value(Command::Activation);
    }
    const ElementType seen = k.forced_range.value_or(k.ofm.type);
    k.activation_min = element(Command::ActivationMin, seen);
    k.activation_max = element(Command::ActivationMax, seen);

    const int function = bits(word, 0, 5);
    if (function == 3 || function == 4) {
      k.activation = function == 3 ? Activation::Tanh : Activation::Sigmoid;
    } else if (function >= 16 && function < 24) {
      k.activation = Activation::Table;
      // 256 entries of the OFM's type, or 512 pairs of a 16-bit base and slope.
      k.table = {kOnChipRegion, (accelerator_.banks - 2) * 1024 + (function - 16) * 256,
                 seen.bytes == 1 ? 256 * k.ofm.type.bytes : 2048};
    } else if (function != 0) {
      refuse_value(Command::Activation);
    }
  }

  Range dma_end(Command region, Command start) {
    const int word = value(region);
    if (bits(word, 9, 2) != 0) refuse(unsupported("a DMA with strides is not a covered mode"));
    return {bits(word, 8, 1) != 0 ? kOnChipRegion : bits(word, 0, 3), address(start),
            address(Command::Dma0Len)};
  }

  const Accelerator& accelerator_;
  std::map<Command, Instruction> values_;
  std::optional<Diagnostic> fault_;
};

Result<> check_reserved_bits(const Instruction& instruction) {
  const CommandInfo& info = *find_command(instruction.command);
  int defined = 0;
  for (const Field& field : info.fields) defined |= field.of(0xFFFF) << field.low_bit;
  uint32_t payload_limit = UINT32_MAX;
  if (instruction.command == Command::OpbScale) payload_limit = 0xFFFF;
  if (instruction.command == Command::ScaleLength || instruction.command == Command::Scale1Length) {
    payload_limit = 0xFFFFF;
  }
  if ((instruction.parameter & ~defined) != 0 || instruction.payload > payload_limit) {
    return malformed("{} at word {}: its value is too wide, or sets a reserved bit", info.name,
                     instruction.word);
  }
  return {};
}

}  // namespace

std::string ElementType::name() const {
  return fmt::format("{}int{}", is_signed ? "" : "u", 8 * bytes);
}

std::string_view name_of(KernelKind kind) {
  constexpr std::string_view kNames[] = {
      "CONV", "DEPTHWISE", "MAX_POOL", "AVERAGE_POOL", "REDUCE_SUM", "MUL", "ADD", "SUB",
      "MIN",  "MAX",       "LRELU",    "ABS",          "CLZ",        "SHR", "SHL"};
  return kNames[std::to_underlying(kind)];
}

std::string Operation::title() const {
  constexpr std::string_view kOthers[] = {"", "DMA", "KERNEL_WAIT", "DMA_WAIT"};
  const auto* kernel = std::get_if<Kernel>(&action);
  return fmt::format("{} at word {}",
                     kernel != nullptr ? name_of(kernel->kind) : kOthers[action.index()], word);
}

Result<Program> decode_program(const Stream& stream) {
  Program program = {.accelerator = stream.accelerator};
  Registers registers(*stream.accelerator);
  for (const Instruction& instruction : stream.instructions) {
    TRY(check_reserved_bits(instruction));
    const Command command = instruction.command;
    if (command == Command::Stop) return program;
    if (command == Command::Irq || command == Command::PmuMask) continue;
    if (instruction.sets_register()) {
      registers.set(instruction);
      continue;
    }
    Operation operation = {.word = instruction.word};
    if (command == Command::KernelWait) {
      operation.action = KernelWait{instruction.parameter};
    } else if (command == Command::DmaWait) {
      operation.action = DmaWait{instruction.parameter};
    } else if (command == Command::DmaStart) {
      operation.action = registers.dma();
    } else {
      operation.action = registers.kernel(instruction);
    }
    if (const auto& fault = registers.fault()) return Failure(fault->within(operation.title()));
    if (program.operations.size() == kMaxOperations) {
      return unsupported("the stream has more than {} operations", kMaxOperations);
    }
    program.operations.push_back(std::move(operation));
  }
  return malformed("the command stream ends without STOP");
}

Result<Program> decode_program(Bytes payload) {
  const Stream stream = TRY(read_stream(payload));
  return decode_program(stream);
}

}  // namespace tosac::ethosu
