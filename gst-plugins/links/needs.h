#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "core/describe/description.h"
#include "gst-plugins/base/handles.h"

namespace sinew::gst {

struct PictureNeed {
  /// Empty for the model's first output.
  std::string tensor;
  /// It is shown on a GPU, so the host need not see it.
  bool on_device = false;

  bool operator==(const PictureNeed&) const = default;
};

/// The name of the tensor that a PictureNeed means.
inline const std::string& picture_tensor(const ModelDescription& model, const std::string& tensor) {
  return tensor.empty() && !model.default_outputs.empty() ? model.default_outputs.front() : tensor;
}

/// What a consumer wants from the nearest `infer` upstream. It travels as an event, because behind a tee
/// a query would stop at the first answer.
struct Needs {
  bool poses = false;
  bool masks = false;
  /// The picture is a mirror image.
  bool mirrored = false;
  /// The tensors in `outputs`, or else the model's own outputs.
  bool default_tensors = false;
  std::vector<std::string> tensors;
  std::vector<PictureNeed> pictures;

  bool operator==(const Needs&) const = default;
};

/// Replaces what was asked for from this pad before. If threads send at once, the newest needs come last.
void send_needs(GstPad* sink_pad, const std::function<Needs()>& current_needs);
/// Whether a consumer should say its needs on seeing this event.
bool needs_are_due(const GstEvent* event);

/// The needs of every consumer that has spoken. Any thread may call it.
class NeedsBook {
 public:
  /// False if the event is not about needs.
  bool note(GstEvent* event);
  /// Forgets the consumers that have left the pipeline. True if there were any.
  bool forget_departed();
  bool empty() const;
  Needs merged() const;
  void clear();

 private:
  mutable std::mutex mutex_;
  std::map<Object<GstPad>, Needs> by_consumer_;
};

}  // namespace sinew::gst
