#include <gtest/gtest.h>

#include "tests/kernels/harness.h"
#include "tosa/printer.h"
#include "tosa/reference/interpreter.h"
#include "tosa/testing/random_graph.h"
#include "tosa/transforms/pipeline.h"

namespace tosac {
namespace {

class RandomGraphs : public testing::TestWithParam<int> {};

TEST_P(RandomGraphs, SameBitsHoweverTheyRun) {
  const int seed = GetParam();
  const auto [graph, inputs] = random_graph(seed);
  Graph optimised = graph;
  ASSERT_TRUE(optimise(optimised));
  ASSERT_EQ(interpret(optimised, inputs).value(), interpret(graph, inputs).value()) << print(graph);

  // Seeds take turns at the kernel paths, and at a GPU with Vulkan's least limits.
  const plan::DeviceCaps caps = seed % 5 == 0 ? plan::DeviceCaps{} : device_caps();
  plan::Options options = forced(kPaths[seed % std::size(kPaths)]);
  for (const bool fuse : {true, false}) {
    options.fuse = fuse;
    expect_matches_reference(graph, inputs, options, caps);
    if (print(optimised) != print(graph))
      expect_matches_reference(optimised, inputs, options, caps);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomGraphs, testing::Range(0, seed_count()));

}  // namespace
}  // namespace tosac
