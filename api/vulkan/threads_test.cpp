#include <future>
#include <latch>

#include "api/vulkan/testing/fixture.h"
#include "api/vulkan/testing/shader_model.h"
#include "tosa/reference/interpreter.h"
#include "tosa/testing/parser.h"

// `./dev thread-sanitizer` runs these too.
namespace tosac::api {
namespace {

constexpr std::string_view kProduct = R"(graph(%a: int8[1,9,6]) {
  %p: int32 = matmul(%a, int8[1,6,5]{random 5}, 1, 0)
  %y = reduce_sum(%p) axis=1
  return %y, %p })";

// Calls `work` with 0 and with 1, at once.
void on_two_threads(const std::function<void(int)>& work) {
  std::latch start(2);
  const auto launch = [&](int thread) {
    return std::async(std::launch::async, [&, thread] {
      start.arrive_and_wait();
      work(thread);
    });
  };
  for (std::future<void>& thread : std::array{launch(0), launch(1)}) thread.get();
}

void run_frames(TestEngine& engine, const Network& network, const tosac_session* session,
                int seed) {
  Frame frame(engine, network.graph, network.program.get(), session);
  for (int i = 0; i < 8; ++i) {
    const std::vector<Tensor> inputs = inputs_for(network.graph, 10 * seed + i);
    EXPECT_EQ(frame.run(inputs), interpret(network.graph, inputs));
  }
}

using TwoThreads = EachEngine;

TEST_P(TwoThreads, RunTwoModelsInOneContext) {
  on_two_threads([&](int thread) {
    const Network network(*engine, context.get(), parse(thread == 0 ? kTwoLayers : kProduct));
    run_frames(*engine, network, network.session.get(), thread);
  });
}

TEST_P(TwoThreads, RunTwoModelsInTwoContexts) {
  on_two_threads([&](int thread) {
    const Network network(*engine, engine->create_context().get(),
                          parse(thread == 0 ? kTwoLayers : kProduct));
    run_frames(*engine, network, network.session.get(), thread);
  });
}

TEST_P(TwoThreads, ShareOneProgram) {
  const Network network(*engine, context.get(), parse(kTwoLayers));
  on_two_threads([&](int thread) {
    run_frames(*engine, network, create_session(network.program.get()).get(), thread);
  });
}

TOSAC_TEST_IN_EACH_ENGINE(TwoThreads);

using TwoThreadsWithShaders = EachEngine;

TEST_P(TwoThreadsWithShaders, HaveTheirOwnPushConstants) {
  const Network network(*engine, context.get(), shader_model());
  on_two_threads([&](int thread) {
    const auto session = create_session(network.program.get());
    Frame frame(*engine, network.graph, network.program.get(), session.get());
    for (int i = 0; i < 8; ++i) {
      const Affine values = {thread + 1, i};
      ok(tosac_session_set_push_constants(session.get(), "affine", &values, sizeof values));
      EXPECT_EQ(frame.run(shader_model_inputs(i)), shader_model_outputs(i, values));
    }
  });
}

TOSAC_TEST_IN_ENGINES(TwoThreadsWithShaders, kAllFeatures, kVulkan11, kDataGraph);

// This breaks the header's rule for threads, to show that the sanitizer sees into libtosac.
TEST(DeliberateRace, DISABLED_TwoThreadsChangeOneSession) {
  TestEngine engine(kAllFeatures);
  const Network network(engine, engine.create_context().get(), shader_model());
  on_two_threads([&](int thread) {
    const Affine values = {thread, thread};
    ok(tosac_session_set_push_constants(network.session.get(), "affine", &values, sizeof values));
  });
}

}  // namespace
}  // namespace tosac::api
