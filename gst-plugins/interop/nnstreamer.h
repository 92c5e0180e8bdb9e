#pragma once

#include <string>
#include <vector>

#include "core/ops/graph.h"
#include "core/pose/inference.h"
#include "gst-plugins/base/handles.h"

// NNStreamer's streams of tensors. A buffer holds a memory for each tensor, and the caps give their types,
// with the innermost side first. None of NNStreamer's libraries is needed.

namespace sinew::gst {

inline constexpr const char* kTensorStreamCaps = "other/tensors, format = (string) static";

bool is_tensor_stream(const GstCaps* caps);

/// The buffer's tensors as these inputs of the model, in order. Throws unless they fit.
std::vector<Tensor> read_tensor_stream(GstBuffer* buffer, const GstCaps* caps, const Graph& model,
                                       const std::vector<std::string>& inputs);

/// Sends tensors out of a pad, in place of the frames or tensors that came in. One thread uses it at a time.
class TensorStreamWriter {
 public:
  explicit TensorStreamWriter(GstPad* src_pad) : src_pad_(src_pad) {}

  /// Only the first tensors tell the caps, so what must follow those waits until then.
  bool send_event(Event event);
  /// With the timestamps of `origin`. Such a stream cannot hold an empty tensor, so that makes a gap, as does
  /// an empty list.
  GstFlowReturn send(const std::vector<NamedTensor>& tensors, GstBuffer* origin);

 private:
  GstPad* src_pad_;
  int rate_numerator_ = 0;
  int rate_denominator_ = 1;
  Caps caps_;
  std::vector<Event> held_;
};

}  // namespace sinew::gst
