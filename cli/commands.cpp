#include "cli/commands.h"

#include <algorithm>
#include <chrono>
#include <ranges>

#include "analysis/artifact.h"
#include "analysis/macs.h"
#include "analysis/random_inputs.h"
#include "analysis/shaders.h"
#include "base/text.h"
#include "cli/ethosu.h"
#include "cli/inputs.h"
#include "cli/outputs.h"
#include "cli/shaders.h"
#include "cli/tensors.h"
#include "converter/formats.h"
#include "tosa/flatbuffer/writer.h"
#include "tosa/reference/demands.h"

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

Result<Model> open_resized_model(const Arguments& arguments, const SharedBytes& file) {
  Model model = TRY(open_model(arguments.model, file));
  TRY(resize_model(model, arguments));
  TRY(supply_shaders(model, arguments));
  return model;
}

Result<Model> open_resized_model(const Arguments& arguments) {
  return open_resized_model(arguments, TRY(read_runnable_file(arguments.model)));
}

Result<TargetProfile> given_target(const Arguments& arguments) {
  return open_profile(arguments.target.empty() ? "vulkan" : arguments.target, arguments);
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
  return {format_as(engine.backend()), arguments.engine.backend == Backend::Auto,
          engine.device_name()};
}

// The --input files, or random data if there are none.
Result<RandomInputs> given_or_random_inputs(Model& model, const Arguments& arguments) {
  if (!arguments.inputs.empty()) return RandomInputs{TRY(read_inputs(model, arguments))};
  if (auto known = within(arguments.model, require_static(model.graph)); !known) {
    known.error().notes.emplace_back("give --input-shape, as in 1x540x960x3, or --input files");
    return Failure(known.error());
  }
  TRY(within(arguments.model, check_memory(model.graph)));
  return random_inputs(model.graph, arguments.seed);
}

Result<std::vector<std::string>> save_outputs(std::span<const Tensor> tensors,
                                              const Arguments& arguments) {
  Outputs files(input_paths(arguments));
  files.add_tensors(arguments.output_dir, "output", tensors);
  TRY(files.write_into(arguments.output_dir));
  return files.paths();
}

// What `validate` is to run. Without an ARTIFACT, it has only the profile.
struct GivenArtifact {
  SharedBytes file;
  std::optional<EthosuFile> compiled;
  TargetProfile profile;
};

Result<GivenArtifact> read_artifact(const TargetProfile& target, const Arguments& arguments) {
  if (arguments.artifact.empty()) return GivenArtifact{.profile = target};
  GivenArtifact artifact{TRY(read_runnable_file(arguments.artifact))};
  artifact.compiled = TRY(open_ethosu_file(arguments.artifact, artifact.file));
  artifact.profile = target;
  artifact.profile.accelerator = artifact.compiled ? artifact.compiled->accelerator : nullptr;
  if (arguments.target.empty() || artifact.profile.accelerator == target.accelerator)
    return artifact;
  if (artifact.compiled) {
    return fail(Code::Usage, "{} is for {}, but --target is {}", arguments.artifact,
                artifact.profile.accelerator->name, arguments.target);
  }
  std::ignore = TRY(open_model(arguments.artifact, artifact.file));
  return fail(Code::Usage, "{} is not an Ethos-U output, but --target is {}", arguments.artifact,
              arguments.target);
}

Result<Model> open_artifact(const Model& model, const SharedBytes& file,
                            const Arguments& arguments) {
  if (!arguments.artifact.empty()) {
    Model artifact = TRY(open_model(arguments.artifact, file));
    TRY(within(arguments.artifact,
               fill_placeholders(model.graph, artifact, arguments.engine.passes)));
    return artifact;
  }
  return within(arguments.model, default_artifact(model, arguments.engine.passes));
}

ArtifactOptions artifact_options(const Arguments& arguments) {
  return {.model_name = arguments.model,
          .artifact_name = arguments.artifact.empty() ? arguments.model : arguments.artifact,
          .may_resize = !arguments.input_shapes.empty(),
          .tolerance = arguments.tolerance,
          .progress = arguments.engine.reference.progress,
          .skipped_passes = arguments.engine.passes.skip};
}

