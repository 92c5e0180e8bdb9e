// The dialect of README.md, for CUDA. It includes no header, since NVRTC is often installed without any, so
// halves and textures are written in PTX. It is C++14, as CUDA 10.2 has it.

typedef unsigned int uint;

#define FUNCTION static __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#define BARRIER() __syncthreads()
#define GROUP_ID_X ((int)blockIdx.x)
#define GROUP_ID_Y ((int)blockIdx.y)
#define GROUP_ID_Z ((int)blockIdx.z)
#define LOCAL_ID_X ((int)threadIdx.x)
#define LOCAL_ID_Y ((int)threadIdx.y)
#define LOCAL_ID_Z ((int)threadIdx.z)

#define to_int(x) ((int)(x))
#define to_uint(x) ((uint)(x))
#define to_float(x) ((float)(x))
#define float_from_bits __uint_as_float
#define bits_of __float_as_uint
#define quick_exp __expf
#define quick_inverse(x) __fdividef(1.0f, x)

FUNCTION int clamp(int x, int low, int high) { return min(max(x, low), high); }
FUNCTION float4 splat(float x) { return make_float4(x, x, x, x); }
FUNCTION float4 to_float4(float4 v) { return v; }

#define VECTOR_OPERATOR(op)                                             \
  FUNCTION float4 operator op(float4 a, float4 b) {                     \
    return make_float4(a.x op b.x, a.y op b.y, a.z op b.z, a.w op b.w); \
  }                                                                     \
  FUNCTION float4 operator op(float4 a, float b) { return a op splat(b); }
VECTOR_OPERATOR(+)
VECTOR_OPERATOR(-)
VECTOR_OPERATOR(*)
VECTOR_OPERATOR(/)
FUNCTION void operator+=(float4& a, float4 b) { a = a + b; }
FUNCTION void operator+=(float4& a, float b) { a = a + b; }

FUNCTION float4 fmin(float4 a, float4 b) {
  return make_float4(fminf(a.x, b.x), fminf(a.y, b.y), fminf(a.z, b.z), fminf(a.w, b.w));
}
FUNCTION float4 fmax(float4 a, float4 b) {
  return make_float4(fmaxf(a.x, b.x), fmaxf(a.y, b.y), fmaxf(a.z, b.z), fmaxf(a.w, b.w));
}

struct Half {
  unsigned short bits;
};

/// Two to a register, as the arithmetic instructions take them.
struct __align__(8) Half4 {
  union {
    struct {
      uint low, high;
    };
    struct {
      Half x, y, z, w;
    };
  };
};

FUNCTION float widen(Half h) {
  float f;
  asm("cvt.f32.f16 %0, %1;" : "=f"(f) : "h"(h.bits));
  return f;
}
FUNCTION uint narrow(float f) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(f));
  return bits;
}
FUNCTION Half4 make_half4(uint low, uint high) {
  Half4 v;
  v.low = low;
  v.high = high;
  return v;
}
FUNCTION float4 to_float4(Half4 v) { return make_float4(widen(v.x), widen(v.y), widen(v.z), widen(v.w)); }
FUNCTION Half4 to_half4(float4 v) {
  return make_half4(narrow(v.x) | narrow(v.y) << 16, narrow(v.z) | narrow(v.w) << 16);
}

#ifdef HALF_ARITHMETIC
// Without a rounding mode, the assembler fuses a product with the sum that follows.
FUNCTION uint add_pairs(uint a, uint b) {
  uint sum;
  asm("add.f16x2 %0, %1, %2;" : "=r"(sum) : "r"(a), "r"(b));
  return sum;
}
FUNCTION uint multiply_pairs(uint a, uint b) {
  uint product;
  asm("mul.f16x2 %0, %1, %2;" : "=r"(product) : "r"(a), "r"(b));
  return product;
}
FUNCTION Half4 operator+(Half4 a, Half4 b) {
  return make_half4(add_pairs(a.low, b.low), add_pairs(a.high, b.high));
}
FUNCTION Half4 operator*(Half4 a, Half4 b) {
  return make_half4(multiply_pairs(a.low, b.low), multiply_pairs(a.high, b.high));
}
FUNCTION Half4 operator*(Half4 a, Half b) {
  uint pair;
  asm("mov.b32 %0, {%1, %1};" : "=r"(pair) : "h"(b.bits));
  return a * make_half4(pair, pair);
}
FUNCTION Half4 to_real4(float4 v) { return to_half4(v); }
FUNCTION Half4 to_real4(Half4 v) { return v; }
#define real4 Half4
#define REAL_ZERO make_half4(0, 0)
#else
#define real4 float4
#define to_real4 to_float4
#define REAL_ZERO splat(0.0f)
#endif

