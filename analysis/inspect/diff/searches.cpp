#include "analysis/inspect/diff/searches.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <queue>
#include <utility>

namespace tosac::diff {
namespace {

constexpr Direction kDirections[] = {kUp, kDown};

// A vertex, and the way to it from a matched one.
struct Reached {
  uint32_t vertex = 0;
  uint64_t way = 0;
  int steps = 0;
};

// Some vertices of A, and some of B.
using Group = std::array<std::vector<Reached>, 2>;

// Visits the parts of `group` that share a key and have members on both sides.
template <typename Key, typename Visit>
void split(const Group& group, const Key& key, const Visit& visit) {
  if (group[0].empty() || group[1].empty()) return;
  std::vector<std::tuple<uint64_t, int, size_t>> keyed;
  keyed.reserve(group[0].size() + group[1].size());
  for (const int side : {0, 1}) {
    for (size_t i = 0; i < group[side].size(); ++i)
      keyed.emplace_back(key(side, group[side][i]), side, i);
  }
  std::ranges::sort(keyed);
  Group part;
  for (size_t i = 0; i < keyed.size(); ++i) {
    const auto [value, side, index] = keyed[i];
    part[side].push_back(group[side][index]);
    if (i + 1 < keyed.size() && std::get<0>(keyed[i + 1]) == value) continue;
    if (!part[0].empty() && !part[1].empty()) visit(part);
    for (std::vector<Reached>& members : part) members.clear();
  }
}

bool is_one_each(const Group& group) { return group[0].size() == 1 && group[1].size() == 1; }

uint64_t both_ways(const Vertex& vertex, ContextName context) {
  return mix(vertex.contexts[kUp][context], vertex.contexts[kDown][context]);
}

// The matches so far, and what they say of further ones.
class State {
 public:
  // In these units, a difference of a few signs only breaks a tie.
  static constexpr int kPoint = 16;

  struct Evidence {
    int score = 0;
    bool is_supported = false;  // The nearest matched vertices above or below correspond.
    bool is_contradicted = false;
  };

  explicit State(const Sides& sides)
      : sides_(sides),
        partners_{std::vector(sides[0].size(), kNone), std::vector(sides[1].size(), kNone)} {}

  [[nodiscard]] const Vertex& at(int side, uint32_t vertex) const { return sides_[side][vertex]; }
  [[nodiscard]] const Partners& partners() const { return partners_; }
  [[nodiscard]] bool is_free(int side, uint32_t vertex) const {
    return partners_[side][vertex] == kNone;
  }

  void join(uint32_t a, uint32_t b) {
    partners_[0][a] = b;
    partners_[1][b] = a;
  }

  [[nodiscard]] Group everything() const {
    Group group;
    for (const int side : {0, 1}) {
      group[side].resize(sides_[side].size());
      for (uint32_t i = 0; i < sides_[side].size(); ++i) group[side][i].vertex = i;
    }
    return group;
  }

  // The free neighbours of a pair.
  [[nodiscard]] Group beside(std::array<uint32_t, 2> pair, Direction direction) const {
    Group group;
    for (const int side : {0, 1}) {
      for (const auto& [vertex, slot, result] : at(side, pair[side]).links[direction]) {
        if (is_free(side, vertex)) group[side].push_back({vertex, mix(slot, result), 1});
      }
    }
    return group;
  }

  [[nodiscard]] Evidence weigh(uint32_t a, uint32_t b) const {
    Evidence evidence = {likeness(at(0, a), at(1, b))};
    for (const Direction direction : kDirections) {
      const Anchors of_a = anchors(0, a, direction);
      const Anchors of_b = anchors(1, b, direction);
      int support = 0;
      for (const Reached& x : of_a.found()) {
        int best = 0;
        for (const Reached& y : of_b.found()) {
          if (partners_[0][x.vertex] != y.vertex) continue;
          best = std::max(best,
                          std::max(2, 20 - 4 * (x.steps + y.steps - 2)) + (x.way == y.way ? 1 : 0));
        }
        support += best;
      }
      evidence.score += kPoint * std::min(support, 44);
      // What lies between a pair and its anchors on one side only will have no partner.
      if (support > 0 && of_a.is_complete && of_b.is_complete)
        evidence.score -= 3 * kPoint * std::min(std::abs(of_a.passed - of_b.passed), 6);
      evidence.is_supported |= support > 0;
      if (support == 0 && of_a.is_decisive() && of_b.is_decisive()) {
        evidence.score -= 12 * kPoint;
        evidence.is_contradicted = true;
      }
    }
    return evidence;
  }

