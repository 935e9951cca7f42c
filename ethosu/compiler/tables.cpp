#include "ethosu/compiler/tables.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include "tosa/reference/interpreter.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr size_t kMaxOperators = 32;
constexpr int64_t kEntries = 256;

// Whether each element of the result is one function of those elements of the variable inputs.
bool is_pointwise(const NodeView& node) {
  if (info(node.op()).fusion != Fusion::Elementwise || is_float(node.result_type().dtype))
    return false;
  if (node.op() == Op::Rescale && node.flag(Arg::PerChannel) &&
      node.type(Arg::Shift).element_count() > 1) {
    return false;
  }
  const Graph& graph = node.graph();
  for (size_t i = info(node.op()).attribute_count(); i < node.node().operands.size(); ++i) {
    const ValueId value = node.node().operands[i];
    const bool is_tensor = info(node.op()).operand_at(i).kind == Kind::Tensor;
    if (is_float(graph.type(value).dtype)) return false;
    if (graph.is_constant(value)
            ? is_tensor && !graph.constant(value).is_splat()
            : !is_tensor || graph.type(value).shape != node.result_type().shape) {
      return false;
    }
  }
  return true;
}

// `nodes` is from the last to the first.
Result<Tensor> tabulate(const Graph& graph, std::span<const NodeId> nodes, ValueId source) {
  Graph flat;
  std::map<ValueId, ValueId> copies = {{source, flat.add_input({DType::Int8, {kEntries}}, "x")}};
  for (const NodeId id : std::views::reverse(nodes)) {
    Node node = graph.node(id);
    for (size_t i = 0; ValueId& operand : node.operands) {
      const bool is_tensor = info(node.op).operand_at(i++).kind == Kind::Tensor;
      if (!graph.is_constant(operand)) {
        operand = copies.at(operand);
        continue;
      }
      const Tensor constant = graph.constant(operand);
      operand = flat.add_constant(
          is_tensor ? integer_tensor({constant.type.dtype, {1}}, {constant.integer(0)}) : constant);
    }
    const ValueId result = node.results[0];
    node.results[0] = copies[result] = flat.add_value({graph.type(result).dtype, {kEntries}});
    flat.nodes.push_back(std::move(node));
  }
  flat.outputs = {{"y", flat.nodes.back().results[0]}};
  std::vector<int64_t> all(kEntries);
  std::ranges::iota(all, INT8_MIN);
  const Tensor input = integer_tensor({DType::Int8, {kEntries}}, all);
  return TRY(interpret(flat, {&input, 1}))[0];
}

Activation activation_of(Tensor table, int64_t truth) {
  if (table.type.dtype == DType::Bool) {
    std::vector<int64_t> entries = table.integers();
    for (int64_t& each : entries) each *= truth;
    table = integer_tensor({DType::Int8, {kEntries}}, entries);
  }
  const auto entry = [&](int64_t i) { return int64_t{load<int8_t>(table.data.view(), i)}; };
  const Activation clamp = {entry(0), entry(kEntries - 1)};
  bool is_clamp = clamp.min <= clamp.max;
  for (int64_t i = 0; is_clamp && i < kEntries; ++i) {
    is_clamp = entry(i) == std::clamp(i + INT8_MIN, clamp.min, clamp.max);
  }
  return is_clamp ? clamp : Activation{.table = table.data};
}

}  // namespace

SharedBytes interpolating_table(const std::function<TableSegment(int64_t)>& segment) {
  std::vector<uint8_t> bytes;
  for (int64_t i = 0; i < (UINT16_MAX + 1) / kSegmentLength; ++i) {
    const auto [base, slope] = segment(i);
    append(bytes, static_cast<int16_t>(base));
    append(bytes, static_cast<int16_t>(slope));
  }
  return SharedBytes(std::move(bytes));
}

SharedBytes interpolating_table(const Tensor& entries) {
  return interpolating_table([&](int64_t i) {
    return TableSegment{entries.integer(i), entries.integer(i + 1) - entries.integer(i)};
  });
}

std::optional<UnaryFunction> find_unary_function(const Graph& graph,
                                                 std::span<const NodeId> producers,
                                                 std::span<const int> uses, ValueId result,
                                                 int64_t truth) {
  // The values that the operators so far read, and how often.
  std::map<ValueId, int> wanted = {{result, uses[result.index]}};
  std::vector<NodeId> nodes;
  std::vector<UnaryFunction> found;
  const auto position = [&](const auto& entry) {
    const NodeId producer = producers[entry.first.index];
    return producer.valid() ? int64_t{producer.index} : -1;
  };
  while (!wanted.empty() && nodes.size() < kMaxOperators) {
    const auto [value, count] = *std::ranges::max_element(wanted, {}, position);
    const NodeId producer = producers[value.index];
    if (!producer.valid() || !is_pointwise({graph, graph.node(producer)})) break;
    if (graph.type(value).dtype == DType::Int8 && count < uses[value.index]) break;
    wanted.erase(value);
    nodes.push_back(producer);
    for (const ValueId operand : graph.node(producer).operands) {
      if (!graph.is_constant(operand)) ++wanted[operand];
    }
    if (wanted.size() != 1 || graph.type(wanted.begin()->first).dtype != DType::Int8) continue;
    const auto [source, reads] = *wanted.begin();
    // A wider value that others need too keeps its own source alive.
    bool is_sole_user = reads == uses[source.index];
    std::map<ValueId, int> inner;
    for (const NodeId id : nodes) {
      for (const ValueId operand : graph.node(id).operands) ++inner[operand];
    }
    for (const NodeId id : std::span(nodes).subspan(1)) {
      const ValueId each = graph.node(id).results[0];
      is_sole_user &= inner[each] == uses[each.index];
    }
    found.push_back({source, {}, nodes.size(), is_sole_user});
  }
  // An operator may be undefined for a value that the model never gives it.
  for (UnaryFunction& function : std::views::reverse(found)) {
    const Result<Tensor> table =
        tabulate(graph, std::span(nodes).first(function.operators), function.source);
    if (!table) continue;
    function.activation = activation_of(*table, truth);
    return function;
  }
  return std::nullopt;
}

}  // namespace tosac::ethosu::compiler
