#pragma once

#include <array>
#include <string>

#include "tests/support/data.h"
#include "tests/support/pipeline.h"

// A stand-in for people and a pose model that needs no download: frames with a red, a green and a blue spot,
// and a model whose three heatmaps are the colours of its input.

namespace sinew::test {

using Markers = std::array<Point, 3>;

/// Writes the model and its .modelinfo, and gives its path. Its outputs are `heatmaps` and `brightness`.
/// `ballast` adds that many convolutions that change nothing, each of 38 million multiply-adds.
std::string write_marker_model(const ScratchFolder& folder, int ballast = 0);

/// The same as a second stage, whose crop follows the markers.
std::string write_following_marker_model(const ScratchFolder& folder);
/// A first stage in BlazePose's form, which always finds one person in the middle of the picture.
std::string write_centre_detector(const ScratchFolder& folder);

/// Three places well inside a picture, unlike under any flip or turn.
Markers usual_markers(const Rect& picture);
Markers usual_markers(Size frame);

/// RGBx, with the default stride.
gst::Buffer marker_frame(Size size, const Markers& markers);
std::string marker_caps(Size size, const std::string& format = "RGBx");

/// The largest distance from a joint to its marker. Infinite unless there is exactly one pose.
float marker_error(const PoseSet& set, const Markers& markers);

/// A pipeline that starts with an appsrc named `source`, which the test feeds.
class FedPipeline : public Pipeline {
 public:
  explicit FedPipeline(const std::string& after_source);

  void set_caps(const std::string& caps);
  /// Stamps the frame as the next at 30 a second.
  void feed(gst::Buffer frame);
  void feed(gst::Buffer frame, GstClockTime pts);
  void feed_markers(Size size, int count = 1);
  /// Ends the stream, waits for it and stops.
  void finish();

 private:
  int frames_ = 0;
};

}  // namespace sinew::test
