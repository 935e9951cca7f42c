#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ethosu/simulator/program.h"

// What the families' lists of modes have in common.
namespace tosac::ethosu {

struct Modes {
  std::vector<std::string> names;

  template <typename... Args>
  void add(fmt::format_string<const Args&...> format, const Args&... args) {
    names.push_back(fmt::vformat(format.get(), fmt::make_format_args(args...)));
  }
};

inline int bits_of(const FeatureMap& map) { return 8 * map.type.bytes; }

inline std::string_view rounding_name(u85::Rounding rounding) {
  constexpr std::string_view kNames[] = {"double",    "natural",    "asymmetric double",
                                         "symmetric", "truncating", "downward"};
  return kNames[std::to_underlying(rounding)];
}

inline std::string_view accumulator_name(const Kernel& k) {
  constexpr std::string_view kNames[] = {"int32", "int40", "float16", "int48"};
  return kNames[std::to_underlying(k.accumulator)];
}

// Fetching and storing are the same for every operation.
void add_map(Modes& modes, std::string_view role, const FeatureMap& map);

void add_u55_kernel(Modes& modes, const Kernel& k);
void add_u85_kernel(Modes& modes, const Kernel& k, const Accelerator& accelerator);

}  // namespace tosac::ethosu
