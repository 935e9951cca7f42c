#include "ethosu/simulator/stream.h"

#include <fmt/ranges.h>

#include <iterator>
#include <optional>
#include <ranges>

namespace tosac::ethosu {
namespace {

enum class DriverAction : uint8_t { Configuration = 1, Commands = 2, Nop = 5 };

Result<const Accelerator*> identify(uint32_t config_word, uint32_t id_word) {
  const Accelerator* accelerator = find_accelerator(config_word);
  if (accelerator == nullptr) {
    constexpr std::string_view kProducts[] = {"U55", "U65", "U85"};
    const uint32_t product = config_word >> 28;
    if (product >= std::size(kProducts)) {
      return malformed("the configuration word {:#010x} names no Ethos-U", config_word);
    }
    return unsupported(
        "the stream is for an Ethos-{} with {} MACs (configuration word {:#010x}); tosac reads "
        "those for {}",
        kProducts[product], 1 << (config_word & 15), config_word,
        fmt::join(std::views::transform(accelerators(), &Accelerator::name), ", "));
  }
  // The driver looks at the architecture's major and minor versions only.
  if (id_word >> 20 != accelerator->id_word >> 20) {
    return unsupported("the stream is for architecture {}.{}, which an {} does not have",
                       id_word >> 28, (id_word >> 20) & 255, accelerator->name);
  }
  return accelerator;
}

Result<std::vector<Instruction>> read_commands(Bytes bytes, Family family) {
  const auto words = static_cast<uint32_t>(bytes.size() / 4);
  std::vector<Instruction> instructions;
  for (uint32_t word = 0; word < words; ++word) {
    const size_t offset = size_t{word} * 4;
    Instruction instruction = {.word = word,
                               .command = load<Command>(bytes, offset),
                               .parameter = load<uint16_t>(bytes, offset + 2)};
    const CommandInfo* info = find_command(instruction.command, family);
    if (info == nullptr) {
      return malformed("word {}: {:#06x} is not a command", word,
                       std::to_underlying(instruction.command));
    }
    if (instruction.has_payload()) {
      if (word + 1 == words) return malformed("word {}: {} lacks its payload", word, info->name);
      instruction.payload = load<uint32_t>(bytes, offset + 4);
      ++word;
    }
    instructions.push_back(instruction);
  }
  return instructions;
}

std::string value_text(const Field& field, uint16_t parameter) {
  int index = 0;
  for (const auto name : std::views::split(field.values, ' ')) {
    if (index++ == field.of(parameter)) return std::string(std::string_view(name));
  }
  return fmt::to_string(field.of(parameter));
}

std::string operands_text(const Instruction& instruction, const CommandInfo& info, Family family) {
  if (info.name.contains("_STRIDE") && instruction.has_payload()) {
    return fmt::format(" {}", stride_of(instruction, family));
  }
  if (!info.fields.empty() && info.fields[0].name == "high") {
    return fmt::format(" {}", address_of(instruction, family));
  }
  std::string text = instruction.has_payload() ? fmt::format(" {}", instruction.payload) : "";
  if (info.name == "OP_SCALAR")
    text = fmt::format(" {}", static_cast<int32_t>(instruction.payload));
  // The payload counts bytes, and the listing words.
  if (info.name == "BRANCH") text = fmt::format(" to={}", instruction.payload / 4.0);
  if (info.name.starts_with("RESIZE_") && instruction.has_payload()) {
    text = fmt::format(" remainder={} block_remainder={}", instruction.payload & 0xFFFF,
                       instruction.payload >> 16);
  }
  for (const Field& field : info.fields) {
    text += fmt::format(" {}{}{}", field.name, field.name.empty() ? "" : "=",
                        value_text(field, instruction.parameter));
  }
  return text;
}

}  // namespace

Result<Stream> read_stream(Bytes payload) {
  if (text_of(payload).starts_with("COP2")) {
    return unsupported("the driver payload is in the COP2 format; tosac reads COP1");
  }
  if (!text_of(payload).starts_with("COP1") || payload.size() % 4 != 0) {
    return malformed("the driver payload is not whole words that start with COP1");
  }
  Stream stream;
  std::optional<Bytes> commands;
  for (size_t offset = 4; offset < payload.size();) {
    const auto header = load<uint32_t>(payload, offset);
    offset += 4;
    const auto action = static_cast<DriverAction>(header & 255);
    if (action == DriverAction::Nop) continue;
    if (action != DriverAction::Configuration && action != DriverAction::Commands) {
      return malformed("the driver payload has the unknown action {} at byte {}", header & 255,
                       offset - 4);
    }
    const size_t words =
        action == DriverAction::Configuration ? 2 : (header >> 16) | ((header & 0xFF00) << 8);
    if (words * 4 > payload.size() - offset) {
      return malformed("the driver payload needs {} bytes at offset {}, but has {} in all",
                       words * 4, offset, payload.size());
    }
    if (action == DriverAction::Configuration) {
      const Accelerator* named =
          TRY(identify(load<uint32_t>(payload, offset), load<uint32_t>(payload, offset + 4)));
      if (const Accelerator* earlier = std::exchange(stream.accelerator, named);
          earlier != nullptr && earlier != named) {
        return malformed("the driver payload names both {} and {}", earlier->name, named->name);
      }
    } else if (commands) {
      return unsupported("the driver payload holds more than one command stream");
    } else if (words >= kMaxStreamWords) {
      return malformed("the commands pass the hardware's limit of 16 MiB");
    } else {
      commands = payload.subspan(offset, words * 4);
    }
    offset += words * 4;
  }
  if (stream.accelerator == nullptr) return malformed("the driver payload names no NPU");
  if (!commands) return malformed("the driver payload holds no command stream");
  stream.instructions = TRY(read_commands(*commands, stream.accelerator->family));
  return stream;
}

int64_t address_of(const Instruction& instruction, Family family) {
  const int64_t high = family == Family::U55 ? 0 : instruction.parameter & 255;
  return (high << 32) | instruction.payload;
}

int64_t stride_of(const Instruction& instruction, Family family) {
  const int unused_bits = family == Family::U55 ? 32 : 24;
  return (address_of(instruction, family) << unused_bits) >> unused_bits;
}

std::string disassemble(const Stream& stream) {
  std::string text;
  for (const Instruction& instruction : stream.instructions) {
    const CommandInfo& info = *find_command(instruction.command, stream.accelerator->family);
    const std::string payload =
        instruction.has_payload() ? fmt::format("{:08x}", instruction.payload) : "";
    fmt::format_to(std::back_inserter(text), "{:6}  {:04x}{:04x} {:8}  {}{}{}\n", instruction.word,
                   instruction.parameter, std::to_underlying(instruction.command), payload,
                   instruction.sets_register() ? "  " : "", info.name,
                   operands_text(instruction, info, stream.accelerator->family));
  }
  return text;
}

}  // namespace tosac::ethosu
