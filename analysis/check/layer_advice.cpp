#include <algorithm>
#include <ranges>

#include "analysis/check/advice.h"

namespace tosac::check {
namespace {

constexpr double kDominantShare = 0.1;
constexpr double kDominantOverMean = 1.5;
constexpr double kLowUtilisation = 0.3;
// With no more, weights take longer to fetch and decode than to use.
constexpr int64_t kFewPixels = 4;

bool multiplies_across_channels(const LayerCost& layer) {
  return (layer.id.type.contains("CONV") && !layer.id.type.starts_with("DEPTHWISE")) ||
         layer.id.type == "MATMUL";
}

std::string what_bounds(const LayerCost& layer, const ethosu::System& system) {
  const bool is_fully_connected = multiplies_across_channels(layer) && layer.pixels <= kFewPixels;
  if (const std::optional<size_t> port = layer.bounding_port()) {
    const bool holds_only_weights = *port != system.arena_port && *port != system.cache_port;
    const bool is_for_weights = layer.id.type != "MATMUL" && *port == system.constants_port &&
                                (holds_only_weights || is_fully_connected);
    return fmt::format("It waits for {}{}; if that kept up, it would take {}.",
                       is_for_weights ? "its weights from " : "", system.ports[*port].name,
                       grouped(layer.npu_cycles));
  }
  if (layer.macs == 0) return "It multiplies nothing, so only a smaller tensor would shorten it.";
  if (!multiplies_across_channels(layer))
    return "Computing bounds it, and a layer that does not mix channels can use few of the "
           "multipliers.";
  if (layer.utilisation(*system.accelerator) >= kLowUtilisation)
    return "Computing bounds it: give it fewer channels or pixels, or use a larger NPU.";
  if (is_fully_connected)
    return "It has too few pixels to reuse its weights, so only fewer weights would shorten it.";
  return "It has few channels for its size: more channels on fewer pixels suit the NPU better.";
}

}  // namespace

std::vector<Advice> advise_on_layers(const Performance& performance, const ethosu::System& system) {
  std::vector<size_t> order(std::from_range,
                            std::views::iota(size_t{0}, performance.layers.size()));
  std::ranges::stable_sort(order, {}, [&](size_t i) { return -performance.layers[i].cycles; });
  std::vector<Advice> advice;
  for (const size_t i : order) {
    const LayerCost& layer = performance.layers[i];
    const double share = layer.cycles / performance.total.cycles;
    const double utilisation = layer.utilisation(*system.accelerator);
    const bool is_dominant = share >= std::max(kDominantShare, kDominantOverMean / order.size());
    const bool is_under_used = share >= kNotableShare && multiplies_across_channels(layer) &&
                               utilisation < kLowUtilisation;
    const auto names_it = [&](const Advice& other) {
      return std::ranges::contains(other.layers, i);
    };
    if (!(is_dominant || is_under_used) || std::ranges::any_of(performance.advice, names_it))
      continue;
    const std::string use =
        layer.macs > 0 ? fmt::format(" and uses {:.1f}% of the multipliers", 100 * utilisation)
                       : "";
    advice.push_back(
        {is_under_used ? "under-used-layer" : "dominant-layer",
         is_under_used ? Severity::Warning : Severity::Info,
         fmt::format("{} takes {} ({:.1f}%){}. {}", layer.id.label(), cycles_text(layer.cycles),
                     100 * share, use, what_bounds(layer, system)),
         layer.operators,
         {i}});
    if (advice.size() == kMaxNamed) break;
  }
  return advice;
}

}  // namespace tosac::check
