#include "analysis/inspect/view/colourings.h"

#include <algorithm>
#include <ranges>

#include "analysis/check/stand_ins.h"
#include "analysis/check/traced.h"
#include "analysis/inspect/view/palette.h"
#include "base/figures.h"
#include "base/text.h"
#include "ethosu/containers.h"
#include "ethosu/simulator/stream.h"
#include "runtime/plan/decompose.h"
#include "runtime/plan/tasks.h"

namespace tosac::inspect {
namespace {

using Mark = Colouring::Mark;

std::string_view family_of(const OpInfo& op) {
  switch (op.op) {
    case Op::Rescale:
    case Op::Cast: return category::kConversion;
    case Op::Clamp:
    case Op::Erf:
    case Op::Sigmoid:
    case Op::Table:
    case Op::Tanh: return category::kActivation;
    case Op::Scatter: return category::kMovement;
    default: break;
  }
  switch (op.fusion) {
    case Fusion::Contraction: return category::kContraction;
    case Fusion::Elementwise: return category::kElementwise;
    case Fusion::Reduction: return category::kReduction;
    case Fusion::View:
    case Fusion::Sample: return category::kMovement;
    case Fusion::None: break;
  }
  return category::kOther;
}

// The operators of ExecuTorch and of an NPU are an open set, so they go by parts of their names.
std::string_view family_of(const std::string& type) {
  const auto known = std::ranges::find(all_ops(), type, &OpInfo::name);
  if (known != all_ops().end()) return family_of(*known);
  if (type.ends_with("Backend")) return category::kDelegate;
  constexpr std::pair<std::string_view, std::string_view> kClues[] = {
      {category::kConversion, "quantize"},
      {category::kContraction, "conv depthwise linear mm."},
      {category::kReduction, "pool mean sum softmax norm max. min."},
      {category::kActivation, "relu gelu tanh sigmoid clamp"},
      {category::kMovement, "copy clone cat. pad resize upsample dma"},
      {category::kElementwise, "elementwise add sub mul div pow sqrt exp. log."}};
  const std::string name = lower_case(type);
  for (const auto& [family, clues] : kClues) {
    for (const auto clue : std::views::split(clues, ' ')) {
      if (name.contains(std::string_view(clue))) return family;
    }
  }
  return category::kOther;
}

// The passes may have made several nodes of one operator.
std::vector<size_t> distinct(std::vector<size_t> operators) {
  std::ranges::sort(operators);
  operators.erase(std::ranges::unique(operators).begin(), operators.end());
  return operators;
}

// The cost of operators that run as one is that of the one that does most, so the amounts add up.
void charge(std::span<const size_t> operators, double amount, const std::string& detail,
            const Outline& outline, Colouring& colouring) {
  const size_t lead =
      std::ranges::max(operators, {}, [&](size_t op) { return outline.operators[op].macs; });
  Mark& charged = colouring.marks[lead];
  charged.amount = charged.amount.value_or(0) + amount;
  charged.details.push_back(detail);
  for (const size_t op : operators) {
    if (op == lead) continue;
    colouring.marks[op].category = category::kFused;
    colouring.marks[op].details.push_back(
        fmt::format("Counted with {}", outline.operators[lead].label()));
  }
}

double total_of(const Colouring& colouring) {
  double total = 0;
  for (const Mark& mark : colouring.marks) total += mark.amount.value_or(0);
  return total;
}

Result<check::Report> check_document(const Document& document, const check::Options& options) {
  if (const Model* model = std::get_if<Model>(&document.contents))
    return check::check_for_npu(model->graph, options);
  if (const auto* program = std::get_if<pte::Program>(&document.contents))
    return check::check_program(*program, options);
  return check::check_program(TRY(check::program_of_executable(document.file)), options);
}

Mark mark_of(const check::Operator& op) {
  if (op.id.type == "VgfBackend") return {std::string(category::kGpu)};
  Mark mark = {std::string(op.placement == check::Placement::Npu   ? category::kNpu
                           : op.placement == check::Placement::Cpu ? category::kCpu
                           : op.is_refused                         ? category::kRefused
                                                                   : category::kRemoved)};
  if (!op.reason.empty()) mark.details.push_back("Not on the NPU: " + op.explanation());
  return mark;
}

std::string why_nothing_runs(const check::Compatibility& compatibility) {
  if (!compatibility.errors.empty()) return one_line(compatibility.errors[0]);
  const auto refused = std::ranges::find_if(compatibility.operators, &check::Operator::is_refused);
  return refused == compatibility.operators.end()
             ? "it has no work for one"
             : fmt::format("{}: {}", refused->id.label(), refused->explanation());
}

Result<Colouring> placement_of(const check::Report& report, bool is_stream, size_t count) {
  const check::Compatibility& compatibility = report.compatibility;
  if (compatibility.operators.empty() && count > 0)
    return unsupported("{}", why_nothing_runs(compatibility));
  Colouring colouring = {"placement", "Placement on " + report.profile.name};
  for (size_t i = 0; i < count; ++i)
    colouring.marks.push_back(mark_of(compatibility.operators[is_stream ? 0 : i]));
  const size_t regions =
      std::ranges::count(compatibility.regions, check::Placement::Npu, &check::Region::placement);
  colouring.notes = {counted(regions, "region") + " on the NPU"};
  for (const Diagnostic& error : compatibility.errors) colouring.notes.push_back(one_line(error));
  return colouring;
}

Result<Colouring> cycles_of(const check::Report& report, bool is_stream, const Outline& outline) {
  if (!report.performance) {
    return unsupported("nothing of it runs on {}: {}", report.profile.name,
                       why_nothing_runs(report.compatibility));
  }
  Colouring colouring = {"cycles", "Estimated cycles on " + report.profile.name, "cycles"};
  for (size_t i = 0; i < outline.operators.size(); ++i) {
    Mark mark = mark_of(report.compatibility.operators[is_stream ? 0 : i]);
    if (mark.category == category::kNpu) mark.category = category::kFree;
    colouring.marks.push_back(std::move(mark));
  }
  const ethosu::System& system = *report.system;
  double copying = 0;
  for (size_t i = 0; const check::LayerCost& layer : report.performance->layers) {
    const std::vector<size_t> operators = is_stream ? std::vector{i++} : layer.operators;
    if (operators.empty() || operators[0] >= outline.operators.size()) {
      copying += layer.cycles;
      continue;
    }
    std::string detail = fmt::format("{}: {} cycles", layer.id.type, grouped(layer.cycles));
    if (layer.macs > 0) {
      detail += fmt::format(", {} of the MACs in use",
                            percent(layer.utilisation(*report.profile.accelerator)));
    }
    if (const std::optional<size_t> port = layer.bounding_port())
      detail += fmt::format(", bound by {}", system.ports[*port].name);
    charge(operators, layer.cycles, detail, outline, colouring);
  }
  colouring.notes = {fmt::format("{} cycles in all, with {} and {}",
                                 grouped(report.performance->total.cycles), system.system_config,
                                 system.memory_mode)};
  if (copying > 0) colouring.notes.push_back(grouped(copying) + " of them only copy outputs");
  colouring.notes.append_range(report.compatibility.warnings);
  return colouring;
}

}  // namespace

std::string one_line(const Diagnostic& error) {
  std::string text = error.origin.empty() ? error.message : error.origin + ": " + error.message;
  for (const std::string& note : error.notes) text += "; " + note;
  return text;
}

Colouring colour_by_type(const Outline& outline) {
  Colouring colouring = {"type", "Type of operator"};
  colouring.marks.reserve(outline.operators.size());
  for (const Operator& op : outline.operators)
    colouring.marks.push_back({std::string(family_of(op.type))});
  return colouring;
}

Result<Colouring> colour_by_kernel(const Graph& graph, const PassOptions& passes) {
  const check::TracedGraph traced(graph);
  const PassOptions skipping = {.skip = passes.skip};
  const Result<Graph> simple = graph_for_kernels(traced.graph(), skipping);
  // For a message with the user's own origins.
  if (!simple) return Failure(graph_for_kernels(graph, skipping).error());

  // The runtime plans only what lies between the custom shaders.
  std::vector<std::vector<size_t>> kernels;
  std::vector<NodeId> planned;
  for (size_t i = 0; const Node& node : simple->nodes) {
    if (node.op == Op::Custom) kernels.push_back({check::TracedGraph::source_of(node.origin)});
    if (node.op != Op::Custom) planned.emplace_back(i);
    ++i;
  }
  const plan::DeviceCaps caps = {.max_storage_buffers = plan::kMaxAddresses,
                                 .max_buffer_range_bytes = INT32_MAX,
                                 .max_allocation_bytes = INT32_MAX};
  const Graph rest =
      TRY(plan::decompose(kernels.empty() ? *simple : check::excerpt_of(*simple, planned), caps));
  for (const plan::ScheduledTask& scheduled : plan::assign_tasks(rest, caps, {}).tasks) {
    std::vector<size_t> operators;
    operators.reserve(scheduled.task.nodes.size());
    for (const NodeId node : scheduled.task.nodes)
      operators.push_back(check::TracedGraph::source_of(rest.node(node).origin));
    if (!operators.empty()) kernels.push_back(distinct(std::move(operators)));
  }
  std::ranges::stable_sort(kernels, {},
                           [](const std::vector<size_t>& each) { return each.back(); });

  Colouring colouring = {"kernel", "Fused kernels on Vulkan"};
  colouring.marks.resize(traced.operators().size(), {std::string(category::kNoKernel)});
  for (size_t number = 1; const std::vector<size_t>& operators : kernels) {
    const std::string name = fmt::format("kernel {}", number++);
    const std::string detail =
        fmt::format("In {}: {}", name, check::list_operators(operators, traced.operators(), 6));
    for (const size_t op : operators) {
      Mark& mark = colouring.marks[op];
      if (mark.details.empty()) mark.category = name;
      mark.details.push_back(detail);
    }
  }
  colouring.notes = {counted(kernels.size(), "kernel") + ", with colours that take turns"};
  return colouring;
}

Colouring colour_by_time(const Outline& outline, std::span<const TimedKernel> kernels,
                         const std::string& device) {
  Colouring colouring = {"time", "Measured time on " + device, "ms"};
  colouring.marks.resize(outline.operators.size(), {std::string(category::kNoKernel)});
  double copying = 0;
  for (const TimedKernel& kernel : kernels) {
    std::vector<size_t> operators;
    operators.reserve(kernel.operators.size());
    // Each ends with its origin.
    for (const std::string& text : kernel.operators)
      operators.push_back(check::TracedGraph::source_of(text.substr(text.rfind(' ') + 1)));
    if (operators.empty()) {
      copying += kernel.ms;
    } else {
      charge(distinct(std::move(operators)), kernel.ms,
             fmt::format("{:.3g} ms as {}", kernel.ms, kernel.schedule), outline, colouring);
    }
  }
  colouring.notes = {fmt::format("{} in {}", amount_text(total_of(colouring) + copying, "ms"),
                                 counted(kernels.size(), "kernel"))};
  if (copying > 0) colouring.notes.push_back(amount_text(copying, "ms") + " of it only copies");
  return colouring;
}

Result<const ethosu::Accelerator*> own_accelerator(const Document& document) {
  const auto accelerator_of = [](const ethosu::Executable& executable) {
    return ethosu::read_stream(executable.payload.view())
        .transform([](const ethosu::Stream& stream) { return stream.accelerator; });
  };
  if (const auto* executable = std::get_if<ethosu::Executable>(&document.contents))
    return accelerator_of(*executable);
  if (const auto* program = std::get_if<pte::Program>(&document.contents)) {
    for (const pte::Method& method : program->methods) {
      const auto found =
          std::ranges::find(method.delegates, "EthosUBackend", &pte::Delegate::backend);
      if (found != method.delegates.end())
        return ethosu::read_executable(found->payload).and_then(accelerator_of);
    }
  }
  return nullptr;
}

NpuColourings colour_for_npu(const Document& document, const Outline& outline,
                             const check::Options& options) {
  const Result<check::Report> report = check_document(document, options);
  if (!report) return {Failure(report.error()), Failure(report.error())};
  const bool is_stream = std::holds_alternative<ethosu::Executable>(document.contents);
  const size_t placed = report->compatibility.operators.size();
  CHECK(is_stream || placed == 0 || placed == outline.operators.size());
  return {placement_of(*report, is_stream, outline.operators.size()),
          cycles_of(*report, is_stream, outline)};
}

}  // namespace tosac::inspect