 private:
  static constexpr size_t kMaxVisited = 24;

  // The first matched vertices on the ways from a free one.
  struct Anchors {
    std::array<Reached, kMaxVisited> list;
    size_t count = 0;
    int passed = 0;  // Free vertices on those ways, but for glue.
    bool is_complete = true;

    [[nodiscard]] std::span<const Reached> found() const { return {list.data(), count}; }
    [[nodiscard]] bool is_decisive() const { return is_complete && count > 0; }
  };

  static int likeness(const Vertex& a, const Vertex& b) {
    int points = 0;
    for (const Detail detail : {kExact, kLayout, kShape})
      points += a.labels[detail] == b.labels[detail] ? 8 : 0;
    if (a.has_fingerprint && a.labels[kExact] == b.labels[kExact]) points += 30;
    int unlike_signs = 0;
    for (const Direction direction : kDirections) {
      for (size_t c = 0; c < kContexts; ++c)
        points += a.contexts[direction][c] == b.contexts[direction][c] ? 1 : 0;
      unlike_signs += std::popcount(a.signs[direction] ^ b.signs[direction]);
    }
    return kPoint * points - unlike_signs;
  }

  [[nodiscard]] Anchors anchors(int side, uint32_t start, Direction direction) const {
    Anchors anchors;
    std::array<Reached, kMaxVisited> seen = {Reached{start}};
    size_t count = 1;
    for (size_t next = 0; next < count; ++next) {
      const Reached from = seen[next];
      if (!is_free(side, from.vertex)) {
        anchors.list[anchors.count++] = from;
        continue;
      }
      anchors.passed += at(side, from.vertex).is_glue ? 0 : 1;
      for (const auto& [vertex, slot, result] : at(side, from.vertex).links[direction]) {
        if (count == kMaxVisited) {
          anchors.is_complete = false;
          break;
        }
        if (std::ranges::contains(seen.data(), seen.data() + count, vertex, &Reached::vertex))
          continue;
        seen[count++] = {vertex, next == 0 ? mix(slot, result) : from.way, from.steps + 1};
      }
    }
    return anchors;
  }

  const Sides& sides_;
  Partners partners_;
};

// For graphs with the same colours. Where a symmetry leaves a choice, all that follows from it is
// settled before the next.
class IsomorphismSearch {
 public:
  IsomorphismSearch(const Sides& sides, const std::array<std::vector<uint64_t>, 2>& colours)
      : state_(sides), colours_(colours) {}

  Partners run() && {
    settle(state_.everything());
    while (!unexplored_.empty() || !choices_.empty()) {
      if (unexplored_.empty()) {
        choose();
        continue;
      }
      const std::array<uint32_t, 2> pair = unexplored_.back();
      unexplored_.pop_back();
      for (const Direction direction : kDirections) settle(state_.beside(pair, direction));
    }
    return state_.partners();
  }

 private:
  void join(uint32_t a, uint32_t b) {
    if (!state_.is_free(0, a) || !state_.is_free(1, b)) return;
    state_.join(a, b);
    unexplored_.push_back({a, b});
  }

  void settle(const Group& group) {
    const auto colour = [&](int side, const Reached& each) {
      return mix(colours_[side][each.vertex], each.way);
    };
    split(group, colour, [&](const Group& alike) {
      if (is_one_each(alike)) return join(alike[0][0].vertex, alike[1][0].vertex);
      choices_.push_back(alike);
      // Those with equal values choose first.
      for (const ContextName context : {kExactNear, kExactAll}) {
        const auto values = [&](int side, const Reached& each) {
          return both_ways(state_.at(side, each.vertex), context);
        };
        split(alike, values, [&](const Group& equal) {
          if (equal[0].size() < alike[0].size()) choices_.push_back(equal);
        });
      }
    });
  }

