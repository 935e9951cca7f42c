#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "analysis/inspect/findings.h"
#include "analysis/inspect/outline.h"
#include "analysis/inspect/summary.h"
#include "tosa/testing/parser.h"

namespace tosac::inspect {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using enum Finding::Removal;

std::string text_of(const Operator& each, std::string_view name) {
  const auto found = std::ranges::find(each.properties, name, &Property::name);
  return found == each.properties.end() ? "absent" : found->text;
}

TEST(Outline, FoldsConstantsIntoTheirUsersAndGivesScalesAsReals) {
  const Outline outline = outline_of(parse(R"(graph(%x: int8[1,4,4,2]) {
    %s: int32 = conv2d(%x, int8[2,2,1,2]{-7,1,2,3,4,5,6,90}, 0, -3, 0) stride=[2,1]
    %y: int8 = rescale(%s, int32[2]{1073741824,1610612736}, int8[2]{31,33}, 0, -128) scale32=true per_channel=true output_unsigned=false
    %u: int8 = rescale(%y, 1073741824, 32, 0, -128) scale32=true output_unsigned=true
    return %u })"));
  ASSERT_EQ(outline.operators.size(), 3U);
  const Operator& conv = outline.operators[0];
  EXPECT_THAT(conv.inputs, ElementsAre(outline.inputs[0].activation));
  EXPECT_EQ(conv.macs, 2 * 4 * 8);
  EXPECT_EQ(text_of(conv, "weight"), "int8[2,2,1,2] from -7 to 90");
  EXPECT_EQ(text_of(conv, "input_zp"), "-3");
  EXPECT_EQ(text_of(conv, "stride"), "[2,1]");
  EXPECT_THAT(outline.operators[1].properties[0].reals, ElementsAre(0.5, 0.1875));
  EXPECT_EQ(text_of(outline.operators[1], "multiplier"), "absent");
  EXPECT_EQ(text_of(outline.operators[2], "scale"), "0.25");
  EXPECT_EQ(text_of(outline.operators[2], "output_zp"), "128");
}

TEST(Outline, ARegionReadsWhatItsOperatorTakes) {
  const Outline outline = outline_of(parse(R"(graph(%x: int32[1]) {
    %y: int32[1] = while_loop(%x)
      graph(%i: int32[1]) { %c = greater(%i, int32[1]{0})  return %c }
      graph(%i: int32[1]) { %n = sub(%i, int32[1]{1})  return %n }
    %z = abs(%y)  return %z })"));
  const auto is = [](const char* type, const char* region) {
    return AllOf(Field(&Operator::type, type), Field(&Operator::region, region));
  };
  ASSERT_THAT(outline.operators, ElementsAre(is("WHILE_LOOP", ""), is("GREATER", "cond"),
                                             is("SUB", "body"), is("ABS", "")));
  EXPECT_EQ(outline.operators[2].parent, 0U);
  EXPECT_EQ(outline.operators[2].inputs, outline.operators[0].inputs);
}

TEST(Summary, FindsThePortsZeroPointsThroughViews) {
  const Summary summary =
      summarise(parse(R"(graph(%x: int8[1,2,4,4], %both: int8[4], %plain: int8[4]) {
    %t = transpose(%x) perms=[0,2,3,1]
    %s: int32 = conv2d(%t, int8[3,1,1,2]{random 1}, 0, -7, 0)
    %r: int8 = rescale(%s, 1073741824, 33, 0, 11) scale32=true
    %y = clamp(%r) min_val=11 max_val=127
    %a = negate(%both, 1, 0)  %b = negate(%both, 2, 0)  %c = bitwise_not(%plain)
    return %y, %a, %b, %c })"));
  EXPECT_EQ(summary.inputs[0].zero_point, -7);
  EXPECT_EQ(summary.inputs[1].zero_point, std::nullopt);
  EXPECT_EQ(summary.inputs[2].zero_point, std::nullopt);
  EXPECT_EQ(summary.outputs[0].zero_point, 11);
  EXPECT_EQ(summary.outputs[0].scale, std::nullopt);
}

TEST(Summary, FindsAZeroPointBeyondABilinearResize) {
  const Summary summary = summarise(parse(R"(graph(%x: int8[1,4,4,2]) {
    %w: int32 = resize(%x, [4,2,4,2], [-1,-1], [1,1]) mode=bilinear
    %r: int8 = rescale(%w, 1073741824, 34, 0, 0) scale32=true
    %y = negate(%r, -128, 3)  return %y })"));
  EXPECT_EQ(summary.inputs[0].zero_point, -128);
}

TEST(Summary, ReadsTheScalesOfAModelThatQuantisesItsOwnPorts) {
  const Summary summary = summarise(parse(R"(graph(%x: fp32[4]) {
    %m = mul(%x, fp32[1]{64}, 0)  %a = add(%m, fp32[1]{-5})  %q: int8 = cast(%a)
    %t = table(%q, int8[256]{random 1})
    %w: int32 = cast(%t)  %c = sub(%w, int32[1]{9})  %f: fp32 = cast(%c)
    %y = mul(fp32[1]{0.25}, %f, 0)  return %y })"));
  EXPECT_EQ(summary.inputs[0].scale, 1 / 64.0);
  EXPECT_EQ(summary.inputs[0].zero_point, -5);
  EXPECT_EQ(summary.outputs[0].scale, 0.25);
  EXPECT_EQ(summary.outputs[0].zero_point, 9);
}

TEST(Summary, CountsWhatIsAliveAtOnce) {
  const Summary summary = summarise(parse(R"(graph(%x: int8[100]) {
    %w: int32 = cast(%x)  %k = int32[100]{random 1 0 9}
    %a = add(%w, %k)  %b = sub(%a, %k)  %c = add(%b, %w)  return %c })"));
  EXPECT_EQ(summary.weights_bytes, 400);
  EXPECT_EQ(summary.activation_bytes, 1700);
  EXPECT_EQ(summary.peak_activation_bytes, 1200);
  EXPECT_EQ(summary.largest_activation_bytes, 400);
}

TEST(Summary, GivesNoScaleWhereAPortIsNoPlainMapOfOneInteger) {
  const Summary summary = summarise(parse(R"(graph(%x: fp32[4], %q: int8[4]) {
    %r = reshape(%x, [2,2])
    %a = mul(%r, fp32[1,1]{64}, 0)  %b = mul(%r, fp32[1,1]{8}, 0)
    %qa: int8 = cast(%a)  %qb: int8 = cast(%b)
    %w: int32 = cast(%q)  %m = mul(%w, int32[1]{3}, 4)  %shifted: fp32 = cast(%m)
    %t: bool = cast(%w)  %n: int32 = cast(%t)  %truth: fp32 = cast(%n)
    return %shifted, %truth, %qa, %qb })"));
  EXPECT_EQ(summary.inputs[0].scale, std::nullopt);
  EXPECT_EQ(summary.outputs[0].scale, std::nullopt);
  EXPECT_EQ(summary.outputs[1].scale, std::nullopt);
}

TEST(Summary, CountsWhatRegionsShareOnce) {
  const Summary summary = summarise(parse(R"(graph(%c: bool[1], %x: int32[100]) {
    %y: int32[100] = cond_if(%c, %x)
      graph(%i: int32[100]) { %a = add(%i, int32[100]{random 1 0 9})  return %a }
      graph(%i: int32[100]) { %s = sub(%i, int32[100]{random 1 0 9})  return %s }
    return %y })"));
  EXPECT_EQ(summary.weights_bytes, 400);
  EXPECT_EQ(summary.activation_bytes, 1 + 4 * 400);
  EXPECT_EQ(summary.peak_activation_bytes, 1 + 3 * 400);
}

std::vector<Finding> found(std::string_view text, const PassOptions& passes = {}) {
  return find_waste(parse(text), passes).findings;
}

auto is_finding(const char* kind, const char* words, int64_t bytes, Finding::Removal removal) {
  return AllOf(Field(&Finding::kind, kind), Field(&Finding::message, HasSubstr(words)),
               Field(&Finding::bytes, bytes), Field(&Finding::removal, removal));
}

TEST(Findings, TransposesThatCancelAreRemovedUnlessThePassIsSkipped) {
  constexpr std::string_view kPair = R"(graph(%x: int8[2,3,4]) {
    %a = transpose(%x) perms=[1,2,0]  %b = transpose(%a) perms=[2,0,1]
    %y = bitwise_not(%b)  return %y })";
  EXPECT_THAT(found(kPair), ElementsAre(is_finding("chain", "cancel", 48, Yes)));
  EXPECT_THAT(found(kPair, {.skip = {"all"}}), ElementsAre(is_finding("chain", "cancel", 48, No)));
}

