#include "analysis/check/report.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/text.h"

namespace tosac::check {

std::string Identity::label() const {
  std::string text = excerpt(type);
  if (!name.empty()) text += " " + quote(name);
  // MLIR's own names are only numbers.
  if (!origin.empty() && (name.empty() || name.starts_with('%'))) text += " at " + excerpt(origin);
  return text;
}

double LayerCost::utilisation(const ethosu::Accelerator& npu) const {
  return cycles > 0 ? macs / (cycles * npu.cores * npu.macs_per_core) : 0;
}

std::optional<size_t> LayerCost::bounding_port() const {
  if (bounded_cycles[0] + bounded_cycles[1] <= cycles / 2) return std::nullopt;
  // A memory that only just sets the pace is not worth changing.
  if (npu_cycles >= 0.9 * cycles) return std::nullopt;
  return bounded_cycles[1] > bounded_cycles[0] ? 1 : 0;
}

std::vector<Content> Performance::contents_of(std::string_view memory,
                                              const ethosu::System& system) const {
  std::vector<Content> contents;
  const auto add = [&](size_t port, std::string_view name, int64_t bytes) {
    if (system.ports[port].name == memory && bytes > 0) contents.push_back({name, bytes});
  };
  add(system.constants_port, "weights", weights_bytes);
  add(system.constants_port, "commands", command_bytes);
  add(system.arena_port, "scratch", scratch_bytes);
  add(system.cache_port, "fast scratch", fast_scratch_bytes);
  return contents;
}

int64_t Performance::bytes_in(std::string_view memory, const ethosu::System& system) const {
  int64_t bytes = 0;
  for (const Content& content : contents_of(memory, system)) bytes += content.bytes;
  return bytes;
}

std::string list_operators(std::span<const size_t> chosen, std::span<const Operator> operators,
                           size_t most) {
  const auto ids =
      std::views::transform(chosen, [&](size_t i) -> const Identity& { return operators[i].id; });
  std::vector<std::string> parts;
  if (chosen.size() > most && std::ranges::all_of(ids, &std::string::empty, &Identity::name)) {
    std::map<std::string_view, int> counts;
    for (const Identity& id : ids) ++counts[id.type];
    for (const auto& [type, count] : counts)
      parts.push_back(fmt::format("{} {}", count, excerpt(type)));
  } else {
    parts.assign_range(std::views::transform(ids, &Identity::label));
  }
  const std::string rest =
      parts.size() > most ? fmt::format(" and {} more", parts.size() - most) : "";
  parts.resize(std::min(parts.size(), most));
  return fmt::format("{}{}", fmt::join(parts, ", "), rest);
}

}  // namespace tosac::check
