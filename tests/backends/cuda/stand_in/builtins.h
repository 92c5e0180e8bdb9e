// What NVRTC gives every kernel, for the host's compiler. It includes no system header, which keeps a
// kernel's build short. The stand-in turns each statement of PTX into a call to the function here that is
// named after the instruction, with the operands in the instruction's order.

#include "kernel_abi.h"

#define __global__
#define __device__
#define __shared__ static
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...)
#define BUILTIN static __forceinline__

extern "C" {
sinew::stand_in::Kernel stand_in_kernel;
/// Emitted only if it is used, which tells the driver whether the kernel needs fibres.
inline __attribute__((noinline)) void stand_in_wait(sinew::stand_in::Scope scope) {
  stand_in_kernel.wait(scope);
}
}

#define threadIdx stand_in_kernel.thread
#define blockIdx stand_in_kernel.block
BUILTIN void __syncthreads() { stand_in_wait(sinew::stand_in::Scope::Block); }
BUILTIN void __syncwarp() { stand_in_wait(sinew::stand_in::Scope::Warp); }

struct __align__(16) float4 {
  float x, y, z, w;
};
BUILTIN float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

BUILTIN float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
BUILTIN unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
BUILTIN unsigned long long __cvta_generic_to_shared(const void* pointer) {
  return (unsigned long long)pointer;
}

