#include "ethosu/compiler/compiler.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ethosu/simulator/checks/checks.h"
#include "ethosu/simulator/simulator.h"
#include "tosa/reference/interpreter.h"
#include "tosa/testing/parser.h"

namespace tosac::ethosu {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

CompileOptions options_for(std::string_view name, Goal goal = Goal::Performance) {
  return {default_system(*find_accelerator(name)), goal};
}

void expect_exact(const Graph& graph, const Executable& executable) {
  std::vector<Tensor> inputs;
  std::vector<Bytes> views;
  for (const Port& port : graph.inputs) {
    const TensorType& type = graph.type(port.value);
    // Wide inputs are kept small, as TOSA leaves overflow undefined.
    const char* range = type.dtype == DType::Int32 ? "-30000 30000" : "";
    inputs.push_back(parse_tensor(fmt::format("{}{{random {} {}}}", type, inputs.size(), range)));
    views.push_back(inputs.back().data.view());
  }
  const Result<> checked = check_executable(executable);
  EXPECT_TRUE(checked) << checked.error().text();
  const auto expected = interpret(graph, inputs);
  ASSERT_TRUE(expected) << expected.error().text();
  const auto actual = simulate(executable, views);
  ASSERT_TRUE(actual) << actual.error().text();
  ASSERT_EQ(actual->size(), expected->size());
  for (size_t i = 0; i < expected->size(); ++i) {
    EXPECT_TRUE(std::ranges::equal((*actual)[i], (*expected)[i].data.view())) << "output " << i;
  }
}

struct Case {
  const char* name;
  std::string graph;
};

void PrintTo(const Case& each, std::ostream* out) { *out << each.name; }  // NOLINT(*-naming)

// `body` gives the int32 %s, which is scaled to int8.
std::string scaled(std::string_view inputs, std::string_view body, int shift = 39) {
  return fmt::format(
      "graph({}) {{ {}  %y: int8 = rescale(%s, 1518500249, {}, 0, -3) scale32=true  return %y }}",
      inputs, body, shift);
}

std::string convolution(std::string_view op, std::string_view input, std::string_view weights,
                        int outputs, std::string_view attributes, int shift = 39) {
  return scaled(
      fmt::format("%x: int8[{}]", input),
      fmt::format(
          "%s: int32 = {}(%x, int8[{}]{{random 1}}, int32[{}]{{random 2 -999 999}}, 7, -2) {}", op,
          weights, outputs, attributes),
      shift);
}

std::string resize(std::string_view input, std::string_view parameters, int shift) {
  return scaled(fmt::format("%x: int8[{}]", input),
                fmt::format("%s: int32 = resize(%x, {}) mode=bilinear", parameters), shift);
}

std::string one(std::string_view inputs, std::string_view body) {
  return fmt::format("graph({}) {{ {}  return %y }}", inputs, body);
}

std::vector<Case> cases() {
  return {
      {"Padded", convolution("conv2d", "2,9,7,5", "21,3,3,5", 21, "pad=[1,1,1,1]")},
      {"DepthFirst", convolution("conv2d", "1,5,5,96", "150,1,1,96", 150, "")},
      {"Strided", convolution("conv2d", "1,11,10,17", "9,2,4,17", 9, "stride=[3,2] pad=[0,0,1,1]")},
      {"Patches", convolution("conv2d", "1,12,20,3", "8,4,5,3", 8, "stride=[4,5]")},
      {"WideStrideWithPadding",
       convolution("conv2d", "1,9,9,3", "8,3,3,3", 8, "stride=[4,4] pad=[1,1,1,1]")},
      {"Dilated", convolution("conv2d", "1,12,14,4", "5,3,3,4", 5, "dilation=[3,4] pad=[2,2,4,4]")},
      {"DilatedPastTheWindow",
       convolution("conv2d", "1,90,3,2", "3,3,1,2", 3, "dilation=[40,1] pad=[9,9,0,0]")},
      {"PaddedPastTheKernel", convolution("conv2d", "1,3,3,4", "4,1,2,4", 4, "pad=[2,1,3,0]")},
      {"Subkernels", convolution("conv2d", "1,12,12,3", "4,9,10,3", 4, "", 42)},
      {"Linear", convolution("conv2d", "6,1,1,640", "128,1,1,640", 128, "", 42)},
      {"Depthwise",
       convolution("depthwise_conv2d", "1,9,9,40", "3,3,40,1", 40, "stride=[2,2] pad=[1,1,1,1]")},
      {"DepthMultiplier", convolution("depthwise_conv2d", "1,5,6,3", "2,2,3,4", 12, "")},
      {"Transposed", convolution("transpose_conv2d", "1,4,5,6", "7,3,4,6", 7,
                                 "stride=[2,3] out_pad=[-1,1,0,-2]")},
      {"TransposedWithGaps",
       convolution("transpose_conv2d", "1,3,3,2", "2,2,1,2", 2, "stride=[3,2] out_pad=[2,0,0,3]")},
      {"ThreeDimensional", convolution("conv3d", "1,3,4,4,2", "3,2,2,2,2", 3, "pad=[2,1,0,1,1,0]")},
      {"Int16",
       one("%x: int16[1,6,6,20]",
           R"(%s: int48 = conv2d(%x, int8[5,3,3,20]{random 1}, int48[5]{random 2 -99999 99999}, 0, 0)
         %r: int16 = rescale(%s, int16[1]{23456}, 26, 0, 0)  %y = clamp(%r) min_val=-9000 max_val=20000)")},
      {"Int16InPartialSums",
       one("%x: int16[1,140,1,8]",
           R"(%s: int48 = conv2d(%x, int8[5,3,1,8]{random 1}, 99999, 0, 0) dilation=[64,1]
         %y: int16 = rescale(%s, int16[1]{23456}, 24, 0, 0))")},
      {"DoubleRounding",
       one("%x: int8[1,4,4,8]", R"(%s: int32 = conv2d(%x, int8[2,1,1,8]{random 1}, 0, 0, 0)
         %y: int8 = rescale(%s, int32[2]{1518500249,1200000001}, int8[2]{38,37}, 0, 1) scale32=true per_channel=true rounding_mode=double)")},
      {"RawSums",
       one("%x: int8[1,4,4,8]", "%y: int32 = conv2d(%x, int8[3,2,2,8]{random 1}, 5, 1, 0)")},
      {"MatmulByConstant",
       scaled("%x: int8[2,5,12]", "%s: int32 = matmul(%x, int8[2,12,7]{random 1}, 3, -1)")},
      {"Matmul", scaled("%a: int8[2,5,12], %b: int8[2,12,3]", "%s: int32 = matmul(%a, %b, 3, -1)")},

      {"MaxPool",
       one("%x: int8[2,7,9,5]", "%y = max_pool2d(%x) kernel=[3,3] stride=[2,2] pad=[1,1,1,1]")},
      {"MaxPoolWideStride",
       one("%x: int16[1,8,10,3]", "%y = max_pool2d(%x) kernel=[4,5] stride=[4,5]")},
      {"MaxPoolVast", one("%x: int8[1,300,2,2]", "%y = max_pool2d(%x) kernel=[299,1]")},
      {"AveragePadded",
       one("%x: int8[1,6,7,9]", "%y = avg_pool2d(%x, 5, -9) kernel=[3,4] pad=[1,1,2,1]")},
      {"AverageInt16", one("%x: int16[1,7,7,4]", "%y = avg_pool2d(%x, 0, 0) kernel=[7,7]")},
      {"AverageVastInt16", one("%x: int16[1,300,2,2]", "%y = avg_pool2d(%x, 0, 0) kernel=[300,2]")},
      {"AverageLongInt16", one("%x: int16[1,1,601,2]", "%y = avg_pool2d(%x, 0, 0) kernel=[1,600]")},
      {"AverageVast", one("%x: int8[1,300,2,2]", "%y = avg_pool2d(%x, 1, 2) kernel=[300,2]")},
      {"Mean",
       scaled("%x: int8[1,70,70,3]", R"(%w: int32 = rescale(%x, 1073741824, 30, 4, 0) scale32=true
         %h = reduce_sum(%w) axis=1  %s = reduce_sum(%h) axis=2)")},
      {"SumOfChannels", scaled("%x: int32[3,4,50]", "%s = reduce_sum(%x) axis=2", 42)},
      {"SumOfWholeBricks", one("%x: int32[1,4,32]", "%a = abs(%x)  %y = reduce_sum(%a) axis=2")},
      {"SumOfRows", one("%x: int32[3,11,5]", "%y = reduce_sum(%x) axis=1")},
      {"Extremes",
       "graph(%x: int8[3,11,5]) { %a = reduce_max(%x) axis=1  %b = reduce_min(%x) axis=2  return "
       "%a, %b }"},

      {"ResidualAdd", scaled("%a: int8[1,5,6,24], %b: int8[1,5,6,24]",
                             R"(%p: int32 = rescale(%a, 1073741824, 11, 3, 0) scale32=true
         %q: int32 = rescale(%b, 1600000001, 12, -8, 0) scale32=true  %s = add(%p, %q))",
                             50)},
      {"LiteRtSub", scaled("%a: int8[1,1,1,24], %b: int8[1,5,6,24]",
                           R"(%o: int32 = rescale(%a, 1073741824, 10, 3, 0) scale32=true
         %p: int32 = rescale(%o, 1600000001, 33, 0, 0) scale32=true rounding_mode=double
         %q: int32 = rescale(%b, 1073741824, 11, -8, 0) scale32=true  %s = sub(%p, %q))",
                           50)},
      {"AddOfOtherScales", scaled("%a: int8[4,1], %b: int8[1,6]",
                                  R"(%p: int32 = rescale(%a, 1300000000, 20, 3, 0) scale32=true
         %q: int32 = rescale(%b, 1600000001, 21, -8, 0) scale32=true  %s = add(%p, %q))",
                                  41)},
      {"Product", scaled("%a: int8[5,6,9], %b: int8[1,1,9]",
                         R"(%p: int32 = rescale(%a, 1073741824, 30, 3, 0) scale32=true
         %q: int32 = rescale(%b, 1073741824, 30, -8, 0) scale32=true  %s = mul(%p, %q, 0))",
                         37)},
      {"Int32", one("%a: int32[2,3,4,5,6], %b: int32[2,1,4,1,6]",
                    R"(%c = mul(%a, %b, 7)  %d = maximum(%c, %b)
         %e = abs(%d)  %f = negate(%e, 0, 0)  %y = sub(%b, %f))")},
      {"Shifts",
       one("%x: int32[3,8]", R"(%a = arithmetic_right_shift(%x, int32[1,8]{0,1,2,3,4,9,20,31})
         %b = arithmetic_right_shift(%x, int32[1,1]{3}) round=true  %c = clz(%x)
         %d = logical_left_shift(%c, int32[1,1]{4})  %e = add(%a, %b)  %y = add(%e, %d))")},
      {"Casts",
       "graph(%x: int32[7], %n: int16[7]) { %a: int8 = cast(%x)  %b: int16 = cast(%x)  %c: int32 = "
       "cast(%n)  %d: bool = cast(%n)  return %a, %b, %c, %d }"},
      {"Table", one("%x: int8[3,50]", "%y = table(%x, int8[256]{random 4})")},
      {"LeakyReluAsATable",
       one("%x: int8[300]", R"(%w: int32 = rescale(%x, 1073741824, 30, 5, 0) scale32=true
         %c = greater_equal(%w, int32[1]{0})  %n: int32 = rescale(%x, 1073741824, 33, 5, 0) scale32=true
         %s = select(%c, %w, %n)  %y: int8 = rescale(%s, 1073741824, 30, 0, -9) scale32=true)")},
      {"TableInt16",
       one("%x: int16[3,500]", "%y: int32 = table(%x, int16[513]{random 4 -16000 16000})")},
      {"TableInt16Rounded",
       one("%x: int16[3,500]", R"(%t: int32 = table(%x, int16[513]{random 4 -16000 16000})
         %y: int16 = rescale(%t, 1073741824, 37, 0, 0) scale32=true)")},
      {"Unsigned",
       one("%x: int8[40]",
           R"(%w: int16 = rescale(%x, 1073741824, 24, -128, 0) scale32=true input_unsigned=true
         %y: int8 = rescale(%w, 1518500249, 37, 0, -116) scale32=true output_unsigned=true)")},
      {"PerChannel", R"(graph(%x: int8[5,3], %w: int32[5,3]) {
         %a: int8 = rescale(%x, int32[3]{random 1 1073741824 2000000000}, int8[3]{30,31,31}, 2, 1) scale32=true per_channel=true
         %b: int16 = rescale(%w, int32[3]{random 1 1073741824 2000000000}, int8[3]{30,31,31}, 0, 0) scale32=true per_channel=true
         return %a, %b })"},

      {"Bilinear", resize("1,7,5,3", "[4,2,4,2], [-1,-1], [1,1]", 35)},
      {"BilinearAligned", resize("1,9,7,3", "[34,16,26,12], [0,0], [0,0]", 41)},
      {"BilinearSmaller", resize("2,17,11,4", "[1,4,2,5], [0,0], [0,0]", 32)},
      {"Nearest",
       one("%x: int8[1,5,4,16]", "%y = resize(%x, [4,2,6,2], [-1,-2], [1,2]) mode=nearest")},
      {"Transposes",
       "graph(%x: int8[2,3,5,7], %w: int32[4,6]) { %a = transpose(%x) perms=[0,2,3,1]  %b = "
       "transpose(%w) perms=[1,0]  return %a, %b }"},
      {"Reverses", one("%x: int16[3,5,7]", "%a = reverse(%x) axis=0  %y = reverse(%a) axis=2")},
      {"PadConcatSlice",
       one("%x: int32[3,4], %z: int32[5,2]", R"(%a = abs(%x)  %p = pad(%a, [1,1,0,2], 70000)
         %c = concat(%z, %p, %z) axis=1  %y = slice(%c, [1,1], [4,8]))")},
      {"PadPastTheRegisters", one("%x: int8[3]", "%y = pad(%x, [1,140000], 7)")},
      {"Tiles",
       "graph(%x: int8[2,3]) { %a = tile(%x, [2,3])  %b = tile(%x, [37,5])  return %a, %b }"},
      {"PastTheRegisters", one("%x: int8[70001]", "%y = clamp(%x) min_val=-5 max_val=90")},
      {"Ports",
       "graph(%unused: int8[5], %x: int8[3]) { %y = clamp(%x) min_val=0 max_val=9  return %y, %x, "
       "%y, int16[2]{7,8} }"},
  };
}

class Compiles : public ::testing::TestWithParam<Case> {};

TEST_P(Compiles, Exactly) {
  const Graph graph = parse(GetParam().graph);
  for (const Accelerator& npu : accelerators()) {
    SCOPED_TRACE(npu.name);
    const Result<Executable> executable = compile(
        graph, options_for(npu.name, npu.macs_per_core == 128 ? Goal::Size : Goal::Performance));
    ASSERT_TRUE(executable) << executable.error().text();
    expect_exact(graph, *executable);
    if (HasFailure()) return;
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Compiles, ::testing::ValuesIn(cases()),
                         ::testing::PrintToStringParamName());

// An inverted residual block, whose two wide tensors have 36,864 bytes each.
constexpr std::string_view kBlock = R"(graph(%x: int8[1,24,24,8]) {
  %a: int32 = conv2d(%x, int8[64,1,1,8]{random 1}, 0, 0, 0)
  %wide: int8 = rescale(%a, 1073741824, 38, 0, 0) scale32=true
  %deep: int32 = depthwise_conv2d(%wide, int8[3,3,64,1]{random 2}, 0, 0, 0) pad=[1,1,1,1]
  %c: int8 = rescale(%deep, 1073741824, 38, 0, 0) scale32=true
  %d: int32 = conv2d(%c, int8[8,1,1,64]{random 3}, 0, 0, 0)
  %y: int8 = rescale(%d, 1073741824, 39, 0, 0) scale32=true
  return %y })";

TEST(Compiler, CascadesToKeepEachBudget) {
  const Graph graph = parse(kBlock);
  CompileOptions options = options_for("ethos-u55-128", Goal::Size);
  const int64_t least = compile(graph, options).value().scratch_bytes;
  // The two ports, three rows of one tensor and one of the other.
  EXPECT_EQ(least, 2 * 24 * 24 * 8 + 4 * 24 * 64);
  options.goal = Goal::Performance;
  for (const int64_t budget : {least, least + 5000, 3 * least}) {
    options.system.cache_bytes = budget;
    const Executable executable = compile(graph, options).value();
    EXPECT_LE(executable.scratch_bytes, budget);
    expect_exact(graph, executable);
  }
  options.system.cache_bytes = least - 1;
  const Diagnostic error = compile(graph, options).error();
  EXPECT_EQ(error.code, Code::Unsupported);
  EXPECT_THAT(error.text(),
              AllOf(HasSubstr("needs 15360 bytes of scratch, but the budget is 15359"),
                    HasSubstr("4608 bytes: CONV2D 'a'")));
}

TEST(Compiler, KeepsTheCommandsOfATallCascadeFew) {
  const auto executable = compile(
      parse(one(
          "%x: int16[1,60001,3,1]",
          R"(%w: int32 = cast(%x)  %p = mul(%w, %w, 9)  %q = add(%p, %w)  %y: int8 = rescale(%q, 1518500249, 38, 0, 0) scale32=true)")),
      options_for("ethos-u55-128", Goal::Size));
  ASSERT_TRUE(executable);
  EXPECT_LT(executable->payload.size(), 2'000'000U);
}

TEST(Compiler, SpillsWhatFastScratchCannotHold) {
  const Graph graph = parse(kBlock);
  CompileOptions options = options_for("ethos-u65-256");
  for (const int64_t budget : {0, 2000, 30'000, 400'000}) {
    options.system.cache_bytes = budget;
    const Executable executable = compile(graph, options).value();
    EXPECT_LE(executable.fast_scratch_bytes, budget);
    EXPECT_EQ(executable.scratch_bytes > 36'864, budget < 8000) << budget;
    expect_exact(graph, executable);
  }
}

TEST(Compiler, CopiesAnImageOutOfDramOnlyForSpeed) {
  const Graph graph = parse(convolution("conv2d", "1,48,48,3", "16,3,3,3", 16, ""));
  for (const std::string_view npu : {"ethos-u65-256", "ethos-u85-256"}) {
    const Executable executable = compile(graph, options_for(npu)).value();
    EXPECT_GT(executable.fast_scratch_bytes, 3 * 48 * 3);
    expect_exact(graph, executable);
    EXPECT_EQ(compile(graph, options_for(npu, Goal::Size)).value().fast_scratch_bytes, 0);
  }
}

TEST(Compiler, ALongSkipDoesNotKeepItsConcatenationAlive) {
  std::string body = "%t0 = max_pool2d(%x) kernel=[2,1] pad=[1,0,0,0]";
  // Each reads all the rows of the one before, so none can be in a cascade with it.
  for (int i = 1; i <= 10; ++i)
    body += fmt::format(
        "  %r{0} = reverse(%t{1}) axis=1  %t{0} = max_pool2d(%r{0}) kernel=[2,1] pad=[1,0,0,0]", i,
        i - 1);
  const Graph graph = parse(one("%x: int8[1,32,32,16]", body + R"(
    %s: int32 = conv2d(%t10, int8[64,1,1,16]{random 1}, 0, 0, 0)
    %w: int8 = rescale(%s, 1518500249, 40, 0, 0) scale32=true
    %c = concat(%t0, %w) axis=3  %y = max_pool2d(%c) kernel=[2,2] stride=[2,2])"));
  const Executable executable = compile(graph, options_for("ethos-u55-128", Goal::Size)).value();
  EXPECT_LT(executable.scratch_bytes, 5 * 32 * 32 * 16);
  expect_exact(graph, executable);
}

TEST(Compiler, RefusesPartialSumsThatCouldPass32Bits) {
  const auto executable =
      compile(parse(one("%x: int16[1,140,1,256]",
                        R"(%s: int48 = conv2d(%x, int8[1,3,1,256]{127}, 0, 0, 0) dilation=[64,1]
         %y: int16 = rescale(%s, int16[1]{23456}, 32, 0, 0))")),
              options_for("ethos-u55-128"));
  ASSERT_FALSE(executable);
  EXPECT_THAT(executable.error().notes, ElementsAre(HasSubstr("could pass 32 bits")));
}

TEST(Compiler, FillsAVastBorderFromFewConstants) {
  const auto executable = compile(parse(one("%x: int8[3]", "%y = pad(%x, [0,50000000], 7)")),
                                  options_for("ethos-u55-128"));
  EXPECT_LT(executable.value().constants.size(), 70'000U);
}

TEST(Compiler, RefusesToMakeBillionsOfWeights) {
  const Diagnostic error =
      compile(parse(R"(graph(%x: int8[1,64,64,1024], %p: int8[1,300,300,20000]) {
    %dilated: int32 = conv2d(%x, int8[1024,2,2,1024]{3}, 0, 0, 0) dilation=[63,63]
    %average = avg_pool2d(%p, 0, 0) kernel=[300,300]
    %fine: int32 = conv2d(%x, int8[1,1,1,1024]{3}, 0, 0, 0)
    return %dilated, %average, %fine })"),
              options_for("ethos-u55-128"))
          .error();
  EXPECT_THAT(error.notes, ElementsAre(HasSubstr("'dilated': it would take the stream to "),
                                       HasSubstr("'average': it would take")));
}

TEST(Compiler, ListsControlFlowAndCustomOperatorsWithTheRest) {
  const Diagnostic error = compile(parse(R"(graph(%x: int32[1]) {
    %before = intdiv(%x, %x)
    %loop: int32[1] = while_loop(%before)
      graph(%i: int32[1]) { %c = greater(%i, int32[1]{0})  return %c }
      graph(%i: int32[1]) { %n = sub(%i, int32[1]{1})  return %n }
    %own: int32[1] = custom(%loop) operator_name='mine' domain_name='here'
    %after = intdiv(%own, %x)
    return %after })"),
                                   options_for("ethos-u55-128"))
                               .error();
  EXPECT_THAT(error.notes,
              ElementsAre(AllOf(HasSubstr("WHILE_LOOP 'loop': its trip count"), HasSubstr("CPU")),
                          HasSubstr("INTDIV 'before'"), HasSubstr("CUSTOM 'own'"),
                          HasSubstr("INTDIV 'after'")));
}

TEST(Compiler, ListsEveryOperatorThatItRefuses) {
  const Diagnostic error =
      compile(parse(R"(graph(%x: int32[4], %f: fp32[4], %w: int8[1,1,1,1], %n: int16[1,1,1,1]) {
    %quotient = intdiv(%x, %x)
    %fine = abs(%quotient)
    %float = exp(%f)
    %dynamic: int32 = conv2d(%w, %w, 0, 0, 0)
    %long: int48 = conv2d(%n, int8[1,1,1,1]{3}, 0, 0, 0)
    return %fine, %float, %dynamic, %long })"),
              options_for("ethos-u55-256"))
          .error();
  EXPECT_EQ(error.code, Code::Unsupported);
  EXPECT_THAT(error.notes,
              ElementsAre(AllOf(HasSubstr("INTDIV 'quotient'"), HasSubstr("leave it to the CPU")),
                          AllOf(HasSubstr("EXP 'float'"), HasSubstr("quantise")),
                          AllOf(HasSubstr("CONV2D 'dynamic': its weight"), HasSubstr("constant")),
                          AllOf(HasSubstr("CONV2D 'long'"), HasSubstr("int48"))));
}

}  // namespace
}  // namespace tosac::ethosu
