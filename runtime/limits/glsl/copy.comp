// Neighbouring lanes copy neighbouring elements, COPIES times each.
void main() {
  uint first = gl_WorkGroupID.x * WORKGROUP_SIZE * COPIES + gl_LocalInvocationID.x;
  for (uint i = 0; i < COPIES; ++i) {
    target[first + i * WORKGROUP_SIZE] = source[first + i * WORKGROUP_SIZE];
  }
}
