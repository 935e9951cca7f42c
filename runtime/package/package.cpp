#include "runtime/package/package.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/limits.h"
#include "base/sizes.h"
#include "base/text.h"
#include "runtime/package/compute_segment.h"
#include "shader/formats.h"
#include "shader/partition.h"
#include "spirv/decoder.h"
#include "tosa/custom.h"
#include "tosa/verifier.h"

namespace tosac {
namespace {

bool is_packed(const vgf::Resource& resource, DType dtype) {
  if (resource.strides.empty()) return true;
  if (resource.strides.size() != resource.shape.size()) return false;
  int64_t stride = size_bytes(dtype);
  for (size_t axis = resource.shape.size(); axis-- > 0;) {
    if (resource.strides[axis] != stride) return false;
    stride = saturating_product(stride, resource.shape[axis]);
  }
  return true;
}

Result<TensorType> type_of(const vgf::Resource& resource) {
  const shader::Format* format = shader::find_format(resource.format);
  if (format == nullptr)
    return unsupported("VkFormat {} is not a type of TOSA 1.0", resource.format);
  if (std::ssize(resource.shape) > kMaxRank) {
    return unsupported("has rank {}, past the limit of {} for TOSA level 8K", resource.shape.size(),
                       kMaxRank);
  }
  // Arm's converter gives a scalar's resource no dimensions, though its module has [1].
  TensorType type = {format->dtype, resource.shape.empty() ? Shape{1} : resource.shape};
  if (std::ranges::any_of(type.shape, [](int64_t size) { return size < 1 && size != kUnknown; })) {
    return malformed("is {}, but every dimension must be at least 1", type);
  }
  if (!is_packed(resource, type.dtype)) return unsupported("has strides that are not packed");
  return type;
}

Result<Tensor> tensor_of(const vgf::Resource& resource, const SharedBytes& data) {
  TensorType type = TRY(type_of(resource));
  if (!is_static(type.shape) || std::cmp_less(data.size(), type.size_bytes())) {
    return malformed("is {}, but has {} bytes", type, data.size());
  }
  Tensor tensor = {type, data.slice(0, type.size_bytes())};
  if (type.dtype == DType::Bool) {
    // Arm's converter writes true as 0xFF.
    std::vector<uint8_t> flags(tensor.data.size());
    std::ranges::transform(tensor.data.view(), flags.begin(), [](uint8_t b) { return b != 0; });
    tensor.data = SharedBytes(std::move(flags));
  }
  return tensor;
}

// SPIR-V has only a 64-bit type for them, which could hold more.
Result<> check_int48_constants(const Graph& graph) {
  for (size_t i = 0; i < graph.value_count(); ++i) {
    const ValueId id(i);
    if (!graph.is_constant(id) || graph.type(id).dtype != DType::Int48) continue;
    for (const int64_t value : graph.constant(id).integers()) {
      if (value < min_value(DType::Int48) || value > max_value(DType::Int48)) {
        return unsupported("a constant holds {}, but TOSA 1.0 has only 48-bit integers", value);
      }
    }
  }
  return {};
}

// Arm's converter may keep the name of an unused input and drop its slot. A binding number then
// says which name is whose.
std::string port_name(const std::vector<std::string>& names, const std::vector<vgf::Slot>& slots,
                      size_t position, std::string_view stem) {
  const size_t index = names.size() > slots.size() ? slots[position].binding : position;
  if (index < names.size() && !names[index].empty()) return names[index];
  return fmt::format("{}_{}", stem, position);
}

bool is_buffer(const vgf::Resource& resource) {
  return shader::is_buffer(shader::Descriptor(resource.descriptor_type));
}

bool same_size(const TensorType& a, const TensorType& b) {
  return is_static(a.shape) && is_static(b.shape) && a.size_bytes() == b.size_bytes();
}

// A shader's buffer is only bytes, so what it writes there can take the type that an alias needs.
class AliasTypes {
 public:
  explicit AliasTypes(const vgf::Container& container) {
    for (const vgf::Resource& resource : container.resources) {
      if (!resource.alias_group || is_untyped(resource)) continue;
      const Result<TensorType> type = type_of(resource);
      if (!type || !is_static(type->shape)) continue;
      needed_.emplace(*resource.alias_group, type->size_bytes(), type->dtype);
      first_.try_emplace({*resource.alias_group, type->size_bytes()}, *type);
    }
  }

  [[nodiscard]] Result<TensorType> type_to_write(const vgf::Resource& resource) const {
    TensorType own = TRY(type_of(resource));
    if (!resource.alias_group || !is_untyped(resource) || !is_static(own.shape) ||
        needed_.contains({*resource.alias_group, own.size_bytes(), own.dtype})) {
      return own;
    }
    const auto other = first_.find({*resource.alias_group, own.size_bytes()});
    return other == first_.end() ? own : other->second;
  }

 private:
  static bool is_untyped(const vgf::Resource& resource) {
    return is_buffer(resource) && resource.category != vgf::Category::Output;
  }

