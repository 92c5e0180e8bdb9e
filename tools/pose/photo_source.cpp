#include "tools/pose/photo_source.h"

#include <functional>
#include <utility>

namespace sinew::tools {
namespace {

struct Frames {
  /// Null after the last.
  std::function<gst::Buffer()> next;
  std::function<void()> rewind;
};

Element make_source(GstCaps* caps, Frames given) {
  const auto needs_frame = +[](GstElement* source, guint, Frames* frames) {
    GstFlowReturn flow = GST_FLOW_OK;
    const gst::Buffer frame = frames->next();
    frame ? g_signal_emit_by_name(source, "push-buffer", frame.get(), &flow)
          : g_signal_emit_by_name(source, "end-of-stream", &flow);
  };
  const auto seeks = +[](GstElement*, guint64, Frames* frames) -> gboolean {
    frames->rewind();
    return true;
  };
  Element bin = make_bin("appsrc name=source format=time stream-type=seekable");
  const Element source = child(bin.get(), "source");
  auto* frames = new Frames(std::move(given));
  g_object_set_data_full(G_OBJECT(source.get()), "frames", frames,
                         [](gpointer data) { delete static_cast<Frames*>(data); });
  g_object_set(source.get(), "caps", caps, nullptr);
  g_signal_connect(source.get(), "need-data", G_CALLBACK(needs_frame), frames);
  g_signal_connect(source.get(), "seek-data", G_CALLBACK(seeks), frames);
  return bin;
}

}  // namespace

Element make_still_source(GstCaps* caps, gst::Buffer frame) {
  const auto only = std::make_shared<gst::Buffer>(std::move(frame));
  return make_source(caps, {[only] { return std::move(*only); }, [] {}});
}

Element make_animation_source(PhotoFile animation) {
  const auto file = std::make_shared<PhotoFile>(std::move(animation));
  return make_source(file->caps().get(), {[file] { return file->next_frame(); }, [file] { file->rewind(); }});
}

}  // namespace sinew::tools
