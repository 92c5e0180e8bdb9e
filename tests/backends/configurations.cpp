#include "tests/backends/configurations.h"

#include <algorithm>
#include <map>

#include "backends/cpu/backend.h"

namespace sinew::test {
namespace {

/// Every instruction set that this processor has, since each has its own vector width and tiles.
void add_cpu(std::vector<Configuration>& list) {
  const auto add = [&](const cpu::InstructionSet& set, int threads, Precision precision) {
    std::string name = concat("cpu_", set.name, precision == Precision::Fp16 ? "_fp16" : "", "_x", threads);
    std::replace_if(
        name.begin(), name.end(), [](char c) { return !std::isalnum(c); }, '_');
    const BackendOptions options{.name = "cpu", .threads = threads, .precision = precision};
    list.push_back({name, [=] { return cpu::open_backend(options, set); }});
  };
  const std::vector<cpu::InstructionSet> sets = cpu::supported_instruction_sets();
  add(sets.front(), 1, Precision::Fp32);
  for (const cpu::InstructionSet& set : sets) {
    add(set, 3, Precision::Fp32);
    if (set.fp16) add(set, 2, Precision::Fp16);
  }
}

}  // namespace

const std::vector<Configuration>& configurations() {
  static const std::vector<Configuration> list = [] {
    std::vector<Configuration> all;
    add_cpu(all);
    return all;
  }();
  return list;
}

Backend& Configuration::backend() const {
  static std::map<std::string, std::shared_ptr<Backend>> opened;
  if (!opened[name]) opened[name] = open();
  return *opened[name];
}

}  // namespace sinew::test
