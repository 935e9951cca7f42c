#include "ethosu/compiler/fusion.h"

#include <algorithm>
#include <bit>

#include "ethosu/compiler/operands.h"
#include "ethosu/compiler/tables.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr int kLastSingleRoundingShift = 31;

bool is_narrow(DType dtype) { return dtype == DType::Int8 || dtype == DType::Int16; }

bool has_constant_parameters(const NodeView& node) {
  for (size_t i = 0; const ValueId operand : node.node().operands) {
    const bool is_parameter = info(node.op()).operand_at(i++).kind == Kind::Parameter;
    if (is_parameter && !node.graph().is_constant(operand)) return false;
  }
  return true;
}

int64_t zero_point_of(const NodeView& node, Arg zero_point, Arg is_unsigned) {
  const int64_t value = node.integer(zero_point);
  return node.flag(is_unsigned) ? value & (2 * max_value(node.type(zero_point).dtype) + 1) : value;
}

Prologue prologue_of(const NodeView& rescale) {
  return {zero_point_of(rescale, Arg::InputZp, Arg::InputUnsigned),
          rescale.flag(Arg::InputUnsigned)};
}

// Nothing, if TOSA leaves its result undefined.
std::optional<Epilogue> epilogue_of(const NodeView& rescale) {
  Epilogue epilogue = {{},
                       Rounding::Natural,
                       zero_point_of(rescale, Arg::OutputZp, Arg::OutputUnsigned),
                       rescale.flag(Arg::OutputUnsigned)};
  const std::vector<int64_t> shifts = rescale.integers(Arg::Shift);
  const bool is_double = rescale.choice<RoundingMode>(Arg::RoundingMode) == RoundingMode::Double;
  for (size_t i = 0; const int64_t multiplier : rescale.integers(Arg::Multiplier)) {
    const int64_t shift = shifts[i++];
    if (multiplier < 0 || shift < 2 || shift > 62) return std::nullopt;
    epilogue.scales.push_back({static_cast<uint32_t>(multiplier), static_cast<int>(shift)});
    if (is_double && shift > kLastSingleRoundingShift) epilogue.rounding = Rounding::Double;
  }
  if (std::ranges::count(epilogue.scales, epilogue.scales[0]) == std::ssize(epilogue.scales)) {
    epilogue.scales.resize(1);
  }
  return epilogue;
}

// The same scale with no shift, if it is a whole number.
Scale simplified(Scale scale) {
  if (std::countr_zero(scale.multiplier) < scale.shift || scale.shift >= 32) return scale;
  return {scale.multiplier >> scale.shift, 0};
}

bool is_sum(Op op) { return op == Op::Add || op == Op::Sub; }

bool is_comparison(Op op) { return op == Op::Equal || op == Op::Greater || op == Op::GreaterEqual; }

bool is_extreme(Op op) { return op == Op::Minimum || op == Op::Maximum; }

class Matcher {
 public:
  Matcher(const Graph& graph, const Abilities& abilities)
      : graph_(graph),
        abilities_(abilities),
        producers_(producers(graph)),
        uses_(use_counts(graph)) {}

  [[nodiscard]] Group match(NodeId last) const {
    Group group = {last};
    ValueId value = graph_.node(last).results[0];
    bool is_ours = true;  // Whether nothing outside the group needs `value`.
    const bool has_activation = take_activation(group, value, is_ours);
    if (has_activation && is_ours) value = before_reshape(value);
    group.shape = graph_.type(value).shape;
    const std::optional<NodeView> rescale = is_ours ? producer(value, Op::Rescale) : std::nullopt;
    std::optional<Epilogue> scaling = rescale ? epilogue_of(*rescale) : std::nullopt;
    // The clamp and the table would see unsigned values, where TOSA's see their bits as signed.
    if (scaling && has_activation && scaling->is_unsigned) scaling.reset();
    if (scaling) {
      scaling->activation = group.epilogue.activation;
      group.epilogue = *scaling;
      value = rescale->input();
      is_ours = uses_[value.index] == 1;
    }
    group.sources = {{value, scaling ? prologue_of(*rescale) : Prologue()}};
    const NodeId core = producers_[value.index];
    if (!is_ours || !core.valid()) return group;
    const NodeView node(graph_, graph_.node(core));
    if (!scaling && has_activation && !node.has(Arg::Kernel)) return group;
    Group whole = group;
    whole.core = core;
    read_operands(whole, node);
    if (node.op() == Op::ReduceSum) take_narrow_sum(whole, node);
    if (!scaling) take_narrow_operands(whole, node);
    return !scaling || take_scaled_core(whole, node) ? whole : group;
  }

 private:
  [[nodiscard]] std::optional<NodeView> producer(ValueId value, Op op) const {
    const NodeId id = producers_[value.index];
    if (!id.valid() || graph_.node(id).op != op) return std::nullopt;
    const NodeView node(graph_, graph_.node(id));
    return has_constant_parameters(node) ? std::optional(node) : std::nullopt;
  }

