#include <fmt/ranges.h>

#include <ranges>

#include "base/figures.h"
#include "base/text.h"
#include "cli/inspect.h"
#include "cli/text_layout.h"
#include "shader/description.h"
#include "shader/formats.h"

namespace tosac::cli {
namespace {

using inspect::counts_text;

constexpr size_t kFewRegions = 25;

// The lines of the first `most` items, or of all if that is hardly more.
template <typename Item, typename Lines>
std::string listed(const std::vector<Item>& items, size_t most, std::string_view noun,
                   const Lines& lines) {
  const size_t shown = shown_of(items.size(), most);
  std::string text;
  for (size_t i = 0; i < shown; ++i) text += lines(i, items[i]);
  return text + omission(items.size() - shown, noun);
}

std::string placed_lines(std::string_view role, const std::vector<PlacedPort>& ports) {
  std::string text;
  for (size_t i = 0; const auto& [port, region, offset_bytes] : ports) {
    text += fmt::format("{} {}: {} at byte {} of region {}\n", role, i++, port.type, offset_bytes,
                        region);
  }
  return text;
}

std::string stream_text(const StreamReport& report) {
  const inspect::StreamSummary& summary = report.summary;
  std::string text = fmt::format("target: {}\n", summary.target) +
                     placed_lines("input", report.inputs) + placed_lines("output", report.outputs) +
                     memory_lines(report.memory) + "operations:";
  for (const auto& [name, count] : summary.commands) text += fmt::format(" {} {},", count, name);
  text.back() = '\n';
  if (!summary.macs) return text;
  return text + wrapped(0, "layers: " + counts_text(summary.layers)) +
         fmt::format("multiply-adds: {}\n", grouped(static_cast<double>(*summary.macs)));
}

std::string resource_text(const vgf::Resource& resource) {
  std::string text(name_of(resource.category));
  if (const std::string descriptor = descriptor_name(resource); !descriptor.empty())
    text += " " + descriptor;
  text += fmt::format(" {}{}", format_name(resource), excerpt(to_string(resource.shape)));
  if (!resource.strides.empty()) text += ", strides " + excerpt(to_string(resource.strides));
  if (resource.alias_group) text += fmt::format(", alias group {}", *resource.alias_group);
  return resource.sampler ? text + ", with a sampler" : text;
}

std::string module_text(const vgf::Module& module) {
  const size_t bytes = 4 * module.spirv.size() + module.source.size();
  if (bytes == 0) return "no code";
  return fmt::format("{} of {}, entry point {}", size_text(bytes), name_of(module.language),
                     quote(module.entry_point));
}

std::string segment_lines(const vgf::Container& container, size_t index, size_t most) {
  const vgf::Segment& segment = container.segments[index];
  std::string line = fmt::format("segment {} {}: {}, module {}, {}", index, quote(segment.name),
                                 name_of(segment.type), segment.module,
                                 module_text(container.modules[segment.module]));
  if (!segment.constants.empty()) line += ", " + counted(segment.constants.size(), "constant");
  if (segment.type == vgf::ModuleType::Compute)
    line += fmt::format(", {} workgroups", fmt::join(segment.workgroups, "x"));
  for (const vgf::PushConstantRange& range : segment.push_constants)
    line += fmt::format(", {} bytes of push constants at {}", range.size_bytes, range.offset_bytes);
  std::vector<std::pair<uint32_t, vgf::Slot>> bindings;
  for (const vgf::DescriptorSet& set : segment.descriptor_sets) {
    for (const vgf::Slot& slot : set.slots) bindings.emplace_back(set.index, slot);
  }
  return wrapped(0, line) + listed(bindings, most, "binding", [&](size_t, const auto& binding) {
           const auto& [set, slot] = binding;
           return fmt::format("  set {} binding {}: resource {}, {}\n", set, slot.binding,
                              slot.resource, resource_text(container.resources[slot.resource]));
         });
}

std::string container_text(const vgf::Container& container, bool is_whole) {
  const size_t most = is_whole ? SIZE_MAX : kShortList;
  inspect::OpCounts categories;
  for (const vgf::Resource& resource : container.resources)
    ++categories[std::string(name_of(resource.category))];
  std::string text = fmt::format("VGF {}, with {}\n", version_name(container.version),
                                 counted(container.segments.size(), "segment"));
  text += listed(container.segments, most / 2, "segment",
                 [&](size_t i, const vgf::Segment&) { return segment_lines(container, i, most); });
  text += fmt::format("resources: {}\n", counts_text(categories));
  for (size_t i = 0; is_whole && i < container.resources.size(); ++i)
    text += fmt::format("  {}: {}\n", i, resource_text(container.resources[i]));
  return text;
}

class ProgramPrinter {
 public:
  ProgramPrinter(const inspect::ProgramSummary& program, const InspectReport& report)
      : program_(program),
        report_(report),
        most_(report.verbose ? SIZE_MAX : kShortList),
        is_described_(program.delegates.size()) {}

