#pragma once

#include <sinew/engine.h>

#include "backends/gpu/backend.h"
#include "core/runtime/session.h"
#include "engine/boundary.h"

namespace sinew::engine {

/// A back end, and the models that are open on it.
class Device {
 public:
  Device(const std::string& backend, const SinewDeviceOptions* options,
         std::shared_ptr<SharedDevice> shared = nullptr);

  const std::shared_ptr<Backend>& backend() const { return backend_; }
  const DeviceInfo& info() const { return info_; }
  bool is_sliced() const { return is_sliced_; }
  /// Users of one file share its weights and its thread, and on a GPU their batches.
  std::shared_ptr<Session> session_for(const std::string& path);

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
  std::shared_ptr<Backend> backend_;
  DeviceInfo info_;
  std::string shared_api_;
  bool is_sliced_;
  std::map<std::string, std::weak_ptr<Session>> sessions_;
};

}  // namespace sinew::engine

struct SinewDevice {
  std::shared_ptr<sinew::engine::Device> shared;
};
