#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

// A VGF file as plain data. It knows nothing of what its modules mean.
namespace tosac::vgf {

struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;

  auto operator<=>(const Version&) const = default;
};

// Older readers refuse a higher minor version, and nothing of 0.5 is needed.
inline constexpr Version kWrittenVersion = {0, 4, 3};

inline constexpr uint32_t kNoDescriptor = UINT32_MAX;      // The descriptor type of a constant.
inline constexpr uint32_t kTensorDescriptor = 1000460000;  // VK_DESCRIPTOR_TYPE_TENSOR_ARM
inline constexpr int64_t kUnknownDimension = -1;

enum class ModuleType : uint8_t { Compute, Graph };
enum class Language : uint8_t { Spirv, Glsl, Hlsl };
enum class Category : uint8_t { Input, Output, Intermediate, Constant };

struct Module {
  ModuleType type = ModuleType::Graph;
  std::string name;
  std::string entry_point;
  std::vector<uint32_t> spirv;  // Empty if the module is source text, or has no code.
  Language language = Language::Spirv;
  std::string source;

  bool operator==(const Module&) const = default;
};

// Vulkan's enumerations, or kUnset.
struct Sampler {
  static constexpr uint32_t kUnset = UINT32_MAX;

  uint32_t min_filter = kUnset;
  uint32_t mag_filter = kUnset;
  uint32_t address_mode_u = kUnset;
  uint32_t address_mode_v = kUnset;
  uint32_t border_color = kUnset;

  bool operator==(const Sampler&) const = default;
};

struct Resource {
  Category category = Category::Input;
  uint32_t descriptor_type = kTensorDescriptor;  // A VkDescriptorType.
  uint32_t format = 0;                           // A VkFormat.
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;         // In bytes. Empty means packed.
  std::optional<uint32_t> alias_group;  // The resources of one group share their memory.
  std::optional<Sampler> sampler;

  bool operator==(const Resource&) const = default;
};

struct Slot {
  uint32_t binding = 0;
  uint32_t resource = 0;  // An index into Container::resources.

  bool operator==(const Slot&) const = default;
};

struct DescriptorSet {
  uint32_t index = 0;
  std::vector<Slot> slots;

  bool operator==(const DescriptorSet&) const = default;
};

struct ConstantBinding {
  uint32_t id = 0;        // Of an OpGraphConstantARM. Before VGF 0.5 it equals `constant`.
  uint32_t constant = 0;  // An index into Container::constants.

  bool operator==(const ConstantBinding&) const = default;
};

struct PushConstantRange {
  uint32_t stages = 0;  // VkShaderStageFlags.
  uint32_t offset_bytes = 0;
  uint32_t size_bytes = 0;

  bool operator==(const PushConstantRange&) const = default;
};

struct Segment {
  ModuleType type = ModuleType::Graph;
  std::string name;
  uint32_t module = 0;  // An index into Container::modules.
  std::vector<DescriptorSet> descriptor_sets;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<ConstantBinding> constants;
  std::array<uint32_t, 3> workgroups = {};  // Of a compute segment.
  std::vector<PushConstantRange> push_constants;

  bool operator==(const Segment&) const = default;
};

struct Constant {
  uint32_t resource = 0;
  int32_t sparsity_dimension = -1;  // Only a hint: the data is dense.
  SharedBytes data;

  bool operator==(const Constant&) const = default;
};

struct Container {
  Version version = kWrittenVersion;
  std::vector<Module> modules;
  std::vector<Resource> resources;
  std::vector<Constant> constants;
  std::vector<Segment> segments;  // In the order that they run in.
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<std::string> input_names;  // A file may have no names.
  std::vector<std::string> output_names;

  bool operator==(const Container&) const = default;
};

// Whether the bytes start with either magic number of VGF.
bool is_vgf(Bytes file);

// Reads VGF 0.3 to 0.5. Every index in the result is in range, and constants are slices of `file`.
Result<Container> read(const SharedBytes& file);

// Writes kWrittenVersion, in which each constant's id must be its index.
std::vector<uint8_t> write(const Container& container);
// The same bytes, with each constant's shared rather than copied.
Pieces write_pieces(const Container& container);

}  // namespace tosac::vgf
