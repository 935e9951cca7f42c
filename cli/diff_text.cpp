#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "analysis/inspect/op_counts.h"
#include "base/figures.h"
#include "base/text.h"
#include "cli/diff.h"
#include "cli/text_layout.h"

namespace tosac::cli {
namespace {

using diff::Aspect;
using diff::Change;
using diff::Diff;
using diff::Entry;
using diff::TensorError;
using inspect::counts_text;
using inspect::OpCounts;

std::string listed(std::span<const std::string> parts) {
  if (parts.size() == 1) return parts[0];
  return fmt::format("{} and {}", fmt::join(parts.first(parts.size() - 1), ", "), parts.back());
}

// Small errors matter, so they keep their digits.
std::string share_text(double share) {
  if (!std::isfinite(share)) return "unbounded";
  return share >= 1 ? grouped(100 * share) + "%" : fmt::format("{:.3g}%", 100 * share);
}

std::string_view kind_of(const diff::Subject& subject) {
  return subject.model() != nullptr        ? "a TOSA graph"
         : subject.executable() != nullptr ? "a command stream"
                                           : "an ExecuTorch program";
}

std::string counts_change(const OpCounts& counts) {
  OpCounts removed;
  OpCounts added;
  for (const auto& [type, count] : counts) (count < 0 ? removed : added)[type] = std::abs(count);
  std::vector<std::string> parts;
  if (!removed.empty()) parts.push_back("removed " + counts_text(removed));
  if (!added.empty()) parts.push_back("added " + counts_text(added));
  return parts.empty() ? "rewrote operators in place" : fmt::format("{}", fmt::join(parts, "; "));
}

std::string map_text(const diff::FittedError& fit) {
  if (fit.map.scale == 0) return "none fits";
  return fmt::format("{:.3g} * ({}{} {} {:.1f})", fit.map.scale, fit.maps_b ? 'B' : 'A',
                     fit.is_rescaled ? "'" : "", fit.map.zero_point < 0 ? '+' : '-',
                     std::abs(fit.map.zero_point));
}

std::string_view result_dtype(const inspect::Outline& outline, size_t index) {
  const std::vector<size_t>& results = outline.operators[index].outputs;
  return results.empty() ? std::string_view() : outline.activations[results[0]].dtype;
}

class DiffPrinter {
 public:
  DiffPrinter(const Diff& diff, bool verbose)
      : diff_(diff), a_(diff.a.outline), b_(diff.b.outline), verbose_(verbose) {}

  std::string run() && {
    add_subject('A', diff_.a);
    add_subject('B', diff_.b);
    out_ += wrapped(0, summary_of(diff_));
    if (diff_.transforms) add_transforms();
    add_ports();
    if (diff_.quantisation) add_quantisation(*diff_.quantisation);
    if (verbose_ || !diff_.transforms) add_operators();
    if (!diff_.other_differences.empty()) out_ += "\nThe compiled files:\n";
    for (const std::string& difference : diff_.other_differences) out_ += wrapped(2, difference);
    add_delegates();
    if (diff_.run) add_run(*diff_.run);
    if (!diff_.notes.empty()) out_ += "\n";
    for (const std::string& note : diff_.notes) out_ += wrapped(0, note);
    return std::move(out_);
  }

 private:
  [[nodiscard]] size_t shown(size_t count, size_t most) const {
    return verbose_ || count <= most + 1 ? count : most;
  }

  void add_subject(char letter, const diff::Subject& subject) {
    out_ +=
        fmt::format("{}: {} ({}, {}, {} MACs{})\n", letter, printable(subject.name),
                    subject.document.format, counted(subject.outline.operators.size(), "operator"),
                    grouped(subject.macs()), subject.program() != nullptr ? " on the CPU" : "");
  }

  void add_transforms() {
    for (const auto& [letter, passes] :
         {std::pair('A', &diff_.transforms->on_a), std::pair('B', &diff_.transforms->on_b)}) {
      if (passes->empty()) continue;
      std::vector<Row> rows;
      rows.reserve(passes->size());
      for (const auto& [name, counts] : *passes)
        rows.push_back({std::string(name), counts_change(counts)});
      out_ += fmt::format("\nPasses that changed {}:\n{}", letter, table(rows, "<<"));
    }
  }

