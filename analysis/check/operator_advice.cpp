#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "analysis/check/advice.h"
#include "analysis/check/costs.h"
#include "analysis/check/stand_ins.h"
#include "analysis/check/traced.h"

namespace tosac::check {

std::optional<Advice> advise_quantising(const Subject& subject,
                                        const Compatibility& compatibility) {
  const Graph& graph = subject.prepared;
  std::set<size_t> operators;
  std::set<DType> types;
  for (const Node& node : graph.nodes) {
    if (node.op == Op::Custom) continue;  // The NPU runs it in no type.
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
  const bool is_partial = compatibility.status == Status::Partial;
  advice.message = fmt::format(
      "The NPU has no {}. Quantise {} to int8 or int16, with ExecuTorch's EthosUQuantizer or "
      "LiteRT's full integer quantisation.",
      fmt::join(types, " or "),
      is_partial ? fmt::format("the rest of the model ({})",
                               list_operators(advice.operators, compatibility.operators, kMaxNamed))
                 : "the model");
  const auto quantised = as_if_quantised(graph).and_then(
      [&](Graph stand_in) { return try_compiling(std::move(stand_in), subject.options); });
  if (!quantised) return advice;
  advice.cycles_after = quantised->total.cycles;
  advice.message += " The same layers in int8 take " + cycles_text(quantised->total.cycles);
  if (quantised->weights_bytes > 0)
    advice.message += fmt::format(", with {} bytes of weights", grouped(quantised->weights_bytes));
  advice.message += ".";
  return advice;
}

bool is_conversion(std::string_view type) {
  return type == "CAST" || type.contains("quantize_per_");
}

std::vector<Split> find_splits(const Compatibility& compatibility) {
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
    split.regions.push_back(i);
    split.sum.operators.append_range(causes);
    split.sum.input_bytes += regions[i].input_bytes;
    split.sum.output_bytes += regions[i].output_bytes;
  }
  return {std::from_range, std::views::values(splits)};
}

std::vector<Advice> advise_on_splits(const Compatibility& compatibility) {
  const std::vector<Split> splits = find_splits(compatibility);
  std::vector<Advice> advice;
  advice.reserve(splits.size());
  for (const auto& [sum, regions] : splits) {
    const size_t times = regions.size();
    const char* them = sum.operators.size() == 1 ? "it" : "them";
    advice.push_back({"split", Severity::Warning,
                      fmt::format("The graph is split{} by {}: {} bytes go to the CPU, and {} come "
                                  "from it. Replace {}, or move {} to the model's start or end.",
                                  times > 1 ? fmt::format(" {} times", times) : "",
                                  list_operators(sum.operators, compatibility.operators, kMaxNamed),
                                  grouped(sum.input_bytes), grouped(sum.output_bytes), them, them),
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

}  // namespace tosac::check
