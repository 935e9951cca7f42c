#include <algorithm>
#include <cmath>

#include "cli/json.h"
#include "cli/model_report.h"

namespace tosac::cli {
namespace {

constexpr int64_t kMaxListed = 16;

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json known_if(bool is_static, int64_t figure) { return is_static ? Json(figure) : Json(); }

Json ports_json(std::span<const inspect::PortSummary> ports) {
  Json list = Json::array();
  for (const inspect::PortSummary& port : ports) {
    list.push_back({{"name", port.name},
                    {"dtype", format_as(port.type.dtype)},
                    {"shape", port.type.shape},
                    {"unsigned", port.is_unsigned},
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
    return std::isfinite(data.real(i)) ? Json(data.real(i)) : Json(fmt::format("{}", data.real(i)));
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

}  // namespace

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

}  // namespace tosac::cli
