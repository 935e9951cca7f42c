#include "runtime/plan/index.h"

#include <gtest/gtest.h>

#include <random>

#include "base/sizes.h"

namespace tosac::plan {
namespace {

// Evaluates as a shader would, with every variable set to `x`, and checks the bounds on the way.
int64_t evaluate(Expr expr, int64_t x) {
  if (expr.fn() == Fn::Variable) return x;
  if (const auto literal = expr.literal()) return *literal;
  const int64_t a = evaluate(expr.arg(0), x);
  const int64_t b = evaluate(expr.arg(1), x);
  EXPECT_TRUE(a >= 0 || (expr.fn() != Fn::Div && expr.fn() != Fn::Mod));
  const int64_t result = *binary(expr.fn(), expr.builder->integer(a), b).literal();
  EXPECT_TRUE(result >= expr.range().low && result <= expr.range().high);
  return result;
}

TEST(Index, FlatteningUndoesUnflattening) {
  ExprBuilder b;
  const Index offset = Index(b.variable("x", {0, 52})) * 4 + 3;
  EXPECT_EQ(flatten(unflatten(offset, {2, 1, 5, 7, 3}), {2, 1, 5, 7, 3}).expr(b), offset.expr(b));
}

TEST(Expr, TwoClampsAreOne) {
  ExprBuilder b;
  const Expr x = b.variable("x", {-999, 999});
  EXPECT_EQ(clamp(clamp(x, -128, 127), -3, 90), clamp(x, -3, 90));
  EXPECT_EQ(clamp(clamp(x, -3, 90), -128, 50), clamp(x, -3, 50));
  EXPECT_EQ(clamp(clamp(x, -3, 90), 100, 120).literal(), 100);
}

TEST(Index, LanesShareADivisionThatTheyCannotChange) {
  ExprBuilder b;
  const Index team(b.variable("x", {0, 52}));
  const Index lane(b.lane(8));
  EXPECT_EQ(((team * 8 + lane) / 24).expr(b), (team / 3).expr(b));
  EXPECT_EQ(((team * 8 + lane) % 24).expr(b), (team % 3 * 8 + lane).expr(b));
  EXPECT_EQ(((team * 8 + lane + 1) / 24).varies(), Varies::ByLane);
}

TEST(Index, NeighboursShareTheirWordAndTheirRow) {
  ExprBuilder b;
  const Index first = Index(b.variable("x", {0, 99})) * 4;
  EXPECT_EQ(((first + 3) / 4).expr(b), (first / 4).expr(b));
  EXPECT_EQ(((first + 3) / 12).expr(b), (first / 12).expr(b));
  EXPECT_EQ(below(b, first + 3, 40), below(b, first, 40));
}

TEST(Index, RandomArithmeticKeepsItsValue) {
  std::mt19937 random(1);
  const auto pick = [&](int low, int high) {
    return low + static_cast<int>(random() % (high - low + 1));
  };
  for (int round = 0; round < 2000; ++round) {
    ExprBuilder b;
    const int x = pick(0, 200);
    const Index variable(b.variable("x", {x - pick(1, 50), x + pick(0, 50)}));
    std::vector<std::pair<Index, int64_t>> known = {{variable, x}};
    for (int step = 0; step < 6; ++step) {
      const auto [a, value] = known.back();
      const auto [other, other_value] = known[random() % known.size()];
      const int k = pick(1, 12);
      const int sign = pick(-4, 4);
      switch (pick(0, 4)) {
        case 0: known.emplace_back(a * sign + k, value * sign + k); break;
        case 1: known.emplace_back(a * k + other, value * k + other_value); break;
        case 2: known.emplace_back(a / k, floor_div(value, k)); break;
        case 3: known.emplace_back(a % k, value - floor_div(value, k) * k); break;
        default: known.emplace_back(clamp(a, -k, 9 * k), std::clamp<int64_t>(value, -k, 9 * k));
      }
      ASSERT_EQ(evaluate(known.back().first.expr(b), x), known.back().second) << round;
    }
  }
}

}  // namespace
}  // namespace tosac::plan
