#include "analysis/check/stand_ins.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "tosa/subgraph.h"
#include "tosa/verifier.h"

namespace tosac::check {
namespace {

// The weights keep their spread, which decides how well they compress.
Tensor in_int8(const Tensor& tensor) {
  const int64_t count = tensor.type.element_count();
  double largest = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (std::isfinite(tensor.real(i))) largest = std::max(largest, std::abs(tensor.real(i)));
  }
  std::vector<uint8_t> bytes(count);
  for (int64_t i = 0; i < count && largest > 0; ++i) {
    const double scaled = tensor.real(i) / largest * INT8_MAX;
    if (!std::isnan(scaled))
      bytes[i] = std::lround(std::clamp<double>(scaled, -INT8_MAX, INT8_MAX));
  }
  return {TensorType{DType::Int8, tensor.type.shape}, SharedBytes(std::move(bytes))};
}

class Quantiser {
 public:
  explicit Quantiser(const Graph& source) : source_(source), copies_(source.value_count()) {}

  Result<Graph> run() && {
    for (const Port& input : source_.inputs) {
      const auto& [dtype, shape] = source_.type(input.value);
      copies_[input.value.index] =
          out_.add_input({is_float(dtype) ? DType::Int8 : dtype, shape}, input.name);
    }
    for (const Node& node : source_.nodes) {
      if (node.results.size() != 1) return unsupported("it has several results");
      copies_[node.results[0].index] = TRY(convert({source_, node}));
    }
    for (const Port& output : source_.outputs)
      out_.outputs.push_back({output.name, copy_of(output.value)});
    return std::move(out_);
  }

 private:
  [[nodiscard]] bool holds_floats(ValueId value) const {
    return is_float(source_.type(value).dtype);
  }

  ValueId copy_of(ValueId value) {
    ValueId& copy = copies_[value.index];
    if (copy.valid()) return copy;
    const Tensor tensor = source_.constant(value);
    return copy = out_.add_constant(holds_floats(value) ? in_int8(tensor) : tensor);
  }

  Result<ValueId> append(Op op, std::vector<ValueId> operands, DType dtype) {
    return TRY(append_node(out_, op, std::move(operands), dtype))[0];
  }

  Result<ValueId> rescaled(ValueId value, DType dtype) {
    const DType from = out_.type(value).dtype;
    if (from == dtype) return value;
    const auto one = [&](DType type, int64_t number) {
      return out_.add_constant(integer_tensor({type, {1}}, {number}));
    };
    const ValueId no = out_.add_constant(bool_attribute(false));
    return append(Op::Rescale,
                  {out_.add_constant(bool_attribute(true)),
                   out_.add_constant(enum_attribute(RoundingMode::Single)), no, no, no, value,
                   one(DType::Int32, 1 << 30), one(DType::Int8, dtype == DType::Int8 ? 38 : 30),
                   one(from, 0), one(dtype, 0)},
                  dtype);
  }

  Result<ValueId> with_signature(const NodeView& node, const Signature& signature) {
    std::vector<ValueId> operands;
    for (size_t i = 0; const ValueId operand : node.node().operands) {
      const Operand& row = info(node.op()).operand_at(i++);
      const DType dtype = signature.type_of(row.role).value_or(DType::Int8);
      if (row.kind == Kind::AccType) {
        operands.push_back(out_.add_constant(enum_attribute(AccType::Int32)));
      } else if (holds_floats(operand) && (row.kind == Kind::Parameter || row.arg == Arg::Bias)) {
        operands.push_back(out_.add_constant(zero_tensor({dtype, source_.type(operand).shape})));
      } else {
        operands.push_back(holds_floats(operand) ? TRY(rescaled(copy_of(operand), dtype))
                                                 : copy_of(operand));
      }
    }
    const ValueId result = TRY(append(node.op(), std::move(operands), signature.out));
    return holds_floats(node.result()) ? rescaled(result, DType::Int8) : result;
  }

  Result<ValueId> convert(const NodeView& node) {
    const std::vector<ValueId>& operands = node.node().operands;
    if (!holds_floats(node.result()) &&
        std::ranges::none_of(operands, [&](ValueId id) { return holds_floats(id); })) {
      const auto copies = std::views::transform(operands, [&](ValueId id) { return copy_of(id); });
      return append(node.op(), {std::from_range, copies}, node.result_type().dtype);
    }
    if (node.op() == Op::Cast) {
      return rescaled(copy_of(node.input()),
                      holds_floats(node.result()) ? DType::Int8 : node.result_type().dtype);
    }
    for (const DType dtype : {DType::Int8, DType::Int32}) {
      for (const Signature& signature : info(node.op()).signatures) {
        if (signature.in != dtype || (node.has(Arg::Weight) && signature.weight != DType::Int8))
          continue;
        if (Result<ValueId> result = with_signature(node, signature)) return result;
      }
    }
    const auto varies = [&](ValueId id) { return !source_.is_constant(id); };
    if (info(node.op()).fusion != Fusion::Elementwise ||
        std::ranges::count_if(operands, varies) != 1) {
      return unsupported("it has no integer form");
    }
    const std::vector<int64_t> entries(
        std::from_range, std::views::reverse(std::views::iota(INT8_MIN, INT8_MAX + 1)));
    const ValueId table =
        out_.add_constant(integer_tensor({DType::Int8, {std::ssize(entries)}}, entries));
    return append(Op::Table, {copy_of(*std::ranges::find_if(operands, varies)), table},
                  DType::Int8);
  }

  const Graph& source_;
  Graph out_;
  std::vector<ValueId> copies_;
};

}  // namespace

std::optional<Graph> as_if_quantised(const Graph& graph) {
  Result<Graph> quantised = Quantiser(graph).run();
  if (!quantised) return std::nullopt;
  return *std::move(quantised);
}

std::optional<Graph> bypassed(Graph graph, const std::function<bool(const Node&)>& is_dropped) {
  std::map<ValueId, ValueId> sources;  // Of each dropped result, by way of first inputs.
  bool is_sound = true;
  const auto redirect = [&](ValueId& value) {
    const auto source = sources.find(value);
    if (source == sources.end()) return;
    is_sound &= source->second.valid() && graph.type(source->second) == graph.type(value);
    value = source->second;
  };
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (!is_dropped(node)) {
      std::ranges::for_each(node.operands, redirect);
      graph.nodes.push_back(std::move(node));
      continue;
    }
    const auto input =
        std::ranges::find_if(node.operands, [&](ValueId id) { return !graph.is_constant(id); });
    const ValueId first = input == node.operands.end() ? ValueId() : *input;
    for (const ValueId result : node.results)
      sources[result] = sources.contains(first) ? sources[first] : first;
  }
  for (Port& output : graph.outputs) redirect(output.value);
  if (!is_sound) return std::nullopt;
  return graph;
}

Graph excerpt_of(const Graph& graph, std::span<const NodeId> nodes) {
  return excerpt_of(graph, nodes, use_counts(graph));
}

Graph excerpt_of(const Graph& graph, std::span<const NodeId> nodes, std::span<const int> uses) {
  std::map<ValueId, int> inner_uses;
  for (const NodeId id : nodes) {
    for (const ValueId operand : graph.node(id).operands) ++inner_uses[operand];
  }
  std::vector<ValueId> results;
  for (const NodeId id : nodes) {
    for (const ValueId result : graph.node(id).results) {
      if (uses[result.index] > inner_uses[result]) results.push_back(result);
    }
  }
  Graph part = subgraph(graph, nodes, results).graph;
  part.variables = graph.variables;
  return part;
}

}  // namespace tosac::check
