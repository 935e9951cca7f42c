#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tosac::plan {

enum class Type : uint8_t { Bool, Int, Float, Wide, Quad };  // Wide is 64 bits; Quad is 4 words.

// The earliest place in the skeleton at which an expression has its value.
enum class Stage : uint8_t { Before, Enter, Step, After };

// How a value differs between the lanes of a team.
enum class Varies : uint8_t {
  Never,
  ByLane,  // It follows from the lane's number and from values that never do.
  ByData,
};

enum class Fn : uint8_t {
  Literal,   // `immediate`
  Variable,  // `name`, which the skeleton defines
  State,     // Accumulator `immediate`, in or after the loops
  Call,      // `name`, a function of GLSL or of the files in glsl/
  Load,      // Binding `immediate`, at a word or a quad
  Component,
  Pick,   // The word of a quad that the low bits of the lane name.
  Field,  // Bits of a word, sign-extended: word, offset, width
  Add,
  Sub,
  Mul,
  Div,  // Of floats, or of non-negative integers
  Mod,
  Min,
  Max,
  ShiftLeft,
  ShiftRight,
  BitAnd,
  BitOr,
  BitXor,
  Less,
  LessEqual,
  Equal,
  And,
  Not,
  Select,
  Choose,  // A Select by lane that puts loaded words together, and so counts as data.
  Store,   // Binding `immediate`: index, value, condition
  Share,   // A store to the workgroup's factors, in each step: index, value, condition
};

// Bounds of an integer. They hold for any data, even data that TOSA leaves undefined, because
// loads are only clamped where the bounds do not show them to be safe.
struct Range {
  int64_t low = INT32_MIN;
  int64_t high = INT32_MAX;
};

// Whether a value with these bounds may be the result of an overflow.
inline bool wraps(Range range) { return range.low <= INT32_MIN || range.high >= INT32_MAX; }

struct ExprNode {
  Fn fn;
  Type type;
  uint8_t arg_count = 0;
  std::array<uint32_t, 5> args = {};
  int64_t immediate = 0;
  std::string_view name;
  Stage stage = Stage::Before;
  Varies varies = Varies::Never;

  bool operator==(const ExprNode&) const = default;
};

class ExprBuilder;

// A handle to a node. Equal expressions get equal handles.
struct Expr {
  ExprBuilder* builder = nullptr;
  uint32_t id = 0;

  [[nodiscard]] ExprNode node() const;
  [[nodiscard]] Fn fn() const { return node().fn; }
  [[nodiscard]] Type type() const { return node().type; }
  [[nodiscard]] Expr arg(int position) const { return {builder, node().args[position]}; }
  [[nodiscard]] Range range() const;
  [[nodiscard]] std::optional<int64_t> literal() const;
  [[nodiscard]] bool calls(std::string_view function) const;
  bool operator==(const Expr&) const = default;
};

// A value that is carried through the skeleton's loops.
struct Accumulator {
  Expr initial;
  Expr current;  // At the start of a step.
  Expr next;
};

// A DAG of scalar expressions, shared and folded as they are built. Ids only point backwards.
class ExprBuilder {
 public:
  ExprBuilder() = default;
  ExprBuilder(const ExprBuilder&) = delete;
  ExprBuilder& operator=(const ExprBuilder&) = delete;

  Expr integer(int64_t value);  // Wraps to 32 bits.
  Expr boolean(bool value);
  Expr real(float value);
  Expr variable(std::string_view name, Range range, Stage stage = Stage::Before);
  // The invocation's number within its team of `count`.
  Expr lane(int64_t count);
  // `function` must outlive the builder.
  Expr call(std::string_view function, Type type, std::initializer_list<Expr> args);
  Expr make(Fn fn, Type type, std::initializer_list<Expr> args, int64_t immediate = 0);
  // A node like `original`, with other arguments.
  Expr remake(const ExprNode& original, std::span<const Expr> args);
  // Tightens the bounds of `value` with what its maker knows.
  Expr bounded(Expr value, Range range);

  // The counter of the outer (Stage::Enter) or inner (Stage::Step) loop. A kernel has one of each.
  Expr counter(Stage stage, int64_t trips);
  // Returns the accumulator's value at the start of a step.
  Expr accumulator(Expr initial);
  // Gives an accumulator its value for the next step, and returns its value after the loops.
  Expr accumulate(Expr current, Expr next);

  [[nodiscard]] const std::vector<ExprNode>& nodes() const { return nodes_; }
  [[nodiscard]] Range range(uint32_t id) const { return ranges_[id]; }
  [[nodiscard]] const std::vector<Accumulator>& accumulators() const { return accumulators_; }
  [[nodiscard]] int64_t trips(Stage stage) const { return trips_[stage == Stage::Step ? 1 : 0]; }

 private:
  struct Hash {
    size_t operator()(const ExprNode& node) const;
  };
  Expr intern(ExprNode node, std::span<const Expr> args, Range range);

  std::vector<ExprNode> nodes_;
  std::vector<Range> ranges_;
  std::unordered_map<ExprNode, uint32_t, Hash> ids_;
  std::vector<Accumulator> accumulators_;
  std::array<int64_t, 2> trips_ = {1, 1};
};

// The right-hand side of an operator: an expression, or an integer literal.
struct Rhs {
  Rhs(Expr value) : expr(value) {}
  Rhs(int64_t value) : literal(value) {}
  [[nodiscard]] Expr in(ExprBuilder* builder) const {
    return expr.builder != nullptr ? expr : builder->integer(literal);
  }
  Expr expr;
  int64_t literal = 0;
};

Expr binary(Fn fn, Expr a, Rhs b);
inline Expr operator+(Expr a, Rhs b) { return binary(Fn::Add, a, b); }
inline Expr operator-(Expr a, Rhs b) { return binary(Fn::Sub, a, b); }
inline Expr operator*(Expr a, Rhs b) { return binary(Fn::Mul, a, b); }
inline Expr operator/(Expr a, Rhs b) { return binary(Fn::Div, a, b); }
inline Expr operator<<(Expr a, Rhs b) { return binary(Fn::ShiftLeft, a, b); }
inline Expr operator>>(Expr a, Rhs b) { return binary(Fn::ShiftRight, a, b); }
inline Expr operator&(Expr a, Rhs b) { return binary(Fn::BitAnd, a, b); }
inline Expr operator|(Expr a, Rhs b) { return binary(Fn::BitOr, a, b); }
inline Expr operator^(Expr a, Rhs b) { return binary(Fn::BitXor, a, b); }
inline Expr min(Expr a, Rhs b) { return binary(Fn::Min, a, b); }
inline Expr max(Expr a, Rhs b) { return binary(Fn::Max, a, b); }
inline Expr clamp(Expr value, Rhs low, Rhs high) { return min(max(value, low), high); }
inline Expr less(Expr a, Rhs b) { return binary(Fn::Less, a, b); }
inline Expr less_equal(Expr a, Rhs b) { return binary(Fn::LessEqual, a, b); }
inline Expr equal(Expr a, Rhs b) { return binary(Fn::Equal, a, b); }
Expr both(Expr a, Expr b);
Expr negation(Expr condition);
Expr select(Expr condition, Rhs if_true, Rhs if_false);
Expr field(Expr word, Rhs offset_bits, int width_bits);

}  // namespace tosac::plan
