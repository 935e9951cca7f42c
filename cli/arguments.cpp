#include "cli/arguments.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "base/text.h"
#include "cli/cache_folder.h"
#include "cli/limits.h"

namespace tosac::cli {
namespace {

constexpr const char* kFooter = R"(Examples:
  tosac convert model.tosa -o model.vgf
  tosac run model.vgf --input x.npy --output-dir out
  tosac validate model.tosa model.vgf
  tosac inspect model.pte
  tosac diff model.tosa model.vgf
  tosac bench model.vgf --profile
  tosac convert model.tosa -o model.npz --target ethos-u55-128
  tosac check model.tosa --target-profile ethos-u85-256 --compatibility --performance

Exit codes:
  0  done                      2  wrong usage            4  valid, but unsupported
  1  a mismatch or difference  3  a bad or missing file  5  the device, memory or output failed)";

constexpr const char* kConvertExamples = R"(Examples:
  tosac convert model.tosa -o model.vgf
  tosac convert model.mlir -o model.tosa
  tosac convert upscaler.tosa -o 540p.vgf --input-shape 1x540x960x3
  tosac convert model.tosa -o model.vgf --print-after all
  tosac convert model.tosa -o model.npz --target ethos-u55-128 --optimise size
  tosac convert model.tosa -o model.bin --target ethos-u65-256 --memory-mode Sram_Only)";

constexpr const char* kRunExamples = R"(Examples:
  tosac run model.vgf --input x.npy --output-dir out
  tosac run model.tosa --input mask=m.npy --input image=x.npy --output-dir out
  tosac run model.tosa --input x.npy --output-dir out --backend reference
  tosac run model.npz --input x.npy --output-dir out)";

constexpr const char* kValidateExamples = R"(Examples:
  tosac validate model.tosa
  tosac validate model.tosa model.vgf --input x.npy
  tosac validate model.tosa --seed 7 --save-reproducer fault
  tosac validate model.tosa --target ethos-u55-128
  tosac validate model.tosa model_vela.npz)";

constexpr const char* kInspectExamples = R"(Examples:
  tosac inspect model.tosa
  tosac inspect model.vgf --dump
  tosac inspect model.pte --extract delegates
  tosac inspect model.tosa --html model.html --colour-by cycles)";

constexpr const char* kDiffExamples = R"(Examples:
  tosac diff old.tosa new.tosa
  tosac diff model.tosa model.vgf
  tosac diff fp32.tosa int8.tosa --input x.npy --html diff.html
  tosac diff model.tosa model.npz --seed 0)";

constexpr const char* kCheckExamples = R"(Examples:
  tosac check model.tosa --target-profile ethos-u85-256 --compatibility --performance
  tosac check model.pte --target-profile board.toml --performance --json
  tosac check model.tosa --target-profile ethos-u55-128,ethos-u85-256 --performance
  tosac check model.vgf --target-profile vulkan)";

constexpr const char* kAnyFormat =
    "TOSA in any form, a VGF, an Ethos-U .npz or .bin, an ExecuTorch .pte, or FILE.pte#N for one "
    "of its delegates";

constexpr const char* kEthosuGroup = "Ethos-U options";

constexpr const char* kBenchExamples = R"(Examples:
  tosac bench model.vgf --iterations 50 --json
  tosac bench upscaler.tosa --input-shape 1x540x960x3 --profile)";

constexpr const char* kTuneExamples = R"(Examples:
  tosac tune model.vgf
  tosac tune upscaler.tosa --input-shape 1x540x960x3 --cache-dir game/cache)";

constexpr const char* kDevicesExamples = R"(Examples:
  tosac devices
  tosac devices --json)";

// CLI11 would reflow the examples into one paragraph.
class Formatter : public CLI::Formatter {
 public:
  std::string make_footer(const CLI::App* /*app*/) const override { return {}; }
  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    std::string help = CLI::Formatter::make_help(app, std::move(name), mode);
    help.erase(help.find_last_not_of(" \n") + 1);
    return help + "\n\n" + app->get_footer() + "\n";
  }
};

