#include "runtime/shader/requirements.h"

#include <gtest/gtest.h>

#include "shader/glsl.h"

namespace tosac::runtime {
namespace {

// What the device lacks for a shader that computes this, or "".
std::string lack(std::string_view expression, VkSubgroupFeatureFlags operations,
                 bool extended_types = false) {
  const std::string source = fmt::format(R"(#version 460
      #extension GL_KHR_shader_subgroup_arithmetic : enable
      #extension GL_KHR_shader_subgroup_vote : enable
      #extension GL_EXT_shader_explicit_arithmetic_types : enable
      #extension GL_EXT_shader_subgroup_extended_types_int8 : enable
      #extension GL_EXT_shader_subgroup_extended_types_float16 : enable
      layout(binding = 0) buffer B {{ int v; }};
      void main() {{ v = int({}); }})",
                                         expression);
  const Features features = {.shader_int8 = true,
                             .shader_float16 = true,
                             .shader_subgroup_extended_types = extended_types};
  const Result<> checked = check_capabilities(
      features, operations, shader::parse(shader::compile_glsl(source).value()).value());
  return checked ? "" : checked.error().message;
}

constexpr VkSubgroupFeatureFlags kVotes =
    VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_VOTE_BIT;
constexpr VkSubgroupFeatureFlags kSums = kVotes | VK_SUBGROUP_FEATURE_ARITHMETIC_BIT;

TEST(Requirements, NameTheSubgroupOperationsThatADeviceLacks) {
  EXPECT_EQ(lack("subgroupAllEqual(v)", kVotes), "");
  EXPECT_EQ(lack("subgroupAdd(v)", kSums), "");
  EXPECT_TRUE(lack("subgroupAdd(v)", kVotes).contains("VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"));
}

TEST(Requirements, SubgroupOperationsOnNarrowTypesNeedAFeature) {
  for (const char* expression : {"subgroupAdd(i8vec2(v))", "subgroupAllEqual(float16_t(v))"}) {
    EXPECT_EQ(lack(expression, kSums, true), "");
    EXPECT_TRUE(lack(expression, kSums).contains("shaderSubgroupExtendedTypes")) << expression;
  }
}

}  // namespace
}  // namespace tosac::runtime
