#include "analysis/macs.h"

#include <gtest/gtest.h>

#include "tosa/testing/parser.h"

namespace tosac {
namespace {

int64_t macs(std::string_view input, std::string_view call) {
  return count_macs(parse(fmt::format("graph(%x: {}) {{ %y = {} return %y }}", input, call)));
}

TEST(CountMacs, CountsEachKindOfContraction) {
  EXPECT_EQ(macs("int8[1,6,6,3]", "conv2d(%x, int8[5,2,2,3]{random 1}, 0, 0, 0) stride=[2,2]"),
            3 * 3 * 5 * 2 * 2 * 3);
  EXPECT_EQ(macs("int8[1,6,6,3]", "depthwise_conv2d(%x, int8[3,3,3,2]{random 1}, 0, 0, 0)"),
            4 * 4 * 6 * 3 * 3);
  EXPECT_EQ(
      macs("int8[1,6,6,3]", "transpose_conv2d(%x, int8[5,2,2,3]{random 1}, 0, 0, 0) stride=[2,2]"),
      6 * 6 * 5 * 2 * 2 * 3);
  EXPECT_EQ(macs("int8[2,3,4]", "matmul(%x, int8[2,4,5]{random 1}, 0, 0)"), 2 * 3 * 5 * 4);
  EXPECT_EQ(macs("int32[4]", "add(%x, %x)"), 0);
}

}  // namespace
}  // namespace tosac
