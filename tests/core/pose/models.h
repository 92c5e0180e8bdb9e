#pragma once

// Models that are nothing but a signature, and results made up for them.

#include <cmath>
#include <utility>

#include "core/base/file.h"
#include "core/pose/selector.h"
#include "tests/support/data.h"

namespace sinew::test {

using Model = std::shared_ptr<const ModelDescription>;
using Outputs = std::vector<std::pair<std::string, Shape>>;

inline Graph signature(const Shape& input, const Outputs& outputs, DType input_type = DType::Float32) {
  Graph graph{.path = "/nowhere/model.onnx"};
  graph.inputs = {graph.add_value({"image", {input_type, input}})};
  for (const auto& [name, shape] : outputs)
    graph.outputs.push_back(graph.add_value({name, {DType::Float32, shape}}));
  return graph;
}

/// Makes the outputs come from one convolution, with weights of [out, height, width, in].
inline Graph with_convolution(Graph graph, const Shape& weights) {
  const ValueId constant = graph.add_constant("weights", Tensor({DType::Float32, weights}));
  graph.nodes.push_back({.op = "Conv", .inputs = {graph.inputs[0], constant}, .outputs = graph.outputs});
  return graph;
}

inline Model describe_with(Graph graph, const std::string& model_info,
                           const std::string& file = "model.onnx.modelinfo") {
  const ScratchFolder folder;
  graph.path = folder / "model.onnx";
  write_file_atomically(folder / file, model_info);
  return describe(graph);
}

inline Graph posenet() {
  return signature({-1, 3, -1, -1}, {{"displacement_bwd", {-1, 32, -1, -1}},
                                     {"displacement_fwd", {-1, 32, -1, -1}},
                                     {"heatmaps", {-1, 17, -1, -1}},
                                     {"offsets", {-1, 34, -1, -1}}});
}

inline Graph plain_heatmaps() { return signature({1, 192, 192, 3}, {{"maps", {1, 96, 96, 3}}}); }

inline Graph rtmo() {
  return signature({1, 3, 640, 640}, {{"dets", {1, -1, 5}}, {"keypoints", {1, -1, 17, 3}}});
}

inline Graph blazepose_detector() {
  return signature({1, 224, 224, 3}, {{"boxes", {1, 2254, 12}}, {"scores", {1, 2254, 1}}});
}

inline Graph blazepose() {
  return signature({1, 256, 256, 3}, {{"points", {1, 195}},
                                      {"presence", {1, 1}},
                                      {"mask", {1, 256, 256, 1}},
                                      {"heat", {1, 64, 64, 39}},
                                      {"world", {1, 117}}});
}

inline Tensor filled(const Shape& shape, float value = 0) {
  Tensor tensor({DType::Float32, shape});
  std::fill_n(tensor.data<float>(), tensor.count(), value);
  return tensor;
}

inline float& at(const Tensor& tensor, std::initializer_list<int64_t> index) {
  int64_t offset = 0;
  int axis = tensor.shape().rank() - static_cast<int>(index.size());
  for (const int64_t i : index) offset = offset * tensor.shape()[axis++] + i;
  return tensor.data<float>()[offset];
}

inline void put(float* target, std::initializer_list<float> values, int64_t step = 1) {
  for (const float value : values) *std::exchange(target, target + step) = value;
}

inline FrameStamp frame_at(double seconds, Size size = {640, 640}) {
  const Time time(std::llround(seconds * 1e9));
  return {time, time, FrameGeometry::whole(size)};
}

/// The result of looking at the whole of a frame.
inline Inference whole_frame(const Model& model, const FrameStamp& frame, std::vector<NamedTensor> outputs) {
  const Size size = model->image_inputs[0].size_for(frame.geometry.upright_bounds(), {});
  return {
      0, model, frame, size, *CropSelector(model).select(frame, size, {}, {.tiles = 0}), std::move(outputs)};
}

/// All that BlazePose's landmark model gives, with heatmaps that move no point.
inline std::vector<NamedTensor> blazepose_outputs(const Tensor& points, const Tensor& presence) {
  const int64_t count = points.shape()[0];
  return {{"points", points},
          {"presence", presence},
          {"heat", filled({count, 1, 1, 39}, -9)},
          {"world", filled({count, 117})}};
}

MATCHER_P3(IsAt, x, y, tolerance, concat("is within ", tolerance, " of (", x, ", ", y, ")")) {
  *result_listener << "which is at (" << arg.x << ", " << arg.y << ")";
  return std::hypot(arg.x - x, arg.y - y) <= tolerance;
}

}  // namespace sinew::test
