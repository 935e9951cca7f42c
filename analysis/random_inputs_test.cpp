#include "analysis/random_inputs.h"

#include <gtest/gtest.h>

#include <set>

#include "tosa/reference/interpreter.h"
#include "tosa/testing/parser.h"

namespace tosac {
namespace {

// The class that the last input gets.
struct InputCase {
  const char* inputs;
  const char* body;
  const char* description;
};

// clang-format off
constexpr InputCase kInputCases[] = {
    {"%x: int8[99]", "%y = bitwise_not(%x)", "uniform from -128 to 127"},
    {"%x: bool[99]", "%y = logical_not(%x)", "uniform from 0 to 1"},
    {"%x: fp16[99]", "%y = exp(%x)", "uniform from -1 to 1"},
    {"%x: int8[1,1,9,1], %w: int4[9,1,1,1]", "%y = conv2d(%x, %w, 0, 0, 0)", "uniform from -7 to 7"},
    {"%x: int8[1,1,9,1], %w: int8[9,1,1,1], %b: int32[9]", "%y = conv2d(%x, %w, %b, 0, 0)", "uniform from -1048576 to 1048576 (CONV2D bias)"},
    {"%x: int8[1,10,2], %i: int16[99]", "%a: int32 = cast(%i)  %b = reshape(%a, [1,99])  %y = gather(%x, %b)", "uniform from 0 to 9 (GATHER indices)"},
    {"%x: int8[1,10,2], %i: int32[1,99]", "%a = sub(%i, int32[1,1]{5})  %y = gather(%x, %a)", "uniform from 5 to 14 (GATHER indices)"},
    {"%x: int8[3,9,2], %i: int32[3,9]", "%y = scatter(%x, %i, %x)", "uniform from 0 to 8, without repeats (SCATTER indices)"},
    {"%x: int16[99], %n: int16[99]", "%y = logical_left_shift(%x, %n)", "uniform from 0 to 15 (LOGICAL_LEFT_SHIFT input2)"},
    {"%x: int32[9999], %d: int32[9999]", "%y = intdiv(%x, %d)", "uniform from -1000 to 1000, never 0 (INTDIV divisor)"},
    {"%e: fp32[99], %x: fp32[99]", "%y = pow(%x, %e)", "uniform from 0.0625 to 4 (POW input1)"},
    {"%x: int32[99], %z: int32[99]", "%a = add(%x, %z)  %y = sub(%a, %x)", "uniform from -536870911 to 536870911 (SUB must not overflow)"},
    {"%x: int32[9,1024]", "%y = reduce_sum(%x) axis=1", "uniform from -2097151 to 2097151 (REDUCE_SUM must not overflow)"},
    {"%x: int32[99], %z: int32[99]", "%y = mul(%x, %z, 1)", "uniform from -65535 to 65535 (MUL must not overflow)"},
    {"%x: int32[99], %s: int8[1]", "%y = mul(%x, %x, %s)", "uniform from 0 to 15 (MUL shift)"},
    {"%x: int16[99]", "%y: int32 = rescale(%x, 1, 10, 0, 0) scale32=true", "uniform from -512 to 511 (RESCALE input)"},
    {"%x: int8[99]", "%y: int16 = rescale(%x, 16, 5, -56, 0) scale32=true input_unsigned=true", "uniform from -72 to -41 (RESCALE input)"},
    {"%x: int32[99]", "%y = rescale(%x, 16384, 20, 0, 0)", "uniform from -16384 to 16384 (RESCALE should not always saturate)"},
    {"%x: int48[99], %m: int16[1], %s: int8[1]", "%y: int32 = rescale(%x, %m, %s, 0, 0)", "uniform from 32 to 33 (RESCALE shift)"},
    {"%x: int16[99], %z: int16[1]", "%y = negate(%x, %z, %z)", "uniform from 0 to 0 (NEGATE input1_zp)"},
    {"%x: int16[999], %t: int16[513]", "%y = table(%x, %t)", "uniform from -16384 to 16383 (TABLE table)"},
    {"%c: bool[], %x: int8[99]",
     "%y: int8 = cond_if(%c, %x) graph(%a: int8[99]) { %b = logical_right_shift(%a, %a)  return %b } graph(%a: int8[99]) { return %a }",
     "uniform from 0 to 7 (LOGICAL_RIGHT_SHIFT input2)"},
    {"%n: int32[1]",
     "%y: int32 = while_loop(%n) graph(%i: int32[1]) { %c = greater(%i, 0)  return %c } graph(%i: int32[1]) { %j = sub(%i, 1)  return %j }",
     "uniform from 1 to 8 (WHILE_LOOP may count with it)"},
};
// clang-format on

TEST(RandomInputs, MeetEachPrecondition) {
  for (const auto& [inputs, body, description] : kInputCases) {
    const Graph graph = parse(fmt::format("graph({}) {{ {} return %y }}", inputs, body));
    EXPECT_EQ(random_inputs(graph, 0).descriptions.back(), description) << body;
    for (uint64_t seed = 0; seed < 10; ++seed) {
      const auto results = interpret(graph, random_inputs(graph, seed).tensors);
      ASSERT_TRUE(results) << body << ": " << results.error().text();
    }
  }
}

TEST(RandomInputs, FollowTheSeedAndCoverTheRange) {
  const Graph graph = parse("graph(%x: int8[9999]) { return %x }");
  const Tensor first = random_inputs(graph, 1).tensors[0];
  EXPECT_TRUE(first == random_inputs(graph, 1).tensors[0]);
  EXPECT_FALSE(first == random_inputs(graph, 2).tensors[0]);
  EXPECT_EQ(std::set(std::from_range, first.integers()).size(), 256);
}

}  // namespace
}  // namespace tosac
