#include "ethosu/simulator/modes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "ethosu/simulator/mode_names.h"

namespace tosac::ethosu {
namespace {

constexpr std::string_view kCoveredModes =
#include "embedded/covered_modes.txt.inc"
    ;

constexpr std::string_view kCoveredU85Modes =
#include "embedded/covered_u85_modes.txt.inc"
    ;

void add_dma(Modes& modes, const Dma& dma) {
  const auto place = [](const Range& range) {
    return range.region == kOnChipRegion ? "the on-chip RAM" : "memory";
  };
  modes.add("DMA from {} to {}", place(dma.source), place(dma.destination));
  if (dma.is_linear()) return;
  std::string_view kind = "strided";
  if (dma.indices) kind = dma.indices->on_source ? "gathering" : "scattering";
  modes.add("{} DMA of {}", kind, dma.planes > 1 ? "planes" : "rows");
  if (dma.indices && dma.indices->skip_bytes != 0) modes.add("{} DMA that skips indices", kind);
  if (dma.destination.region == kOnChipRegion) modes.add("{} DMA to the on-chip RAM", kind);
  for (const DmaStrides& strides : {dma.source_strides, dma.destination_strides}) {
    if (std::min(strides.row, strides.plane) < 0) modes.add("DMA with a negative stride");
    if (strides.row > dma.source.bytes) modes.add("DMA with gaps between its rows");
  }
}

}  // namespace

void add_map(Modes& modes, std::string_view role, const FeatureMap& map) {
  modes.add("{} {} {}", role, map.type.name(), map.bricks ? "NHCWB16" : "NHWC");
  if (map.extent.height > map.upper_left_height) modes.add("{} in upper and lower tiles", role);
  if (map.extent.width > map.left_width) modes.add("{} in left and right tiles", role);
  const auto add_stride = [&](char axis, bool matters, int64_t stride) {
    if (!matters || stride > 0) return;
    modes.add("{} with a {} stride in {}", role, stride < 0 ? "negative" : "zero", axis);
  };
  add_stride('y', map.extent.height > 1, map.stride_y);
  add_stride('x', map.extent.width > 1, map.stride_x);
  add_stride('c', map.extent.depth > 16, map.stride_c);
}

std::vector<std::string> modes_of(const Operation& operation, const Accelerator& accelerator) {
  Modes modes;
  if (const auto* kernel = std::get_if<Kernel>(&operation.action)) {
    accelerator.is_u85() ? add_u85_kernel(modes, *kernel, accelerator)
                         : add_u55_kernel(modes, *kernel);
  } else if (const auto* dma = std::get_if<Dma>(&operation.action)) {
    add_dma(modes, *dma);
  } else if (const auto* branch = std::get_if<Branch>(&operation.action)) {
    modes.add("{} BRANCH", branch->conditional ? "conditional" : "unconditional");
  }
  return modes.names;
}

Result<> check_modes(const Program& program) {
  const std::string_view list = program.accelerator->is_u85() ? kCoveredU85Modes : kCoveredModes;
  std::set<std::string_view> covered;
  for (const auto line : std::views::split(list, '\n')) covered.emplace(line);
  for (const Operation& operation : program.operations) {
    std::vector<std::string> modes = modes_of(operation, *program.accelerator);
    std::erase_if(modes, [&](const std::string& mode) { return covered.contains(mode); });
    if (modes.empty()) continue;
    return within(operation.title(),
                  Result<>(unsupported("the simulator has not been proved on this mode: {}",
                                       fmt::join(modes, "; "))));
  }
  return {};
}

}  // namespace tosac::ethosu
