// Beside GStreamer's own analytics elements, and NNStreamer's streams.

#include "core/base/file.h"
#include "core/export/export.h"
#include "core/model/load.h"
#include "gst-plugins/interop/analytics.h"
#include "tests/gst-plugins/marker_fixture.h"
#include "tests/support/graph_builder.h"
#include "tests/support/onnx_writer.h"
#include "tests/support/optional.h"

namespace sinew::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pointwise;

using Interop = MarkerTest;

std::string caps_at(const Pipeline& pipeline, const char* element) {
  const gst::Caps caps(gst_pad_get_current_caps(GST_PAD(pipeline.element(element)->sinkpads->data)));
  g_autofree char* text = gst_caps_to_string(caps.get());
  return text;
}

std::vector<float> floats_in(GstBuffer* buffer) {
  std::vector<float> values(gst_buffer_get_size(buffer) / sizeof(float));
  gst_buffer_extract(buffer, 0, values.data(), values.size() * sizeof(float));
  return values;
}

gst::Buffer buffer_of(const std::vector<float>& values) {
  return gst::Buffer(gst_buffer_new_memdup(values.data(), values.size() * sizeof(float)));
}

TEST_F(Interop, InferTakesAndGivesNnstreamersTensors) {
  GraphBuilder graph;
  const ValueId rows = graph.input("rows", {1, kFreeSide, 2});
  graph.output(graph.node("Mul", {rows, graph.input("gains", {2})}), "scaled");
  graph.output(graph.node("Neg", {rows}), "negated");
  write_onnx(folder_ / "two.onnx", graph.graph());
  const auto run = [&](const char* dimensions, const std::vector<float>& values, const auto& check) {
    FedPipeline pipeline("infer model=" + folder_ / "two.onnx" + " ! " + kSink);
    pipeline.watch("sink", [&](GstBuffer* tensors) { check(tensors, caps_at(pipeline, "sink")); });
    pipeline.set_caps(concat(
        "other/tensors,format=static,num_tensors=2,framerate=30/1,types=float32.float32,dimensions=(string)",
        dimensions));
    pipeline.feed(buffer_of(values));
    pipeline.finish();
    return pipeline.errors();
  };

  int count = 0;
  const auto check = [&](GstBuffer* tensors, const std::string& caps) {
    ++count;
    EXPECT_EQ(gst_buffer_n_memory(tensors), 2);
    EXPECT_THAT(floats_in(tensors), ElementsAre(10, 200, 30, 400, -1, -2, -3, -4));
    EXPECT_THAT(caps, AllOf(HasSubstr("2:2:1\\,2:2:1"), HasSubstr("float32\\,float32"), HasSubstr("30/1")));
  };
  const std::vector<float> values{1, 2, 3, 4, 10, 100};
  EXPECT_THAT(run("2:2:1:1.2:1:1:1", values, check), IsEmpty());
  EXPECT_THAT(run("2:2.2:0:0", values, check), IsEmpty());
  EXPECT_THAT(run("4:1.2", values, check), ElementsAre(HasSubstr("input 'rows'")));
  EXPECT_THAT(run("2:2", values, check), ElementsAre(HasSubstr("takes 2: rows, gains")));
  EXPECT_THAT(run("2:2.2", {1, 2, 3, 4, 10}, check), ElementsAre(HasSubstr("has 4 bytes")));
  EXPECT_THAT(run("2:9223372036854775807.2", values, check), ElementsAre(HasSubstr("has 24 bytes")));
  EXPECT_EQ(count, 2);
}

TEST_F(Interop, FramesBecomeNnstreamersTensorsOnceForEachResult) {
  Pipeline pipeline(concat(
      "videotestsrc pattern=red num-buffers=4 ! video/x-raw,format=RGB,width=64,height=64 ! ",
      "tensorconvert ! infer interval=2 outputs=brightness model=", model_, " ! other/tensors ! ", kSink));
  std::vector<GstClockTime> times;
  pipeline.watch("sink", [&](GstBuffer* tensors) {
    times.push_back(tensors->pts);
    EXPECT_THAT(floats_in(tensors), Pointwise(FloatNear(1e-3), {1.0f, 0.0f, 0.0f}));
    EXPECT_THAT(caps_at(pipeline, "sink"), HasSubstr("dimensions=(string)3:1"));
  });
  pipeline.run_or_throw();
  EXPECT_THAT(times, ElementsAre(0, 2 * GST_SECOND / 30));
}