// One value each time, so that the option cannot swallow the model after it.
CLI::Option* add_list(CLI::App& command, const char* name, std::vector<std::string>& values,
                      const char* value_name, const std::string& help) {
  return command.add_option(name, values, help)->allow_extra_args(false)->option_text(value_name);
}

CLI::Option* add_text(CLI::App& command, const char* name, std::string& value,
                      const char* value_name, const char* help) {
  const auto not_empty = [](const std::string& text) { return text.empty() ? "is empty" : ""; };
  return command.add_option(name, value, help)->option_text(value_name)->check(not_empty);
}

void add_model_options(CLI::App& command, Arguments& arguments, const char* model = "MODEL") {
  add_text(command, model, arguments.model, " ",
           "TOSA as a flatbuffer, JSON or MLIR text, or a VGF")
      ->required();
  add_list(command, "--input-shape", arguments.input_shapes, "[NAME=]SHAPE",
           "Fix unknown dimensions, or resize a fully convolutional model: 1x540x960x3");
  add_list(command, "--shader", arguments.shaders, "[NAME=]FILE",
           "SPIR-V or GLSL for a custom shader, in place of any code that it has");
  std::vector<std::string> passes = {"all"};
  for (const std::string_view name : pass_names()) passes.emplace_back(name);
  add_list(command, "--skip-pass", arguments.engine.passes.skip, "PASS",
           fmt::format("Leave out an optimisation. PASS is one of {}", fmt::join(passes, ", ")))
      ->check(CLI::IsMember(passes));
  add_list(command, "--print-after", arguments.engine.passes.print_after, "PASS",
           "Print the graph on standard error whenever this pass changes it")
      ->check(CLI::IsMember(passes));
}

void add_device_choice(CLI::App& command, Arguments& arguments) {
  add_text(command, "--device", arguments.engine.device.selector, "N|NAME",
           "An index or part of a name from `tosac devices`");
  add_text(command, "--cache-dir", arguments.engine.device.cache_dir, "DIR",
           "Keep compiled shaders and tuning here ($TOSAC_CACHE_DIR, or else ~/.cache/tosac)");
}

void add_push_constants(CLI::App& command, Arguments& arguments) {
  add_list(command, "--push-constants", arguments.push_constants, "[NAME=]FILE",
           "The values of a custom shader's push constants, as bytes or a .npy file");
}

void add_device_options(CLI::App& command, Arguments& arguments) {
  add_model_options(command, arguments);
  add_list(command, "--input", arguments.inputs, "[NAME=]FILE",
           "A .npy, .npz or raw .bin file for each input, in the model's order or by name");
  add_push_constants(command, arguments);
  add_device_choice(command, arguments);
}

void add_run_options(CLI::App& command, Arguments& arguments) {
  add_device_options(command, arguments);
  const std::vector<std::string> backends(std::begin(kBackendNames), std::end(kBackendNames));
  const auto choose = [&arguments](const std::string& name) {
    arguments.engine.backend =
        static_cast<Backend>(std::ranges::find(kBackendNames, name) - std::begin(kBackendNames));
  };
  command
      .add_option_function<std::string>(
          "--backend", choose,
          "auto (the default), compute (tosac's kernels), data-graph (VK_ARM_data_graph) or "
          "reference (no device needed)")
      ->option_text("BACKEND")
      ->check(CLI::IsMember(backends));
  command.add_flag_callback(
      "--no-fuse", [&arguments] { arguments.engine.plan.fuse = false; },
      "Give each operator a kernel of its own");
  const auto paths = plan::path_names();
  command
      .add_option_function<std::vector<std::string>>(
          "--kernel-path",
          [&arguments](const std::vector<std::string>& names) {
            for (const std::string& name : names) plan::force_path(name, arguments.engine.plan);
          },
          "Force a kind of kernel wherever it applies")
      ->check(CLI::IsMember(std::vector<std::string>(paths.begin(), paths.end())))
      ->allow_extra_args(false)
      ->delimiter(',');
  std::string& cache_dir = arguments.engine.device.cache_dir;
  command
      .add_flag_callback(
          "--no-cache", [&cache_dir] { cache_dir.clear(); }, "Neither read nor write that cache")
      ->excludes("--cache-dir");
}

