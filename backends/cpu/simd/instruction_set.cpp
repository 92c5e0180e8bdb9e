#include "backends/cpu/simd/instruction_set.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <hwy/targets.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace sinew::cpu {

#if defined(__x86_64__)

// A build for one machine has only some of them.
std::vector<InstructionSet> supported_instruction_sets() {
  const int64_t targets = hwy::SupportedTargets();
  std::vector<InstructionSet> sets;
#ifdef SINEW_WITH_AVX512_VNNI
  if ((targets & HWY_AVX3) && __builtin_cpu_supports("avx512vnni"))
    sets.push_back({"avx512-vnni", &kAvx512, &kAvx512VnniInt16, &kAvx512VnniInt8});
#endif
#ifdef SINEW_WITH_AVX512
  if (targets & HWY_AVX3) sets.push_back({"avx512", &kAvx512, &kAvx512Int16});
#endif
#ifdef SINEW_WITH_AVX_VNNI
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if ((targets & HWY_AVX2) && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & bit_AVXVNNI))
    sets.push_back({"avx-vnni", &kAvx2, &kAvxVnniInt16, &kAvxVnniInt8});
#endif
#ifdef SINEW_WITH_AVX2
  if (targets & HWY_AVX2) sets.push_back({"avx2", &kAvx2, &kAvx2Int16});
#endif
#ifdef SINEW_WITH_SSSE3
  if (targets & HWY_SSSE3) sets.push_back({"ssse3", &kSsse3, &kSsse3Int16});
#endif
  return sets;
}

#elif defined(__aarch64__)

std::vector<InstructionSet> supported_instruction_sets() {
  const unsigned long features = getauxval(AT_HWCAP);
  const MatrixKernels* dot = features & HWCAP_ASIMDDP ? &kNeonDot : nullptr;
  const MatrixKernels* fp16 = features & HWCAP_ASIMDHP ? &kNeonFp16 : nullptr;
  std::vector<InstructionSet> sets;
  if (getauxval(AT_HWCAP2) & HWCAP2_I8MM) sets.push_back({"armv8.6", &kPortable, nullptr, &kNeonI8mm, fp16});
  if (dot || fp16) sets.push_back({"armv8.2", &kPortable, nullptr, dot, fp16});
  sets.push_back({"neon", &kPortable});
  return sets;
}

#else

std::vector<InstructionSet> supported_instruction_sets() { return {{"portable", &kPortable}}; }

#endif

}  // namespace sinew::cpu
