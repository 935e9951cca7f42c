#include "runtime/plan/tasks.h"

#include <algorithm>
#include <ranges>

#include "base/sizes.h"
#include "runtime/plan/contraction_tasks.h"
#include "runtime/plan/elements.h"

namespace tosac::plan {
namespace {

TensorType padded(TensorType type) {
  if (type.rank() > 0) type.shape.back() = round_up(type.shape.back(), per_word(type.dtype));
  return type;
}

// A contraction that reads int8 by words wants rows that are whole words.
bool wants_padding(const Graph& graph, const ScheduledTask& task, ValueId value) {
  if (!task.contraction) return false;
  const Contraction& form = task.contraction->forms.front();
  return form.input == value && form.multiplier == 0 && form.input_type == DType::Int8 &&
         padded(graph.type(value)) != graph.type(value);
}

class Assigner {
 public:
  explicit Assigner(const Graph& graph)
      : graph_(graph),
        homes_(graph.value_count()),
        reserved_(graph.value_count()),
        padded_copies_(graph.value_count()),
        read_as_words_(graph.value_count()) {}

  Work run(std::vector<ScheduledTask> tasks) && {
    for (size_t i = 0; i < graph_.inputs.size(); ++i) {
      const ValueId value = graph_.inputs[i].value;
      homes_[value.index] = add_storage({graph_.type(value), Memory::Input, i});
    }
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      const ValueId value = graph_.outputs[i].value;
      outputs_.emplace(value, add_storage({graph_.type(value), Memory::Output, i}));
    }
    // Backwards, so that a CONCAT knows its own place before it deals out its parts.
    for (const ScheduledTask& task : std::views::reverse(tasks)) {
      if (task.joins_in_place) reserve_parts(task);
      if (!task.contraction) continue;
      const ValueId input = task.contraction->forms.front().input;
      if (wants_padding(graph_, task, input)) read_as_words_[input.index] = true;
    }
    for (ScheduledTask& task : tasks) {
      if (task.joins_in_place) {
        complete_parts(task);
      } else {
        place(std::move(task));
      }
    }
    for (const auto& [value, home] : outputs_) {
      if (home != homes_[value.index]) add_copy(value, home);
    }
    return std::move(work_);
  }

 private:
  Home add_storage(Storage storage) {
    work_.storages.push_back(std::move(storage));
    return {StorageId(work_.storages.size() - 1)};
  }

  void add_copy(ValueId value, const Home& home) {
    Task task = {.targets = {{value, home}}};
    if (homes_[value.index].storage.valid()) task.sources.emplace(value, homes_[value.index]);
    work_.tasks.push_back({std::move(task)});
  }

  // Where each input of a CONCAT lies in its result.
  std::vector<Target> parts(const ScheduledTask& concat) {
    const NodeView node(graph_, graph_.node(concat.task.nodes.front()));
    Home& whole = reserved_[node.result().index];
    if (!whole.storage.valid()) whole = choose_home(concat, node.result());
    const int64_t axis = node.integer(Arg::Axis);
    const Shape& shape = work_.storages[whole.storage.index].type.shape;
    const int64_t stride = element_count(Shape(shape.begin() + axis + 1, shape.end()));
    std::vector<Target> all;
    all.reserve(node.list().size());
    for (int64_t first = whole.first_element; const ValueId input : node.list()) {
      all.push_back({input, {whole.storage, first, true}});
      first += graph_.type(input).shape[axis] * stride;
    }
    return all;
  }

  void reserve_parts(const ScheduledTask& concat) {
    for (const auto& [value, home] : parts(concat)) {
      if (!outputs_.contains(value) && !reserved_[value.index].storage.valid()) {
        reserved_[value.index] = home;
      }
    }
  }

  void complete_parts(const ScheduledTask& concat) {
    for (const auto& [value, home] : parts(concat)) {
      if (homes_[value.index] != home) add_copy(value, home);
    }
    const ValueId result = concat.task.targets.front().value;
    homes_[result.index] = reserved_[result.index];
  }

  Home padded_source(ValueId value) {
    const Home& home = homes_[value.index];
    const TensorType type = padded(graph_.type(value));
    if (home.storage.valid() && work_.storages[home.storage.index].type == type) return home;
    Home& copy = padded_copies_[value.index];
    if (!copy.storage.valid()) {
      copy = add_storage({type});
      add_copy(value, copy);
    }
    return copy;
  }

  Home choose_home(const ScheduledTask& task, ValueId result) {
    if (reserved_[result.index].storage.valid()) return reserved_[result.index];
    const TensorType& dense = graph_.type(result);
    const bool can_be_dense =
        !task.contraction || padded(dense) == dense ||
        fills_dense_words(task.contraction->forms.front(), task.contraction->schedule);
    const auto output = outputs_.lower_bound(result);
    if (can_be_dense && output != outputs_.end() && output->first == result) return output->second;
    return add_storage({can_be_dense && !read_as_words_[result.index] ? dense : padded(dense)});
  }

  void place(ScheduledTask scheduled) {
    Task& task = scheduled.task;
    const auto is_evaluated = [&](ValueId value) {
      return std::ranges::contains(task.nodes, value,
                                   [&](NodeId id) { return graph_.node(id).results.front(); });
    };
    for (const NodeId id : task.nodes) {
      for (const ValueId input : NodeView(graph_, graph_.node(id)).inputs()) {
        if (is_evaluated(input)) continue;
        const Home source =
            wants_padding(graph_, scheduled, input) ? padded_source(input) : homes_[input.index];
        if (source.storage.valid()) task.sources.emplace(input, source);
      }
    }
    for (auto& [value, home] : task.targets) {
      home = homes_[value.index] = choose_home(scheduled, value);
    }
    work_.tasks.push_back(std::move(scheduled));
  }

  const Graph& graph_;
  Work work_;
  std::multimap<ValueId, Home> outputs_;
  // The rest are per value.
  std::vector<Home> homes_;     // Where it is first stored, once it is.
  std::vector<Home> reserved_;  // Where a CONCAT wants it stored.
  std::vector<Home> padded_copies_;
  std::vector<bool> read_as_words_;
};

}  // namespace

Work assign_tasks(const Graph& graph, const DeviceCaps& caps, const Options& options) {
  return Assigner(graph).run(
      schedule_groups(graph, form_groups(graph, caps, options.fuse), caps, options));
}

}  // namespace tosac::plan
