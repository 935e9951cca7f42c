#include "analysis/inspect/removals.h"

#include <algorithm>
#include <ranges>

#include "analysis/inspect/outline.h"
#include "analysis/macs.h"
#include "tosa/transforms/passes.h"

namespace tosac::inspect {
namespace {

// Rewrites keep a node's origin, so that holds its position in the source.
class Tracer {
 public:
  explicit Tracer(const Graph& source) : source_(source), is_present_(source.nodes.size(), true) {
    out_.pass.resize(source.nodes.size());
    for (const Node& node : source.nodes) {
      bytes_ += result_bytes({source, node});
      macs_ += count_macs(NodeView(source, node));
    }
  }

  // A pass leaves what it bypasses for remove-dead-code, so only the live nodes count.
  void after(std::string_view name, const Graph& graph) {
    std::vector<bool> is_needed(graph.value_count());
    for (const Port& output : graph.outputs) is_needed[output.value.index] = true;
    std::vector<bool> is_present(is_present_.size());
    const int64_t bytes_before = std::exchange(bytes_, 0);
    const int64_t macs_before = std::exchange(macs_, 0);
    for (const Node& node : std::views::reverse(graph.nodes)) {
      const auto is_used = [&](ValueId result) -> bool { return is_needed[result.index]; };
      if (!info(node.op).has_effects() && std::ranges::none_of(node.results, is_used)) continue;
      for (const ValueId operand : node.operands) is_needed[operand.index] = true;
      const size_t source = std::stoul(node.origin);
      // What a pass adds to rearrange a constant is soon folded.
      const auto is_constant = [&](ValueId operand) { return graph.is_constant(operand); };
      if (node.op != source_.nodes[source].op && std::ranges::all_of(node.operands, is_constant))
        continue;
      is_present[source] = true;
      bytes_ += result_bytes({graph, node});
      macs_ += count_macs(NodeView(graph, node));
    }
    const size_t index =
        std::ranges::find(out_.passes, name, &Removals::Pass::name) - out_.passes.begin();
    if (index == out_.passes.size()) out_.passes.push_back({std::string(name)});
    Removals::Pass& pass = out_.passes[index];
    pass.bytes += bytes_before - bytes_;
    pass.macs += macs_before - macs_;
    for (size_t i = 0; i < is_present.size(); ++i) {
      if (!is_present_[i] || is_present[i]) continue;
      pass.nodes.push_back(i);
      out_.pass[i] = index;
    }
    is_present_ = std::move(is_present);
  }

  Removals finish() && { return std::move(out_); }

 private:
  const Graph& source_;
  Removals out_;
  std::vector<bool> is_present_;
  int64_t bytes_ = 0;
  int64_t macs_ = 0;
};

}  // namespace

int64_t result_bytes(const NodeView& node) {
  int64_t bytes = 0;
  for (const ValueId result : node.node().results) bytes += known_bytes(node.graph().type(result));
  return bytes;
}

Result<Removals> trace_removals(const Graph& graph, const PassOptions& passes) {
  Graph traced = graph;
  for (size_t i = 0; i < traced.nodes.size(); ++i) traced.nodes[i].origin = std::to_string(i);
  Tracer tracer(graph);
  tracer.after("remove-dead-code", traced);
  if (remove_identities(traced)) tracer.after("remove-identities", traced);
  PassOptions options = passes;
  options.print_after = {"all"};
  options.print = [&](std::string_view pass, const Graph& now) { tracer.after(pass, now); };
  const Result<> done = optimise(traced, options);
  if (done) return std::move(tracer).finish();
  // Once more with the real origins, for the message.
  Graph plain = graph;
  remove_identities(plain);
  return Failure(optimise(plain, passes).error_or(done.error()));
}

}  // namespace tosac::inspect
