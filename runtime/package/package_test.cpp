#include "runtime/package/package.h"

#include <gtest/gtest.h>

#include "converter/packaging.h"
#include "tosa/printer.h"
#include "tosa/testing/parser.h"
#include "tosa/testing/samples.h"

namespace tosac {
namespace {

constexpr std::string_view kAbs = "graph(%x: int32[2]) { %y = abs(%x)  return %y }";

vgf::Container container_of(std::string_view text) { return make_container(parse(text)).value(); }

Result<Package> package_of(const vgf::Container& container) {
  return read_package(SharedBytes(vgf::write(container)));
}

// The graph's text, or the error.
std::string text_of(const vgf::Container& container) {
  const Result<Package> package = package_of(container);
  return package ? print(package->graph) : package.error().text();
}

TEST(Package, StitchesSegmentsThroughTheirResources) {
  vgf::Container container = container_of(kAbs);
  container.modules.push_back(
      container_of("graph(%x: int32[2]) { %y = clz(%x)  return %y }").modules[0]);
  container.resources.push_back(container.resources[1]);
  container.resources[1].category = vgf::Category::Intermediate;
  container.segments.push_back({.module = 1, .descriptor_sets = {{0, {{0, 1}, {1, 2}}}}});
  container.outputs[0].resource = 2;
  EXPECT_EQ(text_of(container),
            print(parse("graph(%x: int32[2]) { %y = abs(%x)  %z = clz(%y)  return %z }")));
  std::swap(container.segments[0], container.segments[1]);
  EXPECT_EQ(text_of(container), "segment '': nothing gives binding 0 of set 0 a value");
}

TEST(Package, AnOutputMayAliasAnInput) {
  vgf::Container container = container_of(kAbs);
  container.resources.push_back(container.resources[1]);
  container.outputs.push_back({0, 2});
  EXPECT_EQ(text_of(container), "output 'output_1': no segment writes it");
  container.resources[0].alias_group = container.resources[2].alias_group = 1;
  EXPECT_EQ(text_of(container),
            print(parse("graph(%x: int32[2]) { %y = abs(%x)  return %y, %x }")));
}

TEST(Package, AnInputThatLostItsSlotDoesNotShiftTheNames) {
  vgf::Container container = container_of("graph(%a: int32[2], %b: int32[2]) { return %b }");
  container.inputs.erase(container.inputs.begin());
  container.segments.clear();
  container.outputs = container.inputs;
  EXPECT_EQ(package_of(container).value().graph.inputs.at(0).name, "b");
}

TEST(Package, ResourcesGiveTheShapesThatTheModuleLacks) {
  vgf::Container container = container_of("graph(%x: int32[?,?]) { %y = abs(%x)  return %y }");
  container.resources[0].shape = {INT64_MIN, 3};
  EXPECT_EQ(text_of(container), print(parse("graph(%x: int32[?,3]) { %y = abs(%x)  return %y }")));
}

TEST(Package, AnyNonZeroByteIsTrue) {
  vgf::Container container = container_of("graph() { return bool[17]{0} }");
  container.constants[0].data = SharedBytes(std::vector<uint8_t>(24, 0xFF));
  EXPECT_EQ(text_of(container), print(parse("graph() { return bool[17]{1} }")));
}

TEST(Package, NamesWhatItCannotRun) {
  using Change = void (*)(vgf::Container&);
  const std::pair<Change, std::string_view> cases[] = {
      {[](auto& c) { c.segments[0].type = vgf::ModuleType::Compute; }, "its module is a graph"},
      {[](auto& c) { c.modules[0].spirv = {0}; }, "the code is not SPIR-V"},
      {[](auto& c) { c.modules[0].entry_point = "other"; },
       "no graph with the entry point 'other'"},
      {[](auto& c) { c.resources[1].format = 131; }, "input 'x': VkFormat 131"},
      {[](auto& c) { c.resources[1].strides = {16}; }, "strides that are not packed"},
      {[](auto& c) { c.resources[1].shape = {0}; }, "every dimension must be at least 1"},
      {[](auto& c) { c.resources[1].shape = {3}; },
       "is int48[3], but the module declares int48[2]"},
      {[](auto& c) { c.resources[2].format = 99; }, "resource 2 is int32[2], but holds int48[2]"},
      {[](auto& c) { c.resources[0].shape = {18}; }, "constant 0: is int48[18], but has 136 bytes"},
      {[](auto& c) { c.segments[0].constants.clear(); }, "graph constant 0 has no data"},
      {[](auto& c) { c.constants[0].data = SharedBytes(std::vector<uint8_t>(136, 1)); }, "48-bit"}};
  for (const auto& [change, message] : cases) {
    vgf::Container container = container_of("graph(%x: int48[2]) { return %x, int48[17]{1} }");
    change(container);
    EXPECT_TRUE(text_of(container).contains(message)) << text_of(container);
  }
}

TEST(Package, DamageGivesAnErrorOrAValidGraph) {
  vgf::Container container = container_of(R"(graph(%x: fp32[1,?,4], %s: int8[]) {
      %r, %i = rfft2d(%x)
      %c = concat(%r, %i) axis=2
      %p = pad(%c, [0,0,1,0,0,1], 2)
      %q = reshape(%s, [1,1,1,1])
      %y = conv2d(%q, int8[17,1,1,1]{random 1}, 0, 1, 0)
      %z = add(%y, int32[1,2,1,1]{1,2})
      return %p, %z, %s })");
  int refused = 0;
  for_each_mutation(vgf::write(container), 20'000, [&](const SharedBytes& file) {
    const Result<Package> package = read_package(file);
    refused += package ? 0 : 1;
    EXPECT_FALSE(package ? print(package->graph).empty() : package.error().message.empty());
  });
  EXPECT_GT(refused, 10'000);
  for (std::vector<uint32_t>& words = container.modules[0].spirv; !words.empty();) {
    words.pop_back();
    EXPECT_FALSE(package_of(container));
  }
}

}  // namespace
}  // namespace tosac
