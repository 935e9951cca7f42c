#include "ethosu/compiler/lowering.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "base/text.h"
#include "ethosu/compiler/fusion.h"
#include "ethosu/compiler/recipes.h"

namespace tosac::ethosu::compiler {
namespace {

// Deeper ones are copied, which bounds the recursion.
constexpr int kMaxNestedHomes = 64;
constexpr int kMaxGroupsSkipped = 8;
constexpr int64_t kMinCopiedImage = 4096;  // Elements.

bool is_only_view(Op op) {
  return op == Op::Reshape || op == Op::Transpose || op == Op::Reverse || op == Op::Slice ||
         op == Op::Identity;
}

bool is_assembly(Op op) { return op == Op::Concat || op == Op::Pad; }

Result<> check_operands(const NodeView& node) {
  for (size_t i = 0; const ValueId operand : node.node().operands) {
    const Operand& row = info(node.op()).operand_at(i++);
    if (row.kind == Kind::Parameter && !node.graph().is_constant(operand)) {
      return refusal(fmt::format("its {} goes into the command stream", row.arg),
                     "make it a constant");
    }
  }
  return {};
}

class Lowering {
 public:
  Lowering(const Graph& graph, const Abilities& abilities, bool has_far_ports, bool is_whole)
      : graph_(graph),
        producers_(producers(graph)),
        groups_(find_groups(graph, abilities)),
        builder_(abilities),
        has_far_ports_(has_far_ports),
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
  // The operator that would copy a value, unless the one before writes where that copy would go.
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
      const Node& node = graph_.node(nodes[i]);
      for (size_t position = 0; const ValueId operand : node.operands) {
        // A parameter that is not constant is neither a source nor the group's own.
        if (info(node.op).operand_at(position++).kind == Kind::Parameter) continue;
        if (producers_[operand.index].valid() && seen.insert(operand).second)
          nodes.push_back(producers_[operand.index]);
      }
    }
    std::ranges::sort(
        nodes, {}, [&](NodeId id) { return std::pair(id != group.core.value_or(group.last), id); });
    return nodes;
  }

  [[nodiscard]] Result<> check_type(ValueId value) const {
    const DType dtype = graph_.type(value).dtype;
    if (is_float(dtype)) {
      return refusal(fmt::format("the NPU has no {}", dtype),
                     "quantise the model to int8 or int16");
    }
    if (dtype != DType::Int48) return {};
    if (!builder_.abilities.pools_sums) {
      return refusal("the NPU cannot store int48",
                     "follow each int16 sum with one RESCALE, and nothing else");
    }
    if (producers_[value.index].valid() && !outputs_.contains(value)) return {};
    return refusal("an input or output cannot be int48", "follow each int16 sum with a RESCALE");
  }

  void find_homes() {
    for (const Port& output : graph_.outputs) {
      outputs_.insert(output.value);
      ++readers_[output.value];
    }
    for (const Group& group : groups_) {
      for (const ValueId result : graph_.node(group.last).results) writers_[result] = &group;
      for (const Group::Source& source : group.sources) ++readers_[source.value];
    }
    for (const Group& group : std::views::reverse(groups_)) {
      if (!group.core) continue;
      const NodeView node(graph_, graph_.node(*group.core));
      const auto outer = homes_.find(node.result());
      const int nesting = outer == homes_.end() ? 1 : outer->second.nesting + 1;
      for (size_t i = 0; i < group.sources.size() && nesting <= kMaxNestedHomes; ++i) {
        const ValueId value = group.sources[i].value;
        const bool rearranges = node.op() == Op::Transpose || node.op() == Op::Reverse ||
                                (node.op() == Op::Reshape && nesting > 1) ||
                                (node.op() == Op::Matmul && i == 1);
        if (is_assembly(node.op()) ? !is_long_skip(value, group)
                                   : rearranges && readers_[value] == 1)
          homes_.try_emplace(value, *group.core, i, nesting);
      }
    }
  }

  // As in a U-Net. Written in place, it would keep the whole of a CONCAT alive all that time.
  [[nodiscard]] bool is_long_skip(ValueId value, const Group& assembly) const {
    const auto writer = writers_.find(value);
    return writer != writers_.end() && readers_.at(value) > 1 &&
           &assembly - writer->second > kMaxGroupsSkipped;
  }

  // Whether to write a value there would cost no more than to write it densely and copy it.
  [[nodiscard]] bool suits(ValueId value, const View& place) const {
    if (place.is_readable()) return true;
    if (readers_.at(value) > 1) return false;
    const Group& group = *writers_.at(value);
    const bool turns = builder_.abilities.turns_output;
    if (!group.core) {
      return turns || (group.epilogue.scales.size() == 1 && size_bytes(place.dtype) <= 2 &&
                       size_bytes(graph_.type(group.sources[0].value).dtype) <= 2);
    }
    const NodeView core(graph_, graph_.node(*group.core));
    if (is_only_view(core.op())) return true;
    if (is_assembly(core.op()) || info(core.op()).fusion == Fusion::Elementwise) return turns;
    const bool goes_by_images = core.op() == Op::Conv2d || core.op() == Op::DepthwiseConv2d ||
                                core.op() == Op::Matmul || core.has(Arg::Kernel);
    return turns && goes_by_images && place.adjacent_axis() != 0;
  }