Result<> save_reproducer(const Culprit& culprit, const TargetProfile& profile,
                         const Arguments& arguments) {
  const std::string& dir = arguments.reproducer_dir;
  Outputs files(input_paths(arguments));
  files.protect(profile.system.configs);
  files.add(dir + "/model.tosa", {SharedBytes(write_tosa(*culprit.reproducer))});
  files.add_tensors(dir, "input", culprit.reproducer_inputs);
  files.add_tensors(dir, "output", culprit.reproducer_outputs);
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

Result<> save_conversion(Pieces contents, const TargetProfile& profile, const Arguments& arguments,
                         ConvertReport& report) {
  report.size_bytes = total_size(contents);
  Outputs files(input_paths(arguments));
  files.protect(profile.system.configs);
  files.add(arguments.output, std::move(contents));
  return files.write();
}

Result<ConvertReport> convert_for_npu(const TargetProfile& profile, const Arguments& arguments) {
  const ethosu::Container container = TRY(choose_container(arguments));
  const ethosu::CompileOptions options = TRY(compile_options(profile, arguments));
  Graph graph = TRY(open_resized_model(arguments)).graph;
  TRY(within(arguments.model, require_static_for_npu(graph)));
  const ethosu::Executable executable =
      TRY(within(arguments.model, ethosu::compile(graph, options)));
  // Variables have become ports, and the report lists them.
  if (!graph.variables.empty()) TRY(within(arguments.model, legalise(graph)));
  ConvertReport report{.path = arguments.output,
                       .inputs = describe(graph, graph.inputs),
                       .outputs = describe(graph, graph.outputs),
                       .npu = NpuReport{options.system, describe_memory(executable)}};
  Pieces contents = TRY(within(arguments.model, ethosu::write_executable(executable, container)));
  TRY(save_conversion(std::move(contents), profile, arguments, report));
  return report;
}

Result<RunReport> run_in_simulator(const EthosuFile& file, const Arguments& arguments) {
  TRY(check_options_apply(file.accelerator, arguments));
  if (!arguments.input_shapes.empty()) {
    return fail(Code::Usage, "--input-shape cannot resize {}; give it to `tosac convert`",
                arguments.model);
  }
  const Graph graph = ports_of(file.executable);
  const std::vector<SharedBytes> inputs =
      TRY(read_raw_inputs(graph, file.executable.inputs, arguments));
  const std::vector views(std::from_range, std::views::transform(inputs, &SharedBytes::view));
  const Clock::time_point start = Clock::now();
  const std::vector<Tensor> outputs =
      TRY(within(arguments.model, run_executable(file.executable, views)));
  const double run_ms = ms_since(start);
  const std::vector<std::string> paths = TRY(save_outputs(outputs, arguments));
  return RunReport{describe_simulator(*file.accelerator), run_ms,
                   describe(graph, graph.outputs, paths)};
}

// These two set the report's engine and validation.
Result<> validate_on_vulkan(const Model& model, const GivenArtifact& given,
                            std::vector<Tensor> inputs, const Arguments& arguments,
                            ValidateReport& report) {
  Model artifact = TRY(open_artifact(model, given.file, arguments));
  const Engine engine = TRY(Engine::open(arguments.engine));
  report.engine = describe(engine, arguments);
  report.validation = TRY(validate_artifact(engine, model.graph, std::move(artifact),
                                            std::move(inputs), artifact_options(arguments)));
  return {};
}

Result<> validate_in_simulator(const Model& model, const GivenArtifact& given,
                               std::vector<Tensor> inputs, const Arguments& arguments,
                               ValidateReport& report) {
  const ethosu::CompileOptions options = TRY(compile_options(given.profile, arguments));
  const ethosu::Executable executable =
      given.compiled ? given.compiled->executable
                     : TRY(within(arguments.model, ethosu::compile(model.graph, options)));
  report.engine = describe_simulator(*given.profile.accelerator);
  report.validation = TRY(validate_executable(model.graph, executable, std::move(inputs), options,
                                              artifact_options(arguments)));
  return {};
}

}  // namespace

