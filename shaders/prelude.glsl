// The dialect of README.md, for Vulkan. The device puts the #version line first.
#extension GL_EXT_control_flow_attributes : require
#ifdef HALF_ARITHMETIC
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define real4 f16vec4
#else
#define real4 vec4
#endif

layout(local_size_x = GROUP_SIZE_X, local_size_y = GROUP_SIZE_Y, local_size_z = GROUP_SIZE_Z) in;

#define float4 vec4
#define make_float4 vec4
#define splat vec4
#define to_float4 vec4
#define to_real4 real4
#define to_int int
#define to_uint uint
#define to_float float
#define float_from_bits uintBitsToFloat
#define bits_of floatBitsToUint
#define fmin min
#define fmax max
#define fabs abs
#define rint roundEven

#define GROUP_ID_X int(gl_WorkGroupID.x)
#define GROUP_ID_Y int(gl_WorkGroupID.y)
#define GROUP_ID_Z int(gl_WorkGroupID.z)
#define LOCAL_ID_X int(gl_LocalInvocationID.x)
#define LOCAL_ID_Y int(gl_LocalInvocationID.y)
#define LOCAL_ID_Z int(gl_LocalInvocationID.z)
#define BARRIER() barrier()
#define UNROLL [[unroll]]

// Bindings are globals, so functions need no context.
#define FUNCTION
#define CONTEXT
#define PASS
#define KERNEL void main()
#define KERNEL_WITH_SHARED(type, name, count) shared type name[count]; void main()

vec4 widen(uvec2 bits) { return vec4(unpackHalf2x16(bits.x), unpackHalf2x16(bits.y)); }
uvec2 narrow(vec4 v) { return uvec2(packHalf2x16(v.xy), packHalf2x16(v.zw)); }

#define READ_BUFFER(slot, name, stored, type, decode) \
  layout(binding = slot, std430) readonly buffer name##_block { stored name##_data[]; }; \
  type load_##name(int i) { return decode(name##_data[i]); }
#define WRITE_BUFFER(slot, name, stored, type, decode, encode) \
  layout(binding = slot, std430) buffer name##_block { stored name##_data[]; }; \
  type load_##name(int i) { return decode(name##_data[i]); } \
  void store_##name(int i, type value) { name##_data[i] = encode(value); }

#define READ_UINT(slot, name) READ_BUFFER(slot, name, uint, uint, uint)
#define READ_FLOAT(slot, name) READ_BUFFER(slot, name, float, float, float)
#define READ_FLOAT4(slot, name) READ_BUFFER(slot, name, vec4, vec4, vec4)
#define READ_HALF4(slot, name) READ_BUFFER(slot, name, uvec2, vec4, widen)
#define WRITE_UINT(slot, name) WRITE_BUFFER(slot, name, uint, uint, uint, uint)
#define WRITE_FLOAT(slot, name) WRITE_BUFFER(slot, name, float, float, float, float)
#define WRITE_FLOAT4(slot, name) WRITE_BUFFER(slot, name, vec4, vec4, vec4, vec4)
#define WRITE_HALF4(slot, name) WRITE_BUFFER(slot, name, uvec2, vec4, widen, narrow)
#define READ_FLOAT4_TEXELS(slot, name) \
  layout(binding = slot) uniform samplerBuffer name##_data; \
  vec4 load_##name(int i) { return texelFetch(name##_data, i); }
#define READ_HALF4_TEXELS(slot, name) READ_FLOAT4_TEXELS(slot, name)
#define READ_TEXTURE(slot, name) layout(binding = slot) uniform sampler2D name##_data;

// The second step lets `type` be a constant.
#define DECLARE_EXPANDED(slot, access, type, name) access##_##type(slot, name)
#define DECLARE(slot, access, type, name) DECLARE_EXPANDED(slot, access, type, name)
#define PARAMETERS(fields) layout(push_constant) uniform Parameters { fields } p; BINDINGS(DECLARE)

#define LOAD(name, i) load_##name(i)
#define STORE(name, i, value) store_##name(i, value)
#define FETCH(name, x, y) texelFetch(name##_data, ivec2(x, y), 0)
