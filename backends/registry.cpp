#include "backends/registry.h"

#include "backends/cpu/backend.h"

namespace sinew {

std::vector<BackendStatus> list_backends() { return {{"cpu", {cpu::open_backend({.threads = 1})->info()}}}; }

std::shared_ptr<Backend> open_backend(const BackendOptions& options) {
  if (options.name == "auto" || options.name == "cpu") return cpu::open_backend(options);
  if (options.name == "vulkan" || options.name == "opencl" || options.name == "cuda") {
    fail("the ", options.name, " back end is not part of this build. Use backend cpu or auto");
  }
  fail("there is no back end named '", options.name, "'. Choose from auto, cpu, vulkan, opencl and cuda");
}

std::shared_ptr<Backend> choose_backend(const BackendOptions& options, const Graph&, const PlanRequest&) {
  return open_backend(options);
}

}  // namespace sinew
