#include "runtime/package/package.h"

#include <gtest/gtest.h>

#include <random>

#include "converter/convert.h"
#include "converter/packaging.h"
#include "shader/description.h"
#include "shader/formats.h"
#include "tosa/custom.h"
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

// A graph, a shader on buffers, a placeholder on images, and a graph.
vgf::Container container_with_shaders() {
  using enum shader::Descriptor;
  const uint32_t format = shader::element_format(DType::Int32).value;
  const shader::Description shaders[] = {
      {.entry_point = "main",
       .language = shader::Language::Glsl,
       .code = R"(#version 460
           layout(binding = 0) buffer A { int a[]; };
           layout(binding = 1) buffer R { int r[]; };
           void main() { r[0] = a[0]; })",
       .inputs = {{{0, 0}, StorageBuffer, format}},
       .outputs = {{{0, 1}, StorageBuffer, format}}},
      {.entry_point = "main",
       .inputs = {{{0, 0}, CombinedImageSampler, format, shader::Sampler()}},
       .outputs = {{{0, 1}, StorageImage, format}}}};
  Graph graph =
      parse("graph(%x: int32[2,3,1]) { %y = sub(%x, int32[2,3,1]{random 1})  return %y }");
  ValueId value = graph.outputs[0].value;
  const TensorType type = graph.type(value);
  for (const shader::Description& description : shaders) {
    Node node = {.op = Op::Custom, .results = {graph.add_value(type)}};
    const std::string attributes = to_attributes(description);
    for (const std::string_view text : {{"shader"}, kShaderDomain, std::string_view(attributes)}) {
      node.operands.push_back(graph.add_constant(string_attribute(text)));
    }
    node.operands.push_back(std::exchange(value, node.results[0]));
    graph.nodes.push_back(std::move(node));
  }
  graph.outputs[0].value = graph.add_value(type);
  graph.nodes.push_back({Op::Abs, {value}, {graph.outputs[0].value}});
  return make_container(graph).value();
}

vgf::Resource& bound(vgf::Container& container, size_t segment, size_t slot) {
  return container.resources[container.segments[segment].descriptor_sets[0].slots[slot].resource];
}

TEST(Package, NamesWhatAShaderCannotBind) {
  using Change = void (*)(vgf::Container&);
  const std::pair<Change, std::string_view> cases[] = {
      {[](auto& c) { c.segments[1].workgroups = {}; }, "dispatch shape has no workgroups"},
      {[](auto& c) { bound(c, 1, 0).descriptor_type = 4; }, "VkDescriptorType 4 is not supported"},
      {[](auto& c) { bound(c, 1, 0).descriptor_type = vgf::kNoDescriptor; }, "no descriptor type"},
      {[](auto& c) { bound(c, 1, 0).shape = {7}; }, "int32[7], and cannot view the int32[2,3,1]"},
      {[](auto& c) {
         bound(c, 1, 1).descriptor_type = vgf::kTensorDescriptor;
         bound(c, 2, 0).format = 100;
       },
       "fp32[2,3,1], and cannot view the int32"},
      {[](auto& c) { bound(c, 2, 0).sampler->border_color = 9; }, "sampler's border_color is 9"},
      {[](auto& c) { bound(c, 2, 1).strides = {64, 4, 4}; }, "strides that are not packed"},
      {[](auto& c) {
         std::vector<vgf::Slot>& slots = c.segments[1].descriptor_sets[0].slots;
         c.segments[1].outputs[0].binding = 20;
         slots.push_back({9, slots[1].resource});
       },
       "through two bindings"}};
  for (const auto& [change, message] : cases) {
    vgf::Container container = container_with_shaders();
    change(container);
    EXPECT_TRUE(text_of(container).contains(message)) << text_of(container);
  }
}

// Changes that leave the file well formed, and so reach further than damage to its bytes does.
void change_a_field(vgf::Container& container, std::mt19937& random) {
  const auto any = [&](auto& items) -> auto& { return items[random() % std::size(items)]; };
  constexpr uint32_t kDescriptors[] = {1, 2, 3, 6, 7, vgf::kTensorDescriptor, vgf::kNoDescriptor};
  const Shape shapes[] = {{}, {6}, {24}, {2, 3, 1}, {3, 2, 1}, {-1, 3, 1}, {INT64_MAX, 3, 1}};
  const std::span<const shader::Format> formats = shader::formats();
  vgf::Resource& resource = any(container.resources);
  vgf::Segment& segment = any(container.segments);
  std::vector<vgf::Slot>* const lists[] = {&segment.inputs, &segment.outputs, &container.inputs,
                                           &container.outputs, &segment.descriptor_sets[0].slots};
  std::vector<vgf::Slot>& slots = *any(lists);
  const vgf::Slot slot = {uint32_t(random() % 3), uint32_t(random() % container.resources.size())};
  switch (random() % 9) {
    case 0: resource.descriptor_type = any(kDescriptors); break;
    case 1: resource.format = any(formats).value; break;
    case 2: resource.shape = any(shapes); break;
    case 3: resource.alias_group = random() % 3; break;
    case 4: resource.category = vgf::Category(random() % 4); break;
    case 5: slots.push_back(slot); break;
    case 6: slots.resize(slots.size() / 2); break;
    case 7: slots.insert(slots.begin(), slot); break;
    default:
      container.segments.insert(container.segments.begin() + random() % 4, vgf::Segment(segment));
  }
}

TEST(Package, DamagedShaderSegmentsGiveAnErrorOrAValidGraph) {
  const vgf::Container original = container_with_shaders();
  int converted = 0;
  int refused = 0;
  // Converting checks each shader against its operands, and cuts the graph up again.
  const auto try_file = [&](const SharedBytes& file) {
    const Result<Package> package = read_package(file);
    const auto again = package.and_then([](const Package& p) { return convert_to_vgf(p.graph); });
    ++(again ? converted : refused);
    if (!again) return;
    const Result<Package> reread = read_package(SharedBytes(*again));
    EXPECT_TRUE(reread) << reread.error().text() << print(package->graph);
  };
  for_each_mutation(vgf::write(original), 2'000, try_file);
  std::mt19937 random(1);
  for (int i = 0; i < 2'000; ++i) {
    vgf::Container container = original;
    for (int changes = 1 + i % 3; changes > 0; --changes) change_a_field(container, random);
    try_file(SharedBytes(vgf::write(container)));
  }
  EXPECT_GT(converted, 400);
  EXPECT_GT(refused, 400);
}

}  // namespace
}  // namespace tosac
