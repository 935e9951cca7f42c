#include "tosa/reference/interpreter.h"

#include <gtest/gtest.h>

#include <cmath>

#include "base/limits.h"
#include "tosa/printer.h"
#include "tosa/testing/parser.h"

namespace tosac {
namespace {

// One operator on constants, and its result or part of its message, worked from the specification.
struct Case {
  const char* operation;
  const char* expected;
};

Result<std::vector<Tensor>> run(std::string_view operation, DType result) {
  return interpret(parse(fmt::format("graph() {{ %y: {} = {} return %y }}", result, operation)),
                   {});
}

std::string show(const Tensor& tensor) {
  Graph graph;
  graph.outputs.push_back({"", graph.add_constant(tensor)});
  return print(graph, 100);
}

void expect_results(std::initializer_list<Case> cases) {
  for (const auto& [operation, text] : cases) {
    const Tensor expected = parse_tensor(text);
    const auto results = run(operation, expected.type.dtype);
    ASSERT_TRUE(results) << operation << ": " << results.error().text();
    EXPECT_TRUE(results->at(0) == expected) << operation << " gives " << show(results->at(0));
  }
}

void expect_undefined(DType result, std::initializer_list<Case> cases) {
  for (const auto& [operation, message] : cases) {
    const auto results = run(operation, result);
    ASSERT_FALSE(results) << operation;
    EXPECT_EQ(results.error().code, Code::Undefined) << operation;
    EXPECT_TRUE(results.error().text().contains(message)) << results.error().text();
  }
}

// clang-format off
TEST(Reference, Rescale) {
  expect_results({
      // Ties round up, so negative ones go towards zero.
      {"rescale(int32[6]{-3,-2,-1,1,2,3}, 1073741824, 31, 0, 0) scale32=true", "int32[6]{-1,-1,0,1,1,2}"},
      {"rescale(int32[4]{-2,-1,0,1}, 2147483647, 2, 0, 0) scale32=true", "int32[4]{-1073741823,-536870912,0,536870912}"},
      {"rescale(int32[2]{-2147483648,2147483647}, 2147483647, 62, 0, 0) scale32=true", "int32[2]{-1,1}"},
      {"rescale(int32[4]{-2,-1,1,2}, 1073741824, 32, 0, 0) scale32=true", "int32[4]{0,0,0,1}"},
      {"rescale(int32[4]{-2,-1,1,2}, 1073741824, 32, 0, 0) scale32=true rounding_mode=inexact", "int32[4]{0,0,0,1}"},
      {"rescale(int32[4]{-2,-1,1,2}, 1073741824, 32, 0, 0) scale32=true rounding_mode=double", "int32[4]{-1,0,1,1}"},
      {"rescale(int32[4]{-2,-1,1,2}, 1073741824, 31, 0, 0) scale32=true rounding_mode=double", "int32[4]{-1,0,1,1}"},
      {"rescale(int32[2]{-9,9}, 0, 30, 0, 5) scale32=true", "int8[2]{5,5}"},
      {"rescale(int8[3]{-128,0,127}, 16384, 13, 3, -4)", "int8[3]{-128,-10,127}"},
      {"rescale(int48[2]{-140737488355328,140737488355327}, 32767, 47, 0, 0)", "int16[2]{-32767,32767}"},
      {"rescale(int8[3]{8,8,8}, int16[3]{4,8,16}, int8[3]{2,4,7}, 0, 0) per_channel=true", "int8[3]{8,4,1}"},
      {"rescale(int8[2]{0,-1}, 16384, 14, -1, 0) input_unsigned=true", "int16[2]{-255,0}"},
      {"rescale(int16[3]{-300,-55,1}, 16384, 14, 0, -1) output_unsigned=true", "int8[3]{0,-56,-1}"},
      {"rescale(int16[2]{0,-1}, 16384, 14, -32768, 0) input_unsigned=true", "int16[2]{-32768,32767}"},
      {"rescale(int16[2]{-32768,32767}, 16384, 14, 0, -32768) output_unsigned=true", "int16[2]{0,-1}"},
  });
  expect_undefined(DType::Int8, {
      {"rescale(int32[2]{511,512}, 1, 10, 0, 0) scale32=true",
       "RESCALE 'y': the result is undefined at [1]: the input less input_zp is 512, but a shift of 10 needs -512 to 511"},
      {"rescale(int32[2]{-512,-513}, 1, 10, 0, 0) scale32=true", "at [1]"},
      {"rescale(int32[1]{0}, 1, 1, 0, 0)", "the shift is 1"},
      {"rescale(int32[1]{0}, 1, 63, 0, 0)", "the shift is 63"},
      {"rescale(int32[1]{0}, -1, 30, 0, 0)", "the multiplier is -1"},
      {"rescale(int32[1]{1073741824}, 8, 2, 0, -1)", "scales to 2147483648"},
      {"rescale(int32[1]{2147483647}, 4, 2, 0, 1)", "output_zp 1"},
  });
}

TEST(Reference, Contractions) {
  expect_results({
      // Padding adds nothing, whatever the zero point.
      {"conv2d(int8[1,1,3,1]{1,2,3}, int8[2,1,2,1]{1,2,3,4}, 100, -1, 1) pad=[0,0,1,1]",
       "int32[1,1,4,2]{102,106,103,113,104,118,100,108}"},
      {"conv2d(int8[1,1,1,1]{5}, int8[1,1,1,1]{2}, 7, 1, 0) pad=[0,0,2,1]", "int32[1,1,4,1]{7,7,15,7}"},
      {"conv2d(int8[1,5,1,1]{1,2,3,4,5}, int8[1,2,1,1]{1,10}, 0, 0, 0) stride=[2,1] dilation=[2,1]", "int32[1,2,1,1]{31,53}"},
      {"conv2d(int8[2,1,1,2]{-128,-128,127,127}, int8[1,1,1,2]{127,127}, 0, 127, -128)", "int32[2,1,1,1]{-130050,0}"},
      {"conv2d(int8[1,2,2,16]{3}, int8[2,2,2,16]{2}, int32[2]{0,1}, 1, -1) pad=[0,0,1,0]", "int32[1,1,2,2]{192,193,384,385}"},
      {"conv2d(int8[1,1,1,3]{1,2,3}, int4[1,1,1,3]{-7,7,1}, 0, 0, 0)", "int32[1,1,1,1]{10}"},
      {"conv2d(int16[1,1,1,1024]{-32768}, int8[1,1,1,1024]{127}, -1, 0, 0)", "int48[1,1,1,1]{-4261412865}"},
      {"conv2d(fp32[1,1,1,1]{2}, fp32[1,1,2,1]{inf,3}, 1, 0, 0) pad=[0,0,1,0]", "fp32[1,1,1,1]{7}"},
      {"conv2d(fp16[1,1,1,3]{2048,1,1}, fp16[1,1,1,3]{1}, 0, 0, 0)", "fp16[1,1,1,1]{2050}"},
      {"conv3d(int8[1,3,1,1,1]{1,2,3}, int8[1,2,1,1,1]{1,10}, 0, 0, 0) pad=[1,0,0,0,0,0] stride=[2,1,1]", "int32[1,2,1,1,1]{10,32}"},
      {"depthwise_conv2d(int8[1,1,2,2]{1,2,3,4}, int8[1,2,2,2]{1,2,3,4,10,20,30,40}, int32[4]{0,0,0,1}, 0, 0)",
       "int32[1,1,1,4]{31,62,126,169}"},
      {"transpose_conv2d(int8[1,1,2,1]{1,10}, int8[1,1,3,1]{1,2,3}, 0, 0, 0) stride=[1,2]", "int32[1,1,5,1]{1,2,13,20,30}"},
      {"transpose_conv2d(int8[1,1,2,1]{2,11}, int8[1,1,3,1]{1,2,3}, 5, 1, 0) stride=[1,2] out_pad=[0,0,-2,1]", "int32[1,1,4,1]{18,25,35,5}"},
      {"matmul(int8[2,1,2]{2,3,4,5}, int8[2,2,2]{0,1,2,3,4,5,6,7}, 1, -1)", "int32[2,1,2]{7,10,43,50}"},
      {"matmul(fp8e4m3[1,1,2]{448,1}, fp8e4m3[1,2,1]{2,0.5}, 0, 0)", "fp16[1,1,1]{896.5}"},
  });
  expect_undefined(DType::Int32, {
      {"conv2d(int8[1,1,1,1]{1}, int8[1,1,1,1]{1}, 2147483647, 0, 0)", "the sum 1 plus the bias 2147483647"},
      {"matmul(int8[1,1,33026]{127}, int8[1,33026,1]{127}, -128, -128)", "a partial sum is 2147515650"},
  });
}

TEST(Reference, PoolsAndReductions) {
  expect_results({
      {"avg_pool2d(int8[1,1,3,1]{-3,-4,10}, 0, 0) kernel=[1,2] pad=[0,0,1,1]", "int8[1,1,4,1]{-3,-4,3,10}"},
      {"avg_pool2d(int8[1,2,1,2]{127,3,127,4}, -128, -100) kernel=[2,1]", "int8[1,1,1,2]{127,32}"},
      {"avg_pool2d(int16[1,1,3,1]{-32768}, 0, 0) kernel=[1,3]", "int16[1,1,1,1]{-32768}"},
      {"avg_pool2d(fp32[1,1,2,1]{1,2}, 0, 0) kernel=[1,2] pad=[0,0,0,1]", "fp32[1,1,2,1]{1.5,2}"},
      {"max_pool2d(int8[1,2,2,1]{-9,-8,-7,-128}) kernel=[2,2] stride=[2,1] pad=[1,1,0,1]", "int8[1,2,2,1]{-8,-8,-7,-128}"},
      {"max_pool2d(fp32[1,1,4,1]{nan,nan,-inf,-inf}) kernel=[1,2]", "fp32[1,1,3,1]{nan,nan,-inf}"},
      {"max_pool2d(fp32[1,1,4,1]{nan,nan,-inf,-inf}) kernel=[1,2] nan_mode=ignore", "fp32[1,1,3,1]{nan,-inf,-inf}"},
      {"argmax(int8[2,3]{1,5,5,-128,-128,-128}) axis=1", "int32[2]{1,0}"},
      {"argmax(fp32[2,3]{9,nan,nan,-0,0,-1}) axis=1", "int32[2]{1,0}"},
      {"argmax(fp32[2,3]{nan,-inf,nan,nan,nan,nan}) axis=1 nan_mode=ignore", "int32[2]{1,0}"},
      {"reduce_sum(int32[2,2,2]{1,2,3,4,5,6,7,8}) axis=1", "int32[2,1,2]{4,6,12,14}"},
      {"reduce_product(fp16[3]{256,256,0.25})", "fp16[1]{16384}"},
      {"reduce_min(fp32[2,2]{nan,1,3,2}) nan_mode=ignore", "fp32[1,2]{3,1}"},
      {"reduce_max(fp32[2,2]{nan,1,3,2})", "fp32[1,2]{nan,2}"},
      {"reduce_all(bool[2,2]{1,1,0,-1})", "bool[1,2]{0,1}"},
      {"reduce_any(bool[2,2]{0,0,0,-1})", "bool[1,2]{0,1}"},
  });
  expect_undefined(DType::Int32, {{"reduce_sum(int32[3]{2147483647,1,-5})", "a partial sum is 2147483648"}});
}

TEST(Reference, Resize) {
  expect_results({
      {"resize(int8[1,1,2,1]{-8,40}, [1,1,4,2], [0,-1], [0,1]) mode=bilinear", "int32[1,1,4,1]{-32,16,112,160}"},
      {"resize(fp32[1,2,1,1]{-8,40}, [4,2,1,1], [-1,0], [1,0]) mode=bilinear", "fp32[1,4,1,1]{-8,4,28,40}"},
      {"resize(int8[1,1,2,1]{1,2}, [1,1,2,1], [0,-2], [0,1])", "int8[1,1,6,1]{1,1,1,2,2,2}"},
      {"resize(int16[1,1,1,1]{-32768}, [2048,2048,2048,2048], [0,0], [0,0]) mode=bilinear", "int48[1,1,1,1]{-137438953472}"},
  });
}

TEST(Reference, IntegerElementwise) {
  expect_results({
      {"add(int32[2,1]{10,20}, int32[1,3]{1,2,3})", "int32[2,3]{11,12,13,21,22,23}"},
      {"sub(int32[]{-2147483647}, int32[]{1})", "int32[]{-2147483648}"},
      {"mul(int32[2]{65536,2147483647}, int32[2]{65537,2}, 0)", "int32[2]{65536,-2}"},
      {"mul(int32[3]{3,-3,-5}, 1, 1)", "int32[3]{2,-1,-2}"},
      {"mul(int32[1]{-2147483648}, -2147483648, 63)", "int32[1]{1}"},
      {"mul(int16[1]{-32768}, -32768, 0)", "int32[1]{1073741824}"},
      {"intdiv(int32[3]{7,-7,-2147483648}, int32[3]{-2,2,1})", "int32[3]{-3,-3,-2147483648}"},
      {"arithmetic_right_shift(int32[3]{-5,-5,-5}, int32[3]{0,1,31})", "int32[3]{-5,-3,-1}"},
      {"arithmetic_right_shift(int32[4]{-5,-5,-5,2147483647}, int32[4]{0,1,31,31}) round=true", "int32[4]{-5,-2,0,1}"},
      {"logical_right_shift(int8[3]{-128,-128,-1}, int8[3]{0,7,1})", "int8[3]{-128,1,127}"},
      {"logical_left_shift(int32[2]{3,3}, int32[2]{0,31})", "int32[2]{3,-2147483648}"},
      {"clz(int32[4]{0,1,-1,65536})", "int32[4]{32,31,0,15}"},
      {"negate(int8[2]{-128,127}, 0, 0)", "int8[2]{127,-127}"},
      {"negate(int8[2]{5,127}, 3, -10)", "int8[2]{-12,-128}"},
      {"negate(int16[1]{-32768}, 0, 0)", "int16[1]{32767}"},
      {"abs(int32[2]{-2147483647,4})", "int32[2]{2147483647,4}"},
      {"clamp(int8[3]{-128,0,127}) min_val=-3 max_val=9", "int8[3]{-3,0,9}"},
      {"maximum(int32[2]{-1,5}, 2)", "int32[2]{2,5}"},
      {"minimum(int32[2]{-1,5}, 2)", "int32[2]{-1,2}"},
      {"bitwise_and(int8[1]{-4}, 6)", "int8[1]{4}"},
      {"bitwise_or(int8[1]{-4}, 6)", "int8[1]{-2}"},
      {"bitwise_xor(int8[1]{-4}, 6)", "int8[1]{-6}"},
      {"bitwise_not(int16[1]{0})", "int16[1]{-1}"},
      {"logical_and(bool[2]{0,-1}, 1)", "bool[2]{0,1}"},
      {"logical_or(bool[2]{0,-1}, 0)", "bool[2]{0,1}"},
      {"logical_xor(bool[2]{0,-1}, 1)", "bool[2]{1,0}"},
      {"logical_not(bool[2]{0,-1})", "bool[2]{1,0}"},
      {"equal(int32[3]{1,2,3}, 2)", "bool[3]{0,1,0}"},
      {"greater(int32[3]{1,2,3}, 2)", "bool[3]{0,0,1}"},
      {"greater_equal(int32[3]{1,2,3}, 2)", "bool[3]{0,1,1}"},
      {"select(bool[2,1]{1,0}, int8[1,2]{1,2}, int8[1,1]{9})", "int8[2,2]{1,2,9,9}"},
      {"cast(int32[3]{128,-129,256})", "int8[3]{-128,127,0}"},
      {"cast(int32[2]{256,0})", "bool[2]{1,0}"},
      {"cast(bool[2]{-1,0})", "int16[2]{1,0}"},
  });
  expect_undefined(DType::Int32, {
      {"add(int32[1,2]{0,2147483647}, int32[1,1]{1})", "at [0,1]: 2147483647 and 1 give 2147483648, which must fit int32"},
      {"sub(int32[1]{-2147483648}, 1)", "give -2147483649"},
      {"abs(int32[1]{-2147483648})", "gives 2147483648"},
      {"negate(int32[1]{-2147483648}, 0, 0)", "gives 2147483648"},
      {"intdiv(int32[1]{5}, 0)", "5 is divided by 0"},
      {"intdiv(int32[1]{-2147483648}, -1)", "give 2147483648"},
      {"mul(int32[1]{65536}, 65536, 1)", "give 2147483648"},
      {"mul(int32[1]{1}, 1, 64)", "shift is 64"},
      {"mul(int8[1]{1}, 1, 1)", "shift is 1"},
      {"logical_left_shift(int32[1]{1}, 32)", "from 0 to 31"},
      {"arithmetic_right_shift(int32[1]{1}, -1)", "shifted by -1"},
      {"cast(fp32[1]{nan})", "NaN"},
  });
  expect_undefined(DType::Int8, {{"logical_right_shift(int8[1]{1}, 8)", "from 0 to 7"}});
}

TEST(Reference, FloatElementwise) {
  expect_results({
      {"add(fp16[3]{65504,2048,inf}, fp16[3]{16,1,-inf})", "fp16[3]{inf,2048,nan}"},
      {"sub(bf16[1]{1}, 3)", "bf16[1]{-2}"},
      {"mul(fp32[2]{1e-38,-0}, fp32[2]{0.5,3}, 0)", "fp32[2]{0.5e-38,-0}"},
      {"maximum(fp32[2]{nan,1}, 0)", "fp32[2]{nan,1}"},
      {"minimum(fp32[2]{nan,1}, 2) nan_mode=ignore", "fp32[2]{2,1}"},
      {"clamp(fp32[3]{nan,-inf,inf}) min_val=-1 max_val=inf", "fp32[3]{nan,-1,inf}"},
      {"clamp(fp32[1]{nan}) min_val=-1 max_val=1 nan_mode=ignore", "fp32[1]{-1}"},
      {"equal(fp32[3]{nan,-0,inf}, fp32[3]{nan,0,inf})", "bool[3]{0,1,1}"},
      {"greater(fp32[2]{nan,1}, 0)", "bool[2]{0,1}"},
      {"greater_equal(fp32[2]{nan,-0}, 0)", "bool[2]{0,1}"},
      {"negate(fp32[2]{0,-0}, 0, 0)", "fp32[2]{-0,0}"},
      {"abs(fp32[2]{-0,-0.5})", "fp32[2]{0,0.5}"},
      {"ceil(fp32[2]{-0.5,1.5})", "fp32[2]{-0,2}"},
      {"floor(fp32[2]{-0.5,1.5})", "fp32[2]{-1,1}"},
      {"reciprocal(fp32[3]{-0,inf,4})", "fp32[3]{-inf,0,0.25}"},
      {"rsqrt(fp32[3]{-0,-1,4})", "fp32[3]{-inf,nan,0.5}"},
      {"log(fp32[3]{-0,-1,2})", "fp32[3]{-inf,nan,0.69314718056}"},
      {"exp(fp32[3]{-inf,1,89})", "fp32[3]{0,2.71828182846,inf}"},
      {"sigmoid(fp32[3]{-inf,0,inf})", "fp32[3]{0,0.5,1}"},
      {"tanh(fp32[2]{-0,1})", "fp32[2]{-0,0.76159415596}"},
      {"erf(fp32[1]{1})", "fp32[1]{0.84270079295}"},
      {"sin(fp32[2]{inf,1})", "fp32[2]{nan,0.84147098481}"},
      {"cos(fp32[1]{1})", "fp32[1]{0.54030230587}"},
      {"pow(fp32[3]{0,4,5}, fp32[3]{2,-0.5,0})", "fp32[3]{0,0.5,1}"},
      {"cast(fp32[6]{0.5,1.5,2.5,-2.5,300,-inf})", "int8[6]{0,2,2,-2,127,-128}"},
      {"cast(fp32[2]{3e9,-3e9})", "int32[2]{2147483647,-2147483648}"},
      {"cast(int32[2]{16777217,16777219})", "fp32[2]{16777216,16777220}"},
      {"cast(fp32[2]{464,465})", "fp8e4m3[2]{448,nan}"},
  });
  expect_undefined(DType::Fp32, {
      {"pow(fp32[1]{-1}, 2)", "-1 is raised to 2"},
      {"pow(fp32[1]{0}, 0)", "0 is raised to 0"},
      {"pow(fp32[1]{1}, inf)", "raised to inf"},
  });
}

TEST(Reference, DataMovement) {
  expect_results({
      {"transpose(int8[2,1,3]{1,2,3,4,5,6}) perms=[2,0,1]", "int8[3,2,1]{1,4,2,5,3,6}"},
      {"pad(int16[1,2]{1,2}, [1,0,0,1], -7)", "int16[2,3]{-7,-7,-7,1,2,-7}"},
      {"slice(int8[2,3]{1,2,3,4,5,6}, [1,1], [1,2])", "int8[1,2]{5,6}"},
      {"tile(int8[2,1]{1,2}, [2,2])", "int8[4,2]{1,1,2,2,1,1,2,2}"},
      {"reverse(fp32[2,2]{1,-0,3,4}) axis=1", "fp32[2,2]{-0,1,4,3}"},
      {"concat(int8[2,1]{1,2}, int8[2,2]{3,4,5,6}) axis=1", "int8[2,3]{1,3,4,2,5,6}"},
      {"reshape(int8[1,1]{4}, [])", "int8[]{4}"},
      {"identity(int48[1]{-5})", "int48[1]{-5}"},
      {"gather(int8[2,2,2]{1,2,3,4,5,6,7,8}, int32[2,1]{1,0})", "int8[2,1,2]{3,4,5,6}"},
      {"scatter(int8[2,2,1]{1,2,3,4}, int32[2,1]{1,1}, int8[2,1,1]{8,9})", "int8[2,2,1]{1,8,3,9}"},
  });
  expect_undefined(DType::Int8, {
      {"gather(int8[1,2,1]{0}, int32[1,2]{1,2})", "at [0,1,0]: the index is 2"},
      {"gather(int8[1,2,1]{0}, int32[1,1]{-1})", "the index is -1"},
      {"scatter(int8[1,2,1]{0}, int32[1,2]{1,1}, int8[1,2,1]{0})", "indices[0,1] is 1"},
      {"scatter(int8[1,2,1]{0}, int32[1,1]{2}, int8[1,1,1]{0})", "indices[0,0] is 2"},
  });
}
// clang-format on

// int8 sums take another path from int16 ones.
TEST(Reference, ConvolvesAlikeInBothWidths) {
  for (const char* op : {"conv2d", "transpose_conv2d"}) {
    const auto results = interpret(parse(fmt::format(R"(graph() {{
        %x = int8[2,5,4,17]{{random 1}}  %w = int8[3,3,3,17]{{random 2}}  %wide: int16 = cast(%x)
        %a = {0}(%x, %w, 9, 0, 5) stride=[2,1]  %b = {0}(%wide, %w, 9, 0, 5) stride=[2,1]
        return %a, %b }})",
                                                     op)),
                                   {});
    EXPECT_EQ(results->at(0).integers(), results->at(1).integers()) << op;
  }
}

