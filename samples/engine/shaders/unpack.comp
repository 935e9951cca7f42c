#version 450
// The network's int8[1,2H,2W,3] to a picture.

layout(local_size_x = 64) in;
layout(binding = 0, rgba8) writeonly uniform image2D picture;
layout(binding = 1) readonly buffer Tensor { int words[]; };
layout(push_constant) uniform Quantisation {
  float scale;
  int zero_point;
};

void main() {
  ivec2 at = ivec2(gl_GlobalInvocationID.xy);
  int width = imageSize(picture).x;
  if (at.x >= width) return;
  vec4 colour = vec4(1);
  for (int channel = 0; channel < 3; ++channel) {
    int element = 3 * (at.y * width + at.x) + channel;
    int value = bitfieldExtract(words[element / 4], 8 * (element % 4), 8);
    // A device may round either way as it stores, so this leaves it nothing to round.
    colour[channel] = round((value - zero_point) * scale * 255) / 255;
  }
  imageStore(picture, at, colour);
}
