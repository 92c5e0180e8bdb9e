// What scripts/test-arm links in place of the code that needs libraries.
#include "backends/cpu/backend.h"
#include "core/base/file.h"
#include "tests/backends/configurations.h"
#include "tests/backends/support/instruction_sets.h"

namespace sinew {

/// The compiler only wants a key that differs when the bytes do.
std::string sha256(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::vector<cpu::InstructionSet> test::emulated_instruction_sets() { return {}; }

const std::vector<test::Configuration>& test::configurations() {
  static const std::vector<Configuration> list = [] {
    const cpu::InstructionSet fastest = cpu::supported_instruction_sets().front();
    std::vector<Configuration> all{cpu_configuration(fastest, 3, Precision::Fp32)};
    if (fastest.fp16) all.push_back(cpu_configuration(fastest, 1, Precision::Fp16));
    return all;
  }();
  return list;
}

}  // namespace sinew
