#pragma once

#include "gst-plugins/element/element.h"
#include "gst-plugins/inference/gate.h"

namespace sinew::gst {

enum class Mode { Auto, Live, EveryFrame };

/// What an application has told one `infer`, through its properties and its signal. Any thread may call it.
class InferSettings {
 public:
  explicit InferSettings(const Element& element) : element_(element) {}

  static std::vector<const PropertySpec*> properties();

  void note_change(const PropertySpec& property);
  void supply(const std::string& input, GBytes* bytes);
  /// While this is on, `backend=auto` means the CPU. Gives what it was before.
  bool avoid_gpu(bool avoid) { return avoids_gpu_.exchange(avoid); }
  /// Tells the gate what to run, and how often.
  void apply(Gate& gate, const NeedsBook& needs);

  Mode mode() const;
  bool may_change_backend() const;
  /// Zero means never.
  std::chrono::milliseconds stats_interval() const;

 private:
  const Element& element_;
  std::mutex mutex_;
  SuppliedInputs supplied_;
  std::atomic<int> model_serial_ = 0;
  std::atomic<bool> avoids_gpu_ = false;
};

}  // namespace sinew::gst
