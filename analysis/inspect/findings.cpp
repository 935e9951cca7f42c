#include "analysis/inspect/findings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include "analysis/check/traced.h"
#include "analysis/inspect/op_counts.h"
#include "analysis/inspect/outline.h"
#include "analysis/inspect/removals.h"
#include "analysis/macs.h"
#include "base/figures.h"
#include "tosa/commutative.h"
#include "tosa/verifier.h"

namespace tosac::inspect {
namespace {

using Nodes = std::vector<size_t>;  // Positions in Graph::nodes, in order.

constexpr size_t kMaxNamed = 4;

bool is_arithmetic(Op op) { return op == Op::Add || op == Op::Sub || op == Op::Mul; }
bool is_layout(Op op) { return op == Op::Reshape || op == Op::Transpose; }

// What the nodes that a pass removes have in common.
std::string_view fault_removed_by(std::string_view pass) {
  if (pass == "remove-dead-code") return "not needed for any output";
  if (pass == "fold-constants") return "computed from constants alone";
  if (pass == "remove-no-ops" || pass == "remove-identities") return "without any effect";
  if (pass == "use-known-sizes") return "without any effect at these sizes";
  if (pass == "merge-duplicates") return "repeating other work";
  if (pass == "sink-transposes") return "able to move on and cancel";
  return "able to merge into a neighbour";
}

class Finder {
 public:
  Finder(const Graph& graph, Removals removals)
      : graph_(graph),
        traced_(graph),
        removals_(std::move(removals)),
        producers_(producers(graph)),
        uses_(use_counts(graph)),
        is_reported_(graph.nodes.size()) {}

  std::vector<Finding> run() && {
    find_duplicates();
    find_chains(is_layout);
    find_chains(is_arithmetic);
    find_redundant();
    find_float_islands();
    find_fragmentation();
    std::ranges::stable_sort(findings_, std::greater(), [](const Finding& finding) {
      return std::pair(finding.removal != Finding::Removal::Yes, finding.bytes);
    });
    return std::move(findings_);
  }

 private:
  [[nodiscard]] NodeView node(size_t i) const { return {graph_, graph_.nodes[i]}; }
  [[nodiscard]] size_t operator_of(size_t i) const {
    return check::TracedGraph::source_of(traced_.graph().nodes[i].origin);
  }
  [[nodiscard]] std::string label(size_t i) const {
    return traced_.operators()[operator_of(i)].id.label();
  }

  // "3 TRANSPOSE, 1 RESHAPE"
  [[nodiscard]] std::string census(const Nodes& nodes) const {
    std::map<std::string_view, int64_t> counts;
    for (const size_t i : nodes) ++counts[format_as(node(i).op())];
    return counts_text(counts, kMaxNamed);
  }

  // The subject of a sentence, and the one of its verbs that agrees with it.
  [[nodiscard]] std::string subject(const Nodes& nodes, std::string_view singular,
                                    std::string_view plural) const {
    if (nodes.size() == 1) return fmt::format("{} {}", label(nodes[0]), singular);
    return fmt::format("{}, from {} on, {}", census(nodes), label(nodes[0]), plural);
  }

  // All but `kept` of the nodes have to go, for it to count as removed.
  Finding& add(std::string_view kind, std::string message, const Nodes& nodes, size_t kept = 0) {
    Finding& finding = findings_.emplace_back(kind, std::move(message));
    size_t removed = 0;
    for (const size_t i : nodes) {
      finding.operators.push_back(operator_of(i));
      finding.bytes += result_bytes(node(i));
      finding.macs += count_macs(node(i));
      for (const ValueId result : graph_.nodes[i].results)
        finding.is_static &= is_static(graph_.type(result).shape);
      is_reported_[i] = true;
      if (!removals_.pass[i]) continue;
      ++removed;
      const std::string& pass = removals_.passes[*removals_.pass[i]].name;
      if (!std::ranges::contains(finding.passes, pass)) finding.passes.push_back(pass);
    }
    using enum Finding::Removal;
    finding.removal = removed + kept >= nodes.size() ? Yes : removed > 0 ? Partly : No;
    return finding;
  }

