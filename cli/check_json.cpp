#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <chrono>
#include <cmath>
#include <filesystem>
#include <random>
#include <ranges>

#include "cli/check.h"
#include "cli/json.h"

namespace tosac::cli {
namespace {

using check::Placement;
using check::Status;

constexpr std::string_view kSchemaVersion = "1.2.0";
constexpr std::string_view kEstimates = "The figures are estimates, and cover only the NPU.";
constexpr std::string_view kSeverities[] = {"info", "warning", "error"};

// Vela's names of the memories, and MLIA's.
constexpr std::pair<std::string_view, std::string_view> kMemories[] = {
    {"Sram", "sram"},
    {"Dram", "dram"},
    {"OnChipFlash", "on_chip_flash"},
    {"OffChipFlash", "off_chip_flash"}};

std::string random_uuid() {
  std::random_device random;
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:04x}{:08x}", random(), random() & 0xFFFF,
                     random() & 0xFFF, 0x8000 | (random() & 0x3FFF), random() & 0xFFFF, random());
}

// Lists in braces are copied, which for these many small objects would take most of the time.
template <typename Value>
void add_metric(Json& metrics, std::string_view name, Value value, std::string_view unit) {
  Json& metric = metrics.emplace_back();
  metric["name"] = name;
  metric["value"] = value;
  metric["unit"] = unit;
}

std::vector<std::string> ids(std::string_view kind, std::span<const size_t> positions) {
  return {std::from_range, std::views::transform(
                               positions, [&](size_t i) { return fmt::format("{}/{}", kind, i); })};
}

Json& add_entity(Json& result, std::string_view kind, size_t position, std::string_view name,
                 Placement placement) {
  Json& kinds = result["entity_kinds"];
  if (kinds.empty() || kinds.back()["id"] != kind) kinds.push_back({{"id", kind}});
  Json& entity = result["entities"].emplace_back();
  entity["id"] = fmt::format("{}/{}", kind, position);
  entity["kind"] = kind;
  entity["name"] = name;
  entity["placement"] = placement == Placement::Nowhere ? Json() : Json(format_as(placement));
  return entity;
}

Json& add_entity(Json& result, std::string_view kind, size_t position, const check::Identity& id,
                 Placement placement) {
  Json& entity =
      add_entity(result, kind, position, id.name.empty() ? id.label() : id.name, placement);
  entity["attributes"]["op_type"] = id.type;
  if (!id.origin.empty()) entity["attributes"]["origin"] = id.origin;
  return entity;
}

// Its ids are those of entities in the same result.
void add_advice(Json& result, const check::Advice& advice, std::string_view category,
                std::vector<std::string> entities) {
  Json details = {{"kind", advice.kind}};
  if (advice.cycles_after) details["estimated_cycles_after"] = std::llround(*advice.cycles_after);
  if (advice.cycles_saved) details["estimated_cycles_saved"] = std::llround(*advice.cycles_saved);
  Json& list = result["advice"];
  list.push_back({{"id", std::to_string(list.size())},
                  {"category", category},
                  {"severity", kSeverities[std::to_underlying(advice.severity)]},
                  {"message", advice.message},
                  {"affected_entity_ids", std::move(entities)},
                  {"details", std::move(details)}});
}

Json start_result(std::string_view kind, const check::Report& report, std::string_view producer) {
  const check::Compatibility& compatibility = report.compatibility;
  Json result = {{"kind", kind},
                 {"status", format_as(compatibility.status)},
                 {"producer", producer},
                 {"warnings", compatibility.warnings}};
  for (const char* list :
       {"errors", "metrics", "checks", "breakdowns", "entities", "entity_kinds", "advice"})
    result[list] = Json::array();
  for (const Diagnostic& error : compatibility.errors) result["errors"].push_back(error.text());
  return result;
}

void add_operators(Json& result, const check::Compatibility& compatibility) {
  for (size_t i = 0; i < compatibility.operators.size(); ++i) {
    const check::Operator& each = compatibility.operators[i];
    Json& attributes = add_entity(result, "operator", i, each.id, each.placement)["attributes"];
    if (!each.reason.empty()) attributes["reason"] = each.reason;
    if (!each.remedy.empty()) attributes["remedy"] = each.remedy;
    Json& entry = result["checks"].emplace_back();
    entry["id"] = fmt::format("operator_support/{}", i);
    entry["status"] = each.is_refused ? "fail" : "pass";
    entry["entity_id"] = fmt::format("operator/{}", i);
    if (each.is_refused) entry["details"]["reasons"] = {each.explanation()};
  }
  for (size_t i = 0; i < compatibility.regions.size(); ++i) {
    const check::Region& region = compatibility.regions[i];
    Json& entity = add_entity(result, "region", i, fmt::format("region {}", i), region.placement);
    entity["child_ids"] = ids("operator", region.operators);
    entity["attributes"] = {{"input_bytes", region.input_bytes},
                            {"output_bytes", region.output_bytes}};
  }
  if (!compatibility.regions.empty()) result["entity_kinds"].back()["child_kinds"] = {"operator"};
  for (const check::Advice& advice : compatibility.advice)
    add_advice(result, advice, "compatibility", ids("operator", advice.operators));
}

