#include "tools/pose/job.h"

#include <iostream>

#include "core/motion/formats/text.h"
#include "gst-plugins/base/tags.h"
#include "tools/pose/photo_source.h"
#include "tools/pose/signals.h"
#include "tools/pose/sinks.h"
#include "tools/terminal/report.h"

namespace sinew::tools {
namespace {

/// A network camera may announce sound that never comes.
constexpr std::chrono::seconds kWaitForMoreStreams(3);
constexpr std::chrono::seconds kWaitForVideo(60);
constexpr std::chrono::seconds kWaitForFileToClose(60);

bool comes_from(GstMessage* message, GstElement* bin) {
  return bin && gst_object_has_as_ancestor(GST_MESSAGE_SRC(message), GST_OBJECT(bin));
}

/// Empty while the model loads, and without a detector.
std::string backend_of(GstElement* detector) {
  g_autoptr(GstStructure) stats = nullptr;
  if (detector) g_object_get(detector, "stats", &stats, nullptr);
  const char* backend = stats ? gst_structure_get_string(stats, "backend") : nullptr;
  return backend ? backend : "";
}

}  // namespace

Job::Job(Batch& batch, Task& task)
    : batch_(batch),
      options_(batch.options),
      task_(task),
      recorder_(task.recorder),
      progress_(task.title),
      pipeline_(make_pipeline()),
      source_(task.input, pipeline_.get()) {}

Job::~Job() {
  gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
  if (!output_) return;
  // Or each try at a camera that gives nothing could leave a header behind.
  if (recorder_.tally().frames == 0) output_->set_content(PendingFile::Content::Repeatable);
  if (output_->keeps_draft()) std::cerr << concat("  kept the unfinished ", output_->draft(), "\n");
}

void Job::run() {
  if (!open()) {
    if (is_spoiled_by_stopping()) fail("it was stopped before its first frame");
    return;
  }
  build();
  play();
  progress_.clear();
  finish();
}

bool Job::is_spoiled_by_stopping() const { return !task_.is_live && options_.writes_results(); }

void Job::finish() {
  const std::string backend = backend_of(detector_.get());
  // With no file to finish, frames may still be on their way to the recorder.
  if (!file_sink_ && winding_down_) {
    if (look_ahead_) look_ahead_->close();
    gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
  }
  const bool has_frames = recorder_.tally().frames > 0;
  // A photo stays in its window until that is closed.
  const bool is_stopped = winding_down_ && !(footage_ == Footage::Photo && has_frames);
  if (!winding_down_) loss_ = source_.damage();
  if (has_frames) summarise(is_stopped, backend);
  try {
    if (has_frames && output_ && is_drained_) commit_output(!is_stopped && !failure_ && !loss_);
  } catch (const Error& error) {
    if (!failure_) failure_ = error.what();
  }
  if (failure_ || loss_) throw_failure();
  if (is_stopped && is_spoiled_by_stopping()) fail("it was stopped before its end", how_much_was_read());
  if (winding_down_) return;
  if (options_.reconnect) throw InputLost("the stream has ended");
  if (!has_frames) fail("it has no frames that can be decoded");
}

void Job::commit_output(bool is_whole) {
  if (!has_pictures(file_sink_.get()))
    fail("the installed encoder's output does not fit ", output_->path(), "; try an .mkv file");
  // Or the pipeline, on its way down, would have it open the draft again.
  gst_element_set_locked_state(file_sink_.get(), true);
  gst_element_set_state(file_sink_.get(), GST_STATE_NULL);
  output_->commit(is_whole);
}

std::string Job::how_much_was_read() const {
  const Tally tally = recorder_.tally();
  if (tally.frames == 0) return "";
  return concat(
      "; read ", count_of(tally.frames, "frame", "frames"),
      tally.position ? concat(", the last at ", with_decimals(seconds(*tally.position), 1), " s") : "");
}

void Job::throw_failure() const {
  if (failure_) fail(*failure_);
  if (!task_.is_live) throw InputLost(loss_.value() + how_much_was_read());
  const bool could_go_on = !options_.reconnect && recorder_.tally().frames > 0;
  throw InputLost(concat(loss_.value(), could_go_on ? "; --reconnect would wait for it" : ""));
}

bool Job::open() {
  if (!source_.has_all_streams() && !wait_for_streams()) return false;
  if (const std::string file = source_.take_photo_file(); !file.empty()) return open_photo(file);
  if (!source_.streams().video)
    throw InputLost("it has no video that the installed GStreamer plugins can decode");
  if (!task_.is_live) task_.is_live = source_.is_endless();
  footage_ = source_.is_photo() ? Footage::Photo : task_.is_live ? Footage::Live : Footage::Recording;
  return true;
}

bool Job::wait_for_streams() {
  if (gst_element_set_state(pipeline_.get(), GST_STATE_PAUSED) == GST_STATE_CHANGE_NO_PREROLL) {
    task_.is_live = true;
    gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
  }
  const Clock::time_point opened = Clock::now();
  Clock::time_point without_video = opened;
  while (!source_.has_all_streams() && Clock::now() - without_video < kWaitForMoreStreams) {
    if (is_interrupted()) return false;
    listen();
    if (failure_ || loss_) throw_failure();
    if (source_.has_given_up())
      throw InputLost("it has no streams that can be read; it may be damaged or cut short");
    if (!source_.streams().video) without_video = Clock::now();
    if (without_video - opened > kWaitForVideo)
      throw InputLost(concat("no video came within ", kWaitForVideo.count(), " seconds"));
  }
  return true;
}

bool Job::open_photo(const std::string& file) {
  PhotoFile photo(file);
  if (photo.is_animated()) {
    source_.replace_with(make_animation_source(std::move(photo)));
    return true;
  }
  footage_ = Footage::Photo;
  const gst::Caps caps = photo.caps();
  gst::Buffer frame = batch_.photos.detect(task_.input, caps.get(), photo.next_frame());
  has_poses_already_ = frame != nullptr;
  if (frame) source_.replace_with(make_still_source(caps.get(), std::move(frame)));
  return has_poses_already_;
}

void Job::build() {
  const Element analysis = has_poses_already_ ? make_bin("identity") : make_analysis(options_, footage_);
  detector_ = child(analysis.get(), "detector");
  if (task_.is_live && source_.is_multipart()) set_properties(detector_.get(), {{"mode", "live"}});
  if (footage_ == Footage::Recording && options_.writes_results()) look_ahead_in(analysis.get());
  recorder_.write_to(batch_.outputs.writers_for(task_.input, task_.is_live));
  recorder_.listen_at(pad_of(analysis.get(), "src").get(), footage_, task_.is_live);

  const MediaSource::Streams streams = source_.streams();
  gst_bin_add(GST_BIN(pipeline_.get()), analysis.get());
  add_outputs(analysis.get(), streams);
  const Pad entrance = pad_of(analysis.get(), "sink");
  complete_timestamps(entrance.get(), footage_);
  attach(streams.video, entrance.get());
  if (footage_ == Footage::Live)
    stall_watch_.emplace(entrance.get(), std::chrono::duration<double>(options_.patience));
  for (GstPad* stream : streams.unused) discard(stream);
}

void Job::look_ahead_in(GstElement* analysis) {
  gboolean smoothing = false;
  int max_poses = 0;
  g_object_get(detector_.get(), "smoothing", &smoothing, "max-poses", &max_poses, nullptr);
  if (!smoothing) return;
  look_ahead_.emplace(pad_of(child(analysis, "found").get(), "src").get(), max_poses,
                      child(analysis, "overlay") != nullptr);
}

void Job::add_outputs(GstElement* analysis, const MediaSource::Streams& streams) {
  output_ = batch_.outputs.picture_for(task_.input, footage_ == Footage::Photo, task_.is_live);
  const std::string type = output_ ? extension_of(output_->path()) : "";
  if (output_) {
    file_sink_ = make_file_sink(type, output_->draft(), footage_, task_.input);
    gst_bin_add(GST_BIN(pipeline_.get()), file_sink_.get());
  }
  if (options_.show) {
    window_ = make_window(footage_);
    gst_bin_add(GST_BIN(pipeline_.get()), window_.get());
  }

  if (file_sink_ && window_) {
    // Closing the window is an error to GStreamer, which must not keep the file from being finished.
    const Element fork = make_bin("tee name=fork ! queue max-size-buffers=2 ! errorignore convert-to=ok");
    gst_bin_add(GST_BIN(pipeline_.get()), fork.get());
    gst_element_link_many(analysis, fork.get(), window_.get(), nullptr);
    gst_element_link(child(fork.get(), "fork").get(), file_sink_.get());
  } else if (file_sink_ || window_) {
    gst_element_link(analysis, file_sink_ ? file_sink_.get() : window_.get());
  } else {
    discard(pad_of(analysis, "src").get());
  }

  for (GstPad* stream : streams.sound) {
    GstPad* track = file_sink_ ? add_sound_track(file_sink_.get(), type) : nullptr;
    if (file_sink_ && !track) say("the sound is left out, as no encoder for it is installed");
    if (track && options_.hides_something()) drop_tags(track, gst::may_hold_picture);
    track ? attach(stream, track) : discard(stream);
  }
}

void Job::attach(GstPad* from, GstPad* to) {
  if (gst_pad_link(from, to) != GST_PAD_LINK_OK) fail("it is decoded to a format that cannot be converted");
  if (GST_PAD_PARENT(from) == source_.element()) entrances_.emplace_back(GST_PAD(gst_object_ref(to)));
}

void Job::discard(GstPad* stream) {
  const Element sink = make_bin("fakesink async=false enable-last-sample=false");
  gst_bin_add(GST_BIN(pipeline_.get()), sink.get());
  attach(stream, pad_of(sink.get(), "sink").get());
}

void Job::play() {
  started_ = Clock::now();
  // A decoder may fail and still announce its streams. uridecodebin would then start all over, and wait for
  // ever for the thread that the source holds.
  GstState reached = GST_STATE_NULL;
  const bool has_failed =
      gst_element_get_state(source_.element(), &reached, nullptr, 0) == GST_STATE_CHANGE_FAILURE &&
      reached < GST_STATE_PAUSED;
  if (!has_failed) gst_bin_sync_children_states(GST_BIN(pipeline_.get()));
  if (has_failed || gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE) {
    const gst::Message error(gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline_.get()), GST_MESSAGE_ERROR));
    if (error) note_error(error.get());
    if (!loss_ && !failure_) failure_ = "the pipeline does not start";
    throw_failure();
  }
  source_.release(!task_.is_live && !options_.loop);
  while (!ended_) {
    if (is_interrupted()) wind_down();
    listen();
    watch_for_stalls();
    show_progress();
    if (winding_down_ && Clock::now() - *winding_down_ > kWaitForFileToClose) {
      if (!failure_) failure_ = "the output could not be finished";
      ended_ = true;
    }
  }
}

