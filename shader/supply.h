#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"
#include "tosa/graph.h"

// What a model leaves for its user to give. A shader goes by its operator's name, by its position
// among the shaders from 0, or by "" if it is the only one. A name stands for all that have it.
namespace tosac::shader {

// SPIR-V, known by its magic number, or else GLSL. It replaces any code that the shader had.
Result<> supply_code(Graph& graph, std::string_view shader, Bytes code);
Result<> supply_push_constants(Graph& graph, std::string_view shader, Bytes values);

// A VGF cannot hold these values, so this hands them on from a model to its VGF's graph.
Result<> copy_push_constants(const Graph& from, Graph& to);

// Whether `name` stands for the shader at `position`, of `count`.
bool selects(std::string_view name, std::string_view operator_name, size_t position, size_t count);

// For a name that stands for none of the shaders, which have these operator names.
Failure no_such_shader(std::string_view name, std::span<const std::string> operator_names);

}  // namespace tosac::shader
