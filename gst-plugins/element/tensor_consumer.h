#pragma once

#include "gst-plugins/element/element.h"
#include "gst-plugins/links/metas.h"

namespace sinew::gst {

/// For an element that asks for a model's tensors by name. Any thread may call it.
class TensorConsumer {
 public:
  /// Null if the frame has no result yet. Throws if there is no `infer` before the element.
  const TensorMeta* tensors_on(GstBuffer* frame, const char* element) {
    const TensorMeta* meta = find<TensorMeta>(frame);
    // A poseparse takes the tensors off until the model has been planned for our needs.
    if (!meta && !find<PoseMeta>(frame)) {
      fail(ErrorKind::Pipeline, "frames reach ", element,
           " without tensors; put tensorconvert ! infer model=FILE before it");
    }
    if (!meta || !meta->result.inference) return nullptr;
    const std::lock_guard lock(mutex_);
    graph_ = meta->graph;
    return meta;
  }

  /// Throws if the model of the newest frame lacks one of these.
  void check(const std::vector<std::string>& names) const {
    const std::lock_guard lock(mutex_);
    if (const auto graph = graph_.lock(); graph && !names.empty()) needed_inputs(*graph, names);
  }

 private:
  mutable std::mutex mutex_;
  std::weak_ptr<const Graph> graph_;
};

}  // namespace sinew::gst
