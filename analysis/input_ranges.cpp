#include "analysis/input_ranges.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace tosac {
namespace {

// A long chain of sums would otherwise leave its inputs no room at all.
constexpr double kLeastShare = 8;

class Analysis {
 public:
  explicit Analysis(const Graph& graph)
      : graph_(graph), producers_(producers(graph)), ranges_(graph.value_count()) {}

  std::vector<Range> run(std::span<const Range> outputs) {
    for (size_t i = 0; i < outputs.size(); ++i) limit(graph_.outputs[i].value, outputs[i]);
    for (const Node& node : std::views::reverse(graph_.nodes)) visit({graph_, node});
    std::vector<Range> inputs;
    inputs.reserve(graph_.inputs.size());
    for (const Port& input : graph_.inputs) inputs.push_back(ranges_[input.value.index]);
    return inputs;
  }

 private:
  [[nodiscard]] bool is_input(ValueId value) const { return !producers_[value.index].valid(); }

  // The reason that is kept is that of the last limit to make a difference.
  void limit(ValueId value, const Range& wanted) {
    const DType dtype = graph_.type(value).dtype;
    Range& range = ranges_[value.index];
    double low = range.low;
    double high = range.high;
    if (!is_float(dtype)) {
      low = std::max<double>(low, min_value(dtype));
      high = std::min<double>(high, max_value(dtype));
    }
    if (wanted.low <= low && wanted.high >= high && wanted.distinct_run == 1) return;
    range.low = std::clamp(wanted.low, low, high);
    range.high = std::clamp(wanted.high, range.low, high);
    range.reason = wanted.reason;
    range.nonzero |= wanted.nonzero;
    range.distinct_run = std::max(range.distinct_run, wanted.distinct_run);
  }

  void limit(const NodeView& node, Arg arg, double low, double high) {
    limit(node.operand(arg), {low, high, fmt::format("{} {}", node.op(), arg)});
  }

  // The range that an integer result must keep to, if only so as not to overflow.
  [[nodiscard]] Range result_range(const NodeView& node) const {
    const Range& range = ranges_[node.result().index];
    const double largest = max_value(node.result_type().dtype);
    if (!range.reason.empty()) return {range.low, range.high, range.reason};
    return {-largest, largest, fmt::format("{} must not overflow", node.op())};
  }

  [[nodiscard]] Range extent(ValueId constant) const {
    const auto [low, high] = std::ranges::minmax(graph_.constant(constant).reals());
    return {low, high};
  }

  // The range of each of `count` terms whose sum must be in `range`.
  static Range share(Range range, double count) {
    const bool has_both_signs = range.low < 0 && range.high > 0;
    for (double* end : {&range.low, &range.high}) {
      const double least = has_both_signs ? std::min(std::abs(*end), kLeastShare) : 0;
      *end = std::copysign(std::max(std::abs(*end) / count, least), *end);
    }
    return range;
  }

  void visit_sum(const NodeView& node) {
    const bool subtracts = node.op() == Op::Sub;
    for (const size_t i : {0, 1}) {
      Range range = share(result_range(node), 2);
      if (graph_.is_constant(node.input(1 - i))) {
        const Range other = extent(node.input(1 - i));
        const bool negated = subtracts && i == 0;
        range = result_range(node);
        range.low -= negated ? -other.high : other.low;
        range.high -= negated ? -other.low : other.high;
      }
      if (subtracts && i == 1) range = {-range.high, -range.low, range.reason};
      limit(node.input(i), range);
    }
  }

