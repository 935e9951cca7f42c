#include "converter/packaging.h"

#include <spirv-tools/libspirv.hpp>

#include <algorithm>
#include <map>
#include <set>

#include "converter/shader_segments.h"
#include "shader/partition.h"
#include "spirv/conventions.h"
#include "spirv/formats.h"

namespace tosac {
namespace {

constexpr uint32_t kComputeStage = 0x20;  // VK_SHADER_STAGE_COMPUTE_BIT
static_assert(vgf::kUnknownDimension == kUnknown);

// The validator compares the number of each graph constant and output with those of all the others,
// which takes minutes for 100,000. So it sees the later constants as zeros of the same type, and
// none of the later outputs.
std::vector<uint32_t> abridged(std::span<const uint32_t> words) {
  constexpr int kMaxConstants = 2048;
  constexpr int kMaxOutputs = 256;
  constexpr uint32_t kNull = 3 << spv::WordCountShift | std::to_underlying(spv::Op::OpConstantNull);
  std::vector<uint32_t> kept(words.begin(), words.begin() + spirv::kHeaderWords);
  int constants = 0;
  int outputs = 0;
  for (words = words.subspan(spirv::kHeaderWords); !words.empty();) {
    const auto instruction = words.first(words[0] >> spv::WordCountShift);
    const auto op = static_cast<spv::Op>(words[0] & spv::OpCodeMask);
    words = words.subspan(instruction.size());
    if (op == spv::Op::OpGraphConstantARM && ++constants > kMaxConstants) {
      kept.insert(kept.end(), {kNull, instruction[1], instruction[2]});
    } else if (op != spv::Op::OpGraphSetOutputARM || ++outputs <= kMaxOutputs) {
      kept.append_range(instruction);
    }
  }
  return kept;
}

Result<> validate(const std::vector<uint32_t>& words) {
  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_3);
  std::string problem;
  tools.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&,
                               const char* message) { problem = message; });
  spvtools::ValidatorOptions options;
  options.SetFriendlyNames(false);  // They take longer than the validation itself.
  const std::vector<uint32_t> known = abridged(spirv::without_newer_instructions(words));
  if (tools.Validate(known.data(), known.size(), options)) return {};
  return unsupported("SPIRV-Tools rejects the graph's SPIR-V: {}", problem);
}

// The model's own names, so that they mean the same for both files. Runtimes need every port to
// have a name, and one that no other has.
std::vector<std::string> port_names(const std::vector<Port>& ports, std::string_view stem) {
  std::set<std::string> taken;
  std::vector<std::string> names(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    const std::string& name = ports[i].name;
    if (!name.contains('\0') && taken.insert(name).second) names[i] = name;
  }
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!names[i].empty()) continue;
    names[i] = fmt::format("{}_{}", stem, i);
    while (!taken.insert(names[i]).second) names[i] += '_';
  }
  return names;
}

Shape stored_shape(const TensorType& type) { return type.shape.empty() ? Shape{1} : type.shape; }

// A tensor of the partition has its index as its binding, and one resource for each way in which
// segments see it.
class Packager {
 public:
  Packager(const Graph& graph, const spirv::EncodeOptions& options)
      : graph_(graph), options_(options) {}

  Result<vgf::Container> run() && {
    for (const NodeId id : shader::find_shaders(graph_)) {
      const NodeView node(graph_, graph_.node(id));
      shaders_.emplace(id, TRY(within(node.describe(), package_shader(node))));
    }
    partition_ = shader::partition(graph_, [&](NodeId id, size_t input) {
      return copy_for({graph_, graph_.node(id)}, shaders_.at(id).description, input);
    });
    if (partition_.segments.empty())
      return unsupported("the graph has no outputs, and a VGF needs one");
    views_.resize(partition_.tensors.size());
    is_unsigned_ = unsigned_inputs(graph_);
    is_unsigned_.resize(first_output());
    is_unsigned_.append_range(unsigned_outputs(graph_));
    for (const shader::Segment& part : partition_.segments) {
      vgf::Segment& segment = out_.segments.emplace_back();
      segment.module = out_.modules.size();
      const std::string name = fmt::format("graph_partition_{}", segment.module);
      if (part.shader) {
        add_shader(part, name, segment);
      } else {
        TRY(add_graph(part, name, segment));
      }
    }
    add_resources();
    out_.input_names = port_names(graph_.inputs, "input");
    out_.output_names = port_names(graph_.outputs, "output");
    return std::move(out_);
  }

 private:
  [[nodiscard]] size_t first_output() const {
    return partition_.tensors.size() - graph_.outputs.size();
  }

  // Until add_resources(), a slot's resource is a position in `uses_`.
  vgf::Slot use(size_t tensor, const shader::Binding* binding = nullptr) {
    const TensorType& type = graph_.type(partition_.tensors[tensor]);
    vgf::Resource view = {vgf::Category::Intermediate, vgf::kTensorDescriptor,
                          spirv::format_of(type.dtype, is_unsigned_[tensor]), stored_shape(type)};
    if (binding != nullptr) {
      view.descriptor_type = std::to_underlying(binding->descriptor);
      view.format = binding->format;
      if (const auto& sampler = binding->sampler) {
        view.sampler = {sampler->min_filter, sampler->mag_filter, sampler->address_mode_u,
                        sampler->address_mode_v, sampler->border_color};
      }
    }
    std::vector<vgf::Resource>& views = views_[tensor];
    const size_t position = std::ranges::find(views, view) - views.begin();
    if (position == views.size()) views.push_back(std::move(view));
    uses_.emplace_back(tensor, position);
    return {static_cast<uint32_t>(tensor), static_cast<uint32_t>(uses_.size() - 1)};
  }

