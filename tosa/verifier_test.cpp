#include "tosa/verifier.h"

#include <gtest/gtest.h>

#include "tosa/printer.h"
#include "tosa/testing/parser.h"

namespace tosac {
namespace {

// A graph that is valid with `good` in place of each $, and refused with `bad`.
struct Rule {
  const char* inputs;
  const char* operation;
  const char* good;
  const char* bad;
  const char* message;
};

Result<> verify_with(const Rule& rule, std::string_view value) {
  std::string text = fmt::format("graph({}) {{ %y{} return %y }}", rule.inputs, rule.operation);
  for (size_t at = 0; (at = text.find('$')) != std::string::npos;) text.replace(at, 1, value);
  return verify(parse_unverified(text));
}

void expect_rules(Code code, std::initializer_list<Rule> rules) {
  for (const Rule& rule : rules) {
    const Result<> good = verify_with(rule, rule.good);
    EXPECT_TRUE(good) << rule.operation << ": " << good.error().text();
    const Result<> bad = verify_with(rule, rule.bad);
    if (bad) {
      ADD_FAILURE() << rule.operation << " accepts " << rule.bad;
      continue;
    }
    EXPECT_EQ(bad.error().code, code) << bad.error().text();
    EXPECT_TRUE(bad.error().text().contains(rule.message)) << bad.error().text();
  }
}

constexpr const char* kImage = "%x: int8[1,4,4,2], %w: int8[3,2,2,2]";
constexpr const char* kWideImage = "%x: int16[1,4,4,2], %w: int8[3,2,2,2]";
constexpr const char* kPixel = "%x: int8[1,1,1,1]";
constexpr const char* kMatrix = "%x: int8[2,3]";

// clang-format off
TEST(Verifier, WindowRules) {
  expect_rules(Code::Malformed, {
      {kImage, "= conv2d(%x, %w, 0, 0, 0) pad=[0,$,0,0]", "0", "-1", "pad is [0, -1, 0, 0]"},
      {kImage, "= conv2d(%x, %w, 0, 0, 0) stride=[1,$]", "1", "0", "stride is [1, 0]"},
      {kImage, "= conv2d(%x, %w, 0, 0, 0) stride=[$,1]", "2", "3", "multiple of the stride 3"},
      {kImage, "= conv2d(%x, %w, 0, 0, 0) dilation=[$,1]", "1", "0", "dilation is [0, 1]"},
      {kImage, "= conv2d(%x, %w, 0, 0, 0) dilation=[1,$]", "3", "4", "less than the kernel's extent of 5"},
      {kImage, "= conv2d(%x, %w, 0, 0, 0) pad=[$]", "0,0,0,0", "0,0,0", "pad has 3 values"},
      {kImage, "= conv2d(%x, %w, int32[$]{0}, 0, 0)", "3", "2", "bias has 2 values"},
      {kImage, "= conv2d(%x, int8[3,2,2,$]{0}, 0, 0, 0)", "2", "1", "has 2 channels"},
      {kImage, "= conv2d(%x, $[3,2,2,2]{0}, 0, 0, 1)", "int8", "int4", "weight_zp is 1"},
      {kImage, "= conv2d(%x, %w, 0, int8[$]{0}, 0)", "1", "2", "input_zp has 2 values"},
      {kImage, "= conv2d(%x, %w, 0, 0, 0) acc_type=$", "int32", "int48", "acc_type int48"},
      {kImage, ": int32[1,3,$,3] = conv2d(%x, %w, 0, 0, 0)", "3", "4", "its operands give [1,3,3,3]"},
      {kWideImage, "= conv2d(%x, %w, 0, $, 0)", "0", "1", "input_zp is 1, but must be 0 for int16"},
      {kImage, "= depthwise_conv2d(%x, %w, int32[$]{0}, 0, 0)", "4", "2", "each of the 4 output channels"},
      {kImage, "= depthwise_conv2d(%x, int8[1,1,$,1]{0}, 0, 0, 0)", "2", "3", "has 2 channels"},
      {"%x: int8[1,4,1,1,1]", "= conv3d(%x, int8[1,1,1,1,1]{0}, 0, 0, 0) stride=[$,1,1]", "3", "2", "padded depth"},
      {kImage, "= transpose_conv2d(%x, %w, 0, 0, 0) out_pad=[0,0,0,$]", "-1", "-2", "crop less than the kernel width"},
      {kImage, "= transpose_conv2d(%x, %w, 0, 0, 0) stride=[$,1]", "1", "0", "stride is [0, 1]"},
      {kPixel, "= transpose_conv2d(%x, int8[1,2,1,1]{0}, 0, 0, 0) out_pad=[-1,$,0,0]", "0", "-1", "crops the whole height"},
      {kImage, "= max_pool2d(%x) kernel=[$,1]", "1", "0", "kernel is [0, 1]"},
      {kImage, "= max_pool2d(%x) kernel=[2,2] pad=[0,0,$,0]", "1", "2", "smaller than the kernel"},
      {kImage, "= max_pool2d(%x) kernel=[2,2] pad=[$,0,0,0]", "0", "-1", "at least 0"},
      {kImage, "= max_pool2d(%x) kernel=[1,1] stride=[1,$]", "3", "2", "multiple of the stride"},
      {kImage, "= max_pool2d(%x) kernel=[1,1] nan_mode=$", "ignore", "other", "one of: propagate, ignore"},
      {kWideImage, "= avg_pool2d(%x, $, 0) kernel=[1,1]", "0", "1", "input_zp is 1"},
      {kWideImage, "= avg_pool2d(%x, 0, $) kernel=[1,1]", "0", "1", "output_zp is 1"},
      {"%x: int8[$]", "= max_pool2d(%x) kernel=[1,1]", "1,1,1,1", "1,1,1", "must have rank 4"},
      {"%a: int8[2,3,4], %b: int8[$,5]", "= matmul(%a, %b, 1, 1)", "2,4", "2,3", "[N,H,C] and [N,C,W]"},
      {"%a: int8[2,3,4], %b: int8[$,5]", "= matmul(%a, %b, 1, 1)", "2,4", "1,4", "[N,H,C] and [N,C,W]"},
      {"%a: fp32[1,1,1]", "= matmul(%a, %a, $, 0)", "-0", "0.5", "A_zp is 0.5"},
      {"%a: int16[1,1,1]", "= matmul(%a, %a, 0, $)", "0", "1", "B_zp is 1"},
      {"%x: fp32[1,$,2]", ", %z = rfft2d(%x)", "4", "3", "height is 3, but must be a power of two"},
      {"%x: fp32[1,2,2], %i: fp32[1,2,$]", ", %z = fft2d(%x, %i)", "2", "4", "input_imag is [1,2,4]"},
  });
}

TEST(Verifier, ResizeRules) {
  expect_rules(Code::Malformed, {
      {kPixel, "= resize(%x, [$,1,1,1], [0,0], [0,0])", "1", "0", "scale is 0/1"},
      {kPixel, "= resize(%x, [1,1,1,$], [0,0], [0,0])", "1", "0", "scale is 1/0"},
      {kPixel, "= resize(%x, [$,8,1,1], [0,0], [0,0])", "2048", "2049", "scale is 2049/8"},
      {kPixel, "= resize(%x, [2,$,1,1], [0,0], [0,0])", "31", "32", "scale is 2/32"},
      {kPixel, "= resize(%x, [2,1,1,1], [$,0], [0,0])", "-2", "-3", "offset is -3"},
      {"%x: int8[1,40,1,1]", "= resize(%x, [2,1,1,1], [$,0], [0,0])", "31", "32", "offset is 32"},
      {"%x: int8[1,40,1,1]", "= resize(%x, [2,1,1,1], [0,0], [$,0])", "-32", "-33", "border is -33"},
      {kPixel, "= resize(%x, [1,1,2,1], [0,0], [0,$])", "1", "2", "width border is 2"},
      {kPixel, "= resize(%x, [4,2,1,1], [-1,0], [$,0])", "1", "2", "multiple of the height scale's denominator"},
      {"%x: int8[1,$,1,1]", "= resize(%x, [1,1,1,1], [0,0], [0,0])", "16383", "16384", "at most 16383"},
      {"%x: int8[1,8192,1,1]", "= resize(%x, [2,1,1,1], [0,0], [$,0])", "0", "1", "to 16384"},
      {kPixel, ": $ = resize(%x, [1,1,1,1], [0,0], [0,0]) mode=bilinear", "int32", "int8", "bilinear widens"},
  });
}

TEST(Verifier, ElementwiseRules) {
  expect_rules(Code::Malformed, {
      {"%a: int32[2,1], %b: int32[$]", "= add(%a, %b)", "1,3", "3,3", "does not broadcast"},
      {"%a: int32[2,1], %b: int32[$]", "= add(%a, %b)", "1,1", "1", "must have the rank"},
      {"%c: bool[2], %a: int8[1], %b: int8[$]", "= select(%c, %a, %b)", "2", "3", "input3 is [3]"},
      {"%a: $[1]", "= add(%a, %a)", "int32", "int8", "no such combination of types"},
      {kMatrix, ": $ = cast(%x)", "fp16", "fp8e4m3", "output fp8e4m3"},
      {kMatrix, "= bitwise_and(%x$)", ", %x", "", "has 1 inputs, but takes 2"},
      {kMatrix, "$ = bitwise_not(%x)", "", ", %z", "has 2 outputs, but gives 1"},
      {kMatrix, "= clamp(%x) min_val=5 max_val=$", "5", "4", "min_val 5 and max_val 4"},
      {"%x: fp32[1]", "= clamp(%x) min_val=$", "-inf", "nan", "must be numbers"},
      {"%x: $[1]", "= negate(%x, 1, 0)", "int8", "int16", "input1_zp is 1"},
      {"%x: $[1]", "= negate(%x, 0, 1)", "int8", "int32", "output_zp is 1"},
      {kMatrix, "= table(%x, int8[$]{0})", "256", "255", "256 entries"},
      {"%x: int16[1]", "= table(%x, int16[$]{0})", "513", "512", "513 entries"},
  });
}

TEST(Verifier, RescaleRules) {
  expect_rules(Code::Malformed, {
      {"%x: $[1]", "= rescale(%x, 1, 2, 1, 0)", "int8", "int16", "input_zp is 1"},
      {kMatrix, ": $ = rescale(%x, 1, 2, 0, 1)", "int8", "int32", "output_zp is 1"},
      {"%x: int16[1]", "= rescale(%x, 1, 2, $, 0) input_unsigned=true", "32768", "1", "0 or 32768"},
      {kMatrix, ": int16 = rescale(%x, 1, 2, 0, $) output_unsigned=true", "32768", "32767", "0 or 32768"},
      {"%x: $[1]", "= rescale(%x, 1, 2, 0, 0) scale32=true", "int32", "int48", "scale32 must not"},
      {kMatrix, "= rescale(%x, 1, 2, 0, 0) rounding_mode=double scale32=$", "true", "false", "needs scale32"},
      {kMatrix, "= rescale(%x, 1, 2, 255, 0) input_unsigned=true output_unsigned=$", "false", "true", "not both"},
      {kMatrix, ": $ = rescale(%x, 1, 2, 0, 0) input_unsigned=true", "int16", "int32", "input_unsigned needs"},
      {kMatrix, ": $ = rescale(%x, 1, 2, 0, 0) output_unsigned=true", "int16", "int32", "output_unsigned needs"},
      {"%x: $[1]", "= rescale(%x, 1, 2, 0, 0) input_unsigned=true", "int16", "int48", "input_unsigned needs"},
      {"%x: $[1]", "= rescale(%x, 1, 2, 0, 0) output_unsigned=true", "int16", "int32", "output_unsigned needs"},
      {"%x: int8[$]", "= rescale(%x, 1, 2, 0, 0) per_channel=true", "1", "", "rank of at least 1"},
      {kMatrix, "= rescale(%x, int16[$]{1}, int8[3]{2}, 0, 0) per_channel=true", "3", "1", "multiplier has 1"},
      {kMatrix, "= rescale(%x, 1, int8[$]{2}, 0, 0)", "1", "3", "shift has 3"},
      {kMatrix, "= rescale(%x, $[1]{1}, 2, 0, 0)", "int16", "int32", "must be int16"},
  });
}

TEST(Verifier, LayoutRules) {
  expect_rules(Code::Malformed, {
      {kMatrix, "= argmax(%x) axis=$", "1", "2", "axis 2 is not an axis"},
      {kMatrix, "= reduce_max(%x) axis=$", "0", "-1", "axis -1 is not an axis"},
      {kMatrix, "= reverse(%x) axis=$", "1", "2", "axis 2"},
      {kMatrix, "= concat(%x) axis=$", "1", "2", "axis 2"},
      {kMatrix, "= concat($)", "%x", "", "at least one input"},
      {kMatrix, "= concat(%x, int8[$]{0})", "1,3", "2,4", "differ only along axis 0"},
      {kMatrix, "= concat(%x, int8[$]{0})", "1,3", "3", "differ only along axis 0"},
      {kMatrix, "= pad(%x, [0,0,$,0], 0)", "0", "-1", "at least 0"},
      {kMatrix, "= pad(%x, [$], 0)", "0,0,0,0", "0,0", "needs 4"},
      {kMatrix, "= reshape(%x, [$])", "6", "7", "do not fill"},
      {kMatrix, "= reshape(%x, [$,-1])", "3", "4", "do not fill"},
      {kMatrix, "= reshape(%x, [$,-1])", "1", "-1", "at most one -1"},
      {kMatrix, "= reshape(%x, [$,6])", "1", "0", "must be positive"},
      {kMatrix, "= reshape(%x, $)", "[6]", "%x", "must be a constant shape"},
      {kMatrix, "= slice(%x, [$,0], [1,1])", "0", "-1", "start is [-1, 0]"},
      {kMatrix, "= slice(%x, [0,0], [$,1])", "1", "0", "no size may be 0"},
      {kMatrix, "= slice(%x, [0,1], [1,$])", "2", "3", "passes the end of axis 1"},
      {kMatrix, "= slice(%x, [$], [1,1])", "0,0", "0", "start has 1 values"},
      {kMatrix, "= tile(%x, [1,$])", "1", "0", "at least 1"},
      {kMatrix, "= transpose(%x) perms=[$]", "1,0", "1,1", "each axis"},
      {kMatrix, "= transpose(%x) perms=[$]", "1,0", "2,0", "each axis"},
      {kMatrix, "= transpose(%x) perms=[$]", "1,0", "0", "each axis"},
      {"%x: int8[2,3,4], %i: int32[$,5]", "= gather(%x, %i)", "2", "1", "batch size"},
      {"%x: int8[2,3,4], %i: int32[2,$]", "= scatter(%x, %i, %x)", "3", "2", "[N,K,C], [N,W] and [N,W,C]"},
      {"%x: int8[$]", "= identity(%x)", "1", "0", "at least 1"},
      {"%x: int8[$]", "= identity(%x)", "?", "-9223372036854775808", "at least 1"},
  });
}

TEST(Verifier, ControlFlowRules) {
  expect_rules(Code::Malformed, {
      {"%c: bool[$]", ": int8 = cond_if(%c) graph() { return int8[]{1} } graph() { return int8[]{2} }", "1,1", "2", "one element"},
      {"%c: bool[]", ": bool = cond_if(%c, %c) graph(%a: bool[$]) { return bool[]{1} } graph(%a: bool[]) { return %a }", "", "1", "then_graph's are (bool[1])"},
      {"%c: bool[]", ": bool = cond_if(%c, %c) graph(%a: bool[]) { return %a } graph($) { return bool[]{1} }", "%a: bool[]", "", "else_graph's are ()"},
      {"%c: bool[]", ": int8 = cond_if(%c) graph() { return int8[]{1} } graph() { return $[]{2} }", "int8", "int16", "else_graph's are (int16[])"},
      {"%c: bool[]", ": $ = cond_if(%c) graph() { return int8[]{1} } graph() { return int8[]{2} }", "int8", "int16", "the results are"},
      {"%c: bool[]", ": bool = while_loop(%c) graph(%a: bool[]) { return $ } graph(%a: bool[]) { return %a }", "%a", "int8[]{1}", "must give one bool"},
      {"%c: bool[]", ": bool = while_loop(%c) graph(%a: bool[]) { return $ } graph(%a: bool[]) { return %a }", "%a", "bool[2]{1}", "must give one bool"},
      {"%c: bool[]", ": bool = while_loop(%c) graph(%a: bool[$]) { return bool[]{0} } graph(%a: bool[]) { return %a }", "", "1", "cond_graph's are"},
      {"%c: bool[]", ": bool = while_loop(%c) graph(%a: bool[]) { return %a } graph(%a: bool[]) { return $ }", "%a", "%a, %a", "body_graph's outputs"},
      {kMatrix, "= identity(%x)  variable 'v' int8[2,3]  variable_write(%x) name='$'", "v", "w", "no variable 'w'"},
      {kMatrix, "= identity(%x)  variable 'v' int8[2,$]  variable_write(%x) name='v'", "3", "4", "variable 'v' is int8[2,4]"},
      {kMatrix, "= identity(%x)  variable 'v' int8[1]  %r: $ = variable_read() name='v'", "int8", "int16", "the results are"},
      {kMatrix, "= identity(%x)  variable 'v' int8[1]  variable '$' int8[1]", "w", "v", "declared twice"},
      {kMatrix, "= identity(%x)  variable 'v' int8[$]", "1", "?", "no unknown dimension"},
  });
}

TEST(Verifier, LevelLimits) {
  expect_rules(Code::Unsupported, {
      {"%x: int8[1,1,1,1,1,$]", "= identity(%x)", "1", "1,1", "rank 7"},
      {kPixel, "= reshape(%x, [1,1,1,1,1,$])", "1", "1,1", "rank 7"},
      {"%x: int8[$]", "= identity(%x)", "2147483647", "2147483648", "2 GiB"},
      {"%x: int32[$]", "= identity(%x)", "536870911", "536870912", "2 GiB"},
      {"%x: int8[$]", "= identity(%x)", "1", "4294967296,4294967296", "2 GiB"},
      {"%x: int8[1]", "= tile(%x, [$])", "2147483647", "9223372036854775807", "multiples"},
      {kPixel, "= conv2d(%x, %x, 0, 0, 0) pad=[0,0,0,$]", "8192", "8193", "pad is 8193"},
      {kPixel, "= conv2d(%x, %x, 0, 0, 0) stride=[$,1]", "8192", "8193", "stride is 8193"},
      {kPixel, "= depthwise_conv2d(%x, %x, 0, 0, 0) dilation=[1,$]", "8192", "8193", "dilated kernel width is 8193"},
      {"%x: int8[1,$,1,1,1]", "= conv3d(%x, %x, 0, 0, 0)", "8192", "8193", "dilated kernel depth"},
      {"%x: int8[1,$,1,1]", "= transpose_conv2d(%x, %x, 0, 0, 0)", "8192", "8193", "kernel height"},
      {kPixel, "= transpose_conv2d(%x, %x, 0, 0, 0) out_pad=[$,0,0,0]", "8192", "8193", "out_pad is 8193"},
      {kPixel, "= transpose_conv2d(%x, %x, 0, 0, 0) stride=[1,$]", "8192", "8193", "stride is 8193"},
      {"%x: int8[1,9000,1,1]", "= max_pool2d(%x) kernel=[$,1]", "8192", "8193", "kernel height is 8193"},
      {kPixel, "= avg_pool2d(%x, 0, 0) kernel=[1,1] stride=[$,1]", "8192", "8193", "stride is 8193"},
      {"%x: fp32[1,1,$]", ", %z = rfft2d(%x)", "8192", "16384", "width is 16384"},
      {kPixel, "= resize(%x, [$,1,1,1], [0,0], [0,0])", "256", "257", "scale is 257"},
  });
}
// clang-format on

TEST(Verifier, LimitsListsAndNesting) {
  const auto concat = [](int count) {
    std::string parts;
    for (int i = 0; i < count; ++i) parts += "%x, ";
    return verify(parse_unverified("graph(%x: int8[1]) { %y = concat(" + parts + ") return %y }"));
  };
  EXPECT_TRUE(concat(64));
  EXPECT_EQ(concat(65).error().code, Code::Unsupported);

  const auto nested = [](int depth) {
    std::string text = "graph() { return }";
    for (int i = 0; i < depth; ++i) {
      text = fmt::format("graph() {{ cond_if(bool[]{{1}}) {} graph() {{ return }} return }}", text);
    }
    return verify(parse_unverified(text));
  };
  EXPECT_TRUE(nested(6));
  EXPECT_TRUE(nested(7).error().message.contains("nesting depth is 7"));
}

TEST(Verifier, ReportsEveryProblemWithItsSource) {
  Graph graph = parse_unverified(R"(graph(%x: int16[1,4,4,1]) {
      %a: int16[1,4,4,1] = max_pool2d(%x) kernel=[1,1] stride=[9000,1]
      %b: int16[1,4,4,1] = avg_pool2d(%x, 1, 2) kernel=[1,1]
      %c = reverse(%b) axis=4
      return %a, %c })");
  graph.nodes[1].origin = "net.py:3";
  const Diagnostic problem = verify(graph).error();
  EXPECT_EQ(problem.code, Code::Malformed);
  for (const char* part : {"MAX_POOL2D 'a': stride is 9000", "AVG_POOL2D 'b' at net.py:3: input_zp",
                           "output_zp is 2", "REVERSE 'c': axis 4"}) {
    EXPECT_TRUE(problem.text().contains(part)) << problem.text();
  }
}

TEST(Verifier, ChecksDefinitions) {
  const Graph valid = parse("graph(%x: int32[1]) { %a = abs(%x)  %b = clz(%a)  return %b }");
  const auto message = [&](void (*damage)(Graph&)) {
    Graph graph = valid;
    damage(graph);
    return verify(graph).error().message;
  };
  EXPECT_TRUE(message([](Graph& g) { std::swap(g.nodes[0], g.nodes[1]); }).contains("before it"));
  EXPECT_TRUE(
      message([](Graph& g) { g.nodes[0].operands[0] = ValueId(99); }).contains("before it"));
  EXPECT_TRUE(message([](Graph& g) { g.nodes.push_back(g.nodes[0]); }).contains("already defined"));
  EXPECT_EQ(message([](Graph& g) { g.nodes.pop_back(); }), "is never defined");
  EXPECT_EQ(message([](Graph& g) { g.inputs.push_back(g.inputs[0]); }), "is defined twice");
}

TEST(Specialise, FixesUnknownDimensionsAndOtherSizes) {
  const auto model = [](const char* size, const char* rows) {
    return parse(fmt::format(R"(graph(%x: int8[1,{0},4,1], %c: bool[]) {{
        %a = max_pool2d(%x) kernel=[2,2] stride=[2,2]
        %b: int8 = cond_if(%c, %x) graph(%p: int8[1,{0},4,1]) {{ %q = reverse(%p)  return %q }}
                                   graph(%p: int8[1,{0},4,1]) {{ return %p }}
        %y = reshape(%a, [{1},2])
        return %y, %b }})",
                             size, rows));
  };
  EXPECT_FALSE(is_static(model("?", "-1")));
  for (const char* size : {"?", "2"}) {
    Graph graph = model(size, "-1");
    ASSERT_TRUE(specialise(graph, {{{1, 6, 4, 1}, {}}}));
    EXPECT_TRUE(is_static(graph));
    EXPECT_EQ(print(graph), print(model("6", "3")));
  }
  const auto message = [&](const Shape& shape) {
    Graph graph = model("?", "3");
    return specialise(graph, {{shape, {}}}).error().text();
  };
  EXPECT_TRUE(message({1, 5, 4, 1}).starts_with("MAX_POOL2D 'a': the padded height of 5"));
  EXPECT_TRUE(message({1, 8, 4, 1}).starts_with("RESHAPE 'y'"));
  EXPECT_TRUE(message({1, 6, 4}).starts_with("input 'x' is int8[1,?,4,1]"));
  EXPECT_TRUE(message({1, 0, 4, 1}).contains("at least 1"));
}

}  // namespace
}  // namespace tosac