  void visit_product(const NodeView& node) {
    const bool wide = node.input_type().dtype == DType::Int32;
    limit(node, Arg::Shift, 0, wide ? 15 : 0);
    if (is_float(node.input_type().dtype)) return;
    const bool is_fixed = node.is_constant(Arg::Shift);
    const int shift = is_fixed ? node.integer(Arg::Shift) : 0;
    // With no shift, a product may wrap.
    if (is_fixed && shift == 0 && ranges_[node.result().index].reason.empty()) return;
    const Range result = result_range(node);
    const double room = result.low < 0 ? std::min(-result.low, result.high) : result.high;
    const double product = std::ldexp(std::max(room, 0.0), shift);
    for (const size_t i : {0, 1}) {
      double factor = std::sqrt(product);
      if (graph_.is_constant(node.input(1 - i))) {
        const Range other = extent(node.input(1 - i));
        factor = product / std::max({-other.low, other.high, 1.0});
      }
      limit(node.input(i),
            {result.low < 0 ? -factor : std::min(result.low, 1.0), factor, result.reason});
    }
  }

  void visit_rescale(const NodeView& node) {
    const DType from = node.input_type().dtype;
    const DType to = node.result_type().dtype;
    const int precision = node.flag(Arg::Scale32) ? 30 : 14;
    double shift = precision + 2 + std::max(info(from).bits - info(to).bits, 0);
    limit(node, Arg::Multiplier, std::ldexp(1, precision), std::ldexp(2, precision) - 1);
    limit(node, Arg::Shift, shift, shift + 1);
    if (node.is_constant(Arg::Shift)) shift = extent(node.operand(Arg::Shift)).low;
    double scale = std::ldexp(2, precision - shift);
    if (node.is_constant(Arg::Multiplier) && node.is_constant(Arg::Shift)) {
      const Tensor multipliers = node.constant(Arg::Multiplier);
      const Tensor shifts = node.constant(Arg::Shift);
      scale = 0x1p-62;
      for (int64_t c = 0; c < shifts.type.shape[0]; ++c) {
        scale = std::max(scale, std::ldexp(multipliers.real(c), -shifts.integer(c)));
      }
    }

    const bool is_unsigned = node.flag(Arg::InputUnsigned);
    const double span = std::ldexp(1, info(from).bits);
    double input_zp = node.is_constant(Arg::InputZp) ? node.integer(Arg::InputZp) : 0;
    if (is_unsigned && input_zp < 0) input_zp += span;
    const auto limit_input = [&](Range range) {
      range = {range.low + input_zp, range.high + input_zp, range.reason};
      if (is_unsigned && range.low <= 0 && range.high >= span - 1) return;
      // Only one half of the unsigned values is one range of signed ones.
      if (is_unsigned && input_zp < span / 2) range.low = std::max(range.low, 0.0);
      if (is_unsigned && input_zp >= span / 2) {
        range = {range.low - span, std::min(range.high - span, -1.0), range.reason};
      }
      limit(node.input(), range);
    };
    const double half = std::ldexp(1, shift - 1);
    if (node.flag(Arg::Scale32)) limit_input({-half, half - 1, "RESCALE input"});
    const double output_zp = node.is_constant(Arg::OutputZp) ? node.integer(Arg::OutputZp) : 0;
    if (to == DType::Int32 || !ranges_[node.result().index].reason.empty()) {
      const Range result = result_range(node);
      limit_input(
          {(result.low - output_zp) / scale, (result.high - output_zp) / scale, result.reason});
    } else if (size_bytes(from) >= 4 && is_input(node.input())) {
      const double reach = std::max(std::ldexp(1, info(to).bits) / scale, 1.0);
      limit_input({-reach, reach, "RESCALE should not always saturate"});
    }
  }

  void visit_regions(const NodeView& node) {
    std::vector<Range> results;
    for (const ValueId result : node.node().results) results.push_back(ranges_[result.index]);
    const bool loops = node.op() == Op::WhileLoop;
    for (const Graph& region : node.node().regions) {
      const std::vector<Range> inputs =
          Analysis(region).run(loops ? std::vector<Range>() : results);
      for (size_t i = 0; i < inputs.size(); ++i) limit(node.list()[i], inputs[i]);
    }
    for (const ValueId value : node.list()) {
      const TensorType& type = graph_.type(value);
      if (!loops || type.dtype != DType::Int32) continue;
      limit(value, type.element_count() == 1 ? Range{1, 8, "WHILE_LOOP may count with it"}
                                             : Range{-1000, 1000, "WHILE_LOOP may add it up"});
    }
  }

