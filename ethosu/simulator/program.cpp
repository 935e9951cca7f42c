#include "ethosu/simulator/program.h"

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "ethosu/simulator/register_file.h"

namespace tosac::ethosu {
namespace {

constexpr auto kBranch = static_cast<Command>(u85::Command::Branch);

Result<> check_reserved_bits(const Instruction& instruction, Family family) {
  const CommandInfo& info = *find_command(instruction.command, family);
  int defined = 0;
  for (const Field& field : info.fields) defined |= field.of(0xFFFF) << field.low_bit;
  if ((instruction.parameter & ~defined) != 0 || (instruction.payload & ~info.payload_mask) != 0) {
    return malformed("{} at word {}: its value is too wide, or sets a reserved bit", info.name,
                     instruction.word);
  }
  return {};
}

// The words that branches go to. The stream's first STOP must be its only way out.
Result<std::set<uint32_t>> branch_targets(const Stream& stream) {
  const auto stop = std::ranges::find(stream.instructions, Command::Stop, &Instruction::command);
  if (stop == stream.instructions.end()) return malformed("the command stream ends without STOP");
  const std::span commands(stream.instructions.begin(), stop + 1);
  std::set<uint32_t> targets;
  for (const Instruction& branch : commands) {
    if (branch.command != kBranch) continue;
    if (branch.payload % 4 != 0 ||
        !std::ranges::binary_search(commands, branch.payload / 4, {}, &Instruction::word)) {
      return malformed("BRANCH at word {}: no command up to STOP starts at byte {}", branch.word,
                       branch.payload);
    }
    targets.insert(branch.payload / 4);
  }
  return targets;
}

// The operations that all families have share their numbers. A branch's target is still a word.
Operation read_operation(RegisterFile& registers, const Instruction& start) {
  const bool u85 = registers.accelerator().is_u85();
  if (start.command == Command::KernelWait) return {start.word, KernelWait{start.parameter}};
  if (start.command == Command::DmaWait) return {start.word, DmaWait{start.parameter}};
  if (start.command == kBranch)
    return {start.word, Branch{start.parameter != 0, start.payload / 4}};
  if (start.command == Command::DmaStart) {
    return {start.word, u85 ? read_u85_dma(registers) : read_u55_dma(registers)};
  }
  return {start.word, u85 ? read_u85_kernel(registers, start) : read_u55_kernel(registers, start)};
}

}  // namespace

std::string ElementType::name() const {
  return fmt::format("{}int{}", is_signed ? "" : "u", 8 * bytes);
}

std::string_view name_of(KernelKind kind) {
  constexpr std::string_view kNames[] = {"CONV",
                                         "DEPTHWISE",
                                         "MAX_POOL",
                                         "AVERAGE_POOL",
                                         "REDUCE_SUM",
                                         "SUM_POOL",
                                         "NULL_POOL",
                                         "MIN_POOL",
                                         "ARGMAX_X",
                                         "ARGMAX_Y",
                                         "RESIZE_BILINEAR",
                                         "RESIZE_REPLICATE",
                                         "RESIZE_NEAREST",
                                         "MUL",
                                         "ADD",
                                         "SUB",
                                         "MIN",
                                         "MAX",
                                         "LRELU",
                                         "ABS",
                                         "CLZ",
                                         "SHR",
                                         "SHL",
                                         "LSR",
                                         "DIV",
                                         "CMP_EQ",
                                         "CMP_NE",
                                         "CMP_GE",
                                         "CMP_GT",
                                         "AND",
                                         "OR",
                                         "XOR",
                                         "NOT",
                                         "AND_NOT"};
  return kNames[std::to_underlying(kind)];
}

std::string region_name(int region) {
  if (region == kConstantsRegion) return "the constants";
  if (region == kScratchRegion) return "scratch";
  if (region == kFastScratchRegion) return "fast scratch";
  return region == kOnChipRegion ? "the on-chip RAM" : fmt::format("region {}", region);
}

std::array<int, 3> axes_of(u85::Transpose transpose) {
  switch (transpose) {
    case u85::Transpose::Hwc: break;
    case u85::Transpose::Whc: return {1, 0, 2};
    case u85::Transpose::Hcw: return {0, 2, 1};
    case u85::Transpose::Wch: return {1, 2, 0};
    case u85::Transpose::Chw: return {2, 0, 1};
    case u85::Transpose::Cwh: return {2, 1, 0};
  }
  return {0, 1, 2};
}

Extent Kernel::computed() const {
  const auto [first, second, third] = axes_of(transpose);
  std::array<int64_t, 3> sizes = {};
  sizes[first] = ofm.extent.height;
  sizes[second] = ofm.extent.width;
  sizes[third] = ofm.extent.depth;
  return {sizes[0], sizes[1], sizes[2]};
}

std::string Operation::title() const {
  constexpr std::string_view kOthers[] = {"", "DMA", "KERNEL_WAIT", "DMA_WAIT", "BRANCH"};
  const auto* kernel = std::get_if<Kernel>(&action);
  return fmt::format("{} at word {}",
                     kernel != nullptr ? name_of(kernel->kind) : kOthers[action.index()], word);
}

Result<Program> decode_program(const Stream& stream) {
  const std::set<uint32_t> targets = TRY(branch_targets(stream));
  Program program = {.accelerator = stream.accelerator};
  RegisterFile registers(*stream.accelerator);
  for (const Instruction& instruction : stream.instructions) {
    TRY(check_reserved_bits(instruction, stream.accelerator->family));
    // What they hold here depends on the way taken.
    if (targets.contains(instruction.word)) registers.forget();
    const Command command = instruction.command;
    if (command == Command::Stop) break;
    if (command == Command::Irq || command == Command::PmuMask) continue;
    if (instruction.sets_register()) {
      registers.set(instruction);
      continue;
    }
    Operation operation = read_operation(registers, instruction);
    if (const auto& fault = registers.fault()) return Failure(fault->within(operation.title()));
    TRY(check_limit(Limit::NpuOperations, std::ssize(program.operations) + 1,
                    "the stream has {} operations or more"));
    program.operations.push_back(std::move(operation));
  }
  for (Operation& operation : program.operations) {
    auto* branch = std::get_if<Branch>(&operation.action);
    if (branch == nullptr) continue;
    branch->target =
        std::ranges::lower_bound(program.operations, branch->target, {}, &Operation::word) -
        program.operations.begin();
  }
  return program;
}

Result<Program> decode_program(Bytes payload) {
  const Stream stream = TRY(read_stream(payload));
  return decode_program(stream);
}

}  // namespace tosac::ethosu
