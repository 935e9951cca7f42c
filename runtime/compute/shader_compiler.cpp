#include "runtime/compute/shader_compiler.h"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include <ranges>
#include <string_view>

namespace tosac::runtime {
namespace {

Failure rejected(std::string_view log) {
  Failure failure = unsupported("a generated shader does not compile, which is a fault in tosac");
  for (const auto line : std::views::split(log, '\n')) {
    if (!line.empty()) failure.error().notes.emplace_back(line.begin(), line.end());
  }
  return failure;
}

Result<std::vector<uint32_t>> run_glslang(const std::string& glsl) {
  // Never finalised: glslang's tables of built-ins cost more to make than a shader does.
  static const bool initialised = glslang::InitializeProcess();
  CHECK(initialised);

  constexpr auto kRules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
  glslang::TShader shader(EShLangCompute);
  const char* const source = glsl.c_str();
  shader.setStrings(&source, 1);
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_1);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_3);
  if (!shader.parse(GetDefaultResources(), 450, false, kRules)) {
    return rejected(shader.getInfoLog());
  }
  glslang::TProgram program;
  program.addShader(&shader);
  if (!program.link(kRules)) return rejected(program.getInfoLog());

  std::vector<uint32_t> spirv;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), spirv);
  return spirv;
}

}  // namespace

Result<std::vector<uint32_t>> compile_shader(const std::string& glsl, const DiskCache& cache) {
  const std::string key = "spirv\n" TOSAC_COMPILER_IDENTITY "\n" + glsl;
  if (const auto known = cache.get(key)) {
    std::vector<uint32_t> spirv(known->size() / sizeof(uint32_t));
    std::memcpy(spirv.data(), known->data(), spirv.size() * sizeof(uint32_t));
    return spirv;
  }
  std::vector<uint32_t> spirv = TRY(run_glslang(glsl));
  cache.put(key, bytes_of(spirv));
  return spirv;
}

}  // namespace tosac::runtime
