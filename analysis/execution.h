#pragma once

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
#include "runtime/tuning/tuner.h"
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

// What auto chooses for a device.
Backend preferred_backend(const runtime::DeviceInfo& device);

// What the compute back end runs.
Result<Graph> graph_for_kernels(Graph graph, const PassOptions& passes = {});

// What the data-graph back end runs: the model's own VGF, or else the one that it converts to.
Result<Package> package_of(const Model& model, const PassOptions& passes = {});

// The value that each variable starts from, or zeros. They are the inputs that legalise() adds.
std::vector<Tensor> initial_state(const Graph& graph);

// A model that is ready to run, any number of times. It keeps its device alive.
class Execution {
 public:
  // Takes the model's inputs and gives its outputs. Variables start from their initial values.
  Result<std::vector<Tensor>> run(std::span<const Tensor> inputs);

  // Of the last run: from submission to completion, without the copies to and from the host.
  [[nodiscard]] double last_run_ms() const { return last_run_ms_; }
  // Null with the reference.
  [[nodiscard]] runtime::Runner* runner() { return runner_ ? &*runner_ : nullptr; }

 private:
  friend class Engine;
  Execution(Graph graph, InterpreterOptions options);

  Graph graph_;  // As the model has it.
  InterpreterOptions options_;
  std::optional<runtime::Runner> runner_;
  double last_run_ms_ = 0;
};

// A back end, with the device that it runs on.
class Engine {
 public:
  // A forced back end never falls back. Auto needs a device too, and chooses between its two.
  static Result<Engine> open(EngineOptions options);

  [[nodiscard]] Backend backend() const { return options_.backend; }  // Never Auto.
  [[nodiscard]] std::string device_name() const;
  // Null with the reference.
  [[nodiscard]] const runtime::Device* device() const { return device_ ? &*device_ : nullptr; }

  // The model's shapes must be known: see set_input_shapes().
  [[nodiscard]] Result<Execution> prepare(const Model& model) const;
  // For the compute back end. Engines opened later with the same cache use what it chooses.
  [[nodiscard]] Result<runtime::Tuning> tune(const Model& model, std::span<const Tensor> inputs,
                                             const runtime::TuningOptions& options) const;

 private:
  Engine(EngineOptions options, std::optional<runtime::Device> device);

  EngineOptions options_;
  std::optional<runtime::Device> device_;
};

}  // namespace tosac
