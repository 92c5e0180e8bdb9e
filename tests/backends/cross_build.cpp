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
  static const std::vector<Configuration> list = [] {
    const auto with = [](BackendOptions options) { return [=] { return cpu::open_backend(options); }; };
    std::vector<Configuration> all{{"fp32", with({.threads = 3})}};
    if (cpu::supported_instruction_sets().front().fp16) {
      all.push_back({"fp16", with({.threads = 1, .precision = Precision::Fp16})});
    }
    return all;
  }();
  return list;
}

}  // namespace sinew
