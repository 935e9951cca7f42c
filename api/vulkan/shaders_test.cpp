#include <gmock/gmock.h>

#include <deque>

#include "api/vulkan/testing/fixture.h"
#include "api/vulkan/testing/shader_model.h"

namespace tosac::api {
namespace {

using ::testing::HasSubstr;

using CustomShaders = EachEngine;

TEST_P(CustomShaders, EachFrameInFlightKeepsThePushConstantsThatItWasRecordedWith) {
  const Network network(*engine, context.get(), shader_model());
  constexpr Affine kValues[] = {kFirstAffine, {-3, 7}, {5, -20}};
  std::deque<Frame> frames;
  for (int i = 0; i < std::ssize(kValues); ++i) {
    if (i > 0) {
      ok(tosac_session_set_push_constants(network.session.get(), i == 1 ? "affine" : "0",
                                          &kValues[i], sizeof(Affine)));
    }
    frames.emplace_back(*engine, network).record();
  }
  for (int i = 0; Frame& frame : frames) frame.submit(shader_model_inputs(i++));
  for (int i = 0; i < std::ssize(kValues); ++i) {
    EXPECT_EQ(frames[i].finish(), shader_model_outputs(i, kValues[i]));
  }

  const auto session = create_session(network.program.get());
  Frame other(*engine, network.graph, network.program.get(), session.get());
  EXPECT_EQ(other.run(shader_model_inputs(3)), shader_model_outputs(3, kFirstAffine));
}

TEST_P(CustomShaders, WrongPushConstantsChangeNothing) {
  const Network network(*engine, context.get(), shader_model());
  const Affine values = {9, 9};
  const auto refusal = [&](const char* shader, const void* data, size_t size_bytes) {
    EXPECT_NE(tosac_session_set_push_constants(network.session.get(), shader, data, size_bytes),
              TOSAC_OK);
    return std::string(tosac_last_error());
  };
  EXPECT_THAT(refusal("affine", &values, 4), HasSubstr("takes 8 bytes of push constants, but 4"));
  EXPECT_THAT(refusal("mirror", &values, 8), HasSubstr("takes 0 bytes"));
  EXPECT_THAT(refusal("afine", &values, 8), HasSubstr("shader 0 is 'affine'"));
  EXPECT_THAT(refusal(nullptr, &values, 8), HasSubstr("shader 1 is 'mirror'"));
  EXPECT_THAT(refusal("affine", nullptr, 8), HasSubstr("values is null"));
  EXPECT_EQ(Frame(*engine, network).run(shader_model_inputs(1)),
            shader_model_outputs(1, kFirstAffine));
}

TEST_P(CustomShaders, GoOnlyByNameIfOneHasBeenDropped) {
  Graph graph = shader_model();
  graph.outputs.resize(1);
  const Network network(*engine, context.get(), graph);
  const Affine values = {3, 4};
  EXPECT_EQ(tosac_session_set_push_constants(network.session.get(), "0", &values, sizeof values),
            TOSAC_ERROR_USAGE);
  ok(tosac_session_set_push_constants(network.session.get(), "affine", &values, sizeof values));
  EXPECT_EQ(Frame(*engine, network).run(shader_model_inputs(1))[0],
            shader_model_outputs(1, values)[0]);
}

TOSAC_TEST_IN_ENGINES(CustomShaders, kAllFeatures, kVulkan11, kDataGraph);

TEST(ACustomShader, IsRefusedByNameIfItNeedsAFeatureThatIsNotEnabled) {
  TestEngine engine(kNoFeatures);
  tosac_program* program = nullptr;
  EXPECT_EQ(
      tosac_program_create(engine.create_context().get(), model_of(shader_model()).get(), &program),
      TOSAC_ERROR_UNSUPPORTED);
  EXPECT_THAT(tosac_last_error(), HasSubstr("shaderInt8"));
}

}  // namespace
}  // namespace tosac::api
