#include "tools/pose/analysis.h"

#include <utility>

#include "core/base/error.h"

namespace sinew::tools {
namespace {

constexpr const char* kAllTiles = "256";

class Timekeeper {
 public:
  explicit Timekeeper(bool is_live) : is_live_(is_live) {}

  GstPadProbeReturn operator()(GstPadProbeInfo* info) {
    GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(info);
    const GstClockTime now = gst_util_get_timestamp();
    GstClockTime pts = GST_BUFFER_PTS(frame);
    // A decoder that gets no times repeats the last one that it knows.
    if (const GstClockTime before = std::exchange(given_, pts);
        !GST_CLOCK_TIME_IS_VALID(pts) || pts == before)
      pts = last_ ? *last_ + (is_live_ ? now - arrival_ : duration_) : 0;
    if (GST_BUFFER_DURATION_IS_VALID(frame) && GST_BUFFER_DURATION(frame) > 0)
      duration_ = GST_BUFFER_DURATION(frame);
    last_ = pts;
    arrival_ = now;
    if (pts == GST_BUFFER_PTS(frame) && duration_ == GST_BUFFER_DURATION(frame)) return GST_PAD_PROBE_OK;
    info->data = frame = gst_buffer_make_writable(frame);
    GST_BUFFER_PTS(frame) = pts;
    GST_BUFFER_DURATION(frame) = duration_;
    return GST_PAD_PROBE_OK;
  }

 private:
  bool is_live_;
  /// Of the previous frame: the time that it came with, the one that it left with, and when it came.
  GstClockTime given_ = GST_CLOCK_TIME_NONE;
  std::optional<GstClockTime> last_;
  GstClockTime arrival_ = 0;
  GstClockTime duration_ = kUsualFrameTime.count();
};

}  // namespace

Element make_analysis(const PoseOptions& options, Footage footage) {
  const bool draws = options.draws();
  // The recorder finds the events. This element only tells the overlay where the rules stand.
  const bool draws_rules = draws && !options.rules_file.empty();
  // The queue lets drawing and encoding overlap with the next frame's inference.
  Element bin = make_bin(
      concat("videoconvert ! videoflip name=upright video-direction=auto ! posedetect name=detector ! "
             "queue name=found max-size-buffers=2 max-size-bytes=0 max-size-time=0",
             draws_rules ? " ! poseevents name=rules post-messages=false" : "",
             draws ? " ! poseoverlay name=overlay" : ""));
  // videoflip turns the pixels but leaves the tag, which would have them turned once more.
  drop_tags(pad_of(child(bin.get(), "upright").get(), "src").get(),
            [](std::string_view tag) { return tag == GST_TAG_IMAGE_ORIENTATION; });
  const Element detector = child(bin.get(), "detector");
  set_properties(detector.get(), options.detector);
  set_properties(detector.get(), {{"footage", footage == Footage::Photo ? "photos" : "video"}});
  if (footage == Footage::Photo)
    set_properties(detector.get(), {{"tiles-per-pass", kAllTiles}, {"interval", "1"}});
  if (draws_rules) set_properties(child(bin.get(), "rules").get(), {{"rules", options.rules_file}});
  if (draws) set_properties(child(bin.get(), "overlay").get(), options.overlay);
  return bin;
}

void check_analysis(const PoseOptions& options) {
  const Element bin = make_bin("posedetect name=detector ! poseoverlay name=overlay");
  set_properties(child(bin.get(), "detector").get(), options.detector);
  set_properties(child(bin.get(), "overlay").get(), options.overlay);
}

void complete_timestamps(GstPad* pad, Footage footage) {
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, Timekeeper(footage == Footage::Live));
}

}  // namespace sinew::tools
