// `source` and `target`, two arrays of ELEMENT, reached in the way that the device's kernels use.
#if BUFFER_ADDRESSES
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(buffer_reference, buffer_reference_align = 16) buffer Array { ELEMENT elements[]; };
layout(push_constant) uniform Addresses { Array source_array, target_array; };
#define source source_array.elements
#define target target_array.elements
#else
layout(binding = 0) readonly buffer Source { ELEMENT source[]; };
layout(binding = 1) writeonly buffer Target { ELEMENT target[]; };
#endif

layout(local_size_x = WORKGROUP_SIZE) in;
