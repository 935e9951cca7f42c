#pragma once

#include <glslang/Include/glslang_c_interface.h>

#include "base/result.h"

#define TOSAC_GLSLANG_FUNCTIONS(X)       \
  X(initialize_process)                  \
  X(shader_create)                       \
  X(shader_delete)                       \
  X(shader_preprocess)                   \
  X(shader_get_preprocessed_code)        \
  X(shader_set_preprocessed_code)        \
  X(shader_parse)                        \
  X(shader_get_info_log)                 \
  X(program_create)                      \
  X(program_delete)                      \
  X(program_add_shader)                  \
  X(program_link)                        \
  X(program_get_info_log)                \
  X(program_SPIRV_generate_with_options) \
  X(program_SPIRV_get_size)              \
  X(program_SPIRV_get)

namespace tosac::shader {

struct Glslang {
#define DECLARE(name) decltype(&glslang_##name) name = nullptr;  // NOLINT(*-macro-parentheses)
  TOSAC_GLSLANG_FUNCTIONS(DECLARE)
#undef DECLARE
};

// Ready for use. A shared glslang is loaded by the first call, because loading it would otherwise
// be a third of a conversion's time and memory.
const Result<Glslang>& glslang_library();

}  // namespace tosac::shader
