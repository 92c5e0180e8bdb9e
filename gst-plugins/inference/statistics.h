#pragma once

#include <mutex>

#include "gst-plugins/inference/gate.h"

namespace sinew::gst {

/// What `infer` reports in `stats`. Any thread may call it.
class Statistics {
 public:
  void reset();
  /// `age` is how much older than the frame its result is.
  void count_frame(std::optional<Time> age);
  void count_inference(const Setup& setup, const Job& job);
  /// Notes the model and its device, which are then still reported after the element has stopped.
  void describe(const std::shared_ptr<const Setup>& setup);

  Time inference_time() const;
  GstStructure* to_structure(const Gate& gate) const;

 private:
  struct Figures {
    std::string model;
    DeviceInfo device;
    std::string left_to_cpu;
    std::weak_ptr<const Setup> described;
    uint64_t multiply_adds = 0;
    uint64_t frames_seen = 0;
    uint64_t frames_inferred = 0;
    Time inference_time{0};
    Time result_age{0};
    Time max_result_age{0};
    BackendCounters backend;
  };

  mutable std::mutex mutex_;
  Figures figures_;
};

}  // namespace sinew::gst
