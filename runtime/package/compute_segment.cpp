#include "runtime/package/compute_segment.h"

#include <algorithm>

#include "shader/formats.h"
#include "tosa/inference.h"

namespace tosac {
namespace {

shader::Sampler sampler_of(const vgf::Sampler& stored) {
  const auto or_default = [](uint32_t value, uint32_t usual) {
    return value == vgf::Sampler::kUnset ? usual : value;
  };
  const shader::Sampler usual;
  return {or_default(stored.min_filter, usual.min_filter),
          or_default(stored.mag_filter, usual.mag_filter),
          or_default(stored.address_mode_u, usual.address_mode_u),
          or_default(stored.address_mode_v, usual.address_mode_v),
          or_default(stored.border_color, usual.border_color)};
}

void read_module(const vgf::Module& module, shader::Description& description) {
  description.entry_point = module.entry_point;
  if (!module.spirv.empty()) {
    description.language = shader::Language::Spirv;
    description.code = text_of(bytes_of(module.spirv));
  } else if (!module.source.empty()) {
    description.language =
        module.language == vgf::Language::Glsl ? shader::Language::Glsl : shader::Language::Hlsl;
    description.code = module.source;
  }
}

bool lists(const std::vector<vgf::Slot>& slots, uint32_t resource) {
  return std::ranges::contains(slots, resource, &vgf::Slot::resource);
}

// Whether the segment also reads this memory, through the same resource or an alias.
bool is_read_too(const vgf::Container& container, const vgf::Segment& segment, uint32_t resource) {
  const std::optional<uint32_t> group = container.resources[resource].alias_group;
  return std::ranges::any_of(segment.inputs, [&](const vgf::Slot& input) {
    return input.resource == resource ||
           (group && container.resources[input.resource].alias_group == group);
  });
}

}  // namespace

Result<ComputeSegment> read_compute_segment(const vgf::Container& container,
                                            const vgf::Segment& segment,
                                            const std::function<bool(uint32_t)>& is_filled) {
  ComputeSegment out;
  shader::Description& description = out.description;
  read_module(container.modules[segment.module], description);
  description.workgroups = segment.workgroups;
  for (const vgf::PushConstantRange& range : segment.push_constants) {
    description.push_constant_bytes =
        std::clamp<uint64_t>(uint64_t{range.offset_bytes} + range.size_bytes,
                             description.push_constant_bytes, UINT32_MAX);
  }
  for (const vgf::DescriptorSet& set : segment.descriptor_sets) {
    for (const auto [number, index] : set.slots) {
      const vgf::Resource& resource = container.resources[index];
      if (shader::find_format(resource.format) == nullptr) {
        return unsupported("resource {} has VkFormat {}, which is not supported", index,
                           resource.format);
      }
      shader::Binding binding = {
          {set.index, number}, shader::Descriptor(resource.descriptor_type), resource.format};
      if (resource.sampler) binding.sampler = sampler_of(*resource.sampler);
      // One that is in neither list is an input if it can be, and otherwise the shader's scratch.
      const bool writes =
          lists(segment.outputs, index) || !(lists(segment.inputs, index) || is_filled(index));
      if (!writes || is_read_too(container, segment, index)) {
        description.inputs.push_back(binding);
        out.inputs.push_back(index);
      }
      if (writes) {
        description.outputs.push_back(binding);
        out.outputs.push_back(index);
      }
      if (std::max(out.inputs.size(), out.outputs.size()) > kMaxListLength) {
        return unsupported("it has more than {} inputs or outputs", kMaxListLength);
      }
    }
  }
  return out;
}

}  // namespace tosac