void Job::watch_for_stalls() {
  if (!stall_watch_ || ended_ || winding_down_) return;
  const uint64_t frames = recorder_.tally().frames;
  const StallWatch::News news = stall_watch_->check(frames);
  if (news == StallWatch::News::Resumed || (frames > 0 && std::exchange(task_.was_lost, false)))
    say("frames are coming");
  if (news != StallWatch::News::Stalled) return;
  const std::string stall = concat("no frame for ", options_.patience, " s");
  if (options_.reconnect) return note_loss(stall);
  say(stall + "; still waiting (--reconnect would open it anew)");
  try {
    recorder_.record_loss();
  } catch (const Error& error) {
    failure_ = error.what();
    salvage();
  }
}

void Job::listen() {
  const gst::Message message = next_message(pipeline_.get());
  if (!message) return;
  switch (GST_MESSAGE_TYPE(message.get())) {
    case GST_MESSAGE_ERROR:
      return note_error(message.get());
    case GST_MESSAGE_WARNING:
      return say("warning: " + text_of(message.get()));
    case GST_MESSAGE_LATENCY:
      gst_bin_recalculate_latency(GST_BIN(pipeline_.get()));
      return;
    case GST_MESSAGE_EOS:
      is_drained_ = true;
      ended_ = !options_.loop || winding_down_ ||
               !gst_element_seek_simple(pipeline_.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0);
      return;
    default:
      return;
  }
}

