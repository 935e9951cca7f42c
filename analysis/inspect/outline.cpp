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

std::string tensor_text(const Tensor& tensor, Kind kind) {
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
  std::vector<double> reals = node.constant(Arg::Multiplier).reals();
  for (size_t i = 0; const int64_t shift : node.integers(Arg::Shift)) {
    reals[i] = std::ldexp(reals[i], -static_cast<int>(shift));
    ++i;
  }
  return scale_property("scale", std::move(reals));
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
      out_.activations.push_back(
          {name, std::string(format_as(type.dtype)), type.shape, known_bytes(type)});
    }
    for (size_t i = 0; i < given.size(); ++i) {
      if (given[i]) ids[graph.inputs[i].value.index] = *given[i];
    }
    for (const Node& node : graph.nodes) add_node({graph, node}, ids, parent);
    for (const Port& port : graph.outputs) {
      if (graph.is_constant(port.value))
        out_.constants[ids[port.value.index]] = text_for(graph.constant(port.value), Kind::Tensor);
    }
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
    constexpr std::string_view kRegions[] = {"then", "else", "cond", "body"};
    for (size_t i = raw.op == Op::CondIf ? 0 : 2; const Graph& region : raw.regions) {
      const size_t first = out_.operators.size();
      const std::vector<size_t> inner = add_graph(region, index, given);
      Region& ends = out_.operators[index].regions.emplace_back(std::string(kRegions[i]));
      for (const Port& port : region.inputs) ends.inputs.push_back(inner[port.value.index]);
      for (const Port& port : region.outputs) ends.outputs.push_back(inner[port.value.index]);
      for (Operator& each : std::span(out_.operators).subspan(first)) {
        if (each.parent == index) each.region = kRegions[i];
      }
      ++i;
    }
  }

  Property property(const NodeView& node, const Operand& row, size_t position) {
    const Tensor data = node.graph().constant(node.node().operands[position]);
    std::string name(format_as(row.arg));
    if (is_attribute(row.kind))
      return {name, Role::Attribute, attribute_text(node, row), data, {}, row.kind < Kind::String};
    if (node.op() == Op::Rescale && (row.arg == Arg::InputZp || row.arg == Arg::OutputZp)) {
      const int64_t value = zero_point_of(
          node, row.arg, row.arg == Arg::InputZp ? Arg::InputUnsigned : Arg::OutputUnsigned);
      if (value != data.integer(0))
        return {name, Role::ZeroPoint, std::to_string(value),
                integer_tensor({DType::Int32, {1}}, {value})};
    }
    if (row.kind == Kind::List)
      name += fmt::format("[{}]", position - *info(node.op()).position(row.arg));
    return {name, role_of(node, row), text_for(data, row.kind), data};
  }

  // A large constant may have thousands of users.
  const std::string& text_for(const Tensor& data, Kind kind) {
    const auto [entry, is_new] = texts_.try_emplace({data.data.view().data(), data.type, kind});
    if (is_new) entry->second = tensor_text(data, kind);
    return entry->second;
  }

  Outline out_;
  std::map<std::tuple<const uint8_t*, TensorType, Kind>, std::string> texts_;
};

}  // namespace

std::string Operator::label() const { return check::Identity{type, name, origin}.label(); }

Property constant_property(std::string name, Role role, const Tensor& data) {
  return {std::move(name), role,
          tensor_text(data, role == Role::ZeroPoint ? Kind::Parameter : Kind::Tensor), data};
}

Property scale_property(std::string name, std::vector<double> reals) {
  const int64_t count = std::ssize(reals);
  std::string text = count == 1
                         ? fmt::format("{:.9g}", reals[0])
                         : fmt::format("{} channels {}", count,
                                       range_text(count, [&](int64_t i) { return reals[i]; }));
  return {std::move(name), Role::Scale, std::move(text), {}, std::move(reals)};
}

int64_t known_bytes(const TensorType& type) {
  return is_static(type.shape) ? type.size_bytes() : 0;
}

int64_t zero_point_of(const NodeView& node, Arg arg, Arg is_unsigned) {
  const DType dtype = node.type(arg).dtype;
  if (is_float(dtype)) return 0;
  const bool wraps = node.has(is_unsigned) && node.flag(is_unsigned) && node.integer(arg) < 0;
  return node.integer(arg) + (wraps ? int64_t{1} << info(dtype).bits : 0);
}

Outline outline_of(const Graph& graph) { return Outliner().run(graph); }

}  // namespace tosac::inspect
