#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "tests/kernels/harness.h"
#include "tosa/testing/parser.h"

namespace tosac {
namespace {

TEST(Rescale, EveryShiftAndRounding) {
  // A channel per shift, with values that the specification allows at the smallest of each run.
  for (const auto& [first, last] : {std::pair(2, 62), {9, 40}, {32, 40}, {33, 62}}) {
    const int count = last - first + 1;
    std::string shifts;
    for (int shift = first; shift <= last; ++shift) shifts += fmt::format("{},", shift);
    const double reach = std::ldexp(1, std::min(first, 32) - 1);
    for (const std::string_view rounding : {"single", "double"}) {
      const Graph graph = parse(fmt::format(R"(graph(%x: int32[64,{0}]) {{
          %y: int32 = rescale(%x, int32[{0}]{{random 1 0 2147483647}}, int8[{0}]{{{1}}}, 0, 0)
               scale32=true per_channel=true rounding_mode={2}
          return %y }})",
                                            count, shifts, rounding));
      const Tensor input =
          parse_tensor(fmt::format("int32[64,{}]{{random 2 {} {}}}", count, -reach, reach - 1));
      expect_matches_reference(graph, {&input, 1});
    }
  }
}

TEST(Rescale, TiesZeroMultipliersAndUnsignedSides) {
  expect_matches_reference(R"(graph(%x: int8[999], %w: int16[99]) {
      %ties: int8 = rescale(%x, 1073741824, 31, 0, 0) scale32=true
      %zero: int8 = rescale(%x, 0, 20, 0, 5) scale32=true
      %up: int32 = rescale(%x, 1234567890, 11, -128, 0) scale32=true rounding_mode=double
      %from: int16 = rescale(%x, 16384, 12, -1, 0) input_unsigned=true
      %to: int8 = rescale(%x, 20000, 14, 3, -1) output_unsigned=true
      %wide: int16 = rescale(%w, 20000, 14, -32768, 0) input_unsigned=true
      return %ties, %zero, %up, %from, %to, %wide })");
}

TEST(Resize, BothModesWithNegativeOffsetsAndDownscaling) {
  expect_matches_reference(R"(graph(%x: int8[2,5,7,3], %w: int16[1,3,3,2], %f: fp32[1,3,3,2]) {
      %a: int32 = resize(%x, [4,2,4,2], [-1,-1], [1,1]) mode=bilinear
      %b = resize(%x, [3,2,1,3], [-3,0], [1,0])
      %c: int32 = resize(%x, [2048,1024,5,7], [0,2], [0,0]) mode=bilinear
      %d: int48 = resize(%w, [2048,512,2048,1024], [0,0], [0,0]) mode=bilinear
      %e = resize(%f, [6,2,3,1], [-2,0], [2,0]) mode=bilinear
      return %a, %b, %c, %d, %e })");
}

TEST(Elementwise, IntegerCorners) {
  const Graph graph = parse(R"(graph(%x: int32[6,1], %n: int32[1,4], %b: int8[4]) {
      %left = logical_left_shift(%x, %n)
      %right = logical_right_shift(%x, %n)
      %round = arithmetic_right_shift(%x, %n) round=true
      %zeros = clz(%x)
      %ratio = intdiv(%x, int32[1,3]{7,-7,2147483647})
      %product = mul(%x, %x, 32)
      %low: int8 = cast(%x)
      %half: bf16 = cast(%x)
      %minus = negate(%b, 0, 0)
      %narrow = logical_right_shift(%b, int8[4]{0,7,1,3})
      return %left, %right, %round, %zeros, %ratio, %product, %low, %half, %minus, %narrow })");
  const Tensor inputs[] = {parse_tensor("int32[6,1]{0,-1,129,-2147483648,2147483647,-1000}"),
                           parse_tensor("int32[1,4]{0,1,8,31}"),
                           parse_tensor("int8[4]{-128,-1,127,0}")};
  expect_matches_reference(graph, inputs);
}

TEST(Elementwise, TablesAtBothEnds) {
  const Graph graph = parse(R"(graph(%x: int8[3], %w: int16[4]) {
      %a = table(%x, int8[256]{random 1})
      %b = table(%w, int16[513]{random 2 -16000 16000})
      return %a, %b })");
  const Tensor inputs[] = {parse_tensor("int8[3]{-128,0,127}"),
                           parse_tensor("int16[4]{-32768,-1,200,32767}")};
  expect_matches_reference(graph, inputs);
}

