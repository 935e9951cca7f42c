#include "tosa/transforms/passes.h"

#include <gtest/gtest.h>

#include "tosa/printer.h"
#include "tosa/reference/interpreter.h"
#include "tosa/testing/parser.h"
#include "tosa/transforms/pipeline.h"
#include "tosa/verifier.h"

namespace tosac {
namespace {

// Inputs and a body, before a pass and after it. No `after` means that the pass changes nothing.
struct Case {
  const char* inputs;
  const char* before;
  const char* after = nullptr;
};

Graph graph_of(const char* inputs, const char* body) {
  return parse(fmt::format("graph({}) {{ {} }}", inputs, body));
}

void expect_rewrites(bool (*pass)(Graph&), std::initializer_list<Case> cases) {
  for (const auto& [inputs, before, after] : cases) {
    Graph graph = graph_of(inputs, before);
    EXPECT_EQ(pass(graph), after != nullptr) << before;
    remove_dead_code(graph);
    ASSERT_TRUE(verify(graph)) << before;
    EXPECT_EQ(print(graph), print(graph_of(inputs, after != nullptr ? after : before)));
  }
}

// clang-format off
TEST(Passes, RemoveNoOps) {
  expect_rewrites([](Graph& graph) { return remove_no_ops(graph) + use_known_sizes(graph) > 0; }, {
      {"%x: int8[1,?]",
       "%a = identity(%x)  %b = reshape(%a, [1,-1])  %c = pad(%b, [0,0,0,0], 1)  %d = tile(%c, [1,1])"
       "%e = reverse(%d)  %f = reduce_max(%e)  %g = concat(%f)  %h = transpose(%g) perms=[0,1]  return %h",
       "return %x"},
      {"%x: int32[2]", "%a = add(0, %x)  %b = mul(%a, 1, 0)  %c = slice(%b, [0], [2])  return %c", "return %x"},
      {"%x: int8[2]", "%y = rescale(%x, 16384, 14, 3, 3)  return %y", "return %x"},
      {"%x: int8[2]", "%y = rescale(%x, 16384, 14, 3, 4)  return %y"},
      {"%x: int8[2]", "%y = rescale(%x, 16384, 14, 0, 0) input_unsigned=true  return %y"},
      {"%x: int32[2]", "%a = sub(0, %x)  %b = mul(%a, 1, 1)  return %b"},
      {"%x: int32[1]", "%y = add(%x, int32[2]{0})  return %y"},
      {"%x: int8[2,2]", "%y = transpose(%x) perms=[1,0]  return %y"},
      {"%x: int8[?]", "%y = slice(%x, [1], [-1])  return %y"},
      {"%x: fp32[1]", "%a = add(%x, 0)  %b = reduce_sum(%a)  return %b"},
  });
}

TEST(Passes, FoldConstants) {
  expect_rewrites(fold_constants, {
      {"%x: int32[2]", "%a = add(int32[2]{1,2}, 3)  %b: int32[?] = abs(%a)  %y = sub(%x, %b)  return %y, %a",
       "%y = sub(%x, int32[2]{4,5})  return %y, int32[2]{4,5}"},
      {"", "%y = reshape(int8[300,300]{random 1}, [90000])  return %y", "return int8[90000]{random 1}"},
      {"", "%y = tile(int8[1]{7}, [16384])  return %y", "return int8[16384]{7}"},
      {"", "%y = tile(int8[1]{7}, [16385])  return %y"},
      {"", "%y = intdiv(int32[1]{1}, 0)  return %y"},
      {"", "%y = rescale(int8[1]{1}, 16384, 14, 0, 0) output_unsigned=true  return %y"},
  });
}

TEST(Passes, MergeDuplicates) {
  expect_rewrites(merge_duplicates, {
      {"%x: int32[2]", "%a = add(%x, 1)  %b = add(%x, 1)  %c = abs(%a)  %d = abs(%b)  return %c, %d",
       "%a = add(%x, 1)  %c = abs(%a)  return %c, %c"},
      {"%x: int32[2]", "%a: int8 = cast(%x)  %b: int16 = cast(%x)  return %a, %b"},
      {"%x: int8[1]", "variable 'v' int8[1]{0}  %a: int8 = variable_read() name='v'  variable_write(%x) name='v'"
                      "%b: int8 = variable_read() name='v'  return %a, %b"},
  });
}

TEST(Passes, MergeReshapesAndTransposes) {
  expect_rewrites([](Graph& graph) { return use_known_sizes(graph) + merge_reshapes(graph) > 0; }, {
      {"%x: int8[?]", "%a = reshape(%x, [2,-1])  %b = reshape(%a, [-1,2])  return %a, %b",
       "%a = reshape(%x, [2,-1])  %b = reshape(%x, [-1,2])  return %a, %b"},
      {"%x: int8[6]", "%a = reshape(%x, [2,1,3])  %b = transpose(%a) perms=[1,0,2]  return %b",
       "%b = reshape(%x, [1,2,3])  return %b"},
  });
  expect_rewrites(merge_transposes, {
      {"%x: int8[2,3,4]", "%a = transpose(%x) perms=[1,2,0]  %b = transpose(%a) perms=[2,0,1]  return %b", "return %x"},
      {"%x: int8[2,3,4]", "%a = transpose(%x) perms=[1,2,0]  %b = transpose(%a) perms=[1,0,2]  return %b",
       "%b = transpose(%x) perms=[2,1,0]  return %b"},
  });
}

TEST(Passes, SinkTransposes) {
  expect_rewrites(sink_transposes, {
      {"%x: int8[2,?,4], %z: int8[2,?,4]",
       "%a = transpose(%x) perms=[2,0,1]  %b = transpose(%z) perms=[2,0,1]  %c = concat(%a, %b) axis=0"
       "%d = pad(%c, [1,2,3,4,5,6], 0)  %y = transpose(%d) perms=[1,2,0]  return %y",
       "%c = concat(%x, %z) axis=2  %y = pad(%c, [3,4,5,6,1,2], 0)  return %y"},
      // A value that also leaves in the other layout keeps one TRANSPOSE.
      {"%x: int32[2,3]", "%a = transpose(%x) perms=[1,0]  %b = abs(%a)  %y = transpose(%b) perms=[1,0]  return %b, %y",
       "%y = abs(%x)  %b = transpose(%y) perms=[1,0]  return %b, %y"},
      {"%x: int32[2,3]", "%a = transpose(%x) perms=[1,0]  %y = abs(%a)  return %y"},
      {"%x: int8[2,2]", "%a = transpose(%x) perms=[1,0]  %b = rescale(%a, int16[2]{1,2}, int8[2]{3}, 0, 0) per_channel=true"
                        "%y = transpose(%b) perms=[1,0]  return %y"},
      {"%x: int8[1,2,2], %z: int32[1,2,2]",
       "%m = matmul(%x, %x, 0, 0)  %a = transpose(%z) perms=[0,2,1]  %b = add(%m, %a)"
       "%y = transpose(%b) perms=[0,2,1]  return %y"},
  });
}

TEST(Passes, MergePads) {
  expect_rewrites(merge_pads, {
      {"%x: int8[1,?,2,1]", "%p = pad(%x, [0,0,1,2,3,4,0,0], -5)  %y = conv2d(%p, int8[1,1,1,1]{2}, 0, -5, 0) pad=[1,0,0,1]  return %y",
       "%y = conv2d(%x, int8[1,1,1,1]{2}, 0, -5, 0) pad=[2,2,3,5]  return %y"},
      {"%x: fp32[1,2,2,1]", "%p = pad(%x, [0,0,1,0,0,0,0,0], -0)  %y = depthwise_conv2d(%p, fp32[1,1,1,1]{2}, 0, 0, 0)  return %y",
       "%y = depthwise_conv2d(%x, fp32[1,1,1,1]{2}, 0, 0, 0) pad=[1,0,0,0]  return %y"},
      {"%x: fp32[1,2,2,1]", "%p = pad(%x, [0,0,1,0,0,0,0,0], 0)  %y = conv2d(%p, fp32[1,1,1,1]{inf}, 0, 0, 0)  return %y"},
      {"%x: int8[1,2,2,1]", "%p = pad(%x, [0,0,1,0,0,0,0,0], 0)  %y = conv2d(%p, int8[1,1,1,1]{2}, 0, -5, 0)  return %y"},
      {"%x: int8[1,2,2,1]", "%p = pad(%x, [0,0,0,0,0,0,0,1], 0)  %y = conv2d(%p, int8[1,1,1,2]{2}, 0, 0, 0)  return %y"},
      {"%x: int8[1,2,2,1]", "%p = pad(%x, [0,0,8193,0,0,0,0,0], 0)  %y = conv2d(%p, int8[1,1,1,1]{2}, 0, 0, 0)  return %y"},
  });
}

TEST(Passes, MergeClamps) {
  expect_rewrites(merge_clamps, {
      {"%x: int8[2]", "%y = clamp(%x) min_val=-128 max_val=127  return %y", "return %x"},
      {"%x: int8[2]", "%a: int16 = cast(%x)  %y = clamp(%a) min_val=-128 max_val=200  return %y", "%a: int16 = cast(%x)  return %a"},
      {"%x: int8[2]", "%a = clamp(%x) min_val=-9 max_val=-5  %y = clamp(%a) min_val=1 max_val=3  return %y",
       "%y = clamp(%x) min_val=1 max_val=1  return %y"},
      {"%x: fp32[2]", "%a = clamp(%x) min_val=0 max_val=inf  %y = clamp(%a) min_val=-1 max_val=6  return %y",
       "%y = clamp(%x) min_val=0 max_val=6  return %y"},
      {"%x: fp32[2]", "%y = clamp(%x) min_val=-inf max_val=inf  return %y", "return %x"},
      {"%x: fp32[2]", "%y = clamp(%x) min_val=-inf max_val=inf nan_mode=ignore  return %y"},
      {"%x: fp16[2]", "%y = clamp(%x) min_val=-65504 max_val=65504  return %y"},
  });
}

TEST(Passes, MergeCasts) {
  expect_rewrites(merge_casts, {
      {"%x: fp16[2]", "%a: fp32 = cast(%x)  %y: fp16 = cast(%a)  return %y", "return %x"},
      {"%x: int8[2]", "%a: int32 = cast(%x)  %y: fp32 = cast(%a)  return %y", "%y: fp32 = cast(%x)  return %y"},
      {"%x: fp32[2]", "%a: fp16 = cast(%x)  %y: fp32 = cast(%a)  return %y"},
      {"%x: int16[2]", "%a: fp16 = cast(%x)  %y: int16 = cast(%a)  return %y"},
      {"%x: int16[2]", "%a: fp32 = cast(%x)  %y: int8 = cast(%a)  return %y"},
      {"%x: bool[2]", "%a: int8 = cast(%x)  %y: fp32 = cast(%a)  return %y"},
  });
}

TEST(Passes, OptimiseReachesIntoRegionsAndKeepsWrites) {
  expect_rewrites([](Graph& graph) { return optimise(graph).has_value(); }, {
      {"%c: bool[], %x: int8[1]",
       "variable 'v' int8[1]  cond_if(%c, %x) graph(%a: int8[1]) { %b = identity(%a)  variable_write(%b) name='v'  return }"
       "graph(%a: int8[1]) { %dead = bitwise_not(%a)  return }  return",
       "variable 'v' int8[1]  cond_if(%c, %x) graph(%a: int8[1]) { variable_write(%a) name='v'  return }"
       "graph(%a: int8[1]) { return }  return"},
  });
}

TEST(Legalise, LowersBranchesAndLoops) {
  expect_rewrites([](Graph& graph) { return legalise(graph).has_value(); }, {
      {"%x: int32[2]",
       "%c = greater(int32[1]{1}, 2)  %y: int32 = cond_if(%c, %x) graph(%a: int32[?]) { %b = abs(%a)  return %b }"
       "graph(%a: int32[?]) { %b = clz(%a)  %d = identity(%b)  return %d }  return %y",
       "%y = clz(%x)  return %y"},
      {"%c: bool[], %x: int32[2]",
       "%y: int32 = cond_if(%c, %x) graph(%a: int32[2]) { %b = abs(%a)  return %b } graph(%a: int32[2]) { return %a }  return %y",
       "%b = abs(%x)  %r = reshape(%c, [1])  %y = select(%r, %b, %x)  return %y"},
      {"%x: int32[2]",
       "%n: int32, %y: int32 = while_loop(int32[1]{0}, %x)"
       "graph(%i: int32[1], %a: int32[2]) { %c = greater(2, %i)  return %c }"
       "graph(%i: int32[1], %a: int32[2]) { %j = add(%i, 1)  %b = add(%a, %a)  return %j, %b }  return %y",
       "%a = add(%x, %x)  %y = add(%a, %a)  return %y"},
      {"%x: int8[1]", "%dead: int8[1] = custom(%x)  return %x", "return %x"},
  });
}
// clang-format on

TEST(Passes, MergedFloatClampsKeepEveryBit) {
  const std::vector<Tensor> input = {parse_tensor("fp32[9]{nan,-inf,-2,-1,-0,0,1,2,inf}")};
  std::vector<std::string> clamps;
  for (const char* mode : {"propagate", "ignore"}) {
    for (const char* low : {"-inf", "-1", "-0", "0"}) {
      for (const char* high : {"-0", "0", "1", "inf"}) {
        clamps.push_back(fmt::format("min_val={} max_val={} nan_mode={}", low, high, mode));
      }
    }
  }
  for (const std::string& inner : clamps) {
    for (const std::string& outer : clamps) {
      Graph graph = parse(fmt::format(
          "graph(%x: fp32[9]) {{ %a = clamp(%x) {} %y = clamp(%a) {} return %y }}", inner, outer));
      const std::vector<Tensor> expected = interpret(graph, input).value();
      merge_clamps(graph);
      EXPECT_TRUE(interpret(graph, input).value() == expected) << inner << ", then " << outer;
    }
  }
}

TEST(Legalise, TurnsVariablesIntoPorts) {
  Graph graph = parse(R"(graph(%c: bool[1], %x: int32[1]) {
      variable 'sum' int32[1]{0}
      variable 'c' int8[1]
      %old: int32 = variable_read() name='sum'
      %new = add(%old, %x)
      cond_if(%c, %new) graph(%a: int32[1]) { variable_write(%a) name='sum'  return }
                        graph(%a: int32[1]) { return }
      return %old })");
  ASSERT_TRUE(legalise(graph));
  EXPECT_EQ(print(graph), print(parse(R"(
      graph(%c: bool[1], %x: int32[1], %sum: int32[1], %other: int8[1]) {
        %new = add(%sum, %x)  %next = select(%c, %new, %sum)  return %sum, %next, %other })")));
  EXPECT_EQ(graph.inputs[2].name, "sum");
  EXPECT_EQ(graph.inputs[3].name, "c_");
  EXPECT_EQ(graph.outputs[1].name, "sum_next");
}

TEST(Legalise, RefusesTheRestByName) {
  const std::pair<const char*, const char*> cases[] = {
      {"%y: bool[] = custom(%c) operator_name='f'", "CUSTOM 'y': the custom operator 'f'"},
      {"%y: bool = while_loop(%c) graph(%a: bool[]) { return %a } graph(%a: bool[]) { return %a }",
       "WHILE_LOOP 'y': its trip count is not constant"},
      {"%y: bool = while_loop(bool[]{1}) graph(%a: bool[]) { return %a }"
       "graph(%a: bool[]) { return %a }",
       "WHILE_LOOP 'y': only the reference runs it, as it unrolls to 65"},
      {"%y: int48 = cond_if(%c) graph() { return int48[]{1} } graph() { return int48[]{2} }",
       "COND_IF 'y': its condition is not constant, and SELECT cannot choose between int48"},
  };
  for (const auto& [body, message] : cases) {
    Graph graph = parse(fmt::format("graph(%c: bool[]) {{ {} return %y }}", body));
    const Result<> done = legalise(graph);
    ASSERT_FALSE(done) << body;
    EXPECT_EQ(done.error().code, Code::Unsupported);
    EXPECT_TRUE(done.error().text().starts_with(message)) << done.error().text();
  }
}

}  // namespace
}  // namespace tosac
