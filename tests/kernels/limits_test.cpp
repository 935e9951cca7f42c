#include <gtest/gtest.h>

#include "tests/kernels/harness.h"
#include "tosa/testing/parser.h"

namespace tosac {
namespace {

constexpr std::string_view kUpscaler = R"(graph(%x: int8[1,48,20,3]) {
    %wide: int32 = resize(%x, [4,2,4,2], [-1,-1], [1,1]) mode=bilinear
    %up: int8 = rescale(%wide, 1073741824, 34, 0, 0) scale32=true
    %a = conv2d(%up, int8[16,3,3,3]{random 1}, 0, -128, 0) pad=[1,1,1,1]
    %b: int8 = rescale(%a, 1500000000, 40, 0, 0) scale32=true
    %c = conv2d(%b, int8[3,3,3,16]{random 2}, 0, 0, 0) pad=[1,1,1,1]
    %y: int8 = rescale(%c, 1500000000, 41, 0, 0) scale32=true
    return %y })";

TEST(Limits, DispatchesFoldIntoRows) {
  plan::DeviceCaps caps = device_caps();
  caps.max_workgroup_count = 7;
  expect_matches_reference(kUpscaler, {}, caps);
}

TEST(Limits, TensorsPastTheBufferRangeAreDoneInPieces) {
  plan::DeviceCaps caps = device_caps();
  caps.buffer_addresses = false;
  caps.max_buffer_range_bytes = 40000;
  caps.max_allocation_bytes = 65536;
  EXPECT_GT(make_plan(parse(kUpscaler), caps)->dispatches.size(), 3U);
  expect_matches_reference(kUpscaler, {}, caps);
}

TEST(Limits, ABatchPastTheBufferRangeIsDoneInPieces) {
  plan::DeviceCaps caps = device_caps();
  caps.buffer_addresses = false;
  caps.max_buffer_range_bytes = 40000;
  std::string batched(kUpscaler);
  batched.replace(batched.find("[1,48"), 2, "[3");
  for (const auto* path : {"", "gpu"}) expect_matches_reference(batched, forced(path), caps);
}

TEST(Limits, AddressesReachWhatNoPiecesCan) {
  constexpr std::string_view kGraph =
      "graph(%x: int32[300,200]) { %y = reduce_max(%x) axis=0 return %y }";
  plan::DeviceCaps caps = device_caps();
  caps.max_buffer_range_bytes = 40000;
  EXPECT_EQ(make_plan(parse(kGraph), caps, forced("descriptors")).error().code, Code::Unsupported);
  expect_matches_reference(kGraph, forced("gpu"), caps);
}

TEST(Limits, SixtyFourInputsWithFourBindings) {
  std::string inputs;
  std::string names;
  for (int i = 0; i < 64; ++i) {
    inputs += fmt::format("%x{}: int8[2,3],", i);
    names += fmt::format("%x{},", i);
  }
  expect_matches_reference(
      fmt::format("graph({}) {{ %y = concat({}) axis=1 return %y }}", inputs, names), {},
      plan::DeviceCaps{});
}

TEST(Limits, EqualCodeWithAnUnusedBinding) {
  expect_matches_reference(R"(graph(%x: int8[4], %other: int8[4]) {
      %a = select(bool[1]{1}, %x, %other)
      %b = identity(%x)
      return %a, %b })",
                           {}, plan::DeviceCaps{});
}

// Some drivers end any loop after 65,535 trips.
TEST(Limits, LongLoops) {
  expect_matches_reference(
      R"(graph(%x: int8[1,300,300,1], %v: int16[1,1,70001], %u: int8[1,1,300000]) {
      %mean = avg_pool2d(%x, -128, -128) kernel=[300,300]
      %wide: int32 = cast(%v)
      %sum = reduce_sum(%wide) axis=2
      %last = pad(%v, [0,0,0,0,0,1], 32767)
      %best = argmax(%last) axis=2
      %dot = matmul(%u, int8[1,300000,2]{random 1 -3 3}, 0, 0)
      return %mean, %sum, %best, %dot })");
}

TEST(Limits, CoordinatesFarOutsideAStridedView) {
  expect_matches_reference(R"(graph(%x: int8[2,100001], %z: int8[60000,3]) {
      %s = slice(%x, [0,0], [2,3])
      %padded = pad(%s, [60000,0,0,0], 7)
      %joined = concat(%z, %s) axis=0
      return %padded, %joined })");
}

TEST(Limits, TheLargestKernelStridePadAndScaleOfLevel8k) {
  expect_matches_reference(R"(graph(%x: int8[1,1,8193,1], %s: int8[1,2,2,1]) {
      %c = conv2d(%x, int8[1,1,8192,1]{random 1}, 0, 5, 0) pad=[0,0,8192,8191] stride=[1,8192]
      %p = avg_pool2d(%x, 0, 0) kernel=[1,8192] pad=[0,0,8191,0] stride=[1,8192]
      %r: int32 = resize(%s, [256,1,256,1], [0,0], [0,0]) mode=bilinear
      return %c, %p, %r })");
}

TEST(Limits, WildIndicesStayInsideTheirTensors) {
  const Graph graph = parse(R"(graph(%i: int32[1,3]) {
      %v = int8[1,2,1]{5,6}
      %g = gather(%v, %i)
      %s = scatter(%v, %i, int8[1,3,1]{7,8,9})
      return %g, %s })");
  const Tensor indices = parse_tensor("int32[1,3]{-2147483648,1,2147483647}");
  const std::vector<Tensor> outputs = run_kernels(graph, {&indices, 1});
  EXPECT_EQ(outputs.at(0), parse_tensor("int8[1,3,1]{5,6,6}"));
  EXPECT_EQ(outputs.at(1), parse_tensor("int8[1,2,1]{5,8}"));
}

}  // namespace
}  // namespace tosac
