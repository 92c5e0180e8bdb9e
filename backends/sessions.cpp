#include "backends/sessions.h"

#include "backends/gpu/frames/frame_kernels.h"
#include "backends/registry.h"
#include "core/stream/stage_plan.h"

namespace sinew {
namespace {

class SharedSessions final : public SessionPool {
  std::shared_ptr<Backend> open_device(const BackendOptions& options, const Graph& model,
                                       const PlanRequest& request) override {
    return choose_backend(options, model, request);
  }

  void warm_up(const StagePlan& plan, const PlanConfig& config) override {
    const std::shared_ptr<gpu::Backend> backend = gpu::as_gpu(plan.session->backend());
    if (!backend) return;
    const StreamFormat& stream = config.stream.value();
    const Time frame = stream.frame_duration.value_or(kUsualFrameDuration);
    backend->set_slice_budget(
        config.slice_budget.value_or(std::chrono::duration_cast<std::chrono::microseconds>(frame / 2)));
    if (!stream.is_live) return;
    backend->program(gpu::convert_kernel(stream.has_textures));
    if (plan.gives_poses) {
      backend->program(gpu::exposure_kernel());
      backend->program(gpu::paint_kernel());
    }
    // Another runtime has its own kernels.
    if (backend == plan.session->backend())
      backend->tune_in_background(std::make_shared<Plan>(plan.program->plan()));
  }
};

}  // namespace

SessionPool& shared_sessions() {
  static SharedSessions sessions;
  return sessions;
}

}  // namespace sinew
