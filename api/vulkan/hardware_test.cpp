// What a software driver hides, on the devices that the simulation layer presents.

#include <gmock/gmock.h>

#include "api/vulkan/testing/fixture.h"
#include "api/vulkan/testing/journeys.h"
#include "runtime/compute/compute_program.h"
#include "runtime/runner.h"
#include "runtime/testing/layer/control.h"
#include "runtime/testing/simulation.h"
#include "shader/supply.h"
#include "tosa/testing/parser.h"

namespace tosac::api {
namespace {

using namespace runtime;
using ::testing::HasSubstr;

class Standalone : public ::testing::TestWithParam<const char*> {
 protected:
  void TearDown() override {
    for (const ValidationMessage& message : device.take_validation_messages()) {
      ADD_FAILURE() << message.id << ": " << message.text;
    }
    expect_no_complaints();
  }

  const SimulatedDevice simulated{GetParam(), true};
  const Device device = Device::open({.validate = true}).value();
  const bool is_minimum = GetParam() == std::string_view("minimum");
};

TEST_P(Standalone, RunsAgainAndAgainThroughMemoryThatIsNotCoherent) {
  std::vector<Sample> samples;
  samples.push_back(sample_of(kTwoLayers));
  if (!is_minimum) samples.push_back(shader_sample());  // It needs shaderInt8.
  for (const Sample& sample : samples) {
    Runner runner = Runner::compute(device, sample.graph).value();
    std::vector<Tensor> zeros;
    zeros.reserve(sample.inputs.size());
    for (const Tensor& input : sample.inputs) zeros.push_back(zero_tensor(input.type));
    EXPECT_FALSE(runner.run(zeros).value() == sample.outputs);
    EXPECT_TRUE(runner.run(sample.inputs).value() == sample.outputs);
  }
}

TEST_P(Standalone, ProfilesAcrossAWrapOfTheClockOrSaysThatThereIsNone) {
  const Sample sample = sample_of("graph(%x: int8[4]) { %y = bitwise_not(%x) return %y }");
  Runner runner = Runner::compute(device, sample.graph).value();
  runner.set_inputs(sample.inputs).value();
  const Result<std::vector<double>> times = runner.profile();
  if (is_minimum) {
    EXPECT_THAT(times.error().text(), HasSubstr("has no timestamps"));
  } else {
    constexpr double kWholeClockMs = 68'720;
    EXPECT_LT(times.value().at(0), kWholeClockMs);
  }
}

TEST_P(Standalone, KeepsToTheLargestBuffer) {
  const Graph graph = parse("graph(%x: int8[1073741840]) { %y = bitwise_not(%x) return %y }");
  EXPECT_THAT(Runner::compute(device, graph).error().text(),
              HasSubstr("limit of 1073741824 bytes for one allocation"));
}

TEST_P(Standalone, NamesTheFloatModeThatAShaderLacks) {
  Graph graph = shader_sample().graph;
  constexpr std::string_view kCode = R"(#version 450
      #extension GL_EXT_spirv_intrinsics : require
      spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 16);
      void main() {})";
  shader::supply_code(graph, "affine", bytes_of(kCode)).value();
  EXPECT_THAT(Runner::compute(device, graph).error().text(),
              HasSubstr(is_minimum ? "VK_KHR_shader_float_controls"
                                   : "shaderSignedZeroInfNanPreserveFloat16"));
}

INSTANTIATE_TEST_SUITE_P(Simulated, Standalone, ::testing::Values("discrete", "minimum"));

TEST(TheMinimumDevice, OffersNoMoreThanThePlannersDefaults) {
  const SimulatedDevice simulated("minimum", false);
  const auto most = [](const plan::DeviceCaps& caps) {
    return std::tuple(caps.is_cpu, caps.integer_dot_product, caps.preserves_nan,
                      caps.buffer_addresses, caps.matrix_shapes.int8.m, caps.matrix_shapes.fp16.m,
                      caps.max_workgroup_size, caps.max_workgroup_count, caps.max_storage_buffers,
                      caps.max_buffer_range_bytes, caps.max_allocation_bytes,
                      caps.buffer_offset_alignment, caps.max_shared_memory_bytes);
  };
  EXPECT_EQ(most(list_devices().value().at(0).caps), most({}));
}

