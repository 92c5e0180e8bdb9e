#include "backends/cpu/simd/instruction_set.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <hwy/targets.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace sinew::cpu {

#if defined(__x86_64__)

namespace {

bool has_avx_vnni() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & bit_AVXVNNI);
}

}  // namespace

std::vector<InstructionSet> supported_instruction_sets() {
  const int64_t targets = hwy::SupportedTargets();
  std::vector<InstructionSet> sets;
  if (targets & HWY_AVX3) {
    if (__builtin_cpu_supports("avx512vnni")) sets.push_back({"avx512-vnni", &kAvx512, &kAvx512Vnni});
    sets.push_back({"avx512", &kAvx512, &kAvx512Integer});
  }
  if (targets & HWY_AVX2) {
    if (has_avx_vnni()) sets.push_back({"avx-vnni", &kAvx2, &kAvxVnni});
    sets.push_back({"avx2", &kAvx2, &kAvx2Integer});
  }
  if (targets & HWY_SSSE3) sets.push_back({"ssse3", &kSsse3, &kSsse3Integer});
  return sets;
}

#elif defined(__aarch64__)

std::vector<InstructionSet> supported_instruction_sets() {
  const unsigned long features = getauxval(AT_HWCAP);
  const MatrixKernels* dot = features & HWCAP_ASIMDDP ? &kNeonDot : nullptr;
  const MatrixKernels* fp16 = features & HWCAP_ASIMDHP ? &kNeonFp16 : nullptr;
  std::vector<InstructionSet> sets;
  if (dot || fp16) sets.push_back({"armv8.2", &kPortable, dot, fp16});
  sets.push_back({"neon", &kPortable});
  return sets;
}

#else

std::vector<InstructionSet> supported_instruction_sets() { return {{"portable", &kPortable}}; }

#endif

}  // namespace sinew::cpu
