#include "analysis/accuracy.h"

#include <gtest/gtest.h>

#include <limits>

#include "analysis/error_bounds.h"
#include "tosa/testing/parser.h"

namespace tosac {
namespace {

// One operator on constants, a result at the edge of its bound, and one just past it.
struct Case {
  const char* operation;
  const char* passes;
  const char* fails;
};

// clang-format off
constexpr Case kCases[] = {
    {"add(int32[1]{1}, 2)", "int32[1]{3}", "int32[1]{4}"},
    {"add(fp16[1]{2048}, 1)", "fp16[1]{2050}", "fp16[1]{2046}"},
    {"add(fp16[1]{65504}, 65504)", "fp16[1]{inf}", "fp16[1]{65504}"},
    {"sub(fp32[1]{inf}, inf)", "fp32[1]{nan}", "fp32[1]{0}"},
    {"mul(fp32[1]{1e-20}, 1e-20, 0)", "fp32[1]{0}", "fp32[1]{1e-38}"},
    {"mul(fp32[1]{1e-40}, 1e30, 0)", "fp32[1]{0}", "fp32[1]{2e-10}"},
    {"greater(fp32[2]{1e-40,1}, 0)", "bool[2]{0,1}", "bool[2]{1,0}"},
    {"maximum(fp32[1]{-0}, 0)", "fp32[1]{0}", "fp32[1]{1e-30}"},
    {"reciprocal(fp16[1]{1})", "fp16[1]{0x1.004p0}", "fp16[1]{0x1.008p0}"},
    {"rsqrt(fp16[1]{1})", "fp16[1]{0x1.008p0}", "fp16[1]{0x1.00cp0}"},
    {"erf(fp16[1]{9})", "fp16[1]{0x1.014p0}", "fp16[1]{0x1.018p0}"},
    {"exp(fp16[1]{1})", "fp16[1]{2.7246}", "fp16[1]{2.7266}"},
    {"exp(fp32[1]{-inf})", "fp32[1]{0}", "fp32[1]{1}"},
    {"log(fp16[1]{1})", "fp16[1]{0x1p-11}", "fp16[1]{0x1.004p-11}"},
    {"log(fp32[1]{0})", "fp32[1]{-inf}", "fp32[1]{-1e30}"},
    {"sigmoid(fp32[1]{1})", "fp32[1]{0.7310589}", "fp32[1]{0.731059}"},
    {"tanh(fp32[1]{1})", "fp32[1]{0.7615959}", "fp32[1]{0.7615961}"},
    {"sin(fp32[1]{1})", "fp32[1]{0.8424}", "fp32[1]{0.8425}"},
    {"cos(fp32[1]{1})", "fp32[1]{0.5412}", "fp32[1]{0.5413}"},
    {"pow(fp32[2]{1,2}, 3)", "fp32[2]{1,8.000017}", "fp32[2]{1,8.000019}"},
    {"reduce_product(fp16[4]{1})", "fp16[1]{0x1.008p0}", "fp16[1]{0x1.00cp0}"},
    {"resize(fp32[1,1,1,2]{1,100}, [1,1,1,1], [0,0], [0,0])", "fp32[1,1,1,2]{1.59,100}", "fp32[1,1,1,2]{1.61,100}"},
    {"cast(fp32[1]{-2049.5})", "fp16[1]{-2048}", "fp16[1]{-2052}"},
    {"cast(fp32[1]{2048.5})", "fp16[1]{2048}", "fp16[1]{2050}"},
    {"cast(fp32[1]{1000})", "fp8e4m3[1]{nan}", "fp8e4m3[1]{448}"},
    {"cast(fp32[1]{2.5})", "int8[1]{2}", "int8[1]{3}"},
    {"rescale(int8[1]{3}, 8192, 14, 0, 0) rounding_mode=inexact", "int8[1]{1}", "int8[1]{3}"},
    {"rescale(int16[1]{401}, 8192, 14, 0, 0) rounding_mode=inexact output_unsigned=true", "int8[1]{-56}", "int8[1]{-57}"},
    // 2 * KS * 2^-11 times the sum of magnitudes.
    {"matmul(fp16[1,1,2]{1,-1}, fp16[1,2,1]{1}, 0, 0)", "fp16[1,1,1]{0x1p-8}", "fp16[1,1,1]{0x1.004p-8}"},
    {"reduce_sum(fp16[2]{1,-1})", "fp16[1]{0x1p-8}", "fp16[1]{0x1.004p-8}"},
    {"avg_pool2d(fp16[1,1,2,1]{1,-1}, 0, 0) kernel=[1,2] acc_type=fp32", "fp16[1,1,1,1]{0x1p-10}", "fp16[1,1,1,1]{0x1.004p-10}"},
    // Without local_bound, the largest input counts everywhere.
    {"conv2d(fp16[1,1,2,1]{0,64}, fp16[1,1,1,1]{1}, 0, 0, 0)", "fp16[1,1,2,1]{0.125,64}", "fp16[1,1,2,1]{0.126,64}"},
    {"conv2d(fp16[1,1,2,1]{0,64}, fp16[1,1,1,1]{1}, 0, 0, 0) local_bound=true", "fp16[1,1,2,1]{0,64.125}", "fp16[1,1,2,1]{0.125,64}"},
    {"matmul(fp16[1,2,2]{6e4,-6e4,nan,1}, fp16[1,2,1]{1}, 0, 0)", "fp16[1,2,1]{inf,nan}", "fp16[1,2,1]{0,1}"},
};
// clang-format on

std::vector<Comparison> check(const Graph& graph, const std::vector<Tensor>& actual) {
  const NodeView node(graph, graph.nodes[0]);
  std::vector<Tensor> inputs;
  for (const ValueId input : node.inputs()) inputs.push_back(graph.constant(input));
  return check_accuracy(node, inputs, actual).value();
}

TEST(Accuracy, FollowsEachOperatorsRule) {
  for (const auto& [operation, passes, fails] : kCases) {
    const Tensor good = parse_tensor(passes);
    const Graph graph =
        parse(fmt::format("graph() {{ %y: {} = {} return %y }}", good.type.dtype, operation));
    const Comparison inside = check(graph, {good})[0];
    EXPECT_TRUE(inside.passed()) << operation << ": " << summary(inside);
    EXPECT_FALSE(check(graph, {parse_tensor(fails)})[0].passed()) << operation;
  }
}

TEST(Accuracy, JudgesBothPartsOfATransform) {
  const auto parts =
      check(parse("graph() { %a, %b = rfft2d(fp32[1,1,2]{1,1})  return %a, %b }"),
            {parse_tensor("fp32[1,1,2]{2,4e-7}"), parse_tensor("fp32[1,1,2]{0,5e-7}")});
  EXPECT_TRUE(parts[0].passed());
  EXPECT_FALSE(parts[1].passed());
}

TEST(Accuracy, KnowsTheNormalRanges) {
  EXPECT_EQ(normal_min(DType::Fp8E4M3), 0x1p-6);
  EXPECT_EQ(normal_max(DType::Fp8E4M3), 448);
  EXPECT_EQ(normal_max(DType::Fp16), 65504);
  EXPECT_EQ(normal_min(DType::Bf16), 0x1p-126);
}

TEST(Accuracy, ComparesWholeTensors) {
  const auto text = [](const char* expected, const char* actual, double tolerance) {
    return summary(compare(parse_tensor(expected), parse_tensor(actual), {tolerance}));
  };
  EXPECT_EQ(text("int48[1,2]{1,140737488355327}", "int48[1,2]{1,7}", 0),
            "1 of 2 elements are not exact; the first, at [0,1], is 7 where the reference has "
            "140737488355327");
  EXPECT_EQ(text("bool[1]{1}", "bool[1]{-1}", 0), "bit-exact");
  EXPECT_EQ(text("fp32[3]{0,100,inf}", "fp32[3]{0.5,100,inf}", 0.01),
            "within 1; the largest error is 0.5");
  EXPECT_TRUE(text("fp32[2]{0,100}", "fp32[2]{nan,100}", 0.01).starts_with("1 of 2"));
  EXPECT_TRUE(text("fp32[1]{0}", "fp32[1]{-0}", 0).starts_with("1 of 1"));
}

TEST(Accuracy, LetsNoOutlierLoosenTheOtherElements) {
  const auto passes = [](const char* expected, const char* actual) {
    return compare(parse_tensor(expected), parse_tensor(actual), {0.001}).passed();
  };
  EXPECT_FALSE(passes("fp32[3]{1,2,-1e9}", "fp32[3]{1.1,2,-1e9}"));
  EXPECT_FALSE(passes("fp32[5]{1,-1e9,-1e9,-1e9,-1e9}", "fp32[5]{1.1,-1e9,-1e9,-1e9,-1e9}"));
  EXPECT_TRUE(passes("fp32[3]{1,2,-1e9}", "fp32[3]{1.001,2,-1.0005e9}"));
  // As after ReLU, and after softmax.
  EXPECT_TRUE(passes("fp32[5]{0,0,0,0,3}", "fp32[5]{0,0.001,0,0,3}"));
  EXPECT_TRUE(passes("fp32[4]{1e-30,1e-20,1e-9,1}", "fp32[4]{0,2e-20,1e-8,0.9999}"));
}

TEST(Accuracy, ExcusesOnlyPlausibleFlips) {
  const auto passes = [](double expected, double actual) {
    std::vector<double> values(100, 5);
    values[1] = 9;
    const auto with = [&](double first) {
      values[0] = first;
      return real_tensor({DType::Fp32, {100}}, values);
    };
    return compare(with(expected), with(actual), {.tolerance = 0.001, .may_flip = true}).passed();
  };
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  EXPECT_TRUE(passes(9, 10));
  for (const double wild : {1e30, -100.0, kInfinity, std::numeric_limits<double>::quiet_NaN()}) {
    EXPECT_FALSE(passes(9, wild)) << wild;
  }
  EXPECT_FALSE(passes(kInfinity, 9));
}

TEST(Accuracy, CountsDifferencesThatHaveNoBound) {
  const Graph graph = parse(R"(graph() {
      %y: fp32 = conv2d(fp32[1,1,2,1]{2,3}, fp32[1,1,1,1]{inf}, 0, 0, 0)  return %y })");
  const Comparison result = check(graph, {parse_tensor("fp32[1,1,2,1]{nan,inf}")})[0];
  EXPECT_TRUE(result.passed());
  EXPECT_TRUE(summary(result).contains("1 of 2 elements differ where the specification sets no"));
}

}  // namespace
}  // namespace tosac