  // Segments that have equal constants share them.
  uint32_t constant_id(const Tensor& constant) {
    const auto [entry, is_new] =
        constant_ids_.emplace(constants_.add_constant(constant), out_.constants.size());
    if (is_new) {
      out_.constants.push_back(
          {.resource = static_cast<uint32_t>(out_.resources.size()), .data = constant.data});
      out_.resources.push_back({vgf::Category::Constant, vgf::kNoDescriptor,
                                spirv::format_of(constant.type.dtype),
                                stored_shape(constant.type)});
    }
    return entry->second;
  }

  Result<> add_graph(const shader::Segment& part, const std::string& name, vgf::Segment& segment) {
    segment.name = fmt::format("graph_segment_{}", graph_count_++);
    for (const size_t tensor : part.inputs) segment.inputs.push_back(use(tensor));
    for (const size_t tensor : part.outputs) segment.outputs.push_back(use(tensor));
    segment.descriptor_sets = {{0, segment.inputs}};
    segment.descriptor_sets[0].slots.append_range(segment.outputs);

    spirv::Numbering numbering;
    for (const vgf::Slot& slot : segment.descriptor_sets[0].slots)
      numbering.bindings.push_back(slot.binding);
    numbering.constant_id = [&](ValueId value) {
      const uint32_t id = constant_id(part.graph.constant(value));
      segment.constants.push_back({id, id});
      return id;
    };
    spirv::Encoding encoding = TRY(spirv::encode(part.graph, name, options_, numbering));
    TRY(validate(encoding.words));
    std::ranges::sort(segment.constants, {}, &vgf::ConstantBinding::id);
    out_.modules.push_back({vgf::ModuleType::Graph, name, name, std::move(encoding.words)});
    return {};
  }

  void add_shader(const shader::Segment& part, const std::string& name, vgf::Segment& segment) {
    auto& [module, description] = shaders_.at(*part.shader);
    segment.type = vgf::ModuleType::Compute;
    segment.name = fmt::format("compute_segment_{}", segment.module - graph_count_);
    segment.workgroups = description.workgroups;
    if (description.push_constant_bytes > 0) {
      segment.push_constants = {{kComputeStage, 0, description.push_constant_bytes}};
    }
    std::map<uint32_t, std::vector<vgf::Slot>> sets;
    const auto bind = [&](size_t tensor, const shader::Binding& binding) {
      const vgf::Slot slot = use(tensor, &binding);
      std::vector<vgf::Slot>& set = sets[binding.location.set];
      if (!std::ranges::contains(set, binding.location.binding, &vgf::Slot::binding)) {
        set.push_back({binding.location.binding, slot.resource});
      }
      return slot;
    };
    for (size_t i = 0; const size_t tensor : part.inputs)
      segment.inputs.push_back(bind(tensor, description.inputs[i++]));
    for (size_t i = 0; const size_t tensor : part.outputs)
      segment.outputs.push_back(bind(tensor, description.outputs[i++]));
    for (auto& [index, slots] : sets) segment.descriptor_sets.push_back({index, std::move(slots)});
    module.name = name;
    out_.modules.push_back(std::move(module));
  }

  // A port is the view that is used first, and the others alias it.
  void add_resources() {
    std::vector<uint32_t> first_resources;
    first_resources.reserve(views_.size());
    for (uint32_t tensor = 0, group = 0; tensor < views_.size(); ++tensor) {
      std::vector<vgf::Resource>& views = views_[tensor];
      if (views.empty()) use(tensor);
      first_resources.push_back(out_.resources.size());
      if (tensor < graph_.inputs.size()) {
        views[0].category = vgf::Category::Input;
        out_.inputs.push_back({tensor, first_resources.back()});
      } else if (tensor >= first_output()) {
        views[0].category = vgf::Category::Output;
        out_.outputs.push_back({tensor, first_resources.back()});
      }
      if (views.size() > 1) {
        for (vgf::Resource& view : views) view.alias_group = group;
        ++group;
      }
      out_.resources.append_range(views);
    }
    const auto resolve = [&](std::vector<vgf::Slot>& slots) {
      for (vgf::Slot& slot : slots) {
        const auto [tensor, view] = uses_[slot.resource];
        slot.resource = first_resources[tensor] + view;
      }
    };
    for (vgf::Segment& segment : out_.segments) {
      resolve(segment.inputs);
      resolve(segment.outputs);
      for (vgf::DescriptorSet& set : segment.descriptor_sets) resolve(set.slots);
    }
  }

  const Graph& graph_;
  const spirv::EncodeOptions& options_;
  std::map<NodeId, PackagedShader> shaders_;
  shader::Partition partition_;
  std::vector<bool> is_unsigned_;                  // Per tensor.
  std::vector<std::vector<vgf::Resource>> views_;  // Per tensor.
  std::vector<std::pair<size_t, size_t>> uses_;    // A tensor, and one of its views.
  Graph constants_;                                // Only for its interning.
  std::map<ValueId, uint32_t> constant_ids_;
  uint32_t graph_count_ = 0;
  vgf::Container out_;
};

}  // namespace

Result<vgf::Container> make_container(const Graph& graph, const spirv::EncodeOptions& options) {
  return Packager(graph, options).run();
}

}  // namespace tosac
