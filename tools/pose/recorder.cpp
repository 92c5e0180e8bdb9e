#include "tools/pose/recorder.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "core/base/error.h"
#include "core/motion/angles.h"
#include "gst-plugins/links/metas.h"

namespace sinew::tools {

std::string Tally::summary() const {
  return concat("people in ", frames_with_people, ", at most ", most_people, " at once");
}

Recorder::Recorder(const Input& input, const PoseOptions& options)
    : measures_angles_(options.angles), monitor_(options.rules), frame_{.input = input.name} {}

void Recorder::start_connection() {
  earlier_ids_ = highest_id_;
  shift_.reset();
  tally_ = {};
}

void Recorder::write_to(std::vector<Writer*> writers) {
  const std::lock_guard lock(mutex_);
  writers_ = std::move(writers);
}

void Recorder::listen_at(GstPad* pad, Footage footage, bool is_live) {
  frame_.is_photo = footage == Footage::Photo;
  is_live_ = is_live;
  on_caps(pad, [this](const GstStructure* caps) {
    const std::lock_guard lock(mutex_);
    Size& size = frame_.label.size;
    gst_structure_get(caps, "width", G_TYPE_INT, &size.width, "height", G_TYPE_INT, &size.height, nullptr);
    int across = 1, down = 1;
    gst_structure_get_fraction(caps, "pixel-aspect-ratio", &across, &down);
    frame_.label.pixel_aspect = across > 0 ? static_cast<float>(across) / static_cast<float>(down) : 1;
  });
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, [this, pad](GstPadProbeInfo* info) {
    const std::lock_guard lock(mutex_);
    try {
      record(pad, GST_PAD_PROBE_INFO_BUFFER(info));
    } catch (const std::exception& error) {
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
  const std::optional<Time>& last = frame_.label.pts;
  if (!shift_) shift_ = last ? *last + (Clock::now() - seen_) - pts : Time(0);
  return *shift_;
}

void Recorder::record(GstPad* pad, GstBuffer* buffer) {
  const auto* meta = gst::find<gst::PoseMeta>(buffer);
  if (!meta) return;
  const PoseSet& found = *meta->poses;
  // Masks are left behind, since they hold on to a model's output.
  frame_.set = {.skeleton = found.skeleton, .poses = found.poses, .source_pts = found.source_pts};
  for (Pose& pose : frame_.set.poses) highest_id_ = std::max(highest_id_, pose.id += earlier_ids_);

  const std::optional<Time> position = stream_time(pad, buffer);
  const Time pts(GST_BUFFER_PTS(buffer));
  const Time shift = shift_for(pts);
  frame_.label.pts = pts + shift;
  frame_.position = position;
  for (std::optional<Time>* time : {&frame_.set.source_pts, &frame_.position}) {
    if (*time) **time += shift;
  }
  if (is_live_) {
    frame_.label.time = std::chrono::system_clock::now();
  } else {
    frame_.label.position = position;
  }
  advance(position);
}

void Recorder::record_saved(FrameLabel label, PoseSet set, bool is_photo) {
  const std::lock_guard lock(mutex_);
  const std::optional<Time> position = label.position ? label.position : label.pts;
  FrameRecord frame{frame_.input, frame_.number, position, is_photo, std::move(label), std::move(set)};
  if (frame.label.camera_lost) return write(frame);
  frame_ = std::move(frame);
  advance(position);
}

void Recorder::advance(std::optional<Time> position) {
  if (measures_angles_) {
    add_angles(frame_.set, geometry_of(frame_.label));
  } else {
    // Those that the overlay draws, or that a saved file has, would have no columns in a table.
    for (Pose& pose : frame_.set.poses) pose.angles = pose.world_angles = {};
  }
  const std::exception_ptr failure = try_to_write(frame_);
  ++frame_.number;
  if (failure) std::rethrow_exception(failure);
  seen_ = Clock::now();
  is_lost_ = false;

  const std::lock_guard lock(tally_mutex_);
  ++tally_.frames;
  tally_.people = frame_.set.poses.size();
  tally_.frames_with_people += tally_.people > 0;
  tally_.most_people = std::max(tally_.most_people, tally_.people);
  tally_.position = position;
}

/// A writer that fails gets no more. The others go on, so that they keep what they can.
std::exception_ptr Recorder::try_to_write(FrameRecord& frame) {
  const Findings findings{monitor_.update(frame.label, frame.set), monitor_.status()};
  frame.first_ids = monitor_.first_ids();
  std::exception_ptr failure;
  std::erase_if(writers_, [&](Writer* writer) {
    try {
      writer->write(frame, findings);
      return false;
    } catch (const std::exception&) {
      failure = std::current_exception();
      return true;
    }
  });
  return failure;
}

void Recorder::write(FrameRecord& frame) {
  if (const std::exception_ptr failure = try_to_write(frame)) std::rethrow_exception(failure);
}

void Recorder::record_loss() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(is_lost_, true)) return;
  FrameRecord loss{frame_.input, frame_.number, frame_.position, false, frame_.label};
  // Nothing is known from the last frame on, and timestamps only ever rise.
  if (loss.label.pts) ++*loss.label.pts;
  loss.label.time = std::chrono::system_clock::now();
  loss.label.camera_lost = true;
  write(loss);
}

void Recorder::finish() {
  const std::lock_guard lock(mutex_);
  const Findings findings{monitor_.finish(), monitor_.status()};
  if (findings.events.empty()) return;
  for (Writer* writer : writers_) writer->write_last(frame_, findings);
}

}  // namespace sinew::tools
