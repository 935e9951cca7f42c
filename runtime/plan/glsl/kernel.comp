// The skeleton of most kernels. An invocation keeps a tile of results in registers through two
// nested loops, either of which may run once, and then finishes and stores the tile. The printer
// replaces each hook with the statements that belong at that depth.
#pragma hook declarations

layout(local_size_x = WORKGROUP_SIZE) in;

void main() {
  // A dispatch that is too long for one axis is folded into rows.
  int workgroup = int(gl_WorkGroupID.y * WORKGROUPS_PER_ROW + gl_WorkGroupID.x);
#if WORKGROUPS % WORKGROUPS_PER_ROW != 0
  if (workgroup >= WORKGROUPS) return;
#endif
#ifdef SIMD_TEAMS
  int opaque_zero = int(gl_WorkGroupID.z);
  int team = int(gl_SubgroupID);
  int lane = int(gl_SubgroupInvocationID);
  // Lavapipe would index a vector through memory.
  bvec4 word = equal(ivec4(lane & 3), ivec4(0, 1, 2, 3));
#define PICK(quad) mix(mix(mix(quad.x, quad.y, word.y), quad.z, word.z), quad.w, word.w)
#else
  int lane = int(gl_LocalInvocationID.x);
#endif
#pragma hook before
  for (int outer = 0; outer < OUTER_TRIPS; ++outer) {
#pragma hook enter
    for (int inner = 0; inner < INNER_TRIPS; ++inner) {
#pragma hook step
    }
  }
#pragma hook after
}
