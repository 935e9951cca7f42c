#include <gtest/gtest.h>

#include <functional>
#include <map>

#include "ethosu/simulator/checks/checks.h"
#include "ethosu/simulator/simulator.h"
#include "ethosu/simulator/stream.h"
#include "ethosu/simulator/weights.h"
#include "ethosu/u85_commands.h"

// Vela's streams prove the arithmetic, in tests/ethosu. These tests are about bad streams.
namespace tosac::ethosu {
namespace {

using enum u85::Command;
// With a payload, the parameter is in the upper half.
using Registers = std::map<u85::Command, uint64_t>;

constexpr uint64_t kChained = 0x8000;
constexpr uint64_t kGlobalScale = 0x100;
constexpr uint64_t kAlways = 0, kIfTrue = uint64_t{1} << 32;

// A chain that gives ~(a ^ b) of two bytes.
struct Sample {
  Registers first = {{OfmPrecision, kChained | kGlobalScale | 1}, {OfmRegion, 0}};
  Registers second = {{IfmPrecision, kChained | 1}, {IfmRegion, 0}};
  Registers both = {{IfmPrecision, 1},   {IfmRegion, 1},     {Ifm2Precision, 1},
                    {Ifm2Region, 1},     {Ifm2Base0, 1},     {OfmPrecision, kGlobalScale | 1},
                    {OfmRegion, 1},      {OfmBase0, 16},     {OfmBlkWidthM1, 1},
                    {OfmBlkDepthM1, 15}, {AccFormat, 0x100}, {Activation, 0x1000},
                    {IfmScale, 1},       {Ifm2Scale, 1},     {OfmScale, 1}};
  std::vector<std::pair<u85::Command, uint64_t>> last = {{KernelWait, 0}};

