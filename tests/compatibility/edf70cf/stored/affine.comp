#version 460
layout(local_size_x = 1) in;
layout(binding = 0) buffer In { int a[]; };
layout(binding = 1) buffer Out { int result[]; };
layout(push_constant) uniform Terms { int scale; int bias; };
void main() { result[gl_GlobalInvocationID.x] = a[gl_GlobalInvocationID.x] * scale + bias; }
