#pragma once

#include <string_view>

#include "analysis/model.h"
#include "base/result.h"
#include "tosa/transforms/pipeline.h"

// What a model's custom shaders leave for its user to give. shader/supply.h says how they are
// named.
namespace tosac {

// SPIR-V or GLSL, in place of any code that the shader has. A failure changes nothing.
Result<> set_shader_code(Model& model, std::string_view shader, Bytes code);
// The bytes of the shader's block. They are for running the model, and no VGF holds them.
Result<> set_push_constants(Model& model, std::string_view shader, Bytes values);

// `model` as `passes` leave it: with no shader that no output needs, and none in control flow.
// So its shaders are those of its VGF. It is empty if there are none.
Result<Graph> shaders_as_converted(const Graph& model, const PassOptions& passes);

// Gives each shader of `artifact` that has no code that of its counterpart in `model`.
Result<> fill_placeholders(const Graph& model, Model& artifact, const PassOptions& passes);

// From a model to the graph of a VGF that any converter made of it.
Result<> hand_on_push_constants(const Graph& model, Graph& packaged, const PassOptions& passes);

}  // namespace tosac
