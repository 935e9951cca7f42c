#include <gtest/gtest.h>

#include <random>

#include "ethosu/timing/cost.h"

namespace tosac::ethosu::timing {
namespace {

constexpr size_t kSram = 0;
constexpr size_t kDram = 1;
constexpr Map kBricks = {.bricks = true};

const Accelerator& u65() { return *find_accelerator("ethos-u65-256"); }
const Accelerator& u85() { return *find_accelerator("ethos-u85-512"); }

// 3x3 from 64 channels to 32, in eight blocks at four positions.
Task convolution() {
  return {.ofm_shape = {16, 16, 32},
          .ifm_shape = {18, 18, 64},
          .ifm = kBricks,
          .ofm = kBricks,
          .y = {3},
          .x = {3},
          .block = {8, 8, 16},
          .microblock = u85().u85.microblocks.data(),
          .weight_bytes = 16000,
          .record_bytes = 320};
}

Task addition() {
  Task task = convolution();
  task.unit = Unit::Add;
  task.ifm_shape = task.ifm2_shape = task.ofm_shape;
  task.ifm2 = kBricks;
  task.reads_ifm2 = true;
  task.weight_bytes = task.record_bytes = 0;
  return task;
}

Cost cost(const Accelerator& npu, const Task& task, Ports ports = {},
          Records records = Records::AsVela) {
  return Machine(default_system(npu), records).kernel(measure(npu, task), ports);
}

TEST(Work, FullMicroblocksUseEveryMultiplier) {
  for (const Accelerator* npu : {&u65(), &u85()}) {
    const Work work = measure(*npu, convolution());
    EXPECT_EQ(work.macs, 16 * 16 * 32 * 9 * 64);
    EXPECT_EQ(work.mac_cycles, work.macs / npu->macs_per_core);
  }
}

TEST(Work, PaddingTakesAsLongAsData) {
  Task ragged = convolution();
  ragged.ofm_shape = {15, 15, 25};
  ragged.ifm_shape.depth = 33;
  EXPECT_EQ(measure(u65(), ragged).mac_cycles, measure(u65(), convolution()).mac_cycles);
}

TEST(Work, EachBlockFetchesItsOwnInputAndWeights) {
  const Work work = measure(u65(), convolution());
  EXPECT_EQ(work.blocks, 8);
  EXPECT_EQ(work.ifm.bytes, 8 * 10 * 10 * 64);
  EXPECT_EQ(work.weights.bytes, 4 * 16000);
  EXPECT_EQ(work.records.bytes, 4 * 320);
  EXPECT_EQ(work.ofm.bytes, 16 * 16 * 32);
}

TEST(Work, ASmallBlockWaitsForItsWeights) {
  Task small = convolution();
  small.block = {2, 2, 16};
  EXPECT_EQ(measure(u65(), small).mac_cycles, 8 * measure(u65(), convolution()).mac_cycles);

  // Two decoders give 16 weights a cycle, and the fast one 32.
  const double weights = 64 * 9 * 64 * 32;
  EXPECT_EQ(measure(u85(), small).mac_cycles, weights / 16);
  small.weight_format = WeightFormat::Fast;
  EXPECT_EQ(measure(u85(), small).mac_cycles, weights / 32);
}

TEST(Work, ABroadcastRowIsFetchedOncePerBlock) {
  Task task = addition();
  task.ifm2_shape.height = 1;
  EXPECT_EQ(measure(u65(), task).ifm2.bytes, 2 * 16 * 32);
}

TEST(Cost, ShortBurstsAndScatteredBytesWasteThePort) {
  const auto waste = [](Map map, int depth, int block_width) {
    Task task = addition();
    task.ofm = map;
    task.ofm_shape.depth = depth;
    task.block.width = block_width;
    const Accelerator& npu = *find_accelerator("ethos-u85-256");
    task.microblock = npu.u85.microblocks.data();
    const PortUse use = cost(npu, task, {.ofm = kDram}).ports[kDram];
    return use.busy_cycles * 12 / use.written_bytes;
  };
  EXPECT_DOUBLE_EQ(waste(kBricks, 32, 8), 1);
  EXPECT_DOUBLE_EQ(waste(kBricks, 32, 2), 4);
  EXPECT_DOUBLE_EQ(waste({}, 16, 8), 1);
  EXPECT_DOUBLE_EQ(waste({}, 3, 8), 8);
  EXPECT_DOUBLE_EQ(waste({.gaps = true}, 1, 8), 16);
}

TEST(Cost, LatencyLimitsAU85sChannels) {
  const Cost far = cost(u85(), convolution(), {.weights = kDram});
  EXPECT_DOUBLE_EQ(far.ports[kDram].busy_cycles, 4 * 16320 / 12.0);
  EXPECT_DOUBLE_EQ(far.ports[kDram].channel_cycles, 4 * 16000 * 500 / (0.8 * 4096));
}

TEST(Cost, OnlyVelaMakesCachedRecordsWaitForDram) {
  EXPECT_DOUBLE_EQ(cost(u85(), convolution()).ports[kDram].access_cycles(),
                   4 * 320 * 500 / (0.8 * 256));
  EXPECT_EQ(cost(u85(), convolution(), {}, Records::WhereTheyLie).ports[kDram].access_cycles(), 0);
  EXPECT_EQ(cost(u65(), convolution()).ports[kDram].access_cycles(), 0);
}

TEST(Cost, AChainHidesItsSecondOperationAndItsTraffic) {
  Task first = convolution();
  const Cost alone = cost(u85(), first);
  const Cost second = cost(u85(), addition());
  first.chained_output = true;
  const Cost both = chain(cost(u85(), first), cost(u85(), addition(), {.ifm = kOnChip}));
  EXPECT_LT(both.cycles(), alone.cycles() + second.cycles() / 4);
  EXPECT_EQ(both.ports[kSram].written_bytes, 16 * 16 * 32);
  EXPECT_EQ(both.ports[kSram].read_bytes, alone.ports[kSram].read_bytes + 16 * 16 * 32);
}

TEST(Cost, ADmaTakesItsLatencyAndTheSlowerPortsTime) {
  const Machine machine(default_system(u65()));
  EXPECT_NEAR(machine.dma(3750, kDram, kSram).cycles(), 500 + 1000, 20);
  EXPECT_NEAR(machine.dma(3750, kDram, kDram).cycles(), 500 + 2000, 20);
  EXPECT_NEAR(machine.dma(3750, kDram, kSram, 32).cycles(), 500 + 4000, 20);
}

// What a scheduler could otherwise exploit.
TEST(Cost, NeitherCuttingNorASlowerMemoryNorAnyBlockIsAFreeGain) {
  std::mt19937 random(1);
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
  for (const Accelerator& npu : accelerators()) {
    const Machine machine(default_system(npu));
    for (int trial = 0; trial < 2000; ++trial) {
      Task task = convolution();
      task.unit = static_cast<Unit>(up_to(std::to_underlying(Unit::Resize) + 1) - 1);
      task.y = task.x = {up_to(9), up_to(2)};
      task.block = {up_to(16), up_to(32), 16 * up_to(8)};
      task.ofm_shape = {task.block.height * up_to(4), up_to(60), up_to(200)};
      task.ifm_shape = {1000, 1000, up_to(200)};
      task.part_kernel = up_to(2) == 1;
      task.ifm.bricks = up_to(2) == 1;
      if (npu.is_u85()) {
        task.microblock = &npu.u85.microblocks[random() % npu.u85.microblocks.size()];
      }
      SCOPED_TRACE(fmt::format("{}, trial {}", npu.name, trial));
      const Work work = measure(npu, task);
      const double cycles = machine.kernel(work, {}).cycles();
      ASSERT_LE(work.macs, work.mac_cycles * npu.cores * npu.macs_per_core);
      ASSERT_GE(machine.kernel(work, {kDram, kDram, kDram, kDram}).cycles(), cycles);
      task.ofm_shape.height *= 2;
      ASSERT_LE(machine.kernel(measure(npu, task), {}).cycles(), 2 * cycles * (1 + 1e-9));
    }
  }
}

}  // namespace
}  // namespace tosac::ethosu::timing
