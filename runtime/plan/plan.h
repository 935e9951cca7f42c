#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"
#include "runtime/plan/device_caps.h"
#include "runtime/plan/options.h"
#include "tosa/graph.h"

namespace tosac::plan {

enum class Memory { Input, Output, Constants, Scratch };

// A range of a storage buffer. Offsets are aligned for the device, and sizes to kBufferGranule.
struct Binding {
  Memory memory = Memory::Scratch;
  size_t buffer = 0;  // Among the graph's inputs or outputs, or the plan's buffers of this kind.
  int64_t offset_bytes = 0;
  int64_t size_bytes = 0;
};

// Inputs and outputs are dense, in buffers whose size is rounded up to this.
inline constexpr int64_t kBufferGranule = 16;

// As many as the push constants of every device hold.
inline constexpr int kMaxAddresses = 16;

struct Dispatch {
  size_t shader = 0;
  std::vector<Binding> bindings;  // Bindings 0, 1, ... of descriptor set 0.
  std::array<uint32_t, 3> workgroups = {1, 1, 1};
  int wave = 0;  // Dispatches of one wave are independent. A barrier separates waves.
  std::vector<std::string> operators;  // Those fused here, as NodeView::describe() has them.
  int required_subgroup_size = 0;      // If not 0, the pipeline needs full subgroups of this size.
  int64_t macs = 0;
  bool integer = false;  // Whether those multiplications are of integers.

  // Of a convolution or MATMUL: all that its schedule depends on, and how many it could have.
  std::string layer;
  size_t candidates = 1;
  std::string schedule;  // Such as "map", or "dot4 1x4x8 lanes 1x16x4 step 16".
};

// Everything needed to run a graph with compute shaders, as data.
struct Plan {
  // Whether a dispatch's bindings are 64-bit addresses in push constants, and not descriptors. A
  // software driver gets them because it checks the bounds of each access through a descriptor.
  bool buffer_addresses = false;
  std::vector<std::string> shaders;             // GLSL for Vulkan 1.1, each distinct.
  std::vector<Dispatch> dispatches;             // In order of wave.
  std::vector<std::vector<uint8_t>> constants;  // The contents of each buffer.
  std::vector<int64_t> scratch_bytes;           // The size of each buffer.
};

// `graph` must be verified. Control flow, variables and unknown dimensions are refused.
Result<Plan> make_plan(const Graph& graph, const DeviceCaps& device, const Options& options = {});

// One line per dispatch.
std::string print(const Plan& plan);

}  // namespace tosac::plan