TEST(WordAlignedBuffers, AreAskedToBeAlignedForWholeGranules) {
  TestEngine engine(kDiscrete);
  static decltype(engine.options.allocate_memory) allocate;
  allocate = engine.options.allocate_memory;
  engine.options.allocate_memory = [](void* user, const tosac_memory_request* request,
                                      tosac_memory* memory) {
    EXPECT_GE(request->requirements.alignment, plan::kBufferGranule);
    return allocate(user, request, memory);
  };
  const Sample sample = sample_of(kTwoLayers);
  const Network network(engine, engine.create_context().get(), sample.graph);
  EXPECT_GT(engine.blocks_lent, 0);
  EXPECT_TRUE(Frame(engine, network).run(sample.inputs) == sample.outputs);
}

TEST(WordAlignedBuffers, AreRefusedAsPortsOfKernelsThatUseAddresses) {
  TestEngine engine(kDiscrete);
  // On a GPU, only a tensor past the buffer range gets addresses. So this plan is made as for a
  // CPU.
  const Adapter adapter =
      Adapter::describe(vkGetInstanceProcAddr, engine.adapter.instance, engine.adapter.api_version,
                        engine.adapter.physical_device)
          .value();
  const auto context =
      Context::create(adapter,
                      {engine.device, enabled_features(engine.created_with, adapter.api_version)})
          .value();
  plan::DeviceCaps caps = context->caps;
  caps.is_cpu = true;
  const plan::Plan plan =
      make_plan(parse("graph(%x: int8[4]) { %y = bitwise_not(%x) return %y }"), caps).value();
  const auto program = create_compute_program(*context, plan, DiskCache("")).value();
  const auto session = program->create_session().value();
  const Buffer buffer = Buffer::create(*context, 64, Placement::Device).value();
  const BufferView output = {buffer.handle(), 32};
  EXPECT_TRUE(session->bind({{{buffer.handle(), 16}}}, {&output, 1}));
  EXPECT_THAT(session->bind({{{buffer.handle(), 4}}}, {&output, 1}).error().text(),
              HasSubstr("device address is not a multiple of 16"));
}

// Or the tests above could not find a missing flush, invalidation or barrier.
TEST(TheSimulatedMemory, HidesWhatWasNotFlushedInvalidatedOrMadeAvailable) {
  TestEngine engine(kDiscrete);
  constexpr VkDeviceSize kBytes = 256;
  constexpr uint32_t kCachedType = 1;
  const VkMemoryAllocateInfo size = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, 2 * kBytes,
                                     kCachedType};
  const VkBufferCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = 2 * kBytes,
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  VkMappedMemoryRange range = {.sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
                               .size = VK_WHOLE_SIZE};
  VkBuffer buffer = VK_NULL_HANDLE;
  void* mapped = nullptr;
  ok(vkAllocateMemory(engine.device, &size, nullptr, &range.memory));
  ok(vkCreateBuffer(engine.device, &info, nullptr, &buffer));
  ok(vkBindBufferMemory(engine.device, buffer, range.memory, 0));
  ok(vkMapMemory(engine.device, range.memory, 0, VK_WHOLE_SIZE, 0, &mapped));

  auto arrives = [&, value = uint8_t{0}](bool flushes, bool reaches_host,
                                         bool invalidates) mutable {
    auto* bytes = static_cast<uint8_t*>(mapped);
    bytes[0] = ++value;
    if (flushes) ok(vkFlushMappedMemoryRanges(engine.device, 1, &range));
    Commands copy(engine);
    copy.record([&](VkCommandBuffer commands) {
      const VkBufferCopy half = {0, kBytes, kBytes};
      const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                       VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_MEMORY_READ_BIT};
      vkCmdCopyBuffer(commands, buffer, buffer, 1, &half);
      vkCmdPipelineBarrier(
          commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
          reaches_host ? VK_PIPELINE_STAGE_HOST_BIT : VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1,
          &barrier, 0, nullptr, 0, nullptr);
    });
    copy.submit();
    copy.wait();
    if (invalidates) ok(vkInvalidateMappedMemoryRanges(engine.device, 1, &range));
    return bytes[kBytes] == value;
  };
  EXPECT_TRUE(arrives(true, true, true));
  EXPECT_FALSE(arrives(false, true, true));
  EXPECT_FALSE(arrives(true, true, false));
  EXPECT_FALSE(arrives(true, false, true));
  EXPECT_EQ(std::exchange(simulation_control().complaints, {}).size(), 1);
  vkDestroyBuffer(engine.device, buffer, nullptr);
  vkFreeMemory(engine.device, range.memory, nullptr);
}

}  // namespace
}  // namespace tosac::api
