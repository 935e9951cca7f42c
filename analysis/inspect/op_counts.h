#pragma once

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/text.h"

namespace tosac::inspect {

using OpCounts = std::map<std::string, int64_t>;

// "3 CONV2D, 1 ADD": the most frequent first, and printable.
template <typename Counts>
std::string counts_text(const Counts& counts, size_t most = SIZE_MAX) {
  std::vector<std::pair<std::string_view, int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& each) { return each.second; });
  if (sorted.size() - 1 > most) sorted.resize(std::min(sorted.size(), most));
  std::vector<std::string> parts;
  parts.reserve(sorted.size());
  for (const auto& [name, count] : sorted)
    parts.push_back(fmt::format("{} {}", count, excerpt(name)));
  if (counts.size() > parts.size())
    parts.back() += fmt::format(" and {} more kinds", counts.size() - most);
  return parts.empty() ? "none" : fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace tosac::inspect