void Job::note_error(GstMessage* message) {
  if (comes_from(message, source_.element())) return note_loss(text_of(message));
  g_autoptr(GError) error = nullptr;
  gst_message_parse_error(message, &error, nullptr);
  const bool window_closed = comes_from(message, window_.get()) &&
                             g_error_matches(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND);
  const bool is_of_file = comes_from(message, file_sink_.get());
  if (!window_closed && !failure_)
    failure_ = (is_of_file ? concat("cannot write ", output_->path(), ": ") : "") + text_of(message);
  salvage();
  ended_ |= is_of_file;
}

void Job::note_loss(const std::string& reason) {
  if (!loss_ && !winding_down_) loss_ = reason;
  salvage();
}

/// A camera that was unplugged, or a file that is cut short, leaves frames that are worth keeping.
void Job::salvage() {
  wind_down();
  ended_ |= look_ahead_ ? !look_ahead_->has_results() : recorder_.tally().frames == 0;
}

void Job::wind_down() {
  if (winding_down_) return;
  winding_down_ = Clock::now();
  ended_ = !file_sink_;
  if (ended_) return;
  if (footage_ == Footage::Photo) {
    if (window_) stop_showing_photo(window_.get());
    return;
  }
  // Sound is decoded seconds ahead of the frames that wait for the model.
  cut_sound(file_sink_.get(), [this] { return recorder_.tally().position.value_or(Time::max()); });
  // Not through the source, as one that a demuxer pulls from ignores it. Each may wait for the other streams.
  for (const Pad& entrance : entrances_) {
    gst_element_call_async(
        pipeline_.get(),
        [](GstElement*, gpointer pad) { gst_pad_send_event(GST_PAD(pad), gst_event_new_eos()); },
        gst_object_ref(entrance.get()), gst_object_unref);
  }
}

