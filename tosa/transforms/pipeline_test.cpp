#include "tosa/transforms/pipeline.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "tosa/printer.h"
#include "tosa/reference/interpreter.h"
#include "tosa/testing/parser.h"
#include "tosa/testing/random_graph.h"
#include "tosa/verifier.h"

namespace tosac {
namespace {

TEST(Pipeline, KeepsEveryBitOfRandomGraphs) {
  std::map<std::string_view, int> changes;
  const PassOptions options = {.print_after = {"all"},
                               .print = [&](auto pass, const Graph&) { ++changes[pass]; }};
  std::set<Op> ops;
  std::set<int> ranks;
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    const auto [graph, inputs] = random_graph(seed);
    ASSERT_TRUE(verify(graph)) << seed;
    for (const Node& node : graph.nodes) {
      ops.insert(node.op);
      ranks.insert(graph.type(node.results[0]).rank());
    }
    const auto expected = interpret(graph, inputs);
    ASSERT_TRUE(expected) << seed << ": " << expected.error().text();
    Graph optimised = graph;
    const Result<> done = optimise(optimised, options);
    ASSERT_TRUE(done) << seed << ": " << done.error().text();
    const auto actual = interpret(optimised, inputs);
    ASSERT_TRUE(actual && *actual == *expected) << seed << print(graph) << print(optimised);
  }
  // The generator reaches every integer operator, rank and pass.
  for (const OpInfo& row : all_ops()) {
    const bool integral = !row.signatures.empty() && !is_float(row.signatures[0].in);
    EXPECT_EQ(ops.contains(row.op), integral) << row.name;
  }
  EXPECT_EQ(ranks.size(), kMaxRank + 1);
  const std::vector<std::string_view> passes = pass_names();
  for (const std::string_view pass : std::span(passes).subspan(2)) {
    EXPECT_GE(changes[pass], 20) << pass;
  }
}

TEST(Pipeline, SkipsAndPrintsByName) {
  const Graph original = parse(R"(graph(%x: int32[2]) {
      %a = identity(%x)  %b = abs(%a)  %dead = clz(%x)  return %b })");
  std::vector<std::string> printed;
  PassOptions options = {.skip = {"all"},
                         .print_after = {"remove-identities", "remove-dead-code"},
                         .print = [&](auto pass, const Graph& graph) {
                           printed.push_back(fmt::format("{} {}", pass, graph.nodes.size()));
                         }};
  Graph graph = original;
  ASSERT_TRUE(legalise(graph, options) && optimise(graph, options));
  options.skip = {"merge-casts"};
  ASSERT_TRUE(optimise(graph, options));
  EXPECT_EQ(printed, (std::vector<std::string>{"remove-identities 2", "remove-dead-code 1"}));

  EXPECT_EQ(optimise(graph, {.skip = {"fold"}}).error().code, Code::Usage);
  EXPECT_TRUE(legalise(graph, {.print_after = {"x"}}).error().message.contains("fold-constants"));
}

TEST(Pipeline, KeepsPortsNamesAndOrigins) {
  Graph graph = parse(R"(graph(%unused: int8[1], %x: int32[2,3]) {
      %a = transpose(%x) perms=[1,0]  %b = abs(%a)  %c = transpose(%b) perms=[1,0]
      return %c, %c })");
  graph.nodes[1].origin = "model.py:7";
  ASSERT_TRUE(optimise(graph));
  ASSERT_EQ(graph.nodes.size(), 1);
  EXPECT_EQ(NodeView(graph, graph.nodes[0]).describe(), "ABS 'b' at model.py:7");
  EXPECT_EQ(graph.inputs.at(0).name, "unused");
  EXPECT_EQ(graph.outputs.at(1).name, "output_1");
}

TEST(Pipeline, ReportsAnIllegalZeroPointThatFoldingReveals) {
  Graph graph = parse(R"(graph(%x: int16[1]) {
      %z = reshape(int16[]{4}, [1])  %y = negate(%x, %z, 0)  return %y })");
  EXPECT_TRUE(optimise(graph).error().text().contains("input1_zp is 4"));
}

TEST(Pipeline, CopesWithALongChain) {
  Graph graph;
  ValueId value = graph.add_input({DType::Int8, {2, 3}}, "x");
  const ValueId perms = graph.add_constant(ints_attribute({1, 0}));
  for (int i = 0; i < 50000; ++i) {
    value = append_node(graph, Op::Transpose, {perms, value}, DType::Int8)->front();
    value = append_node(graph, Op::BitwiseNot, {value}, DType::Int8)->front();
  }
  graph.outputs.push_back({"y", value});
  ASSERT_TRUE(legalise(graph) && optimise(graph));
  EXPECT_EQ(graph.nodes.size(), 50000);
  const std::vector<Tensor> input = {parse_tensor("int8[2,3]{1,2,3,4,5,6}")};
  EXPECT_EQ(interpret(graph, input).value(), input);
}

}  // namespace
}  // namespace tosac
