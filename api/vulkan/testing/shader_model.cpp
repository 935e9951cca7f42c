#include "api/vulkan/testing/shader_model.h"

#include "shader/description.h"
#include "shader/formats.h"
#include "shader/supply.h"
#include "tosa/custom.h"
#include "tosa/testing/parser.h"
#include "tosa/verifier.h"

namespace tosac::api {
namespace {

using shader::Descriptor;

constexpr uint32_t kWidth = 7;
constexpr uint32_t kHeight = 5;
TensorType words_type() { return {DType::Int32, {1, kHeight, kWidth, 1}}; }
TensorType bytes_type() { return {DType::Int8, words_type().shape}; }
TensorType offsets_type() { return {DType::Int32, {4}}; }

constexpr std::string_view kAffine = R"(#version 450
layout(binding = 0) buffer Input { int values[]; };
layout(binding = 1) uniform Offsets { ivec4 offsets; };
layout(binding = 2, r32i) uniform iimage2D result;
layout(push_constant) uniform Affine { int scale; int bias; };
void main() {
  ivec2 at = ivec2(gl_WorkGroupID);
  imageStore(result, at, ivec4(values[7 * at.y + at.x] * scale + bias + offsets[at.x % 4]));
})";

constexpr std::string_view kMirror = R"(#version 460
#extension GL_ARM_tensors : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(binding = 0, r32i) uniform iimage2D picture;
layout(binding = 1) uniform tensorARM<int8_t, 4> result;
void main() {
  uvec2 at = gl_WorkGroupID.xy;
  int8_t value = int8_t(imageLoad(picture, ivec2(6 - at.x, at.y)).x);
  tensorWriteARM(result, uint[](0, at.y, at.x, 0), value);
})";

// `kinds` has one for each input, then one for the result.
ValueId add_shader(Graph& graph, std::string_view name, std::string_view code,
                   const std::vector<ValueId>& inputs, const TensorType& type,
                   const std::vector<Descriptor>& kinds) {
  const ValueId result = graph.add_value(type);
  shader::Description description = {
      "main", {kWidth, kHeight, 1}, shader::Language::Glsl, std::string(code)};
  for (uint32_t i = 0; i < kinds.size(); ++i) {
    const bool is_input = i < inputs.size();
    const DType dtype = graph.type(is_input ? inputs[i] : result).dtype;
    (is_input ? description.inputs : description.outputs)
        .push_back({{0, i}, kinds[i], shader::element_format(dtype).value});
  }
  const std::string attributes = to_attributes(description);
  Node node = {.op = Op::Custom, .results = {result}};
  for (const std::string_view text : {name, kShaderDomain, std::string_view(attributes)}) {
    node.operands.push_back(graph.add_constant(string_attribute(text)));
  }
  node.operands.append_range(inputs);
  graph.nodes.push_back(std::move(node));
  return result;
}

}  // namespace

Graph shader_model() {
  Graph graph;
  const ValueId x = graph.add_input(words_type(), "x");
  const ValueId offsets = graph.add_input(offsets_type(), "offsets");
  const ValueId size = append_node(graph, Op::Abs, {x}, DType::Int32).value()[0];
  const ValueId scaled =
      add_shader(graph, "affine", kAffine, {size, offsets}, words_type(),
                 {Descriptor::StorageBuffer, Descriptor::UniformBuffer, Descriptor::StorageImage});
  const ValueId mirrored = add_shader(graph, "mirror", kMirror, {scaled}, bytes_type(),
                                      {Descriptor::StorageImage, Descriptor::Tensor});
  const ValueId wide = append_node(graph, Op::Cast, {mirrored}, DType::Int32).value()[0];
  const ValueId y = append_node(graph, Op::Sub, {wide, size}, DType::Int32).value()[0];
  graph.outputs = {{"scaled", scaled}, {"mirrored", mirrored}, {"y", y}};
  CHECK(verify(graph).has_value());
  CHECK(shader::supply_push_constants(graph, "affine", bytes_of(std::span(&kFirstAffine, 1)))
            .has_value());
  return graph;
}

std::vector<Tensor> shader_model_inputs(int seed) {
  return {parse_tensor(fmt::format("{}{{random {} -9 9}}", words_type(), seed)),
          parse_tensor(fmt::format("{}{{random {} -9 9}}", offsets_type(), seed + 100))};
}

std::vector<Tensor> shader_model_outputs(int seed, Affine affine) {
  const std::vector<Tensor> inputs = shader_model_inputs(seed);
  const auto size = [&](int64_t i) { return std::abs(inputs[0].integer(i)); };
  const int64_t count = words_type().element_count();
  std::vector<int64_t> scaled(count);
  std::vector<int64_t> mirrored(count);
  std::vector<int64_t> y(count);
  for (int64_t i = 0; i < count; ++i) {
    scaled[i] = size(i) * affine.scale + affine.bias + inputs[1].integer(i % kWidth % 4);
  }
  for (int64_t i = 0; i < count; ++i) {
    mirrored[i] = scaled[i + kWidth - 1 - 2 * (i % kWidth)];
    y[i] = mirrored[i] - size(i);
  }
  return {integer_tensor(words_type(), scaled), integer_tensor(bytes_type(), mirrored),
          integer_tensor(words_type(), y)};
}

}  // namespace tosac::api
