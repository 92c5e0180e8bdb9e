#pragma once

#include <sinew/engine.h>

#include <forward_list>

#include "backends/gpu/backend.h"
#include "core/runtime/runner.h"
#include "core/stream/session_pool.h"
#include "engine/boundary.h"

namespace sinew::engine {

/// A back end, and the models that are open on it.
class Device final : public SessionPool {
 public:
  Device(const std::string& backend, const SinewDeviceOptions* options,
         std::shared_ptr<SharedDevice> shared = nullptr);

  const std::shared_ptr<Backend>& backend() const { return backend_; }
  const DeviceInfo& info() const { return infos_.front(); }
  /// Runs the program a few times, if this device cuts inferences into slices.
  void time_slices(Runner& runner) const;

  /// The application's own device of that API, as the API's own type. Throws for any other.
  template <typename ApiDevice>
  ApiDevice& shared_as(std::string_view api) const {
    require_shared(api);
    return static_cast<ApiDevice&>(*gpu::as_gpu(backend_)->device());
  }
  void require_shared(std::string_view api) const;

  /// Makes inference wait for what the application has queued, where they do not share a queue.
  std::function<void()> follow_application = [] {};

 private:
  std::shared_ptr<Backend> open_device(const BackendOptions& options, const Graph& model,
                                       const PlanRequest& request) override;
  void warm_up(const StagePlan& plan, const PlanConfig& config) override;

  BackendOptions options_;
  std::shared_ptr<Backend> backend_;
  /// The newest first. The application may still hold the names from before `auto` had chosen.
  std::forward_list<DeviceInfo> infos_;
};

}  // namespace sinew::engine

struct SinewDevice {
  std::shared_ptr<sinew::engine::Device> shared;
};
