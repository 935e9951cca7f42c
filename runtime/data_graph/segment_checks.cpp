#include "runtime/data_graph/segment_checks.h"

#include <algorithm>
#include <map>

#include "shader/description.h"
#include "shader/formats.h"
#include "shader/module.h"
#include "spirv/module.h"

namespace tosac::runtime {
namespace {

constexpr uint32_t kMaxDescriptorSets = 4;  // What every device can bind.
constexpr uint32_t kMaxBindings = 1 << 16;  // A driver may keep an array up to the highest.
constexpr size_t kHeaderWords = 5;

// SPIRV-Tools does not yet allow the debug information that follows a graph, which has no effect.
std::vector<uint32_t> without_trailing_notes(std::span<const uint32_t> words,
                                             const spirv::Module& module) {
  size_t end = kHeaderWords;
  for (size_t at = end; at < words.size(); at += words[at] >> spv::WordCountShift) {
    const size_t count = words[at] >> spv::WordCountShift;
    CHECK(count > 0 && count <= words.size() - at);
    const bool is_extended =
        spv::Op(words[at] & spv::OpCodeMask) == spv::Op::OpExtInst && count > 3;
    const auto set = is_extended ? module.imports.find(words[at + 3]) : module.imports.end();
    if (set == module.imports.end() || !set->second.starts_with("NonSemantic.")) end = at + count;
  }
  return {std::from_range, words.first(end)};
}

Result<TensorType> tensor_type(const vgf::Resource& resource) {
  const shader::Format* format = shader::find_format(resource.format);
  if (format == nullptr || format->components != 1) {
    return unsupported("VkFormat {} is not a format for tensors", resource.format);
  }
  if (std::ranges::any_of(resource.shape, [](int64_t size) { return size <= 0; })) {
    return unsupported("a tensor has unknown dimensions, and VK_ARM_data_graph needs them all");
  }
  return TensorType{format->dtype, resource.shape.empty() ? Shape{1} : resource.shape};
}

Result<TensorType> bindable_type(const vgf::Resource& resource,
                                 const VkPhysicalDeviceTensorPropertiesARM& limits) {
  if (resource.descriptor_type != vgf::kTensorDescriptor) {
    return unsupported("it has descriptor type {}, which is not a tensor",
                       resource.descriptor_type);
  }
  if (resource.category == vgf::Category::Constant) {
    return unsupported("a constant is bound as a tensor, not as a graph constant");
  }
  TensorType type = TRY(tensor_type(resource));
  const auto at_most = [&](int64_t amount, uint64_t limit, std::string_view name) -> Result<> {
    if (std::cmp_less_equal(amount, limit)) return {};
    return unsupported("it is {}, past the device's {} of {}", type, name, limit);
  };
  TRY(at_most(type.rank(), limits.maxTensorDimensionCount, "maxTensorDimensionCount"));
  TRY(at_most(std::ranges::max(type.shape), limits.maxPerDimensionTensorElements,
              "maxPerDimensionTensorElements"));
  TRY(at_most(type.element_count(), limits.maxTensorElements, "maxTensorElements"));
  TRY(at_most(type.size_bytes(), limits.maxTensorSize, "maxTensorSize"));
  return type;
}

Result<std::map<shader::Location, TensorType>> bound_types(
    const vgf::Container& container, const vgf::Segment& segment,
    const VkPhysicalDeviceTensorPropertiesARM& limits) {
  std::map<shader::Location, TensorType> types;
  for (const vgf::DescriptorSet& set : segment.descriptor_sets) {
    if (set.index >= kMaxDescriptorSets) {
      return unsupported("descriptor set {} is past the limit of {}", set.index,
                         kMaxDescriptorSets - 1);
    }
    for (const vgf::Slot& slot : set.slots) {
      const shader::Location location = {set.index, slot.binding};
      if (slot.binding >= kMaxBindings) {
        return unsupported("{} is past the limit of {}", location, kMaxBindings - 1);
      }
      TensorType type = TRY(
          within(format_as(location), bindable_type(container.resources[slot.resource], limits)));
      if (!types.emplace(location, std::move(type)).second) {
        return malformed("binding {} of descriptor set {} is given twice", slot.binding, set.index);
      }
    }
  }
  return types;
}

Result<> check_agreement(const TensorType& given, const spirv::Module& module, uint32_t type_id) {
  const spirv::Type type = TRY(module.type(type_id));
  const TensorType& declared = type.tensor;
  if (!type.ranked || !is_static(declared.shape)) {
    return unsupported("the module gives it no shape, and VK_ARM_data_graph needs one");
  }
  if (given == TensorType{declared.dtype, declared.rank() == 0 ? Shape{1} : declared.shape})
    return {};
  return malformed("its resource is {}, but the module declares {}", given, declared);
}

Result<> check_constants(const vgf::Container& container, const vgf::Segment& segment,
                         const spirv::Module& module) {
  std::map<uint32_t, TensorType> types;
  for (const vgf::ConstantBinding& binding : segment.constants) {
    TensorType type = TRY(
        within(fmt::format("graph constant {}", binding.id),
               tensor_type(container.resources[container.constants[binding.constant].resource])));
    if (!types.emplace(binding.id, std::move(type)).second) {
      return malformed("graph constant {} is given twice", binding.id);
    }
  }
  // In order, so that the same fault is always the one reported.
  for (const auto& [result, constant] : std::map(std::from_range, module.graph_constants)) {
    const auto given = types.find(constant.id);
    if (given == types.end()) continue;  // The decoder has found that nothing uses it.
    TRY(within(fmt::format("graph constant {}", constant.id),
               check_agreement(given->second, module, constant.type)));
  }
  return {};
}

}  // namespace

Result<std::vector<uint32_t>> checked_module(const vgf::Container& container,
                                             const vgf::Segment& segment,
                                             const VkPhysicalDeviceTensorPropertiesARM& limits) {
  const auto bound = TRY(bound_types(container, segment, limits));
  const vgf::Module& source = container.modules[segment.module];
  int64_t budget_bytes = INT64_MAX;  // Reading the package has bounded it.
  const spirv::Module module = TRY(spirv::parse_module(source.spirv, budget_bytes));
  std::vector<uint32_t> words = without_trailing_notes(source.spirv, module);
  const shader::Module valid = TRY(shader::parse(words));
  const shader::Definitions find(valid);

  const auto entry =
      std::ranges::find(module.entry_points, source.entry_point, &spirv::EntryPoint::name);
  CHECK(entry != module.entry_points.end());
  for (const uint32_t variable : entry->variables) {
    const auto set = find.decoration(variable, spv::Decoration::DescriptorSet);
    const auto binding = find.decoration(variable, spv::Decoration::Binding);
    const auto given = set && binding ? bound.find({*set, *binding}) : bound.end();
    if (given == bound.end())
      return malformed("variable %{} of the module has no resource", variable);
    TRY(within(format_as(given->first),
               check_agreement(given->second, module, find.pointee_of(variable).result)));
  }
  TRY(check_constants(container, segment, module));
  return words;
}

}  // namespace tosac::runtime
