#include "tests/backends/configurations.h"

#include "backends/registry.h"
#include "tests/backends/gpu/devices.h"
#include "tests/backends/support/instruction_sets.h"

#ifdef SINEW_HAVE_VULKAN
#include "tests/backends/gpu/vulkan_host.h"
#endif

namespace sinew::test {
namespace {

/// Every instruction set that this processor has, since each has its own vector width and tiles.
void add_cpu(std::vector<Configuration>& list) {
  const auto add = [&](const cpu::InstructionSet& set, int threads, Precision precision) {
    list.push_back(cpu_configuration(set, threads, precision));
  };
  const std::vector<cpu::InstructionSet> sets = cpu::supported_instruction_sets();
  add(sets.front(), 1, Precision::Fp32);
  for (const cpu::InstructionSet& set : sets) {
    add(set, 3, Precision::Fp32);
    if (set.fp16) add(set, 2, Precision::Fp16);
  }
  for (const cpu::InstructionSet& set : emulated_instruction_sets()) {
    add(set, 2, Precision::Fp32);
    list.back().runs_models = false;
  }
}

void add_gpus(std::vector<Configuration>& list) {
  for (const std::string& backend : gpu_backends()) {
    const auto opener = [backend](Precision precision, const std::optional<gpu::Limits>& limits = {}) {
      return [=] { return gpu::make_backend(gpu_device(backend), {.precision = precision}, limits); };
    };
    list.push_back({backend, opener(Precision::Fp32)});
    list.push_back({backend + "_minimum_limits", opener(Precision::Fp32, gpu::Limits{}), false});
    // PoCL compiles too slowly for a second set of kernels, so opencl/ runs a sample of the cases in fp16.
    if (backend == "opencl") continue;
    // Real models run in fp16 in gpu/models_test.cpp, which compares their keypoints.
    list.push_back({backend + "_fp16", opener(Precision::Fp16), false});
  }
#ifdef SINEW_HAVE_VULKAN
  const auto featureless = [] {
    return open_backend(
        {.name = "vulkan", .precision = Precision::Fp16, .shared_device = featureless_vulkan_device()});
  };
  list.push_back({"vulkan_featureless_fp16", featureless, false});
#endif
}

}  // namespace

const std::vector<Configuration>& configurations() {
  static const std::vector<Configuration> list = [] {
    std::vector<Configuration> all;
    add_cpu(all);
    add_gpus(all);
    return all;
  }();
  return list;
}

}  // namespace sinew::test
