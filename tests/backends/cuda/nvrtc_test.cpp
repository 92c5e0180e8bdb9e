// Compiles the kernels with NVIDIA's own NVRTC, which needs no GPU.

#include <glib.h>
#include <glob.h>

#include <set>

#include "backends/cuda/compiler.h"
#include "backends/gpu/frames/frame_kernels.h"
#include "backends/gpu/shaders.h"
#include "bench/kernels/idle_device.h"
#include "tests/backends/support/guarded_run.h"
#include "tests/backends/support/operator_cases.h"
#include "tests/support/data.h"

namespace sinew::test {
namespace {

std::set<gpu::KernelSpec> kernels_of_operators(Precision precision, bool has_tensor_cores) {
  gpu::Traits traits{.backend = "cuda",
                     .name = "idle",
                     .prelude = "prelude.cu",
                     .vendor = gpu::Vendor::Nvidia,
                     .limits = {.shared_bytes = 48 << 10, .buffer_bindings = 16, .half_arithmetic = true}};
  if (has_tensor_cores) traits.matrices.emplace();
  const auto device = std::make_shared<bench::IdleDevice>(traits);
  const auto backend = gpu::make_backend(device, {.precision = precision});
  for (const OperatorCase& operator_case : operator_cases()) {
    Example example = operator_case.example();
    GuardedRun(*backend, example.graph(), example.inputs()).run();
  }
  return {device->dispatched.begin(), device->dispatched.end()};
}

/// The tuner puts it in the place of conv.kernel, with its constants.
void add_staged_convolutions(std::set<gpu::KernelSpec>& kernels) {
  for (gpu::KernelSpec spec : std::set(kernels)) {
    if (spec.file != "conv.kernel") continue;
    spec.file = "conv_shared.kernel";
    spec.constants.insert({{"ACROSS", "8"}, {"STAGE", "4"}});
    kernels.insert(spec);
  }
}

/// For each file, a few variants in which every constant is both defined and, if it can be, left out.
std::vector<gpu::KernelSpec> covering_variants(const std::set<gpu::KernelSpec>& kernels) {
  std::map<std::string, std::set<std::string>> names;
  for (const gpu::KernelSpec& spec : kernels) {
    for (const auto& [name, value] : spec.constants) names[spec.file].insert(name);
  }
  std::set<std::string> covered;
  const auto novelties = [&](const gpu::KernelSpec& spec) {
    std::set<std::string> found{spec.file};
    for (const std::string& name : names[spec.file])
      found.insert(concat(spec.file, name, spec.constants.contains(name)));
    std::erase_if(found, [&](const std::string& item) { return covered.contains(item); });
    return found;
  };
  std::vector<gpu::KernelSpec> chosen;
  for (;;) {
    const auto& best =
        *std::ranges::max_element(kernels, {}, [&](const auto& spec) { return novelties(spec).size(); });
    if (novelties(best).empty()) return chosen;
    covered.merge(novelties(best));
    chosen.push_back(best);
  }
}

const std::vector<gpu::KernelSpec>& variants() {
  static const std::vector<gpu::KernelSpec> list = [] {
    std::set<gpu::KernelSpec> kernels = kernels_of_operators(Precision::Fp16, true);
    kernels.merge(kernels_of_operators(Precision::Fp16, false));
    kernels.merge(kernels_of_operators(Precision::Fp32, false));
    add_staged_convolutions(kernels);
    kernels.insert({gpu::convert_kernel(false),
                    gpu::convert_kernel(true),
                    gpu::exposure_kernel(),
                    gpu::paint_kernel(),
                    gpu::block_means_kernel(),
                    {.file = "frame_show.kernel"}});
    return covering_variants(kernels);
  }();
  return list;
}

const cuda::Compiler& nvidias_compiler() {
  g_setenv("CUDA_PATH", SINEW_CUDA_TOOLKIT, false);
  static const cuda::Compiler compiler(20000);
  return compiler;
}

std::string_view as_text(const std::vector<std::byte>& code) {
  return {reinterpret_cast<const char*>(code.data()), code.size()};
}

std::vector<std::byte> compile_for(int architecture, const gpu::KernelSpec& spec) {
  return nvidias_compiler().compile(spec.file, gpu::program_text(spec, "prelude.cu"), architecture);
}

TEST(Nvrtc, NoKernelIsLeftOut) {
  glob_t files{};
  ASSERT_EQ(glob(SINEW_SHADERS "/*.kernel", 0, nullptr, &files), 0);
  for (const std::string path : std::span(files.gl_pathv, files.gl_pathc)) {
    EXPECT_GT(std::ranges::count(variants(), path.substr(path.rfind('/') + 1), &gpu::KernelSpec::file), 0)
        << "nothing in this test asks for " << path;
  }
  globfree(&files);
}

class NvrtcFor : public testing::TestWithParam<int> {};

TEST_P(NvrtcFor, EveryKernelBecomesMachineCode) {
  for (const gpu::KernelSpec& spec : variants()) {
    EXPECT_TRUE(as_text(compile_for(GetParam(), spec)).starts_with("\177ELF")) << spec.file;
  }
  RecordProperty("variants", static_cast<int>(variants().size()));
}

INSTANTIATE_TEST_SUITE_P(, NvrtcFor, testing::Values(75, 87, 90),
                         [](const auto& test) { return concat("sm_", test.param); });

TEST(Nvrtc, GivesPtxForAGpuNewerThanItselfAndRefusesOneTooOld) {
  EXPECT_THAT(as_text(compile_for(999, variants().back())), testing::HasSubstr(".entry sinew_kernel"));
  EXPECT_ERROR(compile_for(20, variants().back()), "no longer compiles for sm_20");
}

}  // namespace
}  // namespace sinew::test