  void add_ports() {
    std::vector<std::string> lines;
    const auto add = [&](std::string_view kind, std::span<const Entry> entries, auto list) {
      for (const Entry& entry : entries) {
        const inspect::Outline& outline = entry.a ? a_ : b_;
        const size_t position = entry.a ? *entry.a : *entry.b;
        const auto& [name, activation] = (outline.*list)[position];
        const std::string port = fmt::format("{} {} {}", kind, position, quote(name));
        if (entry.changes.empty()) {
          lines.push_back(fmt::format("{} {}: {}", entry.a ? '-' : '+', port,
                                      outline.activations[activation].type()));
        }
        for (const Change& change : entry.changes) {
          lines.push_back(fmt::format(
              "~ {}: {}{}", port, change.what == "type" ? "" : change.what + " ", change.text()));
        }
      }
    };
    add("input", diff_.changes.inputs, &inspect::Outline::inputs);
    add("output", diff_.changes.outputs, &inspect::Outline::outputs);
    if (lines.empty()) return;
    out_ += "\nPorts:\n";
    const size_t count = shown(lines.size(), 6);
    for (size_t i = 0; i < count; ++i) out_ += wrapped(2, lines[i]);
    out_ += omission(lines.size() - count, "line");
  }

  [[nodiscard]] OpCounts count_types(std::string_view status) const {
    OpCounts counts;
    for (const Entry& entry : diff_.changes.operators) {
      if (entry.status() == status)
        ++counts[entry.a ? a_.operators[*entry.a].type : b_.operators[*entry.b].type];
    }
    return counts;
  }

  void add_quantisation(const diff::Quantisation& summary) {
    const auto& [before, after] = std::tie(summary.of_float, summary.of_integer);
    std::vector<Row> rows;
    rows.push_back({"Operators", fmt::format("{} moved to integers, {} stayed in floats",
                                             summary.operators, summary.float_operators)});
    rows.push_back({"Results", counts_text(before.tensors) + " -> " + counts_text(after.tensors)});
    rows.push_back({"Added", counts_text(count_types(summary.is_a_float ? "added" : "removed"))});
    if (summary.narrowing_rescales + summary.widening_rescales + summary.other_rescales > 0) {
      rows.push_back({"", fmt::format("RESCALEs: {} narrow a wide result, {} widen an operand, {} "
                                      "only change a scale",
                                      summary.narrowing_rescales, summary.widening_rescales,
                                      summary.other_rescales)});
    }
    rows.push_back({"Removed", counts_text(count_types(summary.is_a_float ? "removed" : "added"))});
    if (summary.folded_clamps > 0) {
      rows.back()[1] += fmt::format("; {} folded into a RESCALE's saturation",
                                    counted(summary.folded_clamps, "CLAMP"));
    }
    rows.push_back(
        {"Weights", fmt::format("{} -> {}; with biases, {} -> {}", counts_text(before.weights),
                                counts_text(after.weights), size_text(before.weight_bytes),
                                size_text(after.weight_bytes))});
    rows.push_back({"Activations", fmt::format("the largest that is stored: {} -> {}",
                                               size_text(before.largest_activation_bytes),
                                               size_text(after.largest_activation_bytes))});
    const size_t per_channel =
        std::ranges::count(summary.layers, true, &diff::WeightFit::is_per_channel);
    if (!summary.layers.empty()) {
      rows.push_back({"Scales", fmt::format("per channel in {}, per tensor in {}",
                                            counted(per_channel, "layer"),
                                            summary.layers.size() - per_channel)});
    }
    out_ += fmt::format("\nQuantisation, from {}:\n{}", summary.is_a_float ? "A to B" : "B to A",
                        table(rows, "<<"));
    if (!summary.layers.empty()) add_weight_fits(summary);
  }