TEST(Elementwise, FloatSpecialValues) {
  const Tensor input = parse_tensor(
      "fp32[16]{nan,inf,-inf,0,-0,0.5,-2.5,1.5,0.1,-0.9,3.7,20,-100,65520,3e9,-1e-30}");
  for (const std::string_view op :
       {"exp(%x)", "log(%x)", "erf(%x)", "tanh(%x)", "sigmoid(%x)", "rsqrt(%x)", "reciprocal(%x)",
        "ceil(%x)", "abs(%x)", "sub(%x, %x)", "maximum(%x, fp32[1]{1}) nan_mode=ignore",
        "minimum(fp32[1]{1}, %x)", "clamp(%x) min_val=-inf max_val=2 nan_mode=ignore",
        "greater_equal(%x, %x)", "reduce_max(%x) nan_mode=ignore", "argmax(%x)"}) {
    expect_matches_reference(parse(fmt::format("graph(%x: fp32[16]) {{ %y = {} return %y }}", op)),
                             {&input, 1});
  }
}

TEST(Elementwise, ErfOfTheSmallestNormalNumber) {
  const Tensor input = parse_tensor("fp32[1]{1.17549436e-38}");
  const Graph graph = parse("graph(%x: fp32[1]) { %y = erf(%x) return %y }");
  EXPECT_FLOAT_EQ(run_kernels(graph, {&input, 1}).at(0).real(0), std::erf(input.real(0)));
}

TEST(Elementwise, SubnormalsMoveExactlyAndMayFlushInArithmetic) {
  const Tensor input = parse_tensor("fp32[2]{1e-40,-1e-45}");
  const Graph graph = parse(R"(graph(%x: fp32[2]) {
      %moved = reverse(%x)  %sum = add(%x, %x)  return %moved, %sum })");
  const std::vector<Tensor> outputs = run_kernels(graph, {&input, 1});
  EXPECT_EQ(outputs.at(0), parse_tensor("fp32[2]{-1e-45,1e-40}"));
  EXPECT_TRUE(outputs.at(1).real(0) == 0 || outputs.at(1).real(0) == 2 * input.real(0));
}

TEST(Elementwise, AnyByteButZeroIsTrue) {
  const Tensor input = parse_tensor("bool[4]{0,1,-1,2}");
  const Graph graph = parse("graph(%x: bool[4]) { %y = logical_not(%x) return %y }");
  EXPECT_EQ(run_kernels(graph, {&input, 1}).at(0), parse_tensor("bool[4]{1,0,0,0}"));
}

TEST(Cast, NarrowFloatsRoundToNearestEven) {
  for (const DType type : {DType::Fp16, DType::Bf16, DType::Fp8E4M3, DType::Fp8E5M2}) {
    // Each value of the type, the midpoint after it, and both neighbours of that midpoint.
    std::vector<int64_t> codes(int64_t{1} << info(type).bits);
    std::iota(codes.begin(), codes.end(), 0);
    const std::vector<double> exact = integer_tensor({type, {std::ssize(codes)}}, codes).reals();
    std::vector<double> values;
    for (size_t i = 0; i + 1 < exact.size(); ++i) {
      const auto middle = static_cast<float>((exact[i] + exact[i + 1]) / 2);
      values.insert(values.end(),
                    {exact[i], middle, std::nextafter(middle, 0.0F), std::nextafter(middle, 1e9F)});
    }
    const Tensor input = real_tensor({DType::Fp32, {std::ssize(values)}}, values);
    const Graph graph =
        parse(fmt::format("graph(%x: {}) {{ %y: {} = cast(%x) return %y }}", input.type, type));
    EXPECT_EQ(run_kernels(graph, {&input, 1}).at(0),
              real_tensor({type, input.type.shape}, input.reals()))
        << info(type).name;
  }
}

