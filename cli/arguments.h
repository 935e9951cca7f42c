#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/execution.h"
#include "base/result.h"
#include "converter/formats.h"
#include "ethosu/compiler/compiler.h"
#include "ethosu/containers.h"

namespace tosac::cli {

enum class Command { Convert, Run, Validate, Inspect, Diff, Check, Bench, Tune, Devices };

struct CheckArguments {
  std::vector<std::string> profiles;
  bool compatibility = false;
  bool performance = false;
  bool strict = false;
  bool verbose = false;
  std::vector<std::string> command_line;
};

struct ViewArguments {
  std::string html;
  std::string dot;
  std::string colour_by;  // The name of a Colouring.
};

struct Arguments {
  Command command = Command::Devices;
  std::string model;
  std::string artifact;  // Or the B of a diff.
  std::string target;    // Empty for the artifact's, or else Vulkan.
  std::string output;
  std::optional<Format> format;
  std::optional<ethosu::Container> container;  // In place of a format.
  std::string output_dir;
  std::string reproducer_dir;
  std::vector<std::string> inputs;
  std::vector<std::string> input_shapes;
  std::vector<std::string> shaders;
  std::vector<std::string> push_constants;
  EngineOptions engine;
  ethosu::SystemOptions system;
  ethosu::Goal goal = ethosu::Goal::Performance;
  // An option that was given and that only that kind of target has, if there was one.
  std::string vulkan_option;
  std::string ethosu_option;
  CheckArguments check;
  ViewArguments view;
  std::string extract_dir;
  uint64_t seed = 0;
  bool has_seed = false;
  std::optional<double> tolerance;
  int iterations = 10;
  bool profile = false;
  bool dump = false;
  bool verbose = false;
  bool json = false;
};

// Nothing, once it has printed the help or the version.
Result<std::optional<Arguments>> parse_arguments(int argc, const char* const* argv);

}  // namespace tosac::cli
