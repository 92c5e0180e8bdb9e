#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "backends/gpu/frames/memory_choice.h"
#include "backends/registry.h"
#include "tools/commands.h"
#include "tools/terminal/report.h"

namespace sinew::tools {
namespace {

constexpr Size kTensor{256, 256};
constexpr std::array<Size, 3> kFrames{{{640, 480}, {1920, 1080}, {3840, 2160}}};

gpu::FrameJob job_for(ColorModel model, Size size) {
  const auto pixels = static_cast<size_t>(size.width) * size.height;
  gpu::FrameJob job{.image = {.format = {.model = model}, .size = size}, .bytes = pixels, .tensor = kTensor};
  job.image.planes[0].stride = size.width;
  if (model == ColorModel::Yuv) {
    job.image.format.components = {{{}, {1, 0, 2, 1, 1}, {1, 1, 2, 1, 1}}};
    job.image.planes[1] = {.offset = pixels, .stride = size.width};
    job.bytes += pixels / 2;
  }
  return job;
}

std::string first_real_gpu() {
  const std::vector<BackendStatus> statuses = list_backends();
  // CUDA is listed last, and is the one that tells all four kinds apart.
  for (auto status = statuses.rbegin(); status != statuses.rend(); ++status) {
    const bool is_real = std::ranges::count(status->devices, false, &DeviceInfo::is_software) > 0;
    if (is_real && status->backend != "cpu") return status->backend;
  }
  fail("--memory compares a GPU's kinds of memory, and there is no GPU; `sinew devices` says why");
}

Json measure(const std::shared_ptr<gpu::Backend>& backend, ColorModel model, Size size, int runs) {
  const auto times = gpu::time_frame_memory(backend, job_for(model, size), runs);
  Json row{{"format", model == ColorModel::Yuv ? "NV12" : "Bayer"},
           {"width", size.width},
           {"height", size.height}};
  for (size_t index = 0; index < times.size(); ++index) {
    const auto& [memory, name] = gpu::kFrameMemoryKinds[index];
    row["ms"][name] = times[index];
    if (memory == gpu::first_guess(*backend->device(), model)) row["first_guess"] = name;
  }
  row["fastest"] = gpu::kFrameMemoryKinds[std::ranges::min_element(times) - times.begin()].name;
  return row;
}

void print_table(const Json& rows, const DeviceInfo& device) {
  std::cout << to_text(device) << "\nMilliseconds from writing a frame to a complete " << kTensor.width << "x"
            << kTensor.height << " tensor\n\n"
            << std::setw(16) << "";
  for (const gpu::FrameMemoryKind& kind : gpu::kFrameMemoryKinds) std::cout << std::setw(9) << kind.name;
  std::cout << "  fastest  first guess\n";
  for (const Json& row : rows) {
    std::cout << std::left << std::setw(6) << row["format"].get<std::string>() << std::setw(10)
              << concat(row["width"], "x", row["height"]) << std::right;
    for (const double ms : row["ms"]) std::cout << std::setw(9) << with_decimals(ms, 3);
    std::cout << "  " << std::left << std::setw(9) << row["fastest"].get<std::string>()
              << row["first_guess"].get<std::string>() << '\n';
  }
}

}  // namespace

int bench_memory_command(CommandLine& line) {
  std::string name = "auto";
  int runs = 20;
  bool json = false;
  line.option("backend", "NAME", name, "auto, vulkan, opencl or cuda");
  line.option("runs", "N", runs, "Take the least time of this many (20)", 1);
  line.flag("json", json, "Print JSON");
  line.parse(0, 0);

  const auto backend = gpu::as_gpu(open_backend({.name = name == "auto" ? first_real_gpu() : name}));
  if (!backend) fail("--memory compares a GPU's kinds of memory, so it needs a GPU back end, not ", name);
  Json report = to_json(backend->info());
  for (const ColorModel model : {ColorModel::Yuv, ColorModel::Bayer}) {
    for (const Size size : kFrames) report["frames"].push_back(measure(backend, model, size, runs));
  }
  if (json) {
    print_json(report);
  } else {
    print_table(report["frames"], backend->info());
  }
  return 0;
}

}  // namespace sinew::tools
