#include <cmath>

#include "base/text.h"
#include "cli/inspect.h"
#include "cli/json.h"
#include "cli/reports.h"

namespace tosac::cli {
namespace {

// JSON has no number for NaN or infinity.
Json element(double value, DType dtype) {
  if (!std::isfinite(value)) return fmt::format("{}", value);
  return is_float(dtype) ? Json(value) : Json(static_cast<int64_t>(value));
}

Json tensor_json(const std::string& name, const TensorType& type) {
  return {{"name", name}, {"dtype", format_as(type.dtype)}, {"shape", type.shape}};
}

Json ports_json(const std::vector<PortReport>& ports, const char* source_key = "file") {
  Json list = Json::array();
  for (const PortReport& port : ports) {
    list.push_back(tensor_json(port.name, port.type));
    if (!port.source.empty()) list.back()[source_key] = port.source;
  }
  return list;
}

Json engine_json(const EngineReport& engine) {
  return {{"device", engine.device}, {"backend", engine.backend}};
}

Json comparison_json(const Comparison& comparison) {
  const DType dtype = comparison.type.dtype;
  Json json = tensor_json(comparison.name, comparison.type);
  json["rule"] = comparison.rule;
  json["bit_exact"] = comparison.identical;
  json["mismatches"] = comparison.mismatches;
  json["max_error"] = element(comparison.max_error, dtype);
  json["unbounded"] = comparison.unbounded;
  json["constant"] = comparison.constant ? element(*comparison.constant, dtype) : Json();
  json["first_mismatch"] = nullptr;
  if (const auto& first = comparison.first) {
    json["first_mismatch"] = {{"index", first->index},
                              {"expected", element(first->expected, dtype)},
                              {"actual", element(first->actual, dtype)},
                              {"allowed", element(first->allowed, dtype)}};
  }
  return json;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json number_or_null(std::optional<int64_t> number) { return number ? Json(*number) : Json(); }

Json memory_json(const MemoryReport& memory) {
  return {{"command_bytes", memory.command_bytes},
          {"weights_bytes", memory.weights_bytes},
          {"scratch_bytes", memory.scratch_bytes},
          {"fast_scratch_bytes", number_or_null(memory.fast_scratch_bytes)}};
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
  json["macs"] = number_or_null(report.summary.macs);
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
            {"alias_group", number_or_null(resource.alias_group)}};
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
                    {"scale", quantisation ? element(quantisation->scale, DType::Fp32) : Json()},
                    {"zero_point", quantisation ? Json(quantisation->zero_point) : Json()}});
  }
  return list;
}

Json method_json(const inspect::MethodSummary& method) {
  const auto region_json = [](const inspect::RegionSummary& region) -> Json {
    return {{"delegate", number_or_null(region.delegate)},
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
          {"macs", method.is_whole ? Json(method.macs) : Json()},
          {"weights_bytes", method.is_whole ? Json(method.weights_bytes) : Json()},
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
          {"format", text_or_null(std::string(payload.format))},
          {"target", text_or_null(std::string(payload.target))},
          {"op_counts", payload.op_counts},
          {"macs", number_or_null(payload.macs)},
          {"weights_bytes", number_or_null(payload.weights_bytes)},
          {"scratch_bytes", number_or_null(payload.scratch_bytes)},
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

std::string as_json(const ConvertReport& report) {
  Json json = {{"file", report.path},
               {"size_bytes", report.size_bytes},
               {"inputs", ports_json(report.inputs)},
               {"outputs", ports_json(report.outputs)}};
  if (const auto& npu = report.npu) {
    json["target"] = npu->system.accelerator->name;
    json["system_config"] = npu->system.system_config;
    json["memory_mode"] = npu->system.memory_mode;
    json["arena_cache_size"] = number_or_null(npu->system.cache_bytes);
    json.update(memory_json(npu->memory));
  }
  return dump(json);
}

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

std::string as_json(const RunReport& report) {
  Json json = engine_json(report.engine);
  json["run_ms"] = report.run_ms;
  json["outputs"] = ports_json(report.outputs);
  return dump(json);
}

std::string as_json(const ValidateReport& report) {
  const Validation& validation = report.validation;
  Json json = engine_json(report.engine);
  json["passed"] = validation.passed;
  json["bit_exact"] = is_bit_exact(validation);
  json["seed"] = report.seed ? Json(*report.seed) : Json();
  json["inputs"] = ports_json(report.inputs, "data");
  json["outputs"] = Json::array();
  for (const Comparison& output : validation.outputs) {
    json["outputs"].push_back(comparison_json(output));
  }
  json["culprit"] = nullptr;
  if (const auto& culprit = validation.culprit) {
    json["culprit"] = {{"operator", culprit->name},
                       {"result", comparison_json(culprit->comparison)}};
  }
  json["custom_shaders"] = validation.shaders;
  json["explanation"] = text_or_null(validation.explanation);
  json["reproducer"] = text_or_null(report.reproducer_dir);
  return dump(json);
}

std::string as_json(const BenchReport& report) {
  Json json = engine_json(report.engine);
  json["iterations"] = report.iterations;
  json["median_ms"] = report.median_ms;
  json["min_ms"] = report.min_ms;
  json["load_ms"] = report.load_ms;
  json["scratch_bytes"] = report.scratch_bytes;
  json["dispatches"] = report.dispatches;
  json["macs"] = report.macs;
  if (report.profile) {
    const runtime::DeviceLimits& limits = report.profile->limits;
    json["limits"] = {{"int8_gmacs", limits.int8_gmacs},
                      {"fp32_gmacs", limits.fp32_gmacs},
                      {"copy_gbytes", limits.copy_gbytes}};
    json["profile"] = Json::array();
    for (const KernelReport& kernel : report.profile->kernels) {
      json["profile"].push_back({{"ms", kernel.ms},
                                 {"macs", kernel.macs},
                                 {"bytes", kernel.bytes},
                                 {"share", kernel.share},
                                 {"schedule", kernel.schedule},
                                 {"operators", kernel.operators}});
    }
  }
  return dump(json);
}

std::string as_json(const TuneReport& report) {
  Json json = engine_json(report.engine);
  json["default_ms"] = report.tuning.default_ms;
  json["tuned_ms"] = report.tuning.ms;
  json["rejected"] = report.tuning.rejected;
  json["layers"] = Json::array();
  for (const runtime::TunedLayer& layer : report.tuning.layers) {
    json["layers"].push_back({{"operator", layer.first_operator},
                              {"candidates", layer.candidates},
                              {"default_schedule", layer.default_schedule},
                              {"default_ms", layer.default_ms},
                              {"schedule", layer.schedule},
                              {"tuned_ms", layer.ms}});
  }
  return dump(json);
}

std::string as_json(const DevicesReport& report) {
  Json list = Json::array();
  for (const runtime::DeviceInfo& device : report.devices) {
    list.push_back({{"index", device.index},
                    {"name", device.name},
                    {"kind", format_as(device.kind)},
                    {"driver", device.driver},
                    {"vulkan_version", device.vulkan_version},
                    {"backend", format_as(preferred_backend(device))},
                    {"int8_kernels", int8_path(device)},
                    {"data_graph", format_as(device.data_graph)},
                    {"subgroup_size", device.caps.subgroup_size}});
  }
  return dump({{"devices", list}});
}

}  // namespace tosac::cli
