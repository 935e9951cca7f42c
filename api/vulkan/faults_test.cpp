// `./dev faults` injects every Vulkan fault, and many more of the host's. The rest of the time, a
// sample of each.

#include <gmock/gmock.h>

#include <filesystem>
#include <thread>

#include "api/vulkan/testing/fixture.h"
#include "api/vulkan/testing/journeys.h"
#include "runtime/testing/simulation.h"
#include "runtime/tuning/tuner.h"

namespace tosac::api {
namespace {

using ::testing::IsSupersetOf;
using Names = std::set<std::string>;

constexpr int64_t kAll = INT64_MAX;
constexpr int64_t kPastEveryRetry = 40;  // Of the allocator, over sizes and types of memory.

constexpr const char* kDataGraphCalls[] = {"vkCreateDataGraphPipelinesARM",
                                           "vkCreateDataGraphPipelineSessionARM",
                                           "vkCreateTensorARM", "vkCreateTensorViewARM"};

// Its one layer is small enough to tune hundreds of times.
constexpr std::string_view kOneLayer = R"(graph(%x: int8[1,2,4]) {
  %y = matmul(%x, int8[1,4,4]{random 1}, 0, 0)
  return %y })";

constexpr std::string_view kCounter = R"(graph(%x: int8[3]) {
  variable 'total' int32[3]{10,20,30}
  %before: int32 = variable_read() name='total'
  %wide: int32 = cast(%x)
  %total = add(%before, %wide)
  variable_write(%total) name='total'
  return %total })";

int64_t usually(int64_t few, int64_t many = kAll) { return wants_all_faults() ? many : few; }

Names with_each_error(const Journey& journey, int64_t most) {
  Names failed =
      with_each_vulkan_fault(journey, VK_ERROR_OUT_OF_DEVICE_MEMORY, kPastEveryRetry, most);
  // One failure alone shows a result that is ignored, which the next would hide.
  failed.merge(with_each_vulkan_fault(journey, VK_ERROR_OUT_OF_HOST_MEMORY, 0, most));
  return failed;
}

class Faults : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(cache); }

  // Without a cache, most of the time would be glslang's.
  const std::string cache = fmt::format("{}tosac-faults-{}", ::testing::TempDir(), getpid());
  const Sample layers = sample_of(kTwoLayers);
};

class StandaloneFaults : public Faults {
 protected:
  const runtime::SimulatedDevice simulated{"discrete", false};
  // It keeps the driver loaded, whose own start-up is not under test.
  const runtime::Device device = runtime::Device::open({.cache_dir = cache}).value();
  const tosac_runner_options options = {sizeof options, TOSAC_BACKEND_COMPUTE, nullptr,
                                        cache.c_str()};
};

TEST_F(StandaloneFaults, EachVulkanCallRunsOutOfMemory) {
  const Sample sample = sample_of(kOneLayer);
  EXPECT_THAT(
      with_each_error(running(wants_all_faults() ? layers : sample, options), kAll),
      IsSupersetOf({"vkCreateInstance", "vkEnumeratePhysicalDevices", "vkCreateDevice",
                    "vkCreateComputePipelines", "vkAllocateMemory", "vkMapMemory",
                    "vkAllocateDescriptorSets", "vkEndCommandBuffer", "vkFlushMappedMemoryRanges",
                    "vkQueueSubmit", "vkWaitForFences", "vkInvalidateMappedMemoryRanges"}));
}

TEST_F(StandaloneFaults, TheDeviceIsLostAtEachCall) {
  EXPECT_EQ(with_each_vulkan_fault(running(layers, options), VK_ERROR_DEVICE_LOST, 0, kAll),
            (Names{"vkCreateDevice", "vkQueueSubmit", "vkWaitForFences"}));
}

TEST_F(StandaloneFaults, CustomShaders) {
  const Sample sample = shader_sample();
  const Names failed = with_each_error(running(sample, options), usually(2));
  EXPECT_FALSE(failed.empty());
  if (!wants_all_faults()) return;
  EXPECT_THAT(failed, IsSupersetOf({"vkCreateImage", "vkBindImageMemory", "vkCreateImageView"}));
  EXPECT_FALSE(
      with_each_vulkan_fault(running(sample, options), VK_ERROR_DEVICE_LOST, 0, kAll).empty());
}

TEST_F(StandaloneFaults, ValidatingAndTuning) {
  const Sample sample = sample_of(kOneLayer);
  const Journey tuning = [&](const Fails& fails) {
    const runtime::Device own = runtime::Device::open({.cache_dir = cache}).value();
    fails([&]() -> tosac_status {
      const auto tuned = runtime::tune(own, sample.graph, sample.inputs, {.iterations = 1});
      if (tuned) return TOSAC_OK;
      if (tuned.error().code == Code::OutOfMemory) return TOSAC_ERROR_OUT_OF_MEMORY;
      return tuned.error().code == Code::Device ? TOSAC_ERROR_DEVICE : TOSAC_ERROR_INTERNAL;
    });
  };
  for (const Journey& journey : {validating(sample, options), tuning}) {
    EXPECT_FALSE(with_each_vulkan_fault(journey, VK_ERROR_DEVICE_LOST, 0, usually(3)).empty());
    if (wants_all_faults()) {
      EXPECT_FALSE(with_each_error(journey, kAll).empty());
    }
  }
}