  [[nodiscard]] Executable executable() const {
    const Accelerator& npu = *find_accelerator("ethos-u85-256");
    std::vector<uint32_t> words = {0x31504F43, 0x00100001, npu.config_word, npu.id_word, 5, 5,
                                   5,          2};
    const auto put = [&](u85::Command command, uint64_t value) {
      const bool wide = (std::to_underlying(command) & kHasPayload) != 0;
      words.push_back(std::to_underlying(command) | (wide ? value >> 32 : value) << 16);
      if (wide) words.push_back(value);
    };
    const auto put_kernel = [&](Registers registers, u85::ElementwiseMode mode) {
      registers.insert_range(both);
      for (int code = 0x100; code < 0x4100; ++code) {
        if (find_command(static_cast<Command>(code), Family::U85) != nullptr) {
          registers.emplace(static_cast<u85::Command>(code), 0);
        }
      }
      for (const auto& [command, value] : registers) put(command, value);
      put(Elementwise, std::to_underlying(mode));
    };
    put_kernel(first, u85::ElementwiseMode::Xor);
    put_kernel(second, u85::ElementwiseMode::Not);
    // A branch's target counts words back from itself.
    for (const auto& [command, value] : last) {
      const uint64_t target = 4 * (words.size() - 8 - static_cast<uint32_t>(value));
      put(command, command == Branch ? (value & kIfTrue) | target : value);
    }
    put(Stop, 0);
    words[7] |= (words.size() - 8) << 16;
    return {.payload = SharedBytes(std::vector<uint8_t>(std::from_range, bytes_of(words))),
            .scratch_bytes = 32,
            .fast_scratch_bytes = 0,
            .inputs = {{.shape = {1, 1, 1, 1, 1, 2}}},
            .outputs = {{.shape = {1, 1, 1, 1, 1, 1}, .offset_bytes = 16}}};
  }
};

std::string outcome(const Executable& executable, uint8_t b = 0x0C) {
  const uint8_t input[] = {0x0A, b};
  const Bytes inputs[] = {input};
  const auto outputs = simulate(executable, inputs);
  return outputs ? fmt::format("gives {:#x}", outputs->at(0).at(0)) : outputs.error().text();
}

void expect(std::string_view words, const std::function<void(Sample&)>& change, uint8_t b = 0x0C) {
  Sample sample;
  change(sample);
  const std::string text = outcome(sample.executable(), b);
  EXPECT_TRUE(text.contains(words)) << text << "\nlacks: " << words;
}

TEST(U85Simulator, RunsAChain) {
  const Result<> checked = check_executable(Sample().executable());
  EXPECT_TRUE(checked) << checked.error().text();
  expect("gives 0xf9", [](Sample&) {});
  expect("has not written chaining buffer 1", [](Sample& s) { s.second[IfmRegion] = 1; });
  expect("another type", [](Sample& s) { s.second[IfmPrecision] |= 4; });
}

TEST(U85Simulator, StopsAnEndlessLoop) {
  const auto spin = [](Sample& s) { s.last.emplace_back(Branch, kIfTrue | 1); };
  expect("gives 0xf8", spin, 0x0D);
  expect("its loop has not ended", spin);
  expect("no command up to STOP starts at",
         [](Sample& s) { s.last = {{Dma0Len, 0}, {Branch, kAlways | 1}}; });
}

TEST(U85Simulator, RefusesToHoldAHugeChain) {
  expect("at most 67108864 outputs that are chained", [](Sample& s) {
    for (const u85::Command size : {OfmWidthM1, OfmHeightM1, OfmWidth0M1, OfmHeight0M1}) {
      s.both[size] = 16383;
    }
    s.both[OfmStrideX] = 1;
    s.both[OfmStrideY] = 16384;
    s.first[IfmBroadcast] = s.first[Ifm2Broadcast] = 3;
  });
}

TEST(U85Simulator, LooksAtTheWeightsBeforeLayingOutAVastWindow) {
  Sample sample;
  sample.last = {
      {IfmPrecision, 1},      {IfmRegion, 1},     {OfmPrecision, 1}, {KernelWidthM1, 2047},
      {KernelHeightM1, 2047}, {WeightLength, 16}, {ScaleLength, 16}, {Conv, 0}};
  Executable executable = sample.executable();
  executable.constants = SharedBytes(std::vector<uint8_t>(16));
  const Result<Program> program = decode_program(executable.payload.view());
  ASSERT_TRUE(program) << program.error().text();
  Regions memory = Regions::create(executable, *program->accelerator).value();
  const auto& kernel = std::get<Kernel>(program->operations.at(2).action);
  EXPECT_EQ(read_weights(kernel, *program->accelerator, memory).error().text(),
            "16 bytes are too few for the weights of a 2048x2048 window from 1 channels to 1");
}

TEST(U85Simulator, SurvivesChangedBits) {
  const Executable sound = Sample().executable();
  int refused = 0;
  for (size_t bit = 0; bit < sound.payload.size() * 8; bit += 3) {
    std::vector<uint8_t> bytes(std::from_range, sound.payload.view());
    bytes[bit / 8] ^= 1 << bit % 8;
    if (const auto stream = read_stream(bytes)) {
      EXPECT_FALSE(disassemble(*stream).empty());
    }
    Executable changed = sound;
    changed.payload = SharedBytes(std::move(bytes));
    refused += check_executable(changed) && outcome(changed).starts_with("gives") ? 0 : 1;
  }
  EXPECT_GT(refused, 1300);
}

TEST(U85Disassembler, ShowsSignsAndWhereABranchGoes) {
  Sample sample;
  sample.last = {{OpScalar, 0xFFFFFFFD}, {Dma0SrcStride0, 0xFFFFFFFFF0}, {Branch, kIfTrue | 2}};
  const Stream stream = read_stream(sample.executable().payload.view()).value();
  const std::string text = disassemble(stream);
  EXPECT_TRUE(text.contains("OP_SCALAR -3\n"));
  EXPECT_TRUE(text.contains("DMA0_SRC_STRIDE0 -16\n"));
  EXPECT_TRUE(
      text.contains(fmt::format("BRANCH to={} when=true\n", stream.instructions.end()[-3].word)));
}

}  // namespace
}  // namespace tosac::ethosu