TEST_F(Interop, RegionsOfOnlyOtherTypesAreNamed) {
  FedPipeline pipeline(chain("roi-type=people") + kSink);
  gst::Buffer frame = marker_frame(kSize, usual_markers(kSize));
  gst_buffer_add_video_region_of_interest_meta(frame.get(), "person", 10, 10, 100, 100);
  pipeline.set_caps(marker_caps(kSize));
  pipeline.feed(std::move(frame));
  pipeline.finish();
  EXPECT_THAT(pipeline.warnings(), ElementsAre(HasSubstr("'people', only of: person")));
}

#ifdef SINEW_HAVE_ANALYTICS
TEST_F(Interop, DetectionsOfEveryRelationMetaAreRegionsAndEachCountsOnce) {
  FedPipeline pipeline("tensorconvert roi-type=person ! infer model=" + model_ + " ! " + kSink);
  gst::Buffer frame = marker_frame(kSize, usual_markers(kSize));
  gst_buffer_add_video_region_of_interest_meta(frame.get(), "person", 0, 10, 60, 60);
  for (const auto& [label, x] : {std::pair{"person", 0}, {"person\r", 30}, {"dog", 60}}) {
    GstAnalyticsODMtd detection;
    gst_analytics_relation_meta_add_od_mtd(gst_buffer_add_analytics_relation_meta(frame.get()),
                                           g_quark_from_string(label), x, 10, 60, 60, 0.9f, &detection);
  }
  std::vector<float> centres;
  pipeline.watch("sink", [&](GstBuffer* seen) {
    for (const Crop& crop : gst::find<gst::TensorMeta>(seen)->result.inference->selection.crops)
      centres.push_back(crop.region.centre.x);
  });
  pipeline.set_caps(marker_caps(kSize));
  pipeline.feed(std::move(frame));
  pipeline.finish();
  EXPECT_THAT(centres, ElementsAre(30, 60));
}
#endif

#ifdef SINEW_HAVE_KEYPOINT_META
TEST_F(Interop, EachDetectionContainsItsKeypoints) {
  FedPipeline pipeline(chain() + kSink);
  std::vector<Point> places;
  pipeline.watch("sink", [&](GstBuffer* frame) {
    GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(frame);
    GstAnalyticsGroupMtd group;
    gpointer cursor = nullptr;
    ASSERT_TRUE(gst_analytics_relation_meta_get_direct_related(
        meta, 0, GST_ANALYTICS_REL_TYPE_CONTAIN, gst_analytics_group_mtd_get_mtd_type(), &cursor, &group));
    EXPECT_TRUE(gst_analytics_mtd_has_semantic_tag(&group, "pose-3-kp"));
    GstAnalyticsKeypointMtd joint;
    for (gsize i = 0; gst_analytics_group_mtd_get_member(&group, i, &joint); ++i) {
      std::array<gint, 3> at{};
      GstAnalyticsKeypointDimensions dimensions{};
      gst_analytics_keypoint_mtd_get_position(&joint, &at[0], &at[1], &at[2], &dimensions);
      places.push_back({at[0] + 0.5f, at[1] + 0.5f});
    }
  });
  pipeline.feed_markers(kSize);
  pipeline.finish();
  ASSERT_EQ(places.size(), 3);
  for (size_t i = 0; i < places.size(); ++i)
    EXPECT_LT(std::hypot(places[i].x - usual_markers(kSize)[i].x, places[i].y - usual_markers(kSize)[i].y),
              1.2);
}
#endif

