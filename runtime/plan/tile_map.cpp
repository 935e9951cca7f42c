#include <algorithm>
#include <bit>
#include <numeric>

#include "runtime/plan/lowering.h"
#include "runtime/plan/tiles.h"

namespace tosac::plan {
namespace {

int64_t choose_sharers(const NodeView& node, int64_t words, const DeviceCaps& caps,
                       const Options& options) {
  const int64_t length = fold_length(node);
  const auto fits = [&](int64_t most) {
    return static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(most, 1, length)));
  };
  if (options.split_sums) return fits(team_lanes(caps));
  if (caps.is_cpu) {
    // Lanes are best spent along whichever axis is contiguous.
    const Shape& shape = node.input_type().shape;
    const bool contiguous =
        node.has(Arg::Axis) &&
        element_count(Shape(shape.begin() + node.integer(Arg::Axis) + 1, shape.end())) == 1;
    const int64_t lanes = caps.subgroup_size;
    return (contiguous || 2 * words <= lanes) && length >= 4 * lanes ? lanes : 1;
  }
  constexpr int64_t kMostSharers = 256;
  constexpr int64_t kFewestSteps = 8;
  return fits(std::min<int64_t>(
      {kLanesThatFillAGpu / words, length / kFewestSteps, kMostSharers, caps.max_workgroup_size}));
}

// Whether some element is found from its coordinates, and not just from its offset.
bool uses_coordinates(const Graph& graph, const Task& task) {
  return std::ranges::any_of(task.nodes, [&](NodeId id) {
    const NodeView node(graph, graph.node(id));
    if (info(node.op()).fusion != Fusion::Elementwise) return node.op() != Op::Reshape;
    return std::ranges::any_of(node.inputs(), [&](ValueId input) {
      const TensorType& type = graph.type(input);
      return node.op() != Op::Table && type.element_count() > 1 &&
             type.shape != node.result_type().shape;
    });
  });
}

}  // namespace

MapSchedule schedule_map(const Graph& graph, const Task& task, const TensorType& layout,
                         const DeviceCaps& caps, const Options& options) {
  // Several words for each lane share their index arithmetic, where there is work enough to spread.
  constexpr int64_t kMinWordsForQuads = 1 << 12;
  const auto& [value, home] = task.targets.front();
  const int64_t word = per_word(layout.dtype);
  MapSchedule schedule = {.shape = home.is_part ? graph.type(value).shape : layout.shape};
  const int64_t count = element_count(schedule.shape);
  const int64_t words = ceil_div(count, word);
  if (task.anchor.valid()) {
    schedule.sharers =
        choose_sharers(NodeView(graph, graph.node(task.anchor)), words, caps, options);
  }
  const int64_t lanes = std::max(team_lanes(caps), schedule.sharers);
  Share& elements = schedule.elements;
  elements = {round_up(count, word), lanes / schedule.sharers, word, word};
  const int64_t row = schedule.shape.empty() ? 1 : schedule.shape.back();
  if (!task.anchor.valid() && (words >= kMinWordsForQuads || options.large_tiles)) {
    elements.tile = kBufferGranule / size_bytes(layout.dtype);
    if (caps.is_cpu) {
      elements.tile = std::max<int64_t>(word, 4);
    } else {
      elements.run = home.is_part ? std::gcd(row, elements.tile) : elements.tile;
      elements.extent = round_up(count, elements.run);
    }
  }
  const auto wastes_little = [&] { return 4 * round_up(row, elements.span()) <= 5 * row; };
  if (caps.is_cpu && row % word == 0 && (home.is_part || uses_coordinates(graph, task))) {
    // A team that stays within a row finds the row once, and loads runs of words.
    const Share flat = elements;
    while (!wastes_little() && elements.tile > word) elements.tile -= word;
    elements.extent = row;
    schedule.rows = count / row;
    if (!wastes_little()) {
      elements = flat;
      schedule.rows = 1;
    }
  }
  // No workgroup spans two items of a large batch, so that each can be bound apart.
  const int64_t batches = schedule.shape.size() > 1 ? schedule.shape.front() : 1;
  if (schedule.rows == 1 && count / batches % elements.run == 0 &&
      count / batches >= 16 * elements.span()) {
    schedule.rows = batches;
    elements.extent = count / batches;
  }
  const int64_t total = schedule.rows * elements.blocks();
  const int64_t teams = teams_per_workgroup(total, 1, caps);
  schedule.launch = {ceil_div(total, teams), teams, lanes, caps.is_cpu,
                     schedule.rows == batches && teams == 1 ? elements.blocks() : 1};
  return schedule;
}

void emit_map(Kernel& kernel, const MapSchedule& schedule, const Invocation& self) {
  ExprBuilder& b = kernel.builder();
  const auto& [value, home] = kernel.task().targets.front();
  const Shape& shape = kernel.graph().type(value).shape;
  const TensorType& layout = kernel.layout(home);
  const Share& share = schedule.elements;
  kernel.set_sharers({schedule.sharers, share.lanes, self.lane / share.lanes});

  const int64_t total = schedule.rows * share.blocks();
  const Index team = self.workgroup * schedule.launch.teams + self.team;
  const Coord place = unflatten(clamp(team, 0, total - 1), {schedule.rows, share.blocks()});
  for (int64_t item = 0; item < share.tile; item += share.run) {
    const Index offset = share.offset(self.lane % share.lanes, item);
    const Index run =
        clamp((share.origin(place[1]) + offset) / share.run, 0, share.extent / share.run - 1);
    const Index first = place[0] * share.extent + run * share.run;
    std::vector<Expr> elements;
    elements.reserve(share.run);
    for (int64_t i = 0; i < share.run; ++i) {
      const Coord at = unflatten(first + i, schedule.shape);
      const bool is_padding =
          !at.empty() && at.back().range().low >= shape.back() && per_word(layout.dtype) > 1;
      elements.push_back(is_padding ? b.integer(0) : kernel.value(value, at));
    }
    const Expr owns = both(below(b, team, total), share.owns(b, place[1], offset));
    kernel.store(home, home.is_part ? flatten(unflatten(first, shape), layout.shape) : first,
                 elements, std::vector(share.run, owns));
  }
}

}  // namespace tosac::plan
