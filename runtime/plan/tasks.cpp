#include "runtime/plan/tasks.h"

#include <algorithm>
#include <ranges>

#include "base/sizes.h"
#include "runtime/plan/groups.h"

namespace tosac::plan {
namespace {

TensorType padded(TensorType type) {
  if (type.rank() > 0) type.shape.back() = round_up(type.shape.back(), per_word(type.dtype));
  return type;
}

class Assigner {
 public:
  explicit Assigner(const Graph& graph)
      : graph_(graph),
        homes_(graph.value_count()),
        padded_copies_(graph.value_count()),
        read_as_words_(graph.value_count()) {}

  Work run(const DeviceCaps& caps, const Options& options) && {
    for (size_t i = 0; i < graph_.inputs.size(); ++i) {
      const ValueId value = graph_.inputs[i].value;
      homes_[value.index] = add_storage({graph_.type(value), Memory::Input, i});
    }
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      const ValueId value = graph_.outputs[i].value;
      outputs_.emplace(value, add_storage({graph_.type(value), Memory::Output, i}));
    }
    std::vector<ScheduledTask> tasks;
    for (Group& group : form_groups(graph_, caps, options.fuse)) {
      ScheduledTask& next = tasks.emplace_back(
          Task{.result = group.result, .nodes = std::move(group.nodes), .anchor = group.anchor});
      if (!group.anchor.valid()) continue;
      const NodeView anchor(graph_, graph_.node(group.anchor));
      if (info(anchor.op()).fusion != Fusion::Contraction) continue;
      const Contraction form = describe_contraction(anchor);
      next.contraction = {form, choose_schedule(graph_, form, caps, options)};
      if (wants_padding(next, form.input)) read_as_words_[form.input.index] = true;
    }
    for (ScheduledTask& task : tasks) place(std::move(task));
    for (const auto& [value, storage] : outputs_) {
      if (storage != homes_[value.index]) add_copy(value, storage);
    }
    return std::move(work_);
  }

 private:
  StorageId add_storage(Storage storage) {
    work_.storages.push_back(std::move(storage));
    return StorageId(work_.storages.size() - 1);
  }

  void add_copy(ValueId value, StorageId target) {
    Task task = {.result = value, .target = target};
    if (homes_[value.index].valid()) task.sources.emplace(value, homes_[value.index]);
    work_.tasks.push_back({std::move(task)});
  }

  // Whether the task reads `value` by words, and its rows are not whole words already.
  [[nodiscard]] bool wants_padding(const ScheduledTask& task, ValueId value) const {
    return task.contraction && task.contraction->form.input == value &&
           task.contraction->form.multiplier == 0 && graph_.type(value).dtype == DType::Int8 &&
           padded(graph_.type(value)) != graph_.type(value);
  }

  StorageId padded_source(ValueId value) {
    const StorageId home = homes_[value.index];
    const TensorType type = padded(graph_.type(value));
    if (home.valid() && work_.storages[home.index].type == type) return home;
    StorageId& copy = padded_copies_[value.index];
    if (!copy.valid()) {
      copy = add_storage({type});
      add_copy(value, copy);
    }
    return copy;
  }

  StorageId choose_target(const ScheduledTask& task) {
    const ValueId result = task.task.result;
    const TensorType& dense = graph_.type(result);
    const bool can_be_dense =
        !task.contraction || padded(dense) == dense ||
        fills_dense_words(task.contraction->form, task.contraction->schedule, dense.dtype);
    const auto output = outputs_.lower_bound(result);
    if (can_be_dense && output != outputs_.end() && output->first == result) return output->second;
    return add_storage({can_be_dense && !read_as_words_[result.index] ? dense : padded(dense)});
  }

  void place(ScheduledTask scheduled) {
    Task& task = scheduled.task;
    for (const NodeId id : task.nodes) {
      for (const ValueId input : NodeView(graph_, graph_.node(id)).inputs()) {
        const StorageId source =
            wants_padding(scheduled, input) ? padded_source(input) : homes_[input.index];
        if (source.valid()) task.sources.emplace(input, source);
      }
    }
    task.target = homes_[task.result.index] = choose_target(scheduled);
    work_.tasks.push_back(std::move(scheduled));
  }

  const Graph& graph_;
  Work work_;
  std::multimap<ValueId, StorageId> outputs_;
  std::vector<StorageId> homes_;  // Per value: where it is first stored, if it is.
  std::vector<StorageId> padded_copies_;
  std::vector<bool> read_as_words_;
};

}  // namespace

Work assign_tasks(const Graph& graph, const DeviceCaps& caps, const Options& options) {
  return Assigner(graph).run(caps, options);
}

}  // namespace tosac::plan
