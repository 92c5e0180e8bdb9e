#pragma once

#include "core/stream/stage_plan.h"
#include "gst-plugins/base/handles.h"

namespace sinew::gst {

/// Runs a model on tensors that another element has made. There are no frames to crop and nobody to follow,
/// so it needs no Cascade.
class TensorFilter {
 public:
  explicit TensorFilter(ModelSettings settings);

  const ModelSettings& settings() const { return settings_; }
  /// Runs on a buffer of NNStreamer's, and waits.
  std::vector<NamedTensor> run(GstBuffer* buffer, const GstCaps* caps);

 private:
  ModelSettings settings_;
  LoadedModel model_;
  std::vector<std::string> outputs_;
  std::vector<std::string> inputs_;
  std::shared_ptr<Session> session_;
};

}  // namespace sinew::gst
