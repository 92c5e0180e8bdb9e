#include "backends/onnxruntime/executable.h"

#include <glib.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "backends/onnxruntime/cuda_buffers.h"
#include "core/base/file.h"
#include "core/export/export.h"
#include "core/runtime/delegate.h"

namespace sinew::onnxruntime {
namespace {

namespace fs = std::filesystem;

std::vector<TensorType> types_of(const Graph& graph, const std::vector<ValueId>& ids) {
  std::vector<TensorType> types;
  for (const ValueId id : ids) types.push_back(graph.values[id].type);
  return types;
}

class TemporaryFolder {
 public:
  TemporaryFolder() {
    g_autoptr(GError) error = nullptr;
    g_autofree char* made = g_dir_make_tmp("sinew-XXXXXX", &error);
    if (!made) fail(ErrorKind::Device, "ONNX Runtime needs a temporary folder: ", error->message);
    path = made;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  std::string path;
};

/// Providers tell models apart by their names and nodes, and not always by their weights or options. So each
/// combination has a folder of its own. Empty if that cannot be made.
std::string cache_folder(const std::string& onnx, const Provider& provider) {
  std::string key = concat(sha256(std::as_bytes(std::span(onnx))), library().version, provider.plugin);
  for (const auto& [name, value] : provider.options) key += concat(",", name, "=", value);
  std::string folder = cache_path(
      concat("onnxruntime/", provider.name, "-", sha256(std::as_bytes(std::span(key))).substr(0, 32)));
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error) return folder;
  g_log("Sinew", G_LOG_LEVEL_WARNING, "cannot create %s, so the model is built anew at each start: %s",
        folder.c_str(), error.message().c_str());
  return {};
}

class RuntimeExecutable final : public AllocatingExecutable {
 public:
  RuntimeExecutable(const Plan& plan, Provider provider, std::shared_ptr<cuda::Device> frames)
      : path_(plan.graph.path),
        multiply_adds_(plan.multiply_adds),
        input_types_(types_of(plan.graph, plan.graph.inputs)),
        output_count_(plan.graph.outputs.size()),
        provider_(std::move(provider)) {
    if (!has_free_outputs(plan)) output_types_ = types_of(plan.graph, plan.graph.outputs);
    if (frames)
      provider_.stream =
          cuda_.emplace(std::move(frames), provider_.cuda_device(), input_types_, output_types_).stream();
    const std::string onnx = encode_onnx(plan);
    info_ = {.weight_bytes = onnx.size(), .steps = 1};
    provider_.has_cache() ? load_with_cache(onnx) : load(onnx);
  }

  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    run_model(inputs, cuda_ ? cuda_->outputs() : views_of(outputs, host_outputs_));
    if (cuda_) cuda_->read_outputs(outputs);
  }

  std::vector<Tensor> run_allocating(std::span<const Tensor> inputs) override {
    Values outputs(output_count_);
    run_model(inputs, outputs);
    if (cuda_) cuda_->wait();
    return outputs.to_tensors();
  }

  std::vector<StepTime> profile(std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    const auto start = std::chrono::steady_clock::now();
    run_any(inputs, outputs);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    return {{"the whole graph", provider_.name, multiply_adds_, time.count()}};
  }

  ExecutableInfo info() const override { return info_; }

 private:
  /// Outputs with free sides cannot be made beforehand, so then there are none.
  void run_any(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
    outputs.empty() ? void(run_allocating(inputs)) : run(inputs, outputs);
  }

  Values& views_of(std::span<const Tensor> tensors, Values& values) const {
    values.clear();
    for (const Tensor& tensor : tensors) values.add(host_memory_, tensor.type(), tensor.data());
    return values;
  }

  void run_model(std::span<const Tensor> inputs, Values& outputs) try {
    if (cuda_) cuda_->write_inputs(inputs);
    model_->run(cuda_ ? cuda_->inputs() : views_of(inputs, host_inputs_), outputs);
  } catch (const Error&) {
    // The caller may now reuse the inputs, which the stream could still be copying.
    if (cuda_) cuda_->wait();
    throw;
  }

  /// An engine may be cut short, or be of another driver. It is then built again.
  void load_with_cache(const std::string& onnx) {
    const std::string folder = cache_folder(onnx, provider_);
    if (folder.empty()) return load(onnx);
    provider_.cache_in(folder);
    std::error_code ignored;
    if (!fs::is_empty(folder, ignored)) {
      try {
        return load(onnx);
      } catch (const Error& error) {
        g_log("Sinew", G_LOG_LEVEL_INFO, "%s is built again: %s", folder.c_str(), error.what());
        fs::remove_all(folder, ignored);
        fs::create_directories(folder, ignored);
      }
    }
    load(onnx);
  }

  void load(const std::string& onnx) {
    if (provider_.name == "cpu") {
      failing_as(ErrorKind::Model, [&] { model_.emplace(onnx, provider_, std::nullopt); });
      return;
    }
    const TemporaryFolder folder;
    model_.emplace(onnx, provider_, folder.path + "/profile");
    const bool has_run = run_on_zeros();
    const Placement placement = model_->read_placement();
    if (has_run) judge(placement);
  }

  /// Some providers build at the first inference, which must not hold up the session's other plans.
  bool run_on_zeros() try {
    const std::vector<Tensor> inputs(input_types_.begin(), input_types_.end());
    const std::vector<Tensor> outputs(output_types_.begin(), output_types_.end());
    run_any(inputs, outputs);
    return true;
  } catch (const Error& error) {
    // Zeros may be no input for this model. Any other failure returns with the first real inference.
    g_log("Sinew", G_LOG_LEVEL_WARNING,
          "%s does not run on zeros, so it is not known what the %s provider leaves to the CPU: %s",
          path_.c_str(), provider_.name.c_str(), error.what());
    return false;
  }

  void judge(const Placement& placement) {
    info_.steps = placement.nodes;
    info_.left_to_cpu = placement.on_cpu;
    if (placement.on_cpu.empty()) return;
    if (std::ssize(placement.on_cpu) == placement.nodes) {
      fail(ErrorKind::Device, "the ", provider_.name,
           " provider takes none of the graph, so all of it would run on the CPU. G_MESSAGES_DEBUG=Sinew "
           "shows ",
           "ONNX Runtime's reasons. To run it there, use provider=cpu");
    }
    const std::set<std::string> kinds(placement.on_cpu.begin(), placement.on_cpu.end());
    g_log("Sinew", G_LOG_LEVEL_WARNING, "%s: the %s provider leaves %zu operators to the CPU: %s",
          path_.c_str(), provider_.name.c_str(), placement.on_cpu.size(), join(kinds).c_str());
  }

  const std::string path_;
  const int64_t multiply_adds_;
  const std::vector<TensorType> input_types_;
  /// Empty if they are free.
  std::vector<TensorType> output_types_;
  const size_t output_count_;
  Provider provider_;
  ExecutableInfo info_;

  const Memory host_memory_ = host_memory();
  Values host_inputs_;
  Values host_outputs_;
  /// Before the model, which uses its stream.
  std::optional<CudaBuffers> cuda_;
  std::optional<Model> model_;
};

}  // namespace

std::unique_ptr<Executable> make_executable(const Plan& plan, Provider provider,
                                            std::shared_ptr<cuda::Device> frames) {
  return std::make_unique<RuntimeExecutable>(plan, std::move(provider), std::move(frames));
}

}  // namespace sinew::onnxruntime