TEST_F(StandaloneFaults, TheHostRunsOutOfMemory) {
  EXPECT_GT(with_each_host_fault(running(layers, options), Threads::All, usually(8, 1000)), 0);
  if (!wants_all_faults()) return;
  const tosac_runner_options uncached = {sizeof uncached, TOSAC_BACKEND_COMPUTE};
  const Sample shaders = shader_sample();
  for (const Journey& journey : {running(layers, uncached), running(shaders, uncached)}) {
    EXPECT_GT(with_each_host_fault(journey, Threads::All, 200), 0);
  }
}

TEST_F(StandaloneFaults, AWorkerThreadRunsOutOfMemory) {
  if (std::thread::hardware_concurrency() < 2) GTEST_SKIP() << "one core has no worker threads";
  // Compiling lasts long enough for a worker to take a share of it.
  const tosac_runner_options uncached = {sizeof uncached, TOSAC_BACKEND_COMPUTE};
  const Journey compiling = running(layers, uncached);
  int64_t failures = 0;
  for (int tries = 0; failures == 0 && tries < 20; ++tries) {
    failures = with_each_host_fault(compiling, Threads::Workers, usually(4, 200));
  }
  EXPECT_GT(failures, 0);
}

TEST_F(Faults, AStandaloneDataGraph) {
  if (runtime::ArmLayers::should_skip()) GTEST_SKIP() << "Arm's emulation layer is not installed";
  const runtime::ArmLayers arms(false);
  const runtime::SimulatedDevice simulated("", false);
  // It keeps the driver and the layers loaded.
  const runtime::Device device = runtime::Device::open({.cache_dir = cache}).value();
  const tosac_runner_options options = {sizeof options, TOSAC_BACKEND_DATA_GRAPH, nullptr,
                                        cache.c_str()};
  const Sample sample = sample_of(kOneLayer);
  const Journey journey = running(sample, options);
  EXPECT_THAT(with_each_vulkan_fault(journey, VK_ERROR_DEVICE_LOST, 0, kAll),
              IsSupersetOf({"vkQueueSubmit", "vkWaitForFences"}));
  const Names failed = with_each_error(journey, usually(3));
  EXPECT_FALSE(failed.empty());
  if (wants_all_faults()) {
    EXPECT_THAT(failed, IsSupersetOf(kDataGraphCalls));
  }
}

class EmbeddedFaults : public Faults, public ::testing::WithParamInterface<EngineSetup> {};

TEST_P(EmbeddedFaults, VulkanOrTheHostRunsOutOfMemory) {
  if (GetParam().arm_layers && runtime::ArmLayers::should_skip()) {
    GTEST_SKIP() << "Arm's emulation layer is not installed";
  }
  TestEngine engine(GetParam());
  engine.options.cache_dir = cache.c_str();
  std::vector<Sample> samples;
  samples.push_back(sample_of(kOneLayer));
  if (wants_all_faults()) {
    samples.push_back(sample_of(kCounter));
    // The minimum device lacks shaderInt8.
    if (GetParam().simulated != std::string_view("minimum")) samples.push_back(shader_sample());
  }
  for (const Sample& sample : samples) {
    const Journey journey = embedding(sample, engine);
    const Names failed = with_each_error(journey, usually(3));
    EXPECT_FALSE(failed.empty());
    if (wants_all_faults() && GetParam().arm_layers) {
      EXPECT_THAT(failed, IsSupersetOf(kDataGraphCalls));
    }
    EXPECT_GT(with_each_host_fault(journey, Threads::All, usually(3, 100)), 0);
  }
}

TOSAC_TEST_IN_ENGINES(EmbeddedFaults, kMinimum, EngineSetup{.name = "Addresses", .simulated = ""},
                      EngineSetup{.name = "DataGraph",
                                  .backend = TOSAC_BACKEND_DATA_GRAPH,
                                  .arm_layers = true,
                                  .simulated = ""});

TEST_F(Faults, TheHostRunsOutOfMemoryWithNoDevice) {
  const tosac_runner_options reference = {sizeof reference, TOSAC_BACKEND_REFERENCE};
  const Sample stateful = sample_of(kCounter);
  const Sample shaders = shader_sample();
  for (const Journey& journey :
       {converting(layers), converting(stateful), running(layers, reference),
        validating(layers, reference), compiling_for_ethos_u(layers)}) {
    EXPECT_GT(with_each_host_fault(journey, Threads::All, usually(8, 2000)), 0);
  }
  EXPECT_GT(with_each_host_fault(converting(shaders), Threads::All, usually(2, 200)), 0);
}

}  // namespace
}  // namespace tosac::api