  std::optional<View> home_of(ValueId value) {
    const auto home = homes_.find(value);
    if (home == homes_.end()) return std::nullopt;
    const NodeView node(graph_, graph_.node(home->second.node));
    const auto& [dtype, shape] = graph_.type(value);
    // A MATMUL reads its second operand a column at a time.
    const std::optional<View> place =
        node.op() == Op::Matmul
            ? builder_.allocate({dtype, {shape[0], shape[2], shape[1]}}).permuted({{0, 2, 1}})
            : place_of_input(node, home->second.input, target_of(node.result()));
    return place && suits(value, *place) ? place : std::nullopt;
  }

  View target_of(ValueId value) {
    if (const auto known = views_.find(value); known != views_.end()) return known->second;
    std::optional<View> place = home_of(value);
    if (!place) {
      const auto& [dtype, shape] = graph_.type(value);
      place = builder_.allocate({dtype, writers_.at(value)->shape}).reshaped(shape);
    }
    return views_[value] = *place;
  }

  // The ports and constants have bools as 0 and 1, whatever the NPU's are.
  [[nodiscard]] bool is_mask(ValueId value) const {
    return graph_.type(value).dtype == DType::Bool && builder_.abilities.truth != 1;
  }

  Result<View> view(ValueId value) {
    if (graph_.is_constant(value)) {
      const Tensor tensor = graph_.constant(value);
      if (!is_mask(value)) return builder_.constant(tensor);
      std::vector<int64_t> masks = tensor.integers();
      for (int64_t& mask : masks) mask = mask == 0 ? 0 : builder_.abilities.truth;
      return builder_.constant(integer_tensor({DType::Int8, tensor.type.shape}, masks));
    }
    View& view = views_.at(value);
    if (is_mask(value) && !producers_[value.index].valid() && masked_.insert(value).second) {
      const View port = std::exchange(view, builder_.allocate(view.type()));
      TRY(to_mask(builder_, port, view));
    }
    return view;
  }

  [[nodiscard]] bool is_input(size_t buffer) const {
    // They were allocated in order.
    return std::ranges::binary_search(builder_.network.inputs, buffer);
  }

  // A window reads an image's few channels in bursts of one pixel, which DRAM is very slow at.
  // Whole rows can be copied to fast scratch in full bursts.
  Result<> bring_near(ValueId value) {
    View& image = views_.at(value);
    const Shape& shape = image.shape;
    if (!is_input(image.buffer) || !image.is_dense() || shape.size() != 4 ||
        shape[3] * size_bytes(image.dtype) >= kBrickDepth ||
        element_count(shape) < kMinCopiedImage) {
      return {};
    }
    const int64_t row = shape[2] * shape[3];
    const int64_t depth = std::gcd(row, 8 * kBrickDepth);
    const Shape rows = {shape[0] * shape[1], row / depth, depth};
    if (depth < kBrickDepth) return {};
    const View far = std::exchange(image, builder_.allocate(image.type()));
    return builder_.add({.pool = builder_.summing_pool(far.dtype),
                         .input = far.reshaped(rows)->feature_map(),
                         .output = image.reshaped(rows)->feature_map()});
  }

  [[nodiscard]] bool is_bias(const Group& group, ValueId value) const {
    const NodeView core(graph_, graph_.node(group.core.value_or(group.last)));
    return core.has(Arg::Bias) && core.operand(Arg::Bias) == value;
  }

  Result<> lower(const Group& group, const NodeView& last) {
    // Before the types, as quantising would not help these.
    if (last.op() == Op::Custom || last.op() == Op::Fft2d || last.op() == Op::Rfft2d)
      return refusal("the NPU has no such operation", "leave it to the CPU");
    if (has_far_ports_ && group.core && graph_.node(*group.core).op == Op::Conv2d &&
        !graph_.is_constant(group.sources[0].value) && check_type(group.sources[0].value)) {
      TRY(bring_near(group.sources[0].value));
    }
    std::vector<Input> inputs;
    for (const auto& [value, prologue, narrowed] : group.sources) {
      // A bias goes into a filter, where int48 is allowed.
      if (!is_bias(group, value)) TRY(check_type(value));
      const View source = narrowed ? builder_.constant(*narrowed) : TRY(view(value));
      inputs.push_back({source, prologue});
    }
    TRY(check_type(last.result()));
    const NodeView core(graph_, graph_.node(group.core.value_or(group.last)));
    if (group.core) TRY(check_operands(core));
    if (group.core && is_only_view(core.op())) {
      const View result = TRY(view_of(builder_, core, inputs[0].view));
      // An output is copied anyway, and later readers may as well have that copy.
      views_[last.result()] =
          outputs_.contains(last.result()) ? TRY(builder_.dense(result)) : result;
      return {};
    }
    const auto write = [&](const View& target) {
      return group.core ? lower_core(core, inputs, target, group.epilogue)
                        : rescale(builder_, inputs[0], target, group.epilogue);
    };
    const View target = target_of(last.result());
    return target.shape == group.shape ? write(target)
                                       : builder_.write_as(target, group.shape, write);
  }

