#include "runtime/plan/index.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/sizes.h"

namespace tosac::plan {

// value = whole * divisor + rest * scale + fine, where rest >= 0, 0 <= fine < scale, and scale
// divides the divisor.
struct Index::Division {
  Index whole;
  Index rest;
  int64_t scale = 1;
  Index fine;
};

Index::Index(Expr value) {
  const bool exact = !wraps(value.range());
  if (const auto literal = value.literal()) {
    constant_ = *literal;
  } else if (exact && value.fn() == Fn::Add && !wraps(value.arg(0).range()) &&
             !wraps(value.arg(1).range())) {
    *this = Index(value.arg(0)) + Index(value.arg(1));
  } else if (exact && value.fn() == Fn::Mul && value.arg(1).literal()) {
    *this = Index(value.arg(0)) * *value.arg(1).literal();
  } else {
    terms_.push_back({value, 1});
  }
}

Range Index::range() const {
  Range sum = {constant_, constant_};
  for (const auto& [atom, factor] : terms_) {
    sum.low += factor * (factor > 0 ? atom.range().low : atom.range().high);
    sum.high += factor * (factor > 0 ? atom.range().high : atom.range().low);
  }
  return sum;
}

bool Index::steps_by(int64_t divisor) const {
  return std::ranges::all_of(terms_, [&](const Term& term) { return term.factor % divisor == 0; });
}

Expr Index::expr(ExprBuilder& builder) const {
  Expr sum = builder.integer(0);
  for (const auto& [atom, factor] : terms_) sum = sum + atom * factor;
  return sum + constant_;
}

void Index::add(Term term) {
  const auto key = [](const Term& t) { return std::pair(t.atom.node().stage, t.atom.id); };
  const auto place = std::ranges::lower_bound(terms_, key(term), {}, key);
  if (place == terms_.end() || place->atom != term.atom) {
    terms_.insert(place, term);
  } else if (place->factor += term.factor; place->factor == 0) {
    terms_.erase(place);
  }
}

// (x / n) * n + x % n is x.
void Index::recombine() {
  for (const Term remainder : terms_) {
    if (remainder.atom.fn() != Fn::Mod) continue;
    const Expr dividend = remainder.atom.arg(0);
    const int64_t divisor = *remainder.atom.arg(1).literal();
    const auto quotient = std::ranges::find_if(terms_, [&](const Term& term) {
      return term.atom.fn() == Fn::Div && term.atom.node().args == remainder.atom.node().args &&
             term.factor == remainder.factor * divisor;
    });
    if (quotient == terms_.end()) continue;
    terms_.erase(quotient);
    add({remainder.atom, -remainder.factor});
    *this = *this + Index(dividend) * remainder.factor;
    return;
  }
}

Index operator+(Index a, const Index& b) {
  a.constant_ += b.constant_;
  for (const Index::Term& term : b.terms_) a.add(term);
  if (!b.terms_.empty()) a.recombine();
  return a;
}

Index operator*(Index a, int64_t factor) {
  if (factor == 0) return 0;
  a.constant_ *= factor;
  for (Index::Term& term : a.terms_) term.factor *= factor;
  return a;
}

Index::Division Index::split(int64_t divisor) const {
  Division parts{.rest = constant_};
  for (const auto& [atom, factor] : terms_) {
    if (factor % divisor == 0) {
      parts.whole.terms_.push_back({atom, factor / divisor});
    } else {
      parts.rest.terms_.push_back({atom, factor});
    }
  }
  const int64_t carried = floor_div(parts.rest.range().low, divisor);
  parts.whole.constant_ = carried;
  parts.rest.constant_ -= carried * divisor;

  // In (4 * x + y) / 12, a y from 0 to 3 cannot matter. Taking it out lets neighbours share the
  // division, and shows that the lanes of a team do.
  for (parts.scale = divisor;;) {
    Index coarse;
    parts.fine = parts.rest.constant_;
    int64_t largest = 0;
    for (const auto& [atom, factor] : parts.rest.terms_) {
      if (factor % parts.scale == 0) {
        coarse.terms_.push_back({atom, factor / parts.scale});
      } else {
        parts.fine.terms_.push_back({atom, factor});
        largest = std::max(largest, std::abs(factor));
      }
    }
    const Range range = parts.fine.range();
    coarse.constant_ = floor_div(range.low, parts.scale);
    if (floor_div(range.high, parts.scale) == coarse.constant_) {
      parts.fine.constant_ -= coarse.constant_ * parts.scale;
      parts.rest = std::move(coarse);
      return parts;
    }
    parts.scale = std::gcd(parts.scale, largest);
  }
}

Index operator/(const Index& a, int64_t divisor) {
  const auto [whole, rest, scale, fine] = a.split(divisor);
  if (rest.range().high < divisor / scale) return whole;
  return whole + Index(rest.own_expr() / (divisor / scale));
}

Index operator%(const Index& a, int64_t divisor) {
  const auto [whole, rest, scale, fine] = a.split(divisor);
  if (rest.range().high < divisor / scale) return rest * scale + fine;
  return Index(binary(Fn::Mod, rest.own_expr(), divisor / scale)) * scale + fine;
}

Index clamp(const Index& value, int64_t low, int64_t high) {
  const Range range = value.range();
  if (range.low >= low && range.high <= high) return value;
  if (range.high <= low || range.low >= high) return std::clamp(range.low, low, high);
  return Index(clamp(value.own_expr(), low, high));
}

Expr below(ExprBuilder& builder, const Index& value, int64_t limit) {
  const Range range = value.range();
  if (range.high < limit || range.low >= limit) return builder.boolean(range.high < limit);
  // In lowest terms, so that neighbours share the comparison.
  int64_t scale = 0;
  for (const Index::Term& term : value.terms_) scale = std::gcd(scale, term.factor);
  return less(((value - value.constant_) / scale).expr(builder),
              -floor_div(value.constant_ - limit, scale));
}

Index Index::substitute(const std::function<Index(Expr)>& replace) const {
  Index sum = constant_;
  for (const auto& [atom, factor] : terms_) sum = sum + replace(atom) * factor;
  return sum;
}

Stage Index::stage() const {
  return terms_.empty() ? Stage::Before : terms_.back().atom.node().stage;
}

Index Index::varying_part() const {
  Index part;
  std::ranges::copy_if(terms_, std::back_inserter(part.terms_),
                       [](const Term& term) { return term.atom.node().varies != Varies::Never; });
  return part;
}

Varies Index::varies() const {
  Varies most = Varies::Never;
  for (const Term& term : terms_) most = std::max(most, term.atom.node().varies);
  return most;
}

Expr inside(ExprBuilder& builder, const Index& value, int64_t size) {
  return both(negation(below(builder, value, 0)), below(builder, value, size));
}

Coord operator+(Coord a, const Coord& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] = a[i] + b[i];
  return a;
}

Index flatten(const Coord& coord, const Shape& shape) {
  Index offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) offset = offset * shape[axis] + coord[axis];
  return offset;
}

Coord unflatten(Index offset, const Shape& shape) {
  Coord coord(shape.size());
  const auto outermost = std::ranges::find_if(shape, [](int64_t size) { return size != 1; });
  if (outermost == shape.end()) return coord;
  const auto first = static_cast<size_t>(outermost - shape.begin());
  for (size_t axis = shape.size() - 1; axis > first; --axis) {
    coord[axis] = offset % shape[axis];
    offset = offset / shape[axis];
  }
  coord[first] = offset;
  return coord;
}

}  // namespace tosac::plan
