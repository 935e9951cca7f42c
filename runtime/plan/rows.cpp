#include "runtime/plan/rows.h"

#include <algorithm>
#include <set>

namespace tosac::plan {
namespace {

// Outside the loops, each lane's copy of these is paid for by a single load.
constexpr size_t kMaxScalarSteps = 2;

constexpr int64_t kEveryFourthLane = 0x11111111;

// Collects the steps that mix the lane with values unknown while planning, other than by sums.
// Returns whether `value` depends on any such value.
bool find_scalar_steps(Expr value, std::set<uint32_t>& steps) {
  const ExprNode node = value.node();
  if (node.varies == Varies::Never) return node.fn != Fn::Literal;
  if (steps.contains(value.id)) return true;
  bool unknown = false;
  for (int i = 0; i < node.arg_count && steps.size() <= kMaxScalarSteps; ++i) {
    unknown |= find_scalar_steps(value.arg(i), steps);
  }
  if (unknown && node.fn != Fn::Add && node.fn != Fn::Mul) steps.insert(value.id);
  return unknown;
}

}  // namespace

std::optional<Expr> RowLoader::load(int64_t binding, const Index& word) {
  if (word.varies() == Varies::ByData) return std::nullopt;
  const Index own = word.varying_part();
  if (word.stage() == Stage::Before) {
    std::set<uint32_t> steps;
    find_scalar_steps(own.expr(builder_), steps);
    if (steps.size() > kMaxScalarSteps) return std::nullopt;
  }
  const Index shared = word - own;
  const Expr lane = builder_.lane(lanes_);
  const std::vector<Offset>& all = offsets(own);
  // Whether four offsets from `first` are a quad, whose words go to lanes in their order.
  const auto is_quad = [&](size_t first, const Index& start) {
    if (first + 4 > all.size() || !start.steps_by(4) || start.constant() % 4 != 0) return false;
    return std::ranges::all_of(std::array{0, 1, 2, 3}, [&](int i) {
      const Index distance = all[first + i].words - all[first].words;
      return distance.is_constant() && distance.constant() == i &&
             (all[first + i].lanes_mask & ~(kEveryFourthLane << i)) == 0;
    });
  };
  std::optional<Expr> row;
  for (size_t i = 0; i < all.size();) {
    const Index start = shared + all[i].words;
    const bool quad = is_quad(i, start);
    Expr loaded = builder_.make(Fn::Load, quad ? Type::Quad : Type::Int,
                                {(quad ? start / 4 : start).expr(builder_)}, binding);
    if (quad) loaded = builder_.make(Fn::Pick, Type::Int, {loaded});
    int64_t mask = 0;
    for (const size_t end = i + (quad ? 4 : 1); i < end; ++i) mask |= all[i].lanes_mask;
    row = !row ? loaded
               : builder_.make(Fn::Choose, Type::Int,
                               {equal((builder_.integer(mask) >> lane) & 1, 0), *row, loaded});
  }
  return row;
}

const std::vector<RowLoader::Offset>& RowLoader::offsets(const Index& own) {
  const auto [entry, added] = offsets_.try_emplace(own.expr(builder_).id);
  std::vector<Offset>& all = entry->second;
  for (int64_t lane = 0; added && lane < lanes_; ++lane) {
    const Index words = in_lane(own, lane);
    auto same = std::ranges::find(all, words.expr(builder_),
                                  [&](const Offset& known) { return known.words.expr(builder_); });
    if (same == all.end()) same = all.insert(same, {words});
    same->lanes_mask |= int64_t{1} << lane;
  }
  return all;
}

Index RowLoader::in_lane(const Index& index, int64_t lane) {
  return index.substitute([&](Expr atom) { return Index(in_lane(atom, lane)); });
}

Expr RowLoader::in_lane(Expr value, int64_t lane) {
  if (value.node().varies == Varies::Never) return value;
  const auto found = known_.find({value.id, lane});
  if (found != known_.end()) return found->second;
  const Expr rebuilt = rebuild(value, lane);
  known_.emplace(std::pair(value.id, lane), rebuilt);
  return rebuilt;
}

Expr RowLoader::rebuild(Expr value, int64_t lane) {
  const ExprNode node = value.node();
  if (node.fn == Fn::Variable) return builder_.integer(lane);
  std::vector<Expr> args(node.arg_count);
  for (int i = 0; i < node.arg_count; ++i) args[i] = in_lane(value.arg(i), lane);
  if (node.fn == Fn::Select) return select(args[0], args[1], args[2]);
  if (node.fn < Fn::Add || node.fn > Fn::Equal) return builder_.remake(node, args);
  const Expr result = binary(node.fn, args[0], args[1]);
  // In this form, equal sums are one node however they were reached.
  return node.fn == Fn::Add && node.type == Type::Int ? Index(result).expr(builder_) : result;
}

}  // namespace tosac::plan
