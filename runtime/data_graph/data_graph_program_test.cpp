#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "converter/packaging.h"
#include "runtime/package/package.h"
#include "runtime/runner.h"
#include "runtime/testing/arm_layers.h"
#include "tosa/reference/interpreter.h"
#include "tosa/testing/parser.h"

namespace tosac::runtime {
namespace {

constexpr std::string_view kAbs = "graph(%x: int32[3]) { %y = abs(%x)  return %y }";

// Validation 1.4.341 predates the formats for bf16 and fp8, which Arm's layer emulates without
// their extensions.
constexpr std::string_view kNewFloatTypes[] = {
    "VUID-VkTensorDescriptionARM-format-parameter", "VUID-VkTensorDescriptionARM-format-09735",
    "VUID-VkTensorViewCreateInfoARM-format-parameter", "VUID-VkShaderModuleCreateInfo-pCode-08740",
    "VUID-VkShaderModuleCreateInfo-pCode-08742"};

Result<Device> open_on_layers(DataGraphUse use) {
  const ArmLayers layers;
  return Device::open({.data_graph = use, .validate = true, .poison = true});
}

vgf::Container container_of(std::string_view text) { return make_container(parse(text)).value(); }

Package package_of(const vgf::Container& container) {
  return read_package(SharedBytes(vgf::write(container))).value();
}

class DataGraph : public ::testing::Test {
 protected:
  void SetUp() override {
    if (ArmLayers::should_skip()) GTEST_SKIP() << "Arm's emulation layer is not installed";
    Result<Device> opened = open_on_layers(DataGraphUse::Required);
    ASSERT_TRUE(opened) << opened.error().text();
    device_ = *opened;
  }

  void TearDown() override {
    if (!device_) return;
    for (const ValidationMessage& message : device_->take_validation_messages()) {
      EXPECT_THAT(allowed_, ::testing::Contains(message.id)) << message.text;
    }
  }

  // Returns the runner, after comparing it with the reference.
  Runner expect_exact(const vgf::Container& container, const std::vector<std::string>& inputs) {
    const Package package = package_of(container);
    std::vector<Tensor> tensors;
    tensors.reserve(inputs.size());
    for (const std::string& input : inputs) tensors.push_back(parse_tensor(input));
    Runner runner = Runner::data_graph(*device_, package).value();
    const std::vector<Tensor> actual = runner.run(tensors).value();
    const std::vector<Tensor> expected = interpret(package.graph, tensors).value();
    EXPECT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_EQ(actual[i].type, expected[i].type);
      EXPECT_THAT(actual[i].data.view(), ::testing::ElementsAreArray(expected[i].data.view()))
          << "output " << i << ", " << format_as(actual[i].type);
    }
    return runner;
  }

  void expect_carries(std::string_view type) {
    SCOPED_TRACE(type);
    expect_exact(container_of(fmt::format(
                     "graph(%x: {}[3]) {{ %y = reverse(%x) axis=0  return %y }}", type)),
                 {fmt::format("{}[3]{{1,1,0}}", type)});
  }

  std::vector<std::string_view> allowed_ = {kSignedConstantMessage};
  std::optional<Device> device_;
};

TEST_F(DataGraph, AnEmulationIsUsedOnlyWhenRequired) {
  EXPECT_EQ(device_->info().data_graph, DataGraphSupport::Emulated);
  const Device plain = open_on_layers(DataGraphUse::IfNative).value();
  EXPECT_FALSE(plain.data_graph_enabled());
  EXPECT_EQ(Runner::data_graph(plain, package_of(container_of(kAbs))).error().code, Code::Usage);
}

TEST_F(DataGraph, RunsWithGraphConstantsAndSessionMemory) {
  Runner runner = expect_exact(container_of(R"(graph(%x: int8[1,5,7,3]) {
    %w = int8[4,3,3,3]{random 1}
    %b = int32[4]{random 2 -999 999}
    %s: int32 = conv2d(%x, %w, %b, 3, 0) pad=[1,1,1,1]
    %y: int8 = rescale(%s, 1073741824, 39, 0, 5) scale32=true
    return %y })"),
                               {"int8[1,5,7,3]{random 3}"});
  EXPECT_GE(runner.scratch_bytes(), 5 * 7 * 4 * 4);
  EXPECT_EQ(runner.profile().value().size(), 1);
}

TEST_F(DataGraph, PassesTensorsBetweenSegments) {
  vgf::Container container = container_of(kAbs);
  container.modules.push_back(
      container_of("graph(%x: int32[3]) { %y = clz(%x)  return %y }").modules[0]);
  container.resources.push_back(container.resources[1]);
  container.resources[1].category = vgf::Category::Intermediate;
  container.segments.push_back({.module = 1, .descriptor_sets = {{0, {{0, 1}, {1, 2}}}}});
  container.outputs[0].resource = 2;
  EXPECT_EQ(expect_exact(container, {"int32[3]{-1,0,1000}"}).dispatch_count(), 2);
}

