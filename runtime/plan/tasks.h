#pragma once

#include <optional>
#include <vector>

#include "runtime/plan/kernel.h"
#include "runtime/plan/schedule.h"

namespace tosac::plan {

struct Tiled {
  Contraction form;
  Schedule schedule;
};

struct ScheduledTask {
  Task task;
  std::optional<Tiled> contraction;
};

struct Work {
  std::vector<Storage> storages;
  std::vector<ScheduledTask> tasks;  // In an order that they can run in.
};

// Groups the nodes, schedules the contractions and chooses layouts. Inputs and outputs are dense,
// so a task that only copies is added where a contraction needs one of them padded.
Work assign_tasks(const Graph& graph, const DeviceCaps& caps, const Options& options);

}  // namespace tosac::plan
