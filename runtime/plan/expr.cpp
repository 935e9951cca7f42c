#include "runtime/plan/expr.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/result.h"

namespace tosac::plan {
namespace {

template <typename Function>
Range corners(Range a, Range b, const Function& function) {
  const auto [low, high] = std::minmax({function(a.low, b.low), function(a.low, b.high),
                                        function(a.high, b.low), function(a.high, b.high)});
  return low < INT32_MIN || high > INT32_MAX ? Range{} : Range{low, high};
}

int64_t evaluate(Fn fn, int64_t a, int64_t b) {
  switch (fn) {
    case Fn::Add: return a + b;
    case Fn::Sub: return a - b;
    case Fn::Mul: return a * b;
    case Fn::Div: return a / b;
    case Fn::Mod: return a % b;
    case Fn::Min: return std::min(a, b);
    case Fn::Max: return std::max(a, b);
    case Fn::ShiftLeft: return a << (b & 31);
    case Fn::ShiftRight: return a >> (b & 31);
    case Fn::BitAnd: return a & b;
    case Fn::BitOr: return a | b;
    case Fn::BitXor: return a ^ b;
    default: check_failed("an integer operator");
  }
}

Range range_of(Fn fn, Range a, Range b) {
  const bool natural = a.low >= 0 && b.low >= 0;
  if (fn == Fn::Mod) return {0, b.high - 1};
  if (fn == Fn::BitAnd && (a.low >= 0 || b.low >= 0)) {
    return {0, std::min(a.low >= 0 ? a.high : INT32_MAX, b.low >= 0 ? b.high : INT32_MAX)};
  }
  if (fn == Fn::BitAnd || fn == Fn::BitOr || fn == Fn::BitXor) {
    const auto highest = static_cast<uint64_t>(std::max(a.high, b.high));
    return natural ? Range{0, static_cast<int64_t>(std::bit_ceil(highest + 1)) - 1} : Range{};
  }
  if ((fn == Fn::ShiftLeft || fn == Fn::ShiftRight) && (b.low < 0 || b.high > 31)) return {};
  if (fn == Fn::Div && (!natural || b.low == 0)) return {};
  return corners(a, b, [&](int64_t x, int64_t y) { return evaluate(fn, x, y); });
}

// The operand that an integer operator would return unchanged, if there is one.
std::optional<Expr> unchanged(Fn fn, Expr a, Expr b) {
  const Range x = a.range();
  const Range y = b.range();
  if (fn == Fn::Min || fn == Fn::Max) {
    if (x.high <= y.low) return fn == Fn::Min ? a : b;
    if (y.high <= x.low) return fn == Fn::Min ? b : a;
    return std::nullopt;
  }
  const auto k = b.literal();
  if (!k || fn == Fn::Mod) return std::nullopt;
  const bool keeps = fn == Fn::BitAnd ? x.low >= 0 && x.high <= *k &&
                                            std::has_single_bit(static_cast<uint64_t>(*k + 1))
                                      : *k == (fn == Fn::Mul || fn == Fn::Div ? 1 : 0);
  return keeps ? std::optional(a) : std::nullopt;
}

// Two clamps to literals in a row are one, as when CLAMP follows RESCALE.
std::optional<Expr> merged_bounds(Fn fn, Expr a, Expr b) {
  const auto is_bound = [](Fn kind) { return kind == Fn::Min || kind == Fn::Max; };
  if (!is_bound(fn) || !is_bound(a.fn()) || !b.literal() || !a.arg(1).literal())
    return std::nullopt;
  if (a.fn() == fn) return binary(fn, a.arg(0), b);
  if (fn == Fn::Max && a.arg(0).fn() == Fn::Max) return min(max(a.arg(0), b), a.arg(1));
  return std::nullopt;
}

Expr compare(Fn fn, Expr a, Expr b) {
  ExprBuilder& builder = *a.builder;
  if (a.type() == Type::Int) {
    const Range x = a.range();
    const Range y = b.range();
    const int64_t slack = fn == Fn::Less ? 1 : 0;
    if (x.low + slack > y.high || (fn == Fn::Equal && x.high < y.low))
      return builder.boolean(false);
    if (fn == Fn::Equal ? a == b : x.high + slack <= y.low) return builder.boolean(true);
  }
  return builder.make(fn, Type::Bool, {a, b});
}

}  // namespace

ExprNode Expr::node() const { return builder->nodes()[id]; }

Range Expr::range() const { return builder->range(id); }

std::optional<int64_t> Expr::literal() const {
  return fn() == Fn::Literal ? std::optional(node().immediate) : std::nullopt;
}

bool Expr::calls(std::string_view function) const {
  return fn() == Fn::Call && node().name == function;
}

size_t ExprBuilder::Hash::operator()(const ExprNode& node) const {
  size_t hash = static_cast<size_t>(node.fn) + node.name.size() * 64 + node.immediate * 4096;
  for (const uint32_t arg : node.args) hash = hash * 0x9E3779B97F4A7C15 + arg;
  return hash;
}

Expr ExprBuilder::intern(ExprNode node, std::span<const Expr> args, Range range) {
  for (const Expr arg : args) {
    const ExprNode& operand = nodes_[arg.id];
    node.args.at(node.arg_count++) = arg.id;
    node.stage = std::max(node.stage, operand.stage);
    node.varies = std::max(node.varies, operand.varies);
  }
  const bool loads = node.fn == Fn::Load || node.fn == Fn::Choose;
  if (node.fn == Fn::Pick || (loads && node.varies == Varies::ByLane)) node.varies = Varies::ByData;
  const auto [entry, added] = ids_.emplace(node, nodes_.size());
  if (added) {
    nodes_.push_back(node);
    ranges_.push_back(range);
  }
  return {this, entry->second};
}

Expr ExprBuilder::integer(int64_t value) {
  const int64_t wrapped = static_cast<int32_t>(value);
  return intern({.fn = Fn::Literal, .type = Type::Int, .immediate = wrapped}, {},
                {wrapped, wrapped});
}

Expr ExprBuilder::boolean(bool value) { return make(Fn::Literal, Type::Bool, {}, value ? 1 : 0); }

Expr ExprBuilder::real(float value) {
  return call("intBitsToFloat", Type::Float, {integer(std::bit_cast<int32_t>(value))});
}

Expr ExprBuilder::variable(std::string_view name, Range range, Stage stage) {
  if (range.low == range.high) return integer(range.low);
  return intern({.fn = Fn::Variable, .type = Type::Int, .name = name, .stage = stage}, {}, range);
}

Expr ExprBuilder::lane(int64_t count) {
  if (count == 1) return integer(0);
  return intern({.fn = Fn::Variable, .type = Type::Int, .name = "lane", .varies = Varies::ByLane},
                {}, {0, count - 1});
}

Expr ExprBuilder::remake(const ExprNode& original, std::span<const Expr> args) {
  return intern({.fn = original.fn,
                 .type = original.type,
                 .immediate = original.immediate,
                 .name = original.name},
                args, {});
}

Expr ExprBuilder::call(std::string_view function, Type type, std::initializer_list<Expr> args) {
  return intern({.fn = Fn::Call, .type = type, .name = function}, args, {});
}

Expr ExprBuilder::make(Fn fn, Type type, std::initializer_list<Expr> args, int64_t immediate) {
  return intern({.fn = fn, .type = type, .immediate = immediate}, args, {});
}

Expr ExprBuilder::bounded(Expr value, Range range) {
  Range& known = ranges_[value.id];
  known = {std::max(known.low, range.low), std::min(known.high, range.high)};
  return known.low == known.high ? integer(known.low) : value;
}

Expr ExprBuilder::counter(Stage stage, int64_t trips) {
  int64_t& known = trips_[stage == Stage::Step ? 1 : 0];
  CHECK(known == 1 || known == trips);
  known = trips;
  return variable(stage == Stage::Step ? "inner" : "outer", {0, trips - 1}, stage);
}

Expr ExprBuilder::accumulator(Expr initial) {
  CHECK(initial.node().stage == Stage::Before);
  const Expr current = intern({.fn = Fn::State,
                               .type = initial.type(),
                               .immediate = std::ssize(accumulators_),
                               .stage = Stage::Step,
                               .varies = Varies::ByData},
                              {}, {});
  accumulators_.push_back({initial, current, current});
  return current;
}

Expr ExprBuilder::accumulate(Expr current, Expr next) {
  ExprNode node = current.node();
  CHECK(node.fn == Fn::State && next.type() == node.type && next.node().stage <= Stage::Step);
  accumulators_[node.immediate].next = next;
  node.stage = Stage::After;
  return intern(node, {}, {});
}

Expr binary(Fn fn, Expr a, Rhs rhs) {
  ExprBuilder& builder = *a.builder;
  Expr b = rhs.in(a.builder);
  CHECK(a.type() == b.type());
  if (fn == Fn::Less || fn == Fn::LessEqual || fn == Fn::Equal) return compare(fn, a, b);
  if (a.type() != Type::Int) return builder.make(fn, a.type(), {a, b});
  if (a.literal() && b.literal()) return builder.integer(evaluate(fn, *a.literal(), *b.literal()));
  if (a.literal() && (fn == Fn::Add || fn == Fn::Mul)) std::swap(a, b);
  if (const auto same = unchanged(fn, a, b)) return *same;
  // The new bound is the tighter, or else it would have changed nothing.
  if (const auto merged = merged_bounds(fn, a, b)) return *merged;
  return builder.bounded(builder.make(fn, Type::Int, {a, b}), range_of(fn, a.range(), b.range()));
}

Expr both(Expr a, Expr b) {
  if (a.literal()) return *a.literal() != 0 ? b : a;
  if (b.literal() || a == b) return b.literal() == 0 ? b : a;
  return a.builder->make(Fn::And, Type::Bool, {a, b});
}

Expr negation(Expr condition) {
  if (condition.literal()) return condition.builder->boolean(condition.literal() == 0);
  if (condition.fn() == Fn::Not) return condition.arg(0);
  return condition.builder->make(Fn::Not, Type::Bool, {condition});
}

Expr select(Expr condition, Rhs if_true, Rhs if_false) {
  ExprBuilder& builder = *condition.builder;
  const Expr a = if_true.in(&builder);
  const Expr b = if_false.in(&builder);
  CHECK(condition.type() == Type::Bool && a.type() == b.type());
  if (condition.literal() || a == b) return condition.literal() == 0 ? b : a;
  const Range range = {std::min(a.range().low, b.range().low),
                       std::max(a.range().high, b.range().high)};
  return builder.bounded(builder.make(Fn::Select, a.type(), {condition, a, b}), range);
}

Expr field(Expr word, Rhs offset_bits, int width_bits) {
  ExprBuilder& builder = *word.builder;
  const Expr offset = offset_bits.in(&builder);
  const int64_t half = int64_t{1} << (width_bits - 1);
  if (offset.literal() == 0 && word.range().low >= -half && word.range().high < half) return word;
  if (word.literal() && offset.literal()) {
    return builder.integer((((*word.literal() >> *offset.literal()) + half) & (2 * half - 1)) -
                           half);
  }
  const Expr bits = builder.make(Fn::Field, Type::Int, {word, offset, builder.integer(width_bits)});
  return builder.bounded(bits, {-half, half - 1});
}

}  // namespace tosac::plan