  // For an operator whose result is made of its inputs' values.
  void pass_back(const NodeView& node) {
    const Range range = ranges_[node.result().index];
    const OpInfo& row = info(node.op());
    for (size_t i = 0; i < node.inputs().size(); ++i) {
      const Operand& operand = row.operand_at(row.attribute_count() + i);
      if (operand.role == Role::In) limit(node.input(i), range);
    }
  }

  void visit_integer_arithmetic(const NodeView& node) {
    const Range result = result_range(node);
    switch (node.op()) {
      case Op::Add:
      case Op::Sub: return visit_sum(node);
      case Op::Abs:
        return limit(node.input(),
                     {result.low > 0 ? result.low : -result.high, result.high, result.reason});
      case Op::Negate:
        if (node.input_type().dtype != DType::Int32) return;
        return limit(node.input(), {-result.high, -result.low, result.reason});
      case Op::ReduceSum:
        return limit(node.input(), share(result, node.input_type().shape[node.integer(Arg::Axis)]));
      case Op::Intdiv:
        limit(node.input(), result);
        if (!is_input(node.input(1))) return limit(node, Arg::Input2, 1, 1000);
        return limit(node.input(1), {-1000, 1000, "INTDIV divisor", true});
      default:
        if (node.has(Arg::Bias)) limit(node, Arg::Bias, -0x1p20, 0x1p20);
    }
  }

  void visit(const NodeView& node) {
    if (!node.node().regions.empty()) return visit_regions(node);
    if (info(node.op()).fusion == Fusion::None) return;
    for (const Arg arg :
         {Arg::InputZp, Arg::Input1Zp, Arg::WeightZp, Arg::OutputZp, Arg::AZp, Arg::BZp}) {
      if (node.has(arg) && node.type(arg).dtype != DType::Int8) limit(node, arg, 0, 0);
    }
    const TensorType& input = node.input_type();
    switch (node.op()) {
      case Op::Mul: return visit_product(node);
      case Op::Rescale: return visit_rescale(node);
      case Op::ArithmeticRightShift:
      case Op::LogicalLeftShift:
      case Op::LogicalRightShift: return limit(node, Arg::Input2, 0, info(input.dtype).bits - 1);
      case Op::Table: return limit(node, Arg::Table, -16384, 16383);
      case Op::Log:
      case Op::Pow:
      case Op::Rsqrt: return limit(node, Arg::Input1, 0.0625, 4);
      case Op::Gather: limit(node, Arg::Indices, 0, input.shape[1] - 1); return pass_back(node);
      case Op::Scatter:
        limit(node.operand(Arg::Indices),
              {0, input.shape[1] - 1.0, "SCATTER indices", false, node.shape(Arg::Indices)[1]});
        return pass_back(node);
      case Op::Cast:
        if (is_float(input.dtype) && !is_float(node.result_type().dtype) &&
            is_input(node.input())) {
          limit(node, Arg::Input, -200, 200);
        }
        return pass_back(node);
      case Op::Identity:
      case Op::Maximum:
      case Op::Minimum:
      case Op::Select: return pass_back(node);
      default:
        if (info(node.op()).fusion == Fusion::View) return pass_back(node);
        if (!is_float(input.dtype)) visit_integer_arithmetic(node);
    }
  }

  const Graph& graph_;
  std::vector<NodeId> producers_;
  std::vector<Range> ranges_;
};

}  // namespace

std::vector<Range> input_ranges(const Graph& graph) { return Analysis(graph).run({}); }

}  // namespace tosac
