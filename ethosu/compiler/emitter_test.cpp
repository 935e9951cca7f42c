#include "ethosu/compiler/emitter.h"

#include <gtest/gtest.h>

#include "ethosu/simulator/checks/checks.h"

namespace tosac::ethosu::compiler {
namespace {

// A copy, and then a pool whose windows have gaps between them.
struct Sample {
  Network network;
  Schedule schedule;

  Sample() {
    std::vector<FeatureMap> maps;
    for (const int64_t side : {11, 11, 4}) {
      schedule.storages.push_back({{kScratchRegion, 1024 * std::ssize(maps)}, side, side * 8});
      maps.push_back({maps.size(), 0, {side, side, 8}, side * 8, 8});
      network.buffers.push_back({"", maps.back().extent});
    }
    network.kernels = {
        {.input = maps[0], .output = maps[1]},
        {.pool = PoolMode::Max, .input = maps[1], .y = {2, 3}, .x = {2, 3}, .output = maps[2]}};
    schedule.jobs = {{0, {0, 11}, {0, 8}, {{2, 12, 8}}}, {1, {0, 4}, {0, 8}, {{2, 2, 8}}}};
  }

  [[nodiscard]] Result<std::vector<uint8_t>> payload() const {
    return TRY(emit(*find_accelerator("ethos-u55-128"), network, schedule)).payload;
  }
};

TEST(Emitter, CountsBlocksWhoseWindowsSkipColumns) {
  const Result<> checked = check_executable({.payload = SharedBytes(Sample().payload().value()),
                                             .scratch_bytes = 3072,
                                             .fast_scratch_bytes = 0,
                                             .inputs = {{.shape = {1, 1, 1, 11, 11, 8}}}});
  EXPECT_TRUE(checked) << checked.error().text();
}

TEST(Emitter, RefusesMoreCommandsThanTheHardwareTakes) {
  Sample sample;
  std::vector<Job>& jobs = sample.schedule.jobs;
  while (jobs.size() < 400'000) jobs.push_back(Job(jobs[jobs.size() % 2]));
  EXPECT_TRUE(sample.payload().error().message.contains("limit of 16 MiB"));
}

}  // namespace
}  // namespace tosac::ethosu::compiler
