#include "analysis/inspect/diff/matching.h"

#include <algorithm>

#include "analysis/inspect/diff/searches.h"

namespace tosac::diff {
namespace {

// Per vertex of A, for Pairing::is_rewired.
std::vector<bool> find_rewired(const Sides& sides, const Partners& partners) {
  // A result of one of A's vertices. An unmatched vertex with several inputs could stand for any.
  using Source = std::pair<uint32_t, uint32_t>;
  constexpr Source kAny = {kNone, 0};
  std::array<std::vector<std::vector<Source>>, 2> sources;
  for (const int side : {0, 1}) {
    sources[side].resize(sides[side].size());
    for (size_t i = 0; i < sides[side].size(); ++i) {
      for (const auto& [vertex, slot, result] : sides[side][i].links[kUp]) {
        if (slot == Link::kParent) continue;
        const std::vector<Source>& further = sources[side][vertex];
        if (partners[side][vertex] != kNone) {
          sources[side][i].emplace_back(side == 0 ? vertex : partners[1][vertex], result);
        } else if (!further.empty()) {
          sources[side][i].push_back(further.size() == 1 ? further[0] : kAny);
        }
      }
    }
  }
  std::vector<bool> is_rewired(sides[0].size());
  for (size_t i = 0; i < is_rewired.size(); ++i) {
    if (partners[0][i] == kNone) continue;
    const std::vector<Source>& a = sources[0][i];
    std::vector<Source>& b = sources[1][partners[0][i]];
    const auto agree = [&](Source x, Source y) { return x == y || x == kAny || y == kAny; };
    if (std::ranges::equal(a, b, agree)) continue;
    std::ranges::reverse(b);
    is_rewired[i] = !sides[0][i].is_commutative || !std::ranges::equal(a, b, agree);
  }
  return is_rewired;
}

// How many differences a matching would report.
size_t cost_of(const Sides& sides, const Partners& partners) {
  size_t cost = std::ranges::count(partners[1], kNone) +
                std::ranges::count(find_rewired(sides, partners), true);
  for (size_t a = 0; const uint32_t b : partners[0]) {
    if (b == kNone || sides[0][a].labels[kExact] != sides[1][b].labels[kExact]) ++cost;
    ++a;
  }
  return cost;
}

Partners find_partners(const Sides& sides, const Matching& by_position) {
  for (const Detail detail : {kExact, kLayout}) {
    if (std::optional<Partners> partners = find_isomorphism(sides, detail)) return *partners;
  }
  // The same types in the same places may be chance: one layer gone, and another added elsewhere.
  Partners partners = match_best_first(sides, by_position);
  const std::optional<Partners> by_type = find_isomorphism(sides, kType);
  return by_type && cost_of(sides, *by_type) < cost_of(sides, partners) ? *by_type : partners;
}

Pairing no_pairs(size_t count_a, size_t count_b) {
  return {std::vector<std::optional<size_t>>(count_a), std::vector<std::optional<size_t>>(count_b),
          std::vector<bool>(count_a)};
}

// Pairs those that are left, in order.
Pairing with_the_rest(Pairing pairing) {
  for (size_t a = 0, b = 0; a < pairing.in_b.size(); ++a) {
    while (b < pairing.in_a.size() && pairing.in_a[b]) ++b;
    if (pairing.in_b[a] || b == pairing.in_a.size()) continue;
    pairing.in_b[a] = b;
    pairing.in_a[b] = a;
  }
  return pairing;
}

}  // namespace

Matching match_ports(const Outline& a, const Outline& b) {
  return {with_the_rest(no_pairs(a.inputs.size(), b.inputs.size())),
          no_pairs(a.operators.size(), b.operators.size()),
          with_the_rest(no_pairs(a.outputs.size(), b.outputs.size()))};
}

Matching match(const Outline& a, const Outline& b) {
  const Sides sides = {vertices_of(a), vertices_of(b)};
  Matching matching = match_ports(a, b);
  Partners partners = find_partners(sides, matching);

  const std::array parts = {&matching.inputs, &matching.operators, &matching.outputs};
  size_t first_a = 0;
  size_t first_b = 0;
  for (Pairing* part : parts) {
    *part = no_pairs(part->in_b.size(), part->in_a.size());
    for (size_t i = 0; i < part->in_b.size(); ++i) {
      if (partners[0][first_a + i] == kNone) continue;
      part->in_b[i] = partners[0][first_a + i] - first_b;
      part->in_a[*part->in_b[i]] = i;
    }
    if (part != &matching.operators) *part = with_the_rest(std::move(*part));
    for (size_t i = 0; i < part->in_b.size(); ++i) {
      if (!part->in_b[i]) continue;
      partners[0][first_a + i] = first_b + *part->in_b[i];
      partners[1][first_b + *part->in_b[i]] = first_a + i;
    }
    first_a += part->in_b.size();
    first_b += part->in_a.size();
  }

  const std::vector<bool> is_rewired = find_rewired(sides, partners);
  for (size_t vertex = 0; Pairing* part : parts) {
    for (auto&& each : part->is_rewired) each = is_rewired[vertex++];
  }
  Pairing& operators = matching.operators;
  for (size_t i = 0; i < a.operators.size(); ++i) {
    const std::optional<size_t> parent = a.operators[i].parent;
    if (parent && operators.in_b[i] &&
        operators.in_b[*parent] != b.operators[*operators.in_b[i]].parent) {
      operators.is_rewired[i] = true;
    }
  }
  return matching;
}

}  // namespace tosac::diff