#ifdef SINEW_HAVE_TENSOR_META
TEST_F(Interop, PoseParseReadsTheTensorMetaOfAnotherElement) {
  constexpr Size kModelSize{64, 64};
  const auto parse = [&](const std::string& properties, Size size) {
    auto pipeline =
        std::make_unique<FedPipeline>(concat("tensorconvert ! infer outputs=heatmaps model=", model_,
                                             " ! poseparse name=parse ", properties, " ! ", kSink));
    // Without its own meta, infer is like any other inference element.
    pipeline->watch("parse", [](GstBuffer* frame) { gst::detach(frame, gst::find<gst::TensorMeta>(frame)); });
    pipeline->watch("sink", [&](GstBuffer* frame) {
      EXPECT_LT(marker_error(*gst::find<gst::PoseMeta>(frame)->poses, usual_markers(kModelSize)), 0.5);
    });
    pipeline->feed_markers(size, 2);
    pipeline->finish();
    return pipeline->errors();
  };
  EXPECT_THAT(parse("model=" + model_, kModelSize), IsEmpty());
  EXPECT_THAT(parse("", kModelSize), ElementsAre(HasSubstr("needs model=FILE")));
  EXPECT_THAT(parse("model=" + model_, kSize), ElementsAre(HasSubstr("scale them after poseparse")));
}
#endif

#ifdef SINEW_HAVE_TENSOR_CAPS
/// With GStreamer's real elements and trained weights.
class Upstream : public MarkerTest {
 protected:
  using Boxes = std::vector<std::array<int, 4>>;

  void SetUp() override { SKIP_WITHOUT_DATA(); }

  static void skip_without_element(const char* name) {
    if (!gst::Object<GstElementFactory>(gst_element_factory_find(name)))
      skip_for_lack_of(concat("element ", name));
  }

  /// YOLO11n-pose, cut to that many rows of its output, with a .modelinfo file as onnxinference needs it. The
  /// first five rows are a detector of people.
  std::string write_yolo(int64_t rows) const {
    GraphBuilder builder;
    Graph& graph = builder.graph() = *load_model(data_path("modern/yolo11n-pose-320.onnx"));
    const ValueId whole = graph.outputs.front();
    graph.outputs.clear();
    const ValueId cut =
        builder.node("Slice", {whole, builder.ints({0}), builder.ints({rows}), builder.ints({1})});
    graph.values[builder.output(cut, "people")].type = {DType::Float32, {1, rows, 2100}};
    if (rows == 5) graph.metadata.clear();
    const std::string path = folder_ / concat("yolo-", rows, ".onnx");
    write_file_atomically(path, encode_onnx(compile_to_onnx(graph, {}, TailPlace::Exported)));
    write_file_atomically(
        path + ".modelinfo",
        concat("[modelinfo]\nversion=1.0\ngroup-id=yolo-v8-out\n[", graph.values[graph.inputs[0]].name,
               "]\nid=image\ntype=float32\ndims=1,3,320,320\ndir=input\nranges=0.0,1.0;0.0,1.0;0.0,1.0\n"
               "[people]\nid=yolo-v8-out\ntype=float32\ndims=1,",
               rows, ",2100\ndir=output\ndims-order=col-major\n"));
    return path;
  }

  static std::string photo() {
    return concat("filesrc location=", data_path("expected/posenet/test_couple.jpg"),
                  " ! jpegdec ! videoconvertscale ! video/x-raw,format=RGB ! ");
  }

  std::string decoder() const {
    write_file_atomically(folder_ / "labels.txt", "person\n");
    return " ! yolov8tensordec label-file=" + folder_ / "labels.txt" + " ! ";
  }

  static Boxes boxes_from(const std::string& description) {
    Pipeline pipeline(description + kSink);
    Boxes boxes;
    pipeline.watch("sink", [&](GstBuffer* frame) {
      GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(frame);
      GstAnalyticsODMtd object;
      gpointer cursor = nullptr;
      while (meta && gst_analytics_relation_meta_iterate(meta, &cursor, gst_analytics_od_mtd_get_mtd_type(),
                                                         &object)) {
        auto& [x, y, width, height] = boxes.emplace_back();
        float confidence = 0;
        gst_analytics_od_mtd_get_location(&object, &x, &y, &width, &height, &confidence);
      }
    });
    pipeline.run_or_throw();
    return boxes;
  }

