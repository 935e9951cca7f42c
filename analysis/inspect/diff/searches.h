#pragma once

#include "analysis/inspect/diff/matching.h"
#include "analysis/inspect/diff/signatures.h"

// The two ways in which match() looks for partners.
namespace tosac::diff {

inline constexpr uint32_t kNone = UINT32_MAX;

// These hold A's, then B's.
using Sides = std::array<std::vector<Vertex>, 2>;
using Partners =
    std::array<std::vector<uint32_t>, 2>;  // Per vertex, one of the other side or kNone.

// Nothing unless the graphs are the same at this level of detail.
std::optional<Partners> find_isomorphism(const Sides& sides, Detail detail);

Partners match_best_first(const Sides& sides, const Matching& by_position);

}  // namespace tosac::diff
