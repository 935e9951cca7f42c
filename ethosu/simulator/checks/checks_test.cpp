#include "ethosu/simulator/checks/checks.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <set>

#include "base/limits.h"
#include "ethosu/simulator/checks/footprint.h"

namespace tosac::ethosu {
namespace {

constexpr Extent kImage = {8, 8, 16};
constexpr int64_t kInput = 0, kMiddle = 1024, kOutput = 2048, kBuffer = 3072;
constexpr int64_t kTables = 22 * 1024;

FeatureMap dense(int64_t address, Extent extent = kImage) {
  return {.region = kScratchRegion,
          .extent = extent,
          .bases = {address},
          .left_width = extent.width,
          .upper_left_height = extent.height,
          .stride_y = extent.width * extent.depth,
          .stride_x = extent.depth,
          .stride_c = 16};
}

Kernel kernel_of(KernelKind kind, const FeatureMap& ifm, const FeatureMap& ofm) {
  const bool elementwise = kind >= KernelKind::Mul;
  return {.kind = kind,
          .ifm = ifm,
          .ofm = ofm,
          .block = {2, 8, 16},
          .ifm_end = elementwise ? 22 : 6,
          .ifm2_start = 6,
          .accumulator_start = elementwise ? 22 : 14};
}

// A sound stream: buffered weights, a convolution, an addition with a table, and the buffer's
// reuse.
struct Sample {
  enum Step { LoadWeights, LoadTable, WaitForTable, Conv, Add, WaitForConv, Reload };
  Program program = {.accelerator = find_accelerator("ethos-u55-128")};
  Executable executable = {.constants = SharedBytes(std::vector<uint8_t>(4096)),
                           .scratch_bytes = 4096,
                           .fast_scratch_bytes = 0,
                           .inputs = {{.shape = {1, 1, 1, 8, 8, 16}, .offset_bytes = kInput}},
                           .outputs = {{.shape = {1, 1, 1, 8, 8, 16}, .offset_bytes = kOutput}}};

  Sample() {
    Kernel conv = kernel_of(KernelKind::Conv, dense(kInput), dense(kMiddle));
    conv.streams = {{{kScratchRegion, kBuffer + 160, 256}, {kScratchRegion, kBuffer, 160}}};
    Kernel add = kernel_of(KernelKind::Add, dense(kMiddle), dense(kOutput));
    add.ifm2 = dense(kInput);
    add.table = {kOnChipRegion, kTables, 512};
    add.blockdep = 3;
    const Dma weights = {{kConstantsRegion, 0, 416}, {kScratchRegion, kBuffer, 416}};
    const Dma table = {{kConstantsRegion, 512, 512}, *add.table};
    program.operations = {{0, weights}, {1, table},         {2, DmaWait{0}}, {3, conv},
                          {4, add},     {5, KernelWait{1}}, {6, weights}};
  }

