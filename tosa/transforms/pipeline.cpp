#include "tosa/transforms/pipeline.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include "base/limits.h"
#include "base/text.h"
#include "tosa/custom.h"
#include "tosa/transforms/passes.h"
#include "tosa/verifier.h"

namespace tosac {
namespace {

// What the passes share, over all rounds and regions.
struct Budget {
  int64_t folded_bytes = limit(Limit::FoldedBytes);
};

struct Pass {
  std::string_view name;
  Result<bool> (*run)(Graph&, Budget&);
};

template <auto Run>
Result<bool> everywhere(Graph& graph, Budget& budget) {
  bool changed = false;
  for (Node& node : graph.nodes) {
    for (Graph& region : node.regions) changed |= *everywhere<Run>(region, budget);
  }
  if constexpr (std::invocable<decltype(Run), Graph&>) {
    return Run(graph) || changed;
  } else {
    return Run(graph, budget.folded_bytes) || changed;
  }
}

constexpr Pass kLegalisations[] = {
    {"lower-control-flow", [](Graph& graph, Budget&) { return lower_control_flow(graph); }},
    {"remove-identities", everywhere<remove_identities>},
};

// Sinking counts uses, so it follows dead code removal. It also has to see a TRANSPOSE before
// use-known-sizes turns that into a RESHAPE.
constexpr Pass kOptimisations[] = {
    {"remove-no-ops", everywhere<remove_no_ops>},
    {"fold-constants", everywhere<fold_constants_within>},
    {"merge-duplicates", everywhere<merge_duplicates>},
    {"merge-transposes", everywhere<merge_transposes>},
    {"merge-pads", everywhere<merge_pads>},
    {"merge-clamps", everywhere<merge_clamps>},
    {"merge-casts", everywhere<merge_casts>},
    {"remove-dead-code", everywhere<remove_dead_code>},
    {"sink-transposes", everywhere<sink_transposes>},
    {"use-known-sizes", everywhere<use_known_sizes>},
    {"merge-reshapes", everywhere<merge_reshapes>},
};

// Real models settle in three or four rounds.
constexpr int kMaxRounds = 10;

bool lists(const std::vector<std::string>& names, const Pass& pass) {
  return std::ranges::contains(names, pass.name) || std::ranges::contains(names, "all");
}

Result<> check_names(const PassOptions& options) {
  const std::vector<std::string_view> known = pass_names();
  for (const auto* names : {&options.skip, &options.print_after}) {
    for (const std::string& name : *names) {
      if (name == "all" || std::ranges::contains(known, name)) continue;
      return fail(Code::Usage, "there is no pass {}; the passes are: {}", quote(name),
                  fmt::join(known, ", "));
    }
  }
  return {};
}

// A valid graph can fail here: a pass may turn an illegal zero point into a constant, or fix a
// dimension that was unknown.
Result<bool> run_pass(const Pass& pass, Graph& graph, const PassOptions& options, Budget& budget) {
  if (!TRY(pass.run(graph, budget))) return false;
  if (options.print && lists(options.print_after, pass)) options.print(pass.name, graph);
  TRY(within(fmt::format("after {}", pass.name), verify(graph)));
  return true;
}

Result<> refuse_unknown_domains(Graph& graph, const PassOptions& options) {
  const auto is_unknown = [&](const Node& node) {
    const NodeView view(graph, node);
    return node.op == Op::Custom && !is_shader(view) &&
           !std::ranges::contains(options.custom_domains, view.text(Arg::DomainName));
  };
  // What nothing uses is no reason to refuse a model.
  if (std::ranges::any_of(graph.nodes, is_unknown)) remove_dead_code(graph);
  const auto unknown = std::ranges::find_if(graph.nodes, is_unknown);
  if (unknown == graph.nodes.end()) return {};
  const NodeView node(graph, *unknown);
  Diagnostic error =
      unsupported("the custom operator {} of domain {} is not supported",
                  quote(node.text(Arg::OperatorName)), quote(node.text(Arg::DomainName)))
          .error();
  error.notes.emplace_back(
      "for a driver that knows it, see model-converter's --custom-op-domain-to-opcode");
  return Failure(error.within(node.describe()));
}

}  // namespace

Result<> legalise(Graph& graph, const PassOptions& options) {
  TRY(check_names(options));
  Budget budget;
  for (const Pass& pass : kLegalisations) std::ignore = TRY(run_pass(pass, graph, options, budget));
  return refuse_unknown_domains(graph, options);
}

Result<std::vector<CutOperator>> legalise_partly(Graph& graph, const PassOptions& options) {
  const Result<> whole = legalise(graph, options);
  if (whole) return {};
  if (whole.error().code != Code::Unsupported) return Failure(whole.error());
  std::vector<CutOperator> refusals = cut_out_control_flow(graph);
  TRY(verify(graph));
  remove_identities(graph);
  return refusals;
}

Result<> optimise(Graph& graph, const PassOptions& options) {
  TRY(check_names(options));
  Budget budget;
  bool changed = true;
  for (int round = 0; changed && round < kMaxRounds; ++round) {
    changed = false;
    for (const Pass& pass : kOptimisations) {
      if (!lists(options.skip, pass)) changed |= TRY(run_pass(pass, graph, options, budget));
    }
  }
  return {};
}

std::vector<std::string_view> pass_names() {
  std::vector<std::string_view> names;
  for (const Pass& pass : kLegalisations) names.push_back(pass.name);
  for (const Pass& pass : kOptimisations) names.push_back(pass.name);
  return names;
}

}  // namespace tosac