BUILTIN int min(int a, int b) { return a < b ? a : b; }
BUILTIN int max(int a, int b) { return a > b ? a : b; }
BUILTIN float fminf(float a, float b) { return __builtin_fminf(a, b); }
BUILTIN float fmaxf(float a, float b) { return __builtin_fmaxf(a, b); }
BUILTIN float fmin(float a, float b) { return fminf(a, b); }
BUILTIN float fmax(float a, float b) { return fmaxf(a, b); }
BUILTIN float __expf(float x) { return __builtin_expf(x); }
BUILTIN float __fdividef(float a, float b) { return a / b; }
BUILTIN float pow(float a, float b) { return __builtin_powf(a, b); }
#define UNARY(name) \
  BUILTIN float name(float x) { return __builtin_##name##f(x); }
UNARY(fabs);
UNARY(floor);
UNARY(ceil);
UNARY(rint);
UNARY(sqrt);
UNARY(exp);
UNARY(log);
UNARY(sin);
UNARY(cos);
#undef UNARY

namespace stand_in {

using sinew::stand_in::Argument;

#if defined(__F16C__)
typedef float Floats __attribute__((vector_size(16)));
typedef short Shorts __attribute__((vector_size(16)));
typedef int Words __attribute__((vector_size(16)));
BUILTIN Floats widen(unsigned pair) { return __builtin_ia32_vcvtph2ps((Shorts)Words{(int)pair}); }
BUILTIN unsigned narrow(Floats pair) { return ((Words)__builtin_ia32_vcvtps2ph(pair, 0))[0]; }
#else
#ifdef __aarch64__
typedef __fp16 Halves __attribute__((vector_size(4)));
#else
typedef _Float16 Halves __attribute__((vector_size(4)));
#endif
typedef float Floats __attribute__((vector_size(8)));
BUILTIN Floats widen(unsigned pair) { return __builtin_convertvector((Halves)pair, Floats); }
BUILTIN unsigned narrow(Floats pair) { return (unsigned)__builtin_convertvector(pair, Halves); }
#endif

// A fragment's layout is the hardware's secret, so any will do. Here a lane holds row lane / 2 of A, row
// lane % 16 of B, and half of row lane / 2 of the sums.
BUILTIN unsigned lane() { return threadIdx.x % 32; }

template <typename T>
T* fragment_row(unsigned long long address, unsigned row, unsigned stride_bytes) {
  if (address % 32 != 0 || stride_bytes % 16 != 0) stand_in_kernel.fault("a misaligned wmma fragment");
  return (T*)(address + row * stride_bytes);
}

template <typename... Words>
void load_row(unsigned long long address, unsigned row, unsigned stride, Words&... words) {
  static_assert(sizeof...(words) == 8);
  const char* next = fragment_row<const char>(address, row, stride * 2);
  ((__builtin_memcpy(&words, next, 4), next += 4), ...);
}

template <typename T>
constexpr Argument kArgument{Argument::Value, sizeof(T)};
template <typename T>
constexpr Argument kArgument<T*>{Argument::Pointer, alignof(T)};
template <>
constexpr Argument kArgument<unsigned long long>{Argument::Texture, 8};

template <int...>
struct Positions {};

template <auto function, typename... Types, int... position>
BUILTIN void call(void (*)(Types...), void* const* arguments, Positions<position...>) {
  function(*static_cast<Types*>(arguments[position])...);
}

template <auto function, typename... Types>
bool describe(void (*)(Types...)) {
  stand_in_kernel = {sizeof...(Types), {kArgument<Types>...}, [](void* const* arguments) {
                       call<function>(function, arguments,
                                      Positions<__integer_pack(int{sizeof...(Types)})...>());
                     }};
  return true;
}

}  // namespace stand_in

BUILTIN void ptx_cvt_f32_f16(float& to, unsigned short from) { to = stand_in::widen(from)[0]; }
BUILTIN void ptx_cvt_rn_f16_f32(unsigned short& to, float from) {
  to = stand_in::narrow(stand_in::Floats{from});
}
BUILTIN void ptx_mov_b32(unsigned& to, unsigned short low, unsigned short high) {
  to = low | unsigned{high} << 16;
}
BUILTIN void ptx_add_f16x2(unsigned& to, unsigned a, unsigned b) {
  to = stand_in::narrow(stand_in::widen(a) + stand_in::widen(b));
}
BUILTIN void ptx_mul_f16x2(unsigned& to, unsigned a, unsigned b) {
  to = stand_in::narrow(stand_in::widen(a) * stand_in::widen(b));
}

static inline void ptx_tex_2d_v4_f32_f32(float& r, float& g, float& b, float& a, unsigned long long texture,
                                         float x, float y) {
  const auto& image = *(const sinew::stand_in::Texels*)texture;
  const int column = min(max((int)x, 0), image.width - 1);
  const int row = min(max((int)y, 0), image.height - 1);
  const unsigned char* texel = image.data + row * image.stride + column * image.channels;
  const auto channel = [&](int index) { return index < image.channels ? texel[index] / 255.0f : 0.0f; };
  r = channel(0), g = channel(1), b = channel(2), a = channel(3);
}

#define EIGHT(type, name)                                                                           \
  type name##0, type name##1, type name##2, type name##3, type name##4, type name##5, type name##6, \
      type name##7

static inline void ptx_wmma_load_a_sync_aligned_row_m16n16k16_shared_f16(EIGHT(unsigned&, a),
                                                                         unsigned long long address,
                                                                         unsigned stride) {
  stand_in::load_row(address, stand_in::lane() / 2, stride, EIGHT(, a));
}

static inline void ptx_wmma_load_b_sync_aligned_row_m16n16k16_shared_f16(EIGHT(unsigned&, b),
                                                                         unsigned long long address,
                                                                         unsigned stride) {
  stand_in::load_row(address, stand_in::lane() % 16, stride, EIGHT(, b));
}

static inline void ptx_wmma_mma_sync_aligned_row_row_m16n16k16_f32_f32(EIGHT(float&, d), EIGHT(unsigned, a),
                                                                       EIGHT(unsigned, b), EIGHT(float, c)) {
  // The driver runs one warp at a time, so all can share this.
  static float rows[16][16];
  const unsigned a[]{EIGHT(, a)}, b[]{EIGHT(, b)};
  for (int i = 0; i < 16; ++i) rows[stand_in::lane() % 16][i] = stand_in::widen(b[i / 2])[i % 2];
  __syncwarp();
  float sums[]{EIGHT(, c)};
  for (int k = 0; k < 16; ++k) {
    const float factor = stand_in::widen(a[k / 2])[k % 2];
    for (int i = 0; i < 8; ++i) sums[i] += factor * rows[k][stand_in::lane() % 2 * 8 + i];
  }
  __syncwarp();
  float* const results[]{EIGHT(&, d)};
  for (int i = 0; i < 8; ++i) *results[i] = sums[i];
}

static inline void ptx_wmma_store_d_sync_aligned_row_m16n16k16_shared_f32(unsigned long long address,
                                                                          EIGHT(float, d), unsigned stride) {
  const float sums[]{EIGHT(, d)};
  float* row = stand_in::fragment_row<float>(address, stand_in::lane() / 2, stride * 4);
  __builtin_memcpy(row + stand_in::lane() % 2 * 8, sums, sizeof sums);
}

#undef EIGHT
#undef BUILTIN
