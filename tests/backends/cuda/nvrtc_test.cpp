// Compiles the kernels with NVIDIA's own NVRTC, which needs no GPU.

#include <glib.h>
#include <glob.h>

#include <set>

#include "backends/cuda/compiler.h"
#include "backends/cuda/device.h"
#include "backends/gpu/frames/frame_kernels.h"
#include "backends/gpu/shaders.h"
#include "tests/backends/support/guarded_run.h"
#include "tests/backends/support/operator_cases.h"
#include "tests/support/data.h"

namespace sinew::test {
namespace {

/// A device that runs nothing, and notes the kernels that it is asked for.
class Collector final : public gpu::Device {
 public:
  std::set<gpu::KernelSpec> kernels;

  const gpu::Traits& traits() const override { return traits_; }
  std::shared_ptr<gpu::Buffer> allocate(size_t bytes, gpu::Memory) override {
    return std::make_shared<Zeros>(bytes);
  }
  std::shared_ptr<gpu::Program> build(const gpu::KernelSpec& spec, const std::string&,
                                      std::span<const std::byte>) override {
    kernels.insert(spec);
    return std::make_shared<Idle>();
  }
  std::unique_ptr<gpu::CommandList> create_list(gpu::ListUse) override { return std::make_unique<Idle>(); }
  std::shared_ptr<gpu::Fence> create_fence() override { return std::make_shared<Idle>(); }
  void submit(const gpu::Submission&) override {}

 private:
  struct Zeros final : gpu::Buffer {
    explicit Zeros(size_t count) : bytes(count) {}
    size_t size() const override { return bytes.size(); }
    std::byte* map(gpu::Access) override { return bytes.data(); }
    void unmap() override {}
    std::vector<std::byte> bytes;
  };
  struct Idle final : gpu::Program, gpu::CommandList, gpu::Fence {
    std::vector<std::byte> binary() const override { return {}; }
    void record(std::span<const gpu::Command>) override {}
    void play_into(void*) override {}
    std::vector<gpu::CommandTimes> times() override { return {}; }
    bool is_done() override { return true; }
    void wait() override {}
  };

  gpu::Traits traits_{.backend = "cuda",
                      .name = "collector",
                      .prelude = "prelude.cu",
                      .prefers_shared_memory = true,
                      .limits = {.half_arithmetic = true}};
};

void run_operators(const std::shared_ptr<Collector>& device) {
  for (const Precision precision : {Precision::Fp16, Precision::Fp32}) {
    const auto backend = gpu::make_backend(device, {.precision = precision});
    for (const OperatorCase& operator_case : operator_cases()) {
      Example example = operator_case.example();
      GuardedRun(*backend, example.graph(), example.inputs()).run();
    }
  }
}

/// The tuner puts these in the place of conv.kernel, with its constants.
void add_other_convolutions(std::set<gpu::KernelSpec>& kernels) {
  for (gpu::KernelSpec spec : std::set(kernels)) {
    if (spec.file != "conv.kernel") continue;
    gpu::KernelSpec staged = spec;
    staged.file = "conv_shared.kernel";
    staged.constants.insert({{"ACROSS", "8"}, {"STAGE", "4"}});
    kernels.insert(staged);
    if (std::ranges::any_of(spec.constants, [](const auto& constant) { return constant.second == "FLOAT4"; }))
      continue;
    for (gpu::OwnConvolution own : cuda::tensor_core_convolutions()) {
      own.kernel.constants.insert(spec.constants.begin(), spec.constants.end());
      kernels.insert(own.kernel);
    }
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
    const auto device = std::make_shared<Collector>();
    run_operators(device);
    add_other_convolutions(device->kernels);
    device->kernels.insert({gpu::convert_kernel(false),
                            gpu::convert_kernel(true),
                            gpu::exposure_kernel(),
                            gpu::paint_kernel(),
                            gpu::block_means_kernel(),
                            {.file = "frame_show.kernel"}});
    return covering_variants(device->kernels);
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
  ASSERT_EQ(glob(SINEW_SHADERS "/{*.kernel,conv*.cu}", GLOB_BRACE, nullptr, &files), 0);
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