Result<ConvertReport> convert_command(const Arguments& arguments) {
  const TargetProfile profile = TRY(given_target(arguments));
  TRY(check_options_apply(profile.accelerator, arguments));
  if (profile.accelerator != nullptr) return convert_for_npu(profile, arguments);
  Graph graph = TRY(open_resized_model(arguments)).graph;
  const Format format = arguments.format.value_or(format_of_path(arguments.output));
  if (!arguments.format && lower_case(arguments.output).ends_with(".npz")) {
    fmt::print(stderr, "tosac: warning: {} will be a VGF, as --target does not name an Ethos-U\n",
               printable(arguments.output));
  }
  // Variables become ports here, and the report lists them.
  if (format == Format::Vgf) TRY(within(arguments.model, legalise(graph, arguments.engine.passes)));
  ConvertReport report{.path = arguments.output,
                       .inputs = describe(graph, graph.inputs),
                       .outputs = describe(graph, graph.outputs)};
  Pieces contents = TRY(
      within(arguments.model, write_model(std::move(graph), format, {arguments.engine.passes})));
  TRY(save_conversion(std::move(contents), profile, arguments, report));
  return report;
}

Result<RunReport> run_command(const Arguments& arguments) {
  const SharedBytes file = TRY(read_runnable_file(arguments.model));
  const std::optional<EthosuFile> compiled = TRY(open_ethosu_file(arguments.model, file));
  if (compiled) return run_in_simulator(*compiled, arguments);
  Model model = TRY(open_resized_model(arguments, file));
  const std::vector<Tensor> inputs = TRY(read_inputs(model, arguments));
  const Engine engine = TRY(Engine::open(arguments.engine));
  Execution execution = TRY(within(arguments.model, engine.prepare(model)));
  const std::vector<Tensor> outputs = TRY(within(arguments.model, execution.run(inputs)));
  const std::vector<std::string> paths = TRY(save_outputs(outputs, arguments));
  return RunReport{describe(engine, arguments), execution.last_run_ms(),
                   describe(model.graph, model.graph.outputs, paths)};
}

Result<ValidateReport> validate_command(const Arguments& arguments) {
  const TargetProfile target = TRY(given_target(arguments));
  Model model = TRY(open_resized_model(arguments));
  auto [inputs, classes] = TRY(given_or_random_inputs(model, arguments));
  const GivenArtifact artifact = TRY(read_artifact(target, arguments));
  TRY(check_options_apply(artifact.profile.accelerator, arguments));
  ValidateReport report{.inputs = describe(model.graph, model.graph.inputs, classes)};
  if (arguments.inputs.empty()) report.seed = arguments.seed;

  const auto check =
      artifact.profile.accelerator != nullptr ? validate_in_simulator : validate_on_vulkan;
  TRY(check(model, artifact, std::move(inputs), arguments, report));
  report.wants_reproducer = !arguments.reproducer_dir.empty();
  const std::optional<Culprit>& culprit = report.validation.culprit;
  if (report.wants_reproducer && culprit && culprit->reproducer) {
    TRY(save_reproducer(*culprit, target, arguments));
    report.reproducer_dir = arguments.reproducer_dir;
  }
  return report;
}

Result<BenchReport> bench_command(const Arguments& arguments) {
  const Clock::time_point start = Clock::now();
  Model model = TRY(open_resized_model(arguments));
  const double read_ms = ms_since(start);
  BenchReport report = TRY(bench_model(std::move(model), arguments));
  report.load_ms += read_ms;
  return report;
}

Result<BenchReport> bench_model(Model model, const Arguments& arguments) {
  const std::vector<Tensor> inputs = TRY(given_or_random_inputs(model, arguments)).tensors;

  const Clock::time_point start = Clock::now();
  const Engine engine = TRY(Engine::open(arguments.engine));
  if (arguments.profile && engine.backend() != Backend::Compute) {
    return fail(Code::Usage, "--profile needs the compute back end, not {}", engine.backend());
  }
  Execution execution = TRY(within(arguments.model, engine.prepare(model)));
  std::vector<Tensor> outputs = TRY(within(arguments.model, execution.run(inputs)));
  BenchReport report{.engine = describe(engine, arguments),
                     .iterations = arguments.iterations,
                     .load_ms = ms_since(start)};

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
  if (!arguments.output_dir.empty()) TRY(save_outputs(outputs, arguments));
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
