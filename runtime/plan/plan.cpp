#include "runtime/plan/plan.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "base/interval_packer.h"
#include "base/limits.h"
#include "base/sizes.h"
#include "runtime/plan/decompose.h"
#include "runtime/plan/shader_sharing.h"
#include "runtime/plan/tasks.h"
#include "runtime/plan/tiles.h"
#include "tosa/verifier.h"

namespace tosac::plan {
namespace {

// A task is cut into at most this many dispatches to fit the device's buffer range.
constexpr int64_t kMaxPieces = 256;

// Each task goes in the current wave unless that wave writes a storage that it reads, or touches
// one that it writes. Keeping the graph's order, rather than starting everything as early as
// possible, keeps lifetimes short.
std::vector<int> form_waves(const Work& work) {
  std::vector<int> written_in(work.storages.size(), -1);
  std::vector<int> touched_in(work.storages.size(), -1);
  std::vector<int> waves;
  int wave = 0;
  for (const ScheduledTask& scheduled : work.tasks) {
    const Task& task = scheduled.task;
    for (const auto& [value, source] : task.sources) {
      wave = std::max(wave, written_in[source.storage.index] + 1);
    }
    for (const auto& [value, home] : task.targets) {
      wave = std::max(wave, touched_in[home.storage.index] + 1);
    }
    for (const auto& [value, source] : task.sources) touched_in[source.storage.index] = wave;
    for (const auto& [value, home] : task.targets) {
      written_in[home.storage.index] = touched_in[home.storage.index] = wave;
    }
    waves.push_back(wave);
  }
  return waves;
}

// A task, with how its kernel is made.
struct Recipe {
  const Task& task;
  Launch launch;
  std::function<void(Kernel&, const Invocation&)> emit;
  Definitions matrix;
  Dispatch dispatch;
};

class Planner {
 public:
  Planner(const Graph& graph, const DeviceCaps& caps, const Options& options)
      : graph_(graph),
        caps_(caps),
        options_(options),
        alignment_(std::max(caps.buffer_offset_alignment, kBufferGranule)),
        work_(assign_tasks(graph, caps, options)),
        waves_(form_waves(work_)) {}

  Result<Plan> run() && {
    plan_.buffer_addresses = caps_.buffer_addresses;
    TRY(assign_memory());
    for (size_t i = 0; i < work_.tasks.size(); ++i) {
      Recipe recipe = choose_recipe(work_.tasks[i]);
      Dispatch& dispatch = recipe.dispatch;
      dispatch.wave = waves_[i];
      for (const NodeId node : recipe.task.nodes) {
        dispatch.operators.push_back(NodeView(graph_, graph_.node(node)).describe());
      }
      TRY(within(dispatch.operators.empty() ? "" : dispatch.operators.front(),
                 generate(recipe, 0, recipe.launch.workgroups)));
    }
    assign_shaders();
    return std::move(plan_);
  }

 private:
  [[nodiscard]] Recipe choose_recipe(const ScheduledTask& scheduled) const {
    const Task& task = scheduled.task;
    if (!scheduled.contraction) {
      const TensorType& layout = work_.storages[task.targets.front().home.storage.index].type;
      const MapSchedule map = schedule_map(graph_, task, layout, caps_, options_);
      const std::string shared = fmt::format("map, {} lanes to an element", map.sharers);
      return {task,
              map.launch,
              [map](Kernel& kernel, const Invocation& self) { emit_map(kernel, map, self); },
              {},
              {.schedule = task.nodes.empty() ? "copy"
                           : map.sharers > 1  ? shared
                                              : "map"}};
    }
    const Tiled& tiled = *scheduled.contraction;
    const Contraction& form = tiled.forms.front();
    Dispatch dispatch = {.macs = tiled.macs,
                         .integer = !is_float(form.input_type),
                         .layer = tiled.layer,
                         .candidates = tiled.candidates,
                         .schedule = describe(tiled.schedule)};
    if (const std::optional<MatrixTile>& tile = tiled.schedule.matrix) {
      dispatch.required_subgroup_size = caps_.subgroup_size;
      return {
          task, matrix_launch(form, *tile),
          [&](Kernel& kernel, const Invocation& self) { emit_matrix(kernel, form, *tile, self); },
          matrix_definitions(form, *tile), dispatch};
    }
    const auto emit = [&](Kernel& kernel, const Invocation& self) {
      emit_contraction(kernel, tiled.forms, tiled.schedule, self);
    };
    return {task, contraction_launch(tiled.schedule), emit, {}, dispatch};
  }

