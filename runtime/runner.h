#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "runtime/device.h"
#include "runtime/plan/plan.h"
#include "tosa/graph.h"

namespace tosac {
struct Package;
}

namespace tosac::runtime {

struct PortInfo {
  std::string name;
  TensorType type;
};

std::vector<PortInfo> port_infos(const Graph& graph, std::span<const Port> ports);

// One model, ready to run on tensors in host memory, by one thread at a time. It keeps its device
// alive, and needs nothing else that it was made from.
class Runner {
 public:
  // With tosac's own kernels. `graph` must be verified.
  static Result<Runner> compute(const Device& device, const Graph& graph,
                                const plan::Options& options = {});
  // The same, but its plans stay out of the cache, which they would only crowd.
  static Result<Runner> trial(const Device& device, const Graph& graph,
                              const plan::Options& options);
  static Result<Runner> compute(const Device& device, plan::Plan plan, std::vector<PortInfo> inputs,
                                std::vector<PortInfo> outputs);
  // Through VK_ARM_data_graph, which the device must have enabled. The VGF's shapes must be static.
  static Result<Runner> data_graph(const Device& device, const Package& package);

  Runner(Runner&&) noexcept;
  Runner& operator=(Runner&&) noexcept;
  ~Runner();

  // Copies the inputs to the device, where they stay for any number of executions.
  Result<> set_inputs(std::span<const Tensor> inputs);
  // Returns the milliseconds from submit to completion, which include no copies to or from the
  // host.
  Result<double> execute();
  // Copies the outputs of the last execution from the device.
  Result<std::vector<Tensor>> outputs();
  // All three.
  Result<std::vector<Tensor>> run(std::span<const Tensor> inputs);

  // Executes once, one dispatch at a time, and returns each one's milliseconds on the device's
  // clock.
  Result<std::vector<double>> profile();

  // The time of the last execution, or 0 before the first.
  [[nodiscard]] double last_execution_ms() const;
  [[nodiscard]] int64_t scratch_bytes() const;
  // A custom shader is one dispatch, and so is a whole segment with the data-graph back end.
  [[nodiscard]] std::span<const plan::Dispatch> dispatches() const;
  [[nodiscard]] size_t dispatch_count() const;

 private:
  struct State;
  explicit Runner(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tosac::runtime
