#version 450

layout(push_constant) uniform Scene {
  float time;
  float aspect;
};
layout(location = 0) in vec2 place;
layout(location = 1) flat in vec4 paint;
layout(location = 0) out vec4 colour;

// A sky over a chequered floor that moves towards the viewer.
vec3 background() {
  const vec3 kHaze = vec3(0.85, 0.88, 0.92);
  float depth = max(place.y - 0.1, 0.001);
  vec2 tile = vec2(place.x, 1) * 2 / depth + vec2(0, 2 * time);
  float wave = sin(3.14159 * tile.x) * sin(3.14159 * tile.y);
  float light = clamp(0.5 + wave / max(fwidth(wave), 0.001), 0, 1);
  vec3 ground = mix(vec3(0.15, 0.2, 0.25), vec3(0.9, 0.85, 0.7), light);
  vec3 sky = mix(kHaze, vec3(0.2, 0.4, 0.8), clamp(0.1 - place.y, 0, 1));
  return mix(sky, ground, smoothstep(0.15, 0.6, depth));
}

void main() { colour = vec4(mix(background(), paint.rgb, paint.a), 1); }
