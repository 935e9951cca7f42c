#include "ethosu/compiler/lowering.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"
#include "ethosu/compiler/fusion.h"
#include "ethosu/compiler/recipes.h"

namespace tosac::ethosu::compiler {
namespace {

// Deeper ones are copied, which bounds the recursion.
constexpr int kMaxNestedHomes = 64;

bool is_only_view(Op op) {
  return op == Op::Reshape || op == Op::Transpose || op == Op::Reverse || op == Op::Slice ||
         op == Op::Identity;
}

Result<> check_type(DType dtype) {
  if (is_float(dtype)) {
    return refusal(fmt::format("the NPU has no {}", dtype), "quantise the model to int8 or int16");
  }
  if (dtype != DType::Int48) return {};
  return refusal("the NPU cannot store int48",
                 "follow each int16 sum with one RESCALE, and nothing else");
}

Result<> check_operands(const NodeView& node) {
  for (size_t i = 0; const ValueId operand : node.node().operands) {
    const Operand& row = info(node.op()).operand_at(i++);
    const bool is_fixed =
        row.kind == Kind::Parameter || row.arg == Arg::Weight || row.arg == Arg::Bias;
    if (is_fixed && !node.graph().is_constant(operand)) {
      return refusal(fmt::format("its {} goes into the command stream", row.arg),
                     "make it a constant");
    }
  }
  return {};
}

class Lowering {
 public:
  Lowering(const Graph& graph, bool is_whole)
      : graph_(graph),
        producers_(producers(graph)),
        groups_(find_groups(graph)),
        is_whole_(is_whole) {}

  Lowered run() && {
    for (const Port& input : graph_.inputs) {
      builder_.origin = "input " + quote(input.name);
      views_[input.value] = builder_.allocate(graph_.type(input.value));
      builder_.network.inputs.push_back(views_[input.value].buffer);
    }
    find_homes();
    for (const Group& group : groups_) {
      const NodeView last(graph_, graph_.node(group.last));
      builder_.origin = NodeView(graph_, graph_.node(group.core.value_or(group.last))).describe();
      const size_t kernels = builder_.network.kernels.size();
      const int64_t weights = builder_.weights;
      const Result<> status = lower(group, last);
      if (!status) {
        // What it took must not count against the operators after it.
        builder_.network.kernels.resize(kernels);
        builder_.weights = weights;
        for (const ValueId result : last.node().results)
          views_[result] = builder_.allocate(graph_.type(result));
      }
      add_layer(members(group), status);
    }
    for (const Port& output : graph_.outputs) {
      builder_.origin = "output " + quote(output.name);
      add_layer({}, add_output(output.value));
    }
    return {std::move(builder_.network), std::move(layers_)};
  }

 private:
  // A part of the result of a CONCAT or a PAD, which the operator before can write directly.
  struct Home {
    NodeId node;
    size_t input = 0;
    int nesting = 0;
  };

  void add_layer(std::vector<NodeId> nodes, const Result<>& status) {
    layers_.push_back({builder_.origin, std::move(nodes), {}, builder_.network.kernels.size()});
    if (status) return;
    const Diagnostic& error = status.error();
    layers_.back().refusal = {error.message,
                              error.notes.empty() ? "leave it to the CPU" : error.notes[0]};
    is_whole_ = false;
  }

  // All that lies between a group's sources and its result.
  [[nodiscard]] std::vector<NodeId> members(const Group& group) const {
    std::set<ValueId> seen(std::from_range,
                           std::views::transform(group.sources, &Group::Source::value));
    std::vector<NodeId> nodes = {group.last};
    for (size_t i = 0; i < nodes.size(); ++i) {
      for (const ValueId operand : graph_.node(nodes[i]).operands) {
        // A weight that is not constant is neither a source nor the group's own.
        const bool is_inner = nodes[i] != group.core || group.has_narrow_sources;
        if (is_inner && producers_[operand.index].valid() && seen.insert(operand).second)
          nodes.push_back(producers_[operand.index]);
      }
    }
    std::ranges::sort(
        nodes, {}, [&](NodeId id) { return std::pair(id != group.core.value_or(group.last), id); });
    return nodes;
  }

  void find_homes() {
    for (const Group& group : std::views::reverse(groups_)) {
      const NodeView node(graph_, graph_.node(group.last));
      if (node.op() != Op::Concat && node.op() != Op::Pad) continue;
      const auto outer = homes_.find(node.result());
      const int nesting = outer == homes_.end() ? 1 : outer->second.nesting + 1;
      for (size_t i = 0; i < group.sources.size() && nesting <= kMaxNestedHomes; ++i) {
        homes_.try_emplace(group.sources[i].value, group.last, i, nesting);
      }
    }
  }

  View view(ValueId value) {
    return graph_.is_constant(value) ? builder_.constant(graph_.constant(value)) : views_.at(value);
  }

