#pragma once

#include <optional>
#include <vector>

#include "runtime/plan/schedule.h"
#include "runtime/plan/task.h"

namespace tosac::plan {

struct Tiled {
  std::vector<Contraction> forms;  // One for each target.
  Schedule schedule;
  std::string layer;
  size_t candidates = 1;
  int64_t macs = 0;  // As the graph has them.
};

struct ScheduledTask {
  Task task;
  std::optional<Tiled> contraction;
  bool joins_in_place = false;  // See Group. No such task is left in Work.
};

struct Work {
  std::vector<Storage> storages;
  std::vector<ScheduledTask> tasks;  // In an order that they can run in.
};

// Groups the nodes, schedules the contractions and chooses layouts. Inputs and outputs are dense,
// so a task that only copies is added where a contraction needs one of them padded, or where a
// CONCAT's input cannot be stored in place.
Work assign_tasks(const Graph& graph, const DeviceCaps& caps, const Options& options);

}  // namespace tosac::plan
