#include "runtime/runner.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "runtime/testing/test_device.h"
#include "tosa/testing/parser.h"

namespace tosac::runtime {
namespace {

using plan::Memory;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kAdd = R"(#version 450
layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer A { int a[]; };
layout(binding = 1) readonly buffer B { int b[]; };
layout(binding = 2) writeonly buffer Sum { int sum[]; };
void main() { sum[gl_WorkGroupID.x] = a[gl_WorkGroupID.x] + b[gl_WorkGroupID.x]; }
)";

// (x + {10, 20, 30}) + x, through scratch memory.
plan::Plan two_additions() {
  const plan::Binding x = {Memory::Input, 0, 0, 16};
  const plan::Binding constant = {Memory::Constants, 0, 0, 16};
  const plan::Binding middle = {Memory::Scratch, 0, 256, 16};
  const plan::Binding y = {Memory::Output, 0, 0, 16};
  return {.shaders = {kAdd},
          .dispatches = {{0, {x, constant, middle}, {3, 1, 1}, 0, {"ADD 'first'"}},
                         {0, {middle, x, y}, {3, 1, 1}, 1}},
          .constants = {{10, 0, 0, 0, 20, 0, 0, 0, 30, 0, 0, 0}},
          .scratch_bytes = {272}};
}

Result<Runner> load(plan::Plan plan) {
  const TensorType type = {DType::Int32, {3}};
  return Runner::compute(test_device(), std::move(plan), {{"x", type}}, {{"y", type}});
}

std::vector<int64_t> run(Runner& runner, std::string_view input) {
  return runner.run({{parse_tensor(input)}}).value().at(0).integers();
}

TEST(Runner, RunsAPlanRepeatedly) {
  Runner runner = load(two_additions()).value();
  EXPECT_THAT(run(runner, "int32[3]{1,2,3}"), ElementsAre(12, 24, 36));
  EXPECT_THAT(run(runner, "int32[3]{-5,0,5}"), ElementsAre(0, 20, 40));
  EXPECT_GT(runner.last_execution_ms(), 0);
  EXPECT_EQ(runner.scratch_bytes(), 272);
  EXPECT_EQ(runner.dispatch_count(), 2);
}

TEST(Runner, ProfilesEachDispatch) {
  Runner runner = load(two_additions()).value();
  ASSERT_TRUE(runner.set_inputs({{parse_tensor("int32[3]{1,2,3}")}}));
  for (int repeat = 0; repeat < 2; ++repeat) {
    EXPECT_THAT(runner.profile().value(), ElementsAre(::testing::Ge(0), ::testing::Ge(0)));
    EXPECT_THAT(runner.outputs().value().at(0).integers(), ElementsAre(12, 24, 36));
  }
}

TEST(Runner, PoisonsWhatKernelsLeaveUnwritten) {
  plan::Plan plan = two_additions();
  plan.dispatches[0].workgroups[0] = 1;
  plan.dispatches[1].workgroups[0] = 2;
  Runner runner = load(plan).value();
  EXPECT_THAT(run(runner, "int32[3]{1,2,3}"), ElementsAre(12, 0x7FDB7FDB + 2, 0x7FDB7FDB));
}

TEST(Runner, ValidationFindsAMissingBarrier) {
  plan::Plan plan = two_additions();
  plan.dispatches[1].wave = 0;
  ASSERT_TRUE(load(plan));
  const std::vector<ValidationMessage> messages = test_device().take_validation_messages();
  ASSERT_FALSE(messages.empty());
  EXPECT_EQ(messages[0].id, "SYNC-HAZARD-READ-AFTER-WRITE");
}

TEST(Runner, RunsAnEmptyPlan) {
  Runner runner = Runner::compute(test_device(), plan::Plan{}, {}, {}).value();
  EXPECT_TRUE(runner.run({}).value().empty());
  EXPECT_TRUE(runner.profile().value().empty());
}

TEST(Runner, ChecksItsInputs) {
  Runner runner = load(two_additions()).value();
  EXPECT_EQ(runner.execute().error().code, Code::Usage);
  EXPECT_EQ(runner.outputs().error().code, Code::Usage);
  EXPECT_EQ(runner.run({}).error().message, "the model takes 1 input, but got 0");
  EXPECT_EQ(runner.run({{parse_tensor("int32[2]{1,2}")}}).error().message,
            "input 0 ('x') must be int32[3], but is int32[2]");
  EXPECT_EQ(runner.run({{parse_tensor("fp32[3]{1,2,3}")}}).error().code, Code::Malformed);
}

TEST(Runner, NamesTheOperatorOfABadShader) {
  plan::Plan plan = two_additions();
  plan.shaders[0] = "#version 450\nvoid main() { missing(); }";
  const std::string text = load(plan).error().text();
  EXPECT_THAT(text, HasSubstr("ADD 'first'"));
  EXPECT_THAT(text, HasSubstr("missing"));
}

TEST(Runner, RefusesABufferPastTheDevicesLimit) {
  plan::Plan plan = two_additions();
  plan.scratch_bytes[0] = INT64_MAX - 1;
  EXPECT_NE(load(plan).error().code, Code::Device);
}

TEST(Runner, ThreadsShareADevice) {
  test_device();
  const auto work = [] {
    Runner runner = load(two_additions()).value();
    for (int i = 0; i < 20; ++i) {
      EXPECT_THAT(run(runner, "int32[3]{1,2,3}"), ElementsAre(12, 24, 36));
    }
  };
  const std::jthread other(work);
  work();
}

TEST(Device, IsSelectedByIndexOrName) {
  const std::vector<DeviceInfo> devices = list_devices().value();
  const DeviceInfo& last = devices.back();
  EXPECT_EQ(Device::open({.selector = std::to_string(last.index)})->info().name, last.name);
  std::string part = last.name.substr(1);
  for (char& c : part) c = static_cast<char>(std::toupper(c));
  EXPECT_EQ(Device::open({.selector = part})->info().name, last.name);

  const Diagnostic error = Device::open({.selector = std::to_string(devices.size())}).error();
  EXPECT_EQ(error.code, Code::Device);
  EXPECT_THAT(error.text(), HasSubstr(last.name));
}

TEST(Device, LowersItsCapsForOneCopy) {
  EXPECT_EQ(test_device().with_caps({}).info().caps.max_storage_buffers, 4);
  EXPECT_GT(test_device().info().caps.max_storage_buffers, 4);
}

TEST(Device, DoesNotFallBackFromTheUsersChoiceOfDriver) {
  const char* const variable = "VK_LOADER_DRIVERS_DISABLE";
  setenv(variable, "*", 1);
  const Result<Device> device = Device::open();
  unsetenv(variable);
  EXPECT_EQ(device.error().code, Code::Device);
  EXPECT_EQ(device.error().message, "no Vulkan driver was found");
}

}  // namespace
}  // namespace tosac::runtime
