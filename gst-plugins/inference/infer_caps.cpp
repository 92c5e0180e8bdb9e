#include "gst-plugins/inference/infer_caps.h"

#include "gst-plugins/interop/decoders.h"
#include "gst-plugins/interop/nnstreamer.h"
#include "gst-plugins/memory/frame_memory.h"

namespace sinew::gst {
namespace {

Caps any_frames() { return Caps(gst_caps_from_string(kAnyVideoCaps)); }
Caps any_tensors() { return Caps(gst_caps_from_string(kTensorStreamCaps)); }

Caps intersection(GstCaps* first, GstCaps* second) {
  return Caps(gst_caps_intersect_full(first, second, GST_CAPS_INTERSECT_FIRST));
}

/// NNStreamer's elements look only at the first structure, so the tensors come before the frames.
bool answer(GstQuery* query, Caps frames, bool with_tensors) {
  const Caps all(with_tensors ? gst_caps_merge(any_tensors().release(), frames.release()) : frames.release());
  GstCaps* filter = nullptr;
  gst_query_parse_caps(query, &filter);
  gst_query_set_caps_result(query, filter ? intersection(filter, all.get()).get() : all.get());
  return true;
}

}  // namespace

Consumer consumer_with(GstCaps* next) {
  if (asks_for_tensors(next)) return Consumer::Decoder;
  const bool takes_only_tensors =
      gst_caps_can_intersect(next, any_tensors().get()) && !gst_caps_can_intersect(next, any_frames().get());
  return takes_only_tensors ? Consumer::TensorStream : Consumer::Frames;
}

bool answer_sink_caps(GstQuery* query, GstPad* src_pad,
                      const std::function<std::optional<Size>()>& input_size) {
  const Caps next(gst_pad_peer_query_caps(src_pad, nullptr));
  const Consumer consumer = consumer_with(next.get());
  Caps frames =
      consumer == Consumer::TensorStream ? any_frames() : intersection(next.get(), any_frames().get());
  if (consumer == Consumer::Decoder) {
    frames = without_tensors(frames.get());
    // A decoder takes the model's coordinates for the frame's, so a scaler upstream must make them the same.
    if (const std::optional<Size> size = input_size()) {
      const Caps sized = any_frames();
      gst_caps_set_simple(sized.get(), "width", G_TYPE_INT, size->width, "height", G_TYPE_INT, size->height,
                          "pixel-aspect-ratio", GST_TYPE_FRACTION, 1, 1, nullptr);
      frames = intersection(frames.get(), sized.get());
    }
  }
  return answer(query, std::move(frames), gst_caps_can_intersect(next.get(), any_tensors().get()));
}

bool answer_src_caps(GstQuery* query, GstPad* sink_pad) {
  const Caps before(gst_pad_peer_query_caps(sink_pad, nullptr));
  return answer(query, without_tensors(intersection(before.get(), any_frames().get()).get()), true);
}

}  // namespace sinew::gst
