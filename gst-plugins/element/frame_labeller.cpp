#include "gst-plugins/element/frame_labeller.h"

#include <algorithm>

#include "core/pose/measurements.h"
#include "gst-plugins/links/metas.h"

namespace sinew::gst {

FrameLabel FrameLabeller::label(GstBuffer* frame) {
  const VideoStream& stream = element_.stream();
  if (const PoseMeta* meta = find<PoseMeta>(frame); meta && meta->poses->measurements) {
    chosen_orientation_ = meta->poses->measurements->orientation;
    if (chosen_orientation_ == stream.orientation().value_or(Orientation::Identity))
      chosen_orientation_.reset();
  }
  const FrameGeometry geometry = stream.format().geometry_of(frame);
  FrameLabel label{.pts = pts_of(frame),
                   .size = geometry.stored,
                   .orientation = chosen_orientation_ ? chosen_orientation_ : stream.orientation(),
                   .pixel_aspect = geometry.pixel_aspect};
  if (geometry.visible != FrameGeometry::whole(geometry.stored).visible) label.crop = geometry.visible;
  return label;
}

FrameLabel FrameLabeller::timed_label(GstBuffer* frame) {
  FrameLabel timed = label(frame);
  if (is_live()) {
    timed.time = capture_time(frame);
  } else {
    timed.position = element_.stream().position(frame);
  }
  return timed;
}

bool FrameLabeller::is_live() {
  if (!is_live_) is_live_ = upstream_is_live(element_.sink_pad());
  return *is_live_;
}

void FrameLabeller::reset() {
  is_live_.reset();
  chosen_orientation_.reset();
}

std::chrono::system_clock::time_point FrameLabeller::capture_time(GstBuffer* frame) const {
  const auto now = std::chrono::system_clock::now();
  const GstClockTime running_now = gst_element_get_current_running_time(element_.shell());
  const std::optional<Time> captured = element_.stream().running_time(frame);
  if (!captured || !GST_CLOCK_TIME_IS_VALID(running_now)) return now;
  return now - std::max(Time(running_now) - *captured, Time(0));
}

}  // namespace sinew::gst
