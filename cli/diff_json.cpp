#include "cli/diff.h"
#include "cli/json.h"

namespace tosac::cli {
namespace {

using diff::Aspect;
using diff::Diff;
using inspect::Outline;

Json tensor_json(const std::string& name, const inspect::Activation& activation) {
  return {{"name", name}, {"dtype", activation.dtype}, {"shape", activation.shape}};
}

Json operator_json(const Outline& outline, size_t index) {
  const inspect::Operator& op = outline.operators[index];
  Json results = Json::array();
  for (const size_t output : op.outputs) results.push_back(outline.activations[output].type());
  return {
      {"type", op.type}, {"name", op.name}, {"origin", op.origin}, {"results", std::move(results)}};
}

template <std::vector<inspect::Terminal> Outline::* List>
Json port_json(const Outline& outline, size_t position) {
  const auto& [name, activation] = (outline.*List)[position];
  Json json = tensor_json(name, outline.activations[activation]);
  json["position"] = position;
  return json;
}

using Describe = Json (*)(const Outline&, size_t);

Json change_json(const diff::Change& change) {
  Json json = {{"what", change.what},
               {"aspect", format_as(change.aspect)},
               {"a", text_or_null(change.a)},
               {"b", text_or_null(change.b)},
               {"values", nullptr}};
  if (const std::optional<diff::ValueChange>& values = change.values) {
    json["values"] = {{"elements", values->elements},
                      {"differing", values->differing},
                      {"relative_rms", number(values->relative_rms)},
                      {"index", values->index},
                      {"a", number(values->a)},
                      {"b", number(values->b)}};
  }
  return json;
}

Json entries_json(const Diff& diff, std::span<const diff::Entry> entries, Describe describe) {
  Json list = Json::array();
  for (const diff::Entry& entry : entries) {
    Json changes = Json::array();
    for (const diff::Change& change : entry.changes) changes.push_back(change_json(change));
    list.push_back({{"status", entry.status()},
                    {"a", entry.a ? describe(diff.a.outline, *entry.a) : Json()},
                    {"b", entry.b ? describe(diff.b.outline, *entry.b) : Json()},
                    {"changes", std::move(changes)}});
  }
  return list;
}

Json subject_json(const diff::Subject& subject) {
  return {{"file", subject.name},
          {"format", subject.document.format},
          {"operators", subject.outline.operators.size()},
          {"macs", subject.macs()}};
}

Json passes_json(std::span<const diff::AppliedPass> passes) {
  Json list = Json::array();
  for (const auto& [name, counts] : passes) list.push_back({{"pass", name}, {"op_counts", counts}});
  return list;
}

Json footprint_json(const diff::Footprint& footprint) {
  return {{"results", footprint.tensors},
          {"weights", footprint.weights},
          {"weight_bytes", footprint.weight_bytes},
          {"largest_activation_bytes", footprint.largest_activation_bytes}};
}

Json quantisation_json(const Diff& diff, const diff::Quantisation& summary) {
  const bool is_a_float = summary.is_a_float;
  Json layers = Json::array();
  for (const diff::WeightFit& fit : summary.layers) {
    Json scales = Json::array();
    for (const double scale : fit.scales) scales.push_back(number(scale));
    layers.push_back({{"a", operator_json(diff.a.outline,
                                          is_a_float ? fit.float_operator : fit.integer_operator)},
                      {"b", operator_json(diff.b.outline,
                                          is_a_float ? fit.integer_operator : fit.float_operator)},
                      {"per_channel", fit.is_per_channel},
                      {"relative_rms", fit.relative_rms},
                      {"scales", std::move(scales)}});
  }
  return {{"quantised", is_a_float ? "b" : "a"},
          {"a", footprint_json(is_a_float ? summary.of_float : summary.of_integer)},
          {"b", footprint_json(is_a_float ? summary.of_integer : summary.of_float)},
          {"integer_operators", summary.operators},
          {"float_operators", summary.float_operators},
          {"rescales",
           {{"narrowing", summary.narrowing_rescales},
            {"widening", summary.widening_rescales},
            {"other", summary.other_rescales}}},
          {"folded_clamps", summary.folded_clamps},
          {"layers", std::move(layers)}};
}

Json error_json(const Diff& diff, const diff::TensorError& error, Describe describe) {
  Json json = {{"a", describe(diff.a.outline, error.a)},
               {"b", describe(diff.b.outline, error.b)},
               {"direct", nullptr},
               {"fitted", nullptr}};
  if (const std::optional<diff::DirectError>& direct = error.direct) {
    json["direct"] = {{"mismatches", direct->mismatches},
                      {"max_error", number(direct->max_error)},
                      {"relative_rms", number(direct->relative_rms)}};
  }
  if (const std::optional<diff::FittedError>& fitted = error.fitted) {
    json["fitted"] = {
        {"mapped", fitted->maps_b ? "b" : "a"},   {"rescaled", fitted->is_rescaled},
        {"scale", number(fitted->map.scale)},     {"zero_point", number(fitted->map.zero_point)},
        {"max_error", number(fitted->max_error)}, {"relative_rms", number(fitted->relative_rms)}};
  }
  return json;
}

Json run_json(const Diff& diff, const diff::Run& run) {
  Json layers = Json::array();
  for (const diff::TensorError& error : run.layers)
    layers.push_back(error_json(diff, error, operator_json));
  Json outputs = Json::array();
  for (const diff::TensorError& error : run.outputs)
    outputs.push_back(error_json(diff, error, port_json<&Outline::outputs>));
  return {{"seed", or_null(run.seed)},
          {"inputs", run.inputs},
          {"first_parting", or_null(run.first_parting)},
          {"layers", std::move(layers)},
          {"outputs", std::move(outputs)}};
}

Json diff_json(const Diff& diff) {
  Json json = {{"a", subject_json(diff.a)},
               {"b", subject_json(diff.b)},
               {"summary", summary_of(diff)},
               {"same", diff.is_same()}};
  const bool is_restructured = diff.affects(Aspect::Structure) || !diff.left_out.empty();
  const bool is_known = diff.is_same_kind && (is_restructured || !diff.has_opaque_change());
  json["same_structure"] = is_known ? Json(!is_restructured) : Json();
  json["inputs"] = entries_json(diff, diff.changes.inputs, port_json<&Outline::inputs>);
  json["outputs"] = entries_json(diff, diff.changes.outputs, port_json<&Outline::outputs>);
  json["operators"] = entries_json(diff, diff.changes.operators, operator_json);
  json["transforms"] = nullptr;
  if (diff.transforms) {
    json["transforms"] = {{"a", passes_json(diff.transforms->on_a)},
                          {"b", passes_json(diff.transforms->on_b)}};
  }
  json["quantisation"] = diff.quantisation ? quantisation_json(diff, *diff.quantisation) : Json();
  json["other_differences"] = diff.other_differences;
  json["delegates"] = Json::array();
  for (const Diff& delegate : diff.delegates) json["delegates"].push_back(diff_json(delegate));
  json["run"] = diff.run ? run_json(diff, *diff.run) : Json();
  json["notes"] = diff.notes;
  return json;
}

}  // namespace

std::string as_json(const DiffReport& report) { return dump(diff_json(report.diff)); }

}  // namespace tosac::cli