  std::string run() && {
    std::string text = method_text(program_.methods[0]);
    const auto others = program_.methods | std::views::drop(1);
    std::vector<std::string> constants;
    for (const inspect::MethodSummary& method : others) {
      if (!method.regions.empty() || !method.outputs.empty()) {
        text += "\n" + method_text(method);
      } else {
        const auto texts = std::views::transform(method.literals, &pte::Literal::text);
        const std::string values = fmt::format("{}", fmt::join(texts, ", "));
        constants.push_back(quote(method.name) + ": " + excerpt(values));
      }
    }
    if (!constants.empty()) text += "\nmethods that return a constant:\n";
    text += listed(constants, std::max(most_, 2 * kShortList), "method",
                   [](size_t, const std::string& line) { return "  " + line + "\n"; });
    for (size_t i = 0; i < report_.extracted.size(); ++i) {
      text += fmt::format("wrote {} ({})\n", printable(report_.extracted[i]),
                          size_text(program_.delegates[i].delegate.payload.size()));
    }
    return text;
  }

 private:
  [[nodiscard]] std::string tensor_lines(std::string_view role,
                                         const std::vector<inspect::TensorSummary>& tensors) const {
    return listed(tensors, most_, "tensor", [&](size_t i, const inspect::TensorSummary& tensor) {
      std::string line =
          fmt::format("{} {}: {}{}", role, i, tensor.dtype, excerpt(to_string(tensor.shape)));
      if (const auto& quantisation = tensor.quantisation) {
        line += fmt::format(", {}scale {:.6g} and zero point {}",
                            tensor.dtype.contains("int") ? "" : "as an integer with ",
                            quantisation->scale, quantisation->zero_point);
      }
      return line + "\n";
    });
  }

  static std::string payload_text(const inspect::DelegateSummary& each) {
    const inspect::PayloadSummary& payload = each.payload;
    std::string text = size_text(each.delegate.payload.size());
    if (!payload.format.empty()) text += fmt::format(" of {}", payload.format);
    if (!payload.target.empty()) text += fmt::format(" for {}", payload.target);
    text += each.delegate.is_in_segment ? " in a segment" : " inline";
    if (payload.problem) return text + ", which cannot be read: " + payload.problem->text();
    if (payload.macs) text += ", " + grouped(static_cast<double>(*payload.macs)) + " multiply-adds";
    return text;
  }

