#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sinew::fuzz {

/// Code that must survive any bytes. libFuzzer drives it (scripts/fuzz), and so does a test.
struct Target {
  const char* name;
  /// May throw an Error, which is a clean refusal if its message is printable. Anything else is a fault.
  void (*run)(std::string_view input);
  /// Small inputs that `run` accepts, from which mutation starts.
  std::vector<std::string> (*seeds)();
};

const std::vector<Target>& targets();

/// Whether the target ran to its end, and did not refuse the input.
bool accepts(const Target& target, std::string_view input);

}  // namespace sinew::fuzz
