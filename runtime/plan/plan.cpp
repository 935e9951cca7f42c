#include "runtime/plan/plan.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "base/interval_packer.h"
#include "base/sizes.h"
#include "runtime/plan/decompose.h"
#include "runtime/plan/glsl_printer.h"
#include "runtime/plan/tasks.h"
#include "runtime/plan/tiles.h"
#include "tosa/verifier.h"

namespace tosac::plan {
namespace {

// A task is cut into at most this many dispatches to fit the device's buffer range.
constexpr int64_t kMaxPieces = 256;

// Each task goes in the current wave unless it reads what that wave writes. Keeping the graph's
// order, rather than starting everything as early as possible, keeps lifetimes short.
std::vector<int> form_waves(const Work& work) {
  std::vector<int> written_in(work.storages.size(), -1);
  std::vector<int> waves;
  int wave = 0;
  for (const ScheduledTask& scheduled : work.tasks) {
    for (const auto& [value, source] : scheduled.task.sources) {
      wave = std::max(wave, written_in[source.index] + 1);
    }
    written_in[scheduled.task.target.index] = wave;
    waves.push_back(wave);
  }
  return waves;
}

class Planner {
 public:
  Planner(const Graph& graph, const DeviceCaps& caps, Work work)
      : graph_(graph),
        caps_(caps),
        alignment_(std::max(caps.buffer_offset_alignment, kBufferGranule)),
        work_(std::move(work)),
        waves_(form_waves(work_)) {}

  Result<Plan> run() && {
    plan_.buffer_addresses = caps_.buffer_addresses;
    TRY(assign_memory());
    for (size_t i = 0; i < work_.tasks.size(); ++i) {
      const ScheduledTask& scheduled = work_.tasks[i];
      const Task& task = scheduled.task;
      Dispatch dispatch = {.wave = waves_[i], .schedule = task.nodes.empty() ? "copy" : "map"};
      for (const NodeId node : task.nodes) {
        dispatch.operators.push_back(NodeView(graph_, graph_.node(node)).describe());
      }
      Launch launch = map_launch(task, work_.storages[task.target.index], caps_);
      if (const auto& tiled = scheduled.contraction) {
        launch = contraction_launch(tiled->form, tiled->schedule);
        dispatch.schedule = describe(tiled->schedule);
        dispatch.macs = tiled->form.macs();
      }
      TRY(within(task.nodes.empty() ? "" : dispatch.operators.front(),
                 generate(scheduled, launch, dispatch, 0, launch.workgroups)));
    }
    return std::move(plan_);
  }

 private:
  // Lifetimes count waves, so that reuse cannot race within one.
  Result<> assign_memory() {
    std::vector<Interval> lives(work_.storages.size());
    for (size_t i = 0; i < work_.tasks.size(); ++i) {
      const Task& task = work_.tasks[i].task;
      lives[task.target.index] = {work_.storages[task.target.index].size_bytes(), waves_[i],
                                  waves_[i]};
      for (const auto& [value, source] : task.sources) lives[source.index].last = waves_[i];
    }
    std::vector<Interval> scratch;
    for (size_t i = 0; i < lives.size(); ++i) {
      const Storage& storage = work_.storages[i];
      if (storage.size_bytes() > caps_.max_allocation_bytes) {
        return unsupported("a tensor {} is past the device's limit of {} bytes for one allocation",
                           storage.type, caps_.max_allocation_bytes);
      }
      if (storage.memory == Memory::Scratch) scratch.push_back(lives[i]);
    }
    const Packing packing = pack_intervals(scratch, alignment_, caps_.max_allocation_bytes);
    CHECK(is_sound(scratch, packing));
    plan_.scratch_bytes = packing.arena_bytes;
    auto placement = packing.placements.begin();
    for (const Storage& storage : work_.storages) {
      Binding& home = homes_.emplace_back(storage.memory, storage.port, 0, storage.size_bytes());
      if (storage.memory != Memory::Scratch) continue;
      home.buffer = placement->arena;
      home.offset_bytes = (placement++)->offset_bytes;
    }
    return {};
  }

  // Equal contents are stored once, as an unrolled loop repeats its weights.
  Binding add_constants(Bytes bytes) {
    const size_t hash = std::hash<std::string_view>()(text_of(bytes));
    for (auto [same, end] = constants_by_hash_.equal_range(hash); same != end; ++same) {
      const Binding& known = same->second;
      const Bytes buffer = plan_.constants[known.buffer];
      if (std::ranges::equal(buffer.subspan(known.offset_bytes, known.size_bytes), bytes))
        return known;
    }
    if (plan_.constants.empty() ||
        std::ssize(plan_.constants.back()) + std::ssize(bytes) > caps_.max_allocation_bytes) {
      plan_.constants.emplace_back();
    }
    std::vector<uint8_t>& buffer = plan_.constants.back();
    const Binding binding = {Memory::Constants, plan_.constants.size() - 1, std::ssize(buffer),
                             std::ssize(bytes)};
    buffer.insert(buffer.end(), bytes.begin(), bytes.end());
    buffer.resize(round_up(std::ssize(buffer), alignment_));
    constants_by_hash_.emplace(hash, binding);
    return binding;
  }

