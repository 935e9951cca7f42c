#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/kernels/harness.h"
#include "tosa/testing/parser.h"

namespace tosac {
namespace {

constexpr std::string_view kInt8Layers[] = {
    // Odd channel counts, batch, uneven padding, stride with dilation, and both zero points.
    R"(graph(%x: int8[2,7,11,5]) {
      %c = conv2d(%x, int8[7,3,3,5]{random 1}, int32[7]{random 2 -999 999}, -5, 3)
           pad=[2,0,1,3] stride=[2,2] dilation=[2,1]
      %r: int8 = rescale(%c, int32[7]{random 3 1000000000 2000000000}, int8[7]{random 4 38 40}, 0, 9)
           scale32=true per_channel=true
      %y = clamp(%r) min_val=-100 max_val=90
      return %y })",
    // Blocks of channels that overhang, and a one-element bias.
    R"(graph(%x: int8[1,3,9,8]) {
      %y = conv2d(%x, int8[21,1,1,8]{random 1}, 77, -128, 0)  return %y })",
    // Three channels, stored with no padding; then with a width that rules that out.
    R"(graph(%x: int8[1,3,16,4], %z: int8[1,2,5,4]) {
      %w = int8[3,1,3,4]{random 1}
      %a = conv2d(%x, %w, 0, 7, 0) pad=[0,0,1,1]
      %b = conv2d(%z, %w, 0, 0, 127) pad=[0,0,1,1]
      %p: int8 = rescale(%a, 1200000000, 39, 0, 0) scale32=true rounding_mode=double
      %q: int8 = rescale(%b, 20000, 25, 0, -3)
      return %p, %q })",
    // Padding wider than the kernel, and a kernel too wide to unroll.
    R"(graph(%x: int8[1,2,6,3]) {
      %y = conv2d(%x, int4[2,1,7,3]{random 1 -7 7}, 0, 100, 0) pad=[3,3,8,8]  return %y })",
    // Deep enough for steps of several words.
    R"(graph(%x: int8[1,3,5,32]) {
      %y = conv2d(%x, int8[6,2,1,32]{random 1}, 0, 3, -2) pad=[1,0,0,0]  return %y })",
    // One position: lanes take channels instead.
    R"(graph(%x: int8[1,1,1,1001]) {
      %y = conv2d(%x, int8[1001,1,1,1001]{random 1}, int32[1001]{random 2 -9 9}, 1, -128)  return %y })",
    R"(graph(%x: int8[1,3,4,5,2]) {
      %y = conv3d(%x, int8[5,2,3,2,2]{random 1}, 4, -7, 2) pad=[1,0,1,1,0,1] stride=[2,1,1]
      return %y })",
    R"(graph(%x: int8[2,6,7,6]) {
      %y = depthwise_conv2d(%x, int8[3,2,6,3]{random 1}, int32[18]{random 2 -99 99}, 11, -4)
           pad=[1,0,1,1] stride=[2,1] dilation=[1,2]
      return %y })",
    R"(graph(%x: int8[1,9,9,8]) {
      %c = depthwise_conv2d(%x, int8[7,7,8,1]{random 1}, 0, -128, 0) pad=[3,3,3,3]
      %y: int8 = rescale(%c, 1500000000, 41, 0, 0) scale32=true
      return %y })",
    // A stride longer than the kernel leaves phases with no taps.
    R"(graph(%x: int8[2,3,4,5]) {
      %y = transpose_conv2d(%x, int8[6,3,2,5]{random 1}, int32[6]{random 2 -99 99}, 9, -6)
           out_pad=[-1,2,1,-1] stride=[2,4]
      return %y })",
    R"(graph(%x: int8[3,5,6]) { %y = matmul(%x, int8[3,6,9]{random 1}, -3, 8)  return %y })",
    // Nothing constant: weights, bias and zero points all come at run time.
    R"(graph(%x: int8[1,4,5,3], %w: int8[5,2,2,3], %b: int8[5], %xz: int8[1], %wz: int8[1]) {
      %bias: int32 = cast(%b)
      %y = conv2d(%x, %w, %bias, %xz, %wz) pad=[1,0,0,1]
      %t = transpose_conv2d(%x, %w, %bias, %xz, %wz) stride=[3,1]
      return %y, %t })",
    R"(graph(%a: int8[2,9,12], %k: int8[2,7,12]) {
      %b = transpose(%k) perms=[0,2,1]
      %y = matmul(%a, %b, 5, -128)
      return %y })",
    // Views become coordinate maps in the loader, and the residual joins the epilogue.
    R"(graph(%x: int8[1,3,3,4], %skip: int8[1,6,6,8]) {
      %up = resize(%x, [4,2,4,2], [-1,-1], [1,1])
      %in = pad(%up, [0,0,1,1,1,1,0,0], 33)
      %c = conv2d(%in, int8[8,3,3,4]{random 1}, 0, 2, 0)
      %s: int32 = rescale(%skip, 1300000000, 22, -8, 0) scale32=true
      %sum = add(%c, %s)
      %y: int8 = rescale(%sum, 1100000000, 40, 0, 1) scale32=true
      return %y })",
};

