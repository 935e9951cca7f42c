#include "base/interval_packer.h"

#include <gtest/gtest.h>

#include <random>

namespace tosac {
namespace {

TEST(IntervalPacker, AChainAlternatesBetweenTwoPlaces) {
  const std::vector<Interval> chain = {{100, 0, 1}, {100, 1, 2}, {100, 2, 3}, {100, 3, 4}};
  EXPECT_EQ(pack_intervals(chain, 64, 1 << 20).arena_bytes, std::vector<int64_t>{256});
}

TEST(IntervalPacker, OpensAnotherArenaAtTheLimit) {
  const std::vector<Interval> together = {{64, 0, 1}, {64, 0, 1}, {64, 0, 1}};
  EXPECT_EQ(pack_intervals(together, 16, 128).arena_bytes, (std::vector<int64_t>{128, 64}));
}

TEST(IntervalPacker, CheckerFindsAnOverlap) {
  const std::vector<Interval> together = {{64, 0, 1}, {64, 1, 2}};
  EXPECT_FALSE(is_sound(together, {{{0, 0}, {0, 63}}, {128}}));
  EXPECT_TRUE(is_sound(together, {{{0, 0}, {0, 64}}, {128}}));
}

TEST(IntervalPacker, CheckerAgreesWithComparingEveryPair) {
  std::mt19937 random(1);
  int sound_count = 0;
  for (int round = 0; round < 2000; ++round) {
    std::vector<Interval> blocks(5);
    Packing packing = {.arena_bytes = {16, 16}};
    bool sound = true;
    for (size_t i = 0; i < blocks.size(); ++i) {
      blocks[i].size_bytes = 1 + random() % 4;
      blocks[i].first = random() % 5;
      blocks[i].last = blocks[i].first + random() % 3;
      const Placement place = packing.placements.emplace_back(random() % 2, random() % 12);
      for (size_t k = 0; k < i; ++k) {
        const auto [arena, offset] = packing.placements[k];
        sound &= arena != place.arena || blocks[k].last < blocks[i].first ||
                 blocks[i].last < blocks[k].first ||
                 offset + blocks[k].size_bytes <= place.offset_bytes ||
                 place.offset_bytes + blocks[i].size_bytes <= offset;
      }
    }
    ASSERT_EQ(is_sound(blocks, packing), sound) << "round " << round;
    sound_count += sound ? 1 : 0;
  }
  EXPECT_GT(sound_count, 200);
  EXPECT_LT(sound_count, 1800);
}

TEST(IntervalPacker, RandomLifetimesNeverOverlap) {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    std::vector<Interval> intervals(100);
    for (Interval& interval : intervals) {
      interval.size_bytes = 1 + random() % 1000;
      interval.first = random() % 300;
      interval.last = interval.first + random() % 100;
    }
    EXPECT_TRUE(is_sound(intervals, pack_intervals(intervals, 16, 4096)));
  }
}

TEST(IntervalPacker, PacksThousandsThatAreAliveAtOnce) {
  constexpr int kAlive = 3000;
  std::vector<Interval> intervals(3 * kAlive);
  for (int i = 0; Interval& each : intervals) each = {10 + i % 2 * 20, i, i + kAlive - 1}, ++i;
  const Packing packing = pack_intervals(intervals, 16, 48'000);
  EXPECT_TRUE(is_sound(intervals, packing));
  EXPECT_EQ(packing.arena_bytes, (std::vector<int64_t>{48'000, 24'000}));
}

}  // namespace
}  // namespace tosac
