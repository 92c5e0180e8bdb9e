#include "gst-plugins/inference/settings.h"

#include <cmath>

namespace sinew::gst {
namespace {

enum class BackendName { Auto, Cpu, Vulkan, OpenCl, Cuda };
constexpr std::array kBackendNames{"auto", "cpu", "vulkan", "opencl", "cuda"};

const auto kModel = text_property("model", "An ONNX or TFLite file");
const auto kBackend = choice_property<BackendName>(
    "backend", "Where the model runs. One that is named works or fails; it never falls back", "SinewBackend",
    {{BackendName::Auto, "auto", "The fastest real device, measured once"},
     {BackendName::Cpu, "cpu", "SIMD kernels on the CPU"},
     {BackendName::Vulkan, "vulkan", "Vulkan"},
     {BackendName::OpenCl, "opencl", "OpenCL"},
     {BackendName::Cuda, "cuda", "CUDA"}});
const auto kMode =
    choice_property<Mode>("mode", "Whether frames wait for their results", "SinewMode",
                          {{Mode::Auto, "auto", "Live if the source is"},
                           {Mode::Live, "live", "Frames go on at once, with the newest result"},
                           {Mode::EveryFrame, "every-frame", "Each frame leaves with its own result"}},
                          Changes::WhenStopped);
const auto kOutputs = text_property(
    "outputs",
    "Tensors to compute beside those that elements downstream ask for: any of the model's, comma-separated");
const auto kInputSize = text_property("input-size", "WxH, for a model with free sides");
const auto kThreads = int_property("threads", "CPU threads (0 = one for each big core)", {0, 256, 0});
const auto kInterval = int_property("interval", "Infer every nth frame", {1, G_MAXINT, 1});
const auto kMaxRate = real_property("max-rate", "The most inferences a second (0 = no limit)", {0, 1e6, 0});
const auto kPrecision =
    choice_property<Precision>("precision", "The numbers that the model is computed in", "SinewPrecision",
                               {{Precision::Auto, "auto", "fp16 where it is faster"},
                                {Precision::Fp32, "fp32", "32-bit floats"},
                                {Precision::Fp16, "fp16", "16-bit floats"}});
const auto kSliceBudget = real_property(
    "slice-budget",
    "Milliseconds for which inference may hold a GPU at a stretch (-1 = half a frame time, 0 = no limit)",
    {-1, 1e6, -1});
const auto kStatsInterval =
    int_property("stats-interval", "Milliseconds between stats messages on the bus (0 = only at the end)",
                 {0, G_MAXINT, 1000});
const auto kStats = structure_property("stats", "The device, frame counts, timings and copies");

}  // namespace

std::vector<const PropertySpec*> InferSettings::properties() {
  return {&kModel,    &kBackend, &kMode,      &kOutputs,     &kInputSize,     &kThreads,
          &kInterval, &kMaxRate, &kPrecision, &kSliceBudget, &kStatsInterval, &kStats};
}

void InferSettings::note_change(const PropertySpec& property) {
  if (&property == &kModel) ++model_serial_;
}

void InferSettings::supply(const std::string& input, GBytes* bytes) {
  gsize size = 0;
  const auto* data = static_cast<const std::byte*>(g_bytes_get_data(bytes, &size));
  const std::lock_guard lock(mutex_);
  supplied_[input] = std::make_shared<std::vector<std::byte>>(data, data + size);
}

void InferSettings::apply(Gate& gate, const NeedsBook& needs) {
  // Without the lock, a thread that read the properties earlier could be the later to write.
  const std::lock_guard lock(mutex_);
  const BackendName backend = avoids_gpu_ && may_change_backend() ? BackendName::Cpu : element_.get(kBackend);
  const double budget = element_.get(kSliceBudget);
  gate.configure(
      {.model = {element_.get(kModel), model_serial_},
       .backend = {.name = kBackendNames[static_cast<int>(backend)],
                   .threads = element_.get(kThreads),
                   .precision = element_.get(kPrecision)},
       .outputs = split_list(element_.get(kOutputs)),
       .input_size = element_.get(kInputSize),
       .needs = needs.merged(),
       .supplied = supplied_,
       .slice_budget =
           budget < 0 ? std::nullopt : std::optional(std::chrono::microseconds(std::lround(budget * 1000)))},
      {element_.get(kInterval), element_.get(kMaxRate)});
}

Mode InferSettings::mode() const { return element_.get(kMode); }

bool InferSettings::may_change_backend() const { return element_.get(kBackend) == BackendName::Auto; }

std::chrono::milliseconds InferSettings::stats_interval() const {
  return std::chrono::milliseconds(element_.get(kStatsInterval));
}

}  // namespace sinew::gst
