#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tosa/graph.h"

// What the JSON attributes of a shader's CUSTOM operator say. Enumerations have Vulkan's numbers.
namespace tosac::shader {

enum class Descriptor : uint32_t {
  CombinedImageSampler = 1,
  SampledImage = 2,
  StorageImage = 3,
  UniformBuffer = 6,
  StorageBuffer = 7,
  Tensor = 1000460000,
};

std::string format_as(Descriptor descriptor);  // Without "VK_DESCRIPTOR_TYPE_".

constexpr bool is_image(Descriptor type) { return type <= Descriptor::StorageImage; }
constexpr bool is_buffer(Descriptor type) { return !is_image(type) && type != Descriptor::Tensor; }

struct Location {
  uint32_t set = 0;
  uint32_t binding = 0;

  auto operator<=>(const Location&) const = default;
};

std::string format_as(const Location& location);  // "binding 2 of set 0"

// The defaults are nearest, clamped to the edge.
struct Sampler {
  uint32_t min_filter = 0;
  uint32_t mag_filter = 0;
  uint32_t address_mode_u = 2;
  uint32_t address_mode_v = 2;
  uint32_t border_color = 0;

  auto operator<=>(const Sampler&) const = default;
};

// How the shader sees one operand or result.
struct Binding {
  Location location;
  Descriptor descriptor = Descriptor::Tensor;
  uint32_t format = 0;  // One of formats(), with the tensor's element type.
  std::optional<Sampler> sampler;

  bool operator==(const Binding&) const = default;
};

enum class Language { None, Spirv, Glsl, Hlsl };

struct Description {
  std::string entry_point;
  std::array<uint32_t, 3> workgroups = {1, 1, 1};  // Counts, though the key is "workgroup_sizes".
  Language language = Language::None;              // None for a placeholder.
  std::string code;                                // Text, or the bytes of SPIR-V.
  // An output may have an input's location, and then starts as a copy of that input.
  std::vector<Binding> inputs;
  std::vector<Binding> outputs;
  uint32_t push_constant_bytes = 0;  // As declared. The code may need more.
  // No part of Arm's format, and so never in a VGF: the values that the user has given.
  std::optional<std::string> push_constant_data;

  bool operator==(const Description&) const = default;
};

// For a binding that was read as numbers: whether tosac knows each of them.
Result<> check_enumerations(const Binding& binding);

// Reads a node for which is_shader() holds, and checks each binding against its tensor.
Result<Description> describe(const NodeView& node);

// The operator's implementation_attrs.
std::string to_attributes(const Description& description);

}  // namespace tosac::shader