  std::string delegate_lines(size_t number) {
    const inspect::DelegateSummary& each = program_.delegates[number];
    if (is_described_[number]) return fmt::format("  delegate {} again\n", number);
    is_described_[number] = true;
    std::string text = wrapped(2, fmt::format("delegate {}: {}, {}", number,
                                              excerpt(each.delegate.backend), payload_text(each)));
    if (!each.payload.op_counts.empty())
      text += wrapped(4, counts_text(each.payload.op_counts, std::max(most_, 2 * kShortList)));
    text += tensor_lines("    input", each.inputs) + tensor_lines("    output", each.outputs);
    std::vector<std::string> specs;
    specs.reserve(each.delegate.specs.size());
    for (const auto& [key, value] : each.delegate.specs) {
      specs.push_back(excerpt(key) + "=" + (report_.verbose ? printable(value) : excerpt(value)));
    }
    // They are mostly the same for every delegate.
    if (specs.empty() && last_specs_.empty()) return text;
    if (std::exchange(last_specs_, specs) == specs && !report_.verbose) return text;
    return text + wrapped(4, specs.empty() ? "specs: none"
                                           : fmt::format("specs: {}", fmt::join(specs, "; ")));
  }

  std::string method_text(const inspect::MethodSummary& method) {
    const size_t delegated = std::ranges::count_if(
        method.regions, [](const auto& region) { return region.delegate.has_value(); });
    std::string text = fmt::format("method {}\n", quote(method.name)) +
                       tensor_lines("input", method.inputs) +
                       tensor_lines("output", method.outputs);
    text += delegated == 0
                ? "no delegated region\n"
                : counted(delegated, "delegated region") + ", in order with the CPU's work:\n";
    text += listed(method.regions, std::max(most_, kFewRegions), "region",
                   [&](size_t, const inspect::RegionSummary& region) {
                     if (region.delegate) return delegate_lines(*region.delegate);
                     return wrapped(2, "CPU: " + counts_text(region.op_counts,
                                                             std::max(most_, 2 * kShortList)));
                   });
    text +=
        fmt::format("multiply-adds: {}\nweights: {}\nactivations, outside delegates: {} in all\n",
                    grouped(static_cast<double>(method.macs)), size_text(method.weights_bytes),
                    size_text(method.activation_bytes));
    if (!method.is_whole)
      text += "  these figures leave out what tosac cannot read of the payloads\n";
    return text + findings_text(method.findings, report_.verbose);
  }

  const inspect::ProgramSummary& program_;
  const InspectReport& report_;
  size_t most_;
  std::vector<bool> is_described_;  // Per delegate.
  std::vector<std::string> last_specs_;
};

}  // namespace

std::string version_name(const vgf::Version& version) {
  return fmt::format("{}.{}.{}", version.major, version.minor, version.patch);
}

std::string_view name_of(vgf::ModuleType type) {
  return type == vgf::ModuleType::Graph ? "graph" : "compute";
}

std::string_view name_of(vgf::Language language) {
  constexpr std::string_view kNames[] = {"SPIR-V", "GLSL", "HLSL"};
  return kNames[std::to_underlying(language)];
}

std::string_view name_of(vgf::Category category) {
  constexpr std::string_view kNames[] = {"input", "output", "intermediate", "constant"};
  return kNames[std::to_underlying(category)];
}

std::string descriptor_name(const vgf::Resource& resource) {
  if (resource.descriptor_type == vgf::kNoDescriptor) return {};
  return format_as(shader::Descriptor(resource.descriptor_type));
}

std::string format_name(const vgf::Resource& resource) {
  const shader::Format* format = shader::find_format(resource.format);
  return format != nullptr ? std::string(format->name) : std::to_string(resource.format);
}

std::string as_text(const InspectReport& report) {
  std::string text = fmt::format("format: {}\n", report.format);
  if (report.container)
    text += container_text(*report.container, report.verbose || !report.code.empty());
  if (report.model) text += model_text(*report.model, report.verbose);
  if (report.stream) text += stream_text(*report.stream);
  if (report.program) text += ProgramPrinter(*report.program, report).run();
  for (size_t i = 0; i < report.outlines.size(); ++i) {
    if (i > 0 && report.outlines[i].operators.empty()) continue;
    text += report.program ? fmt::format("\nmethod {}\n", quote(report.program->methods[i].name))
                           : "\n";
    text += outline_text(report.outlines[i]);
  }
  return report.code.empty() ? text : text + "\n" + report.code;
}

}  // namespace tosac::cli
