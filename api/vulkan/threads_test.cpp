#include <future>
#include <latch>

#include "api/vulkan/testing/fixture.h"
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

}  // namespace
}  // namespace tosac::api
