// For `bench/run kernels`: the kernels that a model's default plan would run on a GPU that is not there.
//
//   default-kernels FOLDER MODEL KEY=NUMBER...
//
// The keys describe the GPU. For each dispatch it prints: the name of the kernel's binary in FOLDER, a letter
// for each binding, the multiply-adds and what a profile calls the kernel. With sample=1, it compiles only
// the first kernel that a profile calls so, and prints - for the binaries of the others. The MODEL `frames`
// stands for the frame kernels.

#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <set>

#include "backends/cuda/compiler.h"
#include "backends/gpu/backend.h"
#include "backends/gpu/disk_cache.h"
#include "backends/gpu/frames/frame_kernels.h"
#include "backends/gpu/shaders.h"
#include "backends/vulkan/glsl.h"
#include "bench/kernels/idle_device.h"
#include "core/describe/description.h"
#include "core/model/load.h"
#include "core/stream/image_binding.h"

namespace sinew::bench {
namespace {

using Settings = std::map<std::string, int>;

struct Call {
  gpu::KernelSpec kernel;
  StepTime step;
};

gpu::Traits traits_of(Settings settings) {
  const bool is_cuda = settings["sm"] != 0;
  gpu::Traits traits{.backend = is_cuda ? "cuda" : "vulkan",
                     .name = "absent",
                     .prelude = is_cuda ? "prelude.cu" : "prelude.glsl",
                     .vendor = gpu::vendor_with_id(settings["vendor"]),
                     .compute_units = settings["units"],
                     .limits = {.group_size = settings["group_size"],
                                .group_count = UINT32_MAX,
                                .shared_bytes = static_cast<size_t>(settings["shared_bytes"]),
                                .buffer_bindings = settings["bindings"],
                                .texels = static_cast<size_t>(settings["texels"]),
                                .half_arithmetic = settings["halves"] != 0}};
  if (settings["matrices"] != 0) traits.matrices.emplace();
  return traits;
}

/// As the elements plan it for a square frame.
Plan default_plan(const Graph& model) {
  const auto description = describe(model);
  PlanRequest request{description->default_outputs};
  for (const ImageInput& image : description->image_inputs)
    request.inputs.push_back(converted_binding(image, image.size_for({0, 0, 1, 1}, {})));
  return compile(model, request);
}

std::vector<Tensor> zeros_for(const Graph& graph, const std::vector<ValueId>& values) {
  std::vector<Tensor> tensors;
  for (const ValueId value : values) tensors.emplace_back(graph.values[value].type);
  return tensors;
}

std::vector<Call> calls_of(const std::string& path, const gpu::Traits& traits) {
  if (path == "frames") {
    return {{gpu::convert_kernel(false), {.kernel = "frame_convert"}},
            {gpu::exposure_kernel(), {.kernel = "frame_exposure"}},
            {gpu::paint_kernel(), {.kernel = "frame_paint"}}};
  }
  const auto plan = std::make_shared<const Plan>(default_plan(*load_model(path)));
  const auto device = std::make_shared<IdleDevice>(traits);
  const auto executable = gpu::make_backend(device, {})->prepare(plan);
  device->dispatched.clear();
  const std::vector<StepTime> steps = executable->profile(zeros_for(plan->graph, plan->graph.inputs),
                                                          zeros_for(plan->graph, plan->graph.outputs));
  std::vector<Call> calls;
  for (const gpu::KernelSpec& kernel : device->dispatched) calls.push_back({kernel, steps.at(calls.size())});
  return calls;
}

void compile_into(const std::filesystem::path& file, const gpu::KernelSpec& kernel, const std::string& text,
                  const gpu::Traits& traits, int sm) {
  const auto save = [&](std::span<const std::byte> bytes) {
    std::ofstream(file, std::ios::binary)
        .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  };
  if (sm == 0)
    return save(std::as_bytes(std::span<const uint32_t>(vulkan::compile_kernel(traits, kernel, text))));
  constexpr int kAnyDriver = 20000;
  static const cuda::Compiler compiler(kAnyDriver);
  save(compiler.compile(kernel.file, text, sm));
}

void list_kernels(const std::filesystem::path& folder, const std::string& model, Settings settings) {
  const gpu::Traits traits = traits_of(settings);
  std::set<std::string> sampled;
  for (const auto& [kernel, step] : calls_of(model, traits)) {
    std::string name = "-";
    if (sampled.insert(step.kernel).second || settings["sample"] == 0) {
      const std::string text = gpu::program_text(kernel, traits.prelude);
      name = gpu::digest(text);
      if (!std::filesystem::exists(folder / name))
        compile_into(folder / name, kernel, text, traits, settings["sm"]);
    }
    std::cout << name << ' ';
    for (const gpu::Slot slot : kernel.slots) std::cout << (slot == gpu::Slot::Buffer ? 'b' : 't');
    std::cout << ' ' << step.multiply_adds << ' ' << step.kernel << '\n';
  }
}

}  // namespace
}  // namespace sinew::bench

int main(int argc, char** argv) try {
  if (argc < 3) sinew::fail("usage: default-kernels FOLDER MODEL KEY=NUMBER...");
  sinew::bench::Settings settings;
  for (const std::string pair : std::span(argv + 3, argv + argc))
    settings[pair.substr(0, pair.find('='))] = std::stoi(pair.substr(pair.find('=') + 1));
  sinew::bench::list_kernels(argv[1], argv[2], settings);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
