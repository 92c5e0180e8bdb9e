#pragma once

// Include this before Highway. The image kernels wait on memory, so wider vectors would only add build time.

#if defined(__aarch64__)
// Highway's run-time check for NEON also asks for AES, which a Raspberry Pi 4 lacks.
#define HWY_COMPILE_ONLY_STATIC
#endif

#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
