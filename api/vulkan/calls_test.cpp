#include <gmock/gmock.h>

#include "api/vulkan/testing/call_count.h"
#include "api/vulkan/testing/fixture.h"
#include "api/vulkan/testing/shader_model.h"
#include "shader/partition.h"
#include "tosa/testing/parser.h"

namespace tosac::api {
namespace {

using namespace ::testing;

using VulkanCalls = EachEngine;

// A submit, a wait and an allocation are all among these, as is creating anything.
std::vector<std::string> other_than_commands(const Calls& calls) {
  std::vector<std::string> names;
  for (const auto& [name, count] : calls.vulkan) {
    if (!name.starts_with("vkCmd")) names.emplace_back(name);
  }
  return names;
}

TEST_P(VulkanCalls, RecordingNeitherSubmitsNorWaitsNorAllocates) {
  std::vector<Graph> graphs = {parse(kTwoLayers), parse(kStateful)};
  if (GetParam().requests_features) graphs.push_back(shader_model());
  for (const Graph& graph : graphs) {
    const bool has_shaders = !shader::find_shaders(graph).empty();
    const auto program = create_program(context.get(), model_of(graph).get());
    const auto session = create_session(program.get());
    const Frame frame(*engine, graph, program.get(), session.get());
    Commands(*engine).record([&](VkCommandBuffer commands) {
      // This is the first time, so nothing can have been put off until then.
      const Calls calls = calls_during([&] {
        ok(tosac_program_record_upload(program.get(), commands));
        ok(tosac_session_record_reset(session.get(), commands));
        for (int i = 0; i < 3; ++i) {
          const Affine values = {i, i};
          if (has_shaders)
            ok(tosac_session_set_push_constants(session.get(), "affine", &values, sizeof values));
          ok(tosac_bindings_record(frame.bindings.get(), commands));
        }
      });
      EXPECT_THAT(other_than_commands(calls), IsEmpty());
      EXPECT_EQ(calls.host_allocations, 0);
      EXPECT_THAT(calls.vulkan, Contains(Pair(StartsWith("vkCmdDispatch"), Ge(3))));
    });
  }
}

TEST_P(VulkanCalls, NothingEverUsesAQueueOrWaits) {
  context.reset();
  const Calls calls = calls_during([&] {
    const Network network(*engine, engine->create_context().get(), parse(kStateful));
    Frame(*engine, network).run(inputs_for(network.graph, 1));
  });
  const std::vector<std::string> names = other_than_commands(calls);
  EXPECT_THAT(names, Each(Not(ContainsRegex("^vkQueue|GetDeviceQueue|Wait|Fence|CommandBuffer"))));
  EXPECT_THAT(names, Contains("vkCreateBuffer"));
  EXPECT_THAT(
      names,
      Contains(AnyOf("vkAllocateMemory", "vkMapMemory")).Times(GetParam().lends_memory ? 0 : 2));
}

TOSAC_TEST_IN_EACH_ENGINE(VulkanCalls);

TEST(TheCount, SeesSubmitsWaitsAndAllocations) {
  TestEngine engine({});
  const auto context = engine.create_context();
  const auto model = model_of(parse(kTwoLayers));
  const Calls compiling = calls_during([&] { create_program(context.get(), model.get()); });
  EXPECT_THAT(other_than_commands(compiling), Contains("vkAllocateMemory"));

  tosac_blob* vgf = nullptr;
  EXPECT_GT(calls_during([&] { tosac_model_to_vgf(model.get(), &vgf); }).host_allocations, 0);
  tosac_blob_destroy(vgf);

  // As tosac would find them.
  const auto find = reinterpret_cast<PFN_vkGetDeviceProcAddr>(
      engine.adapter.get_instance_proc_addr(engine.adapter.instance, "vkGetDeviceProcAddr"));
  const auto submit = reinterpret_cast<PFN_vkQueueSubmit>(find(engine.device, "vkQueueSubmit"));
  const auto wait = reinterpret_cast<PFN_vkQueueWaitIdle>(find(engine.device, "vkQueueWaitIdle"));
  VkQueue queue = VK_NULL_HANDLE;
  vkGetDeviceQueue(engine.device, 0, 0, &queue);
  const Calls stalling = calls_during([&] {
    ok(submit(queue, 0, nullptr, VK_NULL_HANDLE));
    ok(wait(queue));
  });
  EXPECT_THAT(other_than_commands(stalling), ElementsAre("vkQueueSubmit", "vkQueueWaitIdle"));
}

// Or the other tests could not find a missing barrier.
TEST(TheValidationLayer, SeesAPortThatIsNotSynchronised) {
  TestEngine engine(kNoFeatures);
  const Network network(engine, engine.create_context().get(), parse(kTwoLayers));
  const Frame frame(engine, network);
  Commands(engine).record([&](VkCommandBuffer commands) {
    vkCmdFillBuffer(commands, frame.inputs[0].buffer, frame.inputs[0].offset_bytes, 16, 0);
    ok(tosac_bindings_record(frame.bindings.get(), commands));
  });
  EXPECT_THAT(engine.take_messages(),
              Contains(Field(&runtime::ValidationMessage::id, "SYNC-HAZARD-READ-AFTER-WRITE")));
}

}  // namespace
}  // namespace tosac::api
