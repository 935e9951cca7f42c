// The value that another lane of the team has: the one whose number differs in the bit `distance`.
// Every invocation of the workgroup must make the same calls.
#ifdef SIMD_TEAMS
int exchange(int value, int distance) { return subgroupShuffleXor(value, distance); }
#else
shared int exchanged[WORKGROUP_SIZE];

int exchange(int value, int distance) {
  barrier();
  exchanged[gl_LocalInvocationID.x] = value;
  barrier();
  return exchanged[gl_LocalInvocationID.x ^ distance];
}
#endif

float exchange(float value, int distance) {
  return intBitsToFloat(exchange(floatBitsToInt(value), distance));
}

ivec2 exchange(ivec2 value, int distance) {
  return ivec2(exchange(value.x, distance), exchange(value.y, distance));
}