void add_ethosu_options(CLI::App& command, Arguments& arguments) {
  ethosu::SystemOptions& system = arguments.system;
  const auto choose = [&arguments](const std::string& goal) {
    arguments.goal = goal == "size" ? ethosu::Goal::Size : ethosu::Goal::Performance;
  };
  const auto set_size = [&system](const std::string& text) {
    int64_t bytes = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), bytes);
    if (error != std::errc() || *end != '\0') {
      throw CLI::ValidationError("--arena-cache-size", quote(text) + " is not a number of bytes");
    }
    system.arena_cache_bytes = bytes;
  };
  CLI::Option* const options[] = {
      command
          .add_option_function<std::string>("--optimise", choose,
                                            "performance (the default), or size for least scratch")
          ->option_text("GOAL")
          ->transform(CLI::IsMember({"size", "performance"}, CLI::ignore_case)),
      add_list(command, "--config", system.configs, "FILE",
               "One of Vela's .ini files; Arm/vela.ini is built in"),
      add_text(command, "--system-config", system.system_config, "NAME",
               "A [System_Config.NAME], which describes the memories"),
      add_text(command, "--memory-mode", system.memory_mode, "NAME",
               "Sram_Only, Shared_Sram, Dedicated_Sram or another [Memory_Mode.NAME]"),
      command
          .add_option_function<std::string>(
              "--arena-cache-size", set_size,
              "The most fast scratch with a dedicated SRAM, or else the most scratch")
          ->option_text("BYTES")};
  for (CLI::Option* option : options) option->group(kEthosuGroup);
}

void add_target(CLI::App& command, Arguments& arguments) {
  add_text(command, "--target", arguments.target, "TARGET",
           "vulkan (the default), ethos-u55-{128,256}, ethos-u65-{256,512}, "
           "ethos-u85-{128,256,512,1024,2048}, or one of MLIA's .toml profiles");
  add_ethosu_options(command, arguments);
}

void add_check_options(CLI::App& command, Arguments& arguments) {
  CheckArguments& check = arguments.check;
  add_model_options(command, arguments);
  command.remove_option(command.get_option("--print-after"));
  command.get_option("MODEL")->description(kAnyFormat);
  add_list(command, "-t,--target-profile", check.profiles, "TARGET",
           "ethos-u55-{128,256}, ethos-u65-{256,512}, ethos-u85-{128,256,512,1024,2048}, all of "
           "those, vulkan, or one of MLIA's .toml profiles. Several are compared")
      ->required();
  command.add_flag("--compatibility", check.compatibility,
                   "Say where each operator runs, and why (the default)");
  command.add_flag("--performance", check.performance,
                   "Estimate cycles and memory, layer by layer");
  command.add_flag("--strict", check.strict, "Exit with 4 unless the status is ok");
  command.add_flag("-v,--verbose", check.verbose, "Shorten no list");
  add_device_choice(command, arguments);
  add_ethosu_options(command, arguments);
}

void add_format(CLI::App& command, Arguments& arguments) {
  const auto choose = [&arguments](const std::string& name) {
    arguments.container = ethosu::container_named(name);
    if (arguments.container) return;
    arguments.format =
        static_cast<Format>(std::ranges::find(kFormatNames, name) - std::begin(kFormatNames));
  };
  std::vector<std::string> names(std::begin(kFormatNames), std::end(kFormatNames));
  for (const std::string_view name : ethosu::kContainerNames) names.emplace_back(name);
  command
      .add_option_function<std::string>("--format", choose,
                                        "vgf, tosa, json or mlir, or for Ethos-U npz or bin; by "
                                        "default FILE's extension, or else vgf")
      ->option_text("FORMAT")
      ->check(CLI::IsMember(names));
}

void add_seed(CLI::App& command, Arguments& arguments) {
  command.add_option("--seed", arguments.seed, "Of the random data used without --input (0)")
      ->option_text("N")
      ->excludes("--input");
}

