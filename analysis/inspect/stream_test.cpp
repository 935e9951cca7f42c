#include "analysis/inspect/stream.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "analysis/profile.h"
#include "ethosu/compiler/compiler.h"
#include "tosa/testing/parser.h"
#include "tosa/testing/random_graph.h"

namespace tosac::inspect {
namespace {

Result<ethosu::Executable> compile(const Graph& graph, const ethosu::Accelerator& npu,
                                   ethosu::Goal goal) {
  // Too little for all of a large layer's weights.
  const TargetProfile profile =
      load_profile(std::string(npu.name), {.arena_cache_bytes = 140'000}).value();
  return ethosu::compile(graph, {ethosu::load_system(npu, profile.system).value(), goal});
}

std::vector<int64_t> values_of(const Operator& each, std::string_view name) {
  const auto found = std::ranges::find(each.properties, name, &Property::name);
  return found == each.properties.end() ? std::vector<int64_t>() : found->data->integers();
}

TEST(StreamOutline, HasTheModelsWeightsWhateverTheSlices) {
  constexpr int kInputs = 9 * 64;
  constexpr int kOutputs = 200;
  std::mt19937 random(0);
  const auto noise = [&](size_t count) {
    std::vector<int64_t> values(count);
    for (int64_t& value : values) value = static_cast<int64_t>(random() % 255) - 127;
    return values;
  };
  const std::vector<int64_t> weights = noise(size_t{kInputs} * kOutputs);
  const std::vector<int64_t> biases = noise(kOutputs);
  const std::vector<int64_t> taps = noise(size_t{9} * kOutputs);
  const Graph graph = parse(fmt::format(
      R"(graph(%x: int8[1,16,16,64]) {{
        %s: int32 = conv2d(%x, int8[200,3,3,64]{{{}}}, int32[200]{{{}}}, 0, 0)
        %y: int8 = rescale(%s, 1073741824, 40, 0, 0) scale32=true
        %t: int32 = depthwise_conv2d(%y, int8[3,3,200,1]{{{}}}, 0, 0, 0)
        %z: int8 = rescale(%t, 1073741824, 38, 0, 0) scale32=true
        return %z }})",
      fmt::join(weights, ","), fmt::join(biases, ","), fmt::join(taps, ",")));
  std::vector<int64_t> by_channel(taps.size());
  for (size_t i = 0; i < taps.size(); ++i) by_channel[i % kOutputs * 9 + i / kOutputs] = taps[i];

  int sliced = 0;
  for (const ethosu::Accelerator& npu : ethosu::accelerators()) {
    SCOPED_TRACE(npu.name);
    const ethosu::Executable executable = compile(graph, npu, ethosu::Goal::Performance).value();
    sliced += summarise(executable)->commands.at("CONV") > 1 ? 1 : 0;
    const Outline outline = outline_of(executable).value();
    ASSERT_EQ(outline.operators.size(), 2U);
    EXPECT_EQ(values_of(outline.operators[0], "weight"), weights);
    EXPECT_EQ(values_of(outline.operators[0], "bias"), biases);
    EXPECT_EQ(values_of(outline.operators[1], "weight"), by_channel);
    EXPECT_EQ(outline.activations[outline.outputs[0].activation].type(), "int8[1,12,12,200]");
  }
  EXPECT_GT(sliced, 0);
}

TEST(StreamOutline, JoinsTheStripesOfTheLongestCascade) {
  // Its ports are thin and all else is wide, so that the least memory takes a single cascade.
  constexpr int kLayers = 40;
  std::string text = "graph(%x0: int8[1,64,16,3]) {";
  for (int i = 0; i < kLayers; ++i) {
    text += fmt::format(
        " %s{0}: int32 = conv2d(%x{0}, int8[{2},1,1,{3}]{{random {0}}}, 0, 0, 0)"
        " %x{1}: int8 = rescale(%s{0}, 1073741824, 38, 0, 0) scale32=true",
        i, i + 1, i + 1 == kLayers ? 3 : 16, i == 0 ? 3 : 16);
  }
  const Graph graph = parse(fmt::format("{} return %x{} }}", text, kLayers));
  const ethosu::Executable executable =
      compile(graph, ethosu::accelerators()[0], ethosu::Goal::Size).value();
  EXPECT_LT(executable.scratch_bytes, 64 * 16 * 16 + 2 * 64 * 16 * 3);
  EXPECT_EQ(outline_of(executable).value().operators.size(), kLayers);
}

TEST(StreamOutline, ReadsOnlyWhatWasWrittenEarlierAndLeavesFewLayersUnread) {
  int compiled = 0;
  int unread = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const ethosu::Accelerator& npu = ethosu::accelerators()[seed % ethosu::accelerators().size()];
    const auto executable = compile(random_graph(seed).graph, npu,
                                    seed % 2 == 0 ? ethosu::Goal::Size : ethosu::Goal::Performance);
    if (!executable) continue;
    ++compiled;
    const Result<Outline> outline = outline_of(*executable);
    ASSERT_TRUE(outline) << outline.error().text();
    std::set<size_t> written;
    std::set<size_t> read;
    for (const Terminal& input : outline->inputs) written.insert(input.activation);
    for (const Operator& each : outline->operators) {
      for (const size_t input : each.inputs) EXPECT_TRUE(written.contains(input)) << each.label();
      read.insert_range(each.inputs);
      EXPECT_TRUE(written.insert(each.outputs[0]).second);
    }
    for (const Terminal& output : outline->outputs) read.insert(output.activation);
    for (const Operator& each : outline->operators)
      unread += read.contains(each.outputs[0]) ? 0 : 1;
  }
  EXPECT_GT(compiled, 100);
  // A SLICE or a stride may skip all of one part of a tensor.
  EXPECT_LT(unread, compiled / 10);
}

}  // namespace
}  // namespace tosac::inspect