TEST(Reference, TableAtBothEnds) {
  const Graph graph = parse(R"(graph(%narrow: int8[256], %wide: int16[513]) {
      %a = table(int8[2]{-128,127}, %narrow)
      %b = table(int16[3]{-32768,-32767,32767}, %wide)
      return %a, %b })");
  std::vector<int64_t> narrow(256);
  std::vector<int64_t> wide(513);
  narrow.front() = 11;
  narrow.back() = 22;
  wide[0] = -3;
  wide[512] = 32767;
  const auto run_tables = [&] {
    return interpret(graph, {{integer_tensor({DType::Int8, {256}}, narrow),
                              integer_tensor({DType::Int16, {513}}, wide)}});
  };
  EXPECT_EQ(run_tables()->at(0).integers(), (Shape{11, 22}));
  EXPECT_EQ(run_tables()->at(1).integers(), (Shape{-384, -381, 32767 * 127}));
  wide[511] = -1;
  EXPECT_TRUE(run_tables().error().message.contains("difference of 32768"));
}

TEST(Reference, FourierTransforms) {
  const auto results = interpret(parse(R"(graph() {
      %x = fp32[1,2,4]{1,2,3,4,0,0,0,0}
      %a, %b = rfft2d(%x)
      %re, %im = fft2d(%x, fp32[1,2,4]{0,0,0,0,1,0,0,0})
      %c, %d = fft2d(%re, %im) inverse=true
      return %a, %b, %im, %c })"),
                                 {});
  const std::vector<std::vector<double>> expected = {{10, -2, -2, 10, -2, -2},
                                                     {0, 2, 0, 0, 2, 0},
                                                     {1, 3, 1, -1, -1, 1, -1, -3},
                                                     {8, 16, 24, 32, 0, 0, 0, 0}};
  for (size_t i = 0; i < expected.size(); ++i) {
    for (size_t k = 0; k < expected[i].size(); ++k) {
      EXPECT_NEAR(results->at(i).real(k), expected[i][k], 1e-12) << i << " " << k;
    }
  }
}

