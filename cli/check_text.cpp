#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/text.h"
#include "cli/check.h"
#include "cli/text_layout.h"

namespace tosac::cli {
namespace {

using check::Placement;

constexpr size_t kMostListed = 8;
constexpr size_t kShortLine = 3;

std::string share_text(const check::Compatibility& compatibility) {
  // Only a model with nothing left over may show 100.0.
  const double share = compatibility.accelerator_percentage.value_or(0);
  return compatibility.accelerator_percentage
             ? percent((share < 100 ? std::min(share, 99.9) : share) / 100)
             : "-";
}

class CheckPrinter {
 public:
  CheckPrinter(const CheckReport& whole, const check::Report& report)
      : whole_(whole),
        report_(report),
        compatibility_(report.compatibility),
        most_(whole.request.verbose ? SIZE_MAX : kMostListed) {}

  std::string run() && {
    out_ = fmt::format("{} on {}", printable(whole_.path), printable(report_.profile.name));
    if (report_.system)
      out_ += fmt::format(" ({}, {})", printable(report_.system->system_config),
                          printable(report_.system->memory_mode));
    if (report_.vulkan) out_ += fmt::format(" ({})", report_.vulkan->device);
    out_ += "\n";
    const bool shows_compatibility =
        whole_.request.compatibility || compatibility_.status != check::Status::Ok;
    if (shows_compatibility) add_compatibility();
    for (const std::string& warning : compatibility_.warnings)
      out_ += wrapped(2, "warning: " + printable(warning));
    if (report_.vulkan) add_vulkan(*report_.vulkan);
    if (report_.performance) add_performance(*report_.performance, *report_.system);
    std::vector<check::Advice> advice = compatibility_.advice;
    if (report_.performance) advice.append_range(report_.performance->advice);
    if (!advice.empty()) out_ += "\nadvice:\n";
    for (const check::Advice& each : first_of(advice)) out_ += wrapped(2, "- " + each.message);
    add_rest(advice.size(), "suggestion");
    return std::move(out_);
  }

 private:
  template <typename Item>
  [[nodiscard]] std::span<const Item> first_of(const std::vector<Item>& items) const {
    return std::span(items).first(std::min(items.size(), most_));
  }

  void add_rest(size_t count, std::string_view noun) {
    if (count > most_)
      out_ += fmt::format("  and {}, which --verbose lists\n",
                          counted(count - most_, fmt::format("more {}", noun)));
  }

  void add_compatibility() {
    out_ += fmt::format("\ncompatibility: {}", compatibility_.status);
    if (compatibility_.accelerator_percentage) {
      out_ += fmt::format(", with {} of the operators on the {}", share_text(compatibility_),
                          report_.system ? Placement::Npu : Placement::Gpu);
    }
    out_ += "\n";
    for (const Diagnostic& error : compatibility_.errors) {
      out_ += wrapped(
          2, printable(error.origin.empty() ? error.message : error.origin + ": " + error.message));
      for (const std::string& note : error.notes) out_ += wrapped(4, printable(note));
    }
    add_refusals();
    add_regions();
    if (whole_.request.verbose) add_operators();
  }

  void add_operators() {
    std::vector<Row> rows = {{"on", "operator"}};
    for (const check::Operator& each : compatibility_.operators) {
      const bool is_explained = each.is_refused || each.reason.empty();
      rows.push_back({std::string(format_as(each.placement)),
                      each.id.label() + (is_explained ? "" : ": " + printable(each.reason))});
    }
    if (rows.size() > 1) out_ += "\n" + table(rows, "<<");
  }

  void add_regions() {
    if (compatibility_.regions.size() < 2 || compatibility_.accelerator_percentage == 0) return;
    std::vector<Row> rows = {{"region", "on", "operators", "bytes in", "bytes out", "starts with"}};
    for (const check::Region& region : first_of(compatibility_.regions)) {
      rows.push_back({std::to_string(rows.size() - 1), std::string(format_as(region.placement)),
                      std::to_string(region.operators.size()), grouped(region.input_bytes),
                      grouped(region.output_bytes),
                      compatibility_.operators[region.operators[0]].id.label()});
    }
    out_ += "\n" + table(rows, "><>>><");
    add_rest(compatibility_.regions.size(), "region");
  }

  // Those with one reason go together.
  void add_refusals() {
    using Refusal = std::pair<std::string, std::vector<size_t>>;
    std::vector<Refusal> refusals;
    std::map<std::string, size_t> positions;
    for (size_t i = 0; i < compatibility_.operators.size(); ++i) {
      const check::Operator& each = compatibility_.operators[i];
      if (!each.is_refused) continue;
      const std::string why = each.explanation();
      const auto [entry, is_new] = positions.try_emplace(why, refusals.size());
      if (is_new) refusals.emplace_back(why, std::vector<size_t>());
      refusals[entry->second].second.push_back(i);
    }
    for (const auto& [why, operators] : first_of(refusals))
      out_ += wrapped(2, list_operators(operators, compatibility_.operators,
                                        whole_.request.verbose ? SIZE_MAX : kShortLine) +
                             ":") +
              wrapped(4, printable(why));
    add_rest(refusals.size(), "reason");
  }

