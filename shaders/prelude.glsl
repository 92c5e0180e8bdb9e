// The dialect of README.md, for Vulkan. The device puts the #version line first.
#extension GL_EXT_control_flow_attributes : require
#ifdef HALF_ARITHMETIC
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define real4 f16vec4
#else
#define real4 vec4
#endif
#ifdef FRAGMENT_ROWS
#include "matrices.glsl"
#endif

layout(local_size_x = GROUP_SIZE_X, local_size_y = GROUP_SIZE_Y, local_size_z = GROUP_SIZE_Z) in;

#define float4 vec4
#define make_float4 vec4
#define splat vec4
#define to_float4 vec4
#define REAL_ZERO real4(0)
#define to_int int
#define to_uint uint
#define to_float float
#define float_from_bits uintBitsToFloat
#define bits_of floatBitsToUint
#define fmin min
#define fmax max
#define fabs abs
#define rint roundEven
#define quick_exp exp
#define quick_inverse(x) (1.0f / (x))

#define GROUP_ID_X int(gl_WorkGroupID.x)
#define GROUP_ID_Y int(gl_WorkGroupID.y)
#define GROUP_ID_Z int(gl_WorkGroupID.z)
#define LOCAL_ID_X int(gl_LocalInvocationID.x)
#define LOCAL_ID_Y int(gl_LocalInvocationID.y)
#define LOCAL_ID_Z int(gl_LocalInvocationID.z)
#define BARRIER() barrier()
#define UNROLL [[unroll]]
#define NO_UNROLL [[dont_unroll]]

// Bindings are globals, so functions need no context.
#define FUNCTION
#define CONTEXT
#define PASS
#define KERNEL void main()
#define KERNEL_WITH_SHARED(type, name, count) shared type name[count]; void main()

// Vulkan lets a conversion to halves truncate, as AMD's drivers do, and that would shrink every layer's result.
// So this first rounds to the nearest half, ties to the even one, which leaves a conversion nothing to choose.
vec4 nearest_half(vec4 v) {
  uvec4 bits = floatBitsToUint(v);
  return uintBitsToFloat((bits + 0xfffu + (bits >> 13 & 1u)) & 0xffffe000u);
}
vec4 widen(uvec2 bits) { return vec4(unpackHalf2x16(bits.x), unpackHalf2x16(bits.y)); }
uvec2 narrow(vec4 v) {
  vec4 rounded = nearest_half(v);
  return uvec2(packHalf2x16(rounded.xy), packHalf2x16(rounded.zw));
}
#ifdef HALF_ARITHMETIC
real4 to_real4(vec4 v) { return real4(nearest_half(v)); }
real4 real_from_bits(uvec2 bits) { return real4(unpackFloat2x16(bits.x), unpackFloat2x16(bits.y)); }
#else
#define to_real4 vec4
#define real_from_bits widen
#endif

#define READ_BUFFER(slot, name, stored, type, decode) \
  layout(binding = slot, std430) readonly buffer name##_block { stored name##_data[]; }; \
  type load_##name(int i) { return decode(name##_data[i]); }
#define WRITE_BUFFER(slot, name, stored, type, decode, encode) \
  layout(binding = slot, std430) buffer name##_block { stored name##_data[]; }; \
  type load_##name(int i) { return decode(name##_data[i]); } \
  void store_##name(int i, type value) { name##_data[i] = encode(value); }

#define READ_UINT(slot, name) READ_BUFFER(slot, name, uint, uint, uint)
#define READ_FLOAT(slot, name) READ_BUFFER(slot, name, float, float, float)
#define READ_FLOAT4(slot, name) \
  READ_BUFFER(slot, name, vec4, vec4, vec4) \
  real4 load_real_##name(int i) { return to_real4(name##_data[i]); }
#define READ_HALF4(slot, name) \
  READ_BUFFER(slot, name, uvec2, vec4, widen) \
  real4 load_real_##name(int i) { return real_from_bits(name##_data[i]); }
#define WRITE_UINT(slot, name) WRITE_BUFFER(slot, name, uint, uint, uint, uint)
#define WRITE_FLOAT(slot, name) WRITE_BUFFER(slot, name, float, float, float, float)
#define WRITE_FLOAT4(slot, name) WRITE_BUFFER(slot, name, vec4, vec4, vec4, vec4)
#define WRITE_HALF4(slot, name) WRITE_BUFFER(slot, name, uvec2, vec4, widen, narrow)
#define READ_FLOAT4_TEXELS(slot, name) \
  layout(binding = slot) uniform samplerBuffer name##_data; \
  vec4 load_##name(int i) { return texelFetch(name##_data, i); } \
  real4 load_real_##name(int i) { return real4(load_##name(i)); }
#define READ_HALF4_TEXELS(slot, name) READ_FLOAT4_TEXELS(slot, name)
#define READ_TEXTURE(slot, name) layout(binding = slot) uniform sampler2D name##_data;

// The second step lets `type` be a constant.
#define DECLARE_EXPANDED(slot, access, type, name) access##_##type(slot, name)
#define DECLARE(slot, access, type, name) DECLARE_EXPANDED(slot, access, type, name)
#define PARAMETERS(fields) layout(push_constant) uniform Parameters { fields } p; BINDINGS(DECLARE)

#define LOAD(name, i) load_##name(i)
#define LOAD_REAL(name, i) load_real_##name(i)
#define STORE(name, i, value) store_##name(i, value)
#define FETCH(name, x, y) texelFetch(name##_data, ivec2(x, y), 0)
