#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "ethosu/accelerator.h"
#include "ethosu/commands.h"

namespace tosac::ethosu {

// One command: an operation, or a write to a register. A U85's holds a number of u85::Command.
struct Instruction {
  uint32_t word = 0;  // Its position, in words from the first command.
  Command command = Command::Stop;
  uint16_t parameter = 0;
  uint32_t payload = 0;  // Zero if it has none.

  [[nodiscard]] bool has_payload() const {
    return (std::to_underlying(command) & kHasPayload) != 0;
  }
  [[nodiscard]] bool sets_register() const {
    return has_payload() != ((std::to_underlying(command) & 0x100) != 0);
  }
};

struct Stream {
  const Accelerator* accelerator = nullptr;
  std::vector<Instruction> instructions;
};

// Reads a driver payload as Arm's driver does. Every command in the result is a known one.
Result<Stream> read_stream(Bytes payload);

// A field of a command's parameter. Bits outside every field are reserved.
struct Field {
  std::string_view name;
  int low_bit = 0;
  int bits = 16;
  std::string_view values;  // The name of each value, separated by spaces, where they have names.

  [[nodiscard]] int of(uint16_t parameter) const {
    return (parameter >> low_bit) & ((1 << bits) - 1);
  }
};

struct CommandInfo {
  Command command = Command::Stop;
  std::string_view name;  // Arm's, without NPU_OP_ or NPU_SET_.
  std::span<const Field> fields;
  uint32_t payload_mask = UINT32_MAX;  // The other bits are reserved.
};

// Null if the family has no such command.
const CommandInfo* find_command(Command command, Family family);

// The address or stride in a command with a payload: 32 bits on the U55, else 40.
int64_t address_of(const Instruction& instruction, Family family);
int64_t stride_of(const Instruction& instruction, Family family);

// A line per command: its position, its words, its name and its fields.
std::string disassemble(const Stream& stream);

}  // namespace tosac::ethosu
