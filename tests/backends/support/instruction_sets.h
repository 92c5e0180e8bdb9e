#pragma once

#include <ostream>
#include <vector>

#include "backends/cpu/simd/instruction_set.h"

namespace sinew::cpu {

inline void PrintTo(const InstructionSet& set, std::ostream* out) { *out << set.name; }

}  // namespace sinew::cpu

namespace sinew::test {

/// Kernels for another processor, which run slowly on any.
std::vector<cpu::InstructionSet> emulated_instruction_sets();

/// The processor's own, then the emulated ones.
inline std::vector<cpu::InstructionSet> all_instruction_sets() {
  std::vector<cpu::InstructionSet> sets = cpu::supported_instruction_sets();
  for (const cpu::InstructionSet& set : emulated_instruction_sets()) sets.push_back(set);
  return sets;
}

}  // namespace sinew::test
