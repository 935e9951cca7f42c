#include "runtime/plan/options.h"

#include <algorithm>
#include <array>

namespace tosac::plan {
namespace {

struct Path {
  std::string_view name;
  void (*force)(Options&);
};

constexpr std::array kPaths = std::to_array<Path>({
    {"dot4", [](Options& options) { options.arithmetic = Arithmetic::Dot4; }},
    {"integer", [](Options& options) { options.arithmetic = Arithmetic::Integer; }},
    {"float", [](Options& options) { options.arithmetic = Arithmetic::Float; }},
    {"matrix", [](Options& options) { options.arithmetic = Arithmetic::Matrix; }},
    {"large-tiles", [](Options& options) { options.large_tiles = true; }},
    {"split-sums", [](Options& options) { options.split_sums = true; }},
    {"descriptors", [](Options& options) { options.descriptors = true; }},
    {"gpu", [](Options& options) { options.as_gpu = true; }},
});

}  // namespace

std::span<const std::string_view> path_names() {
  static constexpr auto kNames = [] {
    std::array<std::string_view, kPaths.size()> names;
    std::ranges::transform(kPaths, names.begin(), &Path::name);
    return names;
  }();
  return kNames;
}

bool force_path(std::string_view name, Options& options) {
  const auto* path = std::ranges::find(kPaths, name, &Path::name);
  if (path != kPaths.end()) path->force(options);
  return path != kPaths.end();
}

}  // namespace tosac::plan
