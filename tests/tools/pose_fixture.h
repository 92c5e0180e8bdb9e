#pragma once

#include <gst/video/video.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "core/base/file.h"
#include "tests/support/markers.h"
#include "tests/tools/program.h"

namespace sinew::test {

inline constexpr Size kSize{160, 120};
inline constexpr int kFrames = 12;
inline constexpr float kPixels = 1.5f;
/// videorate gives the frames their durations, without which an MP4 file ends before its last one.
inline const std::string kH264 = "videorate ! videoconvert ! video/x-raw,format=I420 ! x264enc";
inline const std::string kCamera = "gst:videotestsrc is-live=true ! ";

/// What a player finds in a file.
struct Media {
  std::string codec;
  std::string format;
  Size size;
  int frames = 0;
  bool is_tagged_as_turned = false;
};

inline Media inspect(const std::string& path) {
  Pipeline player(
      "filesrc name=file ! parsebin ! capsfilter name=coded "
      "caps=\"video/x-h264;video/x-vp9;video/x-vp8;image/jpeg;image/png\" "
      "! decodebin ! fakesink name=sink");
  g_object_set(player.element("file"), "location", path.c_str(), nullptr);
  Media media;
  const auto caps_at = [&](const char* name) {
    const gst::Object<GstPad> pad(gst_element_get_static_pad(player.element(name), "sink"));
    return gst::Caps(gst_pad_get_current_caps(pad.get()));
  };
  player.watch("sink", [&](GstBuffer*) {
    GstVideoInfo info;
    gst_video_info_from_caps(&info, caps_at("sink").get());
    media.codec = gst_structure_get_name(gst_caps_get_structure(caps_at("coded").get(), 0));
    media.format = info.finfo->name;
    media.size = {info.width, info.height};
    ++media.frames;
    const gst::Object<GstPad> pad(gst_element_get_static_pad(player.element("sink"), "sink"));
    for (guint i = 0; const gst::Event event{gst_pad_get_sticky_event(pad.get(), GST_EVENT_TAG, i)}; ++i) {
      GstTagList* tags = nullptr;
      gst_event_parse_tag(event.get(), &tags);
      GstVideoOrientationMethod turn{};
      media.is_tagged_as_turned |=
          gst_video_orientation_from_tag(tags, &turn) && turn != GST_VIDEO_ORIENTATION_IDENTITY;
    }
  });
  player.run_or_throw();
  return media;
}

inline double seconds_of_sound(const std::string& path) {
  constexpr double kRate = 8000;
  return output_of(concat("ffmpeg -nostdin -v error -i ", path, " -ac 1 -ar ", kRate, " -f u8 -")).size() /
         kRate;
}

class PoseCommand : public ::testing::Test {
 protected:
  /// Encodes frames of markers. `beside` may feed a muxer named `mux`.
  void record(const std::string& name, const std::string& encoding, int frames = kFrames, Size size = kSize,
              const std::string& beside = "") const {
    write_file_atomically(home_ / name, "");
    FedPipeline camera(concat(encoding, " ! filesink async=false location=", home_ / name, " ", beside));
    camera.set_caps(marker_caps(size));
    camera.set_state(GST_STATE_PLAYING);
    camera.feed_markers(size, frames);
    camera.finish();
  }

  Launch command(Words words) const {
    words.insert(words.begin(), {"pose", "--model", model_, "--backend", "cpu"});
    return sinew_at(home_.path(), words, environment_);
  }
  Outcome run(const Words& words) const { return Process(command(words)).outcome(); }
  Outcome succeed(const Words& words) const {
    const Outcome outcome = run(words);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }

  /// Makes a file as ffmpeg and its users do, which is not always as GStreamer would.
  std::string ffmpeg(const std::string& arguments) const {
    return output_of(concat("cd ", home_.path(), "; ffmpeg -nostdin -v error -y ", arguments));
  }

  /// Sends the signal twice once a few frames are in `poses`.
  Outcome interrupt(const Words& words, const std::string& poses, int signal = SIGINT) const {
    Process program(command(words));
    wait_until([&] { return lines_in(poses).size() >= 3; }, [&] { return program.output(); });
    program.signal(signal);
    program.signal(signal);
    return program.outcome();
  }

  Words lines_in(const std::string& name) const { return lines_of(text_in(home_ / name)); }

  static void expect_markers(const std::string& poses, size_t frames, Size size = kSize) {
    const Words lines = lines_of(poses);
    ASSERT_EQ(lines.size(), frames);
    const auto line = nlohmann::json::parse(lines.back());
    EXPECT_EQ(line.at("width"), size.width);
    const Markers markers = usual_markers(size);
    for (size_t i = 0; i < markers.size(); ++i) {
      const auto& joint = line.at("poses").at(0).at("keypoints").at(i);
      EXPECT_NEAR(joint.at(0).get<float>(), markers[i].x, kPixels);
      EXPECT_NEAR(joint.at(1).get<float>(), markers[i].y, kPixels);
    }
  }

  ScratchFolder home_;
  ScratchFolder models_;
  std::string model_ = write_marker_model(models_);
  Variables environment_;
};

}  // namespace sinew::test