  // Copies that feed each other make one finding, under the last.
  void find_duplicates() {
    std::vector<ValueId> same(graph_.value_count());
    for (size_t i = 0; i < same.size(); ++i) same[i] = ValueId(i);
    std::map<std::tuple<Op, std::vector<ValueId>, TensorType>, size_t> known;
    std::vector<std::optional<size_t>> originals(graph_.nodes.size());
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      const Node& raw = graph_.nodes[i];
      if (info(raw.op).has_effects() || raw.op == Op::Custom) continue;
      std::vector<ValueId> operands;
      operands.reserve(raw.operands.size());
      for (const ValueId operand : raw.operands) operands.push_back(same[operand.index]);
      if (std::ranges::contains(kCommutativeOps, raw.op))
        std::ranges::sort(std::span(operands).subspan(info(raw.op).attribute_count(), 2));
      const auto [entry, is_new] =
          known.try_emplace({raw.op, std::move(operands), node(i).result_type()}, i);
      if (is_new) continue;
      originals[i] = entry->second;
      for (size_t r = 0; r < raw.results.size(); ++r)
        same[raw.results[r].index] = node(entry->second).result(r);
    }
    for (const Nodes& copies : connected([&](size_t i) { return originals[i].has_value(); })) {
      const std::string more =
          copies.size() > 1
              ? fmt::format(", with {} before it", counted(copies.size() - 1, "operator"))
              : "";
      add("duplicate",
          fmt::format("{} repeats {}{}", label(copies.back()), label(*originals[copies.back()]),
                      more),
          copies);
    }
  }

  // The groups of chosen nodes that feed each other through a value that `joins` accepts.
  template <typename IsChosen, typename Joins>
  [[nodiscard]] std::vector<Nodes> connected(const IsChosen& is_chosen, const Joins& joins) const {
    Nodes roots(graph_.nodes.size());
    std::ranges::iota(roots, 0);
    const auto root = [&](size_t i) {
      while (roots[i] != i) i = roots[i] = roots[roots[i]];
      return i;
    };
    std::vector<bool> chosen(roots.size());
    for (size_t i = 0; i < roots.size(); ++i) {
      chosen[i] = is_chosen(i);
      if (!chosen[i]) continue;
      for (const ValueId input : node(i).inputs()) {
        const NodeId from = producers_[input.index];
        if (from.valid() && chosen[from.index] && joins(input)) roots[root(from.index)] = root(i);
      }
    }
    std::map<size_t, Nodes> groups;
    for (size_t i = 0; i < roots.size(); ++i) {
      if (chosen[i]) groups[root(i)].push_back(i);
    }
    return {std::from_range, groups | std::views::values | std::views::as_rvalue};
  }

  template <typename IsChosen>
  [[nodiscard]] std::vector<Nodes> connected(const IsChosen& is_chosen) const {
    return connected(is_chosen, [](ValueId) { return true; });
  }

  [[nodiscard]] size_t constant_side(size_t i) const {
    return graph_.is_constant(node(i).input(1)) ? 1 : 0;
  }

  // Whether it is float arithmetic with a constant that varies along the last axis alone.
  [[nodiscard]] bool goes_by_channel(size_t i) const {
    if (!is_arithmetic(node(i).op())) return false;
    const ValueId operand = node(i).input(constant_side(i));
    const TensorType& type = graph_.type(operand);
    return graph_.is_constant(operand) && is_float(type.dtype) && type.rank() > 0 &&
           type.element_count() == type.shape.back();
  }

  // As after a batch normalisation: the float filter whose weights and biases could take it in.
  [[nodiscard]] std::optional<size_t> filter_before(const Nodes& chain) const {
    if (!std::ranges::all_of(chain, [&](size_t i) { return goes_by_channel(i); }))
      return std::nullopt;
    const ValueId other = node(chain[0]).input(1 - constant_side(chain[0]));
    const NodeId from = producers_[other.index];
    if (!from.valid() || uses_[other.index] != 1) return std::nullopt;
    const NodeView filter = node(from.index);
    const bool is_fixed =
        filter.has(Arg::Weight) && filter.is_constant(Arg::Weight) && filter.is_constant(Arg::Bias);
    return is_fixed ? std::optional(from.index) : std::nullopt;
  }

  // Whether the TRANSPOSEs and RESHAPEs leave every element where it was.
  [[nodiscard]] bool cancels(const Nodes& chain) const {
    const Shape& first = node(chain[0]).input_type().shape;
    if (first != node(chain.back()).result_type().shape) return false;
    std::vector<int64_t> order(first.size());
    std::ranges::iota(order, 0);
    bool reshapes = false;
    bool transposes = false;
    for (const size_t i : chain) {
      (node(i).op() == Op::Reshape ? reshapes : transposes) = true;
      if (reshapes && transposes) return false;
      if (reshapes) continue;
      std::vector<int64_t> next = node(i).integers(Arg::Perms);
      for (int64_t& axis : next) axis = order[axis];
      order = std::move(next);
    }
    return std::ranges::is_sorted(order);
  }

