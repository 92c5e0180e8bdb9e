#include "tools/pose/recorder.h"

#include "gst-plugins/links/metas.h"

namespace sinew::tools {

void Recorder::start_connection() {
  earlier_ids_ = highest_id_;
  shift_.reset();
  tally_ = {};
}

void Recorder::listen_at(GstPad* pad, PoseFile* file, bool is_live) {
  file_ = file;
  is_live_ = is_live;
  on_caps(pad, [this](const GstStructure* caps) {
    const std::lock_guard lock(mutex_);
    Size& size = label_.size;
    gst_structure_get(caps, "width", G_TYPE_INT, &size.width, "height", G_TYPE_INT, &size.height, nullptr);
  });
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [this, pad](GstPadProbeInfo* info) {
    const std::lock_guard lock(mutex_);
    try {
      record(pad, GST_PAD_PROBE_INFO_BUFFER(info));
    } catch (const std::exception& error) {
      file_ = nullptr;
      GST_ELEMENT_ERROR(GST_PAD_PARENT(pad), RESOURCE, WRITE, ("%s", error.what()), (nullptr));
    }
    return GST_PAD_PROBE_OK;
  });
}

Tally Recorder::tally() const {
  const std::lock_guard lock(tally_mutex_);
  return tally_;
}

Time Recorder::shift_for(Time pts) {
  if (!shift_) shift_ = label_.pts ? *label_.pts + (Clock::now() - seen_) - pts : Time(0);
  return *shift_;
}

void Recorder::record(GstPad* pad, GstBuffer* frame) {
  const auto* meta = gst::find<gst::PoseMeta>(frame);
  if (!meta) return;
  PoseSet set = *meta->poses;
  for (Pose& pose : set.poses) highest_id_ = std::max(highest_id_, pose.id += earlier_ids_);

  const std::optional<Time> position = stream_time(pad, frame);
  const Time pts(GST_BUFFER_PTS(frame));
  const Time shift = shift_for(pts);
  label_.pts = pts + shift;
  place_.position = position;
  for (std::optional<Time>* time : {&set.source_pts, &place_.position}) {
    if (*time) **time += shift;
  }
  if (is_live_) {
    label_.time = std::chrono::system_clock::now();
  } else {
    label_.position = position;
  }
  if (file_) file_->write(place_, label_, set);
  ++place_.number;
  seen_ = Clock::now();
  is_lost_ = false;

  const std::lock_guard lock(tally_mutex_);
  ++tally_.frames;
  tally_.people = set.poses.size();
  tally_.frames_with_people += tally_.people > 0;
  tally_.most_people = std::max(tally_.most_people, tally_.people);
  tally_.position = position;
}

void Recorder::record_loss(PoseFile* file) {
  const std::lock_guard lock(mutex_);
  if (!file || std::exchange(is_lost_, true)) return;
  FrameLabel label = label_;
  // Nothing is known from the last frame on, and timestamps only ever rise.
  if (label.pts) ++*label.pts;
  label.time = std::chrono::system_clock::now();
  label.camera_lost = true;
  file->write(place_, label, {});
}

}  // namespace sinew::tools