  // Lifetimes count waves, so that reuse cannot race within one.
  Result<> assign_memory() {
    std::vector<Interval> lives(work_.storages.size(), {0, INT32_MAX, 0});
    for (size_t i = 0; i < work_.tasks.size(); ++i) {
      const Task& task = work_.tasks[i].task;
      for (const auto& [value, home] : task.targets) {
        Interval& life = lives[home.storage.index];
        life = {work_.storages[home.storage.index].size_bytes(), std::min(life.first, waves_[i]),
                waves_[i]};
      }
      for (const auto& [value, home] : task.sources) lives[home.storage.index].last = waves_[i];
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
    constant_bytes_ += binding.size_bytes;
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
  Result<> generate(const Recipe& recipe, int64_t first, int64_t end) {
    const Launch& launch = recipe.launch;
    const int64_t count = end - first;
    Kernel kernel(graph_, work_.storages, recipe.task, launch, caps_);
    ExprBuilder& b = kernel.builder();
    recipe.emit(kernel,
                {Index(b.variable("workgroup", {0, count - 1})) + first,
                 Index(b.variable("team", {0, launch.teams - 1})), Index(b.lane(launch.lanes))});
    kernel.finish();
    if (std::ssize(kernel.windows()) > caps_.max_storage_buffers) {
      return unsupported("its kernel needs {} storage buffers, but the device allows {}",
                         kernel.windows().size(), caps_.max_storage_buffers);
    }
    // Each outer trip counts itself, the inner ones, and the pass that leaves the inner loop.
    const int64_t trips = b.trips(Stage::Enter) * (b.trips(Stage::Step) + 2);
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
      const int64_t unit = count > launch.workgroups_per_batch ? launch.workgroups_per_batch : 1;
      const int64_t middle = first + count / unit / 2 * unit;
      TRY(generate(recipe, first, middle));
      return generate(recipe, middle, end);
    }
    add_dispatch(kernel, recipe, count);
    if (first > 0) plan_.dispatches.back().macs = 0;
    // Layers that share their weights may each pack them another way.
    return check_limit(Limit::MemoryBytes, constant_bytes_,
                       "the kernels' constants take {} bytes or more");
  }

  void add_dispatch(Kernel& kernel, const Recipe& recipe, int64_t workgroups) {
    Dispatch dispatch = recipe.dispatch;
    Launch launch = recipe.launch;
    launch.workgroups = workgroups;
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
    drafts_.push_back(
        print_glsl(kernel.builder(), {launch, per_row, caps_, starts, recipe.matrix}));
    plan_.dispatches.push_back(std::move(dispatch));
  }

  void assign_shaders() {
    SharedShaders shared = share_shaders(drafts_, caps_);
    plan_.shaders = std::move(shared.shaders);
    for (size_t i = 0; Dispatch& dispatch : plan_.dispatches) {
      dispatch.shader = shared.indices[i];
      std::vector<uint8_t> bytes;
      for (const int32_t parameter : shared.parameters[i++]) append(bytes, parameter);
      bytes.resize(round_up(std::ssize(bytes), kBufferGranule));
      if (!bytes.empty()) dispatch.bindings.push_back(add_constants(bytes));
    }
  }

  const Graph& graph_;
  const DeviceCaps& caps_;
  const Options& options_;
  int64_t alignment_;
  Work work_;
  std::vector<int> waves_;
  std::vector<Binding> homes_;       // Per storage.
  std::vector<ShaderDraft> drafts_;  // Per dispatch.
  std::unordered_multimap<size_t, Binding> constants_by_hash_;
  int64_t constant_bytes_ = 0;
  Plan plan_;
};

Result<Plan> plan_with(const Graph& graph, DeviceCaps caps, const Options& options,
                       bool addresses) {
  caps.is_cpu &= !options.as_gpu;
  caps.buffer_addresses = addresses;
  if (addresses) {
    caps.max_storage_buffers = kMaxAddresses;
    caps.max_buffer_range_bytes = caps.max_allocation_bytes;
  }
  caps.max_buffer_range_bytes = std::min(caps.max_buffer_range_bytes, caps.max_allocation_bytes);
  const Graph simple = TRY(decompose(graph, caps));
  return Planner(simple, caps, options).run();
}

}  // namespace

Result<Plan> make_plan(const Graph& graph, const DeviceCaps& device, const Options& options) {
  if (!is_static(graph)) return unsupported("kernels need every dimension to be known");
  const bool may_use_addresses = device.buffer_addresses && !options.descriptors;
  const bool prefers_addresses = may_use_addresses && device.is_cpu && !options.as_gpu;
  Result<Plan> plan = plan_with(graph, device, options, prefers_addresses);
  // Addresses reach all of a tensor that no pieces could bind.
  if (plan || !may_use_addresses || prefers_addresses) return plan;
  return plan_with(graph, device, options, true);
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
