#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string_view>

#include "api/vulkan/testing/frame.h"
#include "runtime/testing/arm_layers.h"

namespace tosac::api {

// It has weights, and scratch memory between its layers.
inline constexpr std::string_view kTwoLayers = R"(graph(%x: int8[1,5,7,3]) {
  %s: int32 = conv2d(%x, int8[5,3,3,3]{random 1}, int32[5]{random 2 -999 999}, 3, 0) pad=[1,1,1,1]
  %h: int8 = rescale(%s, 1073741824, 39, 0, 5) scale32=true
  %t: int32 = conv2d(%h, int8[3,3,3,5]{random 3}, int32[3]{random 4 -999 999}, 5, 0) pad=[1,1,1,1]
  %y: int8 = rescale(%t, 1073741824, 39, 0, 0) scale32=true
  return %y })";

// Gives the total of its inputs so far, from {10,20,30}, and the previous input, from zeros.
inline constexpr std::string_view kStateful = R"(graph(%x: int8[3]) {
  variable 'previous' int8[3]
  variable 'total' int32[3]{10,20,30}
  %previous: int8 = variable_read() name='previous'
  %before: int32 = variable_read() name='total'
  %wide: int32 = cast(%x)
  %total = add(%before, %wide)
  variable_write(%x) name='previous'
  variable_write(%total) name='total'
  return %total, %previous })";

class EachEngine : public ::testing::TestWithParam<EngineSetup> {
 protected:
  void SetUp() override {
    if (GetParam().arm_layers && runtime::ArmLayers::should_skip()) {
      GTEST_SKIP() << "Arm's emulation layer is not installed";
    }
    engine.emplace(GetParam());
    context = engine->create_context();
  }

  std::optional<TestEngine> engine;
  Handle<tosac_context> context = {nullptr, tosac_context_destroy};
};

#define TOSAC_TEST_IN_ENGINES(suite, ...)                                  \
  INSTANTIATE_TEST_SUITE_P(Engines, suite, ::testing::Values(__VA_ARGS__), \
                           ::testing::PrintToStringParamName())
#define TOSAC_TEST_IN_EACH_ENGINE(suite) \
  TOSAC_TEST_IN_ENGINES(suite, kAllFeatures, kVulkan11, kNoFeatures, kDataGraph)

}  // namespace tosac::api