  void add_weight_fits(const diff::Quantisation& summary) {
    const double median = summary.median_error();
    std::vector<diff::WeightFit> layers = summary.layers;
    std::ranges::stable_sort(layers, std::greater(), &diff::WeightFit::relative_rms);
    out_ +=
        "\n" + wrapped(0, fmt::format("RMS error of the weights at their best scale: {} in the "
                                      "median layer. {}",
                                      share_text(median),
                                      median > diff::Quantisation::kUnrelated
                                          ? "So these integers were not made from these floats. "
                                            "The worst:"
                                          : "The worst:"));
    const inspect::Outline& outline = summary.is_a_float ? a_ : b_;
    std::vector<Row> rows;
    for (const diff::WeightFit& fit : layers | std::views::take(shown(layers.size(), 3))) {
      const auto [least, most] = std::ranges::minmax(fit.scales);
      rows.push_back({share_text(fit.relative_rms), outline.operators[fit.float_operator].label(),
                      fit.is_per_channel ? fmt::format("scales {:.3g} to {:.3g}", least, most)
                                         : fmt::format("scale {:.4g}", most)});
    }
    out_ += table(rows, "><<");
    out_ += omission(layers.size() - rows.size(), "layer");
  }

  // Those of the structure come first, so that no list of weights can hide one.
  void add_operators() {
    const bool is_summarised = diff_.quantisation && !verbose_;
    std::vector<Entry> structure;
    std::vector<Entry> values;
    for (const Entry& entry : diff_.changes.operators) {
      Entry in_structure = {entry.a, entry.b};
      Entry in_values = in_structure;
      const bool is_retyped =
          entry.a && entry.b && result_dtype(a_, *entry.a) != result_dtype(b_, *entry.b);
      for (const Change& change : entry.changes) {
        const bool is_value = change.aspect != Aspect::Structure || change.what == "min_val" ||
                              change.what == "max_val";
        if (is_summarised && (change.is_retyping || (is_retyped && is_value))) continue;
        (change.aspect == Aspect::Structure ? in_structure : in_values).changes.push_back(change);
      }
      if (entry.a && entry.b ? !in_structure.changes.empty() : !is_summarised)
        structure.push_back(std::move(in_structure));
      if (!in_values.changes.empty()) values.push_back(std::move(in_values));
    }
    if (!structure.empty()) {
      out_ += is_summarised ? "\nChanges beyond the types:\n" : "\nOperators:\n";
      for (const char* status : {"removed", "added"}) {
        if (const OpCounts counts = count_types(status);
            !is_summarised && !counts.empty() && structure.size() > 4) {
          out_ += wrapped(2, fmt::format("{} in all: {}", status, counts_text(counts)));
        }
      }
      add_entries(structure, is_summarised ? 4 : 12);
    }
    if (!values.empty()) {
      out_ += fmt::format("\nValues, in {}:\n", counted(values.size(), "operator"));
      add_entries(values, is_summarised ? 4 : structure.empty() ? 24 : 10);
    }
  }

  void add_entries(std::span<const Entry> entries, size_t most_lines) {
    size_t count = 0;
    for (size_t lines = 0; count < entries.size() && (verbose_ || lines < most_lines); ++count) {
      const Entry& entry = entries[count];
      const inspect::Outline& outline = entry.a ? a_ : b_;
      const inspect::Operator& op = outline.operators[entry.a ? *entry.a : *entry.b];
      out_ += fmt::format("  {} {}", !entry.b ? '-' : !entry.a ? '+' : '~', op.label());
      if (!op.outputs.empty()) out_ += ": " + outline.activations[op.outputs[0]].type();
      if (op.parent) out_ += ", in " + outline.operators[*op.parent].label();
      out_ += "\n";
      for (const Change& change : entry.changes)
        out_ += wrapped(6, fmt::format("{}: {}", change.what, change.text()));
      lines += 1 + entry.changes.size();
    }
    out_ += omission(entries.size() - count, "operator");
  }

  void add_delegates() {
    std::vector<const Diff*> differing;
    for (const Diff& delegate : diff_.delegates) {
      if (!delegate.is_same()) differing.push_back(&delegate);
    }
    if (diff_.delegates.empty()) return;
    const std::optional<diff::Run>& run = diff_.delegates[0].run;
    out_ += fmt::format("\nPayloads of matched delegates: {} the same, {} different{}\n",
                        diff_.delegates.size() - differing.size(), differing.size(),
                        !run        ? ""
                        : run->seed ? ", each run on random inputs"
                                    : ", run on the given inputs");
    for (const Diff* delegate : differing) {
      if (verbose_ || differing.size() == 1) {
        out_ += "\n" + DiffPrinter(*delegate, verbose_).run();
        continue;
      }
      const auto number = [](const diff::Subject& each) {
        return each.name.substr(each.name.rfind('#'));
      };
      out_ += wrapped(2, fmt::format("A{} and B{}: {}", number(delegate->a), number(delegate->b),
                                     summary_of(*delegate)));
    }
  }

