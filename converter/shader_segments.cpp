#include "converter/shader_segments.h"

#include <algorithm>

#include "shader/compile.h"

namespace tosac {
namespace {

bool uses_other_sets(const shader::Description& description) {
  const auto elsewhere = [](const shader::Binding& binding) { return binding.location.set != 0; };
  return std::ranges::any_of(description.inputs, elsewhere) ||
         std::ranges::any_of(description.outputs, elsewhere);
}

// ExecuTorch's runtime gives a compute segment no constants, nor the same memory as both an image
// and something else.
bool needs_own_tensor(const NodeView& node, const shader::Description& description, size_t input) {
  const auto is_image = [&](size_t i) {
    return shader::is_image(description.inputs[i].descriptor);
  };
  const size_t first = std::ranges::find(node.inputs(), node.input(input)) - node.inputs().begin();
  return node.graph().is_constant(node.input(input)) || is_image(first) != is_image(input);
}

}  // namespace

Result<PackagedShader> package_shader(const NodeView& node) {
  shader::Description description = TRY(shader::describe(node));
  vgf::Module module = {.type = vgf::ModuleType::Compute};
  if (description.language == shader::Language::Hlsl) {
    module.language = vgf::Language::Hlsl;
    module.source = description.code;
  } else if (description.language != shader::Language::None) {
    shader::Compiled compiled = TRY(shader::compile(node, std::move(description)));
    if (uses_other_sets(compiled.description)) shader::use_one_set(compiled);
    module.spirv = shader::assemble(compiled.module);
    description = std::move(compiled.description);
  }
  module.entry_point = description.entry_point;
  return PackagedShader{std::move(module), std::move(description)};
}

std::optional<shader::Copy> copy_for(const NodeView& node, const shader::Description& description,
                                     size_t input) {
  const auto bound = shader::bound_at(node, description, description.inputs[input].location);
  if (bound && bound->is_output) return shader::Copy{bound->position};
  if (needs_own_tensor(node, description, input)) return shader::Copy();
  return std::nullopt;
}

}  // namespace tosac
