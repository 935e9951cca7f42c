#include "ethosu/compiler/fusion.h"

#include <algorithm>
#include <bit>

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

class Matcher {
 public:
  explicit Matcher(const Graph& graph)
      : graph_(graph), producers_(producers(graph)), uses_(use_counts(graph)) {}

  [[nodiscard]] Group match(NodeId last) const {
    Group group = {last};
    ValueId value = graph_.node(last).results[0];
    bool is_ours = true;  // Whether nothing outside the group needs `value`.
    const bool has_activation = take_activation(group, value, is_ours);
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
    const bool is_pool = node.has(Arg::Kernel);
    if (scaling ? take_scaled_core(group, node) : has_activation ? is_pool : true) {
      group.core = core;
      if (!group.has_narrow_sources) read_operands(group, node);
      if (!scaling && node.op() == Op::ReduceSum) take_narrow_sum(group, node);
    }
    return group;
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
      if ((row.kind == Kind::Tensor || row.kind == Kind::List) && row.arg != Arg::Weight &&
          row.arg != Arg::Bias) {
        group.sources.push_back({operand});
      }
    }
  }

  // Whether what gives `value` could apply an activation too.
  [[nodiscard]] bool takes_activation(ValueId value) const {
    return producer(value, Op::Rescale) || producer(value, Op::MaxPool2d) ||
           producer(value, Op::AvgPool2d);
  }

  bool take_activation(Group& group, ValueId& value, bool& is_ours) const {
    Activation& activation = group.epilogue.activation;
    const DType dtype = graph_.type(value).dtype;
    if (dtype == DType::Int8 || dtype == DType::Bool) {
      const auto function = find_unary_function(graph_, producers_, uses_, value);
      if (!function) return false;
      // One RESCALE needs no table, unless that saves a pass over the tensor.
      if (function->operators == 1 && producer(value, Op::Rescale) &&
          !(function->is_sole_user && takes_activation(function->source))) {
        return false;
      }
      activation = function->activation;
      value = function->source;
      is_ours = function->is_sole_user;
      return true;
    }
    if (dtype != DType::Int16) return false;
    if (const auto clamp = producer(value, Op::Clamp)) {
      activation = {clamp->integer(Arg::MinVal), clamp->integer(Arg::MaxVal)};
      value = clamp->input();
    } else if (const auto table = rounded_table(value)) {
      const Tensor entries = table->constant(Arg::Table);
      activation.table = interpolating_table([&](int64_t i) {
        return Segment{entries.integer(i), entries.integer(i + 1) - entries.integer(i)};
      });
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
        scaling->rounding != Rounding::Natural) {
      return std::nullopt;
    }
    const auto [multiplier, shift] = scaling->scales[0];
    if (uint64_t{multiplier} * kSegmentLength != uint64_t{1} << shift) return std::nullopt;
    return producer(rescale->input(), Op::Table);
  }

  // An int32 value as an 8-bit or 16-bit one, less its zero point and scaled.
  [[nodiscard]] std::optional<Group::Source> narrow_source(ValueId value) const {
    if (is_narrow(graph_.type(value).dtype)) return Group::Source{value};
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
      if (left_shift != (graph_.type(source.value).dtype == DType::Int8 ? 20 : 15))
        return std::nullopt;
      source.prologue.rounding = Rounding::Double;
    }
    return source;
  }

  bool take_narrow_operands(Group& group, const NodeView& node) const {
    const auto a = narrow_source(node.input(0));
    const auto b = narrow_source(node.input(1));
    if (!a || !b || group.epilogue.scales.size() > 1) return false;
    const DType dtype = graph_.type(a->value).dtype;
    if (dtype != graph_.type(b->value).dtype || a->prologue.is_unsigned || b->prologue.is_unsigned)
      return false;
    const bool fits = node.op() == Op::Mul
                          ? node.integer(Arg::Shift) == 0 && a->prologue.scale == Scale() &&
                                b->prologue.scale == Scale()
                          : operand_scaling(dtype, a->prologue, b->prologue).has_value();
    if (fits) group.sources = {*a, *b};
    return group.has_narrow_sources = fits;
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
    if (!source || graph_.type(source->value).dtype != DType::Int8) return;
    const Scale scale = source->prologue.scale;
    if (scale.shift != 0 || scale.multiplier > kMaxWeight) return;
    group.sources = {*source};
    group.has_narrow_sources = true;
  }

  // Whether the node can apply the group's RESCALE itself.
  bool take_scaled_core(Group& group, const NodeView& node) const {
    const DType dtype = node.result_type().dtype;
    if ((dtype != DType::Int32 && dtype != DType::Int48) || !has_constant_parameters(node))
      return false;
    if (node.op() == Op::ReduceSum) take_narrow_sum(group, node);
    if (node.op() == Op::Add || node.op() == Op::Sub || node.op() == Op::Mul) {
      const DType result = graph_.type(graph_.node(group.last).results[0]).dtype;
      return result != DType::Int32 && take_narrow_operands(group, node);
    }
    return info(node.op()).fusion == Fusion::Contraction || node.op() == Op::Resize ||
           node.op() == Op::ReduceSum;
  }

  const Graph& graph_;
  std::vector<NodeId> producers_;
  std::vector<int> uses_;
};

}  // namespace

std::vector<Group> find_groups(const Graph& graph) {
  const Matcher matcher(graph);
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
