// Tensors reached through pointers rather than descriptors.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

layout(push_constant) uniform Addresses { uint64_t addresses[16]; };  // kMaxAddresses
layout(buffer_reference, buffer_reference_align = 4) buffer Word { int value; };
layout(buffer_reference, buffer_reference_align = 16) buffer Quad { ivec4 value; };
