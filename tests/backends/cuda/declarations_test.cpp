// Holds backends/cuda/api.h against NVIDIA's headers. Most of it is checked as it compiles.

#include <gtest/gtest.h>

#include "backends/cuda/api.h"

// This declares each version of a function under its own symbol.
#define __CUDA_API_VERSION_INTERNAL
#define EGL_NO_X11
#include <cuda.h>
#include <cudaEGL.h>
#include <nvrtc.h>

namespace sinew::cuda {
namespace {

#define SAME_CONSTANT(name, value, nvidia_name) static_assert(name == nvidia_name);
SINEW_CUDA_CONSTANTS(SAME_CONSTANT)
static_assert(CU_TR_FILTER_MODE_POINT == 0 && CU_GRAPHICS_REGISTER_FLAGS_NONE == 0 && NVRTC_SUCCESS == 0);

/// Enumerations are ints to us, and a `void*` stands for any pointer that we never follow.
template <typename Ours, typename Theirs>
constexpr bool is_passed_alike() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using Our = std::remove_cv_t<std::remove_pointer_t<Ours>>;
    using Their = std::remove_cv_t<std::remove_pointer_t<Theirs>>;
    return std::is_void_v<Our> || is_passed_alike<Our, Their>();
  } else if constexpr (std::is_enum_v<Theirs>) {
    return std::is_same_v<Ours, int> && sizeof(Theirs) == sizeof(int);
  } else {
    using Pair = std::pair<Ours*, Theirs*>;
    return std::is_same_v<Ours, Theirs> || std::is_same_v<Pair, std::pair<Copy2d*, CUDA_MEMCPY2D*>> ||
           std::is_same_v<Pair, std::pair<TextureSource*, CUDA_RESOURCE_DESC*>> ||
           std::is_same_v<Pair, std::pair<TextureSampling*, CUDA_TEXTURE_DESC*>> ||
           std::is_same_v<Pair, std::pair<EglFrame*, CUeglFrame*>>;
  }
}

template <typename Ours, typename Theirs>
constexpr bool kIsCalledAlike = false;
template <typename TheirResult, typename... Ours, typename... Theirs>
constexpr bool kIsCalledAlike<Result (*)(Ours...), TheirResult (*)(Theirs...)> =
    is_passed_alike<Result, TheirResult>() && (is_passed_alike<Ours, Theirs>() && ...);

#define SAME_FUNCTION(name, ...) \
  static_assert(kIsCalledAlike<Result (*)(__VA_ARGS__), decltype(&::name)>, #name);
SINEW_CUDA_FUNCTIONS(SAME_FUNCTION)
SINEW_CUDA_OPTIONAL_FUNCTIONS(SAME_FUNCTION)
SINEW_NVRTC_FUNCTIONS(SAME_FUNCTION)
SINEW_NVRTC_OPTIONAL_FUNCTIONS(SAME_FUNCTION)
static_assert(!kIsCalledAlike<Result (*)(Address*, unsigned), decltype(&::cuMemAlloc_v2)>);

#define EXPECT_FIELD(ours, theirs)                           \
  EXPECT_EQ(offsetof(Ours, ours), offsetof(Theirs, theirs)); \
  EXPECT_EQ(sizeof(Ours{}.ours), sizeof(Theirs{}.theirs))

TEST(CudaDeclarations, CopiesHaveNvidiasLayout) {
  using Ours = Copy2d;
  using Theirs = CUDA_MEMCPY2D;
  EXPECT_EQ(sizeof(Ours), sizeof(Theirs));
  EXPECT_FIELD(from.left, srcXInBytes);
  EXPECT_FIELD(from.top, srcY);
  EXPECT_FIELD(from.memory, srcMemoryType);
  EXPECT_FIELD(from.host, srcHost);
  EXPECT_FIELD(from.device, srcDevice);
  EXPECT_FIELD(from.array, srcArray);
  EXPECT_FIELD(from.stride, srcPitch);
  EXPECT_FIELD(to.left, dstXInBytes);
  EXPECT_FIELD(width, WidthInBytes);
  EXPECT_FIELD(height, Height);
}

TEST(CudaDeclarations, TextureSourcesHaveNvidiasLayout) {
  using Ours = TextureSource;
  using Theirs = CUDA_RESOURCE_DESC;
  EXPECT_EQ(sizeof(Ours), sizeof(Theirs));
  EXPECT_FIELD(type, resType);
  EXPECT_FIELD(array, res.array.hArray);
}

TEST(CudaDeclarations, SamplingHasNvidiasLayout) {
  using Ours = TextureSampling;
  using Theirs = CUDA_TEXTURE_DESC;
  EXPECT_EQ(sizeof(Ours), sizeof(Theirs));
  EXPECT_FIELD(address_modes, addressMode);
  EXPECT_FIELD(filter, filterMode);
  EXPECT_FIELD(flags, flags);
}

TEST(CudaDeclarations, EglFramesHaveNvidiasLayout) {
  using Ours = EglFrame;
  using Theirs = CUeglFrame;
  EXPECT_EQ(sizeof(Ours), sizeof(Theirs));
  EXPECT_FIELD(planes, frame);
  EXPECT_FIELD(pitch, pitch);
  EXPECT_FIELD(plane_count, planeCount);
  EXPECT_FIELD(type, frameType);
}

}  // namespace
}  // namespace sinew::cuda
