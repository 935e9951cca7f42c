#include "analysis/check/advice.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "analysis/check/costs.h"
#include "analysis/check/stand_ins.h"
#include "analysis/check/traced.h"
#include "base/text.h"

namespace tosac::check {
namespace {

constexpr size_t kMaxNamed = 3;
constexpr size_t kMaxLayouts = 6;
constexpr double kDominantShare = 0.1;
constexpr double kDominantOverMean = 1.5;
constexpr double kNotableShare = 0.03;
constexpr double kLowUtilisation = 0.3;
constexpr double kWorthwhileSaving = 0.02;

// A model of no more than this is compiled again whole, to price a change that it can do without.
// Of a larger one only the operators next to the change are, so that advice costs little time.
struct Effort {
  size_t nodes = 0;
  int64_t constant_bytes = 0;

  void add(const Graph& graph, const Node& node) {
    ++nodes;
    for (const ValueId operand : node.operands) {
      if (graph.is_constant(operand)) constant_bytes += graph.type(operand).size_bytes();
    }
  }
  [[nodiscard]] bool exceeds(Effort limit) const {
    return nodes > limit.nodes || constant_bytes > limit.constant_bytes;
  }
};
constexpr Effort kWholeModel = {200, 500'000};
constexpr Effort kNeighbours = {8, 100'000};

bool is_small(const Graph& graph) {
  Effort effort;
  for (const Node& node : graph.nodes) effort.add(graph, node);
  return !effort.exceeds(kWholeModel);
}

std::string cycles_text(double cycles) { return grouped(cycles) + " cycles"; }

// Nothing if the system has no such mode, or the model does not fit in it.
std::optional<Performance> try_memory(const Subject& subject, const std::string& mode,
                                      std::optional<int64_t> cache_bytes, ethosu::Goal goal) {
  ethosu::SystemOptions wanted = subject.profile.system;
  wanted.memory_mode = mode;
  Result<ethosu::System> system = ethosu::load_system(*subject.profile.accelerator, wanted);
  if (!system) return std::nullopt;
  system->cache_bytes = cache_bytes;
  return try_compiling(subject.prepared, {*system, goal, subject.options.passes});
}

std::vector<Advice> advise_on_memory(const Subject& subject, const Performance& performance) {
  const ethosu::System& system = subject.options.system;
  const double cycles = performance.total.cycles;
  std::vector<Advice> advice;
  const auto offer = [&](const Performance& other, const std::string& change) {
    if (other.total.cycles > cycles * (1 - kWorthwhileSaving)) return;
    advice.push_back({.kind = "memory-mode",
                      .message = fmt::format("With {} the model takes {}, {:.0f}% fewer.", change,
                                             cycles_text(other.total.cycles),
                                             100 * (1 - other.total.cycles / cycles)),
                      .cycles_after = other.total.cycles});
  };
  const size_t slow_port = system.has_fast_scratch() ? system.arena_port : system.constants_port;
  if (system.ports[slow_port].name == "Sram" || performance.total.bounded_cycles[slow_port] == 0)
    return advice;
  const int64_t constant_bytes = performance.command_bytes + performance.weights_bytes;
  const int64_t budget = system.cache_bytes.value_or(INT64_MAX);
  if (const auto other =
          budget > constant_bytes
              ? try_memory(subject, "Sram_Only", budget - constant_bytes, subject.options.goal)
              : std::nullopt) {
    const int64_t bytes = other->all_bytes();
    if (bytes <= budget)
      offer(*other, fmt::format("--memory-mode Sram_Only, in {} bytes of SRAM,", grouped(bytes)));
  }
  if (!advice.empty() || !system.has_fast_scratch() || !system.cache_bytes) return advice;
  if (const auto other =
          try_memory(subject, system.memory_mode, 2 * budget, subject.options.goal)) {
    offer(*other, fmt::format("twice the SRAM (--arena-cache-size {})", 2 * budget));
  }
  return advice;
}

// The port that a TRANSPOSE is for, where no more than a change of scale or type lies between.
const Port* port_beside(const Graph& graph, const Node& transpose, bool is_input) {
  ValueId value = is_input ? NodeView(graph, transpose).input() : transpose.results[0];
  const std::vector<Port>& ports = is_input ? graph.inputs : graph.outputs;
  while (!std::ranges::contains(ports, value, &Port::value)) {
    const auto next = std::ranges::find_if(graph.nodes, [&](const Node& node) {
      if (node.op != Op::Rescale && node.op != Op::Cast) return false;
      return value == (is_input ? node.results[0] : NodeView(graph, node).input());
    });
    if (next == graph.nodes.end()) return nullptr;
    value = is_input ? NodeView(graph, *next).input() : next->results[0];
  }
  return &*std::ranges::find(ports, value, &Port::value);
}

// The nodes from `start` on in one direction, as far as is cheap.
std::vector<NodeId> neighbours(const Graph& graph, size_t start, bool forwards) {
  std::vector<NodeId> nodes;
  Effort effort;
  for (size_t i = start; i < graph.nodes.size(); forwards ? ++i : --i) {
    effort.add(graph, graph.nodes[i]);
    // A sum cannot be stored before its RESCALE.
    if (i != start && effort.exceeds(kNeighbours) &&
        graph.nodes[forwards ? i : i + 1].op != Op::Rescale)
      break;
    nodes.emplace_back(i);
  }
  std::ranges::sort(nodes);
  return nodes;
}

// In cycles. Without the TRANSPOSE, the port is its other side.
std::optional<double> price_transpose(const Subject& subject, size_t position, bool is_input,
                                      const Performance& performance) {
  const Graph& graph = subject.prepared;
  const bool is_whole = is_small(graph);
  std::vector<NodeId> nodes =
      is_whole ? std::vector<NodeId>(std::from_range,
                                     std::views::iota(size_t{0}, graph.nodes.size()) |
                                         std::views::transform([](size_t i) { return NodeId(i); }))
               : neighbours(graph, position, is_input);
  const std::optional<Performance> with =
      is_whole ? performance : try_compiling(excerpt_of(graph, nodes), subject.options);
  std::erase(nodes, NodeId(position));
  const std::optional<Performance> without =
      nodes.empty() ? Performance() : try_compiling(excerpt_of(graph, nodes), subject.options);
  if (!with || !without) return std::nullopt;
  return with->total.cycles - without->total.cycles;
}

// Nothing if its layer reads or writes through it for free.
std::optional<Advice> advise_on_layout(const Subject& subject, size_t position, const Port& port,
                                       bool is_input, const Performance& performance) {
  const NodeView node(subject.prepared, subject.prepared.nodes[position]);
  Advice advice = {.kind = "layout", .operators = {TracedGraph::source_of(node.node().origin)}};
  const auto layer = std::ranges::find_if(performance.layers, [&](const LayerCost& cost) {
    return cost.id.type == "TRANSPOSE" && cost.operators == advice.operators;
  });
  advice.cycles_saved = price_transpose(subject, position, is_input, performance);
  const double saved = advice.cycles_saved.value_or(0);
  if (layer == performance.layers.end() && saved < 1) return std::nullopt;
  if (layer != performance.layers.end())
    advice.layers.push_back(layer - performance.layers.begin());
  if (saved >= kNotableShare * performance.total.cycles) advice.severity = Severity::Warning;

  const double cost = layer == performance.layers.end() ? saved : layer->cycles;
  const bool is_nchw =
      node.integers(Arg::Perms) == (is_input ? Shape{0, 2, 3, 1} : Shape{0, 3, 1, 2});
  advice.message =
      fmt::format("{} {} is {}, so {} costs {} ({:.1f}%).", is_input ? "Input" : "Output",
                  quote(port.name), is_nchw ? "NCHW" : "not in its layers' order",
                  Identity{"TRANSPOSE", node.graph().value(node.result()).name}.label(),
                  cycles_text(cost), 100 * cost / performance.total.cycles);
  if (!advice.cycles_saved) return advice;
  advice.message += fmt::format(
      " Exporting it as {}{} would save {}.",
      to_string((is_input ? node.result_type() : node.input_type()).shape),
      is_nchw ? " (channels last)" : "",
      saved >= 1 ? grouped(saved) : "nothing, as the layer beside it would then be slower");
  return advice;
}

std::vector<Advice> advise_on_layouts(const Subject& subject, const Performance& performance) {
  const Graph& graph = subject.prepared;
  std::vector<Advice> advice;
  for (size_t i = 0, tried = 0; i < graph.nodes.size() && tried < kMaxLayouts; ++i) {
    if (graph.nodes[i].op != Op::Transpose) continue;
    const Port* input = port_beside(graph, graph.nodes[i], true);
    const Port* port = input != nullptr ? input : port_beside(graph, graph.nodes[i], false);
    if (port == nullptr) continue;
    ++tried;
    if (auto each = advise_on_layout(subject, i, *port, input != nullptr, performance))
      advice.push_back(*std::move(each));
  }
  return advice;
}

bool is_conversion(std::string_view type) {
  return type == "CAST" || type.contains("quantize_per_");
}

bool multiplies_across_channels(const LayerCost& layer) {
  return (layer.id.type.contains("CONV") && !layer.id.type.starts_with("DEPTHWISE")) ||
         layer.id.type == "MATMUL";
}

std::string what_bounds(const LayerCost& layer, const ethosu::System& system) {
  if (const std::optional<size_t> port = layer.bounding_port()) {
    const bool holds_only_weights = *port != system.arena_port && *port != system.cache_port;
    return fmt::format("It waits for {}{}; if that kept up, it would take {}.",
                       holds_only_weights ? "its weights from " : "", system.ports[*port].name,
                       grouped(layer.npu_cycles));
  }
  if (layer.macs == 0) return "It multiplies nothing, so only a smaller tensor would shorten it.";
  if (!multiplies_across_channels(layer))
    return "Computing bounds it, and a layer that does not mix channels can use few of the "
           "multipliers.";
  if (layer.utilisation(*system.accelerator) >= kLowUtilisation)
    return "Computing bounds it: give it fewer channels or pixels, or use a larger NPU.";
  return "It has few channels for its size: more channels on fewer pixels suit the NPU better.";
}

}  // namespace

std::optional<Advice> advise_quantising(const Subject& subject) {
  const Graph& graph = subject.prepared;
  std::set<size_t> operators;
  std::set<DType> types;
  for (const Node& node : graph.nodes) {
    for (const auto* values : {&node.operands, &node.results}) {
      for (const ValueId value : *values) {
        if (!is_float(graph.type(value).dtype)) continue;
        types.insert(graph.type(value).dtype);
        operators.insert(TracedGraph::source_of(node.origin));
      }
    }
  }
  if (operators.empty()) return std::nullopt;
  Advice advice = {
      .kind = "quantise", .severity = Severity::Error, .operators = {std::from_range, operators}};
  advice.message = fmt::format(
      "The NPU has no {}. Quantise the model to int8 or int16, with ExecuTorch's EthosUQuantizer "
      "or LiteRT's full integer quantisation.",
      fmt::join(types, " or "));
  const auto quantised = as_if_quantised(graph).and_then(
      [&](Graph stand_in) { return try_compiling(std::move(stand_in), subject.options); });
  if (!quantised) return advice;
  advice.cycles_after = quantised->total.cycles;
  advice.message +=
      fmt::format(" The same layers in int8 take {}, with {} bytes of weights.",
                  cycles_text(quantised->total.cycles), grouped(quantised->weights_bytes));
  return advice;
}

std::vector<Advice> advise_on_splits(const Compatibility& compatibility) {
  struct Split {
    Region sum;
    int times = 0;
  };
  // By the types of their operators, as a repeated block repeats its split.
  std::map<std::set<std::string_view>, Split> splits;
  const std::vector<Region>& regions = compatibility.regions;
  for (size_t i = 1; i + 1 < regions.size(); ++i) {
    if (regions[i].placement != Placement::Cpu) continue;
    std::vector<size_t> causes = regions[i].operators;
    const auto converts = [&](size_t each) {
      return is_conversion(compatibility.operators[each].id.type);
    };
    if (!std::ranges::all_of(causes, converts)) std::erase_if(causes, converts);
    std::set<std::string_view> types;
    for (const size_t each : causes) types.insert(compatibility.operators[each].id.type);
    Split& split = splits[types];
    ++split.times;
    split.sum.operators.append_range(causes);
    split.sum.input_bytes += regions[i].input_bytes;
    split.sum.output_bytes += regions[i].output_bytes;
  }
  std::vector<Advice> advice;
  advice.reserve(splits.size());
  for (const auto& [sum, times] : std::views::values(splits)) {
    advice.push_back({"split", Severity::Warning,
                      fmt::format("The graph is split{} by {}: {} bytes go to the CPU, and {} come "
                                  "from it. Replace {}, or move {} to the model's start or end.",
                                  times > 1 ? fmt::format(" {} times", times) : "",
                                  list_operators(sum.operators, compatibility.operators, kMaxNamed),
                                  grouped(sum.input_bytes), grouped(sum.output_bytes),
                                  sum.operators.size() == 1 ? "it" : "them",
                                  sum.operators.size() == 1 ? "it" : "them"),
                      sum.operators});
  }
  std::ranges::sort(advice, {}, &Advice::operators);
  return advice;
}

void price_splits(const Subject& subject, const Compatibility& compatibility,
                  std::span<Advice> advice) {
  if (advice.empty()) return;
  const auto is_refused = [&](const Node& node) {
    return compatibility.operators[TracedGraph::source_of(node.origin)].placement == Placement::Cpu;
  };
  const auto joined = bypassed(subject.prepared, is_refused).and_then([&](Graph stand_in) {
    return try_compiling(std::move(stand_in), subject.options);
  });
  if (!joined) return;
  advice.back().cycles_after = joined->total.cycles;
  advice.back().message +=
      fmt::format(" Without the CPU's operators, the rest is one stream of {}.",
                  cycles_text(joined->total.cycles));
}

std::vector<Advice> advise_on_fitting(const Subject& subject) {
  const ethosu::System& system = subject.options.system;
  std::vector<Advice> advice;
  const auto offer = [&](const Performance& other, const std::string& change) {
    advice.push_back({.kind = "memory-mode",
                      .severity = Severity::Warning,
                      .message = fmt::format("The model fits with {}, and takes {}.", change,
                                             cycles_text(other.total.cycles)),
                      .cycles_after = other.total.cycles});
  };
  if (!system.cache_bytes || system.has_fast_scratch()) return advice;
  if (const auto other =
          try_memory(subject, "Dedicated_Sram", system.cache_bytes, subject.options.goal)) {
    offer(*other, fmt::format("--memory-mode Dedicated_Sram --arena-cache-size {}, which keeps {} "
                              "bytes of scratch in DRAM",
                              *system.cache_bytes, grouped(other->scratch_bytes)));
  }
  if (const auto other =
          try_memory(subject, system.memory_mode, std::nullopt, ethosu::Goal::Size)) {
    offer(*other, fmt::format("--optimise size --arena-cache-size {}", other->scratch_bytes));
  }
  return advice;
}

std::vector<Advice> advise_on_changes(const Subject& subject, const Performance& performance) {
  std::vector<Advice> advice = advise_on_layouts(subject, performance);
  if (is_small(subject.prepared)) advice.append_range(advise_on_memory(subject, performance));
  return advice;
}

std::vector<Advice> advise_on_layers(const Performance& performance, const ethosu::System& system) {
  std::vector<size_t> order(std::from_range,
                            std::views::iota(size_t{0}, performance.layers.size()));
  std::ranges::stable_sort(order, {}, [&](size_t i) { return -performance.layers[i].cycles; });
  std::vector<Advice> advice;
  for (const size_t i : order) {
    const LayerCost& layer = performance.layers[i];
    const double share = layer.cycles / performance.total.cycles;
    const double utilisation = layer.utilisation(*system.accelerator);
    const bool is_dominant = share >= std::max(kDominantShare, kDominantOverMean / order.size());
    const bool is_under_used = share >= kNotableShare && multiplies_across_channels(layer) &&
                               utilisation < kLowUtilisation;
    const auto names_it = [&](const Advice& other) {
      return std::ranges::contains(other.layers, i);
    };
    if (!(is_dominant || is_under_used) || std::ranges::any_of(performance.advice, names_it))
      continue;
    const std::string use =
        layer.macs > 0 ? fmt::format(" and uses {:.1f}% of the multipliers", 100 * utilisation)
                       : "";
    advice.push_back(
        {is_under_used ? "under-used-layer" : "dominant-layer",
         is_under_used ? Severity::Warning : Severity::Info,
         fmt::format("{} takes {} ({:.1f}%){}. {}", layer.id.label(), cycles_text(layer.cycles),
                     100 * share, use, what_bounds(layer, system)),
         layer.operators,
         {i}});
    if (advice.size() == kMaxNamed) break;
  }
  return advice;
}

}  // namespace tosac::check
