// Plans for GPUs that the tests cannot run on.

#include <gtest/gtest.h>

#include "runtime/plan/plan.h"
#include "tosa/testing/parser.h"

namespace tosac::plan {
namespace {

struct Profile {
  const char* name;
  DeviceCaps caps;
};

constexpr DeviceCaps gpu(int subgroup_size, MatrixShapes shapes, int64_t shared_bytes) {
  return {.integer_dot_product = true,
          .buffer_addresses = true,
          .matrix_shapes = shapes,
          .subgroup_size = subgroup_size,
          .max_workgroup_size = 1024,
          .max_storage_buffers = 32,
          .max_shared_memory_bytes = shared_bytes};
}

constexpr Profile kProfiles[] = {
    {"Nvidia", gpu(32, {{16, 16, 32}, {16, 16, 16}}, 49152)},
    {"AmdRdna3", gpu(64, {{16, 16, 16}, {16, 16, 16}}, 65536)},
    {"AmdRdna2", gpu(64, {}, 65536)},
    {"MaliWithMatrices", gpu(16, {{4, 4, 16}, {4, 8, 8}}, 32768)},
    {"Mali", gpu(16, {}, 32768)},
};

constexpr std::string_view kLayers = R"(graph(%x: int8[1,112,112,64], %h: fp16[4,512,512]) {
    %wide = conv2d(%x, int8[128,3,3,64]{random 1}, 0, -128, 0) pad=[1,1,1,1]
    %a: int8 = rescale(%wide, 1500000000, 42, 0, 0) scale32=true
    %each = depthwise_conv2d(%a, int8[3,3,128,1]{random 2}, 0, 0, 0) pad=[1,1,1,1]
    %b: int8 = rescale(%each, 1500000000, 40, 0, 0) scale32=true
    %thin = conv2d(%b, int8[3,3,3,128]{random 3}, 0, 0, 0) pad=[1,1,1,1]
    %mean = avg_pool2d(%b, 0, 0) kernel=[112,112]
    %scores = conv2d(%mean, int8[1000,1,1,128]{random 4}, 0, 0, 0)
    %square = matmul(%h, %h, 0, 0)
    return %thin, %scores, %square })";

int64_t definition(const std::string& shader, const std::string& name) {
  const size_t found = shader.find("#define " + name + " ");
  EXPECT_NE(found, std::string::npos) << name;
  return std::stoll(shader.substr(found + name.size() + 9, 12));
}

class Profiles : public testing::TestWithParam<Profile> {
 protected:
  const DeviceCaps& caps = GetParam().caps;
  const Graph graph = parse(kLayers);
};

TEST_P(Profiles, EachLayerGetsTheKernelThatSuitsIt) {
  const Plan plan = make_plan(graph, caps).value();
  ASSERT_EQ(plan.dispatches.size(), 6U) << print(plan);
  const bool matrices = caps.matrix_shapes.int8.m != 0;
  const std::string_view expected[] = {
      matrices ? "matrix" : "dot4", "float", "dot4", "map, 256 lanes", "dot4",
      matrices ? "matrix" : "float"};
  for (size_t i = 0; i < plan.dispatches.size(); ++i) {
    EXPECT_TRUE(plan.dispatches[i].schedule.starts_with(expected[i])) << i << "\n" << print(plan);
  }
}

TEST_P(Profiles, NothingMeantForSoftwareVulkanReachesThem) {
  const Plan plan = make_plan(graph, caps).value();
  EXPECT_FALSE(plan.buffer_addresses);
  for (const Dispatch& dispatch : plan.dispatches) {
    const std::string& shader = plan.shaders[dispatch.shader];
    EXPECT_FALSE(shader.contains("#define SIMD_TEAMS"));
    EXPECT_EQ(definition(shader, "WORKGROUP_SIZE") % caps.subgroup_size, 0);
    if (dispatch.macs > 0) {
      EXPECT_TRUE(shader.contains("quads")) << dispatch.schedule;
    }
  }
  // Enough lanes for a large GPU.
  const Dispatch& first = plan.dispatches[0];
  EXPECT_GE(first.workgroups[0] * definition(plan.shaders[first.shader], "WORKGROUP_SIZE"),
            1 << 14);
}

TEST_P(Profiles, EveryCandidateKeepsToTheLimits) {
  DeviceCaps tight = caps;
  tight.max_shared_memory_bytes = 16384;
  tight.max_workgroup_size = 128;
  for (size_t candidate = 0; candidate < 10; ++candidate) {
    const Plan plan = make_plan(graph, tight, {.candidate = candidate}).value();
    for (const Dispatch& dispatch : plan.dispatches) {
      const auto number = [&](const char* name) {
        return definition(plan.shaders[dispatch.shader], name);
      };
      EXPECT_LE(number("WORKGROUP_SIZE"), 128);
      if (!dispatch.schedule.starts_with("matrix")) continue;
      const MatrixShape& shape =
          dispatch.integer ? caps.matrix_shapes.int8 : caps.matrix_shapes.fp16;
      EXPECT_EQ(number("M"), shape.m);
      EXPECT_EQ(number("N"), shape.n);
      EXPECT_EQ(number("K"), shape.k);
      EXPECT_EQ(number("STEP_WORDS") * 4 % (shape.k * number("FACTOR_BYTES")), 0);
      EXPECT_EQ(dispatch.required_subgroup_size, caps.subgroup_size);
      const int64_t rows = number("SUBGROUPS") * number("ROW_FRAGMENTS") * shape.m;
      const int64_t columns = number("COLUMN_FRAGMENTS") * shape.n;
      EXPECT_LE(4 * ((rows + columns) * number("PITCH_WORDS") + rows * columns), 16384);
    }
  }
}

TEST_P(Profiles, ATunedChoiceIsTakenAndAStaleOneIgnored) {
  const Dispatch usual = make_plan(graph, caps)->dispatches[0];
  const Dispatch other = make_plan(graph, caps, {.candidate = usual.candidates - 1})->dispatches[0];
  ASSERT_NE(usual.schedule, other.schedule);
  const auto choose = [&](const std::string& schedule) {
    return make_plan(graph, caps, {.tuned = {{usual.layer, schedule}}})->dispatches[0].schedule;
  };
  EXPECT_EQ(choose(other.schedule), other.schedule);
  EXPECT_EQ(choose("one that a later release dropped"), usual.schedule);
}

INSTANTIATE_TEST_SUITE_P(Gpus, Profiles, testing::ValuesIn(kProfiles),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace tosac::plan
