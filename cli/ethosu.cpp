#include "cli/ethosu.h"

#include <filesystem>

#include "base/text.h"
#include "ethosu/simulator/stream.h"

namespace tosac::cli {

Result<std::optional<EthosuFile>> open_ethosu_file(const std::string& path,
                                                   const SharedBytes& file) {
  if (!ethosu::container_of(file.view())) return std::nullopt;
  ethosu::Executable executable = TRY(within(path, ethosu::read_executable(file)));
  const ethosu::Stream stream = TRY(within(path, ethosu::read_stream(executable.payload.view())));
  return EthosuFile{std::move(executable), stream.accelerator};
}

Result<> check_options_apply(const ethosu::Accelerator* accelerator, const Arguments& arguments) {
  if (accelerator == nullptr && !arguments.ethosu_option.empty()) {
    return fail(Code::Usage, "{} needs an Ethos-U target, such as ethos-u55-128",
                arguments.ethosu_option);
  }
  if (accelerator != nullptr && !arguments.vulkan_option.empty()) {
    return fail(Code::Usage, "{} does not apply to {}", arguments.vulkan_option, accelerator->name);
  }
  return {};
}

Result<TargetProfile> open_profile(const std::string& name, const Arguments& arguments) {
  TargetProfile profile = TRY(load_profile(name, arguments.system));
  for (const std::string& warning : profile.warnings)
    fmt::print(stderr, "tosac: warning: {}\n", printable(warning));
  return profile;
}

Result<ethosu::CompileOptions> compile_options(const TargetProfile& profile,
                                               const Arguments& arguments) {
  ethosu::System system = TRY(ethosu::load_system(*profile.accelerator, profile.system));
  return ethosu::CompileOptions{std::move(system), arguments.goal, arguments.engine.passes};
}

Result<> require_static_for_npu(const Graph& graph) {
  Result<> known = require_static(graph);
  if (!known) known.error().notes.emplace_back("give --input-shape, as in 1x224x224x3");
  return known;
}

EngineReport describe_simulator(const ethosu::Accelerator& accelerator) {
  return {.backend = "simulator", .device = std::string(accelerator.name)};
}

MemoryReport describe_memory(const ethosu::Executable& executable) {
  return {executable.payload.size(), executable.constants.size(), executable.scratch_bytes,
          executable.fast_scratch_bytes};
}

Result<ethosu::Container> choose_container(const Arguments& arguments) {
  if (arguments.container) return *arguments.container;
  const std::string extension = std::filesystem::path(arguments.output).extension();
  if (!arguments.format && !extension.empty()) {
    if (const auto container = ethosu::container_named(extension.substr(1))) return *container;
  }
  return fail(Code::Usage,
              "an Ethos-U output is Vela's .npz or ExecuTorch's .bin: end its name with one of "
              "those, or give --format npz or --format bin");
}

Graph ports_of(const ethosu::Executable& executable) {
  Graph graph;
  for (const ethosu::IoTensor& port : executable.inputs) {
    graph.add_input(type_of(port), fmt::format("input_{}", graph.inputs.size()));
  }
  for (const ethosu::IoTensor& port : executable.outputs) {
    graph.outputs.push_back(
        {fmt::format("output_{}", graph.outputs.size()), graph.add_value(type_of(port))});
  }
  return graph;
}

}  // namespace tosac::cli
