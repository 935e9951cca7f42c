#pragma once

#include <memory>

#include "base/result.h"
#include "runtime/cache/disk_cache.h"
#include "runtime/core/program.h"
#include "tosa/graph.h"

namespace tosac::runtime {

class ShaderProgram : public Program {
 public:
  // Whether a session's set_push_constants() can take these.
  [[nodiscard]] virtual Result<> check_push_constants(Bytes values) const = 0;
};

class ShaderSession : public Session {
 public:
  // For the executions that are recorded from now on. It allocates nothing.
  virtual void set_push_constants(Bytes values) = 0;
};

// One custom shader. Its inputs are those of the node that are not constants, and its outputs start
// as zeros, so that what the shader leaves unwritten is the same on every run. Its sessions are
// ShaderSessions, which start with the node's push constants.
Result<std::unique_ptr<ShaderProgram>> create_shader_program(const Context& context,
                                                             const NodeView& node,
                                                             const DiskCache& cache,
                                                             bool whole_words = false);

}  // namespace tosac::runtime