  Result<> assemble(const NodeView& node, std::span<const Input> inputs, const View& target) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const View place = place_of_input(node, i, target).value();
      if (!inputs[i].view.has_same_elements(place)) TRY(builder_.copy(inputs[i], place));
    }
    return node.op() == Op::Pad ? fill_padding(builder_, node, target) : Result<>();
  }

  Result<> lower_core(const NodeView& node, std::span<const Input> inputs, const View& target,
                      const Epilogue& epilogue) {
    using enum ElementwiseMode;
    const bool truth_is_greater = builder_.abilities.truth > 0;
    switch (node.op()) {
      case Op::Conv2d:
      case Op::Conv3d:
      case Op::DepthwiseConv2d:
      case Op::TransposeConv2d: return lower_convolution(builder_, node, inputs, target, epilogue);
      case Op::Matmul:
        return lower_matmul(builder_, node, inputs[0].view, inputs[1].view, target, epilogue);
      case Op::AvgPool2d:
      case Op::MaxPool2d:
        return lower_pool(builder_, node, inputs[0].view, target, epilogue.activation);
      case Op::Resize: return lower_resize(builder_, node, inputs[0].view, target, epilogue);
      case Op::Argmax: return argmax(builder_, node.integer(Arg::Axis), inputs[0].view, target);
      case Op::ReduceSum: return reduce_sum(builder_, inputs[0], target, epilogue);
      case Op::ReduceMax: return reduce_extreme(builder_, Max, inputs[0].view, target);
      case Op::ReduceMin: return reduce_extreme(builder_, Min, inputs[0].view, target);
      case Op::ReduceAny:
        return reduce_extreme(builder_, truth_is_greater ? Max : Min, inputs[0].view, target);
      case Op::ReduceAll:
        return reduce_extreme(builder_, truth_is_greater ? Min : Max, inputs[0].view, target);
      case Op::Concat:
      case Op::Pad: return assemble(node, inputs, target);
      case Op::Tile: return tile(builder_, inputs[0].view, target);
      case Op::Gather:
      case Op::Scatter:
        if (!builder_.abilities.has_indexed_dma)
          return refusal("the NPU has no such operation",
                         "leave it to the CPU, or use an Ethos-U85");
        return node.op() == Op::Gather
                   ? gather(builder_, inputs[0].view, inputs[1].view, target)
                   : scatter(builder_, inputs[0].view, inputs[1].view, inputs[2].view, target);
      case Op::Rescale:
        return refusal("TOSA gives its multiplier or shift no meaning",
                       "keep the shift from 2 to 62, and the multiplier positive");
      default: break;
    }
    if (info(node.op()).fusion != Fusion::Elementwise) {
      return refusal("the NPU has no such operation", "leave it to the CPU");
    }
    return lower_elementwise(builder_, node, inputs, target, epilogue);
  }

  // A port is a whole buffer, and no other port's.
  Result<> add_output(ValueId value) {
    Network& network = builder_.network;
    View result = TRY(view(value));
    const Buffer& buffer = network.buffers[result.buffer];
    if (is_mask(value) || buffer.constant || !result.is_dense() ||
        buffer.size_bytes() != result.type().size_bytes() || is_input(result.buffer) ||
        output_buffers_.contains(result.buffer)) {
      if (is_whole_) TRY(check_type(value));
      const View source = std::exchange(result, builder_.allocate(result.type()));
      if (is_whole_) {
        TRY(is_mask(value) ? mask_to_bit(builder_, source, result)
                           : builder_.copy({source}, result));
      }
    }
    network.outputs.push_back(result.buffer);
    output_buffers_.insert(result.buffer);
    return {};
  }

  const Graph& graph_;
  std::vector<NodeId> producers_;
  std::vector<Group> groups_;
  Builder builder_;
  std::map<ValueId, View> views_;
  std::map<ValueId, Home> homes_;
  std::map<ValueId, int> readers_;
  std::map<ValueId, const Group*> writers_;
  std::set<ValueId> outputs_;
  std::set<size_t> output_buffers_;
  std::set<ValueId> masked_;  // The inputs whose views are now masks.
  std::vector<Layer> layers_;
  bool has_far_ports_;  // Whether other tensors may lie in a faster memory.
  bool is_whole_;
};

}  // namespace

Lowered lower(const Graph& graph, const System& system, Goal goal, bool is_whole) {
  const bool has_far_ports = system.has_fast_scratch() && goal == Goal::Performance;
  return Lowering(graph, abilities_of(system.accelerator->family), has_far_ports, is_whole).run();
}

}  // namespace tosac::ethosu::compiler