void Job::say(const std::string& text) {
  progress_.clear();
  task_.input.say(text);
}

void Job::show_progress() {
  if (batch_.running > 1) return progress_.clear();
  const Tally tally = recorder_.tally();
  const std::optional<Time> length = source_.length();
  std::optional<double> done;
  if (tally.position && length) done = seconds(*tally.position) / seconds(*length);
  const double rate = tally.frames / seconds(Clock::now() - started_);
  progress_.show(done, concat("frame ", tally.frames, ", ", with_decimals(rate, 0), " fps, ",
                              count_of(tally.people, "person", "people")));
}

void Job::summarise(bool is_stopped, const std::string& backend) const {
  const Tally tally = recorder_.tally();
  if (footage_ == Footage::Photo) {
    std::cerr << concat(task_.input.name, ": ", count_of(tally.people, "person", "people"), "\n");
    return;
  }
  const double time = seconds(Clock::now() - started_);
  std::cerr << concat(task_.input.name, ": ", is_stopped ? "stopped after " : "",
                      count_of(tally.frames, "frame", "frames"), " in ", with_decimals(time, 1), " s (",
                      with_decimals(tally.frames / time, 1), " fps", backend.empty() ? "" : ", " + backend,
                      "); ", tally.summary(), "\n");
}

}  // namespace sinew::tools