  Kernel& kernel(Step step) { return std::get<Kernel>(program.operations[step].action); }
  Dma& dma(Step step) { return std::get<Dma>(program.operations[step].action); }
  void erase(Step step) { program.operations.erase(program.operations.begin() + step); }
  [[nodiscard]] std::string verdict() const {
    const Result<> checked = check_program(program, executable);
    return checked ? "sound" : checked.error().text();
  }
};
using enum Sample::Step;

void expect(std::string_view words, const std::function<void(Sample&)>& change) {
  Sample sample;
  change(sample);
  EXPECT_TRUE(sample.verdict().contains(words)) << sample.verdict() << "\nlacks: " << words;
}

TEST(Checks, AcceptTheSample) { EXPECT_EQ(Sample().verdict(), "sound"); }

TEST(Checks, FindMissingWaits) {
  expect("ADD at word 4: a DMA_WAIT is missing: the table",
         [](Sample& s) { s.erase(WaitForTable); });
  expect("a DMA_WAIT is missing",
         [](Sample& s) { s.program.operations[WaitForTable].action = DmaWait{1}; });
  expect("DMA at word 6: a KERNEL_WAIT is missing", [](Sample& s) { s.erase(WaitForConv); });
  expect("with the table of ADD", [](Sample& s) { s.dma(Reload) = s.dma(LoadTable); });
  expect("with the OFM of ADD",
         [](Sample& s) { s.dma(Reload).source = {kScratchRegion, kOutput, 416}; });
  expect("a KERNEL_WAIT is missing: the weight stream is written by CONV", [](Sample& s) {
    s.kernel(Add) = s.kernel(Conv);
    s.kernel(Add).ofm = dense(kOutput);
    s.kernel(Add).streams[0].weights.address = kMiddle;
  });
}

TEST(Checks, KnowThatAU65RunsTwoDmas) {
  for (const char* name : {"ethos-u55-256", "ethos-u65-256"}) {
    expect(name[7] == '5' ? "sound" : "a DMA_WAIT is missing: the weight stream", [&](Sample& s) {
      s.program.accelerator = find_accelerator(name);
      s.dma(LoadTable).destination.address += 24 * 1024;
      Kernel& conv = s.kernel(Conv);
      conv.ifm_end = 10;
      conv.accumulator_start = 30;
      conv.ofm = dense(kOutput);
      s.program.operations.resize(Add);
      s.erase(WaitForTable);
    });
  }
}

TEST(Checks, FindABlockdepThatIsTooLarge) {
  // With two blocks, the first is one from the end.
  for (const int blockdep : {1, 2}) {
    expect(blockdep == 1 ? "sound" : "BLOCKDEP is 2, but at more than 1", [&](Sample& s) {
      s.kernel(Conv).block.height = 4;
      s.kernel(Add).blockdep = blockdep;
    });
  }
  expect("at more than 0 the IFM", [](Sample& s) {
    FeatureMap& upside_down = s.kernel(Add).ifm;
    upside_down.bases[0] += 7 * upside_down.stride_y;
    upside_down.stride_y *= -1;
  });
  // The rows below a block that its window reaches count too.
  expect("at more than 2 the IFM", [](Sample& s) {
    Kernel& pool = s.kernel(Add) = kernel_of(KernelKind::MaxPool, dense(kMiddle), dense(kOutput));
    pool.y = {.span = 2, .pad_after = 1};
    pool.blockdep = 3;
  });
}

TEST(Checks, FindBlocksThatDoNotFit) {
  expect("limit is 32x64x128", [](Sample& s) { s.kernel(Conv).block.width = 66; });
  expect("block's depth, 12,", [](Sample& s) { s.kernel(Conv).block.depth = 12; });
  expect("sound", [](Sample& s) { s.kernel(Conv).block = {2, 8, 64}, s.kernel(Add).blockdep = 0; });
  expect("needs 16 banks of on-chip RAM for accumulators, but has 8",
         [](Sample& s) { s.kernel(Conv).block = {2, 8, 72}; });
  expect("needs 12 banks", [](Sample& s) { s.kernel(Conv).accumulator = Accumulator::Int40; });
  expect("for the IFM, but has 2", [](Sample& s) { s.kernel(Conv).ifm_end = 4; });
  expect("for IFM2, but has 2", [](Sample& s) { s.kernel(Add).ifm2_start = 20; });
  expect("parts overlap", [](Sample& s) { s.kernel(Conv).ifm_end = 16; });
  expect("the stride is 4x1", [](Sample& s) { s.kernel(Conv).y.stride = 4; });
  expect("the window is 65x1", [](Sample& s) { s.kernel(Conv).y.span = 65; });
}

TEST(Checks, FindMisalignment) {
  expect("weight stream's address",
         [](Sample& s) { s.kernel(Conv).streams[0].weights.address -= 8; });
  expect("16 channels need 160", [](Sample& s) { s.kernel(Conv).streams[0].scales.bytes = 144; });
  expect("source's address, 8,", [](Sample& s) { s.dma(Reload).source.address = 8; });
  expect("OFM's address, 2056,", [](Sample& s) {
    s.kernel(Add).ofm = dense(kOutput + 8);
    s.kernel(Add).ofm.bricks = true;
  });
}

TEST(Checks, FindWhatTheHardwareCannotTake) {
  expect("a sum of int32 channels needs NHWC", [](Sample& s) {
    Kernel& sum = s.kernel(Add) =
        kernel_of(KernelKind::ReduceSum, dense(kMiddle, {1, 1, 16}), dense(kOutput, {1, 1, 1}));
    sum.ifm.type.bytes = 4;
    sum.ifm.bricks = true;
  });
}

TEST(Checks, FindWrongAddresses) {
  expect("bytes 3073 to 4096 of scratch", [](Sample& s) { s.kernel(Add).ofm = dense(3073); });
  expect("bytes -896 to", [](Sample& s) { s.kernel(Conv).ifm.stride_y *= -1; });
  expect("region 5, whose size is 0", [](Sample& s) { s.kernel(Conv).ifm.region = 5; });
  expect("among the constants", [](Sample& s) { s.kernel(Add).ofm.region = kConstantsRegion; });
  expect("where tables start", [](Sample& s) { s.dma(LoadTable).destination.address = 0; });
  expect("write byte 1144 of scratch twice", [](Sample& s) { s.kernel(Conv).ofm.stride_y = 120; });
  expect("byte 2048 of scratch, which nothing",
         [](Sample& s) { s.kernel(Add).ifm = dense(kOutput); });
  expect("output 0: the tensor includes byte 2944", [](Sample& s) {
    Kernel& add = s.kernel(Add);
    add.ifm.extent.height = add.ifm2->extent.height = add.ofm.extent.height = 7;
  });
  expect("input 1: it shares",
         [](Sample& s) { s.executable.inputs.push_back({.offset_bytes = 9}); });
  expect("output 0: the tensor covers",
         [](Sample& s) { s.executable.outputs[0].offset_bytes = 4000; });
}

TEST(Checks, CountTheirOwnMemory) {
  const ScopedLimit small(Limit::MemoryBytes, 1 << 20);
  expect("sound", [](Sample&) {});
  expect("the checks need 268",
         [](Sample& s) { s.executable.inputs.push_back({.region = 3, .offset_bytes = 1 << 30}); });
}

TEST(Checks, AllowWorkInPlaceOnlyElementForElement) {
  expect("sound", [](Sample& s) {
    s.kernel(Add).ofm = dense(kInput);
    s.executable.outputs[0].offset_bytes = kInput;
  });
  expect("sound", [](Sample& s) { s.dma(Reload).source = s.dma(Reload).destination; });
  expect("the destination overwrites the source",
         [](Sample& s) { s.dma(Reload).source = {kScratchRegion, kBuffer + 16, 416}; });
  expect("the OFM overwrites the IFM2", [](Sample& s) {
    FeatureMap& transposed = s.kernel(Add).ofm = dense(kInput);
    std::swap(transposed.stride_x, transposed.stride_y);
  });
  expect("the OFM overwrites the IFM", [](Sample& s) { s.kernel(Conv).ofm = dense(kInput); });
}

TEST(Checks, FollowTablesAndDmas) {
  expect("table includes byte 23040", [](Sample& s) { s.kernel(Add).table->address += 256; });
  expect("DMA at word 1 has overwritten part of the table", [](Sample& s) {
    s.dma(LoadWeights) = s.dma(LoadTable);
    s.dma(LoadTable).source.bytes = s.dma(LoadTable).destination.bytes = 256;
    s.kernel(Conv).streams = {{{kConstantsRegion, 160, 256}, {kConstantsRegion, 0, 160}}};
    s.program.operations.insert(s.program.operations.begin() + LoadTable, {1, DmaWait{0}});
  });
  expect("weight stream includes byte 3472",
         [](Sample& s) { s.dma(LoadWeights).source = {kScratchRegion, kMiddle - 400, 416}; });
  expect("source includes byte 1024",
         [](Sample& s) { s.dma(LoadWeights).source = {kScratchRegion, kMiddle, 416}; });
}

TEST(Checks, GiveUpOnAbsurdSizes) {
  expect("too much data", [](Sample& s) {
    FeatureMap& ifm = s.kernel(Conv).ifm = dense(0, {65536, 65536, 16});
    ifm.stride_x = ifm.stride_y = 0;
  });
  expect("past the 2 GiB", [](Sample& s) {
    s.executable.scratch_bytes = INT64_MAX;
    s.kernel(Conv).ofm.stride_y = int64_t{1} << 38;
  });
  expect("past the 2 GiB", [](Sample& s) { s.executable.inputs[0].shape.fill(INT32_MAX); });
}

TEST(Footprint, HoldsExactlyTheBytesOfItsElements) {
  std::mt19937 random(1);
  const auto pick = [&](int low, int high) { return low + int64_t(random() % (high - low + 1)); };
  for (int trial = 0; trial < 300; ++trial) {
    FeatureMap map = {.type = {1 << pick(0, 2)},
                      .extent = {pick(1, 4), pick(1, 4), pick(1, 40)},
                      .bricks = trial % 2 == 0,
                      .bases = {pick(4000, 5000), pick(4000, 5000), 6000, 7000},
                      .left_width = pick(1, 5),
                      .upper_left_height = pick(1, 5),
                      .upper_right_height = pick(1, 5)};
    const int64_t brick = 16 * map.type.bytes;
    map.stride_x = map.bricks ? brick : map.extent.depth * map.type.bytes * pick(-1, 2);
    map.stride_c = map.bricks ? brick * pick(-4, 4) : brick;
    map.stride_y = map.stride_x * pick(-4, 4);
    const checks::Box box = {
        {pick(-1, 1), pick(1, 5)}, {pick(-1, 1), pick(1, 5)}, {pick(0, 9), 38}};

    std::set<int64_t> expected;
    const auto has = [](checks::Interval part, int64_t i) {
      return i >= part.begin && i < part.end;
    };
    for (int64_t i = 0; i < map.extent.elements() * map.type.bytes; ++i) {
      const int64_t element = i / map.type.bytes;
      const int64_t c = element % map.extent.depth;
      const int64_t x = element / map.extent.depth % map.extent.width;
      const int64_t y = element / map.extent.depth / map.extent.width;
      if (!has(box.y, y) || !has(box.x, x) || !has(box.c, c)) continue;
      expected.insert(map.address(y, x, c) + i % map.type.bytes);
    }
    checks::ByteSet bytes;
    bytes.assign(checks::Footprint(map, box), true);
    std::set<int64_t> actual;
    for (int64_t next = 0; const auto found = bytes.find({next, 20000}, true); next = *found + 1) {
      actual.insert(*found);
    }
    ASSERT_EQ(actual, expected) << trial;
  }
}

}  // namespace
}  // namespace tosac::ethosu
