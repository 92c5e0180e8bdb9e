// The dialect of README.md, for OpenCL C 1.2.
#ifdef HALF_ARITHMETIC
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define real4 half4
#define to_real4(v) convert_half4(v)
// These conversions are plain to the compiler, so that to_real4 cancels them.
#define LOAD_HALVES(data, i) convert_float4(((__global const half4*)(data))[i])
#define READ_HALVES(image, i) convert_float4(read_imageh(image, i))
#else
#define real4 float4
#define to_real4(v) (v)
#define LOAD_HALVES(data, i) vloada_half4(i, data)
#define READ_HALVES(image, i) read_imagef(image, i)
#endif

#define make_float4(x, y, z, w) ((float4)(x, y, z, w))
#define splat(x) ((float4)(x))
#define REAL_ZERO ((real4)(0))
#define quick_exp exp
#define quick_inverse(x) (1.0f / (x))
#define to_float4(v) convert_float4(v)
#define to_int(x) ((int)(x))
#define to_uint(x) ((uint)(x))
#define to_float(x) ((float)(x))
#define float_from_bits(u) as_float(u)
#define bits_of(f) as_uint(f)

#define GROUP_ID_X ((int)get_group_id(0))
#define GROUP_ID_Y ((int)get_group_id(1))
#define GROUP_ID_Z ((int)get_group_id(2))
#define LOCAL_ID_X ((int)get_local_id(0))
#define LOCAL_ID_Y ((int)get_local_id(1))
#define LOCAL_ID_Z ((int)get_local_id(2))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define FUNCTION static inline __attribute__((always_inline))

// Each type of binding: whether it is a POINTER or an IMAGE, what is stored, its element, and how that is
// loaded and stored.
#define LOAD_PLAIN(data, i) (data)[i]
#define STORE_PLAIN(value, i, data) (data)[i] = (value)
#define TYPE_UINT(X, access, name) X##_POINTER(access, name, uint, uint, LOAD_PLAIN, STORE_PLAIN)
#define TYPE_FLOAT(X, access, name) X##_POINTER(access, name, float, float, LOAD_PLAIN, STORE_PLAIN)
#define TYPE_FLOAT4(X, access, name) X##_POINTER(access, name, float4, float4, LOAD_PLAIN, STORE_PLAIN)
#define TYPE_HALF4(X, access, name) X##_POINTER(access, name, half, float4, LOAD_HALVES, vstorea_half4)
#define TYPE_FLOAT4_TEXELS(X, access, name) X##_IMAGE(name, image1d_buffer_t, int, read_imagef)
#define TYPE_HALF4_TEXELS(X, access, name) X##_IMAGE(name, image1d_buffer_t, int, READ_HALVES)
#define TYPE_TEXTURE(X, access, name) X##_IMAGE(name, image2d_t, int2, read_imagef)
// The second step lets `type` be a constant.
#define BY_TYPE(X, access, type, name) TYPE_##type(X, access, name)

#define GLOBAL_READ __global const
#define GLOBAL_WRITE __global

// The entry point takes a buffer as its start and an offset in bytes.
#define ENTRY_POINTER(access, name, stored, element, load, store) GLOBAL_##access uchar* name##_start, uint name##_offset,
#define ENTRY_IMAGE(name, image, position, load) __read_only image name##_data,
#define AS_ENTRY(slot, access, type, name) BY_TYPE(ENTRY, access, type, name)

#define OFFSET_POINTER(access, name, stored, element, load, store) (GLOBAL_##access stored*)(name##_start + name##_offset),
#define OFFSET_IMAGE(name, image, position, load) name##_data,
#define AS_OFFSET(slot, access, type, name) BY_TYPE(OFFSET, access, type, name)

#define PARAMETER_POINTER(access, name, stored, element, load, store) GLOBAL_##access stored* restrict name##_data,
#define PARAMETER_IMAGE ENTRY_IMAGE
#define AS_PARAMETER(slot, access, type, name) BY_TYPE(PARAMETER, access, type, name)
#define AS_ARGUMENT(slot, access, type, name) name##_data,

#define STORER_READ(name, stored, element, store)
#define STORER_WRITE(name, stored, element, store) \
  FUNCTION void store_##name(__global stored* data, int i, element value) { store(value, i, data); }
#define ACCESSORS_POINTER(access, name, stored, element, load, store) \
  FUNCTION element load_##name(__global const stored* data, int i) { return load(data, i); } \
  STORER_##access(name, stored, element, store)
#define ACCESSORS_IMAGE(name, image, position, load) \
  FUNCTION float4 load_##name(__read_only image data, position at) { return load(data, at); }
#define AS_ACCESSORS(slot, access, type, name) BY_TYPE(ACCESSORS, access, type, name)

#define PARAMETERS(fields) typedef struct { fields } Parameters; BINDINGS(AS_ACCESSORS)
#define CONTEXT BINDINGS(AS_PARAMETER) Parameters p,
#define PASS BINDINGS(AS_ARGUMENT) p,
#define LOAD(name, i) load_##name(name##_data, i)
#define LOAD_REAL(name, i) to_real4(LOAD(name, i))
#define STORE(name, i, value) store_##name(name##_data, i, value)
#define FETCH(name, x, y) load_##name(name##_data, (int2)(x, y))

#define ENTRY_POINT \
  __kernel __attribute__((reqd_work_group_size(GROUP_SIZE_X, GROUP_SIZE_Y, GROUP_SIZE_Z))) \
  void sinew_kernel(BINDINGS(AS_ENTRY) Parameters p)
#define KERNEL \
  FUNCTION void kernel_body(BINDINGS(AS_PARAMETER) Parameters p); \
  ENTRY_POINT { kernel_body(BINDINGS(AS_OFFSET) p); } \
  FUNCTION void kernel_body(BINDINGS(AS_PARAMETER) Parameters p)
#define KERNEL_WITH_SHARED(type, name, count) \
  FUNCTION void kernel_body(CONTEXT __local type* name); \
  ENTRY_POINT { __local type name[count]; kernel_body(BINDINGS(AS_OFFSET) p, name); } \
  FUNCTION void kernel_body(CONTEXT __local type* name)