TEST(Contraction, EveryArithmeticIsExact) {
  for (const auto* path :
       {"", "large-tiles", "gpu,dot4,large-tiles", "integer,split-sums", "matrix"}) {
    SCOPED_TRACE(path);
    for (const std::string_view layer : kInt8Layers) expect_matches_reference(layer, forced(path));
  }
}

TEST(Contraction, MatricesAreUsedWhenForced) {
  if (device_caps().matrix_shapes.int8.m == 0 && std::getenv("CI") == nullptr) {
    GTEST_SKIP() << "the test device has no cooperative matrices";
  }
  const Graph graph = parse(R"(graph(%a: int8[2,19,45], %b: int8[2,45,21], %h: fp16[1,9,11,7]) {
      %i = matmul(%a, %b, -128, 127)
      %f = conv2d(%h, fp16[13,3,3,7]{random 1}, 0.5, 0, 0) pad=[1,1,1,1]
      return %i, %f })");
  const plan::Plan plan = make_plan(graph, device_caps(), forced("matrix")).value();
  for (const plan::Dispatch& dispatch : plan.dispatches) {
    EXPECT_EQ(dispatch.schedule.starts_with("matrix"), dispatch.macs > 0) << print(plan);
  }
  expect_matches_reference(graph, full_range_inputs(graph), forced("matrix"));
}

TEST(Contraction, ExactOnASoftwareDriverWithoutRowLoads) {
  plan::DeviceCaps caps = device_caps();
  caps.row_loads = false;
  for (const std::string_view layer : kInt8Layers) expect_matches_reference(layer, {}, caps);
}

TEST(Contraction, ExactOnTheLeastThatVulkanGuarantees) {
  plan::DeviceCaps caps = plan::DeviceCaps{};
  caps.max_storage_buffers = 8;  // Run-time zero points need more than the guaranteed 4.
  for (const std::string_view layer : kInt8Layers) {
    expect_matches_reference(layer, {.large_tiles = true}, caps);
  }
}

TEST(Contraction, TheLargestProductsStayExactInFloat) {
  // A float holds the sum of 128 products with constant weights, and of 64 with run-time ones.
  const Graph graph = parse(R"(graph(%x: int8[1,3,3,1024], %w: int8[4,3,3,1024]) {
      %fixed = conv2d(%x, int8[4,3,3,1024]{random 1 -128 -127}, 0, 127, 127)
      %free = conv2d(%x, %w, 0, 127, 127)
      return %fixed, %free })");
  const Tensor weights = parse_tensor("int8[4,3,3,1024]{random 3 -128 -127}");
  for (const char* range : {"-128 -127", "125 127"}) {
    const Tensor inputs[] = {parse_tensor(fmt::format("int8[1,3,3,1024]{{random 2 {}}}", range)),
                             weights};
    expect_matches_reference(graph, inputs, forced("float,large-tiles"));
  }
}

TEST(Contraction, Fp16SumsLoseNothingUnderEitherAccumulator) {
  // Adding 1 at a time in fp16 would stop at 2,048.
  const Tensor ones = parse_tensor("fp16[1,1,1,4096]{1}");
  const Graph graph = parse(R"(graph(%x: fp16[1,1,1,4096]) {
      %narrow = conv2d(%x, fp16[1,1,1,4096]{1}, 0, 0, 0) acc_type=fp16
      %wide = conv2d(%x, fp16[1,1,1,4096]{1}, 0, 0, 0) acc_type=fp32
      return %narrow, %wide })");
  EXPECT_EQ(run_kernels(graph, {&ones, 1}), std::vector(2, parse_tensor("fp16[1,1,1,1]{4096}")));
}

TEST(Contraction, WideAndFloatTypes) {
  expect_matches_reference(R"(graph(%x: int16[1,4,5,3], %m: int16[2,3,700], %n: int16[2,700,2]) {
      %c = conv2d(%x, int8[5,3,3,3]{random 1}, int48[5]{random 2 -9e9 9e9}, 0, 4) pad=[1,1,1,1]
      %r: int16 = rescale(%c, 30000, 34, 0, 0)
      %p = matmul(%m, %n, 0, 0)
      return %c, %r, %p })");
  for (const std::string_view type : {"fp32", "fp16", "bf16", "fp8e4m3", "fp8e5m2"}) {
    expect_matches_reference(
        fmt::format(R"(graph(%x: {0}[1,4,5,3], %a: {0}[1,5,6], %b: {0}[1,6,3]) {{
        %c = conv2d(%x, {0}[5,2,3,3]{{random 1}}, 0.5, 0, 0) pad=[1,0,1,1]
        %d = depthwise_conv2d(%x, {0}[2,2,3,1]{{random 2}}, 0, 0, 0)
        %m = matmul(%a, %b, 0, 0)
        return %c, %d, %m }})",
                    type));
  }
}

}  // namespace
}  // namespace tosac
