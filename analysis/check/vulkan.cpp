#include <algorithm>
#include <functional>
#include <ranges>

#include "analysis/check/check.h"
#include "analysis/check/executorch_vgf.h"
#include "analysis/check/stand_ins.h"
#include "analysis/check/traced.h"
#include "converter/convert.h"
#include "shader/compile.h"
#include "shader/partition.h"
#include "shader/supply.h"

namespace tosac::check {
namespace {

std::vector<std::string> lacks_of(const runtime::DeviceInfo& device) {
  std::vector<std::string> lacks;
  if (device.data_graph != runtime::DataGraphSupport::Native) {
    lacks.emplace_back(
        device.data_graph == runtime::DataGraphSupport::None
            ? "VK_ARM_data_graph: tosac runs its own kernels, but ExecuTorch needs Arm's emulation "
              "layers"
            : "VK_ARM_data_graph, but for Arm's emulation: tosac runs its own kernels");
  }
  const plan::DeviceCaps& caps = device.caps;
  if (caps.is_cpu) {
    lacks.emplace_back("a GPU: its driver runs on the CPU");
    return lacks;
  }
  if (!caps.integer_dot_product)
    lacks.emplace_back("a fast integer dot product: int8 layers multiply in fp32, exactly");
  if (caps.matrix_shapes.int8.m == 0)
    lacks.emplace_back("int8 cooperative matrices: int8 layers use no matrix unit");
  if (caps.matrix_shapes.fp16.m == 0)
    lacks.emplace_back("fp16 cooperative matrices: fp16 layers use no matrix unit");
  return lacks;
}

// Of the file as it is, or as `convert` would write it.
Result<std::vector<std::string>> problems_of(const Model& model, const PassOptions& passes) {
  const Result<SharedBytes> file =
      model.vgf ? *model.vgf
                : convert_to_vgf(model.graph, {passes}).transform([](std::vector<uint8_t> bytes) {
                    return SharedBytes(std::move(bytes));
                  });
  if (file) return executorch_problems(TRY(vgf::read(*file)));
  if (file.error().code != Code::Unsupported) return Failure(file.error());
  return std::vector<std::string>{"the model does not convert to a VGF"};
}

// No file holds their values, and as nothing runs any will do.
Result<Model> with_zero_push_constants(const Model& model) {
  constexpr size_t kPastAnyDevice = 1 << 16;
  Model supplied = model;
  for (size_t i = 0; const NodeView& node : shader::all_shaders(model.graph)) {
    const std::string position = std::to_string(i++);
    const auto compiled = shader::describe(node).and_then(std::bind_front(shader::compile, node));
    // Preparing the model says what is wrong with one that does not compile.
    if (!compiled || compiled->description.push_constant_bytes == 0) continue;
    const std::vector<uint8_t> zeros(
        std::min<size_t>(compiled->description.push_constant_bytes, kPastAnyDevice));
    TRY(shader::supply_push_constants(supplied.graph, position, zeros));
  }
  return supplied;
}

// A refusal names only the first operator at fault, so each is tried alone.
Result<> try_alone(const Engine& engine, const Graph& graph, std::span<const int> uses, NodeId id,
                   const Options& options) {
  Model part = {excerpt_of(graph, {&id, 1}, uses)};
  if (graph.node(id).op == Op::Custom)
    return engine.prepare(part).transform([](const Execution&) {});
  return plan::make_plan(part.graph, engine.device()->info().caps, options.engine.plan)
      .transform([](const plan::Plan&) {});
}

Result<> place_operators(const Engine& engine, const TracedGraph& traced, bool is_accepted,
                         const Options& options, std::span<Operator> operators) {
  const PassOptions passes = {.skip = options.engine.passes.skip};
  Graph graph = traced.graph();
  const std::vector<CutOperator> cuts = TRY(legalise_partly(graph, passes));
  TRY(optimise(graph, passes));
  for (const Node& node : graph.nodes) {
    Operator& each = operators[TracedGraph::source_of(node.origin)];
    each = {each.id, Placement::Gpu};
  }
  const std::vector<int> uses = use_counts(graph);
  for (size_t i = 0; i < graph.nodes.size() && !is_accepted; ++i) {
    const Result<> alone = try_alone(engine, graph, uses, NodeId(i), options);
    if (alone) continue;
    const Diagnostic& error = alone.error();
    traced.refuse(TracedGraph::source_of(graph.nodes[i].origin), error.message,
                  error.notes.empty() ? "" : error.notes[0], operators);
  }
  for (const CutOperator& cut : cuts)
    traced.refuse(TracedGraph::source_of(cut.origin), cut.reason, "", operators);
  return {};
}

}  // namespace

Result<Report> check_for_vulkan(const Model& model, const Options& options) {
  EngineOptions opening = options.engine;
  opening.backend = Backend::Compute;
  const Engine engine = TRY(Engine::open(opening));
  Report report = {options.profile};
  VulkanFindings& findings =
      report.vulkan.emplace(engine.device_name(), lacks_of(engine.device()->info()));
  findings.executorch_problems = TRY(problems_of(model, options.engine.passes));
  Compatibility& compatibility = report.compatibility;
  if (const Result<> known = require_static(model.graph);
      !known && known.error().code == Code::Usage) {
    compatibility.status = Status::Skipped;
    compatibility.warnings = {known.error().message + ", so give --input-shape for a plan"};
    return report;
  }

  const Model supplied = TRY(with_zero_push_constants(model));
  Result<Execution> execution = engine.prepare(supplied);
  if (!execution && execution.error().code != Code::Unsupported) return Failure(execution.error());
  const TracedGraph traced(supplied.graph);
  compatibility.operators = traced.operators();
  TRY(place_operators(engine, traced, execution.has_value(), options, compatibility.operators));
  if (!execution &&
      !std::ranges::contains(compatibility.operators, Placement::Cpu, &Operator::placement)) {
    compatibility.errors = {execution.error()};
  }
  sum_up(compatibility, execution.has_value());
  compatibility.regions = traced.with_operators(
      split(traced.dataflow(compatibility.operators), Placement::Gpu), compatibility.operators);
  if (!execution) return report;
  for (const plan::Dispatch& dispatch : execution->runner()->dispatches()) {
    findings.kernels.push_back({dispatch.operators, dispatch.schedule, dispatch.macs});
  }
  findings.scratch_bytes = execution->runner()->scratch_bytes();
  return report;
}

}  // namespace tosac::check
