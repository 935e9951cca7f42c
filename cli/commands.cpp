#include "cli/commands.h"

#include <algorithm>
#include <chrono>

#include "analysis/artifact.h"
#include "analysis/macs.h"
#include "analysis/random_inputs.h"
#include "analysis/shaders.h"
#include "base/text.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/shaders.h"
#include "converter/formats.h"
#include "tosa/flatbuffer/writer.h"

namespace tosac::cli {
namespace {

using Clock = std::chrono::steady_clock;

double ms_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Result<> check_target(std::string_view target) {
  constexpr std::string_view kEthosProfiles[] = {
      "ethos-u55-128", "ethos-u55-256", "ethos-u65-256",  "ethos-u65-512", "ethos-u85-128",
      "ethos-u85-256", "ethos-u85-512", "ethos-u85-1024", "ethos-u85-2048"};
  if (target == "vulkan") return {};
  if (std::ranges::contains(kEthosProfiles, target) || target.ends_with(".toml")) {
    return unsupported("target {}: Ethos-U is not supported; the one target is vulkan",
                       quote(target));
  }
  return fail(Code::Usage, "there is no target {}; the one target is vulkan", quote(target));
}

Result<Model> open_resized_model(const Arguments& arguments) {
  Model model = TRY(open_model(arguments.model));
  TRY(resize_model(model, arguments));
  TRY(supply_shaders(model, arguments));
  return model;
}

std::vector<PortReport> describe(const Graph& graph, std::span<const Port> ports,
                                 std::span<const std::string> sources = {}) {
  std::vector<PortReport> reports;
  reports.reserve(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    reports.push_back(
        {ports[i].name, graph.type(ports[i].value), sources.empty() ? "" : sources[i]});
  }
  return reports;
}

EngineReport describe(const Engine& engine, const Arguments& arguments) {
  return {engine.backend(), arguments.engine.backend == Backend::Auto, engine.device_name()};
}

// The --input files, or random data if there are none.
Result<RandomInputs> given_or_random_inputs(Model& model, const Arguments& arguments) {
  if (!arguments.inputs.empty()) return RandomInputs{TRY(read_inputs(model, arguments))};
  if (auto known = within(arguments.model, require_static(model.graph)); !known) {
    known.error().notes.emplace_back("give --input-shape, as in 1x540x960x3, or --input files");
    return Failure(known.error());
  }
  return random_inputs(model.graph, arguments.seed);
}

Result<std::vector<std::string>> save_outputs(const Graph& graph, std::span<const Tensor> tensors,
                                              const Arguments& arguments) {
  Outputs files(TRY(input_paths(graph, arguments)));
  TRY(files.add_tensors(arguments.output_dir, "output", tensors));
  TRY(files.write_into(arguments.output_dir));
  return files.paths();
}

Result<Model> open_artifact(const Model& model, const Arguments& arguments) {
  if (!arguments.artifact.empty()) {
    Model artifact = TRY(open_model(arguments.artifact));
    TRY(within(arguments.artifact,
               fill_placeholders(model.graph, artifact, arguments.engine.passes)));
    return artifact;
  }
  return within(arguments.model, default_artifact(model, arguments.engine.passes));
}

Result<> save_reproducer(const Graph& graph, const Culprit& culprit, const Arguments& arguments) {
  const std::string& dir = arguments.reproducer_dir;
  Outputs files(TRY(input_paths(graph, arguments)));
  TRY(files.add(dir + "/model.tosa", {SharedBytes(write_tosa(*culprit.reproducer))}));
  TRY(files.add_tensors(dir, "input", culprit.reproducer_inputs));
  TRY(files.add_tensors(dir, "output", culprit.reproducer_outputs));
  return files.write_into(dir);
}

// The median of each kernel's times.
Result<Profile> profile_kernels(const runtime::Device& device, runtime::Runner& runner,
                                int iterations) {
  const std::span<const plan::Dispatch> dispatches = runner.dispatches();
  std::vector<std::vector<double>> times(dispatches.size());
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const std::vector<double> sample = TRY(runner.profile());
    for (size_t i = 0; i < times.size(); ++i) times[i].push_back(sample[i]);
  }
  Profile profile = {TRY(runtime::measure_limits(device))};
  for (size_t i = 0; const plan::Dispatch& dispatch : dispatches) {
    const double ms = median(times[i++]);
    profile.kernels.push_back({ms, dispatch.macs, runtime::bound_bytes(dispatch),
                               runtime::share_of_limit(dispatch, ms, profile.limits),
                               dispatch.schedule, dispatch.operators});
  }
  return profile;
}

}  // namespace

