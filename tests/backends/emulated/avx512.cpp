// The AVX-512 kernels under other names, compiled against the stand-in for Highway in this folder.

// NOLINTBEGIN(bugprone-suspicious-include, readability-identifier-naming)
#define kAvx512 kEmulated
#define kAvx512Int16 kEmulatedInt16
#define kAvx512VnniInt16 kEmulatedVnniInt16
#define kAvx512VnniInt8 kEmulatedVnniInt8
#include "backends/cpu/simd/avx512.cpp"
#include "backends/cpu/simd/avx512_vnni.cpp"
// NOLINTEND(bugprone-suspicious-include, readability-identifier-naming)

#include "tests/backends/support/instruction_sets.h"

namespace sinew::test {

std::vector<cpu::InstructionSet> emulated_instruction_sets() {
  return {{"emulated-avx512-vnni", &cpu::kEmulated, &cpu::kEmulatedVnniInt16, &cpu::kEmulatedVnniInt8},
          {"emulated-avx512", &cpu::kEmulated, &cpu::kEmulatedInt16}};
}

}  // namespace sinew::test
