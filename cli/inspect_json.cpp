#include <algorithm>

#include "base/text.h"
#include "cli/inspect.h"
#include "cli/json.h"
#include "cli/json_reports.h"

namespace tosac::cli {
namespace {

constexpr int64_t kMaxListed = 16;

Json known_if(bool is_known, int64_t figure) { return is_known ? Json(figure) : Json(); }

Json ports_json(std::span<const inspect::PortSummary> ports) {
  Json list = Json::array();
  for (const inspect::PortSummary& port : ports) {
    list.push_back(tensor_json(port.name, port.type));
    list.back().update({{"unsigned", port.is_unsigned},
                        {"zero_point", or_null(port.zero_point)},
                        {"scale", or_null(port.scale)}});
  }
  return list;
}

// Numbers stay numbers: every scale, and any other property of a few elements.
Json value_of(const inspect::Property& property) {
  using enum inspect::Property::Role;
  if (property.reals.size() == 1) return property.reals[0];
  if (!property.reals.empty()) return property.reals;
  if (!property.data) return property.text;
  const Tensor& data = *property.data;
  if (property.role == Attribute && data.type.dtype == DType::Bool) return data.integer(0) != 0;
  const auto element = [&](int64_t i) -> Json {
    if (!is_float(data.type.dtype)) return data.integer(i);
    return number(data.real(i));
  };
  // An enum is a scalar. A string's text is in quotes, and may be cut short.
  if (property.role == Attribute && !property.is_numeric)
    return data.type.rank() == 0 ? property.text : text_of(data.data.view());
  const int64_t count = data.type.element_count();
  if (count == 1 &&
      (property.role == ZeroPoint || (property.role == Attribute && data.type.rank() == 0)))
    return element(0);
  Json values = Json::array();
  for (int64_t i = 0; i < count && count <= kMaxListed; ++i) values.push_back(element(i));
  if (property.role == Attribute) return values;
  Json tensor = {{"dtype", format_as(data.type.dtype)},
                 {"shape", data.type.shape},
                 {"summary", property.text}};
  if (count <= kMaxListed) tensor["values"] = std::move(values);
  return tensor;
}

Json findings_json(std::span<const inspect::Finding> findings) {
  constexpr std::string_view kRemovals[] = {"no", "partly", "yes"};
  Json list = Json::array();
  for (const inspect::Finding& finding : findings) {
    list.push_back({{"kind", finding.kind},
                    {"message", finding.message},
                    {"operators", finding.operators},
                    {"bytes", known_if(finding.is_static, finding.bytes)},
                    {"macs", known_if(finding.is_static, finding.macs)},
                    {"removed", kRemovals[std::to_underlying(finding.removal)]},
                    {"passes", finding.passes}});
  }
  return list;
}

Json outline_json(const inspect::Outline& outline) {
  const auto tensors = [&](std::span<const size_t> ids) {
    Json list = Json::array();
    for (const size_t id : ids) {
      const inspect::Activation& each = outline.activations[id];
      list.push_back(
          {{"id", id}, {"name", each.name}, {"dtype", each.dtype}, {"shape", each.shape}});
    }
    return list;
  };
  const auto is_sized = [&](size_t id) { return is_static(outline.activations[id].shape); };
  Json list = Json::array();
  for (const inspect::Operator& each : outline.operators) {
    Json properties = Json::object();
    for (const inspect::Property& property : each.properties)
      properties[property.name] = value_of(property);
    const bool is_known =
        std::ranges::all_of(each.inputs, is_sized) && std::ranges::all_of(each.outputs, is_sized);
    list.push_back({{"type", each.type},
                    {"name", each.name},
                    {"origin", each.origin},
                    {"parent", or_null(each.parent)},
                    {"region", each.parent ? Json(each.region) : Json()},
                    {"inputs", tensors(each.inputs)},
                    {"outputs", tensors(each.outputs)},
                    {"attributes", std::move(properties)},
                    {"macs", known_if(is_known, each.macs)}});
    for (const auto& [name, inputs, outputs] : each.regions)
      list.back()["regions"][name] = {{"inputs", tensors(inputs)}, {"outputs", tensors(outputs)}};
  }
  return list;
}

Json model_json(const ModelReport& report) {
  const inspect::Summary& summary = report.summary;
  const auto if_static = [&](int64_t figure) { return known_if(summary.is_static, figure); };
  Json counts = Json::object();
  for (const auto& [name, count] : summary.op_counts) counts[name] = count;
  return {{"tosa_version", report.version},
          {"profiles", summary.profiles},
          {"extensions", summary.extensions},
          {"inputs", ports_json(summary.inputs)},
          {"outputs", ports_json(summary.outputs)},
          {"variables", ports_json(summary.variables)},
          {"op_counts", std::move(counts)},
          {"macs", if_static(summary.macs)},
          {"weights_bytes", summary.weights_bytes},
          {"activation_bytes", if_static(summary.activation_bytes)},
          {"peak_activation_bytes", if_static(summary.peak_activation_bytes)},
          {"largest_activation_bytes", if_static(summary.largest_activation_bytes)},
          {"findings", findings_json(report.findings)}};
}

Json placed_json(const std::vector<PlacedPort>& ports) {
  Json list = Json::array();
  for (const auto& [port, region, offset_bytes] : ports) {
    list.push_back(tensor_json(port.name, port.type));
    list.back().update({{"region", region}, {"offset_bytes", offset_bytes}});
  }
  return list;
}

Json problem_json(const std::optional<Diagnostic>& problem) {
  return problem ? Json(problem->text()) : Json();
}

template <typename Items, typename ToJson>
Json array_of(const Items& items, const ToJson& to_json) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(to_json(item));
  return list;
}

Json stream_json(const StreamReport& report) {
  Json json = {{"target", report.summary.target},
               {"inputs", placed_json(report.inputs)},
               {"outputs", placed_json(report.outputs)}};
  json.update(memory_json(report.memory));
  json["op_counts"] = report.summary.commands;
  json["layer_counts"] = report.summary.layers;
  json["macs"] = or_null(report.summary.macs);
  return json;
}

Json segment_json(const vgf::Segment& segment) {
  Json bindings = Json::array();
  for (const vgf::DescriptorSet& set : segment.descriptor_sets) {
    for (const auto& [binding, resource] : set.slots)
      bindings.push_back({{"set", set.index}, {"binding", binding}, {"resource", resource}});
  }
  const bool computes = segment.type == vgf::ModuleType::Compute;
  return {{"name", segment.name},
          {"type", name_of(segment.type)},
          {"module", segment.module},
          {"bindings", std::move(bindings)},
          {"constants", segment.constants.size()},
          {"workgroups", computes ? Json(segment.workgroups) : Json()}};
}

Json container_json(const vgf::Container& container) {
  const auto module_json = [](const vgf::Module& module) -> Json {
    return {{"name", module.name},
            {"entry_point", module.entry_point},
            {"language", name_of(module.language)},
            {"size_bytes", 4 * module.spirv.size() + module.source.size()}};
  };
  const auto resource_json = [](const vgf::Resource& resource) -> Json {
    return {{"category", name_of(resource.category)},
            {"descriptor", text_or_null(descriptor_name(resource))},
            {"format", format_name(resource)},
            {"shape", resource.shape},
            {"strides", resource.strides},
            {"alias_group", or_null(resource.alias_group)}};
  };
  return {{"vgf_version", version_name(container.version)},
          {"segments", array_of(container.segments, segment_json)},
          {"modules", array_of(container.modules, module_json)},
          {"resources", array_of(container.resources, resource_json)}};
}

Json tensors_json(std::string_view role, const std::vector<inspect::TensorSummary>& tensors) {
  Json list = Json::array();
  for (const auto& [dtype, shape, quantisation] : tensors) {
    list.push_back({{"name", fmt::format("{}_{}", role, list.size())},
                    {"dtype", dtype},
                    {"shape", shape},
                    {"scale", quantisation ? number(quantisation->scale) : Json()},
                    {"zero_point", quantisation ? Json(quantisation->zero_point) : Json()}});
  }
  return list;
}

Json method_json(const inspect::MethodSummary& method) {
  const auto region_json = [](const inspect::RegionSummary& region) -> Json {
    return {{"delegate", or_null(region.delegate)},
            {"op_counts", region.op_counts},
            {"input_bytes", region.input_bytes},
            {"output_bytes", region.output_bytes}};
  };
  return {{"method", method.name},
          {"inputs", tensors_json("input", method.inputs)},
          {"outputs", tensors_json("output", method.outputs)},
          {"values", array_of(method.literals, [](const pte::Literal& each) { return each.text; })},
          {"regions", array_of(method.regions, region_json)},
          {"op_counts", method.op_counts},
          {"macs", known_if(method.is_whole, method.macs)},
          {"weights_bytes", known_if(method.is_whole, method.weights_bytes)},
          {"activation_bytes", method.activation_bytes},
          {"findings", findings_json(method.findings)}};
}

Json delegate_json(const inspect::DelegateSummary& each, const inspect::ProgramSummary& program) {
  const auto spec_json = [](const pte::CompileSpec& spec) -> Json {
    return {{"key", spec.key}, {"value", spec.value}};
  };
  const inspect::PayloadSummary& payload = each.payload;
  return {{"method", excerpt(program.methods[each.method].name)},
          {"backend", each.delegate.backend},
          {"specs", array_of(each.delegate.specs, spec_json)},
          {"inputs", tensors_json("input", each.inputs)},
          {"outputs", tensors_json("output", each.outputs)},
          {"storage", each.delegate.is_in_segment ? "segment" : "inline"},
          {"size_bytes", each.delegate.payload.size()},
          {"format", text_or_null(payload.format)},
          {"target", text_or_null(payload.target)},
          {"op_counts", payload.op_counts},
          {"macs", or_null(payload.macs)},
          {"weights_bytes", or_null(payload.weights_bytes)},
          {"scratch_bytes", or_null(payload.scratch_bytes)},
          {"problem", problem_json(payload.problem)}};
}

Json program_json(const inspect::ProgramSummary& program, const InspectReport& report) {
  Json delegates = Json::array();
  for (size_t i = 0; i < program.delegates.size(); ++i) {
    delegates.push_back(delegate_json(program.delegates[i], program));
    if (!report.extracted.empty()) delegates.back()["file"] = report.extracted[i];
  }
  Json others = Json::array();
  for (size_t i = 1; i < program.methods.size(); ++i) {
    others.push_back(method_json(program.methods[i]));
    if (!report.outlines.empty()) others.back()["operators"] = outline_json(report.outlines[i]);
  }
  Json json = method_json(program.methods[0]);
  json["delegates"] = std::move(delegates);
  json["other_methods"] = std::move(others);
  return json;
}

}  // namespace

std::string as_json(const InspectReport& report) {
  // A VGF whose graph cannot be read keeps these.
  Json json = {{"format", report.format},
               {"inputs", nullptr},
               {"outputs", nullptr},
               {"op_counts", nullptr},
               {"macs", nullptr}};
  if (report.model) json.update(model_json(*report.model));
  if (report.container) json.update(container_json(*report.container));
  if (report.stream) json.update(stream_json(*report.stream));
  if (report.program) json.update(program_json(*report.program, report));
  if (report.container || report.stream) json["problem"] = problem_json(report.problem);
  if (!report.outlines.empty()) json["operators"] = outline_json(report.outlines[0]);
  if (!report.code.empty()) json["dump"] = report.code;
  return dump(json);
}

}  // namespace tosac::cli
