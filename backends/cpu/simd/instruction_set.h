#pragma once

#include <string_view>
#include <vector>

#include "backends/cpu/simd/kernels.h"

namespace sinew::cpu {

struct InstructionSet {
  std::string_view name;
  const Kernels* kernels = nullptr;
  /// Each is null where the processor has nothing faster than floats.
  const MatrixKernels* int16 = nullptr;
  const MatrixKernels* int8 = nullptr;
  const MatrixKernels* fp16 = nullptr;
};

/// Those that this processor runs, the fastest first.
std::vector<InstructionSet> supported_instruction_sets();

// Each is defined by the file of its name, which is built only for its own architecture.
extern const Kernels kSsse3, kAvx2, kAvx512, kPortable;
extern const MatrixKernels kSsse3Int16, kAvx2Int16, kAvx512Int16;
extern const MatrixKernels kAvxVnniInt16, kAvxVnniInt8, kAvx512VnniInt16, kAvx512VnniInt8;
extern const MatrixKernels kNeonDot, kNeonI8mm, kNeonFp16;

}  // namespace sinew::cpu
