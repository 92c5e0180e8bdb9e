#include "tools/pose/job.h"

#include <iostream>

#include "tools/pose/sinks.h"
#include "tools/terminal/report.h"

namespace sinew::tools {
namespace {

constexpr GstClockTime kListenTime = 20 * GST_MSECOND;
/// A network camera may announce sound that never comes.
constexpr std::chrono::seconds kWaitForMoreStreams(3);
constexpr std::chrono::seconds kWaitForVideo(60);
constexpr std::chrono::seconds kWaitForFileToClose(60);
constexpr const char* kAllTiles = "256";

/// videoflip turns the pixels but leaves the tag, which would have them turned once more.
GstPadProbeReturn drop_orientation(GstPadProbeInfo* info) {
  GstEvent* event = GST_PAD_PROBE_INFO_EVENT(info);
  if (event->type != GST_EVENT_TAG) return GST_PAD_PROBE_OK;
  GstTagList* given = nullptr;
  gst_event_parse_tag(event, &given);
  GstTagList* tags = gst_tag_list_copy(given);
  gst_tag_list_remove_tag(tags, GST_TAG_IMAGE_ORIENTATION);
  gst_event_unref(event);
  info->data = gst_event_new_tag(tags);
  return GST_PAD_PROBE_OK;
}

bool comes_from(GstMessage* message, GstElement* bin) {
  return bin && gst_object_has_as_ancestor(GST_MESSAGE_SRC(message), GST_OBJECT(bin));
}

std::string count_of(uint64_t number, const char* one, const char* many) {
  return concat(number, " ", number == 1 ? one : many);
}

}  // namespace

Job::Job(Batch& batch, const std::string& input, const std::string& title, History& history)
    : batch_(batch),
      options_(batch.options),
      input_(input),
      history_(history),
      progress_(title),
      source_(input),
      pipeline_(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr)))),
      bus_(gst_element_get_bus(pipeline_.get())),
      is_live_(is_camera(input) || options_.reconnect) {
  gst_bin_add(GST_BIN(pipeline_.get()), source_.element());
}

Job::~Job() {
  gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
  // Or each try at a camera that gives nothing could leave a header behind.
  if (output_ && recorder_->tally().frames == 0) output_->discard();
}

void Job::run() {
  if (!open()) return;
  build();
  play();
  progress_.clear();
  const bool has_frames = recorder_->tally().frames > 0;
  try {
    if (has_frames && output_ && file_is_whole_) commit_output();
  } catch (const Error& error) {
    if (!failure_) failure_ = error.what();
  }
  if (has_frames) summarise();
  gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
  batch_.outputs.finish(poses_);
  if (failure_ || loss_) throw_failure();
  if (winding_down_) return;
  if (options_.reconnect) throw InputLost("the stream has ended");
  if (!has_frames) fail("it has no frames that can be decoded");
}

void Job::commit_output() {
  if (!has_pictures(file_sink_.get()))
    fail("the installed encoder's output does not fit ", output_->path(), "; try an .mkv file");
  // Or the pipeline, on its way down, would have it open the draft again.
  gst_element_set_locked_state(file_sink_.get(), true);
  gst_element_set_state(file_sink_.get(), GST_STATE_NULL);
  output_->commit();
}

void Job::throw_failure() const {
  if (failure_) fail(*failure_);
  const bool could_go_on = is_live_ && !options_.reconnect && recorder_ && recorder_->tally().frames > 0;
  throw InputLost(concat(loss_.value(), could_go_on ? "; --reconnect would wait for it" : ""));
}

bool Job::open() {
  if (source_.has_all_streams()) return true;
  const GstStateChangeReturn paused = gst_element_set_state(pipeline_.get(), GST_STATE_PAUSED);
  is_live_ |= paused == GST_STATE_CHANGE_NO_PREROLL;
  if (paused == GST_STATE_CHANGE_NO_PREROLL) gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);

  const Clock::time_point opened = Clock::now();
  Clock::time_point without_video = opened;
  while (!source_.has_all_streams() && Clock::now() - without_video < kWaitForMoreStreams) {
    if (batch_.interrupted) return false;
    listen();
    if (failure_ || loss_) throw_failure();
    if (source_.has_given_up())
      throw InputLost("it has no streams that can be read; it may be damaged or cut short");
    if (!source_.streams().video) without_video = Clock::now();
    if (without_video - opened > kWaitForVideo)
      throw InputLost(concat("no video came within ", kWaitForVideo.count(), " seconds"));
  }
  if (!source_.streams().video)
    throw InputLost("it has no video that the installed GStreamer plugins can decode");
  return true;
}