  // By alias group and size in bytes.
  std::set<std::tuple<uint32_t, int64_t, DType>> needed_;
  std::map<std::pair<uint32_t, int64_t>, TensorType> first_;
};

// Follows values from resource to resource, through the segments.
class Stitcher {
 public:
  Stitcher(Package& package, size_t file_size, const Graph& source)
      : container_(package.container),
        graph_(package.graph),
        sites_(package.sites),
        results_(package.results),
        budget_bytes_(expansion_budget(file_size)),
        alias_types_(container_),
        source_(source),
        namesakes_(shader::find_shaders(source)) {
    const size_t count =
        std::ranges::count(container_.segments, vgf::ModuleType::Compute, &vgf::Segment::type);
    if (count != namesakes_.size()) namesakes_.clear();
  }

  Result<> stitch() && {
    for (size_t i = 0; i < container_.inputs.size(); ++i) {
      const std::string name = port_name(container_.input_names, container_.inputs, i, "input");
      TRY(within("input " + quote(name), add_input(container_.inputs[i], name)));
    }
    for (const vgf::Constant& constant : container_.constants) {
      TRY(within(fmt::format("constant {}", constants_.size()), add_constant(constant)));
    }
    for (const vgf::Segment& segment : container_.segments) {
      SegmentSite& site = sites_.emplace_back();
      const bool is_graph = segment.type == vgf::ModuleType::Graph;
      TRY(within("segment " + quote(segment.name),
                 is_graph ? add_graph(segment, site) : add_shader(segment, site)));
    }
    for (size_t i = 0; i < container_.outputs.size(); ++i) {
      const std::string name = port_name(container_.output_names, container_.outputs, i, "output");
      TRY(within("output " + quote(name), add_output(container_.outputs[i], name)));
    }
    return check_int48_constants(graph_);
  }

 private:
  // What the memory of a resource, and of those that it aliases, holds so far.
  ValueId& contents(uint32_t resource) {
    const std::optional<uint32_t> group = container_.resources[resource].alias_group;
    return contents_[{group.has_value(), group.value_or(resource)}];
  }

  // What a resource holds, in its own shape if an alias has given that memory another.
  ValueId read(uint32_t resource) {
    const ValueId value = contents(resource);
    const Result<TensorType> wanted = type_of(container_.resources[resource]);
    if (!value.valid() || !wanted || !container_.resources[resource].alias_group) return value;
    const TensorType given = graph_.type(value);
    if (given.dtype != wanted->dtype || given.shape == wanted->shape || given.rank() == 0 ||
        !is_static(given.shape) || !is_static(wanted->shape) ||
        given.element_count() != wanted->element_count()) {
      return value;
    }
    const ValueId shape = graph_.add_constant(shape_tensor(wanted->shape));
    graph_.nodes.push_back({Op::Reshape, {value, shape}, {graph_.add_value(*wanted)}});
    unviewed_[graph_.nodes.back().results[0]] = unviewed(value);
    return graph_.nodes.back().results[0];
  }

  // What read() was given, if it made `value`.
  [[nodiscard]] ValueId unviewed(ValueId value) const {
    const auto found = unviewed_.find(value);
    return found == unviewed_.end() ? value : found->second;
  }

  Result<> check_holds(uint32_t resource, ValueId value) {
    const TensorType declared = TRY(type_of(container_.resources[resource]));
    const TensorType& given = graph_.type(value);
    if (declared.dtype == given.dtype && (compatible(declared.shape, given.shape) ||
                                          (given.rank() == 0 && declared.shape == Shape{1}))) {
      return {};
    }
    if (container_.resources[resource].alias_group) {
      return unsupported("resource {} is {}, and cannot view the {} that its alias group holds",
                         resource, declared, given);
    }
    return malformed("resource {} is {}, but holds {}", resource, declared, given);
  }

  // Whether a shader can take what the resource's memory holds as the whole of that resource.
  Held held_by(uint32_t resource) {
    const ValueId value = contents(resource);
    if (!value.valid()) return Held::Nothing;
    const vgf::Resource& view = container_.resources[resource];
    const Result<TensorType> type = type_of(view);
    const bool fits = type && same_size(*type, graph_.type(value)) &&
                      (is_buffer(view) || type->dtype == graph_.type(value).dtype);
    return fits ? Held::ItsOwnType : Held::OtherType;
  }

  Result<ValueId> read_for_shader(uint32_t resource) {
    const ValueId value = read(resource);
    if (!value.valid()) {
      return malformed("it reads resource {}, which nothing has written", resource);
    }
    if (!is_buffer(container_.resources[resource]) || held_by(resource) != Held::ItsOwnType) {
      TRY(check_holds(resource, value));
    }
    return value;
  }

  struct ShaderNames {
    std::string operator_name;
    std::string result;
    std::string origin;
  };

  ShaderNames names_of_next_shader(const vgf::Segment& segment) {
    if (namesakes_.empty()) return {container_.modules[segment.module].name, segment.name};
    const Node& node = source_.node(namesakes_[shader_count_++]);
    return {std::string(NodeView(source_, node).text(Arg::OperatorName)),
            node.results.empty() ? "" : source_.value(node.results[0]).name, node.origin};
  }