void add_plan(Json& result, const check::VulkanFindings& findings) {
  if (findings.kernels.empty()) return;
  add_metric(result["metrics"], "scratch_bytes", findings.scratch_bytes, "bytes");
  add_metric(result["metrics"], "dispatches", findings.kernels.size(), "count");
  for (size_t i = 0; i < findings.kernels.size(); ++i) {
    const check::Kernel& kernel = findings.kernels[i];
    add_entity(result, "kernel", i, fmt::format("kernel {}", i), Placement::Gpu)["attributes"] = {
        {"operators", kernel.operators}, {"schedule", kernel.schedule}, {"mac_count", kernel.macs}};
  }
}

Json compatibility_json(const check::Report& report, std::string_view producer) {
  const check::Compatibility& compatibility = report.compatibility;
  Json result = start_result("compatibility", report, producer);
  if (compatibility.accelerator_percentage) {
    add_metric(result["metrics"], "accelerator_operator_percentage",
               *compatibility.accelerator_percentage, "%");
  }
  add_operators(result, compatibility);
  if (!report.vulkan) return result;
  const check::VulkanFindings& findings = *report.vulkan;
  result["checks"].push_back({{"id", "device_features"},
                              {"status", findings.lacks.empty() ? "pass" : "partial"},
                              {"details", {{"lacks", findings.lacks}}}});
  result["checks"].push_back({{"id", "executorch_vgf_runtime"},
                              {"status", findings.executorch_problems.empty() ? "pass" : "fail"},
                              {"details", {{"reasons", findings.executorch_problems}}}});
  add_plan(result, findings);
  return result;
}

void add_costs(Json& metrics, const check::LayerCost& cost, const ethosu::System& system) {
  add_metric(metrics, "npu_cycles", std::llround(cost.npu_cycles), "cycles");
  for (const auto& [memory, name] : kMemories) {
    double cycles = 0;
    for (size_t port = 0; port < system.ports.size(); ++port) {
      if (system.ports[port].name == memory) cycles = std::max(cycles, cost.access_cycles[port]);
    }
    add_metric(metrics, fmt::format("{}_access_cycles", name), std::llround(cycles), "cycles");
  }
  add_metric(metrics, "mac_count", std::llround(cost.macs), "count");
  add_metric(metrics, "util_mac_percentage", 100 * cost.utilisation(*system.accelerator), "%");
}

Json totals_json(const check::Performance& performance, const ethosu::System& system,
                 size_t model_bytes) {
  const check::LayerCost& total = performance.total;
  Json metrics = Json::array();
  add_metric(metrics, "total_cycles", std::llround(total.cycles), "cycles");
  add_costs(metrics, total, system);
  add_metric(metrics, "inference_time", 1e3 * total.cycles / system.clock_hz, "ms");
  add_metric(metrics, "inferences_per_second", system.clock_hz / total.cycles, "inferences/s");
  add_metric(metrics, "batch_size", 1, "count");
  add_metric(metrics, "target_utilization", 100 * total.npu_cycles / total.cycles, "%");
  for (const auto& [memory, name] : kMemories) {
    add_metric(metrics, fmt::format("{}_memory_area_size", name),
               performance.bytes_in(memory, system), "bytes");
  }
  add_metric(metrics, "model_size", model_bytes, "bytes");
  add_metric(metrics, "model_weight_memory", performance.weights_bytes, "bytes");
  add_metric(metrics, "command_bytes", performance.command_bytes, "bytes");
  add_metric(metrics, "scratch_bytes", performance.scratch_bytes, "bytes");
  add_metric(metrics, "fast_scratch_bytes", performance.fast_scratch_bytes, "bytes");
  add_metric(metrics, "peak_activation_memory", performance.peak_live_bytes, "bytes");
  add_metric(metrics, "average_memory", std::llround(performance.live_byte_cycles / total.cycles),
             "bytes");
  return metrics;
}

