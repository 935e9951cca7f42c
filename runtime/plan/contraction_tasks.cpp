#include "runtime/plan/contraction_tasks.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace tosac::plan {
namespace {

std::optional<Tiled> describe_anchor(const Graph& graph, const Group& group, const DeviceCaps& caps,
                                     const Options& options) {
  if (!group.anchor.valid()) return std::nullopt;
  const NodeView anchor(graph, graph.node(group.anchor));
  if (info(anchor.op()).fusion != Fusion::Contraction) return std::nullopt;
  Contraction form = describe_contraction(anchor);
  form.stored_type = graph.type(group.result).dtype;
  const int64_t macs = form.macs();
  // Wider weights would cost a GPU its dot products.
  const bool packs = options.arithmetic ? depth_per_product(*options.arithmetic, DType::Int8) > 1
                                        : !caps.is_cpu && caps.integer_dot_product;
  for (const NodeId id : group.nodes) {
    const NodeView node(graph, graph.node(id));
    if (packs || node.result() != form.input) continue;
    form = absorb_resize(form, node).value_or(form);
    break;
  }
  return Tiled{.forms = {form}, .macs = macs};
}

std::set<ValueId> loaded_values(const Graph& graph, const Task& task) {
  std::set<ValueId> values;
  for (const NodeId id : task.nodes) {
    for (const ValueId input : NodeView(graph, graph.node(id)).inputs()) {
      if (!graph.is_constant(input)) values.insert(input);
    }
  }
  for (const NodeId id : task.nodes) values.erase(graph.node(id).results.front());
  return values;
}

void absorb(ScheduledTask& first, ScheduledTask sibling) {
  first.task.targets.append_range(sibling.task.targets);
  for (const NodeId node : sibling.task.nodes) {
    if (!std::ranges::contains(first.task.nodes, node)) first.task.nodes.push_back(node);
  }
  first.contraction->forms.append_range(sibling.contraction->forms);
  first.contraction->macs += sibling.contraction->macs;
}

class Scheduler {
 public:
  Scheduler(const Graph& graph, const DeviceCaps& caps, const Options& options)
      : graph_(graph), caps_(caps), options_(options) {}

  void merge_siblings(std::vector<ScheduledTask>& tasks) {
    using Family = std::tuple<ValueId, int64_t, std::string, std::set<ValueId>>;
    std::map<Family, std::vector<size_t>> families;
    for (size_t i = 0; i < tasks.size(); ++i) {
      if (!tasks[i].contraction) continue;
      const Contraction& form = tasks[i].contraction->forms.front();
      if (!form.constant) continue;
      families[{form.input, form.zero_points->input, signature(form),
                loaded_values(graph_, tasks[i].task)}]
          .push_back(i);
    }
    for (const auto& [family, members] : families) {
      const Contraction form = tasks[members.front()].contraction->forms.front();
      // One binding is for the constants.
      const int64_t room = caps_.max_storage_buffers - 1 - std::ssize(std::get<3>(family));
      for (int64_t first = 0; first < std::ssize(members);) {
        const int64_t count = best_count(form, std::min(std::ssize(members) - first, room));
        for (int64_t i = 1; i < count; ++i) {
          absorb(tasks[members[first]], std::exchange(tasks[members[first + i]], {}));
        }
        first += count;
      }
    }
    std::erase_if(tasks, [](const ScheduledTask& task) { return task.task.targets.empty(); });
  }

  void choose(Tiled& tiled) {
    tiled.layer = name(tiled.forms.front(), std::ssize(tiled.forms));
    const std::vector<Schedule>& all = candidates(tiled.forms.front(), std::ssize(tiled.forms));
    auto chosen = all.begin() +
                  static_cast<int64_t>(options_.candidate < all.size() ? options_.candidate : 0);
    if (const auto tuned = options_.tuned.find(tiled.layer); tuned != options_.tuned.end()) {
      const auto named = std::ranges::find(all, tuned->second, describe);
      if (named != all.end()) chosen = named;
    }
    tiled.schedule = *chosen;
    tiled.candidates = all.size();
  }

 private:
  static std::string name(const Contraction& form, int64_t siblings) {
    return fmt::format("{} of {}", siblings, signature(form));
  }

  const std::vector<Schedule>& candidates(const Contraction& form, int64_t siblings) {
    const auto [entry, added] = lists_.try_emplace(name(form, siblings));
    if (added) entry->second = list_schedules(form, siblings, caps_, options_);
    return entry->second;
  }

  // How many of `most` siblings one kernel should take.
  int64_t best_count(const Contraction& form, int64_t most) {
    constexpr int64_t kMostSiblings = 8;
    int64_t best = 1;
    double least = candidates(form, 1).front().cost;
    for (int64_t count = 2; count <= std::min(most, kMostSiblings); ++count) {
      const std::vector<Schedule>& all = candidates(form, count);
      if (all.empty()) break;
      const double each = all.front().cost / static_cast<double>(count);
      if (each < least) std::tie(best, least) = std::pair(count, each);
    }
    return best;
  }

  const Graph& graph_;
  const DeviceCaps& caps_;
  const Options& options_;
  std::map<std::string, std::vector<Schedule>> lists_;
};

}  // namespace

std::vector<ScheduledTask> schedule_groups(const Graph& graph, std::vector<Group> groups,
                                           const DeviceCaps& caps, const Options& options) {
  std::vector<ScheduledTask> tasks;
  tasks.reserve(groups.size());
  for (Group& group : groups) {
    std::optional<Tiled> tiled = describe_anchor(graph, group, caps, options);
    tasks.push_back({{{{group.result}}, std::move(group.nodes), group.anchor},
                     std::move(tiled),
                     group.joins_in_place});
  }
  Scheduler scheduler(graph, caps, options);
  if (options.fuse) scheduler.merge_siblings(tasks);
  for (ScheduledTask& task : tasks) {
    if (task.contraction) scheduler.choose(*task.contraction);
  }
  return tasks;
}

}  // namespace tosac::plan
