#include "ethosu/compiler/lowering.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ethosu/compiler/task.h"
#include "tosa/testing/parser.h"
#include "tosa/testing/samples.h"
#include "tosa/transforms/pipeline.h"

// That these are exact is for tests/test_ethosu_networks.py to show. Here they are few.
namespace tosac::ethosu::compiler {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum Unit;

constexpr std::string_view kU55 = "ethos-u55-128";
constexpr std::string_view kU85 = "ethos-u85-256";

Lowered lowered(std::string_view npu, std::string_view text) {
  Graph graph = parse(text);
  EXPECT_TRUE(optimise(graph));
  return lower(graph, default_system(*find_accelerator(npu)), Goal::Performance, true);
}

std::vector<Unit> units(std::string_view npu, std::string_view text) {
  const auto [network, layers] = lowered(npu, text);
  for (const Layer& layer : layers) EXPECT_FALSE(layer.refusal) << layer.refusal->limit;
  std::vector<Unit> found;
  found.reserve(network.kernels.size());
  for (const Kernel& kernel : network.kernels) found.push_back(kernel.unit);
  return found;
}

std::vector<std::string> refusals(std::string_view npu, std::string_view text) {
  std::vector<std::string> found;
  for (const Layer& layer : lowered(npu, text).layers) {
    if (layer.refusal) found.push_back(layer.refusal->limit + "; " + layer.refusal->remedy);
  }
  return found;
}

// `rest` turns the int8[1,20,20,5] %c into %y.
std::string after_convolution(std::string_view rest) {
  return fmt::format(R"(graph(%x: int8[1,20,20,4]) {{
    %s: int32 = conv2d(%x, int8[5,1,1,4]{{random 1}}, 0, 0, 0)
    %c: int8 = rescale(%s, 1518500249, 38, 0, 0) scale32=true  {}  return %y }})",
                     rest);
}

TEST(Lowering, ARescaledSumIsOneOperation) {
  constexpr std::string_view kOtherScales = R"(graph(%a: int8[9,16], %b: int8[9,16]) {
    %p: int32 = rescale(%a, 1073741824, 10, 3, 0) scale32=true
    %q: int32 = rescale(%b, 1610612736, 12, -8, 0) scale32=true
    %s = add(%p, %q)  %y: int8 = rescale(%s, 1518500249, 51, 0, 1) scale32=true  return %y })";
  // The optimiser folds the second RESCALE into an int32 constant.
  constexpr std::string_view kConstant = R"(graph(%a: int8[9,16]) {
    %p: int32 = rescale(%a, 1073741824, 11, 3, 0) scale32=true
    %q: int32 = rescale(int8[1,16]{random 1}, 1600000001, 13, -8, 0) scale32=true
    %s = sub(%q, %p)  %y: int8 = rescale(%s, 1518500249, 50, 0, 1) scale32=true  return %y })";
  for (const std::string_view npu : {kU55, kU85}) {
    EXPECT_THAT(units(npu, kOtherScales), ElementsAre(Elementwise));
    EXPECT_THAT(units(npu, kConstant), ElementsAre(Elementwise));
  }
}

TEST(Lowering, AU55WidensOperandsThatItsScalersWouldRoundOtherwise) {
  constexpr std::string_view kCoarse = R"(graph(%a: int8[9,16], %b: int8[9,16]) {
    %p: int32 = rescale(%a, 1073741824, 30, 3, 0) scale32=true
    %q: int32 = rescale(%b, 1600000001, 30, -8, 0) scale32=true
    %s = add(%p, %q)  %y: int8 = rescale(%s, 1518500249, 32, 0, 1) scale32=true  return %y })";
  EXPECT_GT(units(kU55, kCoarse).size(), 1U);
  EXPECT_THAT(units(kU85, kCoarse), ElementsAre(Elementwise));
}

TEST(Lowering, AProducerWritesWhatWouldBeRearranged) {
  for (const char* rest : {"%y = transpose(%c) perms=[0,3,1,2]", "%y = reverse(%c) axis=3",
                           "%y = transpose(%c) perms=[0,3,2,1]", "%y = reverse(%c) axis=1"}) {
    EXPECT_THAT(units(kU85, after_convolution(rest)), ElementsAre(Convolution)) << rest;
  }
  for (const char* rest : {"%t = transpose(%c) perms=[0,2,1,3]  %y = reshape(%t, [400,5])",
                           "%r = reshape(%c, [400,5])  %y = table(%r, int8[256]{random 2})"}) {
    EXPECT_THAT(units(kU55, after_convolution(rest)), ElementsAre(Convolution)) << rest;
  }
}

TEST(Lowering, AU55InterleavesFewPlanesWithAFilter) {
  constexpr std::string_view kGraph =
      "graph(%x: int8[1,3,32,32]) { %y = transpose(%x) perms=[0,2,3,1]  return %y }";
  EXPECT_THAT(units(kU55, kGraph), ElementsAre(Convolution));
  EXPECT_THAT(units(kU85, kGraph), ElementsAre(Elementwise));
}

