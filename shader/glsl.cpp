#include "shader/glsl.h"

#include <glslang/Public/resource_limits_c.h>
#include <glslang/build_info.h>

#include <memory>
#include <ranges>
#include <string_view>

#include "shader/glslang_library.h"

namespace tosac::shader {
namespace {

constexpr size_t kMaxMessages = 10;
constexpr int kMaxOperators = 2048;

Failure rejected(std::string_view log) {
  Failure failure = malformed("the GLSL does not compile");
  std::vector<std::string>& notes = failure.error().notes;
  for (const auto line : std::views::split(log, '\n')) {
    if (!line.empty() && notes.size() < kMaxMessages) notes.emplace_back(line.begin(), line.end());
  }
  return failure;
}

// glslang recurses once for each operator of a chain such as a + b + c.
Result<> check_expressions(std::string_view preprocessed) {
  int operators = 0;
  for (const char c : preprocessed) {
    if (c == ';' || c == ',') operators = 0;
    if (std::string_view("+-*/%&|^<>=?.[").contains(c) && ++operators > kMaxOperators) {
      return unsupported("an expression in the GLSL has more than {} operators", kMaxOperators);
    }
  }
  return {};
}

Result<std::vector<uint32_t>> compile(const std::string& source, bool is_foreign) {
  const Glslang glslang = TRY(glslang_library());
  constexpr int kRules = GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT;
  const glslang_input_t input = {.language = GLSLANG_SOURCE_GLSL,
                                 .stage = GLSLANG_STAGE_COMPUTE,
                                 .client = GLSLANG_CLIENT_VULKAN,
                                 .client_version = GLSLANG_TARGET_VULKAN_1_1,
                                 .target_language = GLSLANG_TARGET_SPV,
                                 .target_language_version = GLSLANG_TARGET_SPV_1_3,
                                 .code = source.c_str(),
                                 .default_version = 450,
                                 .default_profile = GLSLANG_NO_PROFILE,
                                 .messages = static_cast<glslang_messages_t>(kRules),
                                 .resource = glslang_default_resource()};
  const std::unique_ptr<glslang_shader_t, decltype(glslang.shader_delete)> shader(
      glslang.shader_create(&input), glslang.shader_delete);
  if (is_foreign) {
    if (glslang.shader_preprocess(shader.get(), &input) == 0) {
      return rejected(glslang.shader_get_info_log(shader.get()));
    }
    TRY(check_expressions(glslang.shader_get_preprocessed_code(shader.get())));
  }
  // The parser preprocesses too, so it needs no pass before it.
  glslang.shader_set_preprocessed_code(shader.get(), input.code);
  if (glslang.shader_parse(shader.get(), &input) == 0) {
    return rejected(glslang.shader_get_info_log(shader.get()));
  }
  const std::unique_ptr<glslang_program_t, decltype(glslang.program_delete)> program(
      glslang.program_create(), glslang.program_delete);
  glslang.program_add_shader(program.get(), shader.get());
  if (glslang.program_link(program.get(), kRules) == 0) {
    return rejected(glslang.program_get_info_log(program.get()));
  }
  glslang_spv_options_t options = {.disable_optimizer = true};
  glslang.program_SPIRV_generate_with_options(program.get(), GLSLANG_STAGE_COMPUTE, &options);
  std::vector<uint32_t> spirv(glslang.program_SPIRV_get_size(program.get()));
  glslang.program_SPIRV_get(program.get(), spirv.data());
  return spirv;
}

}  // namespace

Result<std::vector<uint32_t>> compile_glsl(const std::string& source) {
  return compile(source, false);
}

Result<std::vector<uint32_t>> compile_foreign_glsl(const std::string& source) {
  return compile(source, true);
}

std::string glslang_version() {
  return fmt::format("{}.{}.{}", GLSLANG_VERSION_MAJOR, GLSLANG_VERSION_MINOR,
                     GLSLANG_VERSION_PATCH);
}

}  // namespace tosac::shader
