#include "analysis/execution.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "runtime/tuning/choices.h"
#include "tosa/testing/parser.h"

namespace tosac {
namespace {

TEST(Engine, UsesStoredChoicesUntilTuningReplacesThem) {
  const std::string folder = fmt::format("{}tosac-choices-{}", testing::TempDir(), getpid());
  const Model model = {
      parse("graph(%x: int8[1,24,24,8]) { %y = conv2d(%x, int8[16,1,1,8]{random 1}, 0, 0, 0) "
            "return %y }")};
  const auto open = [](const std::string& cache_dir) {
    return Engine::open({.backend = Backend::Compute, .device = {.cache_dir = cache_dir}}).value();
  };
  const auto schedule = [&](const std::string& cache_dir) {
    return open(cache_dir).prepare(model)->runner()->dispatches()[0].schedule;
  };
  const Engine engine = open(folder);
  const runtime::Device& device = *engine.device();
  const plan::Dispatch other =
      plan::make_plan(model.graph, device.info().caps, {.candidate = 1})->dispatches.at(0);
  ASSERT_NE(schedule(folder), other.schedule);
  ASSERT_TRUE(store_choices(device, {{other.layer, other.schedule}, {"another's", "kept"}}));
  EXPECT_EQ(schedule(folder), other.schedule);
  EXPECT_NE(schedule(""), other.schedule);

  const Tensor input = parse_tensor("int8[1,24,24,8]{random 2}");
  const runtime::Tuning tuning = engine.tune(model, {&input, 1}, {.iterations = 1}).value();
  EXPECT_EQ(tuning.rejected, 0);
  EXPECT_EQ(schedule(folder), tuning.layers.at(0).schedule);
  EXPECT_EQ(load_choices(device).at("another's"), "kept");
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace tosac