TEST_F(DataGraph, FillsOutputsThatNoOperatorWrites) {
  expect_exact(container_of(R"(graph(%unused: int8[2], %x: int32[3]) {
    %c = int16[3]{7,8,9}
    %y = abs(%x)
    return %y, %x, %y, %c })"),
               {"int8[2]{1,2}", "int32[3]{-1,0,1000}"});
}

TEST_F(DataGraph, FollowsAliasGroups) {
  vgf::Container container = container_of(kAbs);
  for (const uint32_t aliased : {0, 1}) {
    container.resources[aliased].alias_group = aliased;
    container.outputs.push_back({0, static_cast<uint32_t>(container.resources.size())});
    container.resources.push_back(container.resources[aliased]);
    container.resources.back().category = vgf::Category::Output;
  }
  expect_exact(container, {"int32[3]{-1,0,1000}"});
}

TEST_F(DataGraph, CarriesEachElementType) {
  for (const char* type : {"bool", "int8", "int16", "int32", "fp16", "fp32"}) expect_carries(type);
  expect_exact(container_of("graph(%a: int16[1,2,3], %b: int16[1,3,2]) { "
                            "%y: int48 = matmul(%a, %b, 0, 0)  return %y }"),
               {"int16[1,2,3]{random 1}", "int16[1,3,2]{random 2}"});
  expect_exact(container_of("graph(%x: int32[3]) { %y = greater(%x, int32[1]{0})  return %y }"),
               {"int32[3]{-1,0,1}"});
}

TEST_F(DataGraph, CarriesBf16AndFp8) {
  allowed_.append_range(kNewFloatTypes);
  for (const char* type : {"bf16", "fp8e4m3", "fp8e5m2"}) expect_carries(type);
}

// Each of these reads as a sound graph, and would have the driver read past a tensor, or crash.
TEST_F(DataGraph, RefusesWhatDisagreesWithTheModuleBeforeTheDriverSeesIt) {
  const vgf::Container good =
      container_of("graph(%x: int8[300]) { %y = bitwise_xor(%x, int8[300]{random 1})  return %y }");
  ASSERT_EQ(good.constants.size(), 1);
  const auto expect_refused = [&](std::string_view cause, const auto& change) {
    Package package = package_of(good);
    change(package.container);
    if (package.container.segments[0].constants.size() == 1)
      package = package_of(package.container);
    const Result<Runner> runner = Runner::data_graph(*device_, package);
    ASSERT_FALSE(runner) << cause;
    EXPECT_THAT(runner.error().text(), ::testing::HasSubstr(cause));
  };
  const auto bind_spare = [](const vgf::Resource& resource, uint32_t binding = 7) {
    return [=](vgf::Container& file) {
      file.segments[0].descriptor_sets[0].slots.emplace_back(binding, file.resources.size());
      file.resources.push_back(resource);
    };
  };
  constexpr uint32_t kInt8 = 14;
  constexpr uint32_t kFourBytes = 42;
  expect_refused("VkFormat 999", bind_spare({.format = 999, .shape = {1}}));
  expect_refused("VkFormat 42", bind_spare({.format = kFourBytes, .shape = {1}}));
  expect_refused("maxTensorDimensionCount", bind_spare({.format = kInt8, .shape = Shape(40, 1)}));
  expect_refused("Elements", bind_spare({.format = kInt8, .shape = Shape(4, 1 << 20)}));
  expect_refused("past the limit", bind_spare({.format = kInt8, .shape = {1}}, UINT32_MAX));

  expect_refused("is int8[3], but the module declares int8[300]", [](vgf::Container& file) {
    vgf::Slot& input = file.segments[0].descriptor_sets[0].slots[0];
    file.resources[input.resource].alias_group = 0;
    file.resources.push_back(file.resources[input.resource]);
    file.resources.back().shape = {3};
    input.resource = file.resources.size() - 1;
  });
  // Only VGF 0.5 can say this, and it is not written.
  expect_refused("constant 0 is given twice", [](vgf::Container& file) {
    file.segments[0].constants.push_back(file.segments[0].constants[0]);
  });
  expect_refused("SPIR-V is not valid", [](vgf::Container& file) {
    file.modules[0].spirv[3] = 2;  // The bound on ids, by which a driver sizes its tables.
  });
}

TEST_F(DataGraph, DropsAHintOfSparsityThatCannotHold) {
  vgf::Container container =
      container_of("graph(%x: int8[301]) { %y = bitwise_xor(%x, int8[301]{random 1})  return %y }");
  for (const int dimension : {0, 9}) {
    container.constants.at(0).sparsity_dimension = dimension;
    expect_exact(container, {"int8[301]{random 2}"});
  }
}

TEST_F(DataGraph, RefusesUnknownDimensions) {
  const Package package =
      package_of(container_of("graph(%x: int32[?]) { %y = abs(%x) return %y }"));
  EXPECT_EQ(Runner::data_graph(*device_, package).error().code, Code::Unsupported);
}

}  // namespace
}  // namespace tosac::runtime
