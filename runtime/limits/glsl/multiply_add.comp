// Chains of multiply-adds that stay in registers. Each step multiplies the last one's result, by a
// number that is read at run time, so a compiler can neither hoist nor fold it.
#if DOT4
#extension GL_EXT_integer_dot_product : require
#define VALUE int
#define STEP(value) value = dotPacked4x8EXT(value, factor) + value;
#else
#define VALUE float
#define STEP(value) value = fma(value, factor, addend);
#endif

// Twelve chains hide the latency of two pipelines, and fit sixteen vector registers.
#define EACH_CHAIN(DO) \
  DO(v0) DO(v1) DO(v2) DO(v3) DO(v4) DO(v5) DO(v6) DO(v7) DO(v8) DO(v9) DO(v10) DO(v11)
#define FOUR_TIMES(statements) statements statements statements statements
#define DECLARE(value) VALUE value = VALUE(start++);
#define GATHER(value) total += int(value);

void main() {
  int trips = source[0];
  VALUE factor = VALUE(source[1]);
  VALUE addend = VALUE(source[2]);
  // Lanes differ, or the work could move to a scalar unit.
  int start = int(gl_GlobalInvocationID.x % DISTINCT_LANES);
  EACH_CHAIN(DECLARE)
  // A software driver blends each chain once per trip, so a trip has sixteen steps.
  for (int trip = 0; trip < trips; ++trip) {
    FOUR_TIMES(FOUR_TIMES(EACH_CHAIN(STEP)))
  }
  int total = 0;
  EACH_CHAIN(GATHER)
  target[gl_GlobalInvocationID.x] = total;
}
