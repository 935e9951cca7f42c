#version 450
// A frame to the network's int8[1,H,W,3]. Each invocation owns a word, so no 8-bit feature is needed.

layout(local_size_x = 64) in;
layout(binding = 0, rgba8) readonly uniform image2D frame;
layout(binding = 1) writeonly buffer Tensor { int words[]; };
layout(push_constant) uniform Quantisation {
  float scale;
  int zero_point;
};

void main() {
  ivec2 size = imageSize(frame);
  // A row has fewer words than pixels, so one invocation for each pixel is enough.
  int word = int(gl_GlobalInvocationID.y * gl_NumWorkGroups.x * 64 + gl_GlobalInvocationID.x);
  int count = 3 * size.x * size.y;
  if (4 * word >= count) return;
  int bytes = 0;
  for (int i = 0; i < 4; ++i) {
    int element = min(4 * word + i, count - 1);
    int pixel = element / 3;
    float value = imageLoad(frame, ivec2(pixel % size.x, pixel / size.x))[element % 3];
    bytes = bitfieldInsert(bytes, clamp(int(round(value / scale)) + zero_point, -128, 127), 8 * i, 8);
  }
  words[word] = bytes;
}
