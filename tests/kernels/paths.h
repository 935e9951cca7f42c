#pragma once

#include <ranges>
#include <string_view>

#include "base/result.h"
#include "runtime/plan/options.h"

namespace tosac {

// Together these reach every kind of kernel.
inline constexpr std::string_view kPaths[] = {"",
                                              "large-tiles",
                                              "dot4,large-tiles",
                                              "integer,large-tiles",
                                              "matrix",
                                              "matrix,large-tiles",
                                              "split-sums",
                                              "descriptors,large-tiles",
                                              "gpu",
                                              "gpu,dot4,large-tiles",
                                              "gpu,float,large-tiles",
                                              "gpu,dot4,split-sums"};

// For names as --kernel-path takes them.
inline plan::Options forced(std::string_view names) {
  plan::Options options;
  for (const auto name : std::views::split(names, ',')) {
    CHECK(plan::force_path(std::string_view(name), options));
  }
  return options;
}

}  // namespace tosac
