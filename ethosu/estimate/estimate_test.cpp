#include <gtest/gtest.h>

#include "ethosu/estimate/liveness.h"
#include "ethosu/estimate/timeline.h"

// Whole streams are in tests/test_ethosu_cycles.py.
namespace tosac::ethosu {
namespace {

timing::Cost job(double cycles, double busy_cycles = 0, double ramp_cycles = 0) {
  return {.mac_cycles = cycles, .ramp_cycles = ramp_cycles, .ports = {{{0, 0, busy_cycles}, {}}}};
}

void expect_shares(Timeline timeline, const std::vector<double>& expected) {
  const std::vector<Timeline::Spent> spent = std::move(timeline).finish();
  ASSERT_EQ(spent.size(), expected.size());
  for (size_t i = 0; i < spent.size(); ++i) EXPECT_NEAR(spent[i].cycles, expected[i], 1e-6) << i;
}

TEST(Timeline, AKernelHidesADmaUntilAWaitExposesIt) {
  for (const bool waits : {false, true}) {
    Timeline timeline(1);
    timeline.start_kernel(job(100), 0);
    timeline.start_dma(job(130));
    if (waits) timeline.wait_for_dmas(0);
    timeline.start_kernel(job(50), 0);
    expect_shares(timeline, {100, waits ? 30.0 : 0.0, 50});
  }
}

TEST(Timeline, AKernelWaitHoldsADmaBack) {
  Timeline timeline(1);
  timeline.start_kernel(job(100), 0);
  timeline.start_kernel(job(40), 0);
  timeline.wait_for_kernels(1);
  timeline.start_dma(job(70));
  expect_shares(timeline, {100, 40, 30});
}

TEST(Timeline, AFullQueueStopsTheCommands) {
  for (const int dmas_in_flight : {1, 2}) {
    Timeline timeline(dmas_in_flight);
    timeline.start_dma(job(100));
    timeline.start_dma(job(100));
    timeline.start_kernel(job(200), 0);
    expect_shares(timeline, {dmas_in_flight == 1 ? 100.0 : 0.0, 0, 200});
  }
}

TEST(Timeline, APortIsShared) {
  for (const auto& [busy, taken] : {std::pair{0.0, 100.0}, {25.0, 100.0}, {100.0, 200.0}}) {
    Timeline timeline(1);
    timeline.start_kernel(job(100, busy), 0);
    timeline.start_dma(job(300, 300));
    // Whoever waits, the port is never idle.
    expect_shares(timeline, {taken, 300 + busy - taken});
  }
}

TEST(Timeline, BlockdepHidesARampOnlyBehindARunningKernel) {
  Timeline timeline(1);
  timeline.start_kernel(job(100, 0, 40), 3);
  timeline.start_kernel(job(100, 0, 40), 3);
  timeline.start_kernel(job(100, 0, 40), 0);
  expect_shares(timeline, {140, 110, 140});
}

TEST(Timeline, CommandsCostWhatNoOperationHides) {
  Timeline timeline(1);
  timeline.read_commands(7);
  timeline.start_kernel(job(100), 0);
  timeline.read_commands(120);
  timeline.start_kernel(job(10), 0);
  expect_shares(timeline, {107, 30});
}

Operation copy(int64_t from, int64_t to, int64_t bytes, int source = kScratchRegion) {
  return {0, Dma{{source, from, bytes}, {kScratchRegion, to, bytes}}};
}

std::vector<int64_t> live(const std::vector<Operation>& operations, int64_t output) {
  const Executable executable = {
      .inputs = {{.shape = {1, 1, 1, 1, 1, 100}}},
      .outputs = {{.shape = {1, 1, 1, 1, 1, 10}, .offset_bytes = output}}};
  return use_of_region({nullptr, operations}, executable, kScratchRegion).live_bytes;
}

TEST(Liveness, BytesLiveFromTheirWriteToTheirLastRead) {
  const std::vector operations = {copy(0, 100, 50), copy(100, 200, 10),
                                  copy(0, 300, 1, kConstantsRegion), copy(90, 0, 10)};
  EXPECT_EQ(live(operations, 0), (std::vector<int64_t>{110, 30, 11, 20}));
  EXPECT_EQ(live(operations, 200), (std::vector<int64_t>{110, 30, 21, 30}));
}

TEST(Liveness, InterleavedPartsKeepEachOther) {
  // Each writes five of the ten bytes from 200.
  const auto part = [](int64_t address) {
    Kernel kernel;
    kernel.ifm.storage = Storage::Scalar;
    kernel.ofm = {.region = kScratchRegion,
                  .extent = {1, 5, 1},
                  .bases = {address},
                  .left_width = 5,
                  .upper_left_height = 1,
                  .stride_x = 2};
    return Operation{0, kernel};
  };
  EXPECT_EQ(live({part(200), {0, KernelWait{}}, part(201)}, 200), (std::vector<int64_t>{9, 9, 10}));
}

}  // namespace
}  // namespace tosac::ethosu
