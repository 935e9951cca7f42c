#pragma once

#include <cstdint>

namespace tosac::plan {

// A cooperative multiplication of m by k with k by n. The default is none.
struct MatrixShape {
  int m = 0;
  int n = 0;
  int k = 0;

  bool operator==(const MatrixShape&) const = default;
};

// The shapes that one subgroup multiplies through VK_KHR_cooperative_matrix.
struct MatrixShapes {
  MatrixShape int8;  // Into wrapping int32 sums.
  MatrixShape fp16;  // Into fp32 sums.

  bool operator==(const MatrixShapes&) const = default;
};

// What the planner may assume of a device. The defaults are the least that Vulkan guarantees.
struct DeviceCaps {
  // A software driver, which runs a subgroup as one SIMD register, with subgroup shuffles.
  bool is_cpu = false;
  bool row_loads = false;  // It keeps uniform values as scalars, so that rows.h gives vector loads.
  bool integer_dot_product =
      false;                      // shaderIntegerDotProduct is enabled and, on a GPU, accelerated.
  bool preserves_nan = false;     // shaderSignedZeroInfNanPreserveFloat32
  bool buffer_addresses = false;  // bufferDeviceAddress and shaderInt64 are enabled.
  // With these, a pipeline can also insist on full subgroups of `subgroup_size`.
  MatrixShapes matrix_shapes;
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
