// The program behind scripts/fuzz. SINEW_FUZZ_TARGET names the target, and its seeds are written to the
// folder SINEW_FUZZ_SEEDS before libFuzzer reads it.

#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "core/base/error.h"
#include "core/base/file.h"
#include "tests/fuzz/target.h"

namespace {

using sinew::fuzz::Target;

const Target& chosen_target() {
  const char* name = std::getenv("SINEW_FUZZ_TARGET");
  std::vector<std::string> names;
  for (const Target& target : sinew::fuzz::targets()) {
    if (name && std::string_view(name) == target.name) return target;
    names.emplace_back(target.name);
  }
  std::cerr << "The fuzz targets are: " << sinew::join(names) << '\n';
  std::exit(1);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  const Target& target = chosen_target();
  if (const char* folder = std::getenv("SINEW_FUZZ_SEEDS")) {
    int number = 0;
    for (const std::string& seed : target.seeds())
      sinew::write_file_atomically(sinew::concat(folder, "/seed-", number++), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Target& target = chosen_target();
  sinew::fuzz::accepts(target, {reinterpret_cast<const char*>(data), size});
  return 0;
}
