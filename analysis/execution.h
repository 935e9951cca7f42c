#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model.h"
#include "base/result.h"
#include "runtime/device.h"
#include "runtime/plan/plan.h"
#include "runtime/runner.h"
#include "tosa/reference/interpreter.h"
#include "tosa/transforms/pipeline.h"

namespace tosac {

enum class Backend { Auto, Compute, DataGraph, Reference };

inline constexpr std::string_view kBackendNames[] = {"auto", "compute", "data-graph", "reference"};
constexpr std::string_view format_as(Backend backend) {
  return kBackendNames[static_cast<int>(backend)];
}

struct EngineOptions {
  Backend backend = Backend::Auto;
  runtime::DeviceOptions device;
  PassOptions passes;
  plan::Options plan;
  InterpreterOptions reference;
};

// A model that is ready to run, any number of times. It keeps its device alive.
class Execution {
 public:
  // Takes the model's inputs and gives its outputs. Variables start from their initial values.
  Result<std::vector<Tensor>> run(std::span<const Tensor> inputs);

  // Of the last run: from submission to completion, without the copies to and from the host.
  [[nodiscard]] double last_run_ms() const;
};

// A back end, with the device that it runs on.
class Engine {
 public:
  // A forced back end never falls back. Auto needs a device too, and chooses between its two.
  static Result<Engine> open(EngineOptions options);

  [[nodiscard]] Backend backend() const;  // Never Auto.
  [[nodiscard]] std::string device_name() const;

  // The model's shapes must be known: see set_input_shapes().
  [[nodiscard]] Result<Execution> prepare(const Model& model) const;
};

}  // namespace tosac