  void read_operands(Group& group, const NodeView& node) const {
    group.sources.clear();
    for (size_t i = 0; const ValueId operand : node.node().operands) {
      const Operand& row = info(node.op()).operand_at(i++);
      if (row.kind == Kind::Tensor || row.kind == Kind::List) group.sources.push_back({operand});
    }
  }

  // Whether what gives `value` could apply an activation too.
  [[nodiscard]] bool takes_activation(ValueId value) const {
    return producer(value, Op::Rescale) || producer(value, Op::MaxPool2d) ||
           producer(value, Op::AvgPool2d);
  }

  // Looks through a RESHAPE that alone keeps an activation from what could apply it.
  [[nodiscard]] ValueId before_reshape(ValueId value) const {
    const auto reshape = producer(value, Op::Reshape);
    const bool helps =
        reshape && uses_[reshape->input().index] == 1 && takes_activation(reshape->input());
    return helps ? reshape->input() : value;
  }

  bool take_activation(Group& group, ValueId& value, bool& is_ours) const {
    Activation& activation = group.epilogue.activation;
    const DType dtype = graph_.type(value).dtype;
    if (dtype == DType::Int8 || dtype == DType::Bool) {
      const auto function = find_unary_function(graph_, producers_, uses_, value, abilities_.truth);
      if (!function) return false;
      // One RESCALE needs no table, unless that saves a pass over the tensor.
      if (function->operators == 1 && producer(value, Op::Rescale) &&
          !(function->is_sole_user && takes_activation(before_reshape(function->source)))) {
        return false;
      }
      activation = function->activation;
      value = function->source;
      is_ours = function->is_sole_user;
      return true;
    }
    if (dtype != DType::Int16 && !(dtype == DType::Int32 && abilities_.has_wide_tables))
      return false;
    if (const auto clamp = producer(value, Op::Clamp)) {
      activation = {clamp->integer(Arg::MinVal), clamp->integer(Arg::MaxVal)};
      value = clamp->input();
    } else if (const auto table =
                   dtype == DType::Int16 ? rounded_table(value) : producer(value, Op::Table)) {
      activation.table = interpolating_table(table->constant(Arg::Table));
      value = table->input();
    } else {
      return false;
    }
    is_ours = uses_[value.index] == 1;
    return true;
  }

  // The hardware's table for int16 is TOSA's and then a RESCALE by 1/128.
  [[nodiscard]] std::optional<NodeView> rounded_table(ValueId value) const {
    const auto rescale = producer(value, Op::Rescale);
    const auto scaling = rescale ? epilogue_of(*rescale) : std::nullopt;
    if (!scaling || scaling->scales.size() > 1 || scaling->is_unsigned ||
        scaling->rounding != Rounding::Natural || rescale->input_type().dtype != DType::Int32) {
      return std::nullopt;
    }
    const auto [multiplier, shift] = scaling->scales[0];
    if (uint64_t{multiplier} * kSegmentLength != uint64_t{1} << shift) return std::nullopt;
    return producer(rescale->input(), Op::Table);
  }

  // An int32 value as an 8-bit or 16-bit one, less its zero point and scaled.
  [[nodiscard]] std::optional<Group::Source> narrow_source(ValueId value) const {
    if (is_narrow(graph_.type(value).dtype)) return Group::Source{value};
    if (graph_.type(value).dtype != DType::Int32) return std::nullopt;
    if (const auto cast = producer(value, Op::Cast); cast && is_narrow(cast->input_type().dtype)) {
      return Group::Source{cast->input()};
    }
    const auto rescale = producer(value, Op::Rescale);
    const auto scaling = rescale ? epilogue_of(*rescale) : std::nullopt;
    if (!scaling || scaling->scales.size() > 1) return std::nullopt;
    Group::Source source = {rescale->input(), prologue_of(*rescale)};
    Scale scale = scaling->scales[0];
    int left_shift = 0;
    if (!is_narrow(rescale->input_type().dtype)) {
      // LiteRT's converter shifts left first. Looking no further keeps long chains linear.
      const auto inner = producer(source.value, Op::Rescale);
      if (!inner || !is_narrow(inner->input_type().dtype)) return std::nullopt;
      const auto shifted = narrow_source(source.value);
      if (!shifted || shifted->prologue.scale.shift != 0 ||
          !std::has_single_bit(shifted->prologue.scale.multiplier)) {
        return std::nullopt;
      }
      source = *shifted;
      left_shift = std::countr_zero(source.prologue.scale.multiplier);
      scale.shift -= left_shift;
      if (scale.shift < 0) return std::nullopt;
    }
    source.prologue.scale = simplified(scale);
    if (source.prologue.scale.shift != 0 && scaling->rounding == Rounding::Double) {
      // The hardware's first rounding is where it would be after this shift.
      const int usual = graph_.type(source.value).dtype == DType::Int8 ? 20 : 15;
      if (left_shift != usual && (left_shift != 0 || !abilities_.scales_freely))
        return std::nullopt;
      source.prologue.rounding = Rounding::Double;
      source.prologue.double_round_shift = left_shift;
    }
    return source;
  }

