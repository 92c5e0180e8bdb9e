#include "gst-plugins/inference/statistics.h"

namespace sinew::gst {
namespace {

// The inference time is a running mean over about this many.
constexpr uint64_t kTimesAveraged = 16;

double milliseconds(Time time) { return std::chrono::duration<double, std::milli>(time).count(); }

}  // namespace

void Statistics::reset() {
  const std::lock_guard lock(mutex_);
  figures_ = {};
}

void Statistics::count_frame(std::optional<Time> age) {
  const std::lock_guard lock(mutex_);
  ++figures_.frames_seen;
  figures_.result_age = age.value_or(Time(0));
  figures_.max_result_age = std::max(figures_.max_result_age, figures_.result_age);
}

void Statistics::count_inference(const Setup& setup, const Job& job) {
  const std::lock_guard lock(mutex_);
  const auto weight = static_cast<int64_t>(std::min(++figures_.frames_inferred, kTimesAveraged));
  figures_.inference_time += (job.duration - figures_.inference_time) / weight;
  figures_.backend = setup.session->backend()->counters();
}

void Statistics::describe(const std::shared_ptr<const Setup>& setup) {
  const std::lock_guard lock(mutex_);
  if (figures_.described.lock() == setup) return;
  figures_.described = setup;
  figures_.model = setup->model.choice.path;
  figures_.device = setup->session->backend()->info();
  figures_.left_to_cpu = join(setup->program->info().left_to_cpu, ",");
  figures_.multiply_adds = setup->program->plan().multiply_adds;
}

Time Statistics::inference_time() const {
  const std::lock_guard lock(mutex_);
  return figures_.inference_time;
}

GstStructure* Statistics::to_structure(const Gate& gate) const {
  const std::shared_ptr<FrameCounters> frames = gate.counters();
  const std::lock_guard lock(mutex_);
  GstStructure* stats = gst_structure_new_empty("sinew-stats");
  const auto text = [&](const char* name, const std::string& value) {
    g_autofree char* valid = g_utf8_make_valid(value.c_str(), -1);
    gst_structure_set(stats, name, G_TYPE_STRING, valid, nullptr);
  };
  const auto count = [&](const char* name, guint64 value) {
    gst_structure_set(stats, name, G_TYPE_UINT64, value, nullptr);
  };
  const auto time = [&](const char* name, Time value) {
    gst_structure_set(stats, name, G_TYPE_DOUBLE, milliseconds(value), nullptr);
  };
  text("model", figures_.model);
  text("backend", figures_.device.backend);
  text("device", figures_.device.device);
  text("precision", figures_.device.precision == Precision::Fp16 ? "fp16" : "fp32");
  text("mode", gate.live() ? "live" : "every-frame");
  count("frames-seen", figures_.frames_seen);
  count("frames-inferred", figures_.frames_inferred);
  count("frames-skipped", figures_.frames_seen - std::min(figures_.frames_inferred, figures_.frames_seen));
  time("inference-time-ms", figures_.inference_time);
  time("result-age-ms", figures_.result_age);
  time("max-result-age-ms", figures_.max_result_age);
  count("multiply-adds", figures_.multiply_adds);
  count("copies", frames->copies);
  count("downloads", frames->downloads);
  count("uploads", figures_.backend.uploads + frames->uploads);
  count("readbacks", figures_.backend.readbacks + frames->readbacks);
  count("allocations", figures_.backend.allocations + frames->allocations);
  text("left-to-cpu", figures_.left_to_cpu);
  return stats;
}

}  // namespace sinew::gst
