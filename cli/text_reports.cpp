#include <fmt/ranges.h>

#include <algorithm>

#include "base/figures.h"
#include "base/text.h"
#include "cli/reports.h"

namespace tosac::cli {
namespace {

std::string engine_line(const EngineReport& engine) {
  return fmt::format("back end: {}{} on {}\n", engine.backend,
                     engine.is_automatic ? " (chosen by auto)" : "", engine.device);
}

std::string port_lines(std::string_view role, const std::vector<PortReport>& ports) {
  std::string text;
  for (size_t i = 0; i < ports.size(); ++i) {
    text += fmt::format("{} {} {}: {}{}{}\n", role, i, quote(ports[i].name), ports[i].type,
                        ports[i].source.empty() ? "" : ", ", printable(ports[i].source));
  }
  return text;
}

std::string npu_lines(const NpuReport& npu) {
  const ethosu::System& system = npu.system;
  return fmt::format("target: {} in {}, {}\n", system.accelerator->name,
                     printable(system.system_config), printable(system.memory_mode)) +
         memory_lines(npu.memory, &system);
}

std::string profile_table(const Profile& profile) {
  double total_ms = 0;
  double ms_at_limit = 0;
  size_t width = std::string_view("schedule").size();
  for (const KernelReport& kernel : profile.kernels) {
    total_ms += kernel.ms;
    ms_at_limit += kernel.ms * kernel.share;
    width = std::max(width, kernel.schedule.size());
  }
  const auto percent = [&](double ms) { return total_ms > 0 ? 100 * ms / total_ms : 0; };
  std::string text = fmt::format(
      "device limits: {:.1f} GMAC/s in int8, {:.1f} GMAC/s in fp32, {:.1f} GB/s copying\n"
      "share of those limits: {:.1f}%\n\n{:>9} {:>6} {:>8} {:>7} {:>8}  {:{}}  operators\n",
      profile.limits.int8_gmacs, profile.limits.fp32_gmacs, profile.limits.copy_gbytes,
      percent(ms_at_limit), "ms", "time", "GMAC/s", "GB/s", "of limit", "schedule", width);
  for (const KernelReport& kernel : profile.kernels) {
    const auto rate = [&](int64_t count) {
      return count > 0 && kernel.ms > 0 ? fmt::format("{:.1f}", count / kernel.ms / 1e6) : "";
    };
    text +=
        fmt::format("{:9.3f} {:5.1f}% {:>8} {:>7} {:7.1f}%  {:{}}  {}\n", kernel.ms,
                    percent(kernel.ms), rate(kernel.macs), rate(kernel.bytes), 100 * kernel.share,
                    kernel.schedule, width, fmt::join(kernel.operators, ", "));
  }
  return text;
}

}  // namespace

std::string memory_lines(const MemoryReport& memory, const ethosu::System* system) {
  const auto line = [&](const char* what, int64_t bytes, size_t ethosu::System::* port) {
    const std::string place = system != nullptr ? " in " + system->ports[system->*port].name : "";
    return fmt::format("{}: {} bytes{}\n", what, bytes, bytes > 0 ? place : "");
  };
  return fmt::format("commands: {} bytes\n", memory.command_bytes) +
         line("weights", memory.weights_bytes, &ethosu::System::constants_port) +
         line("scratch", memory.scratch_bytes, &ethosu::System::arena_port) +
         (memory.fast_scratch_bytes
              ? line("fast scratch", *memory.fast_scratch_bytes, &ethosu::System::cache_port)
              : "fast scratch: not recorded\n");
}

std::string_view int8_path(const runtime::DeviceInfo& device) {
  if (device.caps.is_cpu) return "exact fp32";
  if (device.caps.matrix_shapes.int8.m != 0) return "cooperative matrix";
  return device.caps.integer_dot_product ? "packed dot product" : "exact fp32";
}

bool is_bit_exact(const Validation& validation) {
  return std::ranges::all_of(validation.outputs, &Comparison::identical);
}

std::string as_text(const ConvertReport& report) {
  return port_lines("input", report.inputs) + port_lines("output", report.outputs) +
         (report.npu ? npu_lines(*report.npu) : "") +
         fmt::format("wrote {} ({})\n", printable(report.path), size_text(report.size_bytes));
}

std::string as_text(const RunReport& report) {
  return engine_line(report.engine) + port_lines("output", report.outputs);
}

std::string as_text(const ValidateReport& report) {
  const Validation& validation = report.validation;
  std::string text = engine_line(report.engine);
  if (report.seed) text += fmt::format("random inputs from seed {}\n", *report.seed);
  text += port_lines("input", report.inputs);
  for (size_t i = 0; const Comparison& output : validation.outputs) {
    text += fmt::format("output {} {}: {}, {}\n", i++, quote(output.name), output.type,
                        summary(output));
    if (output.constant) {
      text +=
          fmt::format("  warning: every element of the reference's is {}, so this shows little\n",
                      *output.constant);
    }
  }
  for (const std::string& shader : validation.shaders) {
    text +=
        fmt::format("note: {} is a custom shader, so its reference is itself, run alone\n", shader);
  }
  if (const auto& culprit = validation.culprit) {
    text += fmt::format("first operator to differ: {}\n  {}\n", culprit->name,
                        summary(culprit->comparison));
  }
  if (!validation.explanation.empty()) text += validation.explanation + "\n";
  if (!report.reproducer_dir.empty()) {
    text += fmt::format("reproducer saved in {}\n", printable(report.reproducer_dir));
  } else if (report.wants_reproducer) {
    text += "no reproducer was saved\n";
  }
  if (!validation.passed) return text + "FAILED: the outputs differ from the reference's\n";
  text += is_bit_exact(validation) ? "passed: bit-exact" : "passed: within tolerance";
  const auto is_constant = [](const Comparison& output) { return output.constant.has_value(); };
  if (std::ranges::any_of(validation.outputs, &Comparison::unbounded)) {
    text += " where there is a bound";
  }
  if (std::ranges::any_of(validation.outputs, is_constant)) text += ", but an output is constant";
  return text + "\n";
}

std::string as_text(const BenchReport& report) {
  return engine_line(report.engine) +
         fmt::format(
             "median: {:.3f} ms of {} iterations, fastest {:.3f} ms\n"
             "load: {:.1f} ms from file to first result\n"
             "scratch: {}\ndispatches: {}\nmultiply-adds: {}\n",
             report.median_ms, report.iterations, report.min_ms, report.load_ms,
             size_text(report.scratch_bytes), report.dispatches, report.macs) +
         (report.profile ? profile_table(*report.profile) : "");
}

std::string as_text(const TuneReport& report) {
  const runtime::Tuning& tuning = report.tuning;
  std::string text = engine_line(report.engine);
  size_t changed = 0;
  for (const runtime::TunedLayer& layer : tuning.layers) {
    if (layer.schedule == layer.default_schedule) continue;
    ++changed;
    text +=
        fmt::format("{}\n  {:9.3f} ms  {} (the default)\n  {:9.3f} ms  {}\n", layer.first_operator,
                    layer.default_ms, layer.default_schedule, layer.ms, layer.schedule);
  }
  if (tuning.rejected > 0) {
    text += fmt::format("faster, but left out for changing the outputs: {}\n", tuning.rejected);
  }
  return text +
         fmt::format(
             "layers with a new schedule: {} of {}\nfastest run: {:.3f} ms, from {:.3f} ms\n",
             changed, tuning.layers.size(), tuning.ms, tuning.default_ms);
}

std::string as_text(const DevicesReport& report) {
  std::string text;
  for (const runtime::DeviceInfo& device : report.devices) {
    text += fmt::format("{}: {} ({}, Vulkan {})\n", device.index, device.name, device.kind,
                        device.vulkan_version);
    if (!device.driver.empty()) text += fmt::format("   driver: {}\n", device.driver);
    text += fmt::format("   back end: {}\n   int8 kernels: {}\n   VK_ARM_data_graph: {}\n",
                        preferred_backend(device), int8_path(device), device.data_graph);
  }
  return text;
}

}  // namespace tosac::cli
