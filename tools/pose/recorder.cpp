#include "tools/pose/recorder.h"

#include "gst-plugins/links/metas.h"

namespace sinew::tools {

Recorder::Recorder(GstPad* pad, std::string input, PoseFile* file, bool is_live, History& history)
    : pad_(pad),
      input_(std::move(input)),
      file_(file),
      is_live_(is_live),
      history_(history),
      earlier_ids_(history.highest_id) {
  on_caps(pad, [this](const GstStructure* caps) {
    gst_structure_get(caps, "width", G_TYPE_INT, &size_.width, "height", G_TYPE_INT, &size_.height, nullptr);
  });
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [this](GstPadProbeInfo* info) {
    try {
      record(GST_PAD_PROBE_INFO_BUFFER(info));
    } catch (const std::exception& error) {
      file_ = nullptr;
      GST_ELEMENT_ERROR(GST_PAD_PARENT(pad_), RESOURCE, WRITE, ("%s", error.what()), (nullptr));
    }
    return GST_PAD_PROBE_OK;
  });
}

Tally Recorder::tally() const {
  const std::lock_guard lock(mutex_);
  return tally_;
}

Time Recorder::shift_for(Time pts) {
  if (!shift_) {
    const auto& last = history_.newest;
    shift_ = last ? last->pts + (std::chrono::steady_clock::now() - last->seen) - pts : Time(0);
  }
  return *shift_;
}

void Recorder::record(GstBuffer* frame) {
  const auto* meta = gst::find<gst::PoseMeta>(frame);
  if (!meta) return;
  PoseSet set = *meta->poses;
  for (Pose& pose : set.poses) history_.highest_id = std::max(history_.highest_id, pose.id += earlier_ids_);
  FrameLabel label{.size = size_};
  if (is_live_) label.time = std::chrono::system_clock::now();
  const std::optional<Time> position = stream_time(pad_, frame);
  FramePlace place{input_, history_.frames, position};
  if (GST_BUFFER_PTS_IS_VALID(frame)) {
    label.pts = Time(GST_BUFFER_PTS(frame));
    const Time shift = shift_for(*label.pts);
    for (std::optional<Time>* time : {&label.pts, &set.source_pts, &place.position}) {
      if (*time) **time += shift;
    }
  }
  if (file_) file_->write(place, label, set);
  ++history_.frames;
  if (label.pts) history_.newest = {*label.pts, std::chrono::steady_clock::now()};

  const std::lock_guard lock(mutex_);
  ++tally_.frames;
  tally_.people = set.poses.size();
  tally_.frames_with_people += tally_.people > 0;
  tally_.most_people = std::max(tally_.most_people, tally_.people);
  tally_.position = position;
}

}  // namespace sinew::tools
