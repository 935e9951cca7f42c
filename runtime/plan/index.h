#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "runtime/plan/expr.h"
#include "tosa/types.h"

namespace tosac::plan {

// A coordinate or an offset, kept as a constant plus multiples of expressions. In this form a
// division can often be done while planning, so that composed coordinate maps cancel, and
// neighbouring elements are seen to share a word.
class Index {
 public:
  Index(int64_t constant = 0) : constant_(constant) {}
  explicit Index(Expr value);

  [[nodiscard]] bool is_constant() const { return terms_.empty(); }
  [[nodiscard]] int64_t constant() const { return constant_; }
  [[nodiscard]] Range range() const;
  // Whether `divisor` divides everything but the constant.
  [[nodiscard]] bool steps_by(int64_t divisor) const;
  [[nodiscard]] Varies varies() const;
  [[nodiscard]] Stage stage() const;
  [[nodiscard]] Index varying_part() const;
  // The same sum, of other things.
  [[nodiscard]] Index substitute(const std::function<Index(Expr)>& replace) const;
  [[nodiscard]] Expr expr(ExprBuilder& builder) const;

  friend Index operator+(Index a, const Index& b);
  friend Index operator-(const Index& a, const Index& b) { return a + b * -1; }
  friend Index operator*(Index a, int64_t factor);
  // These round down, and `divisor` is positive.
  friend Index operator/(const Index& a, int64_t divisor);
  friend Index operator%(const Index& a, int64_t divisor);
  friend Index clamp(const Index& value, int64_t low, int64_t high);
  friend Expr below(ExprBuilder& builder, const Index& value, int64_t limit);

 private:
  struct Term {
    Expr atom;
    int64_t factor;
  };
  struct Division;

  void add(Term term);
  void recombine();
  [[nodiscard]] Expr own_expr() const { return expr(*terms_.front().atom.builder); }
  [[nodiscard]] Division split(int64_t divisor) const;

  std::vector<Term> terms_;  // In order of stage, so that partial sums can leave the loops.
  int64_t constant_ = 0;
};

// Whether 0 <= value < size.
Expr inside(ExprBuilder& builder, const Index& value, int64_t size);

using Coord = std::vector<Index>;

Coord operator+(Coord a, const Coord& b);
Index flatten(const Coord& coord, const Shape& shape);
// The outermost coordinate takes what is left, so it passes the shape if `offset` does.
Coord unflatten(Index offset, const Shape& shape);

}  // namespace tosac::plan