  static Row error_row(std::string label, const TensorError& error) {
    if (error.is_identical()) return {std::move(label), "", "", "", "identical"};
    if (!error.direct && !error.fitted) {
      return {std::move(label), "", "", "",
              error.elements == 0 ? "the shapes differ" : "too few distinct values to fit a map"};
    }
    const std::string fit = error.fitted ? map_text(*error.fitted) : "";
    if (!error.direct) {
      return {std::move(label), "", fmt::format("{:.4g}", error.fitted->max_error),
              share_text(error.fitted->relative_rms), fit};
    }
    return {std::move(label),
            percent(static_cast<double>(error.direct->mismatches) / error.elements),
            fmt::format("{:.6g}", error.direct->max_error), share_text(error.direct->relative_rms),
            error.fitted ? share_text(error.fitted->relative_rms) + " after the best map" : ""};
  }

  // The layers to show: where they part, then evenly to the last.
  [[nodiscard]] std::vector<size_t> sample_layers(const diff::Run& run) const {
    const size_t first = verbose_ ? 0 : run.first_parting.value_or(0);
    const size_t left = run.layers.size() - first;
    const size_t count = shown(left, 8);
    std::vector<size_t> indices(count);
    for (size_t i = 0; i < count; ++i)
      indices[i] = first + (count == 1 ? 0 : i * (left - 1) / (count - 1));
    return indices;
  }

  void add_run(const diff::Run& run) {
    out_ += run.seed ? fmt::format("\nRun on random inputs, with seed {}:\n", *run.seed)
                     : "\nRun on the given inputs:\n";
    for (const std::string& how : run.inputs) out_ += wrapped(2, how);
    const size_t identical = std::ranges::count_if(run.layers, &TensorError::is_identical);
    const auto is_mapped = [](const TensorError& each) { return each.fitted && !each.direct; };
    if (std::ranges::any_of(run.layers, is_mapped) || std::ranges::any_of(run.outputs, is_mapped)) {
      out_ += wrapped(2,
                      "Integers are compared after the affine map that fits best, given last. "
                      "A ' marks sums that first take the per-channel scales of their RESCALE.");
    }
    if (run.first_parting) {
      const TensorError& first = run.layers[*run.first_parting];
      out_ +=
          wrapped(2, fmt::format("They first part{} at {}.",
                                 first.direct ? "" : " by over " + share_text(diff::Run::kParting),
                                 a_.operators[first.a].label()));
    } else if (!run.layers.empty()) {
      out_ += identical == run.layers.size()
                  ? fmt::format("  All matched layers are identical: {}.\n", identical)
                  : fmt::format("  No layer that could be compared parts by over {}.\n",
                                share_text(diff::Run::kParting));
    }
    std::vector<Row> rows = {{"", "differ", "largest", "RMS", ""}};
    std::vector<size_t> layers;
    if (verbose_ || identical < run.layers.size()) layers = sample_layers(run);
    for (const size_t i : layers)
      rows.push_back(error_row(a_.operators[run.layers[i].a].label(), run.layers[i]));
    for (const TensorError& output : run.outputs)
      rows.push_back(error_row(fmt::format("output {}", output.a), output));
    if (layers.empty() && std::ranges::all_of(run.outputs, &TensorError::is_identical)) {
      out_ += fmt::format("  All matched outputs are identical: {}.\n", run.outputs.size());
      return;
    }
    if (std::ranges::all_of(rows | std::views::drop(1),
                            [](const Row& row) { return row[1].empty(); }))
      rows[0][1].clear();
    out_ += table(rows, "<>>><");
    if (!layers.empty() && layers.size() < run.layers.size()) {
      out_ += fmt::format("  Those are {} of {}; --verbose lists all.\n", layers.size(),
                          counted(run.layers.size(), "matched layer"));
    }
  }