TEST(Reference, RunsControlFlowAndVariables) {
  const Graph graph = parse(R"(graph(%n: int32[1]) {
      variable 'odd' int32[1]{100}
      %i: int32, %m: int32 = while_loop(int32[1]{0}, %n)
          graph(%i: int32[1], %n: int32[1]) { %c = greater(%n, %i)  return %c }
          graph(%i: int32[1], %n: int32[1]) {
            %bit = bitwise_and(%i, 1)
            %odd: bool = cast(%bit)
            cond_if(%odd, %i)
                graph(%i: int32[1]) {
                  %old: int32 = variable_read() name='odd'
                  %new = add(%old, %i)
                  variable_write(%new) name='odd'
                  return }
                graph(%i: int32[1]) { return }
            %next = add(%i, 1)
            return %next, %n }
      %sum: int32 = variable_read() name='odd'
      return %i, %sum })");
  const Tensor six[] = {parse_tensor("int32[1]{6}")};
  const ScopedLimit six_trips(Limit::LoopTrips, 6);
  const auto results = interpret(graph, six);
  EXPECT_EQ(results->at(0).integer(0), 6);
  EXPECT_EQ(results->at(1).integer(0), 109);
  const ScopedLimit five_trips(Limit::LoopTrips, 5);
  EXPECT_EQ(interpret(graph, six).error().text(),
            "WHILE_LOOP 'i': it has not ended at trip 6, past the limit of 5; --limit loop-trips=N "
            "raises it");
}

