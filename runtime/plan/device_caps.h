#pragma once

#include <cstdint>

namespace tosac::plan {

// What the planner may assume of a device. The defaults are the least that Vulkan guarantees.
struct DeviceCaps {
  bool is_cpu = false;  // A software driver, which runs a subgroup as one SIMD register.
  bool integer_dot_product = false;  // shaderIntegerDotProduct is enabled.
  bool preserves_nan = false;        // shaderSignedZeroInfNanPreserveFloat32
  // bufferDeviceAddress and shaderInt64 are enabled, and kernels should use them. A software driver
  // checks the bounds of each access through a descriptor, which costs more than the arithmetic.
  bool buffer_addresses = false;
  int subgroup_size = 32;
  int max_workgroup_size = 128;  // Along x, and in all.
  int64_t max_workgroup_count = 65535;
  int max_storage_buffers = 4;  // In one shader.
  int64_t max_buffer_range_bytes = int64_t{1} << 27;
  int64_t max_allocation_bytes = int64_t{1} << 30;
  int64_t buffer_offset_alignment = 256;
  int64_t max_shared_memory_bytes = 16384;
  int64_t max_loop_trips = INT64_MAX;  // Over all the loops of one invocation.
};

}  // namespace tosac::plan