Json performance_json(const CheckReport& whole, const check::Report& report,
                      std::string_view producer) {
  Json result = start_result("performance", report, producer);
  // Without the other result beside it, this one has to say what is wrong.
  if (!whole.request.compatibility && report.compatibility.status != Status::Ok)
    add_operators(result, report.compatibility);
  if (report.vulkan) {
    result["warnings"].push_back(
        "There is no estimate of time for Vulkan; `tosac bench` measures it.");
    add_plan(result, *report.vulkan);
  }
  if (!report.performance) return result;
  const check::Performance& performance = *report.performance;
  const ethosu::System& system = *report.system;
  result["mode"] = "predicted";
  result["warnings"].push_back(kEstimates);
  result["metrics"] = totals_json(performance, system, whole.file.size());
  for (size_t i = 0; i < performance.layers.size(); ++i) {
    const check::LayerCost& layer = performance.layers[i];
    const std::optional<size_t> port = layer.bounding_port();
    Json& attributes = add_entity(result, "layer", i, layer.id, Placement::Npu)["attributes"];
    attributes["operator_ids"] = ids("operator", layer.operators);
    attributes["bound"] = port ? "memory" : "compute";
    if (port) attributes["bounding_memory"] = system.ports[*port].name;
    Json& breakdown = result["breakdowns"].emplace_back();
    breakdown["entity_id"] = fmt::format("layer/{}", i);
    Json& metrics = breakdown["metrics"];
    add_metric(metrics, "op_cycles", std::llround(layer.cycles), "cycles");
    add_costs(metrics, layer, system);
    add_metric(metrics, "sram_usage", layer.sram_bytes, "bytes");
  }
  for (const check::Advice& advice : performance.advice)
    add_advice(result, advice, "performance", ids("layer", advice.layers));
  return result;
}

Json target_json(const check::Report& report) {
  Json target = {{"profile_name", report.profile.name}, {"target_type", "vulkan"}};
  if (!report.profile.description.empty()) target["description"] = report.profile.description;
  if (!report.system) {
    Json component = {{"type", "gpu"}, {"family", "vulkan"}};
    if (report.vulkan) component["name"] = report.vulkan->device;
    target["components"].push_back(std::move(component));
    target["configuration"] = Json::object();
    return target;
  }
  const ethosu::System& system = *report.system;
  const std::string_view name = system.accelerator->name;
  const std::string_view type = name.substr(0, name.rfind('-'));
  target["target_type"] = type;
  target["components"].push_back({{"type", "npu"},
                                  {"family", "ethos-u"},
                                  {"model", type.substr(type.find('-') + 1)},
                                  {"variant", name.substr(type.size() + 1)}});
  target["configuration"] = {{"mac", system.accelerator->cores * system.accelerator->macs_per_core},
                             {"system_config", system.system_config},
                             {"memory_mode", system.memory_mode},
                             {"core_clock", system.clock_hz}};
  if (system.cache_bytes) target["configuration"]["arena_cache_size"] = *system.cache_bytes;
  return target;
}

// The schema has one target, so several become its components.
Json joined_target_json(std::span<const check::Report> reports) {
  Json joined = {{"profile_name",
                  fmt::to_string(fmt::join(
                      std::views::transform(
                          reports, [](const check::Report& each) { return each.profile.name; }),
                      ","))},
                 {"target_type", "comparison"}};
  for (const check::Report& report : reports) {
    Json target = target_json(report);
    joined["components"].push_back(std::move(target["components"][0]));
    joined["configuration"][report.profile.name] = std::move(target["configuration"]);
  }
  return joined;
}

}  // namespace

std::string as_json(const CheckReport& report) {
  const bool is_comparison = report.profiles.size() > 1;
  Json json = {{"schema_version", kSchemaVersion},
               {"run_id", random_uuid()},
               {"timestamp", fmt::format("{:%FT%TZ}", std::chrono::floor<std::chrono::seconds>(
                                                          std::chrono::system_clock::now()))},
               {"tool", {{"name", "tosac"}, {"version", TOSAC_VERSION}}},
               {"target", is_comparison ? joined_target_json(report.profiles)
                                        : target_json(report.profiles[0])},
               {"model",
                {{"name", std::filesystem::path(report.path).filename().string()},
                 {"format", report.format},
                 {"hash", report.hash.get()},
                 {"size_bytes", report.file.size()}}},
               {"context", {{"cli_arguments", report.request.command_line}}},
               {"backends", Json::array()},
               {"results", Json::array()}};
  for (const check::Report& each : report.profiles) {
    const std::string producer = is_comparison ? "tosac/" + each.profile.name : "tosac";
    json["backends"].push_back({{"id", producer},
                                {"name", "tosac"},
                                {"version", TOSAC_VERSION},
                                {"configuration", {{"profile_name", each.profile.name}}}});
    if (report.request.compatibility) json["results"].push_back(compatibility_json(each, producer));
    if (report.request.performance)
      json["results"].push_back(performance_json(report, each, producer));
  }
  return dump(json);
}

}  // namespace tosac::cli