  // The forms in which an operand could be read beside another of `dtype`.
  [[nodiscard]] std::vector<Group::Source> narrow_sources(ValueId value, DType dtype) const {
    std::vector<Group::Source> sources;
    if (const auto source = narrow_source(value)) {
      if (graph_.type(source->value).dtype == dtype && !source->prologue.is_unsigned)
        sources.push_back(*source);
    } else if (graph_.is_constant(value)) {
      for (NarrowConstant& form : narrow_forms(graph_.constant(value), dtype))
        sources.push_back({value, form.prologue, std::move(form.tensor)});
    }
    return sources;
  }

  bool can_scale(Group& group, Op op, DType dtype, Prologue& a, Prologue& b) const {
    const bool is_unscaled = a.scale == Scale() && b.scale == Scale();
    if (op == Op::Mul || abilities_.scales_freely) return is_unscaled || op != Op::Mul;
    if (!is_sum(op)) return false;
    if (is_unscaled) return true;
    return is_narrow(result_type(group)) &&
           (operand_scaling(dtype, a, b) ||
            (dtype == DType::Int8 && refit_scales(op == Op::Sub, a, b, group.epilogue)));
  }

  bool take_narrow_operands(Group& group, const NodeView& node) const {
    const Op op = node.op();
    if (!is_sum(op) && !is_extreme(op) && !is_comparison(op) && op != Op::Mul) return false;
    if (op == Op::Mul && !(node.is_constant(Arg::Shift) && node.integer(Arg::Shift) == 0))
      return false;
    auto either = narrow_source(node.input(0));
    if (!either) either = narrow_source(node.input(1));
    if (!either) return false;
    const DType dtype = graph_.type(either->value).dtype;
    for (const Group::Source& first : narrow_sources(node.input(0), dtype)) {
      for (Group::Source& b : narrow_sources(node.input(1), dtype)) {
        Group::Source a = first;
        if (!can_scale(group, op, dtype, a.prologue, b.prologue)) continue;
        group.sources = {std::move(a), std::move(b)};
        return true;
      }
    }
    return false;
  }

  // A mean is a RESCALE, and then a sum along one axis or two neighbours.
  void take_narrow_sum(Group& group, const NodeView& node) const {
    ValueId value = node.input();
    if (const auto inner = producer(value, Op::ReduceSum);
        inner && uses_[value.index] == 1 &&
        std::abs(inner->integer(Arg::Axis) - node.integer(Arg::Axis)) == 1) {
      value = inner->input();
    }
    const auto source = narrow_source(value);
    if (!source) return;
    const Scale scale = source->prologue.scale;
    const bool fits = graph_.type(source->value).dtype == DType::Int8
                          ? scale.shift == 0 && scale.multiplier <= kMaxWeight
                          : abilities_.has_reductions && source->prologue == Prologue();
    if (fits) group.sources = {*source};
  }

  // Whether the node can apply the group's RESCALE itself.
  bool take_scaled_core(Group& group, const NodeView& node) const {
    const Op op = node.op();
    const DType dtype = node.result_type().dtype;
    if ((dtype != DType::Int32 && dtype != DType::Int48) || !has_constant_parameters(node))
      return false;
    if (info(op).fusion != Fusion::Elementwise)
      return info(op).fusion == Fusion::Contraction || op == Op::Resize || op == Op::ReduceSum;
    if (group.epilogue.scales.size() > 1) return false;
    if (abilities_.scales_freely)
      return take_narrow_operands(group, node) || is_sum(op) || is_extreme(op) || op == Op::Abs;
    if (is_narrow(result_type(group)) && take_narrow_operands(group, node)) return true;
    const std::optional<Epilogue> shift = group.epilogue.as_shift();
    if (shift) group.epilogue = *shift;
    return shift && is_sum(op);
  }

  [[nodiscard]] DType result_type(const Group& group) const {
    return graph_.type(graph_.node(group.last).results[0]).dtype;
  }

  const Graph& graph_;
  const Abilities& abilities_;
  std::vector<NodeId> producers_;
  std::vector<int> uses_;
};

}  // namespace

std::vector<Group> find_groups(const Graph& graph, const Abilities& abilities) {
  const Matcher matcher(graph, abilities);
  std::vector<bool> needed(graph.value_count());
  for (const Port& output : graph.outputs) needed[output.value.index] = true;
  std::vector<Group> groups;
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const auto is_needed = [&](ValueId value) -> bool { return needed[value.index]; };
    if (std::ranges::none_of(graph.nodes[i].results, is_needed)) continue;
    const Group& group = groups.emplace_back(matcher.match(NodeId(i)));
    for (const Group::Source& source : group.sources) needed[source.value.index] = true;
  }
  std::ranges::reverse(groups);
  return groups;
}

}  // namespace tosac::ethosu::compiler
