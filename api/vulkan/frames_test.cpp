#include <deque>
#include <filesystem>

#include "api/vulkan/testing/call_count.h"
#include "api/vulkan/testing/fixture.h"
#include "base/file.h"
#include "tosa/flatbuffer/reader.h"
#include "tosa/printer.h"
#include "tosa/reference/interpreter.h"
#include "tosa/testing/parser.h"
#include "tosa/testing/random_graph.h"
#include "tosa/transforms/pipeline.h"
#include "tosa/verifier.h"

namespace tosac::api {
namespace {

constexpr const char* kUpscaler = TOSAC_SOURCE_DIR "/samples/upscaler/models/upscaler_qat.tosa";
constexpr int kInFlight = 3;

using Frames = EachEngine;

std::vector<Tensor> tensors(std::initializer_list<std::string_view> texts) {
  std::vector<Tensor> all;
  for (const std::string_view text : texts) all.push_back(parse_tensor(text));
  return all;
}

TEST_P(Frames, UseTheBackEndThatWasAskedFor) {
  tosac_context_info info = {sizeof info};
  ok(tosac_context_get_info(context.get(), &info));
  EXPECT_EQ(info.backend, GetParam().arm_layers ? TOSAC_BACKEND_DATA_GRAPH : TOSAC_BACKEND_COMPUTE);
  engine->adapter.backend = TOSAC_BACKEND_AUTO;
  ok(tosac_context_get_info(engine->create_context().get(), &info));
  EXPECT_EQ(info.backend, TOSAC_BACKEND_COMPUTE) << "an emulation is used only when it is forced";
}

TEST_P(Frames, SeveralInFlightShareASession) {
  const Network network(*engine, context.get(), parse(kTwoLayers));
  std::deque<Frame> frames;
  for (int i = 0; i < kInFlight; ++i) frames.emplace_back(*engine, network);
  constexpr int kCount = 3 * kInFlight;
  for (int i = 0; i < kCount + kInFlight; ++i) {
    Frame& frame = frames[i % kInFlight];
    if (i >= kInFlight) {
      EXPECT_EQ(frame.finish(), interpret(network.graph, inputs_for(network.graph, i - kInFlight)));
    }
    if (i >= kCount) continue;
    frame.record();
    frame.submit(inputs_for(network.graph, i));
  }
}

// The weights travel just ahead of the first frame, and each handle goes as soon as it may.
TEST_P(Frames, ANewResolutionStartsWhileTheOldIsInFlight) {
  const auto model = make(tosac_model_destroy, tosac_model_load_file, kUpscaler);
  std::deque<Commands> uploads;
  std::deque<Frame> frames;
  std::vector<std::vector<Tensor>> expected;
  for (const Shape& size : {Shape{1, 5, 7, 3}, Shape{1, 9, 4, 3}}) {
    const tosac_shape shape = {size.size(), size.data()};
    const auto program = create_program(
        context.get(),
        make(tosac_model_destroy, tosac_model_with_input_shapes, model.get(), &shape, 1).get());
    uploads.emplace_back(*engine).record([&](VkCommandBuffer commands) {
      ok(tosac_program_record_upload(program.get(), commands));
    });
    uploads.back().submit();

    std::vector<std::string> warnings;
    Graph graph = read_tosa(read_file(kUpscaler).value(), warnings).value();
    ASSERT_TRUE(specialise(graph, std::span(&size, 1)));
    frames.emplace_back(*engine, graph, program.get(), create_session(program.get()).get())
        .record();
    frames.back().submit(inputs_for(graph, 1));
    expected.push_back(interpret(graph, inputs_for(graph, 1)).value());
  }
  context.reset();
  for (const std::vector<Tensor>& outputs : expected) {
    EXPECT_EQ(frames.front().finish(), outputs);
    frames.pop_front();
  }
}

TEST_P(Frames, VariablesCarryOverUntilAReset) {
  const Network network(*engine, context.get(), parse(kStateful));
  Frame first(*engine, network);
  Frame second(*engine, network);
  first.record();
  second.record();
  first.submit(tensors({"int8[3]{1,2,3}"}));
  second.submit(tensors({"int8[3]{4,5,6}"}));
  EXPECT_EQ(first.finish(), tensors({"int32[3]{11,22,33}", "int8[3]{0,0,0}"}));
  first.submit(tensors({"int8[3]{-1,-1,-1}"}));  // The same commands again.

  Commands reset(*engine);
  reset.record([&](VkCommandBuffer commands) {
    ok(tosac_session_record_reset(network.session.get(), commands));
  });
  reset.submit();
  EXPECT_EQ(second.finish(), tensors({"int32[3]{15,27,39}", "int8[3]{1,2,3}"}));
  second.submit(tensors({"int8[3]{7,7,7}"}));
  EXPECT_EQ(first.finish(), tensors({"int32[3]{14,26,38}", "int8[3]{4,5,6}"}));
  EXPECT_EQ(second.finish(), tensors({"int32[3]{17,27,37}", "int8[3]{0,0,0}"}));
}

TEST_P(Frames, EachSessionHasItsOwnVariables) {
  const Network network(*engine, context.get(), parse(kStateful));
  Frame frame(*engine, network);
  const std::vector<Tensor> input = tensors({"int8[3]{1,2,3}"});
  const std::vector<Tensor> at_first = frame.run(input);

  const auto session = create_session(network.program.get());
  Frame other(*engine, network.graph, network.program.get(), session.get());
  Commands reset(*engine);
  reset.record(
      [&](VkCommandBuffer commands) { ok(tosac_session_record_reset(session.get(), commands)); });
  reset.submit();
  EXPECT_EQ(other.run(input), at_first);
  EXPECT_EQ(frame.run(input), tensors({"int32[3]{12,24,36}", "int8[3]{1,2,3}"}));
}

TEST_P(Frames, AVgfHasItsVariablesAsPorts) {
  Graph graph = parse(kStateful);
  const auto vgf = make(tosac_blob_destroy, tosac_model_to_vgf, model_of(graph).get());
  const void* data = nullptr;
  size_t size_bytes = 0;
  ok(tosac_blob_bytes(vgf.get(), &data, &size_bytes));
  const auto program = create_program(
      context.get(), make(tosac_model_destroy, tosac_model_load_memory, data, size_bytes).get());
  Commands upload(*engine);
  upload.record(
      [&](VkCommandBuffer commands) { ok(tosac_program_record_upload(program.get(), commands)); });
  upload.submit();

  ASSERT_TRUE(legalise(graph));
  const std::vector<Tensor> inputs =
      tensors({"int8[3]{1,2,3}", "int8[3]{4,5,6}", "int32[3]{7,8,9}"});
  Frame frame(*engine, graph, program.get(), create_session(program.get()).get());
  EXPECT_EQ(frame.run(inputs), interpret(graph, inputs));
}

TEST_P(Frames, OutputsThatNoOperatorWritesAreFilled) {
  const Network network(*engine, context.get(), parse(R"(graph(%unused: int8[2], %x: int32[3]) {
    %c = int16[3]{7,8,9}
    %y = bitwise_not(%x)
    return %y, %x, %y, %c })"));
  const std::vector<Tensor> inputs = inputs_for(network.graph, 1);
  EXPECT_EQ(Frame(*engine, network).run(inputs), interpret(network.graph, inputs));
}

TEST_P(Frames, TwoInputsMayShareTheirBytes) {
  const Network network(*engine, context.get(),
                        parse("graph(%a: int32[3], %b: int32[3]) { %y = add(%a, %b)  return %y }"));
  Frame frame(*engine, network);
  frame.inputs[1] = frame.inputs[0];
  frame.inputs[1].size_bytes = VK_WHOLE_SIZE;
  frame.bindings = make(tosac_bindings_destroy, tosac_bindings_create, network.session.get(),
                        frame.inputs.data(), 2, frame.outputs.data(), 1);
  EXPECT_EQ(frame.run(tensors({"int32[3]{1,2,3}", "int32[3]{1,2,3}"})),
            tensors({"int32[3]{2,4,6}"}));
}

TEST_P(Frames, PipelinesGoThroughTheEnginesCache) {
  const VkPipelineCacheCreateInfo info = {VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
  VkPipelineCache& cache = engine->options.pipeline_cache;
  ok(vkCreatePipelineCache(engine->device, &info, nullptr, &cache));
  const Calls calls = calls_during(
      [&] { create_program(engine->create_context().get(), model_of(parse(kTwoLayers)).get()); });
  EXPECT_EQ(calls.pipeline_cache, cache);
  vkDestroyPipelineCache(engine->device, cache, nullptr);
}

TOSAC_TEST_IN_ENGINES(Frames, kAllFeatures, kVulkan11, kNoFeatures, kDataGraph, kMinimum);

// A plan that was cached for a device with features must not reach one without.
TEST(CacheFolder, ServesDevicesWithDifferentFeatures) {
  const std::string folder = ::testing::TempDir() + fmt::format("tosac-embedding-{}", getpid());
  for (const EngineSetup& setup : {kAllFeatures, kNoFeatures, kAllFeatures}) {
    TestEngine engine(setup);
    engine.options.cache_dir = folder.c_str();
    const Network network(engine, engine.create_context().get(), parse(kTwoLayers));
    const std::vector<Tensor> inputs = inputs_for(network.graph, 1);
    EXPECT_EQ(Frame(engine, network).run(inputs), interpret(network.graph, inputs));
  }
  EXPECT_GT(std::filesystem::remove_all(folder), 2);
}

// tosac's own buffers are padded with zeros and have no neighbours. An engine's are neither.
TEST(RandomGraphs, IgnoreWhatSurroundsTheirPorts) {
  const char* const wanted = std::getenv("TOSAC_RANDOM_GRAPHS");
  const int count = wanted != nullptr ? std::stoi(wanted) : 12;
  for (const int parity : {0, 1}) {
    TestEngine engine(parity == 0 ? kAllFeatures : kVulkan11);
    const auto context = engine.create_context();
    for (int seed = parity; seed < count; seed += 2) {
      const auto [graph, inputs] = random_graph(seed);
      const Network network(engine, context.get(), graph);
      EXPECT_EQ(Frame(engine, network).run(inputs), interpret(graph, inputs))
          << "seed " << seed << ": " << print(graph);
    }
  }
}

}  // namespace
}  // namespace tosac::api