TEST(Reduction, PoolsLeavePaddingOut) {
  expect_matches_reference(R"(graph(%x: int8[2,7,8,5], %f: fp16[1,6,6,3]) {
      %negative = clamp(%x) min_val=-128 max_val=-1
      %a = max_pool2d(%negative) kernel=[3,2] stride=[2,2] pad=[1,1,1,1]
      %b = avg_pool2d(%x, -9, 17) kernel=[3,3] stride=[2,1] pad=[2,2,1,0]
      %c = avg_pool2d(%x, 0, 0) kernel=[7,5] pad=[0,0,4,4]
      %d = avg_pool2d(%f, 0, 0) kernel=[5,5] pad=[1,1,2,2]
      return %a, %b, %c, %d })");
}

TEST(Reduction, ArgmaxTakesTheFirstOfEqualValues) {
  expect_matches_reference(R"(graph(%x: int8[5,40,3]) {
      %flat = clamp(%x) min_val=-128 max_val=20
      %a = argmax(%flat) axis=1
      %b = argmax(%flat) axis=2
      return %a, %b })");
}

TEST(Reduction, LanesThatShareOneGiveTheSameResult) {
  // Few distinct values, so that ARGMAX meets ties between lanes.
  constexpr std::string_view kGraph = R"(graph(%x: int8[3,13,37,5], %f: fp32[2,301]) {
      %few = clamp(%x) min_val=-128 max_val=-100
      %first = argmax(%few) axis=2
      %most = reduce_max(%x) axis=1
      %mean = avg_pool2d(%x, 3, -2) kernel=[13,30] pad=[1,0,0,2] stride=[1,3]
      %sum = reduce_sum(%f) axis=1
      %whole = ceil(%f)
      %best = argmax(%whole) axis=1
      return %first, %most, %mean, %sum, %best })";
  for (const auto* path : {"", "split-sums", "gpu,split-sums"}) {
    expect_matches_reference(kGraph, forced(path));
  }
}

TEST(Reduction, SharedArgmaxFindsTheFirstNan) {
  const Graph graph = parse(R"(graph(%x: fp32[3,9]) {
      %a = argmax(%x) axis=1 nan_mode=propagate
      %b = argmax(%x) axis=1 nan_mode=ignore
      return %a, %b })");
  const Tensor input = parse_tensor(
      "fp32[3,9]{1,2,9,nan,9,nan,0,0,nan, nan,nan,nan,nan,nan,-inf,nan,-inf,nan, "
      "-inf,-inf,-0.0,0,-inf,0,-1,-0.0,0}");
  for (const auto* path : {"split-sums", "gpu,split-sums"}) {
    expect_matches_reference(graph, {&input, 1}, forced(path));
  }
}

TEST(Views, ComposeOnOddSizes) {
  expect_matches_reference(R"(graph(%x: int8[3,5,7], %b: bool[2,3]) {
      %t = transpose(%x) perms=[2,0,1]
      %r = reshape(%t, [5,1,21])
      %s = slice(%r, [1,0,3], [3,1,13])
      %p = pad(%s, [0,1,2,0,1,1], -7)
      %v = reverse(%p) axis=2
      %m = tile(%v, [2,1,3])
      %c = concat(%m, %m, %m) axis=2
      %bits = concat(%b, %b) axis=1
      return %c, %s, %bits })");
}

TEST(Fft, MatchesTheDirectSum) {
  expect_matches_reference(R"(graph(%re: fp32[2,4,8], %im: fp32[2,4,8]) {
      %a, %b = fft2d(%re, %im)
      %c, %d = fft2d(%re, %im) inverse=true
      %e, %f = rfft2d(%re)
      return %a, %b, %c, %d, %e, %f })");
}

TEST(Fft, TheLongestAxis) {
  const Graph graph = parse("graph(%x: fp32[1,1,8192]) { %re, %im = rfft2d(%x) return %re, %im }");
  // Small inputs keep the sums near 1, where the harness's tolerance applies.
  const Tensor input = parse_tensor("fp32[1,1,8192]{random 1 -0.02 0.02}");
  expect_matches_reference(graph, {&input, 1});
}

TEST(Ports, InputsConstantsAndRepeatsAsOutputs) {
  expect_matches_reference(R"(graph(%x: int8[3], %unused: int32[2], %s: int32[]) {
      %y = bitwise_not(%x)
      %t = bitwise_not(%s)
      return %x, int48[3]{-1,5e12,0}, %y, %y, %t })");
}

}  // namespace
}  // namespace tosac