void Job::build() {
  const bool draws = options_.show || !options_.output.empty();
  // The queue lets drawing and encoding overlap with the next frame's inference.
  const Element analysis = make_bin(
      concat("videoconvert ! videoflip name=upright video-direction=auto ! posedetect name=detector ! "
             "queue name=queue max-size-buffers=2 max-size-bytes=0 max-size-time=0",
             draws ? " ! poseoverlay name=overlay" : ""));
  add_probe(pad_of(child(analysis.get(), "upright").get(), "src").get(), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            drop_orientation);
  detector_ = child(analysis.get(), "detector");
  set_properties(detector_.get(), options_.detector);
  if (source_.is_photo()) set_properties(detector_.get(), {{"tiles-per-pass", kAllTiles}});
  if (draws) set_properties(child(analysis.get(), "overlay").get(), options_.overlay);

  poses_ = batch_.outputs.poses_for(input_);
  recorder_.emplace(pad_of(child(analysis.get(), "queue").get(), "src").get(), input_, poses_.get(), is_live_,
                    history_);

  const Source::Streams streams = source_.streams();
  gst_bin_add(GST_BIN(pipeline_.get()), analysis.get());
  add_outputs(analysis.get(), streams);
  const Pad entrance = pad_of(analysis.get(), "sink");
  attach(streams.video, entrance.get());
  if (is_live_) stall_watch_.emplace(entrance.get(), std::chrono::duration<double>(options_.patience));
  for (GstPad* stream : streams.unused) discard(stream);
}

void Job::add_outputs(GstElement* analysis, const Source::Streams& streams) {
  const Footage footage = source_.is_photo() ? Footage::Photo : is_live_ ? Footage::Live : Footage::Recording;
  output_ = batch_.outputs.picture_for(input_, footage);
  const std::string type = output_ ? extension_of(output_->path()) : "";
  if (output_) {
    file_sink_ = make_file_sink(type, output_->draft(), footage);
    gst_bin_add(GST_BIN(pipeline_.get()), file_sink_.get());
  }
  if (options_.show) {
    window_ = make_window(footage);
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
    if (file_sink_ && !track)
      std::cerr << "sinew: the sound is left out, as no encoder for it is installed\n";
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
  gst_bin_sync_children_states(GST_BIN(pipeline_.get()));
  if (gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE) {
    const gst::Message error(gst_bus_pop_filtered(bus_.get(), GST_MESSAGE_ERROR));
    if (error) note_error(error.get());
    if (!loss_ && !failure_) failure_ = "the pipeline does not start";
    throw_failure();
  }
  source_.release();
  while (!ended_) {
    if (batch_.interrupted) wind_down();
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
  const uint64_t frames = recorder_->tally().frames;
  const StallWatch::News news = stall_watch_->check(frames);
  if (news == StallWatch::News::Resumed || (frames > 0 && std::exchange(history_.was_lost, false)))
    say("frames are coming");
  if (news != StallWatch::News::Stalled) return;
  const std::string stall = concat("no frame for ", options_.patience, " s");
  options_.reconnect ? note_loss(stall) : say(stall + "; still waiting (--reconnect would open it anew)");
}

void Job::listen() {
  const gst::Message message(gst_bus_timed_pop(bus_.get(), kListenTime));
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
      file_is_whole_ = true;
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
  ended_ |= !recorder_ || recorder_->tally().frames == 0;
}

void Job::wind_down() {
  if (winding_down_) return;
  winding_down_ = Clock::now();
  ended_ = !file_sink_;
  if (ended_) return;
  // Sound is decoded seconds ahead of the frames that wait for the model.
  cut_sound(file_sink_.get(), [this] { return recorder_->tally().position.value_or(Time::max()); });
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
  std::cerr << concat("sinew: ", input_, ": ", text, "\n");
}

void Job::show_progress() {
  const Tally tally = recorder_->tally();
  gint64 duration = 0;
  std::optional<double> done;
  if (tally.position && gst_pad_query_duration(source_.streams().video, GST_FORMAT_TIME, &duration) &&
      duration > 0)
    done = static_cast<double>(tally.position->count()) / static_cast<double>(duration);
  const double seconds = std::chrono::duration<double>(Clock::now() - started_).count();
  progress_.show(done, concat("frame ", tally.frames, ", ", with_decimals(tally.frames / seconds, 0),
                              " fps, ", count_of(tally.people, "person", "people")));
}

void Job::summarise() const {
  const Tally tally = recorder_->tally();
  const double seconds = std::chrono::duration<double>(Clock::now() - started_).count();
  g_autoptr(GstStructure) stats = nullptr;
  g_object_get(detector_.get(), "stats", &stats, nullptr);
  // There is none while the model loads.
  const char* backend = gst_structure_get_string(stats, "backend");

  std::cerr << input_ << ": ";
  if (source_.is_photo()) {
    std::cerr << count_of(tally.people, "person", "people");
  } else {
    std::cerr << (winding_down_ ? "stopped after " : "") << count_of(tally.frames, "frame", "frames")
              << " in " << with_decimals(seconds, 1) << " s (" << with_decimals(tally.frames / seconds, 1)
              << " fps" << (backend && *backend ? concat(", ", backend) : "") << "); people in "
              << tally.frames_with_people << ", at most " << tally.most_people << " at once";
  }
  std::cerr << '\n';
  if (output_ && output_->is_committed()) std::cerr << "  wrote " << output_->path() << '\n';
  if (output_ && output_->keeps_draft()) std::cerr << "  kept the unfinished " << output_->draft() << '\n';
  if (poses_ && poses_->path() != "-") std::cerr << "  wrote " << poses_->path() << '\n';
}

}  // namespace sinew::tools
