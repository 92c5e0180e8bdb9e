#pragma once

#include <memory>
#include <string>

#include "tests/support/process.h"

// What the tests of scripts, applications and the docs' examples share.

namespace sinew::test {

inline constexpr const char* kPython =
    "GI_TYPELIB_PATH=" SINEW_API_FOLDER " LD_LIBRARY_PATH=" SINEW_API_FOLDER " /usr/bin/python3 ";
inline constexpr const char* kJsonSink = "SINK='posejson ! fdsink' ";

/// A network camera on loopback. Its source is an H.264 video, or a photo that it scales to `width`.
class RtspServer : public Process {
 public:
  /// Port 0 is any free one.
  explicit RtspServer(const std::string& source, const std::string& port = "0", int width = 0);

  std::string port() { return await(R"(^port (\d+)\n)"); }
  /// `user` ends in `@`.
  std::string url(const std::string& user = "") {
    return concat("rtsp://", user, "127.0.0.1:", port(), "/camera");
  }
};

/// A port on loopback that nothing listens on.
std::string free_port();

/// A shell command that prints what a TCP server on loopback sends, once that has started.
std::string tcp_client(const std::string& port);

/// Runs commands in a folder that holds `clip.mp4`, with the real models installed. The clip is two seconds
/// of a person at 720p: enough to fill the queues and encoders that a few small frames slip through.
class RealVideoTest : public ::testing::Test {
 protected:
  static constexpr size_t kFrames = 65;
  /// Plays the clip in whatever format and size the next element asks for.
  static constexpr const char* kCamera = "filesrc location=clip.mp4 ! decodebin ! videoconvert ! videoscale";

  void SetUp() override;

  /// The command, as it runs in the folder.
  std::string here(const std::string& command) const;
  /// Expects a line of JSON for each frame, nearly all with someone in them.
  static void expect_people(const std::string& lines);
  size_t frames_in(const std::string& video) const;

  /// One person for 13 seconds, at 720x1280.
  const std::string squats_ = data_path("videos/tfjs_pose_squats.mp4");
  const ScratchFolder folder_;
};

}  // namespace sinew::test
