#include "runtime/cache/plan_codec.h"

#include <gtest/gtest.h>

#include <set>

#include "tosa/testing/parser.h"

namespace tosac::runtime {
namespace {

Graph convolution(int seed = 1, std::string_view attributes = "") {
  return parse(fmt::format(
      "graph(%x: int8[1,3,3,4]) {{ %y = conv2d(%x, int8[4,1,1,4]{{random {}}}, 0, 0, 0) {} "
      "return %y }}",
      seed, attributes));
}

TEST(PlanCodec, ReadsBackAWholePlanAndNoPartOfOne) {
  const plan::Plan plan = plan::make_plan(convolution(), {}).value();
  const std::string bytes = encode_plan(plan);
  const plan::Plan read = decode_plan(bytes_of(bytes)).value();
  EXPECT_EQ(read.shaders, plan.shaders);
  EXPECT_EQ(read.constants, plan.constants);
  EXPECT_EQ(print(read), print(plan));
  EXPECT_EQ(encode_plan(read), bytes);
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(decode_plan(bytes_of(bytes).first(size))) << size;
  }
  EXPECT_FALSE(decode_plan(bytes_of(bytes + '\0')));
}

TEST(PlanCodec, RequestsDifferWithAnyArgument) {
  std::set<std::string> seen;
  const auto is_new = [&](const Graph& graph, const plan::DeviceCaps& caps = {},
                          const plan::Options& options = {}) {
    std::string bytes;
    encode_request(graph, caps, options, bytes);
    return seen.insert(bytes).second;
  };
  Graph graph = convolution();
  EXPECT_TRUE(is_new(graph));
  EXPECT_FALSE(is_new(convolution()));
  EXPECT_TRUE(is_new(convolution(2)));
  EXPECT_TRUE(is_new(convolution(1, "stride=[2,2]")));
  EXPECT_TRUE(is_new(graph, {.matrix_shapes = {.int8 = {8, 8, 8}}}));
  EXPECT_TRUE(is_new(graph, {}, {.arithmetic = plan::Arithmetic::Dot4}));
  EXPECT_TRUE(is_new(graph, {}, {.tuned = {{"layer", "schedule"}}}));
  graph.nodes[0].origin = "model.py:1";
  EXPECT_TRUE(is_new(graph));
}

}  // namespace
}  // namespace tosac::runtime
