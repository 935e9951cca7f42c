#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "ethosu/accelerator.h"
#include "ethosu/compiler/addressing.h"

namespace tosac::ethosu::compiler {

// Writes either generation's commands, and leaves out any that would set a register to the value
// that it has.
class CommandWriter {
 public:
  template <typename Command>
    requires std::is_enum_v<Command>
  void set(Command reg, int64_t value) {
    set(std::to_underlying(reg), value, 0xFF);
  }
  // The parameter of a command with a payload, and then the payload.
  template <typename Command>
  void set(Command reg, int64_t parameter, uint32_t payload) {
    set(std::to_underlying(reg), parameter << 32 | payload, 0xFFFF);
  }
  template <typename Command>
  void start(Command operation, uint16_t parameter = 0) {
    words.push_back(uint32_t{parameter} << 16 | static_cast<uint16_t>(operation));
  }

  std::vector<uint32_t> words;

 private:
  void set(uint16_t reg, int64_t value, uint16_t parameter_mask);

  std::array<std::optional<int64_t>, 512> values_;
};

// A job, with all that its registers need.
struct PlacedKernel {
  Kernel kernel;  // Cropped to the job.
  Tiling tiling;
  std::vector<PlacedMap> inputs;
  PlacedMap output;
  const EncodedWeights* weights = nullptr;
  Address weights_address;
  std::optional<int> table_slot;
};

inline constexpr int kOnChipRegion = 0x103;  // As DMA's registers have it.
inline constexpr int64_t kSlotBytes = 256;
inline constexpr size_t kTableSlots = 8;

// What differs between the generations. The waits, BLOCKDEP, DMA_START and STOP do not.
class InstructionSet {
 public:
  virtual ~InstructionSet() = default;

  [[nodiscard]] virtual int64_t max_block_dependency() const = 0;
  [[nodiscard]] virtual int64_t first_table_address(const Accelerator& npu) const = 0;
  virtual void begin(CommandWriter& writer, const Accelerator& npu) const = 0;
  virtual void set_copy(CommandWriter& writer, Address source, Address target,
                        int64_t bytes) const = 0;
  // Sets every register of the kernel but BLOCKDEP.
  virtual void set_kernel(CommandWriter& writer, const Accelerator& npu,
                          const PlacedKernel& placed) const = 0;
  virtual void start_kernel(CommandWriter& writer, const Kernel& kernel) const = 0;
};

const InstructionSet& u55_instructions();  // The U65's too.
const InstructionSet& u85_instructions();

}  // namespace tosac::ethosu::compiler
