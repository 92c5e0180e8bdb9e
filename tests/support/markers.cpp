#include "tests/support/markers.h"

#include <gst/app/app.h>

#include <cmath>

#include "core/base/file.h"
#include "tests/support/graph_builder.h"
#include "tests/support/onnx_writer.h"

namespace sinew::test {
namespace {

constexpr int kSide = 64;
constexpr int kBallastChannels = 32;

/// Convolution weights that pass each channel through unchanged.
Tensor identity_weights(int outputs, int inputs, int taps) {
  Tensor weights({DType::Float32, {outputs, inputs, taps, taps}});
  for (int channel = 0; channel < std::min(outputs, inputs); ++channel) {
    weights.data<float>()[(channel * inputs + channel) * taps * taps + taps * taps / 2] = 1;
  }
  return weights;
}

std::string write_markers(const std::string& path, const char* family, int ballast) {
  GraphBuilder graph;
  const ValueId image = graph.input("image", {1, 3, kSide, kSide});
  ValueId x = graph.node("Conv", {image, graph.constant(identity_weights(kBallastChannels, 3, 1))});
  const ValueId weights = graph.constant(identity_weights(kBallastChannels, kBallastChannels, 3));
  for (int i = 0; i < ballast; ++i) x = graph.node("Conv", {x, weights}, {{"pads", Ints{1, 1, 1, 1}}});
  graph.output(graph.node("Conv", {x, graph.constant(identity_weights(3, kBallastChannels, 1))}), "heatmaps");
  graph.output(graph.node("ReduceMean", {image}, {{"axes", Ints{2, 3}}, {"keepdims", int64_t{0}}}),
               "brightness");

  write_onnx(path, graph.graph());
  write_file_atomically(path + ".modelinfo", concat("[modelinfo]\nversion=1.0\nfamily=", family,
                                                    "\njoints=red,green,blue\nbones=red-green-blue\n"
                                                    "[image]\nranges=0,1\n[heatmaps]\nid=heatmaps\n"));
  return path;
}

}  // namespace

std::string write_marker_model(const ScratchFolder& folder, int ballast) {
  return write_markers(folder / concat("markers-", ballast, ".onnx"), "heatmaps", ballast);
}

std::string write_following_marker_model(const ScratchFolder& folder) {
  return write_markers(folder / "following.onnx", "heatmaps-top-down", 0);
}

std::string write_centre_detector(const ScratchFolder& folder) {
  constexpr int kAnchors = 896;
  // Its place is (68, 68). The row is a face's box, the hips, and a point above the head.
  constexpr int kMiddleAnchor = 2 * (8 * 16 + 8);
  const std::vector<float> person{0, 0, 20, 20, -4, -4, -4, -40, 0, 0, 0, 0};

  GraphBuilder graph;
  const ValueId mean =
      graph.node("ReduceMean", {graph.input("image", {1, 3, 128, 128})}, {{"axes", Ints{2, 3}}});
  const auto head = [&](const char* name, const std::vector<float>& row, float elsewhere) {
    const int64_t count = kAnchors * std::ssize(row);
    const Tensor bias({DType::Float32, {count}});
    std::fill_n(bias.data<float>(), count, elsewhere);
    std::ranges::copy(row, bias.data<float>() + kMiddleAnchor * row.size());
    const ValueId zeros = graph.constant(Tensor({DType::Float32, {count, 3, 1, 1}}));
    const ValueId flat = graph.node("Conv", {mean, zeros, graph.constant(bias)});
    const ValueId rows = graph.node("Reshape", {flat, graph.ints({1, kAnchors, std::ssize(row)})});
    graph.graph().values[graph.output(rows, name)].type.shape = {1, kAnchors, std::ssize(row)};
  };
  head("boxes", person, 0);
  head("scores", {5}, -5);
  write_onnx(folder / "detector.onnx", graph.graph());
  return folder / "detector.onnx";
}

Markers usual_markers(const Rect& picture) {
  const auto at = [&](float x, float y) {
    return Point{picture.x + x * picture.width, picture.y + y * picture.height};
  };
  return {at(0.37f, 0.35f), at(0.63f, 0.43f), at(0.45f, 0.64f)};
}

Markers usual_markers(Size frame) { return usual_markers(FrameGeometry::whole(frame).visible); }

gst::Buffer marker_frame(Size size, const Markers& markers) {
  std::vector<uint8_t> pixels(size_t{4} * size.width * size.height);
  const float spread = static_cast<float>(std::max(size.width, size.height)) / 25;
  for (size_t colour = 0; colour < markers.size(); ++colour) {
    uint8_t* level = pixels.data() + colour;
    for (int y = 0; y < size.height; ++y) {
      for (int x = 0; x < size.width; ++x, level += 4) {
        const float distance =
            std::hypot(x + 0.5f - markers[colour].x, y + 0.5f - markers[colour].y) / spread;
        if (distance < 4) *level = std::lround(255 * std::exp(-distance * distance / 2));
      }
    }
  }
  return gst::Buffer(gst_buffer_new_memdup(pixels.data(), pixels.size()));
}

std::string marker_caps(Size size, const std::string& format) {
  return concat("video/x-raw,format=", format, ",width=", size.width, ",height=", size.height,
                ",framerate=30/1");
}

float marker_error(const PoseSet& set, const Markers& markers) {
  if (set.poses.size() != 1) return INFINITY;
  float error = 0;
  for (size_t i = 0; i < markers.size(); ++i) {
    const Keypoint& joint = set.poses[0].keypoints.at(i);
    const float distance = std::hypot(joint.x - markers[i].x, joint.y - markers[i].y);
    error = std::isnan(distance) ? INFINITY : std::max(error, distance);
  }
  return error;
}

FedPipeline::FedPipeline(const std::string& after_source)
    : Pipeline("appsrc name=source format=time max-bytes=0 ! " + after_source) {}

void FedPipeline::set_caps(const std::string& text) {
  if (GST_STATE_TARGET(get()) != GST_STATE_PLAYING) set_state(GST_STATE_PLAYING);
  const gst::Caps caps(gst_caps_from_string(text.c_str()));
  gst_app_src_set_caps(GST_APP_SRC(element("source")), caps.get());
}

void FedPipeline::feed(gst::Buffer frame) {
  feed(std::move(frame), gst_util_uint64_scale(frames_, GST_SECOND, 30));
}

void FedPipeline::feed(gst::Buffer frame, GstClockTime pts) {
  ++frames_;
  GST_BUFFER_PTS(frame.get()) = pts;
  gst_app_src_push_buffer(GST_APP_SRC(element("source")), frame.release());
}

void FedPipeline::feed_markers(Size size, int count) {
  set_caps(marker_caps(size));
  const gst::Buffer frame = marker_frame(size, usual_markers(size));
  for (int i = 0; i < count; ++i) feed(gst::Buffer(gst_buffer_copy_deep(frame.get())));
}

void FedPipeline::finish() {
  gst_app_src_end_of_stream(GST_APP_SRC(element("source")));
  run();
}

}  // namespace sinew::test
