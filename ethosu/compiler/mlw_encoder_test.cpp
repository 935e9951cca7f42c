#include "ethosu/compiler/mlw_encoder.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

#include "ethosu/simulator/mlw_decoder.h"

namespace tosac::ethosu {
namespace {

class MlwEncoder : public ::testing::Test {
 protected:
  using Source = std::function<int(size_t position)>;

  int uniform(int low, int high) { return low + int(random_() % (high - low + 1)); }
  int bell(int reach) { return uniform(0, reach) + uniform(0, reach) - reach; }
  int sparse(int one_in, int weight) { return uniform(1, one_in) == 1 ? weight : 0; }

  // Encodes, decodes, compares, and gives the bits per weight.
  static double round_trip(size_t count, const Source& source) {
    std::vector<int16_t> weights(count);
    for (size_t i = 0; i < count; ++i) weights[i] = int16_t(source(i));
    const std::vector<uint8_t> stream = encode_mlw(weights);
    EXPECT_EQ(stream.size() % 16, 0U);
    const auto decoded = decode_mlw(stream, count);
    EXPECT_TRUE(decoded && *decoded == weights) << count << " weights";
    return 8.0 * double(stream.size()) / double(count);
  }

 private:
  std::mt19937 random_{1};
};

TEST_F(MlwEncoder, KeepsEveryShortStream) {
  for (size_t count = 0; count < 100; ++count) {
    for (const int reach : {0, 1, 7, 40, 255}) {
      for (const int one_in : {1, 2, 20}) {
        round_trip(count, [&](size_t) { return sparse(one_in, bell(reach)); });
      }
      round_trip(count, [&](size_t) { return -reach; });
    }
  }
}

TEST_F(MlwEncoder, KeepsStreamsWhoseCharacterChanges) {
  for (const int stretch : {7, 100, 5000}) {
    int reach = 0;
    int one_in = 1;
    round_trip(150000, [&](size_t position) {
      if (position % stretch == 0) {
        reach = (1 << uniform(0, 8)) - 1;
        one_in = 1 << (3 * uniform(0, 3));
      }
      return uniform(0, 3000) == 0 ? -255 : sparse(one_in, bell(reach));
    });
  }
}

TEST_F(MlwEncoder, ComesCloseToTheEntropy) {
  constexpr size_t kCount = 70000;  // More than two slices hold.
  EXPECT_LT(round_trip(kCount, [&](size_t) { return uniform(-255, 255); }), 9.01);
  EXPECT_LT(round_trip(kCount, [&](size_t) { return uniform(-127, 127); }), 8.01);
  EXPECT_LT(round_trip(kCount, [&](size_t) { return uniform(-8, 7); }), 4.01);
  EXPECT_LT(round_trip(kCount, [&](size_t) { return 70 * uniform(-2, 1) + 3; }), 2.01);
  EXPECT_LT(round_trip(kCount, [&](size_t) { return bell(15); }), 4.72 + 0.2);
  EXPECT_LT(round_trip(kCount, [&](size_t) { return sparse(10, uniform(1, 32)); }), 0.97 + 0.03);
  EXPECT_LT(round_trip(kCount, [](size_t) { return 0; }), 0.13);
  // A palette for each half.
  EXPECT_LT(round_trip(1 << 16, [&](size_t i) { return int(i >> 15) * 99 + uniform(1, 4); }), 2.01);
}

}  // namespace
}  // namespace tosac::ethosu