  View target_of(ValueId value) {
    if (const auto known = views_.find(value); known != views_.end()) return known->second;
    const auto home = homes_.find(value);
    if (home == homes_.end()) return views_[value] = builder_.allocate(graph_.type(value));
    const NodeView node(graph_, graph_.node(home->second.node));
    return views_[value] = place_of_input(node, home->second.input, target_of(node.result()));
  }

  Result<> lower(const Group& group, const NodeView& last) {
    std::vector<Input> inputs;
    for (const auto& [value, prologue] : group.sources) {
      TRY(check_type(graph_.type(value).dtype));
      inputs.push_back({view(value), prologue});
    }
    TRY(check_type(last.result_type().dtype));
    if (!group.core) return rescale(builder_, inputs[0], target_of(last.result()), group.epilogue);
    const NodeView core(graph_, graph_.node(*group.core));
    TRY(check_operands(core));
    if (!is_only_view(core.op())) return lower_core(group, core, inputs, target_of(last.result()));
    views_[last.result()] = TRY(view_of(builder_, core, inputs[0].view));
    return {};
  }

  Result<> assemble(const NodeView& node, std::span<const Input> inputs, const View& target) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const View place = place_of_input(node, i, target);
      const View& input = inputs[i].view;
      if (input.buffer == place.buffer && input.offset == place.offset &&
          input.strides == place.strides)
        continue;
      TRY(builder_.copy(inputs[i], place));
    }
    return node.op() == Op::Pad ? fill_padding(builder_, node, target) : Result<>();
  }

  Result<> lower_core(const Group& group, const NodeView& node, std::span<const Input> inputs,
                      const View& target) {
    using enum ElementwiseMode;
    const Epilogue& epilogue = group.epilogue;
    switch (node.op()) {
      case Op::Conv2d:
      case Op::Conv3d:
      case Op::DepthwiseConv2d:
      case Op::TransposeConv2d:
        return lower_convolution(builder_, node, inputs[0].view, target, epilogue);
      case Op::Matmul:
        return lower_matmul(builder_, node, inputs[0].view, inputs[1].view, target, epilogue);
      case Op::AvgPool2d:
      case Op::MaxPool2d:
        return lower_pool(builder_, node, inputs[0].view, target, epilogue.activation);
      case Op::Resize: return lower_resize(builder_, node, inputs[0].view, target, epilogue);
      case Op::ReduceSum: return reduce_sum(builder_, inputs[0], target, epilogue);
      case Op::ReduceMax:
      case Op::ReduceAny: return reduce_extreme(builder_, Max, inputs[0].view, target);
      case Op::ReduceMin:
      case Op::ReduceAll: return reduce_extreme(builder_, Min, inputs[0].view, target);
      case Op::Concat:
      case Op::Pad: return assemble(node, inputs, target);
      case Op::Tile: return tile(builder_, inputs[0].view, target);
      case Op::Rescale:
        return refusal("TOSA gives its multiplier or shift no meaning",
                       "keep the shift from 2 to 62, and the multiplier positive");
      default: break;
    }
    if (info(node.op()).fusion != Fusion::Elementwise) {
      return refusal("the NPU has no such operation", "leave it to the CPU");
    }
    if (group.has_narrow_sources) {
      const ElementwiseMode mode = node.op() == Op::Add ? Add : node.op() == Op::Sub ? Sub : Mul;
      return builder_.elementwise(mode, inputs[0], inputs[1], target, epilogue);
    }
    const auto views = std::views::transform(inputs, &Input::view);
    return lower_elementwise(builder_, node, std::vector(std::from_range, views), target);
  }

  // A port is a whole buffer, and no other port's.
  Result<> add_output(ValueId value) {
    Network& network = builder_.network;
    View result = view(value);
    const Buffer& buffer = network.buffers[result.buffer];
    if (buffer.constant || !result.is_dense() ||
        buffer.size_bytes() != result.type().size_bytes() ||
        std::ranges::contains(network.inputs, result.buffer) ||
        std::ranges::contains(network.outputs, result.buffer)) {
      if (is_whole_) TRY(check_type(result.dtype));
      const View source = std::exchange(result, builder_.allocate(result.type()));
      if (is_whole_) TRY(builder_.copy({source}, result));
    }
    network.outputs.push_back(result.buffer);
    return {};
  }

  const Graph& graph_;
  std::vector<NodeId> producers_;
  std::vector<Group> groups_;
  Builder builder_;
  std::map<ValueId, View> views_;
  std::map<ValueId, Home> homes_;
  std::vector<Layer> layers_;
  bool is_whole_;
};

}  // namespace

Lowered lower(const Graph& graph, bool is_whole) { return Lowering(graph, is_whole).run(); }

}  // namespace tosac::ethosu::compiler