  Result<> add_input(const vgf::Slot& slot, const std::string& name) {
    ValueId& value = contents(slot.resource);
    if (value.valid()) return unsupported("shares its memory with another input");
    value = graph_.add_input(TRY(type_of(container_.resources[slot.resource])), name);
    return {};
  }

  Result<> add_constant(const vgf::Constant& constant) {
    const ValueId value =
        graph_.add_constant(TRY(tensor_of(container_.resources[constant.resource], constant.data)));
    constants_.push_back(value);
    if (!contents(constant.resource).valid()) contents(constant.resource) = value;
    return {};
  }

  Result<> add_output(const vgf::Slot& slot, const std::string& name) {
    const ValueId value = read(slot.resource);
    if (!value.valid()) return malformed("no segment writes it");
    graph_.outputs.push_back({name, value});
    results_.push_back(unviewed(value));
    return check_holds(slot.resource, value);
  }

  Result<> add_shader(const vgf::Segment& segment, SegmentSite& site) {
    const vgf::Module& module = container_.modules[segment.module];
    if (module.type != segment.type) return malformed("it computes, but its module is a graph");
    const ComputeSegment parts =
        TRY(read_compute_segment(container_, segment, std::bind_front(&Stitcher::held_by, this)));
    // Segments may share a module, and each gets a copy of its code.
    TRY(spend_expansion(budget_bytes_, 2 * parts.description.code.size(), "the shared shaders"));

    std::vector<ValueId> inputs;
    for (const uint32_t resource : parts.inputs) {
      inputs.push_back(TRY(read_for_shader(resource)));
      site.uses.push_back({resource, unviewed(inputs.back())});
    }
    const ShaderNames names = names_of_next_shader(segment);
    Node node = {.op = Op::Custom, .origin = names.origin};
    for (const uint32_t resource : parts.outputs) {
      const vgf::Resource& view = container_.resources[resource];
      const size_t twin = std::ranges::find(parts.inputs, resource) - parts.inputs.begin();
      // In place, what it writes has the type of what it reads.
      const TensorType type = twin < inputs.size() && is_static(graph_.type(inputs[twin]).shape)
                                  ? graph_.type(inputs[twin])
                                  : TRY(alias_types_.type_to_write(view));
      contents(resource) = graph_.add_value(type, names.result);
      node.results.push_back(contents(resource));
      site.uses.push_back({.resource = resource, .written = contents(resource)});
    }
    const std::string attributes = shader::to_attributes(parts.description);
    for (const std::string_view text :
         {std::string_view(names.operator_name), kShaderDomain, {attributes}}) {
      node.operands.push_back(graph_.add_constant(string_attribute(text)));
    }
    node.operands.append_range(inputs);
    site.shader = NodeId(graph_.nodes.size());
    graph_.nodes.push_back(std::move(node));
    return {};
  }

  Result<> add_graph(const vgf::Segment& segment, SegmentSite& site) {
    std::map<spirv::Location, size_t> positions;
    spirv::Linkage linkage;
    for (const vgf::DescriptorSet& set : segment.descriptor_sets) {
      for (const vgf::Slot& slot : set.slots) {
        positions[{set.index, slot.binding}] = site.uses.size();
        const ValueId value = read(slot.resource);
        site.uses.push_back({slot.resource, unviewed(value)});
        if (value.valid()) linkage.inputs[{set.index, slot.binding}] = value;
      }
    }
    for (const vgf::ConstantBinding& binding : segment.constants) {
      linkage.constants[binding.id] = constants_[binding.constant];
    }
    const vgf::Module& module = container_.modules[segment.module];
    const auto outputs =
        TRY(spirv::decode(module.spirv, module.entry_point, linkage, graph_, budget_bytes_));
    for (const auto& [location, value] : outputs) {
      const auto position = positions.find(location);
      if (position == positions.end()) {
        return malformed("binding {} of set {} has no resource", location.binding,
                         location.descriptor_set);
      }
      SegmentSite::Use& use = site.uses[position->second];
      TRY(check_holds(use.resource, value));
      contents(use.resource) = value;
      use.written = unviewed(value);
    }
    return {};
  }

  const vgf::Container& container_;
  Graph& graph_;
  std::vector<SegmentSite>& sites_;
  std::vector<ValueId>& results_;
  int64_t budget_bytes_;
  AliasTypes alias_types_;
  const Graph& source_;
  std::vector<NodeId> namesakes_;  // In `source_`, per shader. Empty if they do not correspond.
  size_t shader_count_ = 0;
  std::vector<ValueId> constants_;
  std::map<std::pair<bool, uint32_t>, ValueId> contents_;
  std::map<ValueId, ValueId> unviewed_;
};

}  // namespace

Result<Package> read_package(const SharedBytes& file, const Graph& source) {
  Package package;
  package.container = TRY(vgf::read(file));
  TRY(Stitcher(package, file.size(), source).stitch());
  TRY(verify(package.graph));
  return package;
}

}  // namespace tosac
