#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/execution.h"
#include "base/result.h"
#include "converter/formats.h"

namespace tosac::cli {

enum class Command { Convert, Run, Validate, Bench, Tune, Devices };

struct Arguments {
  Command command = Command::Devices;
  std::string model;
  std::string artifact;
  std::string target = "vulkan";
  std::string output;
  std::optional<Format> format;
  std::string output_dir;
  std::string reproducer_dir;
  std::vector<std::string> inputs;
  std::vector<std::string> input_shapes;
  std::vector<std::string> shaders;
  std::vector<std::string> push_constants;
  EngineOptions engine;
  uint64_t seed = 0;
  std::optional<double> tolerance;
  int iterations = 10;
  bool profile = false;
  bool json = false;
};

// Nothing, once it has printed the help or the version.
Result<std::optional<Arguments>> parse_arguments(int argc, const char* const* argv);

}  // namespace tosac::cli
