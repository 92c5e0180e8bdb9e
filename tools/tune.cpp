#include <iostream>
#include <nlohmann/json.hpp>

#include "backends/gpu/backend.h"
#include "backends/registry.h"
#include "tools/commands.h"
#include "tools/model_options.h"
#include "tools/terminal/progress.h"
#include "tools/terminal/report.h"

namespace sinew::tools {
namespace {

/// The one that was named, or else each that has a real GPU.
std::vector<std::shared_ptr<gpu::Backend>> backends_to_tune(BackendOptions options) {
  if (!options.provider.empty()) options.name = "onnxruntime";
  if (options.name == "cpu" || options.name == "onnxruntime")
    fail("the ", options.name, " back end has nothing to tune");
  if (options.name != "auto") return {gpu::as_gpu(open_backend(options))};
  std::vector<std::shared_ptr<gpu::Backend>> backends;
  for (const BackendStatus& status : list_backends()) {
    options.name = status.backend;
    if (options.name != "cpu" && !std::ranges::all_of(status.devices, &DeviceInfo::is_software)) {
      backends.push_back(gpu::as_gpu(open_backend(options)));
    }
  }
  if (backends.empty())
    fail("there is no GPU to tune for. `sinew devices` says why, and --backend can name a software driver");
  return backends;
}

}  // namespace

int tune_command(CommandLine& line) {
  double seconds = 0;
  line.option("seconds", "S", seconds, "Stop after about this long. By default the search is full");
  const ModelOptions options(line, true);
  const auto model = options.load();
  // As the elements plan it, the network has the same convolutions.
  const Plan plan = compile(*model, options.request(*model, options.outputs(*model)));

  Json reports = Json::array();
  for (const auto& backend : backends_to_tune(options.backend_options())) {
    ProgressBar bar("Tuning " + backend->info().backend);
    backend->tune(
        plan, {.budget = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds)),
               .progress = [&](size_t done, size_t total) {
                 bar.show(static_cast<double>(done) / static_cast<double>(total),
                          concat(done, " of ", total));
               }});
    bar.clear();
    const uint64_t trials = backend->gpu_counters().trials;
    reports.emplace_back(to_json(backend->info()))["trials"] = trials;
    if (!options.json) {
      std::cout << to_text(backend->info()) << ": "
                << (trials > 0 ? concat("timed ", trials, " kernels") : "nothing is left to tune") << '\n';
    }
  }
  if (options.json) print_json({{"devices", reports}});
  return 0;
}

}  // namespace sinew::tools
