#include "ethosu/simulator/simulator.h"

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <random>

#include "base/limits.h"
#include "ethosu/simulator/mlw_decoder.h"
#include "ethosu/simulator/stream.h"

// Vela's streams prove the arithmetic, in tests/ethosu. These tests are about bad streams.
namespace tosac::ethosu {
namespace {

using enum Command;

// One uncompressed slice of 4-bit codes, without a palette or zero runs.
std::vector<uint8_t> mlw_of(const std::vector<int>& weights) {
  std::vector<bool> bits;
  const auto put = [&](size_t value, int count) {
    for (int i = 0; i < count; ++i) bits.push_back((value >> i & 1) != 0);
  };
  put(6, 3), put(weights.size() - 1, 15), put(7, 3), put(0, 1), put(1, 1), put(0, 10), put(2, 3);
  for (const int weight : weights) put(std::abs(weight) * 2 + (weight < 0 ? 1 : 0), 4);
  put(7, 3);
  bits.resize((bits.size() + 127) / 128 * 128, true);
  std::vector<uint8_t> bytes(bits.size() / 8);
  for (size_t i = 0; i < bits.size(); ++i) bytes[i / 8] |= (bits[i] ? 1 : 0) << i % 8;
  return bytes;
}

// A 1x1 convolution of two pixels: 2 * first channel - 3 * second channel + 5.
struct Sample {
  uint32_t config_word = 0x00001807;
  std::vector<int> weights = std::vector<int>(256);
  std::vector<uint8_t> record = {5, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
  std::vector<Command> operations = {Conv, Stop};
  // With a payload, the parameter is in the upper half.
  std::map<Command, uint64_t> registers = {
      {IfmDepthM1, 1},      {IfmPrecision, 1},  {IfmRegion, 1},      {IfmWidth0M1, 1},
      {IfmStrideX, 2},      {IfmStrideY, 4},    {OfmWidthM1, 1},     {OfmPrecision, 0x8001},
      {OfmRegion, 1},       {OfmWidth0M1, 1},   {OfmBase0, 16},      {OfmStrideX, 1},
      {OfmStrideY, 2},      {OfmBlkWidthM1, 1}, {OfmBlkDepthM1, 7},  {ActivationMin, 0xFF80},
      {ActivationMax, 127}, {WeightBase, 16},   {WeightLength, 144}, {ScaleLength, 16}};

  Sample() {
    weights[0] = 2;
    weights[1] = -3;
    for (int code = 0x100; code < 0x4100; ++code) {
      const auto command = static_cast<Command>(code);
      if (find_command(command, Family::U55) != nullptr) registers.emplace(command, 0);
    }
  }

  [[nodiscard]] std::vector<uint8_t> payload() const {
    std::vector<uint32_t> words = {0x31504F43, 0x00100001, config_word, 0x10066001, 5, 5, 5, 2};
    for (const auto& [command, value] : registers) {
      const bool wide = (std::to_underlying(command) & kHasPayload) != 0;
      words.push_back(std::to_underlying(command) | (wide ? value >> 32 : value) << 16);
      if (wide) words.push_back(value);
    }
    for (const Command command : operations) words.push_back(std::to_underlying(command));
    words[7] |= (words.size() - 8) << 16;
    return {std::from_range, bytes_of(words)};
  }

  [[nodiscard]] Executable executable() const {
    std::vector<uint8_t> constants = record;
    constants.append_range(mlw_of(weights));
    return {.payload = SharedBytes(payload()),
            .constants = SharedBytes(constants),
            .scratch_bytes = 32,
            .fast_scratch_bytes = 0,
            .inputs = {{.shape = {1, 1, 1, 1, 2, 2}}},
            .outputs = {{.shape = {1, 1, 1, 1, 2, 1}, .offset_bytes = 16}}};
  }
};

std::string outcome(const Executable& executable) {
  constexpr uint8_t kInput[] = {10, 1, 100, 0};
  const Bytes inputs[] = {kInput};
  const auto outputs = simulate(executable, inputs);
  if (!outputs) return outputs.error().text();
  return fmt::format("gives {} {}", outputs->at(0).at(0), outputs->at(0).at(1));
}

void expect(std::string_view words, const std::function<void(Sample&)>& change) {
  Sample sample;
  change(sample);
  const std::string text = outcome(sample.executable());
  EXPECT_TRUE(text.contains(words)) << text << "\nlacks: " << words;
}

void expect(std::string_view words, Command command, uint64_t value) {
  expect(words, [&](Sample& s) { s.registers[command] = value; });
}

TEST(Simulator, RunsTheSample) { EXPECT_EQ(outcome(Sample().executable()), "gives 22 127"); }

TEST(Simulator, NamesWhatItDoesNotRun) {
  expect("Ethos-U55 with 64 MACs", [](Sample& s) { s.config_word = 0x00001006; });
  expect("mode: CONV scaled per channel from int32, truncating", OfmPrecision, 0x4001);
  expect("mode: the built-in tanh", Activation, 3);
  expect("mode: clamp on int32", OfmPrecision, 0x8005);
  expect("mode: IFM in left and right tiles", IfmWidth0M1, 0);
  expect("DMA with strides", [](Sample& s) {
    s.registers[Dma0DstRegion] = 0x201;
    s.operations = {DmaStart, Stop};
  });
}

TEST(Simulator, RefusesBadCommands) {
  expect("nothing has set IFM_STRIDE_X", [](Sample& s) { s.registers.erase(IfmStrideX); });
  expect("without STOP", [](Sample& s) { s.operations.pop_back(); });
  expect("0x0007 is not a command", [](Sample& s) { s.operations[0] = Command{7}; });
  expect("lacks its payload", [](Sample& s) { s.operations.push_back(IfmBase0); });
  expect("too wide", OfmBlkHeightM1, 32);
  expect("IFM_UPSCALE holds a reserved value", IfmUpscale, 3);
  expect("two cores", ParallelMode, 1);
  expect("leaves no input", IfmPadTop, 1);
}

TEST(Simulator, RefusesAPayloadThatNoNpuTakes) {
  const auto error_of = [](const std::vector<uint32_t>& words) {
    const Result<Stream> stream = read_stream(bytes_of(words));
    return stream ? "none" : stream.error().text();
  };
  const Accelerator& u55 = *find_accelerator("ethos-u55-128");
  const Accelerator& u85 = *find_accelerator("ethos-u85-256");
  std::vector<uint32_t> words = {0x31504F43,  1, u55.config_word, u55.id_word, 1, u55.config_word,
                                 u55.id_word, 2};
  EXPECT_EQ(error_of(words), "none");
  std::vector<uint32_t> two_npus = words;
  two_npus[5] = u85.config_word, two_npus[6] = u85.id_word;
  EXPECT_EQ(error_of(two_npus), "the driver payload names both ethos-u55-128 and ethos-u85-256");
  words.back() |= kMaxStreamWords >> 8;
  words.resize(words.size() + kMaxStreamWords);
  EXPECT_EQ(error_of(words), "the commands pass the hardware's limit of 16 MiB");
}

TEST(Simulator, TakesNoMemoryForAReadOfWhatNothingHasWritten) {
  const ScopedLimit small(Limit::MemoryBytes, 1 << 20);
  Sample sample;
  sample.registers[IfmBase0] = 1 << 28;
  Executable executable = sample.executable();
  executable.scratch_bytes = 1 << 29;
  EXPECT_TRUE(outcome(executable).contains("reads byte 268435456 of scratch, which nothing"))
      << outcome(executable);
}

TEST(Simulator, GuardsMemory) {
  expect("IFM: it reads byte 4 of scratch, which nothing has written", IfmBase0, 1);
  expect("output 0: it reads byte 16 of scratch", OfmBase0, 17);
  expect("OFM: it writes 2 bytes at 31 of scratch, outside", OfmBase0, 31);
  expect("writes to the constants", OfmRegion, 0);
  expect("of region 5", IfmRegion, 5);
  expect("table: it reads byte 22528 of the on-chip RAM", Activation, 16);
  // A copy of unwritten bytes is no fault, but reading the copy is.
  expect("IFM: it reads byte 0", [](Sample& s) {
    s.registers[Dma0SrcRegion] = s.registers[Dma0DstRegion] = 1;
    s.registers[Dma0Src] = s.registers[Dma0Len] = 16;
    s.operations = {DmaStart, Conv, Stop};
  });
}

TEST(Simulator, WantsExactlyTheWeightsThatItTakes) {
  expect("holds 255 weights, but 256", [](Sample& s) { s.weights.pop_back(); });
  expect("more than 256 weights", [](Sample& s) { s.weights.push_back(0); });
  expect("only pads the stream", [](Sample& s) { s.weights[2] = 1; });
  expect("ends inside a slice", WeightLength, 64);
  expect("too few for 1 channels", ScaleLength, 0);
  expect("whole groups of 8", [](Sample& s) {
    s.config_word = 0x10006009;
    s.registers[ParallelMode] = s.registers[OfmDepthM1] = 1;
    s.registers[OfmBlkDepthM1] = 0;
  });
}

TEST(Simulator, SaturatesAProductBeyond64Bits) {
  expect("gives 127 127",
         [](Sample& s) { s.record = {0, 0, 0, 0, 0x40, 0, 0, 0, 0x80, 0, 0, 0, 0, 0, 0, 0}; });
}

TEST(Simulator, RefusesTooMuchWorkBeforeStarting) {
  const auto enlarge = [](Sample& s, uint64_t last) {
    for (const Command command :
         {OfmWidthM1, OfmHeightM1, IfmWidth0M1, IfmHeight0M1, OfmWidth0M1, OfmHeight0M1}) {
      s.registers[command] = last;
    }
  };
  expect("at most 268435456", [&](Sample& s) { enlarge(s, 65535); });
  expect("the simulator's work comes to", [&](Sample& s) {
    enlarge(s, 8191);
    s.operations.insert(s.operations.begin(), 1000, Conv);
  });
}

TEST(Simulator, SurvivesAnyChangeOfABit) {
  const Executable sound = Sample().executable();
  int refused = 0;
  for (const auto part : {&Executable::payload, &Executable::constants}) {
    for (size_t bit = 0; bit < (sound.*part).size() * 8; ++bit) {
      std::vector<uint8_t> bytes(std::from_range, (sound.*part).view());
      bytes[bit / 8] ^= 1 << bit % 8;
      Executable changed = sound;
      changed.*part = SharedBytes(std::move(bytes));
      refused += outcome(changed).starts_with("gives") ? 0 : 1;
    }
  }
  EXPECT_GT(refused, 2000);
}

TEST(MlwDecoder, BoundsWhatNoiseGives) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int refused = 0;
  for (int i = 0; i < 2000; ++i) {
    std::vector<uint8_t> bytes(3 + random() % 100);
    for (uint8_t& byte : bytes) byte = random();
    // A short first slice, with a palette.
    bytes[1] = 0;
    bytes[2] = (bytes[2] & 0xFC) | 0x40;
    const auto weights = decode_mlw(bytes, 100);
    refused += weights ? 0 : 1;
    EXPECT_LE(weights.value_or({}).size(), 100);
  }
  EXPECT_GT(refused, 1000);
}

TEST(Disassembler, ShowsPositionsWordsAndFields) {
  Sample sample;
  sample.registers = {{OfmPrecision, 0x8143}, {OfmStrideY, 0xFFFFFFFFF0}, {OfmScale, 0x2300000007}};
  EXPECT_EQ(disassemble(read_stream(sample.payload()).value()),
            "     0  81430114             OFM_PRECISION sign=signed bits=16 layout=NHCWB16 "
            "scale=global rounding=natural\n"
            "     1  00ff4015 fffffff0    OFM_STRIDE_Y -16\n"
            "     3  00234024 00000007    OFM_SCALE 7 shift=35\n"
            "     5  00000002           CONV\n"
            "     6  00000000           STOP 0\n");
}

}  // namespace
}  // namespace tosac::ethosu