TEST(Reference, RefusesWhatItCannotRun) {
  const auto error = [](const char* text, const std::vector<Tensor>& inputs = {}) {
    return interpret(parse(text), inputs).error();
  };
  const Tensor one = parse_tensor("int16[1]{1}");
  EXPECT_EQ(error("graph(%x: int8[1]) { return %x }").message,
            "the model takes 1 inputs, but was given 0");
  EXPECT_EQ(error("graph(%x: int8[1]) { return %x }", {one}).message,
            "input 'x' is int8[1], but was given int16[1]");
  EXPECT_EQ(error("graph(%x: int16[?]) { return %x }", {one}).code, Code::Usage);
  EXPECT_EQ(error("graph(%z: int16[1]) { %y = negate(%z, %z, 0)  return %y }", {one}).message,
            "input1_zp is 1, but must be 0 for int16");
  EXPECT_EQ(error(R"(graph() { variable 'v' int8[1]
                       %y: int8 = variable_read() name='v'  return %y })")
                .code,
            Code::Undefined);
  const Diagnostic custom = error("graph() { %y: int8[1] = custom() operator_name='f' return %y }");
  EXPECT_EQ(custom.code, Code::Unsupported);
  EXPECT_TRUE(custom.message.contains("'f'"));
}

TEST(Reference, ReportsEachNodeAndItsProgress) {
  const Graph graph =
      parse("graph(%x: int32[1]) { %a = add(%x, %x)  %b = abs(%a)  return %b, %x }");
  std::vector<double> progress;
  std::vector<int64_t> seen;
  const auto results = interpret(
      graph, {{parse_tensor("int32[1]{-2}")}},
      {.progress = [&](double share) { progress.push_back(share); },
       .observer = [&](const NodeView&, auto, auto out) { seen.push_back(out[0].integer(0)); }});
  EXPECT_EQ(results->at(1).integer(0), -2);
  EXPECT_EQ(progress, (std::vector{0.5, 1.0}));
  EXPECT_EQ(seen, (Shape{-4, 4}));
}

TEST(Reference, GivesUnroundedResults) {
  const Graph graph = parse("graph(%x: fp16[1]) { %y = exp(%x)  return %y }");
  const auto exact = evaluate_unrounded({graph, graph.nodes[0]}, {{parse_tensor("fp16[1]{1}")}});
  EXPECT_EQ(exact->at(0).at(0), std::exp(1.0));
}

}  // namespace
}  // namespace tosac
