#include "analysis/check/check.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <ranges>

#include "analysis/check/executorch_vgf.h"
#include "converter/convert.h"
#include "ethosu/compiler/compiler.h"
#include "tosa/testing/parser.h"
#include "tosa/testing/random_graph.h"

namespace tosac::check {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

Report check(const Graph& graph, const std::string& profile = "ethos-u55-128") {
  return check_for_npu(graph, {load_profile(profile).value(), true}).value();
}

std::vector<std::string> regions_of(const Report& report) {
  std::vector<std::string> found;
  for (const Region& region : report.compatibility.regions) {
    std::string& text = found.emplace_back(
        fmt::format("{} {}>{}:", region.placement, region.input_bytes, region.output_bytes));
    for (const size_t i : region.operators) text += " " + report.compatibility.operators[i].id.name;
  }
  return found;
}

TEST(Check, AgreesWithTheCompilerAndPlacesEachOperatorOnce) {
  int refused = 0;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const ethosu::Accelerator& npu = ethosu::accelerators()[seed % ethosu::accelerators().size()];
    const Graph graph = random_graph(seed).graph;
    const Compatibility found = check(graph, std::string(npu.name)).compatibility;
    EXPECT_EQ(found.status == Status::Ok,
              ethosu::compile(graph, {ethosu::default_system(npu)}).has_value());
    EXPECT_EQ(found.status == Status::Ok, found.accelerator_percentage == 100);
    refused += found.status != Status::Ok;
    std::vector<Placement> placements(found.operators.size());
    for (const Region& region : found.regions) {
      EXPECT_FALSE(region.operators.empty());
      for (const size_t i : region.operators)
        EXPECT_EQ(std::exchange(placements[i], region.placement), Placement::Nowhere);
    }
    EXPECT_TRUE(std::ranges::equal(placements, found.operators, {}, {}, &Operator::placement));
  }
  EXPECT_GT(refused, 20);
}

TEST(Check, SplitsParallelBranchesOnceAndKeepsWhatCrossesNarrow) {
  EXPECT_THAT(regions_of(check(parse(R"(graph(%x: int32[10], %n: int8[10]) {
    %a = abs(%x)
    %p = intdiv(%a, %x)
    %b = add(%x, %x)
    %q = intdiv(%b, %a)
    %wide: int32 = cast(%n)
    %sum = add(%p, %q)
    %y = add(%sum, %wide)
    return %y })"))),
              ElementsAre("NPU 40>80: a b", "CPU 120>80: p q", "NPU 90>40: wide sum y"));
}

TEST(Check, LeavesOutWhatOptimisationRemoves) {
  const Report report = check(parse(R"(graph(%x: fp32[2,3]) {
    %there = transpose(%x) perms=[1,0]
    %back = transpose(%there) perms=[1,0]
    %unused = intdiv(int32[1]{4}, int32[1]{2})
    %y = exp(%back)
    return %y })"));
  EXPECT_EQ(report.compatibility.status, Status::Incompatible);
  EXPECT_EQ(report.compatibility.accelerator_percentage, 0);
  EXPECT_THAT(regions_of(report), ElementsAre("CPU 24>24: y"));
}

TEST(Check, PutsALoopAndItsBodyOnTheCpu) {
  const Report report = check(parse(R"(graph(%x: int32[1]) {
    %before = abs(%x)
    %loop: int32[1] = while_loop(%before)
      graph(%i: int32[1]) { %c = greater(%i, int32[1]{0})  return %c }
      graph(%i: int32[1]) { %n = sub(%i, int32[1]{1})  return %n }
    %after = abs(%loop)
    return %after })"));
  EXPECT_THAT(regions_of(report),
              ElementsAre("NPU 4>4: before", "CPU 4>4: loop c n", "NPU 4>4: after"));
  EXPECT_THAT(report.compatibility.operators[1].reason, HasSubstr("trip count"));
  EXPECT_EQ(report.compatibility.operators[3].reason, "it is inside WHILE_LOOP 'loop'");
}

TEST(Check, PricesAnOutputsTranspose) {
  const Report report = check(parse(R"(graph(%x: int8[1,16,16,8]) {
    %pooled = max_pool2d(%x) kernel=[2,2]
    %y = transpose(%pooled) perms=[0,3,1,2]
    return %y })"));
  EXPECT_THAT(report.performance.value().advice[0].message, HasSubstr("Output 'output_0' is NCHW"));
  EXPECT_EQ(report.performance.value().layers.back().id.label(), "TRANSPOSE 'y'");
}

TEST(Check, OffersNoOtherLayoutForAnInputThatIsAlsoReadAsItIs) {
  const Report report = check(parse(R"(graph(%x: int8[1,8,16,16]) {
    %nhwc = transpose(%x) perms=[0,2,3,1]
    %y = max_pool2d(%nhwc) kernel=[2,2]
    %z = max_pool2d(%x) kernel=[2,2]
    return %y, %z })"));
  EXPECT_FALSE(std::ranges::contains(report.performance.value().advice, "layout", &Advice::kind));
}

TEST(ExecutorchVgf, NamesEachBrokenRule) {
  const Graph graph =
      parse("graph(%x: int32[64]) { %y = add(%x, int32[64]{random 1})  return %y }");
  const vgf::Container sound = vgf::read(SharedBytes(convert_to_vgf(graph).value())).value();
  EXPECT_THAT(executorch_problems(sound), ElementsAre());
  const auto expect = [&](const char* words, const auto& change) {
    vgf::Container file = sound;
    change(file, file.segments[0], file.resources[file.inputs[0].resource]);
    EXPECT_THAT(executorch_problems(file), Contains(HasSubstr(words)));
  };
  expect("output 0 has no name", [](auto& file, auto&, auto&) { file.output_names.clear(); });
  expect("another binding", [](auto& file, auto&, auto&) { file.inputs[0].binding = 3; });
  expect("not an output", [](auto& file, auto&, auto&) { file.outputs = file.inputs; });
  expect("no SPIR-V", [](auto& file, auto&, auto&) { file.modules[0].spirv.clear(); });
  expect("set 0 alone", [](auto&, auto& segment, auto&) { segment.descriptor_sets[0].index = 1; });
  expect("with no slot",
         [](auto&, auto& segment, auto&) { segment.descriptor_sets[0].slots.pop_back(); });
  expect("is not its index", [](auto&, auto& segment, auto&) { segment.constants = {{1, 0}}; });
  expect("dispatches nothing",
         [](auto&, auto& segment, auto&) { segment.type = vgf::ModuleType::Compute; });
  expect("format R8_UNORM", [](auto&, auto&, auto& input) { input.format = 9; });
  expect("several channels", [](auto&, auto&, auto& input) { input.format = 42; });
  expect("more than tensors", [](auto&, auto&, auto& input) { input.descriptor_type = 7; });
  expect("has no sampler", [](auto&, auto&, auto& input) { input.descriptor_type = 1; });
  expect("not one image", [](auto&, auto&, auto& input) { input.descriptor_type = 3; });
  expect("differs in layout", [](auto& file, auto&, auto& input) {
    for (vgf::Resource& resource : file.resources) resource.alias_group = 0;
    input.shape = {8, 8};
  });
}

}  // namespace
}  // namespace tosac::check
