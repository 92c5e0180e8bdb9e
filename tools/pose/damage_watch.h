#pragma once

#include <list>
#include <mutex>

#include "tools/pose/container_check.h"
#include "tools/pose/probes.h"

namespace sinew::tools {

/// Watches a video being read, to tell afterwards whether that was all of it. Demuxers and decoders are made
/// for playback, and skip what they cannot read.
class DamageWatch {
 public:
  explicit DamageWatch(const Input& input);

  /// `type` is that of the whole file. Call it before any data flows.
  void watch_demuxer(GstElement* demuxer, const GstStructure* type);
  /// The frames that come out of the decoder.
  void watch_frames(GstPad* decoded);
  /// For a stream with no end, whose frames' times must not pile up.
  void stop();

  /// What is wrong with the video, once its stream has ended.
  std::optional<std::string> damage();

 private:
  /// The times of a video track's frames as the demuxer gives them, from the first keyframe on.
  struct Track {
    Pad pad;
    std::optional<Time> first_keyframe;
    size_t frames = 0;
    std::vector<Time> times;
  };

  void watch_track(GstPad* coded);
  void note_coded_frame(Track& track, GstBuffer* frame);
  std::optional<std::string> container_damage();
  std::optional<std::string> undecoded_frames();

  /// Empty unless the input is a regular file.
  std::optional<std::string> path_;
  std::mutex mutex_;
  bool is_stopped_ = false;
  std::optional<ContainerCheck> container_;
  Pad bytes_;
  uint64_t bytes_seen_ = 0;
  std::list<Track> tracks_;
  Pad decoded_;
  std::vector<Time> decoded_times_;
};

}  // namespace sinew::tools
