#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "backends/cpu/backend.h"

namespace sinew::test {

/// One way of opening a back end. The operator table, random graphs and the golden test run on each.
struct Configuration {
  /// Letters, digits and underscores.
  std::string name;
  std::function<std::shared_ptr<Backend>()> open;
  /// False for one that differs too little from another to be worth the time of real models.
  bool runs_models = true;

  /// Opened at its first use, and then shared by all tests.
  Backend& backend() const {
    // Never closed, since GPU drivers do not expect to be called while the process exits.
    static auto& opened = *new std::map<std::string, std::shared_ptr<Backend>>;
    if (!opened[name]) opened[name] = open();
    return *opened[name];
  }
};

inline std::string test_name(std::string name) {
  for (char& c : name) c = std::isalnum(c) ? c : '_';
  return name;
}

inline Configuration cpu_configuration(const cpu::InstructionSet& set, int threads, Precision precision) {
  const std::string suffix = precision == Precision::Fp32 ? "" : concat("_", name_of(precision));
  const std::string name = test_name(concat("cpu_", set.name, suffix, "_x", threads));
  const BackendOptions options{.name = "cpu", .threads = threads, .precision = precision};
  // The golden test's tolerance is for fp32. tests/accuracy compares the keypoints of other precisions.
  return {name, [=] { return cpu::open_backend(options, set); }, precision == Precision::Fp32};
}

const std::vector<Configuration>& configurations();

inline std::vector<Configuration> running_models() {
  std::vector<Configuration> list = configurations();
  std::erase_if(list, [](const Configuration& configuration) { return !configuration.runs_models; });
  return list;
}

inline void PrintTo(const Configuration& configuration, std::ostream* out) { *out << configuration.name; }

}  // namespace sinew::test
