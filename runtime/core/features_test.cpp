#include "runtime/core/features.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

namespace tosac::runtime {
namespace {

using ::testing::UnorderedElementsAre;

constexpr Features kWanted = {.shader_int8 = true,
                              .shader_int64 = true,
                              .shader_float16 = true,
                              .storage_buffer_16bit_access = true,
                              .shader_integer_dot_product = true,
                              .shader_float_controls = true};

std::vector<VkStructureType> chain_of(const VkDeviceCreateInfo& info) {
  std::vector<VkStructureType> types;
  for (const auto* link = static_cast<const VkBaseInStructure*>(info.pNext); link != nullptr;
       link = link->pNext) {
    types.push_back(link->sType);
  }
  return types;
}

std::vector<std::string> extensions_of(const VkDeviceCreateInfo& info) {
  return {info.ppEnabledExtensionNames, info.ppEnabledExtensionNames + info.enabledExtensionCount};
}

TEST(Features, NothingIsEnabledUnlessItIsAskedFor) {
  EXPECT_EQ(enabled_features({}, VK_API_VERSION_1_1), Features{});
  EXPECT_EQ(enabled_features({}, VK_API_VERSION_1_3), Features{.shader_float_controls = true});
}

TEST(Features, AStructureDoesNotCountWithoutItsExtensionOrVersion) {
  const VkPhysicalDeviceMaintenance4Features own = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES, nullptr, VK_TRUE};
  const char* const extension = VK_KHR_MAINTENANCE_4_EXTENSION_NAME;
  VkDeviceCreateInfo info = {.pNext = &own, .ppEnabledExtensionNames = &extension};
  EXPECT_FALSE(enabled_features(info, VK_API_VERSION_1_2).maintenance4);
  EXPECT_TRUE(enabled_features(info, VK_API_VERSION_1_3).maintenance4);
  info.enabledExtensionCount = 1;
  EXPECT_TRUE(enabled_features(info, VK_API_VERSION_1_2).maintenance4);
}

TEST(FeatureRequest, AddsEachExtensionAndStructureOnce) {
  static constexpr VkPhysicalDeviceFeatures kTheirs = {.robustBufferAccess = VK_TRUE};
  const char* const theirs[] = {"VK_KHR_swapchain", "VK_KHR_shader_float_controls"};
  VkDeviceCreateInfo info = {
      .enabledExtensionCount = 2, .ppEnabledExtensionNames = theirs, .pEnabledFeatures = &kTheirs};
  const FeatureRequest request(kWanted, VK_API_VERSION_1_1, info);
  EXPECT_THAT(extensions_of(info),
              UnorderedElementsAre(theirs[0], theirs[1], "VK_KHR_shader_float16_int8",
                                   "VK_KHR_shader_integer_dot_product"));
  EXPECT_THAT(
      chain_of(info),
      UnorderedElementsAre(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES,
                           VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES,
                           VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES));
  Features expected = kWanted;
  expected.robust_buffer_access = true;
  EXPECT_EQ(enabled_features(info, VK_API_VERSION_1_1), expected);
}

TEST(FeatureRequest, UsesTheStructuresThatAreAlreadyThere) {
  VkPhysicalDeviceShaderIntegerDotProductFeatures dot = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
  VkPhysicalDeviceVulkan11Features v11 = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                          &dot};
  VkPhysicalDeviceVulkan12Features v12 = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
      .pNext = &v11,
      .timelineSemaphore = VK_TRUE};
  VkPhysicalDeviceFeatures2 core = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &v12};
  VkDeviceCreateInfo info = {.pNext = &core};
  const FeatureRequest request(kWanted, VK_API_VERSION_1_3, info);
  EXPECT_EQ(chain_of(info).size(), 4);
  EXPECT_EQ(info.pEnabledFeatures, nullptr);
  EXPECT_EQ(info.enabledExtensionCount, 0);
  EXPECT_TRUE(core.features.shaderInt64 && v11.storageBuffer16BitAccess && v12.shaderInt8 &&
              v12.shaderFloat16 && v12.timelineSemaphore && dot.shaderIntegerDotProduct);
  EXPECT_EQ(enabled_features(info, VK_API_VERSION_1_3), kWanted);
}

TEST(FeatureRequest, LeavesOutBufferAddressesBesideTheOlderExtension) {
  const char* const older = "VK_EXT_buffer_device_address";
  VkDeviceCreateInfo info = {.enabledExtensionCount = 1, .ppEnabledExtensionNames = &older};
  const FeatureRequest request({.buffer_device_address = true}, VK_API_VERSION_1_2, info);
  EXPECT_EQ(info.pNext, nullptr);
}

}  // namespace
}  // namespace tosac::runtime