void add_iterations(CLI::App& command, Arguments& arguments) {
  command.add_option("--iterations", arguments.iterations, "Timed runs, after one to warm up (10)")
      ->option_text("N")
      ->check(CLI::Range(1, 1'000'000));
}

void add_view_options(CLI::App& command, Arguments& arguments) {
  add_text(command, "--html", arguments.view.html, "FILE", "Write the graph as one offline page");
  add_text(command, "--dot", arguments.view.dot, "FILE", "Write the graph for Graphviz");
}

void add_inspect_options(CLI::App& command, Arguments& arguments) {
  add_model_options(command, arguments);
  command.remove_option(command.get_option("--print-after"));
  command.get_option("MODEL")->description(kAnyFormat);
  command.add_flag("--dump", arguments.dump, "List every operator, and disassemble any code");
  command.add_flag("-v,--verbose", arguments.verbose, "Shorten no list");
  add_text(command, "--extract", arguments.extract_dir, "DIR",
           "Write the payload of each delegate of a .pte here");
  add_view_options(command, arguments);
  add_text(command, "--colour-by", arguments.view.colour_by, "WHAT",
           "type (the default), kernel, time (which runs the model), placement or cycles")
      ->check(CLI::IsMember({"type", "kernel", "time", "placement", "cycles"}));
  add_text(command, "--target", arguments.target, "TARGET",
           "The Ethos-U or .toml profile for placement and cycles (ethos-u85-256)");
  add_iterations(command, arguments);
  add_push_constants(command, arguments);
  add_device_choice(command, arguments);
  add_ethosu_options(command, arguments);
}

void add_diff_options(CLI::App& command, Arguments& arguments) {
  add_model_options(command, arguments, "A");
  for (const char* name : {"--shader", "--print-after"})
    command.remove_option(command.get_option(name));
  command.get_option("A")->description(kAnyFormat);
  add_text(command, "B", arguments.artifact, " ", "Another, in any of those formats")->required();
  add_list(command, "--input", arguments.inputs, "[NAME=]FILE",
           "Run both, on a file for each input of either model, or of A and then of B");
  add_seed(command, arguments);
  command.get_option("--seed")
      ->description("Run both, on random data with this seed")
      ->each([&arguments](const std::string& /*seed*/) { arguments.has_seed = true; });
  command.add_flag("-v,--verbose", arguments.verbose, "Shorten no list");
  add_view_options(command, arguments);
}

void add_commands(CLI::App& app, Arguments& arguments, std::vector<std::string>& limits) {
  const auto add = [&](Command id, const char* name, const char* help, const char* examples) {
    CLI::App* command = app.add_subcommand(name, help)->footer(examples);
    command->callback([&arguments, id] { arguments.command = id; });
    command->add_flag("--json", arguments.json, "Print the report as JSON");
    if (id != Command::Devices) {
      add_list(*command, "--limit", limits, "NAME=VALUE",
               "Change a limit, as $TOSAC_LIMITS does. They are " + limits_text());
    }
    return command;
  };

  CLI::App& convert =
      *add(Command::Convert, "convert",
           "Convert a model to VGF, for an Ethos-U, or to TOSA in any form", kConvertExamples);
  add_text(convert, "-o,--output", arguments.output, "FILE", "The file to write")->required();
  add_format(convert, arguments);
  add_target(convert, arguments);
  add_model_options(convert, arguments);

  CLI::App& run = *add(Command::Run, "run", "Run a model on NumPy or raw files", kRunExamples);
  add_text(run, "--output-dir", arguments.output_dir, "DIR", "Where to write output_0.npy, ...")
      ->required();
  add_run_options(run, arguments);
  run.get_option("MODEL")->description(
      "TOSA as a flatbuffer, JSON or MLIR text, a VGF, or an Ethos-U .npz or .bin to simulate");

  CLI::App& validate = *add(Command::Validate, "validate",
                            "Compare a converted model with the reference", kValidateExamples);
  add_run_options(validate, arguments);
  add_text(validate, "ARTIFACT", arguments.artifact, " ",
           "Its VGF, or Ethos-U .npz or .bin; converted now if absent");
  add_target(validate, arguments);
  add_seed(validate, arguments);
  validate
      .add_option("--tolerance", arguments.tolerance,
                  "The error allowed in a float output, as a share of its magnitude")
      ->option_text("SHARE");
  add_text(validate, "--save-reproducer", arguments.reproducer_dir, "DIR",
           "On a mismatch, save the operator at fault with its inputs and right outputs");

  add_inspect_options(
      *add(Command::Inspect, "inspect", "Describe a model of any format", kInspectExamples),
      arguments);

  add_diff_options(*add(Command::Diff, "diff", "Say what differs between two models, by structure",
                        kDiffExamples),
                   arguments);

  add_check_options(
      *add(Command::Check, "check",
           "Say whether a model suits a target, how fast it is and what to change", kCheckExamples),
      arguments);

  CLI::App& bench = *add(Command::Bench, "bench", "Time a model", kBenchExamples);
  add_run_options(bench, arguments);
  add_seed(bench, arguments);
  add_iterations(bench, arguments);
  bench.add_flag("--profile", arguments.profile, "Time each kernel of the compute back end too");
  add_text(bench, "--output-dir", arguments.output_dir, "DIR", "Save the last run's outputs here");

  CLI::App& tune = *add(Command::Tune, "tune", "Find and store the fastest schedules for a device",
                        kTuneExamples);
  add_device_options(tune, arguments);
  add_seed(tune, arguments);
  add_iterations(tune, arguments);

  add(Command::Devices, "devices", "List the Vulkan devices, best first", kDevicesExamples);
}

