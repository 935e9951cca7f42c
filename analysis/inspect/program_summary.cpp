#include "analysis/inspect/program_summary.h"

#include <map>
#include <ranges>
#include <set>

#include "analysis/check/advice.h"
#include "analysis/check/check.h"
#include "analysis/inspect/document.h"
#include "analysis/inspect/stream.h"
#include "analysis/inspect/summary.h"
#include "base/figures.h"

namespace tosac::inspect {
namespace {

using check::Placement;

void add(int64_t& total, int64_t more) { total += std::min(more, INT64_MAX - total); }

bool is_float(const pte::Tensor& tensor) { return tensor.dtype.contains('f'); }

Result<> read_payload(const SharedBytes& payload, PayloadSummary& summary) {
  const Document document = TRY(open_document(payload));
  if (const auto* executable = std::get_if<ethosu::Executable>(&document.contents)) {
    StreamSummary stream = TRY(summarise(*executable));
    summary = {summary.format,
               stream.target,
               std::move(stream.layers),
               stream.macs,
               executable->constants.size(),
               executable->scratch_bytes,
               stream.problem};
  } else if (const auto* model = std::get_if<Model>(&document.contents)) {
    const Summary graph = summarise(model->graph);
    summary.op_counts.insert(graph.op_counts.begin(), graph.op_counts.end());
    if (graph.is_static) summary.macs = graph.macs;
    summary.weights_bytes = graph.weights_bytes;
  }
  return {};
}

PayloadSummary summarise_payload(const pte::Delegate& delegate) {
  PayloadSummary summary = {format_name(delegate.payload.view())};
  // Another back end's text is no model, however much it looks like one.
  if (summary.format == "json" || summary.format == "mlir") summary.format = {};
  const bool is_arms = delegate.backend == "EthosUBackend" || delegate.backend == "VgfBackend";
  if (summary.format.empty() && !is_arms) return summary;
  if (const Result<> read = read_payload(delegate.payload, summary); !read)
    summary.problem = read.error();
  return summary;
}

// The user's own model has no such call, so a finding says where it comes from.
bool pools_channels(const pte::Method& method, const pte::Call& call) {
  if (!call.name.starts_with("aten::avg_pool3d") || call.inputs.empty() || call.literals.empty())
    return false;
  const Shape& shape = method.tensors[call.inputs[0]].shape;
  return shape.size() == 5 && shape[1] == 1 && call.literals[0].text.ends_with(",1,1]");
}

// By tensor. Nothing where two calls disagree.
using Quantisations = std::map<size_t, std::optional<Quantisation>>;

Quantisations find_quantisations(const pte::Method& method) {
  Quantisations found;
  for (const pte::Call& call : method.calls) {
    const std::optional<Quantisation> quantisation = quantisation_of(call);
    if (!quantisation) continue;
    for (const auto* tensors : {&call.inputs, &call.outputs}) {
      for (const size_t tensor : method.unviewed(*tensors)) {
        std::optional<Quantisation>& known = found.emplace(tensor, quantisation).first->second;
        if (known != quantisation) known.reset();
      }
    }
  }
  return found;
}

class ProgramSummariser {
 public:
  explicit ProgramSummariser(const pte::Program& program) : program_(program) {
    for (const pte::Method& method : program.methods) {
      if (method.calls.empty() && method.literals.size() == 1 && method.literals[0].number)
        constants_[method.name] = *method.literals[0].number;
    }
  }

  ProgramSummary run() && {
    for (const pte::Method& method : program_.methods) out_.methods.push_back(add_method(method));
    return std::move(out_);
  }

