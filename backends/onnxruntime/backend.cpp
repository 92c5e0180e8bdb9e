#include "backends/gpu/backend.h"

#include <memory>
#include <utility>
#include <vector>

#include "backends/modules.h"
#include "backends/onnxruntime/executable.h"
#include "backends/onnxruntime_module.h"
#include "core/export/export.h"
#include "core/runtime/delegate.h"

namespace sinew::onnxruntime {
namespace {

DeviceInfo describe(const std::string& provider, Precision precision) {
  return {"onnxruntime", concat(provider, " (ONNX Runtime ", library().version, ")"), precision};
}

/// Sinew's own back end on the frames' device. Null unless the provider can take tensors from there.
std::shared_ptr<gpu::Backend> backend_of_frames(const Provider& provider, const BackendOptions& options) {
  if (!provider.uses_cuda() || !std::dynamic_pointer_cast<cuda::SharedDevice>(options.shared_device))
    return nullptr;
  return gpu::make_backend(load_driver("cuda").adopt(options.shared_device), {});
}

/// It has no batches: each size would be another engine, built while the streams wait.
class RuntimeBackend final : public Backend, public Delegate, public gpu::Guest {
 public:
  explicit RuntimeBackend(const BackendOptions& options)
      : provider_(Provider::chosen_by(options)), frames_(backend_of_frames(provider_, options)) {}

  DeviceInfo info() const override { return describe(provider_.name, provider_.precision); }

  /// Compilers want fixed shapes, and the rest is little work.
  Plan compile(const Graph& model, const PlanRequest& request) const override {
    return compile_to_onnx(model, request, TailPlace::LeftToTheHost);
  }

  std::unique_ptr<Executable> prepare(std::shared_ptr<const Plan> plan) override {
    return make_executable(*plan, provider_,
                           frames_ ? std::static_pointer_cast<cuda::Device>(frames_->device()) : nullptr);
  }

  std::shared_ptr<Storage> allocate(size_t bytes) override {
    return frames_ ? frames_->allocate(bytes) : allocate_host(bytes);
  }
  BackendCounters counters() const override { return frames_ ? frames_->counters() : BackendCounters{}; }
  std::shared_ptr<gpu::Backend> host() const override { return frames_; }

 private:
  const Provider provider_;
  const std::shared_ptr<gpu::Backend> frames_;
};

std::vector<DeviceInfo> providers() {
  std::vector<DeviceInfo> infos;
  for (const std::string& name : library().providers) {
    // This one calls a web service, and runs nothing.
    if (short_name(name) != "azure") infos.push_back(describe(short_name(name), Precision::Auto));
  }
  return infos;
}

std::shared_ptr<Backend> open(const BackendOptions& options) {
  return std::make_shared<RuntimeBackend>(options);
}

}  // namespace
}  // namespace sinew::onnxruntime

const sinew::onnxruntime::Module* sinew_onnxruntime() {
  static constexpr sinew::onnxruntime::Module kModule{sinew::onnxruntime::providers,
                                                      sinew::onnxruntime::open};
  return &kModule;
}
