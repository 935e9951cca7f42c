#include "runtime/plan/plan.h"

#include <gtest/gtest.h>

#include "tosa/testing/parser.h"
#include "tosa/verifier.h"

namespace tosac::plan {
namespace {

constexpr DeviceCaps kGpu = {.integer_dot_product = true, .max_storage_buffers = 16};

// With only the first word of each schedule.
std::string plan_text(std::string_view graph) {
  Plan plan = make_plan(parse(graph), kGpu).value();
  for (Dispatch& dispatch : plan.dispatches) {
    dispatch.schedule = dispatch.schedule.substr(0, dispatch.schedule.find(' '));
  }
  return print(plan);
}

constexpr std::string_view kUpscaler = R"(graph(%x: int8[1,256,256,3]) {
    %wide: int32 = resize(%x, [4,2,4,2], [-1,-1], [1,1]) mode=bilinear
    %up: int8 = rescale(%wide, 1073741824, 34, 0, 0) scale32=true
    %c1 = conv2d(%up, int8[32,3,3,3]{random 1}, 0, 0, 0) pad=[1,1,1,1]
    %r1: int8 = rescale(%c1, 1500000000, 40, 0, 0) scale32=true
    %relu = clamp(%r1) min_val=0 max_val=127
    %c2 = conv2d(%relu, int8[32,3,3,32]{random 2}, 0, 0, 0) pad=[1,1,1,1]
    %r2: int8 = rescale(%c2, 1500000000, 40, 0, 0) scale32=true
    %c3 = conv2d(%r2, int8[3,3,3,32]{random 3}, 0, 0, 0) pad=[1,1,1,1]
    %y: int8 = rescale(%c3, 1500000000, 40, 0, 0) scale32=true
    return %y })";

TEST(Plan, AnUpscalerIsFourKernelsInTwoActivations) {
  const Plan plan = make_plan(parse(kUpscaler), kGpu).value();
  EXPECT_EQ(plan_text(kUpscaler),
            "wave 0: map: RESIZE 'wide', RESCALE 'up'\n"
            "wave 1: dot4: CONV2D 'c1', RESCALE 'r1', CLAMP 'relu'\n"
            "wave 2: dot4: CONV2D 'c2', RESCALE 'r2'\n"
            "wave 3: dot4: CONV2D 'c3', RESCALE 'y'\n");
  EXPECT_EQ(plan.scratch_bytes, std::vector<int64_t>{2 * 512 * 512 * 32});
  EXPECT_TRUE(plan.shaders[2].contains("dotPacked4x8EXT"));
}

TEST(Plan, WithoutTheInstructionDotProductsAreSpeltOut) {
  const Plan plan = make_plan(parse(kUpscaler), {}, {.arithmetic = Arithmetic::Dot4}).value();
  EXPECT_FALSE(plan.shaders[2].contains("GL_EXT_integer_dot_product"));
}

TEST(Plan, AChainIsCutWhereItIsNarrowest) {
  EXPECT_EQ(plan_text(R"(graph(%x: int8[1,2,2,4]) {
      %a = conv2d(%x, int8[4,1,1,4]{random 1}, 0, 0, 0)
      %a8: int8 = rescale(%a, 16384, 22, 0, 0)
      %a32: int32 = cast(%a8)
      %b = conv2d(%x, int8[4,1,1,4]{random 2}, 0, 0, 0)
      %y = add(%a32, %b)
      return %y })"),
            "wave 0: dot4: CONV2D 'a', RESCALE 'a8'\n"
            "wave 1: dot4: CAST 'a32', CONV2D 'b', ADD 'y'\n");
}