 private:
  // ExecuTorch's passes QuantizeInputs and QuantizeOutputs leave it in methods of its own.
  void add_recorded_quantisation(std::string_view role, std::span<const size_t> ports) {
    for (size_t i = 0; const size_t tensor : method_->unviewed(ports)) {
      const std::string port = fmt::format("{}{}", role, i++);
      for (const std::string& stem : {port, method_->name + "_" + port}) {
        if (stem == port && method_ != program_.methods.data()) continue;
        const auto scale = constants_.find(stem + "_scale");
        const auto zero_point = constants_.find(stem + "_zp");
        if (scale == constants_.end() || zero_point == constants_.end()) continue;
        if (const auto given = Quantisation::of(scale->second, zero_point->second))
          quantisations_[tensor] = given;
      }
    }
  }

  [[nodiscard]] std::vector<TensorSummary> describe(std::span<const size_t> indices) const {
    std::vector<TensorSummary> tensors;
    tensors.reserve(indices.size());
    for (const size_t index : indices) {
      const pte::Tensor& tensor = method_->tensors[index];
      const auto found = quantisations_.find(tensor.viewed.value_or(index));
      tensors.push_back({tensor.dtype, tensor.shape,
                         found == quantisations_.end() ? std::nullopt : found->second});
    }
    return tensors;
  }

  void add_delegates(MethodSummary& summary) {
    for (const pte::Delegate& delegate : method_->delegates) {
      const auto [entry, is_new] =
          payloads_.try_emplace({delegate.payload.data(), delegate.payload.size()});
      if (is_new) entry->second = summarise_payload(delegate);
      out_.delegates.push_back({out_.methods.size(), delegate, entry->second});
      add(summary.weights_bytes, entry->second.weights_bytes.value_or(0));
    }
  }

  void add_call(const pte::Call& call, RegionSummary& region, MethodSummary& summary) {
    ++region.op_counts[call.name];
    for (const size_t tensor : call.outputs)
      add(summary.activation_bytes, method_->tensors[tensor].size_bytes);
    add(summary.macs, count_macs(*method_, call));
    if (!call.delegate) {
      ++summary.op_counts[call.name];
      return;
    }
    region.delegate = out_.delegates.size() - method_->delegates.size() + *call.delegate;
    DelegateSummary& delegate = out_.delegates[*region.delegate];
    if (delegate.inputs.empty() && delegate.outputs.empty()) {
      delegate.inputs = describe(call.inputs);
      delegate.outputs = describe(call.outputs);
    }
    add(summary.macs, delegate.payload.macs.value_or(0));
    if (!delegate.payload.macs) summary.is_whole = false;
    for (const auto& [type, count] : delegate.payload.op_counts) summary.op_counts[type] += count;
    if (delegate.payload.op_counts.empty()) ++summary.op_counts[call.name];
  }

  MethodSummary add_method(const pte::Method& method) {
    method_ = &method;
    quantisations_ = find_quantisations(method);
    add_recorded_quantisation("input", method.inputs);
    add_recorded_quantisation("output", method.outputs);
    MethodSummary summary = {method.name, describe(method.inputs), describe(method.outputs),
                             method.literals};
    add_delegates(summary);
    std::set<const uint8_t*> seen;
    for (const pte::Tensor& tensor : method.tensors) {
      if (tensor.is_constant && (!tensor.data || seen.insert(tensor.data->data()).second))
        add(summary.weights_bytes, tensor.size_bytes);
    }
    check::Compatibility layout;
    for (const pte::Call& call : method.calls) {
      layout.operators.push_back({{call.name}, call.delegate ? Placement::Npu : Placement::Cpu});
    }
    layout.regions = check::regions_of(method, layout.operators);
    for (const check::Region& region : layout.regions) {
      RegionSummary& added = summary.regions.emplace_back();
      added = {.input_bytes = region.input_bytes, .output_bytes = region.output_bytes};
      for (const size_t call : region.operators) add_call(method.calls[call], added, summary);
    }
    summary.findings = find_waste(layout);
    return summary;
  }

