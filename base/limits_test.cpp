#include "base/limits.h"

#include <gtest/gtest.h>

namespace tosac {
namespace {

TEST(Limits, TakesNumbersWithSuffixes) {
  const ScopedLimit memory(Limit::MemoryBytes, 0);
  const ScopedLimit trips(Limit::LoopTrips, 0);
  ASSERT_TRUE(set_limits("memory-bytes=16G, loop-trips = 3k,"));
  EXPECT_EQ(limit(Limit::MemoryBytes), int64_t{16} << 30);
  EXPECT_EQ(limit(Limit::LoopTrips), 3072);
}

TEST(Limits, ReadsItsOwnText) {
  const ScopedLimit work(Limit::Work, 12345);
  const std::string before = limits_text();
  set_limit(Limit::Work, 1);
  ASSERT_TRUE(set_limits(before));
  EXPECT_EQ(limit(Limit::Work), 12345);
  EXPECT_EQ(limits_text(), before);
}

TEST(Limits, AWrongSettingChangesNothing) {
  const std::string before = limits_text();
  for (const auto& [setting, words] : {
           std::pair{"work", "is not NAME=VALUE"},
           {"speed=1", "there is no limit 'speed'"},
           {"rank=7", "rank is fixed"},
           {"work=", "must be a whole number"},
           {"work=K", "must be a whole number"},
           {"work=-1", "must be a whole number"},
           {"work=1.5G", "must be a whole number"},
           {"work=1GB", "must be a whole number"},
           {"work=99999999999999999999", "can go no higher"},
           {"work=16777216T", "can go no higher"},
           {"nesting=65", "no higher than 64"},
           {"tensor-bytes=2G", "no higher than 2147483647"},
       }) {
    const Result<> done = set_limits(std::string("operators=1,") + setting);
    ASSERT_FALSE(done) << setting;
    EXPECT_EQ(done.error().code, Code::Usage);
    EXPECT_TRUE(done.error().message.contains(words)) << done.error().message;
    EXPECT_EQ(limits_text(), before);
  }
}

TEST(Limits, ARefusalGivesTheValueTheLimitAndTheFlag) {
  const ScopedLimit operators(Limit::Operators, 2048);
  EXPECT_TRUE(check_limit(Limit::Operators, 2048, "it has {}"));
  const Diagnostic error = check_limit(Limit::Operators, 2049, "it has {}").error();
  EXPECT_EQ(error.code, Code::Unsupported);
  EXPECT_EQ(error.message, "it has 2049, past the limit of 2K; --limit operators=N raises it");
  const ScopedLimit nesting(Limit::Nesting, 64);
  EXPECT_TRUE(past_limit(Limit::Nesting, "it is 65").error().message.ends_with("go no higher"));
}

TEST(Limits, ABudgetGrowsWithItsFile) {
  const ScopedLimit expansion(Limit::ExpansionBytes, 100);
  int64_t budget_bytes = expansion_budget(10);
  EXPECT_FALSE(spend_expansion(budget_bytes, UINT64_MAX, "they"));
  EXPECT_TRUE(spend_expansion(budget_bytes, 260, "they"));
  EXPECT_FALSE(spend_expansion(budget_bytes, 1, "they"));
}

}  // namespace
}  // namespace tosac
