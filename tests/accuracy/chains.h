#pragma once

// Pieces of pipelines, in gst-launch syntax.

#include <cstdlib>
#include <iostream>

#include "tests/support/data.h"
#include "tests/support/pipeline.h"

namespace sinew::test {

inline std::string model_file(const std::string& name) {
  return concat("\"", data_path("models/" + name), "\"");
}

inline std::string decoded(const std::string& file, const std::string& decoder = "decodebin") {
  return concat("filesrc location=\"", data_path(file), "\" ! ", decoder);
}

/// The properties of a stage's three elements.
struct Stage {
  std::string convert;
  std::string infer;
  std::string parse;
};

inline std::string stage(const std::string& model, const Stage& properties = {}) {
  return concat(" ! tensorconvert ", properties.convert,
                " ! infer mode=every-frame threads=1 model=", model_file(model), " ", properties.infer,
                " ! poseparse ", properties.parse);
}

/// The first `infer` is named `detector`. Its tracks depend on the last bits, which only fp32 has alike on
/// every processor.
inline std::string blazepose(const std::string& convert = "") {
  return stage("pose_detection.tflite", {convert, "name=detector precision=fp32"}) +
         stage("pose_landmark_full.tflite", {"", "precision=fp32"});
}

/// `posedetect`, named `detect`, with each of the test data's models at hand by its file's name.
inline std::string posedetect(const std::string& properties = "") {
  setenv("SINEW_MODEL_PATH", concat(data_path("modern"), ":", data_path("models")).c_str(), true);
  return " ! posedetect name=detect mode=every-frame backend=cpu threads=1 " + properties;
}

inline constexpr const char* kSink = " ! fakesink name=sink async=false";

/// Prints a figure that the docs quote.
inline double report(const char* what, double figure) {
  std::cout << "[  FIGURE  ] " << what << ": " << figure << std::endl;
  return figure;
}

/// One set for each frame.
inline std::vector<PoseSet> poses_of(const std::string& chain) {
  Pipeline pipeline(chain + kSink);
  const auto& sets = pipeline.collect_poses("sink");
  pipeline.run_or_throw();
  return sets;
}

}  // namespace sinew::test
