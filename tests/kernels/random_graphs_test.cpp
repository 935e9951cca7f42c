#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/kernels/harness.h"
#include "tosa/printer.h"
#include "tosa/reference/interpreter.h"
#include "tosa/testing/random_graph.h"
#include "tosa/transforms/pipeline.h"

namespace tosac {
namespace {

// `./dev random-graphs` asks for more.
int graph_count() {
  const char* count = std::getenv("TOSAC_RANDOM_GRAPHS");
  return count != nullptr ? std::stoi(count) : 24;
}

class RandomGraphs : public testing::TestWithParam<int> {};

TEST_P(RandomGraphs, SameBitsHoweverTheyRun) {
  const int seed = GetParam();
  const auto [graph, inputs] = random_graph(seed);
  Graph optimised = graph;
  ASSERT_TRUE(optimise(optimised));
  ASSERT_EQ(interpret(optimised, inputs).value(), interpret(graph, inputs).value()) << print(graph);

  // Seeds take turns at the kernel paths, and at a GPU with Vulkan's least limits.
  const plan::DeviceCaps caps = seed % 3 == 0 ? plan::DeviceCaps{} : device_caps();
  plan::Options options = {.large_tiles = seed % 4 == 0};
  if (seed % 5 == 0) options.arithmetic = plan::Arithmetic::Dot4;
  for (const bool fuse : {true, false}) {
    options.fuse = fuse;
    expect_matches_reference(graph, inputs, options, caps);
    if (print(optimised) != print(graph))
      expect_matches_reference(optimised, inputs, options, caps);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomGraphs, testing::Range(0, graph_count()));

}  // namespace
}  // namespace tosac
