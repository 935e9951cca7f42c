#version 450
// Instance 0 covers the screen. The others are the blades of two windmills.

layout(push_constant) uniform Scene {
  float time;
  float aspect;
};
layout(location = 0) out vec2 place;
layout(location = 1) flat out vec4 paint;

const int kBlades = 12;
const float kTurn = 6.2831853;

void main() {
  if (gl_InstanceIndex == 0) {
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1;
    gl_Position = vec4(corner, 0, 1);
    place = corner * vec2(aspect, 1);
    paint = vec4(0);
    return;
  }
  int blade = (gl_InstanceIndex - 1) % kBlades;
  float side = gl_InstanceIndex <= kBlades ? -1 : 1;
  float angle = kTurn * (blade + 0.55 * gl_VertexIndex) / kBlades + side * time;
  float radius = gl_VertexIndex == 0 ? 0 : 0.52 + 0.1 * side;
  place = vec2(0.75 * side, -0.2) + radius * vec2(cos(angle), sin(angle));
  gl_Position = vec4(place / vec2(aspect, 1), 0, 1);
  paint = vec4(0.55 + 0.4 * cos(kTurn * (float(blade) / kBlades + vec3(0, 1, 2) / 3)), 1);
}
