#include "cli/model_report.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "analysis/inspect/op_counts.h"
#include "base/figures.h"
#include "base/text.h"
#include "cli/text_layout.h"
#include "tosa/flatbuffer/reader.h"

namespace tosac::cli {
namespace {

using inspect::Finding;

std::string port_lines(std::string_view role, std::span<const inspect::PortSummary> ports,
                       bool verbose) {
  const size_t shown = verbose ? ports.size() : shown_of(ports.size(), kShortList);
  std::string text;
  for (size_t i = 0; const inspect::PortSummary& port : ports.first(shown)) {
    text += fmt::format("{} {} {}: {}{}", role, i++, quote(port.name), port.type,
                        port.is_unsigned ? ", unsigned" : "");
    if (port.scale) text += fmt::format(", as an integer with scale {:.6g}", *port.scale);
    if (port.zero_point)
      text += fmt::format("{} zero point {}", port.scale ? " and" : ",", *port.zero_point);
    text += "\n";
  }
  return text + omission(ports.size() - shown, role);
}

std::string needs_text(const inspect::Summary& summary) {
  std::string text = summary.profiles.empty()
                         ? "either profile"
                         : fmt::format("{}", fmt::join(summary.profiles, " and "));
  if (!summary.extensions.empty())
    text += fmt::format(", with {}", fmt::join(summary.extensions, ", "));
  return text;
}

std::string operators_line(const std::map<std::string_view, int64_t>& counts) {
  const int64_t total = std::ranges::fold_left(std::views::values(counts), 0, std::plus());
  return wrapped(0,
                 fmt::format("{}: {}", counted(total, "operator"), inspect::counts_text(counts)));
}

std::string verdict(const Finding& finding) {
  if (finding.removal == Finding::Removal::No) return "tosac keeps it";
  return fmt::format("tosac removes {} ({})",
                     finding.removal == Finding::Removal::Yes ? "it" : "part of it",
                     fmt::join(finding.passes, ", "));
}

std::string cost_text(const Finding& finding) {
  if (!finding.is_static) return "Cost unknown";
  if (finding.macs == 0) return size_text(finding.bytes);
  return fmt::format("{} and {} multiply-adds", size_text(finding.bytes),
                     grouped(static_cast<double>(finding.macs)));
}

// The costliest of each kind comes before the second of any.
std::vector<const Finding*> shortlist(std::span<const Finding> findings, size_t most) {
  std::map<std::string_view, size_t> seen;
  std::vector<std::pair<size_t, const Finding*>> ranked;
  ranked.reserve(findings.size());
  for (const Finding& finding : findings) ranked.emplace_back(seen[finding.kind]++, &finding);
  std::ranges::sort(ranked);
  std::vector<const Finding*> chosen(std::from_range,
                                     ranked | std::views::take(most) | std::views::values);
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace

ModelReport report_model(const Model& model, const SharedBytes& file, const PassOptions& passes) {
  inspect::Waste waste = inspect::find_waste(model.graph, passes);
  return {is_tosa_flatbuffer(file.view()) ? stamped_version(file) : "1.0",
          inspect::summarise(model.graph), std::move(waste.findings), std::move(waste.problem)};
}

std::string model_text(const ModelReport& report, bool verbose) {
  const inspect::Summary& summary = report.summary;
  std::string text =
      wrapped(0, fmt::format("TOSA {}, needing {}", report.version, needs_text(summary))) +
      port_lines("input", summary.inputs, verbose) +
      port_lines("output", summary.outputs, verbose) +
      port_lines("variable", summary.variables, verbose) + operators_line(summary.op_counts);
  if (summary.is_static)
    text += fmt::format("multiply-adds: {}\n", grouped(static_cast<double>(summary.macs)));
  text += fmt::format("weights: {}\n", size_text(summary.weights_bytes));
  text += !summary.is_static
              ? "activations and multiply-adds: unknown until --input-shape fixes every dimension\n"
              : fmt::format("activations, unfused: {} in all, {} at once, {} the largest\n",
                            size_text(summary.activation_bytes),
                            size_text(summary.peak_activation_bytes),
                            size_text(summary.largest_activation_bytes));
  return text + findings_text(report.findings, verbose);
}

std::string findings_text(std::span<const Finding> findings, bool verbose) {
  if (findings.empty()) return "findings: none\n";
  const size_t shown = verbose ? findings.size() : shown_of(findings.size(), kShortList);
  std::string text = "findings:\n";
  for (const Finding* finding : shortlist(findings, shown)) {
    text += wrapped(2, fmt::format("{}: {}. {}; {}.", finding->kind, finding->message,
                                   cost_text(*finding), verdict(*finding)));
  }
  return text + omission(findings.size() - shown, "finding");
}

std::string outline_text(const inspect::Outline& outline) {
  // Activations are numbered as they first appear, which shows the structure whatever their names.
  std::vector<std::optional<size_t>> numbers(outline.activations.size());
  size_t count = 0;
  const auto use = [&](size_t id) {
    if (!numbers[id]) numbers[id] = count++;
    return fmt::format("%{}", *numbers[id]);
  };
  const auto define = [&](size_t id) {
    const auto constant = outline.constants.find(id);
    if (constant != outline.constants.end()) return use(id) + " = " + constant->second;
    return use(id) + ": " + printable(outline.activations[id].type());
  };
  const auto list = [](std::span<const size_t> ids, const auto& show) {
    std::string text;
    for (const size_t id : ids) text += (text.empty() ? "" : ", ") + show(id);
    return text;
  };
  std::string text;
  for (const auto& [name, id] : outline.inputs)
    text += fmt::format("input {} {}\n", quote(name), define(id));
  std::vector<size_t> depths;
  for (const inspect::Operator& each : outline.operators) {
    const std::string indent(4 * depths.emplace_back(each.parent ? depths[*each.parent] + 1 : 0),
                             ' ');
    text += fmt::format("{}{}. {}{}{}", indent, depths.size() - 1, each.region,
                        each.parent ? ": " : "", excerpt(each.type));
    if (!each.name.empty()) text += " " + quote(each.name);
    if (!each.origin.empty()) text += " at " + excerpt(each.origin);
    text += fmt::format("\n{}    ({})", indent, list(each.inputs, use));
    text += fmt::format(" -> {}\n", each.outputs.empty() ? "nothing" : list(each.outputs, define));
    std::string line;
    for (const inspect::Property& property : each.properties) {
      const std::string next = excerpt(property.name) + "=" + property.text;
      if (!line.empty() && indent.size() + line.size() + next.size() > 94)
        text += fmt::format("{}    {}\n", indent, std::exchange(line, ""));
      line += (line.empty() ? "" : "  ") + next;
    }
    if (!line.empty()) text += fmt::format("{}    {}\n", indent, line);
    for (const inspect::Region& region : each.regions) {
      text += fmt::format("{}    {} takes ({})", indent, region.name, list(region.inputs, define));
      text += fmt::format(" and gives ({})\n", list(region.outputs, define));
    }
  }
  for (const auto& [name, id] : outline.outputs)
    text += fmt::format("output {} {}\n", quote(name), define(id));
  return text;
}

}  // namespace tosac::cli
