// mutate_stream FILE SAMPLES: changes one command of a sound Ethos-U stream at a time, and prints a
// line for each kind of change: its name, how many the static checks caught, and how many it tried.
// Unless SAMPLES is 0, every wait is removed in turn.

#include <algorithm>
#include <functional>
#include <random>

#include "base/file.h"
#include "ethosu/containers.h"
#include "ethosu/simulator/checks/checks.h"

namespace tosac::ethosu {
namespace {

// Those that the other families have too have the same numbers there.
using enum u85::Command;
using Predicate = std::function<bool(const Instruction&)>;

Predicate is(std::vector<u85::Command> commands) {
  return [commands = std::move(commands)](const Instruction& instruction) {
    return std::ranges::contains(commands, static_cast<u85::Command>(instruction.command));
  };
}

struct Mutation {
  std::string_view name;
  Predicate applies;
  std::function<void(Instruction&)> change;
};

void remove(Instruction& instruction) { instruction = {instruction.word, Command::Irq}; }

// The kernel that a command starts, or is the next to take effect on.
const Kernel* kernel_at(const Program& program, const Instruction& instruction) {
  const auto next =
      std::ranges::lower_bound(program.operations, instruction.word, {}, &Operation::word);
  const auto found = std::find_if(next, program.operations.end(), [](const Operation& operation) {
    return std::holds_alternative<Kernel>(operation.action);
  });
  return found == program.operations.end() ? nullptr : &std::get<Kernel>(found->action);
}

std::vector<Mutation> common_mutations(const Program& program, std::mt19937& random) {
  const Accelerator& npu = *program.accelerator;
  // The further tiles' addresses are seldom in use, nor those of maps that a kernel leaves alone.
  const Predicate is_base =
      is({IfmBase0, Ifm2Base0, OfmBase0, WeightBase, ScaleBase, Dma0Src, Dma0Dst});
  const auto is_address = [&program, is_base](const Instruction& i) {
    const Kernel* kernel = is_base(i) ? kernel_at(program, i) : nullptr;
    if (kernel != nullptr && i.command == Command::IfmBase0) return kernel->ifm.in_memory();
    if (kernel != nullptr && i.command == Command::OfmBase0) return kernel->ofm.in_memory();
    return is_base(i);
  };
  const Predicate is_block = is({OfmBlkWidthM1, OfmBlkHeightM1, OfmBlkDepthM1});
  const uint16_t most = npu.is_u85() ? 7 : 3;
  const int too_many = npu.is_u85() ? 1024 : 128;
  const auto is_low_blockdep = [most](const Instruction& i) {
    return i.command == Command::Blockdep && i.parameter < most;
  };
  const auto scramble = [&random](Instruction& i) {
    i.parameter = random() % 2 == 0 ? i.parameter : random() >> (random() % 32);
    if (i.has_payload()) i.payload = random() >> (random() % 32);
  };
  return {
      {"wait_removed", is({u85::Command::KernelWait, u85::Command::DmaWait}), remove},
      {"address_far", is_address, [](Instruction& i) { i.payload += 1 << 28; }},
      {"address_near", is_address, [](Instruction& i) { i.payload += 16; }},
      {"block_over_limit", is_block, [too_many](Instruction& i) { i.parameter += too_many; }},
      {"block_doubled", is_block, [](Instruction& i) { i.parameter += i.parameter + 1; }},
      {"blockdep_raised", is_low_blockdep, [most](Instruction& i) { i.parameter = most; }},
      {"scrambled", [](const Instruction& i) { return i.sets_register(); }, scramble},
  };
}

std::vector<Mutation> u85_mutations(const Program& program) {
  const auto where = [&program](Predicate command, bool (*holds)(const Kernel&)) -> Predicate {
    return [&program, command = std::move(command), holds](const Instruction& instruction) {
      const Kernel* kernel = command(instruction) ? kernel_at(program, instruction) : nullptr;
      return kernel != nullptr && holds(*kernel);
    };
  };
  const auto writes_chain = +[](const Kernel& k) { return k.ofm.storage == Storage::Chain; };
  const auto reads_chain = +[](const Kernel& k) { return k.ifm.storage == Storage::Chain; };
  const auto keeps = +[](const Kernel& k) {
    return k.accumulator_input == u85::AccumulatorInput::Keep && k.ifm.in_memory();
  };
  const auto flip = [](int bits) { return [bits](Instruction& i) { i.parameter ^= bits; }; };
  const Predicate starts = is({Conv, Depthwise, Pool, Elementwise});
  return {
      {"chain_cut", where(starts, writes_chain), remove},
      {"chain_cut", where(starts, reads_chain), remove},
      {"chain_buffer_changed", where(is({OfmRegion}), writes_chain), flip(1)},
      {"chain_buffer_changed", where(is({IfmRegion}), reads_chain), flip(1)},
      {"chain_register_kept", where(is({IfmZeroPoint, OfmPrecision}), reads_chain), remove},
      {"accumulators_reset", where(is({AccFormat}), keeps), flip(0x10)},
      {"microblock_changed", is({AccFormat}), flip(0x100)},
  };
}

Result<> run(const std::string& path, size_t samples) {
  const SharedBytes file = TRY(read_file(path));
  const Executable executable = TRY(read_executable(file));
  Stream stream = TRY(read_stream(executable.payload.view()));
  const Program sound = TRY(decode_program(stream));
  TRY(check_program(sound, executable));

  std::mt19937 random(1);
  std::vector<Mutation> mutations = common_mutations(sound, random);
  if (stream.accelerator->is_u85()) mutations.append_range(u85_mutations(sound));
  for (const auto& [name, applies, change] : mutations) {
    std::vector<Instruction*> sites;
    for (Instruction& instruction : stream.instructions) {
      if (applies(instruction)) sites.push_back(&instruction);
    }
    std::ranges::shuffle(sites, random);
    if (name != "wait_removed" || samples == 0) sites.resize(std::min(sites.size(), samples));
    int caught = 0;
    for (Instruction* site : sites) {
      const Instruction original = *site;
      change(*site);
      const Result<Program> program = decode_program(stream);
      caught += program && check_program(*program, executable) ? 0 : 1;
      *site = original;
    }
    fmt::println("{} {} {}", name, caught, sites.size());
  }
  return {};
}

}  // namespace
}  // namespace tosac::ethosu

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const tosac::Result<> done = tosac::ethosu::run(argv[1], std::strtoul(argv[2], nullptr, 10));
  if (!done) fmt::println(stderr, "{}", done.error().text());
  return done ? 0 : 1;
}
