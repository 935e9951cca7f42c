#include "vgf/container.h"

#include <gtest/gtest.h>

#include "tosa/testing/samples.h"
#include "vgf/layout.h"
#include "vgf/schema_generated.h"

namespace tosac::vgf {
namespace {

Container example() {
  const Slot input = {0, 1};
  const Slot output = {5, 2};
  return {
      .modules = {{ModuleType::Graph, "module", "main", {1, 2, 3}}},
      .resources = {{Category::Constant, kNoDescriptor, 14, {3}},
                    {Category::Input, kTensorDescriptor, 99, {kUnknownDimension, 2}, {}, 7},
                    {Category::Output, kTensorDescriptor, 99, {4, 2}, {8, 4}}},
      .constants = {{0, -1, SharedBytes({1, 2, 3})}, {0, 3, SharedBytes({4, 5, 6})}},
      .segments =
          {{ModuleType::Graph, "segment", 0, {{2, {input, output}}}, {input}, {output}, {{1, 1}}}},
      .inputs = {input},
      .outputs = {output},
      .input_names = {"in"},
      .output_names = {"out"}};
}

std::string error_of(std::vector<uint8_t> file) {
  const Result<Container> container = read(SharedBytes(std::move(file)));
  return container ? "no error" : container.error().text();
}

// The example, with a section replaced by one at the end of the file that is only 4-byte aligned.
SharedBytes with_section(Extent Header::* section, const flatbuffers::FlatBufferBuilder& builder,
                         uint8_t minor) {
  std::vector<uint8_t> file = write(example());
  auto header = load<Header>(file, 0);
  append<uint32_t>(file, 0);
  header.*section = {file.size(), builder.GetSize()};
  header.version[1] = minor;
  file.append_range(builder.GetBufferSpan());
  std::memcpy(file.data(), &header, sizeof(header));
  return SharedBytes(file);
}

TEST(VgfContainer, RoundTripsWithAlignedSections) {
  const SharedBytes file(write(example()));
  const Container container = read(file).value();
  EXPECT_EQ(container, example());
  const auto header = load<Header>(file.view(), 0);
  for (const Extent& extent :
       {header.modules, header.sequence, header.resources, header.constants}) {
    EXPECT_EQ(extent.offset % 8, 0);
  }
  EXPECT_EQ(container.constants[1].data.data(), file.data() + file.size() - 8);
}

TEST(VgfContainer, ReadsTheConstantsOfVersion03) {
  flatbuffers::FlatBufferBuilder builder;
  const std::vector<uint8_t> first = {1, 2, 3};
  const std::vector<uint8_t> second = {4, 5, 6};
  const std::vector items = {schema::CreateConstantDirect(builder, 0, -1, &first),
                             schema::CreateConstantDirect(builder, 0, 3, &second)};
  builder.Finish(schema::CreateConstantsDirect(builder, &items));
  EXPECT_EQ(read(with_section(&Header::constants, builder, 3)).value().constants,
            example().constants);
}

TEST(VgfContainer, ReadsTheConstantBindingsOfVersion05) {
  flatbuffers::FlatBufferBuilder builder;
  const std::vector<uint32_t> indices = {1};
  const std::vector bindings = {schema::CreateConstantBinding(builder, 77, 1)};
  const std::vector sets = {schema::CreateDescriptorSet(builder),
                            schema::CreateDescriptorSet(builder)};
  const std::vector segments = {schema::CreateSegmentDirect(
      builder, 1, "segment", 0, &sets, nullptr, nullptr, &indices, nullptr, nullptr, &bindings)};
  builder.Finish(schema::CreateSequenceDirect(builder, &segments));
  const Segment segment = read(with_section(&Header::sequence, builder, 5)).value().segments.at(0);
  EXPECT_EQ(segment.constants, (std::vector<ConstantBinding>{{77, 1}}));
  EXPECT_EQ(segment.descriptor_sets.at(1).index, 1);
}

TEST(VgfContainer, ReadsBothSpellingsOfAnUnknownDimension) {
  Container container = example();
  container.resources[1].shape[0] = INT64_MIN;
  EXPECT_EQ(read(SharedBytes(write(container))).value(), example());
}

TEST(VgfContainer, RefusesOtherVersionsAndIndicesOutOfRange) {
  std::vector<uint8_t> later = write(example());
  later[offsetof(Header, version) + 1] = 6;
  EXPECT_EQ(error_of(later), "the file is VGF 0.6.3, and only 0.3 to 0.5 are supported");
  Container container = example();
  container.outputs[0].resource = 3;
  EXPECT_EQ(error_of(write(container)), "resource 3 is named, but the file has 3");
  container.segments[0].constants = {{2, 2}};
  EXPECT_EQ(error_of(write(container)), "constant 2 is named, but the file has 2");
  container.segments[0].module = 1;
  EXPECT_EQ(error_of(write(container)), "module 1 is named, but the file has 1");
}

TEST(VgfContainer, ReadsASectionOfOverAMillionTables) {
  Container container = example();
  container.resources.resize(500'001, container.resources[0]);
  EXPECT_EQ(read(SharedBytes(write(container))).value().resources.size(), 500'001);
}

TEST(VgfContainer, RefusesEntriesThatShareTheirWayToAVastSize) {
  flatbuffers::FlatBufferBuilder builder;
  const std::vector<uint32_t> words(10'000);
  const auto code = schema::CreateSpirvDirect(builder, &words).Union();
  const std::vector items(
      10'000, schema::CreateModuleDirect(builder, 1, "", "", schema::Code::Spirv, code));
  builder.Finish(schema::CreateModulesDirect(builder, &items));
  EXPECT_TRUE(read(with_section(&Header::modules, builder, 4)).error().text().contains("overlap"));
}

TEST(VgfContainer, RefusesEveryTruncation) {
  for_each_truncation(write(example()), [](const SharedBytes& file) { EXPECT_FALSE(read(file)); });
}

}  // namespace
}  // namespace tosac::vgf