  void choose() {
    constexpr size_t kMaxTried = 32;
    auto& [of_a, of_b] = choices_.back();
    while (!of_a.empty() && !state_.is_free(0, of_a.back().vertex)) of_a.pop_back();
    std::pair<int, uint32_t> best = {INT32_MIN, kNone};
    size_t tried = 0;
    for (size_t i = of_b.size(); !of_a.empty() && i-- > 0 && tried < kMaxTried;) {
      if (state_.is_free(1, of_b[i].vertex)) {
        best = std::max(best,
                        {state_.weigh(of_a.back().vertex, of_b[i].vertex).score, of_b[i].vertex});
        ++tried;
      } else {
        of_b.erase(of_b.begin() + i);
      }
    }
    if (best.second == kNone) return choices_.pop_back();
    join(of_a.back().vertex, best.second);
  }

  State state_;
  const std::array<std::vector<uint64_t>, 2>& colours_;
  std::vector<std::array<uint32_t, 2>> unexplored_;
  std::vector<Group> choices_;
};

// For any graphs. It starts from vertices whose surroundings occur once in each, and always takes
// the best candidate anywhere, so that a doubtful one waits for what the others show.
class BestFirstSearch {
 public:
  explicit BestFirstSearch(const Sides& sides) : state_(sides) {}

  Partners run(const Matching& by_position) && {
    // Another round finds those whose candidates were taken by others.
    constexpr int kMaxRounds = 8;
    offer_landmarks();
    offer_ports(by_position);
    drain();
    for (int round = 0; round < kMaxRounds; ++round) {
      for (uint32_t a = 0; const uint32_t b : state_.partners()[0]) {
        if (b != kNone) explore({a, b});
        ++a;
      }
      if (!drain()) break;
    }
    return state_.partners();
  }

 private:
  struct Candidate {
    int score = 0;
    size_t age = 0;  // Of equals, the newest goes first, which keeps a choice consistent.
    uint32_t a = 0;
    uint32_t b = 0;
    bool is_landmark = false;

    auto operator<=>(const Candidate&) const = default;
  };

  [[nodiscard]] std::optional<int> score_of(uint32_t a, uint32_t b, bool is_landmark) const {
    const Vertex& x = state_.at(0, a);
    const Vertex& y = state_.at(1, b);
    if (!state_.is_free(0, a) || !state_.is_free(1, b) || x.labels[kType] != y.labels[kType] ||
        x.nesting != y.nesting) {
      return std::nullopt;
    }
    const State::Evidence evidence = state_.weigh(a, b);
    const bool has_moved = x.has_fingerprint && x.labels[kExact] == y.labels[kExact];
    if (evidence.is_supported || (is_landmark && (has_moved || !evidence.is_contradicted)))
      return evidence.score;
    return std::nullopt;
  }

  void offer(uint32_t a, uint32_t b, bool is_landmark = false) {
    if (const std::optional<int> score = score_of(a, b, is_landmark))
      queue_.push({*score, ++offers_, a, b, is_landmark});
  }

  void offer_landmarks() {
    const Group all = state_.everything();
    std::vector<std::pair<uint32_t, uint32_t>> pairs;
    const auto collect = [&](const auto& key) {
      split(
          all, [&](int side, const Reached& each) { return key(state_.at(side, each.vertex)); },
          [&](const Group& part) {
            if (is_one_each(part)) pairs.emplace_back(part[0][0].vertex, part[1][0].vertex);
          });
    };
    collect([](const Vertex& vertex) { return vertex.labels[kExact]; });
    std::erase_if(pairs,
                  [&](const auto& pair) { return !state_.at(0, pair.first).has_fingerprint; });
    for (const ContextName context : {kExactNear, kLayoutFar, kSkeletonNear})
      collect([&](const Vertex& vertex) { return both_ways(vertex, context); });
    std::ranges::sort(pairs);
    pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
    for (const auto& [a, b] : pairs) offer(a, b, true);
  }

  void offer_ports(const Matching& ports) {
    for (uint32_t i = 0; i < ports.inputs.in_b.size() && ports.inputs.in_b[i]; ++i)
      offer(i, i, true);
    const size_t first_a = state_.partners()[0].size() - ports.outputs.in_b.size();
    const size_t first_b = state_.partners()[1].size() - ports.outputs.in_a.size();
    for (size_t i = 0; i < ports.outputs.in_b.size() && ports.outputs.in_b[i]; ++i)
      offer(first_a + i, first_b + i, true);
  }

