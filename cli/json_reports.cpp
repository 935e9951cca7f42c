#include "cli/json_reports.h"

#include <cmath>

namespace tosac::cli {
namespace {

Json element(double value, DType dtype) {
  return is_float(dtype) || !std::isfinite(value) ? number(value)
                                                  : Json(static_cast<int64_t>(value));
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

}  // namespace

Json tensor_json(const std::string& name, const TensorType& type) {
  return {{"name", name}, {"dtype", format_as(type.dtype)}, {"shape", type.shape}};
}

Json memory_json(const MemoryReport& memory) {
  return {{"command_bytes", memory.command_bytes},
          {"weights_bytes", memory.weights_bytes},
          {"scratch_bytes", memory.scratch_bytes},
          {"fast_scratch_bytes", or_null(memory.fast_scratch_bytes)}};
}

std::string as_json(const ConvertReport& report) {
  Json json = {{"file", report.path},
               {"size_bytes", report.size_bytes},
               {"inputs", ports_json(report.inputs)},
               {"outputs", ports_json(report.outputs)}};
  if (const auto& npu = report.npu) {
    json["target"] = npu->system.accelerator->name;
    json["system_config"] = npu->system.system_config;
    json["memory_mode"] = npu->system.memory_mode;
    json["arena_cache_size"] = or_null(npu->system.cache_bytes);
    json.update(memory_json(npu->memory));
  }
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
  json["seed"] = or_null(report.seed);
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
