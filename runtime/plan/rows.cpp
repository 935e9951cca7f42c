#include "runtime/plan/rows.h"

#include <algorithm>
#include <set>

namespace tosac::plan {
namespace {

// Outside the loops, each lane's copy of these is paid for by a single load.
constexpr size_t kMaxScalarSteps = 2;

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

struct Word {
  Index index;
  Expr id;
  int64_t lanes_mask = 0;
};

}  // namespace

std::optional<Expr> RowLoader::load(const Index& word, const Load& load_uniform) {
  if (word.varies() == Varies::ByData) return std::nullopt;
  if (const Expr index = word.expr(builder_); index.node().stage == Stage::Before) {
    std::set<uint32_t> steps;
    find_scalar_steps(index, steps);
    if (steps.size() > kMaxScalarSteps) return std::nullopt;
  }
  std::vector<Word> words;
  for (int64_t lane = 0; lane < lanes_; ++lane) {
    const Index index = in_lane(word, lane);
    const Expr id = index.expr(builder_);
    auto same = std::ranges::find(words, id, &Word::id);
    if (same == words.end()) same = words.insert(same, {index, id});
    same->lanes_mask |= int64_t{1} << lane;
  }
  const auto wants_quad = [&](const Index& index) {
    if (words.size() < 4 || !index.steps_by(4)) return false;
    const Index first = index / 4 * 4;
    return std::ranges::all_of(std::array{0, 1, 2, 3}, [&](int i) {
      return std::ranges::contains(words, (first + i).expr(builder_), &Word::id);
    });
  };
  std::optional<Expr> row;
  for (const auto& [index, id, lanes_mask] : words) {
    const Expr loaded = load_uniform(index, wants_quad(index));
    const Expr keeps = equal((builder_.integer(lanes_mask) >> builder_.lane(lanes_)) & 1, 0);
    row = row ? builder_.make(Fn::Choose, Type::Int, {keeps, *row, loaded}) : loaded;
  }
  return row;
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