void note_target_options(const CLI::App& command, Arguments& arguments) {
  constexpr std::string_view kForVulkan[] = {"--device", "--no-fuse", "--kernel-path", "--shader",
                                             "--push-constants"};
  if (arguments.engine.backend != Backend::Auto) arguments.vulkan_option = "--backend";
  for (const CLI::Option* option : command.parse_order()) {
    const std::string name = option->get_name();
    if (std::ranges::contains(kForVulkan, name)) arguments.vulkan_option = name;
    if (option->get_group() == kEthosuGroup) arguments.ethosu_option = name;
  }
  if (arguments.container)
    arguments.ethosu_option = fmt::format("--format {}", *arguments.container);
}

Failure usage_failure(const CLI::App& app, std::string_view problem) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  const std::vector<std::string> rest = app.remaining();
  Failure failure = chosen.empty() && !rest.empty() && !rest[0].starts_with('-')
                        ? fail(Code::Usage, "there is no command {}", quote(rest[0]))
                        : fail(Code::Usage, "{}", problem);
  failure.error().notes.push_back(
      chosen.empty() ? "the commands are convert, run, validate, inspect, diff, check, bench, tune "
                       "and devices; "
                       "see `tosac --help`"
                     : fmt::format("see `tosac {} --help`", chosen[0]->get_name()));
  return failure;
}

}  // namespace

Result<std::optional<Arguments>> parse_arguments(int argc, const char* const* argv) {
  Arguments arguments;
  arguments.engine.device.cache_dir = default_cache_folder();
  CLI::App app("Converts TOSA models to VGF and runs them on Vulkan, or compiles them for Ethos-U.",
               "tosac");
  app.formatter(std::make_shared<Formatter>());
  app.footer(kFooter);
  app.set_version_flag("--version", "tosac " TOSAC_VERSION, "Print the version and exit");
  app.add_flag("--json", arguments.json, "Print the report as JSON");
  app.require_subcommand(1);
  std::vector<std::string> limits;
  add_commands(app, arguments, limits);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return usage_failure(app, error.what());
  }
  if (arguments.tolerance && !(*arguments.tolerance >= 0 && *arguments.tolerance <= 1)) {
    return usage_failure(app, "--tolerance must be from 0 to 1");
  }
  TRY(set_limits_from_environment());
  for (const std::string& settings : limits) TRY(within("--limit", set_limits(settings)));
  arguments.check.command_line.assign(argv, argv + argc);
  note_target_options(*app.get_subcommands()[0], arguments);
  return arguments;
}

}  // namespace tosac::cli