  void find_chains(bool (*belongs)(Op)) {
    const auto is_link = [&](size_t i) { return belongs(node(i).op()) && !is_reported_[i]; };
    for (const Nodes& chain :
         connected(is_link, [&](ValueId id) { return uses_[id.index] == 1; })) {
      const bool moves = is_layout(node(chain[0]).op());
      const std::optional<size_t> filter = filter_before(chain);
      if (chain.size() == 1 && !filter) continue;
      const bool vanishes = filter || (moves && cancels(chain));
      const std::string remedy = filter     ? "could fold into the weights of " + label(*filter)
                                 : vanishes ? "cancel"
                                 : moves    ? "could be one copy"
                                            : "could be one pass";
      const auto ops = chain | std::views::transform([&](size_t i) { return node(i).op(); });
      const std::string names =
          chain.size() <= kMaxNamed ? fmt::format("{}", fmt::join(ops, ", ")) : census(chain);
      Finding& finding =
          add("chain", fmt::format("{}, ending in {}, {}", names, label(chain.back()), remedy),
              chain, vanishes ? 0 : 1);
      if (!vanishes) finding.bytes -= result_bytes(node(chain.back()));
    }
  }

  // What else the transforms remove.
  void find_redundant() {
    for (const auto& [name, removed, bytes, macs] : removals_.passes) {
      Nodes nodes = removed;
      std::erase_if(nodes, [&](size_t i) { return is_reported_[i]; });
      if (nodes.empty() || (is_static(graph_) && bytes <= 0)) continue;
      std::ranges::sort(nodes);
      Finding& finding =
          add("redundant",
              fmt::format("{} {}", subject(nodes, "is", "are"), fault_removed_by(name)), nodes);
      finding.bytes = std::min(finding.bytes, std::max<int64_t>(bytes, 0));
    }
  }

  [[nodiscard]] bool has_float(std::span<const ValueId> values) const {
    return std::ranges::any_of(values, [&](ValueId id) { return is_float(graph_.type(id).dtype); });
  }

  void find_float_islands() {
    const auto is_quantised = [&](const Node& each) {
      return each.op == Op::Rescale || each.op == Op::Table ||
             (info(each.op).fusion == Fusion::Contraction && !has_float(each.results));
    };
    if (std::ranges::none_of(graph_.nodes, is_quantised)) return;
    const auto touches_float = [&](size_t i) {
      return has_float(node(i).inputs()) || has_float(graph_.nodes[i].results);
    };
    for (const Nodes& island :
         connected(touches_float, [&](ValueId id) { return has_float({&id, 1}); })) {
      // Such as arithmetic on constants, which another finding has.
      const auto goes = [&](size_t i) { return is_reported_[i] && removals_.pass[i]; };
      if (std::ranges::all_of(island, goes)) continue;
      add("float-island",
          subject(island, "is", "are") + " in floating point within a quantised model", island);
    }
  }

  // A CUSTOM operator is a segment of its own in a VGF, and stays on the CPU beside an NPU.
  void find_fragmentation() {
    using check::Placement;
    std::vector<check::Operator> operators = traced_.operators();
    Nodes customs;
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      if (removals_.pass[i]) continue;
      const bool is_custom = node(i).op() == Op::Custom;
      operators[operator_of(i)].placement = is_custom ? Placement::Cpu : Placement::Gpu;
      if (is_custom) customs.push_back(i);
    }
    if (customs.empty()) return;
    const std::vector<check::Region> regions =
        check::split(traced_.dataflow(operators), Placement::Gpu);
    const auto parts = std::ranges::count(regions, Placement::Gpu, &check::Region::placement);
    if (parts < 2) return;
    const std::string cause = subject(customs, "cuts", "cut");
    Finding& finding =
        add("fragmentation", fmt::format("{} the graph into {} parts", cause, parts), customs);
    finding.bytes = 0;
    finding.is_static = is_static(graph_);
    for (const check::Region& region : regions | std::views::drop(1))
      finding.bytes += region.input_bytes;
  }

  const Graph& graph_;
  check::TracedGraph traced_;
  Removals removals_;
  std::vector<NodeId> producers_;
  std::vector<int> uses_;
  std::vector<bool> is_reported_;  // Per node.
  std::vector<Finding> findings_;
};

}  // namespace

Waste find_waste(const Graph& graph, const PassOptions& passes) {
  Result<Removals> removals = trace_removals(graph, passes);
  if (removals) return {Finder(graph, std::move(*removals)).run()};
  Removals none;
  none.pass.resize(graph.nodes.size());
  return {Finder(graph, std::move(none)).run(), removals.error()};
}

}  // namespace tosac::inspect
