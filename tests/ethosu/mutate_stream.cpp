// mutate_stream FILE SAMPLES: changes one command of a sound Ethos-U stream at a time, and prints a
// line for each kind of change: its name, how many the static checks caught, and how many it tried.

#include <algorithm>
#include <functional>
#include <random>

#include "base/file.h"
#include "ethosu/containers.h"
#include "ethosu/simulator/checks/checks.h"

namespace tosac::ethosu {
namespace {

bool is_wait(const Instruction& instruction) {
  return instruction.command == Command::KernelWait || instruction.command == Command::DmaWait;
}

// The further tiles' addresses are seldom in use.
bool is_address(const Instruction& instruction) {
  using enum Command;
  return std::ranges::contains(
      std::array{IfmBase0, Ifm2Base0, OfmBase0, WeightBase, ScaleBase, Dma0Src, Dma0Dst},
      instruction.command);
}

bool is_block_size(const Instruction& instruction) {
  return instruction.command >= Command::OfmBlkWidthM1 &&
         instruction.command <= Command::OfmBlkDepthM1;
}

bool is_low_blockdep(const Instruction& instruction) {
  return instruction.command == Command::Blockdep && instruction.parameter < 3;
}

struct Mutation {
  std::string_view name;
  bool (*applies)(const Instruction&);
  std::function<void(Instruction&)> change;
};

Result<> run(const std::string& path, size_t samples) {
  const SharedBytes file = TRY(read_file(path));
  const Executable executable = TRY(read_executable(file));
  TRY(check_executable(executable));
  Stream stream = TRY(read_stream(executable.payload.view()));

  std::mt19937 random(1);
  const auto scramble = [&](Instruction& instruction) {
    instruction.parameter = random() % 2 == 0 ? instruction.parameter : random() >> (random() % 32);
    if (instruction.has_payload()) instruction.payload = random() >> (random() % 32);
  };
  const Mutation mutations[] = {
      {"wait_removed", is_wait, [](Instruction& i) { i = {.command = Command::Irq}; }},
      {"address_far", is_address, [](Instruction& i) { i.payload += 1 << 28; }},
      {"address_near", is_address, [](Instruction& i) { i.payload += 16; }},
      {"block_over_limit", is_block_size, [](Instruction& i) { i.parameter += 128; }},
      {"block_doubled", is_block_size, [](Instruction& i) { i.parameter += i.parameter + 1; }},
      {"blockdep_raised", is_low_blockdep, [](Instruction& i) { i.parameter = 3; }},
      {"scrambled", [](const Instruction& i) { return i.sets_register(); }, scramble},
  };
  for (const auto& [name, applies, change] : mutations) {
    std::vector<Instruction*> sites;
    for (Instruction& instruction : stream.instructions) {
      if (applies(instruction)) sites.push_back(&instruction);
    }
    std::ranges::shuffle(sites, random);
    if (applies != is_wait) sites.resize(std::min(sites.size(), samples));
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