TEST(Lowering, AResizeIsOneOperation) {
  constexpr std::string_view kNearest = R"(graph(%x: int8[1,5,4,16]) {
    %y = resize(%x, [4,2,4,2], [-1,-1], [1,1]) mode=nearest  return %y })";
  EXPECT_THAT(units(kU55, kNearest), ElementsAre(Pool));
  EXPECT_THAT(units(kU85, kNearest), ElementsAre(Resize));
  const auto bilinear = [](int multiplier) {
    return fmt::format(R"(graph(%x: int8[1,5,4,3]) {{
      %s: int32 = resize(%x, [4,2,4,2], [-1,-1], [1,1]) mode=bilinear
      %y: int8 = rescale(%s, {}, 34, 0, 0) scale32=true  return %y }})",
                       multiplier);
  };
  EXPECT_THAT(units(kU85, bilinear(1 << 30)), ElementsAre(Resize));
  EXPECT_THAT(units(kU85, bilinear(1518500249)), ElementsAre(Resize, Elementwise));
}

TEST(Lowering, AU85HasTheseNatively) {
  EXPECT_THAT(units(kU85, R"(graph(%q: int8[2,9,8], %k: int8[2,7,8]) {
    %t = transpose(%k) perms=[0,2,1]  %s: int32 = matmul(%q, %t, 1, 2)
    %y: int8 = rescale(%s, 1518500249, 38, 0, 0) scale32=true  return %y })"),
              ElementsAre(Convolution, Convolution));
  EXPECT_THAT(units(kU85, R"(graph(%x: int16[3,50], %w: int32[3,50], %p: int8[1,6,7,9]) {
    %a: int32 = argmax(%x) axis=1  %b = reduce_min(%w) axis=0
    %c = avg_pool2d(%p, 5, -9) kernel=[3,3] pad=[1,1,1,1]
    %d: int32 = table(%x, int16[513]{random 4 -16000 16000})  return %a, %b, %c, %d })"),
              ElementsAre(Pool, Pool, Pool, Elementwise));
  EXPECT_THAT(units(kU85, R"(graph(%x: int8[1,9,8], %i: int32[1,4], %u: int8[1,4,8]) {
    %s = scatter(%x, %i, %u)  %y = gather(%s, %i)  return %y })"),
              ElementsAre(Elementwise, Scatter, Gather));
}

TEST(Lowering, RefusesWithARemedy) {
  constexpr std::string_view kGather =
      "graph(%x: int8[1,9,8], %i: int32[1,4]) { %y = gather(%x, %i)  return %y }";
  EXPECT_THAT(refusals(kU55, kGather), ElementsAre(HasSubstr("use an Ethos-U85")));
  EXPECT_THAT(
      refusals(kU85, R"(graph(%x: int16[1,1,70000], %w: int16[1,70000,1], %p: int16[1,2,2,2],
                             %f: int8[1,1,1,2]) {
    %m: int48 = matmul(%x, %w, 0, 0)  %a: int16 = rescale(%m, int16[1]{23456}, 40, 0, 0)
    %c: int48 = conv2d(%p, %f, 0, 0, 0)  %b: int16 = rescale(%c, int16[1]{23456}, 20, 0, 0)
    %d: int48 = conv2d(%p, int8[1,1,1,2]{3}, 0, 0, 0)
    return %a, %b, %d })"),
      ElementsAre(AllOf(HasSubstr("65,536"), HasSubstr("split it")),
                  AllOf(HasSubstr("weight"), HasSubstr("make it a constant")),
                  AllOf(HasSubstr("int48"), HasSubstr("RESCALE"))));
}

TEST(Lowering, RefusesEachParameterThatComesAtRunTime) {
  int tried = 0;
  for (const OpInfo& row : all_ops()) {
    if (row.signatures.empty()) continue;
    for (const Graph& sample : sample_graphs(row)) {
      for (size_t i = 0; i < sample.nodes[0].operands.size(); ++i) {
        if (row.operand_at(i).kind != Kind::Parameter) continue;
        Graph graph = sample;
        ValueId& operand = graph.nodes[0].operands[i];
        operand = graph.add_input(graph.type(operand), "parameter");
        for (const std::string_view npu : {kU55, kU85}) {
          const System system = default_system(*find_accelerator(npu));
          EXPECT_TRUE(std::ranges::any_of(lower(graph, system, Goal::Performance, true).layers,
                                          [](const Layer& layer) { return !!layer.refusal; }))
              << row.name << ", operand " << i;
          ++tried;
        }
      }
    }
  }
  EXPECT_GT(tried, 100);
}

TEST(Lowering, AdvisesQuantisingOnlyWhereItCouldHelp) {
  EXPECT_THAT(refusals(kU85, R"(graph(%x: fp32[1,4,4]) {
    %e = exp(%x)  %a, %b = rfft2d(%e)  return %a, %b })"),
              ElementsAre(HasSubstr("quantise"), HasSubstr("leave it to the CPU")));
}

TEST(Lowering, PricesAnOperationOfOneInputAsTheEstimateDoes) {
  const auto unit_of = [](std::string_view call) {
    const Network network =
        lowered(kU55,
                fmt::format("graph(%x: int32[8], %w: int32[8]) {{ %y = {} return %y }}", call))
            .network;
    const Kernel& kernel = network.kernels.at(0);
    return describe(*find_accelerator(kU55), kernel, find_usages(network, Goal::Performance), {})
        .unit;
  };
  EXPECT_EQ(unit_of("clz(%x)"), timing::Unit::Unary);
  EXPECT_EQ(unit_of("maximum(%x, %w)"), timing::Unit::Elementwise);
}

}  // namespace
}  // namespace tosac::ethosu::compiler
