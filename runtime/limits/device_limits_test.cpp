#include "runtime/limits/device_limits.h"

#include <gtest/gtest.h>

#include "runtime/testing/test_device.h"

namespace tosac::runtime {
namespace {

// Each probe checks its own result. With the least caps, they go through descriptors.
TEST(DeviceLimits, AreMeasuredWithAnyCaps) {
  const plan::DeviceCaps least = {.is_cpu = test_device().info().caps.is_cpu};
  for (const Device& device : {test_device(), test_device().with_caps(least)}) {
    const Result<DeviceLimits> limits = measure_limits(device);
    ASSERT_TRUE(limits) << limits.error().text();
    EXPECT_GT(limits->fp32_gmacs, 0);
    EXPECT_GE(limits->int8_gmacs, limits->fp32_gmacs);
    EXPECT_GT(limits->copy_gbytes, 0);
  }
}

TEST(DeviceLimits, AShareIsOfTheNearerLimit) {
  const DeviceLimits limits = {.int8_gmacs = 40, .fp32_gmacs = 10, .copy_gbytes = 5};
  plan::Dispatch dispatch = {.bindings = {{.size_bytes = 600'000}, {.size_bytes = 400'000}},
                             .macs = 16'000'000};
  EXPECT_EQ(bound_bytes(dispatch), 1'000'000);
  EXPECT_DOUBLE_EQ(share_of_limit(dispatch, 2, limits), 0.8);
  dispatch.integer = true;
  EXPECT_DOUBLE_EQ(share_of_limit(dispatch, 2, limits), 0.2);
  dispatch.macs = 0;
  EXPECT_DOUBLE_EQ(share_of_limit(dispatch, 2, limits), 0.1);
  EXPECT_EQ(share_of_limit(dispatch, 0, limits), 0);
}

}  // namespace
}  // namespace tosac::runtime
