#include "shader/compile.h"

#include <algorithm>
#include <map>

#include "base/encoding.h"
#include "base/sizes.h"
#include "shader/formats.h"
#include "shader/glsl.h"

namespace tosac::shader {
namespace {

// A block of one float is padded to this by std140, and every buffer of ours is too.
constexpr int64_t kBlockGranule = 16;

constexpr const char* kHowToGiveCode =
    "give the code with --shader, Python's load(shaders=...) or tosac_model_with_shader_code()";

Result<Words> words_of(Description& description) {
  std::string_view code = description.code;
  switch (description.language) {
    case Language::None: {
      Failure failure = unsupported("the shader is a placeholder, with no code");
      failure.error().notes = {kHowToGiveCode};
      return failure;
    }
    case Language::Hlsl: {
      Failure failure = unsupported("the shader is HLSL, and tosac runs SPIR-V and GLSL");
      failure.error().notes = {"`dxc -spirv -T cs_6_0 FILE -Fo FILE.spv` compiles it",
                               kHowToGiveCode};
      return failure;
    }
    case Language::Glsl:
      code = without_byte_order_mark(code);
      if (code.contains('\0')) return malformed("the GLSL holds a zero byte");
      description.entry_point = "main";
      return compile_foreign_glsl(std::string(code));
    case Language::Spirv: break;
  }
  if (code.size() % sizeof(uint32_t) != 0) {
    return malformed("the SPIR-V has {} bytes, which is not a whole number of words", code.size());
  }
  Words words(code.size() / sizeof(uint32_t));
  std::memcpy(words.data(), code.data(), code.size());
  return words;
}

Result<> check_tensor(const Variable& variable, const TensorType& type) {
  if (variable.rank == std::max(type.rank(), 1) && variable.is_float == is_float(type.dtype) &&
      variable.element_bytes == size_bytes(type.dtype)) {
    return {};
  }
  return malformed("it is {}, but the shader declares rank {} and {}-bit {}", type, variable.rank,
                   variable.element_bytes * 8, variable.is_float ? "floats" : "integers");
}

Result<> check_image(const Variable& variable, const Format& format) {
  if (variable.is_float == format.is_integer()) {
    return malformed("it is {}, but the shader declares an image of {}", format.name,
                     variable.is_float ? "floats" : "integers");
  }
  if (variable.image_format == spv::ImageFormat::Unknown ||
      variable.image_format == format.storage) {
    return {};
  }
  const auto declared = std::ranges::find(formats(), variable.image_format, &Format::storage);
  return malformed("it is {}, but the shader declares {}", format.name,
                   declared == formats().end() ? "another format" : declared->name);
}

Result<> check_variable(const Variable& variable, const BoundValue& bound, const TensorType& type) {
  const Descriptor given = bound.binding.descriptor;
  // Arm's scenario runner does not tell the two kinds of buffer apart, and a sampler may go unused.
  const bool agrees = given == variable.descriptor ||
                      (is_buffer(given) && is_buffer(variable.descriptor)) ||
                      (given == Descriptor::CombinedImageSampler &&
                       variable.descriptor == Descriptor::SampledImage);
  if (!agrees)
    return malformed("it is a {}, but the shader declares a {}", given, variable.descriptor);
  if (given == Descriptor::Tensor) return check_tensor(variable, type);
  if (is_image(given)) return check_image(variable, *find_format(bound.binding.format));
  if (is_static(type.shape) && variable.fixed_bytes > round_up(type.size_bytes(), kBlockGranule)) {
    return malformed("it is {}, of {} bytes, but the shader's block has {}", type,
                     type.size_bytes(), variable.fixed_bytes);
  }
  return {};
}

}  // namespace

std::string format_as(const BoundValue& bound) {
  return fmt::format("{} {}", bound.is_output ? "output" : "input", bound.position);
}

std::optional<BoundValue> bound_at(const NodeView& node, const Description& description,
                                   Location location) {
  for (const bool is_output : {true, false}) {
    const std::vector<Binding>& bindings = is_output ? description.outputs : description.inputs;
    const auto found = std::ranges::find(bindings, location, &Binding::location);
    if (found == bindings.end()) continue;
    const size_t position = found - bindings.begin();
    return BoundValue{is_output, position, is_output ? node.result(position) : node.input(position),
                      *found};
  }
  return std::nullopt;
}

Result<Compiled> compile(const NodeView& node, Description description) {
  const Words words = TRY(words_of(description));
  Module module = TRY(parse(words));
  Reflection reflection = TRY(reflect(module, description.entry_point));
  for (const Variable& variable : reflection.variables) {
    const std::optional<BoundValue> bound = bound_at(node, description, variable.location);
    if (!bound) {
      return malformed("the shader uses {}, which no input or output has", variable.location);
    }
    TRY(within(format_as(*bound),
               check_variable(variable, *bound, node.graph().type(bound->value))));
  }
  description.push_constant_bytes = std::clamp<int64_t>(reflection.push_constant_bytes,
                                                        description.push_constant_bytes, INT32_MAX);
  return Compiled{std::move(description), std::move(module), std::move(reflection)};
}

void use_one_set(Compiled& shader) {
  std::map<Location, uint32_t> numbers;
  for (auto* bindings : {&shader.description.inputs, &shader.description.outputs}) {
    for (Binding& binding : *bindings) {
      binding.location = {0, numbers.emplace(binding.location, numbers.size()).first->second};
    }
  }
  std::map<uint32_t, uint32_t> by_variable;
  for (Variable& variable : shader.reflection.variables) {
    variable.location = {0, by_variable[variable.id] = numbers.at(variable.location)};
  }
  for (Instruction& each : shader.module.instructions) {
    if (each.op != spv::Op::OpDecorate) continue;
    if (each.has(1, spv::Decoration::DescriptorSet)) each.operands[2] = 0;
    if (!each.has(1, spv::Decoration::Binding)) continue;
    // The variables that go unused keep out of the others' way.
    const uint32_t spare = numbers.size() + by_variable.size();
    each.operands[2] = by_variable.emplace(each.operands[0], spare).first->second;
  }
}

}  // namespace tosac::shader