  void add_vulkan(const check::VulkanFindings& findings) {
    out_ += findings.lacks.empty() ? "\nthe device lacks nothing that tosac can use\n"
                                   : "\nthe device lacks:\n";
    for (const std::string& lack : findings.lacks) out_ += wrapped(2, "- " + lack);
    out_ += fmt::format("\nExecuTorch's VGF runtime would {}\n",
                        findings.executorch_problems.empty() ? "load it" : "not load it:");
    for (const std::string& problem : first_of(findings.executorch_problems))
      out_ += wrapped(2, "- " + problem);
    add_rest(findings.executorch_problems.size(), "problem");
    if (findings.kernels.empty()) return;
    out_ +=
        fmt::format("\nplan: {}, {} bytes of scratch\n", counted(findings.kernels.size(), "kernel"),
                    grouped(findings.scratch_bytes));
    std::vector<Row> rows = {{"kernel", "multiply-adds", "operators"}};
    for (const check::Kernel& kernel : first_of(findings.kernels)) {
      const auto types = std::views::transform(
          kernel.operators, [](const std::string& name) { return name.substr(0, name.find(' ')); });
      rows.push_back({std::to_string(rows.size() - 1), grouped(kernel.macs),
                      whole_.request.verbose ? fmt::to_string(fmt::join(kernel.operators, ", "))
                                             : fmt::to_string(fmt::join(types, ", "))});
    }
    out_ += table(rows, ">><");
    add_rest(findings.kernels.size(), "kernel");
  }

  void add_memory(const check::Performance& performance, const ethosu::System& system,
                  std::string_view memory) {
    const std::vector<check::Content> contents = performance.contents_of(memory, system);
    if (contents.empty()) return;
    const auto parts = std::views::transform(contents, [](const check::Content& content) {
      return fmt::format("{} {}", content.name, grouped(content.bytes));
    });
    out_ += wrapped(
        2, fmt::format("{}: {} bytes {}", memory, grouped(performance.bytes_in(memory, system)),
                       contents.size() == 1 ? fmt::format("of {}", contents[0].name)
                                            : fmt::format("({})", fmt::join(parts, ", "))));
  }

  void add_performance(const check::Performance& performance, const ethosu::System& system) {
    const check::LayerCost& total = performance.total;
    out_ += fmt::format(
        "\nperformance (estimates, of the NPU alone):\n  {} cycles: {:.3f} ms at {:g} MHz, {:.1f} "
        "inferences per second\n",
        grouped(total.cycles), 1e3 * total.cycles / system.clock_hz, system.clock_hz / 1e6,
        system.clock_hz / total.cycles);
    if (total.macs > 0) {
      out_ += fmt::format("  {} multiply-adds, which use {} of the multipliers\n",
                          grouped(total.macs), percent(total.utilisation(*system.accelerator)));
    }
    add_memory(performance, system, system.ports[0].name);
    if (system.ports[1].name != system.ports[0].name)
      add_memory(performance, system, system.ports[1].name);
    std::vector<check::LayerCost> layers = performance.layers;
    if (layers.size() > most_)
      std::ranges::stable_sort(layers, {},
                               [](const check::LayerCost& layer) { return -layer.cycles; });
    std::vector<Row> rows = {{"cycles", "share", "MAC use", "bound by",
                              layers.size() > most_ ? "layer, slowest first" : "layer"}};
    for (const check::LayerCost& layer : first_of(layers)) {
      const std::optional<size_t> port = layer.bounding_port();
      rows.push_back({grouped(layer.cycles), percent(layer.cycles / total.cycles),
                      layer.macs > 0 ? percent(layer.utilisation(*system.accelerator)) : "-",
                      port ? system.ports[*port].name : "compute", layer.id.label()});
    }
    out_ += "\n" + table(rows, ">>><<");
    add_rest(layers.size(), "layer");
  }

  const CheckReport& whole_;
  const check::Report& report_;
  const check::Compatibility& compatibility_;
  size_t most_;  // Of any list.
  std::string out_;
};

std::string comparison(const CheckReport& whole) {
  std::vector<Row> rows = {{"profile", "status", "operators"}};
  if (whole.request.performance)
    rows[0].append_range(Row{"cycles", "per second", "MAC use", "SRAM bytes", "other bytes"});
  for (const check::Report& report : whole.profiles) {
    rows.push_back({printable(report.profile.name),
                    std::string(format_as(report.compatibility.status)),
                    share_text(report.compatibility)});
    if (!report.performance) continue;
    const check::Performance& performance = *report.performance;
    const ethosu::System& system = *report.system;
    const int64_t sram_bytes = performance.bytes_in("Sram", system);
    rows.back().append_range(Row{grouped(performance.total.cycles),
                                 fmt::format("{:.1f}", system.clock_hz / performance.total.cycles),
                                 percent(performance.total.utilisation(*system.accelerator)),
                                 grouped(sram_bytes),
                                 grouped(performance.all_bytes() - sram_bytes)});
  }
  return fmt::format("{}{}\n\n{}", printable(whole.path),
                     whole.request.performance ? " (estimates, of the NPU alone)" : "",
                     table(rows, "<<>>>>>>"));
}

// Each once, since they qualify the comparison's figures.
std::string warnings_of(const CheckReport& whole) {
  std::map<std::string_view, std::vector<std::string_view>> profiles;
  for (const check::Report& report : whole.profiles) {
    for (const std::string& warning : report.compatibility.warnings)
      profiles[warning].push_back(report.profile.name);
  }
  std::string text = profiles.empty() ? "" : "\n";
  for (const auto& [warning, names] : std::views::take(profiles, kMostListed)) {
    const std::string where =
        names.size() < whole.profiles.size() ? fmt::format(" for {}", fmt::join(names, ", ")) : "";
    text += wrapped(2, printable(fmt::format("warning{}: {}", where, warning)));
  }
  return text;
}

}  // namespace

std::string as_text(const CheckReport& report) {
  if (report.profiles.size() == 1) return CheckPrinter(report, report.profiles[0]).run();
  std::string text = comparison(report);
  if (!report.request.verbose)
    return text + warnings_of(report) +
           "\nFor reasons, layers and advice, give one profile or --verbose.\n";
  for (const check::Report& each : report.profiles) text += "\n" + CheckPrinter(report, each).run();
  return text;
}

}  // namespace tosac::cli
