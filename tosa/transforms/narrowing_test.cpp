#include "tosa/transforms/narrowing.h"

#include <gtest/gtest.h>

#include "tosa/printer.h"
#include "tosa/testing/parser.h"
#include "tosa/testing/samples.h"

namespace tosac {
namespace {

using enum Narrowing;

void expect_narrows(Narrowing mode, std::string_view before, std::string_view after) {
  Graph graph = parse(before);
  const auto warnings = narrow_to_fp16(graph, mode);
  ASSERT_TRUE(warnings) << warnings.error().text();
  EXPECT_EQ(*warnings, std::vector<std::string>{});
  EXPECT_EQ(print(graph), print(parse(after)));
}

TEST(Narrowing, EachModeSetsPortsAndAccumulators) {
  const auto conv = [](std::string_view type, std::string_view accumulator) {
    return fmt::format("conv2d(%x, {}[1,1,1,1]{{0.1}}, 2, 0, 0) acc_type={}", type, accumulator);
  };
  const auto graph = [&](std::string_view type, std::string_view accumulator) {
    return fmt::format("graph(%x: {}[1,?,2,1], %i: int32[1]) {{ %y = {}  return %y, %i }}", type,
                       conv(type, accumulator));
  };
  const std::string wide = graph("fp32", "fp32");
  expect_narrows(None, wide, wide);
  expect_narrows(Full, wide, graph("fp16", "fp16"));
  expect_narrows(Partial, wide, graph("fp16", "fp32"));
  expect_narrows(Full, graph("fp16", "fp32"), graph("fp16", "fp16"));
  expect_narrows(Full, graph("bf16", "fp32"), graph("bf16", "fp32"));
  expect_narrows(FullPreserveIo, wide,
                 "graph(%w: fp32[1,?,2,1], %i: int32[1]) { %x: fp16 = cast(%w)  %y = " +
                     conv("fp16", "fp16") + "  %z: fp32 = cast(%y)  return %z, %i }");
}

TEST(Narrowing, DropsCastsBetweenTheTwoWidths) {
  constexpr std::string_view kGraph = R"(graph(%x: fp32[2], %h: fp16[2]) {
      %a: fp16 = cast(%x)  %b: fp32 = cast(%h)  return %a, %b, %x })";
  expect_narrows(Full, kGraph, "graph(%x: fp16[2], %h: fp16[2]) { return %x, %h, %x }");
  expect_narrows(FullPreserveIo, kGraph, kGraph);
}

TEST(Narrowing, CastsAroundWhatHasNoNarrowForm) {
  expect_narrows(Full, "graph(%x: fp32[1,2,2]) { %r, %i = rfft2d(%x)  %y = abs(%r)  return %y }",
                 R"(graph(%x: fp16[1,2,2]) { %w: fp32 = cast(%x)  %r, %i = rfft2d(%w)
                    %n: fp16 = cast(%r)  %y = abs(%n)  return %y })");
  expect_narrows(Full, "graph(%x: bf16[2]) { %y: fp32 = cast(%x)  return %y }",
                 "graph(%x: bf16[2]) { %w: fp32 = cast(%x)  %y: fp16 = cast(%w)  return %y }");
}

TEST(Narrowing, GivesCustomItsOperandsUnrounded) {
  expect_narrows(FullPreserveIo,
                 R"(graph(%x: fp32[1]) { %y: fp32[1] = custom(%x, fp32[1]{0.1})
                    %z = add(%y, fp32[1]{0.1})  return %z })",
                 R"(graph(%x: fp32[1]) { %y: fp32[1] = custom(%x, fp32[1]{0.1})
                    %n: fp16 = cast(%y)  %s = add(%n, fp16[1]{0.1})  %z: fp32 = cast(%s)
                    return %z })");
}

TEST(Narrowing, WarnsOfAConstantThatOverflowsButNotOfABound) {
  Graph graph = parse(R"(graph(%x: fp32[3]) { %y = add(%x, fp32[3]{-inf,65519,65520})
                         %z = clamp(%y) min_val=0 max_val=1e30  return %z })");
  EXPECT_EQ(
      narrow_to_fp16(graph, Full).value(),
      std::vector<std::string>{"a constant of ADD 'y' holds 65520, which is infinite in fp16"});
  EXPECT_EQ(print(graph), print(parse(R"(graph(%x: fp16[3]) { %y = add(%x, fp16[3]{-inf,65504,inf})
                                         %z = clamp(%y) min_val=0 max_val=inf  return %z })")));
}

TEST(Narrowing, LeavesEveryOperatorValidAndNoFp32Port) {
  for (const OpInfo& row : all_ops()) {
    if (row.signatures.empty()) continue;
    for (const Graph& sample : sample_graphs(row)) {
      for (const Narrowing mode : {Full, Partial, FullPreserveIo}) {
        Graph graph = sample;
        ASSERT_TRUE(narrow_to_fp16(graph, mode)) << print(sample);
        const DType before = sample.type(sample.outputs[0].value).dtype;
        const bool narrows = before == DType::Fp32 && mode != FullPreserveIo;
        EXPECT_EQ(graph.type(graph.outputs[0].value).dtype, narrows ? DType::Fp16 : before);
      }
    }
  }
}

}  // namespace
}  // namespace tosac
