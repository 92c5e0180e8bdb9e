#pragma once

#include <functional>
#include <optional>

#include "core/image/geometry.h"
#include "gst-plugins/base/handles.h"

// What `infer` takes and gives depends on its neighbours.

namespace sinew::gst {

enum class Consumer {
  /// It takes the frames as they are.
  Frames,
  /// One of GStreamer's tensor decoders. It takes frames whose caps name their tensors.
  Decoder,
  /// It takes only NNStreamer's tensors.
  TensorStream
};

/// By what the next element takes.
Consumer consumer_with(GstCaps* next);

/// Each answers a caps query. `input_size` is that of the model, if it is known and does not follow the
/// frames'.
bool answer_sink_caps(GstQuery* query, GstPad* src_pad,
                      const std::function<std::optional<Size>()>& input_size);
bool answer_src_caps(GstQuery* query, GstPad* sink_pad);

}  // namespace sinew::gst
