#include "shader/partition.h"

#include <algorithm>
#include <map>

#include "tosa/custom.h"
#include "tosa/subgraph.h"

namespace tosac::shader {
namespace {

// The operators of one graph segment, and then the shaders that need no later one.
struct Stage {
  std::vector<NodeId> nodes;
  std::vector<size_t> outputs;
  std::vector<ValueId> results;  // Per output.
  std::vector<Segment> shaders;
};

class Partitioner {
 public:
  Partitioner(const Graph& graph, const NeedsCopy& needs_copy)
      : graph_(graph),
        needs_copy_(needs_copy),
        producers_(producers(graph)),
        ready_(graph.value_count()) {}

  Partition run() && {
    for (const Port& input : graph_.inputs) homes_[input.value] = add_tensor(input.value);
    const size_t first_output = tensors_.size();
    for (const Port& output : graph_.outputs) {
      const size_t tensor = add_tensor(output.value);
      if (producers_[output.value.index].valid()) homes_.emplace(output.value, tensor);
    }
    for (size_t i = 0; i < graph_.nodes.size(); ++i) place(NodeId(i));
    for (size_t tensor = first_output; const Port& output : graph_.outputs) {
      const auto home = homes_.find(output.value);
      const bool is_home = home != homes_.end() && home->second == tensor;
      if (!is_home || !comes_from_shader(output.value)) fill(tensor, output.value);
      ++tensor;
    }
    return finish(first_output);
  }

 private:
  Stage& stage(size_t index) {
    if (index >= stages_.size()) stages_.resize(index + 1);
    return stages_[index];
  }

  [[nodiscard]] bool comes_from_shader(ValueId value) const {
    const NodeId producer = producers_[value.index];
    return producer.valid() && is_shader({graph_, graph_.node(producer)});
  }

  size_t add_tensor(ValueId value) {
    tensors_.push_back(value);
    return tensors_.size() - 1;
  }

  // The first graph segment that can writes `value` to `tensor`, which is returned.
  size_t fill(size_t tensor, ValueId value) {
    Stage& writer = stage(ready_[value.index]);
    writer.outputs.push_back(tensor);
    writer.results.push_back(value);
    return tensor;
  }

  // The tensor that later segments read `value` from.
  size_t home_of(ValueId value) {
    if (const auto found = homes_.find(value); found != homes_.end()) return found->second;
    return homes_[value] = fill(add_tensor(value), value);
  }

  // Likewise for a value that a shader writes.
  size_t home_of_result(ValueId value) {
    if (!homes_.contains(value)) homes_[value] = add_tensor(value);
    return homes_[value];
  }

  void place(NodeId id) {
    const NodeView node(graph_, graph_.node(id));
    if (is_shader(node)) return place_shader(id, node);
    size_t index = 0;
    for (const ValueId operand : node.node().operands)
      index = std::max(index, ready_[operand.index]);
    for (const ValueId operand : node.node().operands) {
      if (!graph_.is_constant(operand) && ready_[operand.index] < index) home_of(operand);
    }
    stage(index).nodes.push_back(id);
    for (const ValueId result : node.node().results) ready_[result.index] = index;
  }

  void place_shader(NodeId id, const NodeView& node) {
    Segment segment = {.shader = id};
    for (size_t i = 0; const ValueId input : node.inputs()) {
      const std::optional<Copy> copy = needs_copy_ ? needs_copy_(id, i) : std::nullopt;
      ++i;
      if (graph_.is_constant(input) && !copy) continue;
      if (!copy) {
        segment.inputs.push_back(home_of(input));
      } else if (copy->into_result) {
        segment.inputs.push_back(fill(home_of_result(node.result(*copy->into_result)), input));
      } else {
        segment.inputs.push_back(fill(add_tensor(input), input));
      }
      if (copy || !comes_from_shader(input)) {
        last_stage_ = std::max(last_stage_, ready_[input.index]);
      }
    }
    for (const ValueId result : node.node().results) {
      segment.outputs.push_back(home_of_result(result));
      ready_[result.index] = last_stage_ + 1;
    }
    stage(last_stage_).shaders.push_back(std::move(segment));
  }

  [[nodiscard]] Segment extract(const Stage& stage) const {
    Subgraph part = subgraph(graph_, stage.nodes, stage.results);
    Segment segment = {.graph = std::move(part.graph), .outputs = stage.outputs};
    for (const ValueId source : part.sources) segment.inputs.push_back(homes_.at(source));
    return segment;
  }

  // The outputs were numbered before the tensors between segments, and move to the end.
  Partition finish(size_t first_output) {
    Partition out;
    for (Stage& stage : stages_) {
      if (!stage.outputs.empty()) out.segments.push_back(extract(stage));
      std::ranges::move(stage.shaders, std::back_inserter(out.segments));
    }
    const size_t outputs = graph_.outputs.size();
    const size_t between = tensors_.size() - first_output - outputs;
    for (Segment& segment : out.segments) {
      for (auto* indices : {&segment.inputs, &segment.outputs}) {
        for (size_t& tensor : *indices) {
          if (tensor < first_output) continue;
          tensor = tensor < first_output + outputs ? tensor + between : tensor - outputs;
        }
      }
    }
    const std::span rest = std::span(tensors_).subspan(first_output);
    std::ranges::rotate(rest, rest.begin() + std::ssize(graph_.outputs));
    out.tensors = std::move(tensors_);
    return out;
  }

  const Graph& graph_;
  const NeedsCopy& needs_copy_;
  std::vector<NodeId> producers_;
  std::vector<size_t> ready_;  // Per value: the first stage whose operators can read it.
  std::map<ValueId, size_t> homes_;
  std::vector<ValueId> tensors_;
  std::vector<Stage> stages_;
  size_t last_stage_ = 0;  // Of the latest shader.
};

Partition whole(const Graph& graph) {
  Partition out = {.segments = {{.graph = graph}}};
  for (const Port& port : graph.inputs) {
    out.segments[0].inputs.push_back(out.tensors.size());
    out.tensors.push_back(port.value);
  }
  for (const Port& port : graph.outputs) {
    out.segments[0].outputs.push_back(out.tensors.size());
    out.tensors.push_back(port.value);
  }
  return out;
}

}  // namespace

Partition partition(const Graph& graph, const NeedsCopy& needs_copy) {
  return find_shaders(graph).empty() ? whole(graph) : Partitioner(graph, needs_copy).run();
}

std::vector<NodeId> find_shaders(const Graph& graph) {
  std::vector<NodeId> shaders;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (is_shader({graph, graph.nodes[i]})) shaders.emplace_back(i);
  }
  return shaders;
}

std::vector<NodeView> all_shaders(const Graph& graph) {
  std::vector<NodeView> shaders;
  for (const Node& node : graph.nodes) {
    if (is_shader({graph, node})) shaders.emplace_back(graph, node);
    for (const Graph& region : node.regions) shaders.append_range(all_shaders(region));
  }
  return shaders;
}

}  // namespace tosac::shader
