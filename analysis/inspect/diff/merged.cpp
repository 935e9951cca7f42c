#include "analysis/inspect/diff/merged.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/text.h"

namespace tosac::diff {
namespace {

// Each operator is followed by those of its regions. An entry's position is its number.
class Arrangement {
 public:
  explicit Arrangement(const Diff& diff)
      : entries_(merged_order(diff.changes.matching.operators)),
        of_a_(diff.a.outline.operators.size()),
        of_b_(diff.b.outline.operators.size()) {
    number();
    std::vector<std::vector<size_t>> children(entries_.size() + 1);
    for (size_t i = 0; i < entries_.size(); ++i)
      children[parent(diff, entries_[i]).value_or(entries_.size())].push_back(i);
    std::vector<Entry> nested;
    for (std::vector<size_t> stack = {entries_.size()}; !stack.empty();) {
      const size_t index = stack.back();
      stack.pop_back();
      if (index < entries_.size()) nested.push_back(entries_[index]);
      stack.append_range(std::views::reverse(children[index]));
    }
    entries_ = std::move(nested);
    number();
  }

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] size_t of_a(size_t index) const { return of_a_[index]; }
  [[nodiscard]] size_t of(const Entry& entry) const {
    return entry.b ? of_b_[*entry.b] : of_a_[*entry.a];
  }

  [[nodiscard]] std::optional<size_t> parent(const Diff& diff, const Entry& entry) const {
    const std::optional<size_t> own = entry.b ? diff.b.outline.operators[*entry.b].parent
                                              : diff.a.outline.operators[*entry.a].parent;
    return own.transform([&](size_t index) { return (entry.b ? of_b_ : of_a_)[index]; });
  }

 private:
  void number() {
    for (size_t i = 0; i < entries_.size(); ++i) {
      if (entries_[i].a) of_a_[*entries_[i].a] = i;
      if (entries_[i].b) of_b_[*entries_[i].b] = i;
    }
  }

  std::vector<Entry> entries_;
  std::vector<size_t> of_a_;
  std::vector<size_t> of_b_;
};

// Per activation of A: its counterpart in B, or else its own copy after B's.
std::vector<size_t> merged_activations(const Diff& diff) {
  const Outline& a = diff.a.outline;
  const Outline& b = diff.b.outline;
  const Matching& matching = diff.changes.matching;
  std::vector<size_t> ids(a.activations.size());
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = b.activations.size() + i;
  for (size_t i = 0; i < a.inputs.size(); ++i) {
    if (const auto partner = matching.inputs.in_b[i])
      ids[a.inputs[i].activation] = b.inputs[*partner].activation;
  }
  for (size_t i = 0; i < a.operators.size(); ++i) {
    const std::optional<size_t> partner = matching.operators.in_b[i];
    if (!partner) continue;
    for (const auto [own, other] :
         std::views::zip(a.operators[i].outputs, b.operators[*partner].outputs)) {
      ids[own] = other;
    }
  }
  return ids;
}

Outline merged_outline(const Diff& diff, const Arrangement& arrangement) {
  const Outline& a = diff.a.outline;
  const Outline& b = diff.b.outline;
  const std::vector<size_t> ids = merged_activations(diff);
  Outline merged = {{}, b.activations, b.inputs, b.outputs};
  merged.activations.append_range(a.activations);
  for (const Entry& entry : diff.changes.inputs) {
    if (!entry.b)
      merged.inputs.push_back({a.inputs[*entry.a].name, ids[a.inputs[*entry.a].activation]});
  }
  for (const Entry& entry : diff.changes.outputs) {
    if (!entry.b)
      merged.outputs.push_back({a.outputs[*entry.a].name, ids[a.outputs[*entry.a].activation]});
  }

  std::vector<std::optional<size_t>> writers(merged.activations.size());
  for (const Entry& entry : arrangement.entries()) {
    Operator op = entry.b ? b.operators[*entry.b] : a.operators[*entry.a];
    op.parent = arrangement.parent(diff, entry);
    for (size_t& output : op.outputs) {
      if (!entry.b) output = ids[output];
      writers[output] = merged.operators.size();
    }
    merged.operators.push_back(std::move(op));
  }
  // Edges to and from removed operators show too, unless they would point backwards.
  for (size_t i = 0; const Entry& entry : arrangement.entries()) {
    std::vector<size_t>& inputs = merged.operators[i].inputs;
    if (!entry.b) inputs.clear();
    for (const size_t own : entry.a ? a.operators[*entry.a].inputs : std::vector<size_t>()) {
      const std::optional<size_t> writer = writers[ids[own]];
      const bool is_removed = ids[own] >= b.activations.size() && writer;
      if ((!entry.b || is_removed) && (!writer || *writer < i)) inputs.push_back(ids[own]);
    }
    ++i;
  }
  return merged;
}

inspect::Colouring colour_by_change(const Diff& diff, const Arrangement& arrangement) {
  inspect::Colouring colouring = {"diff", "What differs from A to B"};
  colouring.marks.assign(arrangement.entries().size(), {"same"});
  for (const Entry& entry : diff.changes.operators) {
    inspect::Colouring::Mark& mark = colouring.marks[arrangement.of(entry)];
    mark.category = entry.status();
    for (const Change& change : entry.changes)
      mark.details.push_back(fmt::format("{}: {}", change.what, change.text()));
  }
  if (const std::optional<Quantisation>& summary = diff.quantisation) {
    for (const WeightFit& fit : summary->layers) {
      const size_t in_a = summary->is_a_float ? fit.float_operator : fit.integer_operator;
      colouring.marks[arrangement.of_a(in_a)].details.push_back(
          fmt::format("weights at their best scale: {:.2f}% error", 100 * fit.relative_rms));
    }
  }
  for (const Diff& delegate : diff.delegates) {
    if (delegate.is_same()) continue;
    inspect::Colouring::Mark& mark = colouring.marks[arrangement.of_a(delegate.call)];
    mark.category = "changed";
    mark.details.emplace_back("its payload differs");
  }
  return colouring;
}

inspect::Colouring colour_by_error(const Run& run, const Arrangement& arrangement) {
  inspect::Colouring colouring = {"error", "RMS error between A and B", "%"};
  colouring.marks.resize(arrangement.entries().size());
  for (const TensorError& layer : run.layers) {
    if (const std::optional<double> error = layer.relative_rms(); error && std::isfinite(*error))
      colouring.marks[arrangement.of_a(layer.a)].amount = 100 * *error;
  }
  return colouring;
}

}  // namespace

Merged merge(const Diff& diff) {
  const Arrangement arrangement(diff);
  Merged merged = {merged_outline(diff, arrangement), {colour_by_change(diff, arrangement)}};
  if (diff.run && !diff.run->layers.empty())
    merged.colourings.push_back(colour_by_error(*diff.run, arrangement));
  return merged;
}

}  // namespace tosac::diff