TEST(Findings, ATransposeOfACubeDoesNotCancelByItsShapeAlone) {
  EXPECT_THAT(found(R"(graph(%x: int8[3,3,3]) {
    %a = transpose(%x) perms=[1,2,0]  %y = transpose(%a) perms=[1,2,0]  return %y })"),
              ElementsAre(is_finding("chain", "one copy", 27, Yes)));
}

TEST(Findings, ArithmeticStaysAndEndsWhereAResultIsShared) {
  const std::vector<Finding> findings = found(R"(graph(%x: fp32[8], %z: fp32[8]) {
    %a = add(%x, fp32[1]{2})  %b = mul(%a, %z, 0)  %c = add(%b, fp32[1]{3})
    %d = mul(%c, fp32[1]{5}, 0)  return %c, %d })");
  ASSERT_THAT(findings,
              ElementsAre(is_finding("chain", "ADD, MUL, ADD, ending in ADD 'c'", 64, No)));
  EXPECT_THAT(findings[0].operators, ElementsAre(0, 1, 2));
}

TEST(Findings, ANormalisationCouldFoldIntoItsFilterIfItGoesByChannel) {
  const auto after_filter = [](std::string_view factor) {
    return found(fmt::format(R"(graph(%x: fp32[1,2,2,3]) {{
      %s = conv2d(%x, fp32[2,1,1,3]{{random 1}}, fp32[2]{{random 2}}, 0, 0)
      %y = mul(%s, fp32[{}]{{random 3}}, 0)  return %y }})",
                             factor));
  };
  EXPECT_THAT(after_filter("1,1,1,2"),
              ElementsAre(is_finding("chain", "weights of CONV2D 's'", 32, No)));
  EXPECT_THAT(after_filter("1,2,1,1"), IsEmpty());
}

