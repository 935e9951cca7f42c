// A contraction on cooperative matrices. A workgroup makes a tile of positions by channels, of which
// each subgroup has ROW_FRAGMENTS by COLUMN_FRAGMENTS. In each step, the hook puts STEP_WORDS of
// each position's inputs and each channel's weights in `factors`, and fetches the next ones. How
// lanes hold a matrix is opaque, so the sums reach the last hook through shared memory.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#pragma hook declarations

#if FACTOR_BYTES == 1
#define FACTOR int8_t
#define SUM int
#else
#define FACTOR float16_t
#define SUM float
#endif
#define Inputs coopmat<FACTOR, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define Weights coopmat<FACTOR, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define Sums coopmat<SUM, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#define EACH(i, count) [[unroll]] for (int i = 0; i < count; ++i)

layout(local_size_x = WORKGROUP_SIZE) in;

const int kRows = SUBGROUPS * ROW_FRAGMENTS * M;
const int kColumns = COLUMN_FRAGMENTS * N;
const int kFragmentWords = K * FACTOR_BYTES / 4;

shared int factors[(kRows + kColumns) * PITCH_WORDS];  // The positions, then the channels.
shared SUM tile[kRows * kColumns];

SUM matrix_sum(int index) { return tile[index]; }

void main() {
  int workgroup = int(gl_WorkGroupID.y * WORKGROUPS_PER_ROW + gl_WorkGroupID.x);
#if WORKGROUPS % WORKGROUPS_PER_ROW != 0
  if (workgroup >= WORKGROUPS) return;
#endif
  int lane = int(gl_LocalInvocationID.x);
  int first_row = int(gl_SubgroupID) * ROW_FRAGMENTS * M;
  Sums sums[ROW_FRAGMENTS][COLUMN_FRAGMENTS];
  EACH(i, ROW_FRAGMENTS) EACH(j, COLUMN_FRAGMENTS) sums[i][j] = Sums(0);
  // A factor less its zero point may not fit int8, so the zero points' products are summed apart.
#if WEIGHT_ZP != 0
  Sums row_excess[ROW_FRAGMENTS];
  EACH(i, ROW_FRAGMENTS) row_excess[i] = Sums(0);
#endif
#if INPUT_ZP != 0
  Sums column_excess[COLUMN_FRAGMENTS];
  EACH(j, COLUMN_FRAGMENTS) column_excess[j] = Sums(0);
#endif
#pragma hook before
#pragma hook enter
  for (int inner = 0; inner < INNER_TRIPS; ++inner) {
#pragma hook step
    barrier();
    EACH(k, STEP_WORDS / kFragmentWords) {
      Inputs inputs[ROW_FRAGMENTS];
      EACH(i, ROW_FRAGMENTS) {
        coopMatLoad(inputs[i], factors, (first_row + i * M) * PITCH_WORDS + k * kFragmentWords,
                    PITCH_WORDS, gl_CooperativeMatrixLayoutRowMajor);
#if WEIGHT_ZP != 0
        row_excess[i] = coopMatMulAdd(inputs[i], Weights(WEIGHT_ZP), row_excess[i]);
#endif
      }
      EACH(j, COLUMN_FRAGMENTS) {
        Weights weights;
        coopMatLoad(weights, factors, (kRows + j * N) * PITCH_WORDS + k * kFragmentWords,
                    PITCH_WORDS, gl_CooperativeMatrixLayoutColumnMajor);
        EACH(i, ROW_FRAGMENTS) sums[i][j] = coopMatMulAdd(inputs[i], weights, sums[i][j]);
#if INPUT_ZP != 0
        column_excess[j] = coopMatMulAdd(Inputs(INPUT_ZP), weights, column_excess[j]);
#endif
      }
    }
    barrier();
  }
  EACH(i, ROW_FRAGMENTS) EACH(j, COLUMN_FRAGMENTS) {
#if WEIGHT_ZP != 0
    sums[i][j] = sums[i][j] - row_excess[i];
#endif
#if INPUT_ZP != 0
    sums[i][j] = sums[i][j] - column_excess[j];
#endif
    coopMatStore(sums[i][j], tile, (first_row + i * M) * kColumns + j * N, kColumns,
                 gl_CooperativeMatrixLayoutRowMajor);
  }
  barrier();
#pragma hook after
}