  // Its message is to name the calls, and its cost is what they write and compute.
  [[nodiscard]] Finding finding_of(std::string_view kind, std::vector<size_t> calls) const {
    Finding finding = {.kind = kind, .operators = std::move(calls)};
    OpCounts counts;
    for (const size_t index : finding.operators) {
      const pte::Call& call = method_->calls[index];
      ++counts[call.name];
      add(finding.macs, count_macs(*method_, call));
      for (const size_t tensor : call.outputs)
        add(finding.bytes, method_->tensors[tensor].size_bytes);
    }
    finding.message = counts_text(counts, check::kMaxNamed);
    return finding;
  }

  // The calls of a split that write floats, if those start from integers and end as them.
  [[nodiscard]] std::vector<size_t> float_calls(const check::Split& split,
                                                const check::Compatibility& layout) const {
    std::vector<size_t> all;
    for (const size_t region : split.regions) {
      std::vector<size_t> calls;
      std::array<bool, 2> converts = {};
      for (const size_t index : layout.regions[region].operators) {
        const pte::Call& call = method_->calls[index];
        const bool gives_floats = std::ranges::any_of(
            call.outputs, [&](size_t tensor) { return is_float(method_->tensors[tensor]); });
        if (gives_floats) calls.push_back(index);
        if (check::is_conversion(call.name)) converts[gives_floats ? 1 : 0] = true;
      }
      if (converts[0] && converts[1]) all.append_range(calls);
    }
    return all;
  }

  void add_splits(const check::Compatibility& layout, std::vector<Finding>& findings) const {
    const size_t delegated =
        std::ranges::count(layout.regions, Placement::Npu, &check::Region::placement);
    for (const check::Split& split : check::find_splits(layout)) {
      Finding& cause = findings.emplace_back(finding_of("fragmentation", split.sum.operators));
      const size_t times = split.regions.size();
      cause.message = fmt::format("the program is in {} regions, and is split {} by {}", delegated,
                                  times == 1 ? "once" : counted(times, "time"), cause.message);
      const auto normalises = [&](size_t i) { return pools_channels(*method_, method_->calls[i]); };
      if (std::ranges::any_of(cause.operators, normalises))
        cause.message += ". An avg_pool3d over channels is part of PyTorch's LocalResponseNorm";
      cause.bytes = split.sum.input_bytes + split.sum.output_bytes;
      Finding island = finding_of("float-island", float_calls(split, layout));
      if (island.operators.empty()) continue;
      island.message = "between quantised regions, the CPU makes floats with " + island.message;
      findings.push_back(std::move(island));
    }
  }

  [[nodiscard]] std::vector<Finding> find_waste(const check::Compatibility& layout) const {
    std::vector<Finding> findings;
    if (layout.regions.empty()) return findings;
    add_splits(layout, findings);
    std::set<size_t> outside;
    for (const check::Region* region : {&layout.regions.front(), &layout.regions.back()}) {
      for (const size_t call : region->operators) {
        if (region->placement == Placement::Cpu && !check::is_conversion(method_->calls[call].name))
          outside.insert(call);
      }
    }
    if (!outside.empty()) {
      Finding& rest = findings.emplace_back(finding_of("undelegated", {std::from_range, outside}));
      const bool is_float_only =
          quantisations_.empty() && std::ranges::any_of(method_->tensors, is_float);
      rest.message =
          layout.regions.size() > 1
              ? "before the first region or after the last, the CPU runs " + rest.message
              : fmt::format("there is no delegate, so the CPU runs {}{}", rest.message,
                            is_float_only
                                ? ". The model is in floats, which an Ethos-U does not take"
                                : "");
    }
    std::ranges::stable_sort(findings, std::greater(), &Finding::bytes);
    return findings;
  }

  const pte::Program& program_;
  ProgramSummary out_;
  std::map<std::string, double> constants_;  // Of the methods that only return a number.
  std::map<std::pair<const uint8_t*, size_t>, PayloadSummary> payloads_;
  const pte::Method* method_ = nullptr;  // The one in hand, and its quantisations.
  Quantisations quantisations_;
};

}  // namespace

ProgramSummary summarise(const pte::Program& program) { return ProgramSummariser(program).run(); }

}  // namespace tosac::inspect
