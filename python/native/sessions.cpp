#include "python/native/sessions.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <string>

#include "backends/modules.h"
#include "backends/registry.h"
#include "backends/sessions.h"
#include "python/native/values.h"

namespace sinew::python {
namespace {

bool starts_gpu_driver(const BackendOptions& options) {
  if (!options.provider.empty()) return true;
  return options.name == "auto" ? may_have_gpu() : std::ranges::count(kGpuBackends, options.name) > 0;
}

/// False in a child of a process that had started a driver, which does not survive a fork.
bool claim_gpu_drivers() {
  static std::atomic<pid_t> owner = 0;
  pid_t earlier = 0;
  return owner.compare_exchange_strong(earlier, getpid()) || earlier == getpid();
}

class Sessions final : public SessionPool {
 public:
  const pid_t owner = getpid();

 private:
  std::shared_ptr<Backend> open_device(const BackendOptions& options, const Graph& model,
                                       const PlanRequest& request) override {
    if (!starts_gpu_driver(options) || claim_gpu_drivers()) return choose_backend(options, model, request);
    if (options.name == "auto" && options.provider.empty()) return open_backend(options);
    fail(ErrorKind::Device,
         "this process was forked from one that had used a GPU, and GPU drivers do not survive ",
         "a fork. Use multiprocessing.get_context('spawn'), or backend='cpu'");
  }

  void warm_up(const StagePlan& plan, const PlanConfig& config) override {
    shared_sessions().warm_up(plan, config);
  }
};

Precision precision_named(const std::string& name) {
  for (const Precision precision : {Precision::Auto, Precision::Fp32, Precision::Fp16, Precision::Int8}) {
    if (name == name_of(precision)) return precision;
  }
  fail(ErrorKind::Settings, "precision is '", name, "'. Choose from auto, fp32, fp16, int8");
}

}  // namespace

SessionPool& sessions() {
  // It is never freed, since inherited objects still point to it.
  static Sessions* pool = nullptr;
  if (!pool || pool->owner != getpid()) pool = new Sessions;
  return *pool;
}

ModelSettings to_model_settings(nb::handle runtime) {
  return {.name = to_string(runtime.attr("model")),
          .backend = to_string(runtime.attr("backend")),
          .threads = nb::cast<int>(runtime.attr("threads")),
          .precision = precision_named(to_string(runtime.attr("precision"))),
          .provider = to_string(runtime.attr("provider"))};
}

}  // namespace sinew::python
