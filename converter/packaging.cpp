#include "converter/packaging.h"

#include <spirv-tools/libspirv.hpp>

#include <algorithm>
#include <set>

#include "spirv/formats.h"

namespace tosac {
namespace {

constexpr std::string_view kModuleName = "graph_partition_0";
constexpr std::string_view kSegmentName = "graph_segment_0";
static_assert(vgf::kUnknownDimension == kUnknown);

Result<> validate(const std::vector<uint32_t>& words) {
  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_3);
  std::string problem;
  tools.SetMessageConsumer([&](spv_message_level_t, const char*, const spv_position_t&,
                               const char* message) { problem = message; });
  spvtools::ValidatorOptions options;
  options.SetFriendlyNames(false);  // They take longer than the validation itself.
  const std::vector<uint32_t> known = spirv::without_newer_instructions(words);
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

uint32_t add_resource(vgf::Container& container, vgf::Category category, const TensorType& type,
                      bool is_unsigned = false) {
  container.resources.push_back(
      {category, category == vgf::Category::Constant ? vgf::kNoDescriptor : vgf::kTensorDescriptor,
       spirv::format_of(type.dtype, is_unsigned), type.shape.empty() ? Shape{1} : type.shape});
  return container.resources.size() - 1;
}

std::vector<vgf::Slot> add_ports(vgf::Container& container, const Graph& graph,
                                 vgf::Category category, uint32_t first_binding) {
  const bool is_input = category == vgf::Category::Input;
  const std::vector<Port>& ports = is_input ? graph.inputs : graph.outputs;
  const std::vector<bool> is_unsigned = is_input ? unsigned_inputs(graph) : unsigned_outputs(graph);
  std::vector<vgf::Slot> slots;
  slots.reserve(ports.size());
  for (uint32_t i = 0; i < ports.size(); ++i) {
    slots.push_back({first_binding + i, add_resource(container, category,
                                                     graph.type(ports[i].value), is_unsigned[i])});
  }
  return slots;
}

}  // namespace

Result<vgf::Container> make_container(const Graph& graph, const spirv::EncodeOptions& options) {
  spirv::Encoding encoding = TRY(spirv::encode(graph, kModuleName, options));
  TRY(validate(encoding.words));
  vgf::Container container;
  container.modules.push_back({vgf::ModuleType::Graph, std::string(kModuleName),
                               std::string(kModuleName), std::move(encoding.words)});
  vgf::Segment segment{.name = std::string(kSegmentName)};
  for (uint32_t id = 0; id < encoding.constants.size(); ++id) {
    const Tensor constant = graph.constant(encoding.constants[id]);
    container.constants.push_back(
        {.resource = add_resource(container, vgf::Category::Constant, constant.type),
         .data = constant.data});
    segment.constants.push_back({id, id});
  }
  segment.inputs = container.inputs = add_ports(container, graph, vgf::Category::Input, 0);
  segment.outputs = container.outputs =
      add_ports(container, graph, vgf::Category::Output, graph.inputs.size());
  segment.descriptor_sets = {{0, segment.inputs}};
  segment.descriptor_sets[0].slots.append_range(segment.outputs);
  container.segments.push_back(std::move(segment));
  container.input_names = port_names(graph.inputs, "input");
  container.output_names = port_names(graph.outputs, "output");
  return container;
}

}  // namespace tosac