  static PoseSet poses_from(const std::string& description) {
    Pipeline pipeline(description + kSink);
    const auto& poses = pipeline.collect_poses("sink");
    pipeline.run_or_throw();
    return poses.at(0);
  }

  /// Both people in the photo, with their joints where another model has them.
  void expect_the_couple_after(const std::string& inference) const {
    const PoseSet found = poses_from(
        concat(photo(), inference, decoder(),
               "posedetect roi-type=person model=", data_path("modern/rtmpose-s-halpe26.onnx"), " ! "));
    const PoseSet expected = poses_from(concat(
        photo(), "videoscale ! video/x-raw,width=320,height=320,pixel-aspect-ratio=1/1 ! posedetect model=",
        data_path("modern/yolo11n-pose-320.onnx"), " ! "));
    ASSERT_EQ(found.poses.size(), 2);
    for (const Pose& person : expected.poses) {
      const auto has_these_shoulders = [&](const Pose& other) {
        return std::ranges::all_of(std::array{5, 6}, [&](int joint) {
          return std::hypot(other.keypoints[joint].x - person.keypoints[joint].x,
                            other.keypoints[joint].y - person.keypoints[joint].y) < 8;
        });
      };
      EXPECT_EQ(std::ranges::count_if(found.poses, has_these_shoulders), 1);
    }
  }
};

TEST_F(Upstream, InferFeedsADecoderWhoseDetectionsFeedTheTopDownStage) {
  const std::string model = write_yolo(5);
  // With one output, the model needs no file to name it.
  std::remove((model + ".modelinfo").c_str());
  expect_the_couple_after("tensorconvert ! infer model=" + model);
}

TEST_F(Upstream, InferSaysWhyItCannotFeedADecoder) {
  const std::string model = write_yolo(5);
  for (const auto& [rest, error] :
       {std::pair{"tensorconvert video-direction=90r ! infer model=" + model + decoder(), "whole, upright"},
        {"tensorconvert ! infer model=" + model_ + decoder(), "with id= in a .modelinfo"}}) {
    Pipeline pipeline(photo() + rest + kSink);
    pipeline.run();
    EXPECT_THAT(pipeline.errors(), ElementsAre(HasSubstr(error)));
  }
}

TEST_F(Upstream, OnnxInferenceFeedsTheTopDownStageThroughADecoder) {
  skip_without_element("onnxinference");
  expect_the_couple_after("onnxinference model-file=" + write_yolo(5));
}

TEST_F(Upstream, OnnxInferenceAndInferGiveADecoderTheSameBoxes) {
  skip_without_element("onnxinference");
  const std::string model = write_yolo(5);
  const Boxes theirs = boxes_from(photo() + "onnxinference model-file=" + model + decoder());
  EXPECT_EQ(theirs.size(), 2);
  EXPECT_EQ(boxes_from(photo() + "tensorconvert ! infer precision=fp32 model=" + model + decoder()), theirs);
  EXPECT_EQ(
      boxes_from(photo() + "tensorconvert ! infer precision=fp32 model=" + model + " ! tensordecodebin ! "),
      theirs);
}

TEST_F(Upstream, OnnxInferenceAndInferGivePoseParseTheSamePoses) {
  skip_without_element("onnxinference");
  const std::string model = write_yolo(56);
  const std::string source =
      photo() + "videoscale ! video/x-raw,width=320,height=320,pixel-aspect-ratio=1/1 ! ";
  const PoseSet theirs = poses_from(source + "onnxinference model-file=" + model + " ! poseparse ! ");
  const float shift = largest_shift(
      theirs, poses_from(source + "tensorconvert ! infer precision=fp32 model=" + model + " ! poseparse ! "));
  EXPECT_EQ(theirs.poses.size(), 2);
  EXPECT_LT(shift, 0.1);
  RecordProperty("shift", concat(shift));
}
#endif

}  // namespace
}  // namespace sinew::test
