#include "analysis/inspect/outline.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "analysis/check/report.h"
#include "analysis/macs.h"
#include "tosa/printer.h"

namespace tosac::inspect {
namespace {

using Role = Property::Role;

constexpr int64_t kMaxListed = 6;

// NaNs are left out.
template <typename Element>
std::string range_text(int64_t count, const Element& element) {
  double least = INFINITY;
  double most = -least;
  for (int64_t i = 0; i < count; ++i) {
    const double value = element(i);
    least = std::min(least, value);
    most = std::max(most, value);
  }
  if (least > most) return "all NaN";
  const auto text = [](double value) {
    return value == std::floor(value) && std::abs(value) < 1e15 ? fmt::format("{:.0f}", value)
                                                                : fmt::format("{:.6g}", value);
  };
  return least == most ? "all " + text(least)
                       : fmt::format("from {} to {}", text(least), text(most));
}

std::string summarise(const Tensor& tensor, Kind kind) {
  const int64_t count = tensor.type.element_count();
  if (kind == Kind::Parameter && count == 1) return element_text(tensor, 0);
  if (kind == Kind::Shape || count <= kMaxListed) return constant_text(tensor, kMaxListed);
  const Bytes bytes = tensor.data.view();
  const auto byte = [&](int64_t i) { return static_cast<int8_t>(bytes[i]); };
  const auto real = [&](int64_t i) { return tensor.real(i); };
  return fmt::format(
      "{} {}", tensor.type,
      tensor.type.dtype == DType::Int8 ? range_text(count, byte) : range_text(count, real));
}

Role role_of(const NodeView& node, const Operand& row) {
  switch (row.arg) {
    case Arg::Weight: return Role::Weights;
    case Arg::Bias: return Role::Bias;
    case Arg::AZp:
    case Arg::BZp:
    case Arg::InputZp:
    case Arg::Input1Zp:
    case Arg::OutputZp:
    case Arg::WeightZp: return Role::ZeroPoint;
    default: break;
  }
  if (node.op() == Op::Matmul) return Role::Weights;
  return row.kind == Kind::Shape || row.arg == Arg::Shift ? Role::Attribute : Role::Constant;
}

Property scale_of(const NodeView& node) {
  Property scale = {"scale", Role::Scale};
  const std::vector<int64_t> shifts = node.integers(Arg::Shift);
  for (size_t i = 0; const int64_t multiplier : node.integers(Arg::Multiplier))
    scale.reals.push_back(
        std::ldexp(static_cast<double>(multiplier), -static_cast<int>(shifts[i++])));
  const int64_t count = std::ssize(scale.reals);
  scale.text = count == 1
                   ? fmt::format("{:.9g}", scale.reals[0])
                   : fmt::format("{} channels {}", count,
                                 range_text(count, [&](int64_t i) { return scale.reals[i]; }));
  return scale;
}

class Outliner {
 public:
  Outline run(const Graph& graph) && {
    const std::vector<size_t> ids = add_graph(graph, std::nullopt, {});
    for (const Port& port : graph.inputs) out_.inputs.push_back({port.name, ids[port.value.index]});
    for (const Port& port : graph.outputs)
      out_.outputs.push_back({port.name, ids[port.value.index]});
    return std::move(out_);
  }

 private:
  // Returns the activation of each value. `given` has one for each of a region's inputs, unless
  // that is a constant.
  std::vector<size_t> add_graph(const Graph& graph, std::optional<size_t> parent,
                                std::span<const std::optional<size_t>> given) {
    std::vector<size_t> ids;
    ids.reserve(graph.value_count());
    for (uint32_t i = 0; i < graph.value_count(); ++i) {
      const auto& [type, name, data] = graph.value(ValueId{i});
      ids.push_back(out_.activations.size());
      out_.activations.push_back({name, std::string(format_as(type.dtype)), type.shape,
                                  is_static(type.shape) ? type.size_bytes() : 0});
    }
    for (size_t i = 0; i < given.size(); ++i) {
      if (given[i]) ids[graph.inputs[i].value.index] = *given[i];
    }
    for (const Node& node : graph.nodes) add_node({graph, node}, ids, parent);
    return ids;
  }

  void add_node(const NodeView& node, std::span<const size_t> ids, std::optional<size_t> parent) {
    const Graph& graph = node.graph();
    const Node& raw = node.node();
    Operator added = {.type = std::string(format_as(node.op())),
                      .name = raw.results.empty() ? "" : graph.value(node.result()).name,
                      .origin = raw.origin,
                      .macs = count_macs(node),
                      .parent = parent};
    const bool has_scale = node.op() == Op::Rescale && node.is_constant(Arg::Multiplier) &&
                           node.is_constant(Arg::Shift);
    if (has_scale) added.properties.push_back(scale_of(node));
    const OpInfo& op = info(node.op());
    for (size_t position = 0; position < raw.operands.size(); ++position) {
      const ValueId value = raw.operands[position];
      const Operand& row = op.operand_at(position);
      if (!graph.is_constant(value)) {
        added.inputs.push_back(ids[value.index]);
      } else if (!has_scale || (row.arg != Arg::Multiplier && row.arg != Arg::Shift)) {
        added.properties.push_back(property(node, row, position));
      }
    }
    for (const ValueId result : raw.results) added.outputs.push_back(ids[result.index]);
    const size_t index = out_.operators.size();
    out_.operators.push_back(std::move(added));
    if (raw.regions.empty()) return;
    std::vector<std::optional<size_t>> given;
    for (const ValueId value : node.list())
      given.push_back(graph.is_constant(value) ? std::nullopt : std::optional(ids[value.index]));
    for (const Graph& region : raw.regions) add_graph(region, index, given);
  }

  Property property(const NodeView& node, const Operand& row, size_t position) {
    const Tensor data = node.graph().constant(node.node().operands[position]);
    std::string name(format_as(row.arg));
    if (is_attribute(row.kind)) return {name, Role::Attribute, attribute_text(node, row), data};
    if (row.kind == Kind::List)
      name += fmt::format("[{}]", position - *info(node.op()).position(row.arg));
    // A large constant may have thousands of users.
    const auto [entry, is_new] = texts_.try_emplace({data.data.view().data(), data.type, row.kind});
    if (is_new) entry->second = summarise(data, row.kind);
    return {name, role_of(node, row), entry->second, data};
  }

  Outline out_;
  std::map<std::tuple<const uint8_t*, TensorType, Kind>, std::string> texts_;
};

}  // namespace

std::string Operator::label() const { return check::Identity{type, name, origin}.label(); }

Outline outline_of(const Graph& graph) { return Outliner().run(graph); }

}  // namespace tosac::inspect
