#include "runtime/package/compute_segment.h"

#include <algorithm>
#include <ranges>
#include <set>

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

// Whether the resource or an alias of it is among `resources`.
bool shares_memory(const vgf::Container& container, uint32_t resource, const auto& resources) {
  const std::optional<uint32_t> group = container.resources[resource].alias_group;
  return std::ranges::any_of(resources, [&](uint32_t other) {
    return other == resource || (group && container.resources[other].alias_group == group);
  });
}

// Says which bindings a segment writes. Its outputs are resources, with binding numbers that need
// not be the shader's. Those only choose, where the shader has one resource at several bindings.
class Writes {
 public:
  explicit Writes(const vgf::Segment& segment) : segment_(segment) {
    for (const auto [number, resource] : segment.outputs) listed_.emplace(number, resource);
    for (const vgf::DescriptorSet& set : segment.descriptor_sets) {
      for (const auto [number, resource] : set.slots) {
        if (listed_.contains({number, resource})) chosen_.insert(resource);
      }
    }
  }

  [[nodiscard]] bool includes(vgf::Slot slot, Held held) const {
    if (chosen_.contains(slot.resource)) return listed_.contains({slot.binding, slot.resource});
    if (lists(segment_.outputs, slot.resource)) return true;
    // One that is in neither list is an input if it can be, and otherwise the shader's scratch.
    return !lists(segment_.inputs, slot.resource) && held == Held::Nothing;
  }

 private:
  const vgf::Segment& segment_;
  std::set<std::pair<uint32_t, uint32_t>> listed_;
  std::set<uint32_t> chosen_;
};

Result<shader::Binding> binding_of(const vgf::Resource& resource, shader::Location location) {
  if (resource.descriptor_type == vgf::kNoDescriptor) {
    return unsupported("it has no descriptor type, so a shader cannot bind it");
  }
  shader::Binding binding = {location, shader::Descriptor(resource.descriptor_type),
                             resource.format};
  if (resource.sampler) binding.sampler = sampler_of(*resource.sampler);
  TRY(shader::check_enumerations(binding));
  return binding;
}

}  // namespace

Result<ComputeSegment> read_compute_segment(const vgf::Container& container,
                                            const vgf::Segment& segment,
                                            const std::function<Held(uint32_t)>& held_by) {
  if (std::ranges::contains(segment.workgroups, 0U)) {
    return malformed("its dispatch shape has no workgroups along one axis");
  }
  ComputeSegment out;
  shader::Description& description = out.description;
  read_module(container.modules[segment.module], description);
  description.workgroups = segment.workgroups;
  for (const vgf::PushConstantRange& range : segment.push_constants) {
    description.push_constant_bytes =
        std::clamp<uint64_t>(uint64_t{range.offset_bytes} + range.size_bytes,
                             description.push_constant_bytes, UINT32_MAX);
  }
  const Writes writes(segment);
  const auto listed_inputs = std::views::transform(segment.inputs, &vgf::Slot::resource);
  for (const vgf::DescriptorSet& set : segment.descriptor_sets) {
    for (const vgf::Slot slot : set.slots) {
      const uint32_t index = slot.resource;
      const shader::Binding binding =
          TRY(within(fmt::format("resource {}", index),
                     binding_of(container.resources[index], {set.index, slot.binding})));
      const Held held = held_by(index);
      const bool is_output = writes.includes(slot, held);
      // A shader may write only a part of what an earlier segment has left.
      if (!is_output || held == Held::ItsOwnType ||
          shares_memory(container, index, listed_inputs)) {
        description.inputs.push_back(binding);
        out.inputs.push_back(index);
      }
      if (is_output) {
        if (shares_memory(container, index, out.outputs)) {
          return unsupported("it may write the memory of resource {} through two bindings", index);
        }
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
