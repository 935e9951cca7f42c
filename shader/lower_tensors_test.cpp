#include "shader/lower_tensors.h"

#include <gtest/gtest.h>

#include <random>

#include "shader/glsl.h"
#include "shader/reflection.h"

namespace tosac::shader {
namespace {

constexpr std::string_view kShader = R"(#version 460
#extension GL_ARM_tensors : enable
#extension GL_EXT_shader_explicit_arithmetic_types : enable
layout(binding = 0) uniform readonly tensorARM<int8_t, 2> a;
layout(binding = 1) uniform tensorARM<int8_t, 2> b;
layout(binding = 2) uniform tensorARM<float, 1> unused;
layout(push_constant) uniform P { mat3 m; uint k[3]; };
shared int row[8];
int8_t first(tensorARM<int8_t, 2> t) { int8_t v; tensorReadARM(t, uint[](0, k[2]), v); return v; }
void main() {
  int8_t run[4];
  tensorReadARM(a, uint[](gl_GlobalInvocationID.x, tensorSizeARM(a, 1)), run);
  row[1] = first(b);
  barrier();
  tensorWriteARM(b, uint[](0, row[0]), run);
})";

Result<Module> lower(const Words& words, NarrowStorage storage) {
  const Module module = TRY(parse(words));
  std::map<uint32_t, TensorType> tensors;
  for (const Variable& variable : TRY(reflect(module, "main")).variables) {
    if (variable.descriptor != Descriptor::Tensor) continue;
    if (variable.rank != 2 || variable.element_bytes != 1) return malformed("another tensor");
    tensors[variable.id] = {DType::Int8, {3, 5}};
  }
  return lower_tensors(module, tensors, storage);
}

TEST(LowerTensors, LeavesOnlyStorageBuffersAndWhatTheDeviceHas) {
  const Words words = compile_glsl(std::string(kShader)).value();
  for (const bool bits8 : {false, true}) {
    const Module lowered = parse(assemble(lower(words, {.bits8 = bits8}).value())).value();
    const Reflection reflection = reflect(lowered, "main").value();
    ASSERT_EQ(reflection.variables.size(), 2);
    for (const Variable& variable : reflection.variables) {
      EXPECT_EQ(variable.descriptor, Descriptor::StorageBuffer);
      EXPECT_LT(variable.location.binding, 2);
      EXPECT_EQ(variable.stride_bytes, bits8 ? 1 : 4);
    }
    const auto has = [&](spv::Capability wanted) {
      return std::ranges::contains(reflection.capabilities, wanted);
    };
    EXPECT_FALSE(has(spv::Capability::TensorsARM));
    EXPECT_EQ(has(spv::Capability::StorageBuffer8BitAccess), bits8);
    EXPECT_EQ(reflection.push_constant_bytes, 60);
    EXPECT_EQ(reflection.shared_bytes, 32);
  }
}

// The code after validation trusts the module, so this looks for what the validator lets through.
TEST(LowerTensors, GivesValidCodeOrAnErrorForChangedWords) {
  const Words original = compile_glsl(std::string(kShader)).value();
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp)
  int lowered = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    Words words = original;
    words[random() % words.size()] = trial % 4 == 0 ? random() : random() % original[3];
    const Result<Module> result = lower(words, {.bits8 = trial % 2 == 0});
    if (!result) continue;
    EXPECT_TRUE(validate(assemble(*result))) << trial;
    ++lowered;
  }
  EXPECT_GT(lowered, 100);
}

}  // namespace
}  // namespace tosac::shader
