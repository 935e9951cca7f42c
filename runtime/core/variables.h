#pragma once

#include <span>
#include <vector>

#include "base/result.h"
#include "runtime/core/program.h"

namespace tosac::runtime {

// A variable, which legalise() has made into an input and an output of a program.
struct VariablePorts {
  size_t input = 0;
  size_t output = 0;
  int64_t size_bytes = 0;
  const Buffer* initial = nullptr;  // Null for zeros.
};

// The values of a session's variables. Each is copied from its output to its input rather than
// swapped with it, so that every execution has the same commands and may be submitted again.
class Variables {
 public:
  static Result<Variables> create(const Context& context, const Program& program,
                                  std::span<const VariablePorts> ports);

  // In the order of `ports`.
  void append_views(std::vector<BufferView>& inputs, std::vector<BufferView>& outputs) const;

  // Both order themselves against executions on either side.
  void record_reset(VkCommandBuffer commands) const;
  void record_advance(VkCommandBuffer commands) const;

 private:
  struct Value {
    const Buffer* initial;
    Buffer current;
    Buffer next;
  };

  template <typename Write>
  void record_transfers(VkCommandBuffer commands, Write write) const;

  const Context* context_ = nullptr;
  VkPipelineStageFlags stages_ = 0;
  std::vector<Value> values_;
};

}  // namespace tosac::runtime
