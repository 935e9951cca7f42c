#pragma once

#include <optional>

#include "analysis/ethosu.h"
#include "analysis/profile.h"
#include "base/result.h"
#include "cli/arguments.h"
#include "cli/reports.h"

// The parts of the commands that only Ethos-U has.
namespace tosac::cli {

// An Ethos-U output, with the NPU that it is for.
struct EthosuFile {
  ethosu::Executable executable;
  const ethosu::Accelerator* accelerator = nullptr;
};

// Nothing if `file` is of another kind.
Result<std::optional<EthosuFile>> open_ethosu_file(const std::string& path,
                                                   const SharedBytes& file);

// Refuses the options that do nothing for this NPU, or for Vulkan if it is null.
Result<> check_options_apply(const ethosu::Accelerator* accelerator, const Arguments& arguments);

// With the Ethos-U options applied. It prints the profile's warnings.
Result<TargetProfile> open_profile(const std::string& name, const Arguments& arguments);

Result<ethosu::CompileOptions> compile_options(const TargetProfile& profile,
                                               const Arguments& arguments);

Result<> require_static_for_npu(const Graph& graph);

EngineReport describe_simulator(const ethosu::Accelerator& accelerator);
MemoryReport describe_memory(const ethosu::Executable& executable);

// From --format, or else the output's extension.
Result<ethosu::Container> choose_container(const Arguments& arguments);

// A graph of no operators with the executable's ports, named input_0, output_0 and so on.
Graph ports_of(const ethosu::Executable& executable);

}  // namespace tosac::cli