template <typename T>
FUNCTION T load_element(const T* data, int i) {
  return data[i];
}
FUNCTION float4 load_element(const Half4* data, int i) { return to_float4(data[i]); }
FUNCTION void store_element(uint* data, int i, uint value) { data[i] = value; }
FUNCTION void store_element(float* data, int i, float value) { data[i] = value; }
FUNCTION void store_element(float4* data, int i, float4 value) { data[i] = value; }
FUNCTION void store_element(Half4* data, int i, float4 value) { data[i] = to_half4(value); }

FUNCTION float4 fetch_texel(unsigned long long image, int x, int y) {
  float4 v;
  asm("tex.2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
      : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
      : "l"(image), "f"(x + 0.5f), "f"(y + 0.5f));
  return v;
}

#define LOAD(name, i) load_element(name##_data, i)
#define LOAD_REAL(name, i) to_real4(name##_data[i])
#define STORE(name, i, value) store_element(name##_data, i, value)
#define FETCH(name, x, y) fetch_texel(name##_data, x, y)

// Loads through a const, restricted pointer take the read-only cache, so there are no texel bindings.
#define READ_UINT const uint* __restrict__
#define READ_FLOAT const float* __restrict__
#define READ_FLOAT4 const float4* __restrict__
#define READ_HALF4 const Half4* __restrict__
#define READ_TEXTURE unsigned long long
#define WRITE_UINT uint* __restrict__
#define WRITE_FLOAT float* __restrict__
#define WRITE_FLOAT4 float4* __restrict__
#define WRITE_HALF4 Half4* __restrict__

// The second step lets `type` be a constant.
#define DECLARE_EXPANDED(access, type, name) access##_##type name,
#define DECLARE(slot, access, type, name) DECLARE_EXPANDED(access, type, name##_data)
#define MENTION(slot, access, type, name) name##_data,

#define PARAMETERS(fields) \
  struct Parameters {      \
    fields                 \
  };
#define CONTEXT BINDINGS(DECLARE) const Parameters &p,
#define PASS BINDINGS(MENTION) p,
// Left to itself, the assembler may spill a register to fit one more block, and it takes many more registers
// if it is told that one block is enough. So a convolution gets room only when it has spilled, as
// LEAST_REGISTERS says, or if it is a separable one on matrices.
#define BLOCK_THREADS (GROUP_SIZE_X * GROUP_SIZE_Y * GROUP_SIZE_Z)
#if defined(LEAST_REGISTERS) && LEAST_REGISTERS * BLOCK_THREADS <= 65536
#define BLOCK_BOUNDS __launch_bounds__(BLOCK_THREADS, 65536 / (LEAST_REGISTERS * BLOCK_THREADS))
#elif defined(FIXED_SHAPE) && !(defined(FRAGMENT_ROWS) && defined(INNER_ACTIVATION))
#define BLOCK_BOUNDS __launch_bounds__(GROUP_SIZE_X)
#else
#define BLOCK_BOUNDS __launch_bounds__(BLOCK_THREADS, 1)
#endif
#define KERNEL extern "C" __global__ void BLOCK_BOUNDS sinew_kernel(BINDINGS(DECLARE) const Parameters p)
#define KERNEL_WITH_SHARED(type, name, count) \
  __shared__ type name[count];                \
  KERNEL

#ifdef FRAGMENT_ROWS
#include "matrices.cu"
#endif
