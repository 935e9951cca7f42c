#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "runtime/core/program.h"
#include "runtime/core/storage.h"
#include "runtime/plan/plan.h"

// A whole model is a sequence of programs: those of a back end, and custom shaders between them.
namespace tosac::runtime {

class ShaderProgram;

struct Step {
  std::unique_ptr<const plan::Plan> plan;  // If the program is of kernels.
  std::unique_ptr<Program> program;
  std::vector<plan::Dispatch> dispatches;  // For profiles, if there is no plan.
  std::vector<Place> inputs;
  std::vector<Place> outputs;
  const ShaderProgram* shader = nullptr;  // The program, if it is one.
  std::string shader_name;
};

// Each place is written by one step at most, before any reads it.
struct Sequence {
  std::vector<Step> steps;
  std::vector<int64_t>
      scratch_bytes;  // Per place. Those that are never alive together share memory.
  std::vector<SharedBytes> constants;
};

class ModelSession : public Session {
 public:
  // For the executions that are recorded from now on. `shader` is as shader::selects() has it.
  // Only a failure allocates, and it changes nothing.
  virtual Result<> set_push_constants(std::string_view shader, Bytes values) = 0;
};

class ModelProgram : public Program {
 public:
  [[nodiscard]] virtual Result<std::unique_ptr<ModelSession>> create_model_session() const = 0;
  // A custom shader is one, and so is a segment that goes to VK_ARM_data_graph.
  [[nodiscard]] virtual std::span<const plan::Dispatch> dispatches() const = 0;
};

Result<std::unique_ptr<ModelProgram>> create_model_program(const Context& context,
                                                           Sequence sequence);

}  // namespace tosac::runtime