TEST(Plan, ViewsJoinEachOfTheirUsersButArithmeticIsNotRepeated) {
  EXPECT_EQ(plan_text(R"(graph(%x: fp32[4,6]) {
      %e = exp(%x)
      %t = transpose(%e) perms=[1,0]
      %a = reduce_sum(%t) axis=0
      %b = reduce_max(%t) axis=1
      return %a, %b })"),
            "wave 0: map: EXP 'e'\n"
            "wave 1: map: TRANSPOSE 't', REDUCE_SUM 'a'\n"
            "wave 1: map: TRANSPOSE 't', REDUCE_MAX 'b'\n");
}

TEST(Plan, EqualLayersShareAShader) {
  const Graph graph = parse(R"(graph(%x: fp32[1,8,8,4]) {
      %a = conv2d(%x, fp32[4,1,1,4]{random 1}, 0, 0, 0)
      %b = conv2d(%a, fp32[4,1,1,4]{random 2}, 0, 0, 0)
      return %b })");
  EXPECT_EQ(make_plan(graph, kGpu)->shaders.size(), 1U);
}

TEST(Plan, LayersThatDifferInTheirQuantisationShareAShader) {
  const Graph graph = parse(R"(graph(%x: int8[1,8,8,4]) {
      %a = conv2d(%x, int8[4,3,3,4]{random 1}, int32[4]{1,2,3,4}, -7, 0) pad=[1,1,1,1]
      %a8: int8 = rescale(%a, 1234567891, 40, 0, 9) scale32=true
      %b = conv2d(%a8, int8[4,3,3,4]{random 2}, int32[4]{4,3,2,1}, 9, 0) pad=[1,1,1,1]
      %b8: int8 = rescale(%b, 1987654321, 41, 0, -3) scale32=true
      return %b8 })");
  EXPECT_EQ(make_plan(graph, kGpu)->shaders.size(), 1U);
  DeviceCaps no_spare_binding = kGpu;
  no_spare_binding.max_storage_buffers = 3;
  EXPECT_EQ(make_plan(graph, no_spare_binding)->shaders.size(), 2U);
}

TEST(Plan, ARepeatedLayerStoresItsWeightsOnce) {
  const Graph graph = parse(R"(graph(%x: fp32[1,1,16]) {
      %w = fp32[1,16,16]{random 1}
      %a = matmul(%x, %w, 0, 0)
      %b = matmul(%a, %w, 0, 0)
      return %b })");
  EXPECT_EQ(make_plan(graph, kGpu)->constants.at(0).size(), 16U * 16 * 4);
}

TEST(Plan, ALoopThatTheDriverWouldCutShortIsRefused) {
  const Graph graph = parse("graph(%x: int8[70000000]) { %y = reduce_max(%x) return %y }");
  EXPECT_EQ(make_plan(graph, {.max_loop_trips = 65535}).error().code, Code::Unsupported);
}

TEST(Plan, ALongChainIsManyDispatchesOfOneShader) {
  Graph graph;
  ValueId value = graph.add_input({DType::Int8, {4}}, "x");
  for (int i = 0; i < 100'000; ++i)
    value = append_node(graph, Op::BitwiseNot, {value}, DType::Int8)->front();
  graph.outputs.push_back({"y", value});
  const Plan plan = make_plan(graph, kGpu).value();
  EXPECT_GT(plan.dispatches.size(), 1000U);
  EXPECT_LE(plan.shaders.size(), 2U);  // The first kernel takes what is left over.
}

TEST(Plan, NamesFromTheModelNeverReachAShader) {
  const Graph graph = parse("graph(%secret: fp32[4]) { %secret2 = abs(%secret) return %secret2 }");
  EXPECT_FALSE(make_plan(graph, kGpu)->shaders.at(0).contains("secret"));
}

TEST(Plan, RefusalsNameTheOperator) {
  const auto plan =
      make_plan(parse("graph(%x: int8[4]) { %y: int8[4] = custom(%x) return %y }"), kGpu);
  EXPECT_EQ(plan.error().code, Code::Unsupported);
  EXPECT_EQ(plan.error().text(), "CUSTOM 'y': there is no kernel for it");
}

}  // namespace
}  // namespace tosac::plan
