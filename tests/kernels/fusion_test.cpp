#include <gtest/gtest.h>

#include "tests/kernels/harness.h"
#include "tosa/testing/parser.h"

namespace tosac {
namespace {

size_t dispatches(std::string_view graph, std::string_view path = "") {
  return make_plan(parse(graph), device_caps(), forced(path))->dispatches.size();
}

TEST(Concat, ProducersWriteInPlace) {
  // The skip connection has another reader, and the second join holds the first.
  constexpr std::string_view kGraph = R"(graph(%x: int8[2,5,9,4]) {
      %a = conv2d(%x, int8[8,3,3,4]{random 1}, 0, 3, 0) pad=[1,1,1,1]
      %skip: int8 = rescale(%a, 1200000000, 39, 0, 0) scale32=true
      %pooled = max_pool2d(%skip) kernel=[2,2] pad=[1,0,1,0]
      %inner = concat(%pooled, %skip) axis=3
      %b = conv2d(%inner, int8[20,1,1,16]{random 2}, 0, 0, 0)
      %more: int8 = rescale(%b, 1200000000, 39, 0, 0) scale32=true
      %outer = concat(%inner, %more) axis=3
      return %outer })";
  EXPECT_EQ(dispatches(kGraph), 3U);
  EXPECT_TRUE(make_plan(parse(kGraph), device_caps())->scratch_bytes.empty());
  for (const auto* path : {"", "gpu", "matrix", "descriptors,large-tiles"}) {
    expect_matches_reference(kGraph, forced(path));
  }
}

TEST(Concat, ATileThatCrossesARowStaysInItsOwnPart) {
  // A 1x1 convolution takes its positions as one row, whatever lies between them in memory.
  for (const int axis : {1, 2}) {
    for (const int channels : {1, 4}) {
      for (const auto* path : {"large-tiles", "gpu,large-tiles"}) {
        expect_matches_reference(fmt::format(R"(graph(%x: int8[2,32,3,8], %z: int8[2,32,3,8]) {{
            %a = conv2d(%x, int8[{0},1,1,8]{{random 1}}, 0, 0, 0)
            %b = conv2d(%z, int8[{0},1,1,8]{{random 2}}, 0, 0, 0)
            %y = concat(%a, %b) axis={1}
            return %y }})",
                                             channels, axis),
                                 forced(path));
      }
    }
  }
}

TEST(Concat, WhatCannotBeInPlaceIsCopied) {
  // An input, a constant, an output, a value given twice and one that two joins want.
  for (const int axis : {0, 1, 2}) {
    for (const auto* path : {"large-tiles", "gpu,large-tiles"}) {
      expect_matches_reference(fmt::format(R"(graph(%x: fp16[3,5,6]) {{
          %a = abs(%x)
          %b = negate(%x, 0, 0)
          %c = ceil(%x)
          %one = concat(%a, %x, %b, %a, %c, fp16[3,5,6]{{random 1}}) axis={}
          %two = concat(%b, %c) axis=1
          return %one, %two, %c }})",
                                           axis),
                               forced(path));
    }
  }
}

TEST(Siblings, ShareOneKernelWithTheirOwnEpilogues) {
  constexpr std::string_view kGraph = R"(graph(%x: int8[1,6,20,16]) {
      %up = reverse(%x) axis=1
      %a = conv2d(%up, int8[4,3,3,16]{random 1}, 5, -128, 0) pad=[1,1,1,1]
      %a8: int8 = rescale(%a, 1200000000, 41, 0, 0) scale32=true
      %at = table(%a8, int8[256]{random 4})
      %b = conv2d(%up, int8[4,3,3,16]{random 2}, -9, -128, 0) pad=[1,1,1,1]
      %b8: int8 = rescale(%b, 1500000000, 42, 0, 3) scale32=true
      %c = conv2d(%up, int8[4,3,3,16]{random 3}, 0, -128, 7) pad=[1,1,1,1]
      %c8: int8 = rescale(%c, 1100000000, 41, 0, -5) scale32=true
      return %at, %b8, %c8 })";
  for (const auto* path : {"", "gpu,dot4"}) {
    EXPECT_EQ(dispatches(kGraph, path), 1U) << path;
    expect_matches_reference(kGraph, forced(path));
  }
}

TEST(Siblings, OneThatNeedsTheOtherStaysApart) {
  constexpr std::string_view kGraph = R"(graph(%x: fp32[1,4,9,8]) {
      %a = conv2d(%x, fp32[4,1,1,8]{random 1}, 0, 0, 0)
      %b = conv2d(%x, fp32[4,1,1,8]{random 2}, 0, 0, 0)
      %sum = add(%a, %b)
      return %a, %sum })";
  EXPECT_EQ(dispatches(kGraph), 2U);
  expect_matches_reference(kGraph);
}

TEST(Epilogue, ReachesThroughAReshapeThatKeepsRows) {
  // Tiles overhang the odd width, into what the RESHAPE makes the next row.
  constexpr std::string_view kGraph = R"(graph(%x: int8[2,5,3,4], %narrow: int16[3,10,6]) {
      %c = conv2d(%x, int8[6,3,3,4]{random 1}, 0, 3, 0) pad=[1,1,1,1]
      %rows = reshape(%c, [3,10,6])
      %skip: int32 = cast(%narrow)
      %most = maximum(%rows, %skip)
      return %most })";
  for (const auto* path : {"", "large-tiles", "gpu,large-tiles", "matrix"}) {
    EXPECT_EQ(dispatches(kGraph, path), 1U);
    expect_matches_reference(kGraph, forced(path));
  }
}

TEST(SharedShader, EachLayerKeepsItsOwnQuantisation) {
  constexpr std::string_view kGraph = R"(graph(%x: int8[1,8,8,4]) {
      %a = conv2d(%x, int8[4,3,3,4]{random 1}, int32[4]{1,2,3,4}, -7, 0) pad=[1,1,1,1]
      %a8: int8 = rescale(%a, 1234567891, 40, 0, 9) scale32=true
      %b = conv2d(%a8, int8[4,3,3,4]{random 2}, int32[4]{4,3,2,1}, 9, 0) pad=[1,1,1,1]
      %b8: int8 = rescale(%b, 1987654321, 39, 0, -3) scale32=true
      return %b8 })";
  for (const auto* path : {"", "gpu"}) {
    EXPECT_EQ(make_plan(parse(kGraph), device_caps(), forced(path))->shaders.size(), 1U);
    expect_matches_reference(kGraph, forced(path));
  }
}

TEST(Resize, RepeatedTapsAreSummedAtTheirExtremes) {
  const Graph graph = parse(R"(graph(%x: int8[1,3,9,64]) {
      %up = resize(%x, [8,2,8,2], [-3,-3], [3,3])
      %y = conv2d(%up, int8[4,5,5,64]{-128}, 0, 127, 127) pad=[2,2,2,2]
      return %y })");
  const Tensor input = parse_tensor("int8[1,3,9,64]{random 1 -128 -127}");
  // A GPU would otherwise keep int8 weights, for its packed dot products.
  const plan::Options options = forced("float,large-tiles");
  EXPECT_TRUE(
      make_plan(graph, device_caps(), options)->dispatches.at(0).layer.contains("int16 weights"));
  expect_matches_reference(graph, {&input, 1}, options);
}

}  // namespace
}  // namespace tosac