  const Diff& diff_;
  const inspect::Outline& a_;
  const inspect::Outline& b_;
  bool verbose_;
  std::string out_;
};

std::string summary_across_kinds(const Diff& diff) {
  const std::string ports = diff.changes.empty() ? "Their ports agree" : "Their ports differ";
  const bool can_run = diff.a.program() == nullptr && diff.b.program() == nullptr;
  return fmt::format("A is {} and B is {}, so their operators and weights cannot be matched. {}{}",
                     kind_of(diff.a), kind_of(diff.b), ports,
                     !can_run        ? ". To compare one delegate, name it as FILE.pte#N."
                     : !diff.run     ? ". To compare their outputs, give --input or --seed."
                     : diff.agrees() ? ", and on these inputs so do their outputs."
                     : diff.has_equal_outputs()
                         ? ", but the matched outputs are identical."
                         : fmt::format(", {} their outputs are not the same.",
                                       diff.changes.empty() ? "but" : "and"));
}

std::string summary_of_transforms(const diff::Transforms& transforms) {
  return fmt::format("They differ only by the transforms applied: tosac's passes turn {}.",
                     transforms.on_b.empty()   ? "A into exactly B"
                     : transforms.on_a.empty() ? "B into exactly A"
                                               : "both into exactly the same graph");
}

bool have_only_transformed_payloads(const Diff& diff) {
  const auto is_transformed = [](const Diff& each) { return each.transforms.has_value(); };
  return diff.changes.empty() && std::ranges::any_of(diff.delegates, is_transformed) &&
         std::ranges::all_of(diff.delegates, [&](const Diff& each) {
           return is_transformed(each) || each.is_same();
         });
}

std::string verdict_of(const Diff& diff) {
  if (!diff.is_same_kind) return summary_across_kinds(diff);
  if (diff.transforms) return summary_of_transforms(*diff.transforms);
  if (diff.agrees()) return "Same structure, weights and quantisation.";
  if (have_only_transformed_payloads(diff))
    return "The calls are the same, and the payloads differ only by the transforms applied.";
  if (diff.quantisation) {
    return fmt::format("Different structure: {} computes in integers what {} does in floats.",
                       diff.quantisation->is_a_float ? 'B' : 'A',
                       diff.quantisation->is_a_float ? 'A' : 'B');
  }
  std::vector<std::string> values;
  for (const Aspect aspect : {Aspect::Weights, Aspect::Quantisation, Aspect::Constants}) {
    if (diff.affects(aspect)) values.emplace_back(format_as(aspect));
  }
  if (!diff.affects(Aspect::Structure)) {
    if (diff.has_opaque_change())
      return "The same calls, but different payloads, in a format that tosac does not read.";
    if (!values.empty()) return fmt::format("Same structure, different {}.", listed(values));
    return diff.run && diff.other_differences.empty()
               ? "Same structure and values, but different outputs."
               : "Same structure, weights and quantisation, but the compiled files differ.";
  }
  std::vector<std::string> parts;
  for (const std::string_view status : {"added", "removed", "changed"}) {
    const size_t count = std::ranges::count_if(diff.changes.operators, [&](const Entry& entry) {
      return entry.status() == status && entry.affects(Aspect::Structure);
    });
    if (count == 0) continue;
    parts.push_back(
        fmt::format("{} {}", parts.empty() ? counted(count, "operator") : grouped(count), status));
  }
  const size_t ports = diff.changes.inputs.size() + diff.changes.outputs.size();
  if (!parts.empty()) parts = {listed(parts)};
  if (ports > 0) parts.push_back(counted(ports, "port") + " changed");
  if (parts.empty()) parts.emplace_back("inside the delegates");
  return fmt::format("Different structure: {}.{}", fmt::join(parts, "; "),
                     values.empty() ? "" : fmt::format(" Different {} too.", listed(values)));
}

}  // namespace

std::string summary_of(const Diff& diff) {
  return verdict_of(diff) + (diff.left_out.empty() ? "" : " " + diff.left_out);
}

std::string as_text(const DiffReport& report) {
  return DiffPrinter(report.diff, report.verbose).run();
}

}  // namespace tosac::cli
