#include "runtime/compute/shader_compiler.h"

#include "shader/glsl.h"

namespace tosac::runtime {
namespace {

constexpr std::string_view kCompilerHash =
#include "embedded/compiler_hash.inc"
    ;

}  // namespace

Result<std::vector<uint32_t>> compile_shader(const std::string& glsl, const DiskCache& cache) {
  const std::string key =
      fmt::format("spirv\nglslang {} {}\n{}", shader::glslang_version(), kCompilerHash, glsl);
  if (const auto known = cache.get(key)) {
    std::vector<uint32_t> spirv(known->size() / sizeof(uint32_t));
    std::memcpy(spirv.data(), known->data(), spirv.size() * sizeof(uint32_t));
    return spirv;
  }
  Result<std::vector<uint32_t>> spirv = shader::compile_glsl(glsl);
  if (spirv) {
    cache.put(key, bytes_of(*spirv));
  } else if (Diagnostic& error = spirv.error(); error.code == Code::Malformed) {
    error.code = Code::Unsupported;
    error.message = "a generated shader does not compile, which is a fault in tosac";
  }
  return spirv;
}

}  // namespace tosac::runtime
