#include "ethosu/compiler/prefetch.h"

#include <gtest/gtest.h>

#include <random>

namespace tosac::ethosu::compiler {
namespace {

// Three jobs of 1,000 cycles beside one tensor. The last two each need weights that take 500.
PrefetchProblem three_jobs() {
  return {.job_cycles = {1000, 1000, 1000},
          .tensors = {{{0, 64}, 0, 2}},
          .transfers = {{32, 500, 1, 1}, {32, 500, 2, 2}}};
}

TEST(Prefetch, HidesEachTransferBehindTheJobBefore) {
  const Prefetching plan = plan_prefetching(three_jobs(), 128);
  EXPECT_EQ(plan.cycles, 3000);
  EXPECT_EQ(plan.cache_bytes, 128);
}

TEST(Prefetch, WaitsWhereThereIsRoomForOnlyOne) {
  const Prefetching plan = plan_prefetching(three_jobs(), 96);
  EXPECT_EQ(plan.cycles, 3500);
  EXPECT_EQ(plan.cache_bytes, 96);
}

TEST(Prefetch, TakesMoreMemoryOnlyIfThatIsClearlyFaster) {
  PrefetchProblem problem = three_jobs();
  EXPECT_EQ(plan_modest_prefetching(problem, 96, 1024).cache_bytes, 128);
  problem.transfers[1].cycles = 5;
  EXPECT_EQ(plan_modest_prefetching(problem, 96, 1024).cache_bytes, 96);
}

TEST(Prefetch, NothingInUseIsOverwritten) {
  std::mt19937 random(7);
  const auto up_to = [&](size_t most) { return random() % most + 1; };
  for (int trial = 0; trial < 200; ++trial) {
    constexpr size_t kJobs = 30;
    PrefetchProblem problem = {.dmas_in_flight = up_to(4)};
    for (size_t job = 0; job < kJobs; ++job) {
      problem.job_cycles.push_back(static_cast<double>(up_to(1000)));
      const size_t last = std::min(job + up_to(3), kJobs) - 1;
      const auto offset = static_cast<int64_t>(job % 3 * 100);
      problem.tensors.push_back({{offset, offset + static_cast<int64_t>(up_to(100))}, job, last});
      if (up_to(3) == 1) continue;
      problem.transfers.push_back({static_cast<int64_t>(up_to(200)),
                                   static_cast<double>(up_to(2000)), job, last, up_to(2) == 1});
    }
    const Prefetching plan = plan_prefetching(problem, static_cast<int64_t>(up_to(1500)));
    ASSERT_EQ(plan.fetches.size(), problem.transfers.size());
    std::vector<Tenancy> taken = problem.tensors;
    for (size_t i = 0; const auto [before_job, offset] : plan.fetches) {
      const Transfer& transfer = problem.transfers[i++];
      ASSERT_LE(before_job, transfer.first_job);
      const Tenancy own = {{offset, offset + transfer.bytes}, before_job, transfer.last_job};
      ASSERT_LE(own.bytes.end, plan.cache_bytes);
      for (const Tenancy& other : taken) {
        ASSERT_TRUE(other.last_job < own.first_job || own.last_job < other.first_job ||
                    other.bytes.end <= own.bytes.begin || own.bytes.end <= other.bytes.begin);
      }
      taken.push_back(own);
    }
  }
}

}  // namespace
}  // namespace tosac::ethosu::compiler
