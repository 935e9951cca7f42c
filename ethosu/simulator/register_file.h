#pragma once

#include <map>
#include <optional>

#include "ethosu/simulator/program.h"

namespace tosac::ethosu {

// The number of a register in either instruction set.
struct Register {
  Command command;

  Register(Command number) : command(number) {}  // NOLINT(google-explicit-constructor)
  Register(u85::Command number)                  // NOLINT(google-explicit-constructor)
      : command(static_cast<Command>(number)) {}

  [[nodiscard]] Register after(int count) const {
    return static_cast<Command>(std::to_underlying(command) + count);
  }
};

// The registers of one feature map, whose numbers are the same in every family. Those of its four
// bases and three strides are consecutive.
struct MapRegisters {
  Command precision, region, zero_point, width0, height0, height1, base0, stride_x;
};
inline constexpr MapRegisters kIfmRegisters = {
    Command::IfmPrecision, Command::IfmRegion,    Command::IfmZeroPoint, Command::IfmWidth0M1,
    Command::IfmHeight0M1, Command::IfmHeight1M1, Command::IfmBase0,     Command::IfmStrideX};
inline constexpr MapRegisters kIfm2Registers = {
    Command::Ifm2Precision, Command::Ifm2Region,    Command::Ifm2ZeroPoint, Command::Ifm2Width0M1,
    Command::Ifm2Height0M1, Command::Ifm2Height1M1, Command::Ifm2Base0,     Command::Ifm2StrideX};
inline constexpr MapRegisters kOfmRegisters = {
    Command::OfmPrecision, Command::OfmRegion,    Command::OfmZeroPoint, Command::OfmWidth0M1,
    Command::OfmHeight0M1, Command::OfmHeight1M1, Command::OfmBase0,     Command::OfmStrideX};

inline int bits(int value, int low_bit, int count) {
  return (value >> low_bit) & ((1 << count) - 1);
}

// Holds the registers, and reads from them what the families have in common. After the first fault
// it carries on with harmless values, so that its readers need no error handling.
class RegisterFile {
 public:
  explicit RegisterFile(const Accelerator& accelerator) : accelerator_(accelerator) {}

  [[nodiscard]] const Accelerator& accelerator() const { return accelerator_; }
  void set(const Instruction& instruction) { values_[instruction.command] = instruction; }
  void forget() { values_.clear(); }
  [[nodiscard]] bool is_set(Register source) const { return values_.contains(source.command); }

  [[nodiscard]] const std::optional<Diagnostic>& fault() const { return fault_; }
  void refuse(const Failure& failure);
  void refuse_value(Register source);

  Instruction last(Register source);
  // For Kernel::oldest_format_write, of the registers read since the previous call.
  std::optional<Instruction> take_oldest_format_write() { return std::exchange(oldest_, {}); }
  int value(Register source) { return last(source).parameter; }
  int count(Register minus_one) { return value(minus_one) + 1; }
  int32_t element(Register source, ElementType type) {
    return type.is_signed ? static_cast<int16_t>(value(source)) : value(source);
  }
  int64_t address(Register source) { return address_of(last(source), accelerator_.family); }
  int64_t stride(Register source) { return stride_of(last(source), accelerator_.family); }
  Scale scale(Register source) { return {last(source).payload, bits(value(source), 0, 6)}; }
  // The register of the length follows that of the base.
  Range range(Register region, Register base) {
    return {value(region), address(base), last(base.after(1)).payload};
  }

  template <typename Enum>
  Enum choice(int number, Enum highest, Register source) {
    if (number <= std::to_underlying(highest)) return static_cast<Enum>(number);
    refuse_value(source);
    return highest;
  }

  // Of the three registers, width comes first, then height and depth.
  Extent extent(Register width_m1) {
    return {count(width_m1.after(1)), count(width_m1), count(width_m1.after(2))};
  }
  // The type, layout and zero point.
  FeatureMap format(const MapRegisters& registers);
  // The region, and the tiles that the map's extent reaches.
  void locate(FeatureMap& map, const MapRegisters& registers);
  // The window and the IFM's extent, which follows from it.
  void read_window(Kernel& k);
  Range dma_end(Register region, Register start);

 private:
  [[nodiscard]] std::string_view name(Register source) const {
    return find_command(source.command, accelerator_.family)->name;
  }

  const Accelerator& accelerator_;
  std::map<Command, Instruction> values_;
  std::optional<Instruction> oldest_;
  std::optional<Diagnostic> fault_;
};

// Each reads the operation that a command starts: a kernel or a DMA.
Kernel read_u55_kernel(RegisterFile& r, const Instruction& start);
Dma read_u55_dma(RegisterFile& r);
Kernel read_u85_kernel(RegisterFile& r, const Instruction& start);
Dma read_u85_dma(RegisterFile& r);

}  // namespace tosac::ethosu
