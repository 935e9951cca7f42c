#include "converter/convert.h"

#include <gtest/gtest.h>

#include "converter/packaging.h"
#include "runtime/package/package.h"
#include "tosa/printer.h"
#include "tosa/testing/parser.h"
#include "tosa/testing/samples.h"

namespace tosac {
namespace {

constexpr int64_t kWholeConstants = 1000;

void expect_round_trip(const Graph& graph) {
  std::string expected = print(graph, kWholeConstants);
  // SPIR-V has no int4.
  for (size_t at = 0; (at = expected.find("int4[", at)) != std::string::npos;)
    expected[at + 3] = '8';
  const Result<Package> package = make_container(graph).and_then(
      [](const auto& container) { return read_package(SharedBytes(vgf::write(container))); });
  EXPECT_EQ(package ? print(package->graph, kWholeConstants) : package.error().text(), expected);
}

TEST(Convert, EveryOperatorAndSignatureRoundTrips) {
  for (const OpInfo& row : all_ops()) {
    if (!row.spirv_opcode()) continue;
    for (const Graph& graph : sample_graphs(row)) expect_round_trip(graph);
  }
}

TEST(Convert, AwkwardGraphsRoundTrip) {
  for (const std::string_view text : {
           "graph(%x: int32[2], %unused: fp32[1]) { %y = abs(%x)  return %y, %x, %y }",
           "graph(%x: int48[], %u: int48[?,2]) { return %x, %u, %x, int48[20]{random 1} }",
           "graph() { return bool[17]{random 1}, bool[2,1,2]{1,0,0,1}, bf16[]{-1.5}, int4[3]{-7} }",
           "graph(%x: int32[], %o: int32[1]) { %y = add(%x, int32[]{3})  return %y, %o }",
           "graph(%x: int8[5]) { %y = argmax(%x)  %z = reshape(%y, [1])  %w = reshape(%z, []) "
           "return %y, %z, %w }",
           "graph(%x: int48[]) { %y: int8 = rescale(%x, 3, 2, 0, 0)  return %y }",
           "graph(%x: int8[1,?,?,3]) { %y = conv2d(%x, int8[4,3,3,3]{random 1}, 0, 0, 0) "
           "%z = reshape(%y, [-1,4])  return %y, %z }",
           "graph(%x: int8[1,2,2,1], %w: int8[1,1,1,1], %b: int32[1], %z: int8[1]) { "
           "%y = conv2d(%x, %w, %b, %z, %z)  return %y }",
           "graph(%x: fp32[2]) { %y = clamp(%x) min_val=-inf max_val=-0.0  return %y }",
       }) {
    expect_round_trip(parse(text));
  }
}

TEST(Convert, LaysTheFileOutAsArmsRuntimesExpect) {
  const vgf::Container container = make_container(parse(R"(graph(%x: int8[?,17], %s: fp16[]) {
      %y: int16 = rescale(%x, int16[17]{9}, int8[17]{3}, -1, 0) per_channel=true input_unsigned=true
      return %s, %y })"))
                                       .value();
  using enum vgf::Category;
  EXPECT_EQ(container.resources,
            (std::vector<vgf::Resource>{{Constant, vgf::kNoDescriptor, 75, {17}},
                                        {Constant, vgf::kNoDescriptor, 14, {17}},
                                        {Input, vgf::kTensorDescriptor, 13, {-1, 17}},
                                        {Input, vgf::kTensorDescriptor, 76, {1}},
                                        {Output, vgf::kTensorDescriptor, 76, {1}},
                                        {Output, vgf::kTensorDescriptor, 75, {-1, 17}}}));
  EXPECT_EQ(container.segments.at(0).descriptor_sets,
            (std::vector<vgf::DescriptorSet>{{0, {{0, 2}, {1, 3}, {2, 4}, {3, 5}}}}));
  EXPECT_EQ(container.segments[0].constants, (std::vector<vgf::ConstantBinding>{{0, 0}, {1, 1}}));
}

TEST(Convert, KeepsPortNamesThatAreUsable) {
  Graph graph = parse("graph(%a: int8[1], %b: int8[1]) { return %a, %a, %b }");
  graph.inputs[0].name = "";
  graph.inputs[1].name = "input_0";
  graph.outputs[0].name = graph.outputs[1].name = "dense/out:0";
  const vgf::Container container = make_container(graph).value();
  EXPECT_EQ(container.input_names, (std::vector<std::string>{"input_0_", "input_0"}));
  EXPECT_EQ(container.output_names,
            (std::vector<std::string>{"dense/out:0", "output_1", "output_2"}));
}

TEST(Convert, LegalisesAndOptimisesAndGivesTheSameBytesEachTime) {
  constexpr std::string_view kText = R"(graph(%x: int32[2]) {
      %c = add(int32[2]{1,2}, int32[2]{3,4})
      %i = identity(%x)
      %y = sub(%i, %c)
      return %y })";
  const std::vector<uint8_t> file = convert_to_vgf(parse(kText)).value();
  EXPECT_EQ(convert_to_vgf(parse(kText)).value(), file);
  const Graph graph = read_package(SharedBytes(file)).value().graph;
  EXPECT_EQ(print(graph),
            print(parse("graph(%x: int32[2]) { %y = sub(%x, int32[2]{4,6})  return %y }")));
  EXPECT_EQ(NodeView(graph, graph.nodes.at(0)).describe(), "SUB 'y'");
}

TEST(Convert, RefusesCustomByName) {
  const auto file = convert_to_vgf(
      parse("graph(%x: int8[1]) { %y: int8[1] = custom(%x) operator_name='warp'  return %y }"));
  EXPECT_EQ(file.error().code, Code::Unsupported);
  EXPECT_TRUE(file.error().text().contains("CUSTOM")) << file.error().text();
}

}  // namespace
}  // namespace tosac
