// What scripts/test-arm links in place of the code that needs libraries.
#include "backends/cpu/backend.h"
#include "core/base/file.h"
#include "tests/backends/configurations.h"

namespace sinew {

/// The compiler only wants a key that differs when the bytes do.
std::string sha256(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

const std::vector<test::Configuration>& test::configurations() {
  static const std::vector<Configuration> list{
      {"fp32", [] { return cpu::open_backend({.threads = 3, .precision = Precision::Fp32}); }},
      {"auto", [] { return cpu::open_backend({.threads = 1}); }}};
  return list;
}

}  // namespace sinew