TEST(Findings, AChainFoldsIntoAFilterOnlyIfEveryLinkGoesByChannel) {
  EXPECT_THAT(found(R"(graph(%x: fp32[1,2,2,3]) {
    %s = conv2d(%x, fp32[2,1,1,3]{random 1}, fp32[2]{random 2}, 0, 0)
    %m = mul(%s, fp32[1,1,1,2]{random 3}, 0)  %y = add(%m, fp32[1,2,2,2]{random 4})  return %y })"),
              ElementsAre(is_finding("chain", "could be one pass", 32, No)));
}

TEST(Findings, FloatsThatFoldAwayAreNoIsland) {
  EXPECT_THAT(found(R"(graph(%x: int8[10]) { %q = table(%x, int8[256]{random 1})
    %k: int8 = cast(fp32[1]{3})  %y = bitwise_xor(%q, %k)  return %y })"),
              ElementsAre(is_finding("redundant", "from constants", 1, Yes)));
}

TEST(Findings, AMessageNamesOnlyAFewKinds) {
  EXPECT_THAT(found(R"(graph(%x: fp32[1]) { %a = abs(%x)  %b = exp(%a)  %c = log(%b)
    %d = sin(%c)  %e = cos(%d)  %f = erf(%e)  return %x })"),
              ElementsAre(is_finding("redundant", "1 EXP and 2 more kinds", 24, Yes)));
}

TEST(Findings, DuplicatesCountTheirMultiplyAdds) {
  const std::vector<Finding> findings = found(R"(graph(%x: int8[1,2,3], %w: int8[1,3,5]) {
    %a: int32 = matmul(%x, %w, 0, 0)  %p = abs(%a)
    %b: int32 = matmul(%x, %w, 0, 0)  %q = abs(%b)
    %m = maximum(%p, %q)  return %m })");
  ASSERT_THAT(findings, ElementsAre(is_finding("duplicate", "'q' repeats ABS 'p'", 80, Yes)));
  EXPECT_EQ(findings[0].macs, 30);
  EXPECT_THAT(findings[0].passes, ElementsAre("merge-duplicates"));
}

TEST(Findings, OnlyOperandsThatCommuteMakeADuplicateWhenSwapped) {
  EXPECT_THAT(found(R"(graph(%x: int32[4], %z: int32[4]) {
    %a = add(%x, %z)  %b = add(%z, %x)  %c = sub(%x, %z)  %d = sub(%z, %x)
    return %a, %b, %c, %d })"),
              ElementsAre(is_finding("duplicate", "ADD 'b' repeats ADD 'a'", 16, No)));
}

TEST(Findings, FloatsAreAnIslandOnlyInAQuantisedModel) {
  constexpr std::string_view kIsland =
      "%f: fp32 = cast(%q)  %e = exp(%f)  %y: int8 = cast(%e)  return %y }";
  EXPECT_THAT(found(fmt::format("graph(%x: int8[10]) {{ %q = table(%x, int8[256]{{random 1}})  {}",
                                kIsland)),
              ElementsAre(is_finding("float-island", "2 CAST, 1 EXP", 90, No)));
  EXPECT_THAT(found(fmt::format("graph(%q: int8[10]) {{ {}", kIsland)), IsEmpty());
}

TEST(Findings, ACustomOperatorCutsTheGraphOnlyInItsMiddle) {
  const auto with_output = [](std::string_view output) {
    return found(fmt::format(R"(graph(%x: int32[10]) {{ %a = abs(%x)
      %c: int32[10] = custom(%a) operator_name='mine' domain_name='here'  {} }})",
                             output));
  };
  EXPECT_THAT(with_output("%y = clz(%c)  return %y"),
              ElementsAre(is_finding("fragmentation", "into 2 parts", 80, No)));
  EXPECT_THAT(with_output("return %c"), IsEmpty());
}

TEST(Findings, WhatElseThePassesRemoveIsNamedByItsCause) {
  EXPECT_THAT(found(R"(graph(%x: int32[2,6]) {
    %dead = clz(%x)  %k = abs(int32[1,1]{-4})
    %t = transpose(%x) perms=[1,0]  %m = maximum(%t, %k)  %u = transpose(%m) perms=[1,0]
    %y = abs(%u)  return %y })"),
              ElementsAre(is_finding("redundant", "2 TRANSPOSE", 96, Yes),
                          is_finding("redundant", "'dead' is not needed", 48, Yes),
                          is_finding("redundant", "'k' is computed from constants", 4, Yes)));
}

}  // namespace
}  // namespace tosac::inspect
