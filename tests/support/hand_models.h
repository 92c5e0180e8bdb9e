#pragma once

// Stand-ins for a body model and the catalog's `hands`, for tests of what carries parts. The body's left
// elbow is the red marker and its left wrist the green one. The hand is found at that wrist, whatever the
// pixels.

#include <cstdlib>
#include <string>
#include <vector>

#include "core/base/file.h"
#include "tests/support/graph_builder.h"
#include "tests/support/markers.h"
#include "tests/support/onnx_writer.h"

namespace sinew::test {

class HandModels {
 public:
  /// The catalog's files are found in the folder for as long as this lasts.
  explicit HandModels(const ScratchFolder& folder) : body_(write_marker_model(folder, 1)) {
    write_file_atomically(body_ + ".modelinfo",
                          "[modelinfo]\nversion=1.0\nfamily=heatmaps\njoints=left_elbow,left_wrist,tail\n"
                          "[image]\nranges=0,1\n[heatmaps]\nid=heatmaps\n");
    write_constants(folder / "palm_detection_full.tflite",
                    {{{1, 2016, 18}, std::vector(2016 * 18, 0.0f)}, {{1, 2016, 1}, std::vector(2016, -9.0f)}},
                    192);
    // In a crop of 32 pixels, these two put the hand's wrist on the body's, and ask for the same crop again.
    write_constants(folder / "hand_recrop.tflite", {{{1, 1, 1, 4}, {16, 18.37f, 16, 30.22f}}});
    std::vector<float> joints{16, 25.6f, 0};
    for (int joint = 1; joint < 21; ++joint) joints.insert(joints.end(), {16, 9.6f, 1});
    write_constants(folder / "hand_landmark_full.tflite",
                    {{{1, 63}, joints}, {{1, 1}, {0.9f}}, {{1, 1}, {0}}});
    if (const char* path = std::getenv("SINEW_MODEL_PATH")) old_path_ = path;
    setenv("SINEW_MODEL_PATH", folder.path().c_str(), true);
  }
  ~HandModels() { setenv("SINEW_MODEL_PATH", old_path_.c_str(), true); }

  const std::string& body() const { return body_; }

 private:
  struct Output {
    Shape shape;
    std::vector<float> values;
  };

  static void write_constants(const std::string& path, const std::vector<Output>& outputs,
                              int64_t side = 32) {
    GraphBuilder graph;
    const ValueId mean = graph.node("ReduceMean", {graph.input("image", {1, 3, side, side})},
                                    {{"axes", Ints{1, 2, 3}}, {"keepdims", int64_t{0}}});
    const ValueId zero = graph.node("Min", {mean, graph.scalar(0)});
    for (size_t index = 0; index < outputs.size(); ++index) {
      const auto& [shape, values] = outputs[index];
      const ValueId sum = graph.node("Add", {graph.constant(Tensor::of(shape, values)), zero});
      graph.graph().values[graph.output(sum, concat("output_", index))].type.shape = shape;
    }
    write_onnx(path, graph.graph());
  }

  std::string body_;
  std::string old_path_;
};

}  // namespace sinew::test
