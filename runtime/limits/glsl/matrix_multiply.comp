// Each subgroup adds 2 by 4 products of int8 matrices per trip. It loads the left factors anew from
// a place that is not known until run time, so that no product can be hoisted.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#define Sums coopmat<int, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#define EACH(i, count) [[unroll]] for (int i = 0; i < count; ++i)

// The matrices overlap, each starting one of eight 16-byte steps in.
const int kWords = max(M, N) * K / 4 + 32;
shared int factors[kWords];
shared int totals[M * N];

void main() {
  int trips = source[0];
  int mask = source[2];
  for (uint i = gl_LocalInvocationID.x; i < kWords; i += WORKGROUP_SIZE) factors[i] = source[1];
  barrier();
  coopmat<int8_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> right[4];
  EACH(j, 4) coopMatLoad(right[j], factors, 4 * j, K / 4, gl_CooperativeMatrixLayoutColumnMajor);
  Sums sums[2][4];
  EACH(i, 2) EACH(j, 4) sums[i][j] = Sums(0);
  for (int trip = 0; trip < trips; ++trip) {
    EACH(i, 2) {
      coopmat<int8_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> left;
      coopMatLoad(left, factors, 4 * (i + (trip & mask)), K / 4, gl_CooperativeMatrixLayoutRowMajor);
      EACH(j, 4) sums[i][j] = coopMatMulAdd(left, right[j], sums[i][j]);
    }
  }
  // Every element counts, or a driver that emulates matrices could drop the others.
  Sums total = Sums(0);
  EACH(i, 2) EACH(j, 4) total = total + sums[i][j];
  for (uint turn = 0; turn < gl_NumSubgroups; ++turn) {
    if (turn == gl_SubgroupID) coopMatStore(total, totals, 0, N, gl_CooperativeMatrixLayoutRowMajor);
    barrier();
    if (turn == gl_SubgroupID) {
      target[gl_GlobalInvocationID.x] = totals[gl_LocalInvocationID.x * mask % (M * N)];
    }
    barrier();
  }
}
