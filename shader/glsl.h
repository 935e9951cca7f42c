#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"

namespace tosac::shader {

// A GLSL compute shader as SPIR-V 1.3 for Vulkan 1.1, with the entry point "main". An error in the
// source gives Code::Malformed, with the compiler's messages as notes. Any number of threads may
// call it at once.
Result<std::vector<uint32_t>> compile_glsl(const std::string& source);

// The same for a user's source, which may hold an expression too deep for the compiler's stack.
Result<std::vector<uint32_t>> compile_foreign_glsl(const std::string& source);

// Such as "16.6.0".
std::string glslang_version();

}  // namespace tosac::shader
