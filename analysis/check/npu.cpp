#include <algorithm>
#include <ranges>

#include "analysis/check/advice.h"
#include "analysis/check/check.h"
#include "analysis/check/costs.h"
#include "analysis/check/stand_ins.h"
#include "analysis/check/traced.h"

namespace tosac::check {
namespace {

struct Attempt {
  Graph prepared;  // With the numbers of operators for origins.
  std::vector<CutOperator> cuts;
  ethosu::Compilation compilation;
};

// What `convert` does, with the user's own origins in its messages.
Result<Attempt> attempt(Graph traced, std::span<const Operator> operators,
                        const ethosu::CompileOptions& options) {
  ethosu::PreparedGraph prepared = TRY(ethosu::prepare(std::move(traced), options.passes));
  Graph numbered = prepared.graph;
  for (Node& node : prepared.graph.nodes)
    node.origin = operators[TracedGraph::source_of(node.origin)].id.origin;
  ethosu::Compilation compilation =
      ethosu::compile_prepared(prepared, options.system, options.goal);
  return Attempt{std::move(numbered), std::move(prepared.cuts), std::move(compilation)};
}

// Returns whether any is refused. A refusal wins, where the passes made several nodes of one.
bool place_operators(const TracedGraph& traced, const Attempt& whole,
                     std::span<Operator> operators) {
  const auto source_of = [&](NodeId id) {
    return TracedGraph::source_of(whole.prepared.node(id).origin);
  };
  for (const ethosu::Layer& layer : whole.compilation.layers) {
    for (const NodeId id : layer.nodes)
      operators[source_of(id)] = {operators[source_of(id)].id, Placement::Npu};
  }
  bool any_refused = !whole.cuts.empty();
  for (const ethosu::Layer& layer : whole.compilation.layers) {
    if (!layer.refusal || layer.nodes.empty()) continue;
    any_refused = true;
    const size_t core = source_of(layer.nodes[0]);
    for (const NodeId id : std::views::drop(layer.nodes, 1)) {
      traced.refuse(source_of(id), "it is fused with " + operators[core].id.label(), "", operators);
    }
    traced.refuse(core, layer.refusal->limit, layer.refusal->remedy, operators);
  }
  for (const CutOperator& cut : whole.cuts) {
    traced.refuse(TracedGraph::source_of(cut.origin), cut.reason, "leave it to the CPU", operators);
  }
  return any_refused;
}

// Compiles each of the NPU's regions alone, as a partitioner would have it done.
Result<> add_regions(const TracedGraph& traced, std::span<const Region> regions,
                     const ethosu::CompileOptions& options, Compatibility& compatibility,
                     Performance& performance) {
  const std::vector<int> uses = use_counts(traced.graph());
  for (size_t i = 0; i < regions.size(); ++i) {
    if (regions[i].placement != Placement::Npu) continue;
    const auto nodes =
        std::views::transform(regions[i].operators, [](size_t step) { return NodeId(step); });
    const Result<Attempt> part =
        attempt(excerpt_of(traced.graph(), std::vector(std::from_range, nodes), uses),
                traced.operators(), options);
    if (part && part->compilation.executable) {
      TRY(add_compilation(part->prepared, part->compilation, options.system, traced.operators(),
                          performance));
      continue;
    }
    const Diagnostic& error = part ? part->compilation.executable.error() : part.error();
    compatibility.warnings.push_back(fmt::format(
        "region {} does not compile alone, so the estimates leave it out: {}", i, error.message));
  }
  return {};
}

}  // namespace

Result<Report> check_for_npu(const Graph& graph, const Options& options) {
  Report report = {options.profile};
  report.system = TRY(ethosu::load_system(*options.profile.accelerator, options.profile.system));
  const ethosu::CompileOptions compiling = {
      *report.system, options.goal, {.skip = options.engine.passes.skip}};
  const TracedGraph traced(graph);
  Compatibility& compatibility = report.compatibility;
  const Result<Attempt> whole = attempt(traced.graph(), traced.operators(), compiling);
  if (!whole) {
    // The passes named an operator by its number.
    const Diagnostic error = ethosu::prepare(graph, compiling.passes).error();
    if (error.code != Code::Unsupported) return Failure(error);
    compatibility.errors = {error};
    return report;
  }
  const Result<ethosu::Executable>& executable = whole->compilation.executable;
  if (!executable && executable.error().code != Code::Unsupported)
    return Failure(executable.error());

  compatibility.operators = traced.operators();
  const bool any_refused = place_operators(traced, *whole, compatibility.operators);
  if (!executable && !any_refused) compatibility.errors = {executable.error()};
  sum_up(compatibility, executable.has_value());
  const std::vector<Region> regions =
      split(traced.dataflow(compatibility.operators), Placement::Npu);
  compatibility.regions = traced.with_operators(regions, compatibility.operators);

  const Subject subject = {whole->prepared, options.profile, compiling};
  if (any_refused) {
    compatibility.advice = advise_on_splits(compatibility);
    if (whole->cuts.empty()) price_splits(subject, compatibility, compatibility.advice);
    if (const auto advice = advise_quantising(subject, compatibility))
      compatibility.advice.insert(compatibility.advice.begin(), *advice);
  } else if (!executable) {
    compatibility.advice = advise_on_fitting(subject);
  }
  if (!options.wants_performance || compatibility.status == Status::Incompatible) return report;

  Performance performance;
  if (executable) {
    TRY(add_compilation(whole->prepared, whole->compilation, *report.system, traced.operators(),
                        performance));
    performance.advice = advise_on_layouts(subject, performance);
    if (const auto advice = advise_on_memory(subject, performance))
      performance.advice.push_back(*advice);
  } else {
    TRY(add_regions(traced, regions, compiling, compatibility, performance));
  }
  performance.advice.append_range(advise_on_layers(performance, *report.system));
  if (performance.total.cycles > 0) report.performance = std::move(performance);
  return report;
}

}  // namespace tosac::check