  // Returns whether it matched any.
  bool drain() {
    bool has_matched = false;
    while (!queue_.empty()) {
      Candidate best = queue_.top();
      queue_.pop();
      const std::optional<int> score = score_of(best.a, best.b, best.is_landmark);
      if (!score) continue;
      if (*score < std::exchange(best.score, *score)) {
        queue_.push(best);
        continue;
      }
      state_.join(best.a, best.b);
      explore({best.a, best.b});
      has_matched = true;
    }
    return has_matched;
  }

  void explore(std::array<uint32_t, 2> pair) {
    constexpr size_t kMaxPairs = 256;
    for (const Direction direction : kDirections) {
      Group group = state_.beside(pair, direction);
      if (group[0].empty() || group[1].empty()) continue;
      if (state_.at(0, pair[0]).contexts[direction][kLayoutFar] !=
          state_.at(1, pair[1]).contexts[direction][kLayoutFar]) {
        for (const int side : {0, 1}) look_further(side, group[side], direction);
      }
      if (group[0].size() * group[1].size() > kMaxPairs) {
        offer_many(std::move(group), direction);
        continue;
      }
      for (const Reached& a : group[0]) {
        for (const Reached& b : group[1]) offer(a.vertex, b.vertex);
      }
    }
  }

  // The neighbours may have been inserted, so it adds what lies beyond them.
  void look_further(int side, std::vector<Reached>& found, Direction direction) const {
    const size_t most = 6 + 3 * found.size();
    for (size_t i = 0; i < found.size(); ++i) {
      const Reached from = found[i];
      size_t tried = 0;
      for (const Link& link : state_.at(side, from.vertex).links[direction]) {
        if (found.size() == most || ++tried > 16) break;
        if (state_.is_free(side, link.vertex))
          found.push_back({link.vertex, from.way, from.steps + 1});
      }
    }
    std::ranges::stable_sort(found, {}, &Reached::vertex);
    found.erase(std::ranges::unique(found, {}, &Reached::vertex).begin(), found.end());
  }

  // Too many to try every pair: each gets one candidate, from the finest class that has one.
  void offer_many(Group group, Direction direction) {
    const auto offer_by = [&](const auto& key) {
      std::array<std::vector<uint32_t>, 2> offered;
      split(
          group, [&](int side, const Reached& each) { return key(state_.at(side, each.vertex)); },
          [&](Group part) {
            for (std::vector<Reached>& members : part)
              std::ranges::stable_sort(members, {}, &Reached::way);
            for (size_t i = 0; i < std::min(part[0].size(), part[1].size()); ++i) {
              offer(part[0][i].vertex, part[1][i].vertex);
              for (const int side : {0, 1}) offered[side].push_back(part[side][i].vertex);
            }
          });
      for (const int side : {0, 1}) {
        std::ranges::sort(offered[side]);
        std::erase_if(group[side], [&](const Reached& each) {
          return std::ranges::binary_search(offered[side], each.vertex);
        });
      }
    };
    for (const ContextName context :
         {kExactAll, kExactNear, kLayoutAll, kSkeletonAll, kLayoutNear, kSkeletonNear}) {
      offer_by([&](const Vertex& vertex) { return vertex.contexts[direction][context]; });
    }
    for (const Detail detail : {kExact, kShape, kType})
      offer_by([&](const Vertex& vertex) { return vertex.labels[detail]; });
  }

  State state_;
  std::priority_queue<Candidate> queue_;
  size_t offers_ = 0;
};

}  // namespace

std::optional<Partners> find_isomorphism(const Sides& sides, Detail detail) {
  if (sides[0].size() != sides[1].size()) return std::nullopt;
  const std::array colours = {colours_of(sides[0], detail), colours_of(sides[1], detail)};
  const auto sum = [](const std::vector<uint64_t>& each) {
    return std::accumulate(each.begin(), each.end(), uint64_t{0});
  };
  if (sum(colours[0]) != sum(colours[1])) return std::nullopt;
  return IsomorphismSearch(sides, colours).run();
}

Partners match_best_first(const Sides& sides, const Matching& by_position) {
  return BestFirstSearch(sides).run(by_position);
}

}  // namespace tosac::diff