Result<ConvertReport> convert_command(const Arguments& arguments) {
  TRY(check_target(arguments.target));
  Graph graph = TRY(open_resized_model(arguments)).graph;
  const Format format = arguments.format.value_or(format_of_path(arguments.output));
  // Variables become ports here, and the report lists them.
  if (format == Format::Vgf) TRY(within(arguments.model, legalise(graph, arguments.engine.passes)));
  ConvertReport report{.path = arguments.output,
                       .inputs = describe(graph, graph.inputs),
                       .outputs = describe(graph, graph.outputs)};
  Pieces contents = TRY(
      within(arguments.model, write_model(std::move(graph), format, {arguments.engine.passes})));
  report.size_bytes = total_size(contents);
  Outputs files(TRY(input_paths({}, arguments)));
  TRY(files.add(arguments.output, std::move(contents)));
  TRY(files.write());
  return report;
}

Result<RunReport> run_command(const Arguments& arguments) {
  Model model = TRY(open_resized_model(arguments));
  const std::vector<Tensor> inputs = TRY(read_inputs(model, arguments));
  const Engine engine = TRY(Engine::open(arguments.engine));
  Execution execution = TRY(within(arguments.model, engine.prepare(model)));
  const std::vector<Tensor> outputs = TRY(within(arguments.model, execution.run(inputs)));
  const std::vector<std::string> paths = TRY(save_outputs(model.graph, outputs, arguments));
  return RunReport{describe(engine, arguments), execution.last_run_ms(),
                   describe(model.graph, model.graph.outputs, paths)};
}

Result<ValidateReport> validate_command(const Arguments& arguments) {
  TRY(check_target(arguments.target));
  Model model = TRY(open_resized_model(arguments));
  auto [inputs, classes] = TRY(given_or_random_inputs(model, arguments));
  Model artifact = TRY(open_artifact(model, arguments));
  const Engine engine = TRY(Engine::open(arguments.engine));
  ValidateReport report{.engine = describe(engine, arguments),
                        .inputs = describe(model.graph, model.graph.inputs, classes)};
  if (arguments.inputs.empty()) report.seed = arguments.seed;

  const ArtifactOptions options{
      .model_name = arguments.model,
      .artifact_name = arguments.artifact.empty() ? arguments.model : arguments.artifact,
      .may_resize = !arguments.input_shapes.empty(),
      .tolerance = arguments.tolerance,
      .progress = arguments.engine.reference.progress,
      .skipped_passes = arguments.engine.passes.skip};
  report.validation =
      TRY(validate_artifact(engine, model.graph, std::move(artifact), std::move(inputs), options));
  report.wants_reproducer = !arguments.reproducer_dir.empty();
  const std::optional<Culprit>& culprit = report.validation.culprit;
  if (report.wants_reproducer && culprit && culprit->reproducer) {
    TRY(save_reproducer(model.graph, *culprit, arguments));
    report.reproducer_dir = arguments.reproducer_dir;
  }
  return report;
}

Result<BenchReport> bench_command(const Arguments& arguments) {
  Clock::time_point start = Clock::now();
  Model model = TRY(open_resized_model(arguments));
  const double read_ms = ms_since(start);
  const std::vector<Tensor> inputs = TRY(given_or_random_inputs(model, arguments)).tensors;

  start = Clock::now();
  const Engine engine = TRY(Engine::open(arguments.engine));
  if (arguments.profile && engine.backend() != Backend::Compute) {
    return fail(Code::Usage, "--profile needs the compute back end, not {}", engine.backend());
  }
  Execution execution = TRY(within(arguments.model, engine.prepare(model)));
  std::vector<Tensor> outputs = TRY(within(arguments.model, execution.run(inputs)));
  BenchReport report{.engine = describe(engine, arguments),
                     .iterations = arguments.iterations,
                     .load_ms = read_ms + ms_since(start)};

  std::vector<double> times(arguments.iterations);
  for (double& time : times) {
    outputs = TRY(within(arguments.model, execution.run(inputs)));
    time = execution.last_run_ms();
  }
  report.macs = count_macs(model.graph);
  report.median_ms = median(times);
  report.min_ms = std::ranges::min(times);
  if (runtime::Runner* runner = execution.runner()) {
    report.scratch_bytes = runner->scratch_bytes();
    report.dispatches = runner->dispatch_count();
    if (arguments.profile) {
      report.profile = TRY(profile_kernels(*engine.device(), *runner, arguments.iterations));
    }
  }
  if (!arguments.output_dir.empty()) TRY(save_outputs(model.graph, outputs, arguments));
  return report;
}

Result<TuneReport> tune_command(const Arguments& arguments) {
  Model model = TRY(open_resized_model(arguments));
  const std::vector<Tensor> inputs = TRY(given_or_random_inputs(model, arguments)).tensors;
  EngineOptions options = arguments.engine;
  options.backend = Backend::Compute;
  const Engine engine = TRY(Engine::open(options));
  const auto progress = [](size_t round, size_t rounds) {
    fmt::print(stderr, "tosac: timing candidate {} of {}\n", round + 1, rounds);
  };
  runtime::Tuning tuning =
      TRY(within(arguments.model, engine.tune(model, inputs, {arguments.iterations, progress})));
  return TuneReport{{.device = engine.device_name()}, std::move(tuning)};
}

Result<DevicesReport> devices_command() { return DevicesReport{TRY(runtime::list_devices())}; }

}  // namespace tosac::cli