  // The whole tensor if the device can bind it, so that equal layers get equal shaders.
  [[nodiscard]] Range bound_bytes(const Kernel& kernel, const Window& window) const {
    const int64_t size_bytes = window.storage.valid() ? homes_[window.storage.index].size_bytes
                                                      : std::ssize(kernel.constants());
    if (size_bytes <= caps_.max_buffer_range_bytes) return {0, size_bytes};
    const int64_t begin = std::clamp(window.begin_bytes, int64_t{0}, size_bytes - 1);
    const int64_t end = std::clamp(window.end_bytes, begin + 1, size_bytes);
    return {begin / alignment_ * alignment_, round_up(end, kBufferGranule)};
  }

  // Makes the dispatches for workgroups `first` up to `end`. If those touch more of a tensor than
  // the device can bind, each half of them gets its own.
  Result<> generate(const ScheduledTask& scheduled, const Launch& launch, const Dispatch& common,
                    int64_t first, int64_t end) {
    const int64_t count = end - first;
    Kernel kernel(graph_, work_.storages, scheduled.task);
    ExprBuilder& b = kernel.builder();
    const Invocation self = {Index(b.variable("workgroup", {0, count - 1})) + first,
                             Index(b.variable("lane", {0, launch.workgroup_size - 1}))};
    if (const auto& tiled = scheduled.contraction) {
      emit_contraction(kernel, tiled->form, tiled->schedule, self);
    } else {
      emit_map(kernel, launch, self);
    }
    if (std::ssize(kernel.windows()) > caps_.max_storage_buffers) {
      return unsupported("its kernel needs {} storage buffers, but the device allows {}",
                         kernel.windows().size(), caps_.max_storage_buffers);
    }
    const int64_t trips = b.trips(Stage::Enter) * (b.trips(Stage::Step) + 1);
    if (trips >= caps_.max_loop_trips) {
      return unsupported(
          "its kernel loops {} times, but this driver stops after {}; use Mesa 26.2 or later",
          trips, caps_.max_loop_trips);
    }
    for (const Window& window : kernel.windows()) {
      const auto [begin, past] = bound_bytes(kernel, window);
      if (past - begin <= caps_.max_buffer_range_bytes) continue;
      if (count == 1 || count * kMaxPieces <= launch.workgroups) {
        return unsupported("it reads across {} bytes of a tensor, but the device can bind {}",
                           past - begin, caps_.max_buffer_range_bytes);
      }
      TRY(generate(scheduled, launch, common, first, first + count / 2));
      return generate(scheduled, launch, common, first + count / 2, end);
    }
    add_dispatch(kernel, {count, launch.workgroup_size}, common);
    if (first > 0) plan_.dispatches.back().macs = 0;
    return {};
  }

  void add_dispatch(Kernel& kernel, const Launch& launch, Dispatch dispatch) {
    std::vector<int64_t> starts;
    for (const Window& window : kernel.windows()) {
      const auto [begin, past] = bound_bytes(kernel, window);
      if (window.storage.valid()) {
        const Binding& home = homes_[window.storage.index];
        dispatch.bindings.push_back(
            {home.memory, home.buffer, home.offset_bytes + begin, past - begin});
      } else {
        dispatch.bindings.push_back(
            add_constants(Bytes(kernel.constants()).subspan(begin, past - begin)));
      }
      starts.push_back(begin);
    }
    const int64_t rows = ceil_div(launch.workgroups, caps_.max_workgroup_count);
    const int64_t per_row = ceil_div(launch.workgroups, rows);
    dispatch.workgroups = {static_cast<uint32_t>(per_row), static_cast<uint32_t>(rows), 1};
    dispatch.shader = add_shader(print_glsl(
        kernel.builder(), {launch.workgroup_size, launch.workgroups, per_row, caps_, starts}));
    plan_.dispatches.push_back(std::move(dispatch));
  }

  size_t add_shader(std::string source) {
    const auto [entry, added] = shader_indices_.emplace(source, plan_.shaders.size());
    if (added) plan_.shaders.push_back(std::move(source));
    return entry->second;
  }

  const Graph& graph_;
  const DeviceCaps& caps_;
  int64_t alignment_;
  Work work_;
  std::vector<int> waves_;
  std::vector<Binding> homes_;  // Per storage.
  std::unordered_map<std::string, size_t> shader_indices_;
  std::unordered_multimap<size_t, Binding> constants_by_hash_;
  Plan plan_;
};

}  // namespace

Result<Plan> make_plan(const Graph& graph, const DeviceCaps& device, const Options& options) {
  DeviceCaps caps = device;
  if (caps.buffer_addresses) {
    caps.max_storage_buffers = kMaxAddresses;
    caps.max_buffer_range_bytes = caps.max_allocation_bytes;
  }
  caps.max_buffer_range_bytes = std::min(caps.max_buffer_range_bytes, caps.max_allocation_bytes);
  if (!is_static(graph)) return unsupported("kernels need every dimension to be known");
  const Graph simple = TRY(decompose(graph, caps));
  return Planner(simple, caps, assign_tasks(simple, caps, options)).run();
}

std::string print(const Plan& plan) {
  std::string text;
  for (const Dispatch& dispatch : plan.dispatches) {
    text +=
        fmt::format("wave {}: {}{}{}\n", dispatch.wave, dispatch.schedule,
                    dispatch.operators.empty() ? "" : ": ", fmt::join(dispatch.operators, ", "));
  }
  return text;
}

}  // namespace tosac::plan
