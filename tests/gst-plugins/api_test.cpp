// What an application sees: the C API, the signals, the messages and GStreamer's own metas.

#include <sinew/sinew.h>

#include <atomic>
#include <cmath>

#include "core/base/file.h"
#include "gst-plugins/interop/analytics.h"
#include "tests/gst-plugins/marker_fixture.h"
#include "tests/support/graph_builder.h"
#include "tests/support/hand_models.h"
#include "tests/support/onnx_writer.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;

class Api : public MarkerTest {
 protected:
  static std::vector<float> floats_of(const SinewTensor* tensor) {
    gsize size = 0;
    const auto* data = static_cast<const float*>(sinew_tensor_get_data(tensor, &size));
    return {data, data + size / sizeof(float)};
  }

  static std::vector<int64_t> shape_of(const SinewTensor* tensor) {
    gsize rank = 0;
    const gint64* sides = sinew_tensor_get_shape(tensor, &rank);
    return {sides, sides + rank};
  }

  template <typename T>
  static const T* first(const GList* list) {
    if (!list) fail("the list is empty");
    return static_cast<T*>(list->data);
  }
};

TEST_F(Api, PosesOutliveTheirPipeline) {
  g_autoptr(SinewPoses) poses = nullptr;
  {
    FedPipeline pipeline(chain() + kSink);
    pipeline.watch("convert", [](GstBuffer* frame) { EXPECT_EQ(sinew_poses_from_buffer(frame), nullptr); });
    pipeline.watch("sink", [&](GstBuffer* frame) { poses = sinew_poses_from_buffer(frame); });
    pipeline.feed_markers(kSize);
    pipeline.finish();
  }
  EXPECT_EQ(sinew_poses_get_source_pts(poses), 0u);
  EXPECT_STREQ(sinew_poses_get_skeleton(poses), "custom-3");
  g_auto(GStrv) names = sinew_poses_get_joint_names(poses);
  EXPECT_STREQ(names[2], "blue");

  g_autolist(SinewPose) people = sinew_poses_get_people(poses);
  const auto* person = first<SinewPose>(people);
  EXPECT_EQ(sinew_pose_get_id(person), 1);
  Keypoint green;
  ASSERT_TRUE(sinew_pose_get_joint(person, "green", &green.x, &green.y, &green.score));
  EXPECT_NEAR(green.x, usual_markers(kSize)[1].x, 0.5);
  g_autoptr(SinewTensor) keypoints = sinew_pose_get_keypoints(person);
  EXPECT_THAT(shape_of(keypoints), ElementsAre(3, 3));
  EXPECT_EQ(floats_of(keypoints)[4], green.y);
  EXPECT_FALSE(sinew_pose_get_joint(person, "tail", &green.x, &green.y, &green.score));
  EXPECT_EQ(sinew_pose_get_world(person), nullptr);
}

TEST_F(Api, APoseHasItsPartsEvenAfterOthersWereRefused) {
  const HandModels models(folder_);
  g_autoptr(SinewPoses) poses = nullptr;
  FedPipeline pipeline(concat("posedetect name=detect parts=hands model=", models.body(), " ! ", kSink));
  std::atomic<int> frames = 0;
  pipeline.watch("sink", [&](GstBuffer* frame) {
    if (++frames == 2) poses = sinew_poses_from_buffer(frame);
  });
  pipeline.feed_markers(kSize);
  wait_until([&] { return frames == 1; }, [] { return "no frame"; });
  pipeline.set("detect", "parts", "feet");
  pipeline.feed_markers(kSize);
  pipeline.finish();
  g_autofree char* kept = nullptr;
  g_object_get(pipeline.element("detect"), "parts", &kept, nullptr);
  EXPECT_STREQ(kept, "hands");

  g_autolist(SinewPose) people = sinew_poses_get_people(poses);
  const auto* person = first<SinewPose>(people);
  float score = 0;
  g_autoptr(SinewTensor) hand = sinew_pose_get_part(person, "left_hand", &score);
  ASSERT_TRUE(hand);
  EXPECT_THAT(shape_of(hand), ElementsAre(21, 3));
  EXPECT_NEAR(floats_of(hand)[0], usual_markers(kSize)[1].x, 1);
  EXPECT_NEAR(score, 0.9f, 1e-3);
  g_autoptr(SinewTensor) depth = sinew_pose_get_part_depth(person, "left_hand");
  EXPECT_GT(floats_of(depth).at(20), 0);
  g_auto(GStrv) names = sinew_pose_get_part_joint_names(person, "left_hand");
  EXPECT_STREQ(names[4], "thumb_tip");
  EXPECT_EQ(sinew_pose_get_part(person, "face", nullptr), nullptr);
}

TEST_F(Api, TensorsComeOnlyWhileTheyAreWanted) {
  Pipeline pipeline(
      concat("videotestsrc pattern=red num-buffers=20 ! video/x-raw,format=RGB,width=128,height=128 ! ",
             chain(), kSink));
  const std::array<const char*, 2> wanted{"brightness", nullptr};
  ASSERT_TRUE(sinew_want(pipeline.element("sink"), false, wanted.data()));
  std::vector<guint> counts;
  pipeline.watch("sink", [&](GstBuffer* frame) {
    g_autolist(SinewTensor) tensors = sinew_tensors_from_buffer(frame, "brightness");
    counts.push_back(g_list_length(tensors));
    if (counts.size() != 5) return;
    const auto* tensor = first<SinewTensor>(tensors);
    EXPECT_STREQ(sinew_tensor_get_dtype(tensor), "float32");
    EXPECT_THAT(floats_of(tensor), ElementsAre(FloatNear(1, 1e-3), FloatNear(0, 1e-3), FloatNear(0, 1e-3)));
    Point corner;
    sinew_tensor_to_frame(tensor, 64, 32, &corner.x, &corner.y);
    EXPECT_THAT((std::array{corner.x, corner.y}), ElementsAre(128, 64));
    sinew_want(pipeline.element("sink"), false, nullptr);
  });
  pipeline.run_or_throw();
  EXPECT_EQ(counts.front(), 1u);
  EXPECT_EQ(counts.back(), 0u);
}

TEST_F(Api, PosesAreASignalAMessageAndARegionOfInterest) {
  FedPipeline pipeline(chain("", "", "post-messages=true") + kSink);
  int signalled = 0;
  int posted = 0;
  const auto on_poses = +[](GstElement*, GstBuffer* frame, int* count) {
    g_autoptr(SinewPoses) poses = sinew_poses_from_buffer(frame);
    *count += poses != nullptr;
  };
  const auto on_message = +[](GstBus*, GstMessage* message, int* count) {
    g_autoptr(SinewPoses) poses = sinew_poses_from_message(message);
    if (!poses) return;
    ++*count;
    EXPECT_THAT(gst_structure_get_string(gst_message_get_structure(message), "json"), HasSubstr("keypoints"));
  };
  g_signal_connect(pipeline.element("parse"), "poses", G_CALLBACK(on_poses), &signalled);
  gst_bus_enable_sync_message_emission(GST_ELEMENT_BUS(pipeline.get()));
  g_signal_connect(GST_ELEMENT_BUS(pipeline.get()), "sync-message", G_CALLBACK(on_message), &posted);
  pipeline.watch("sink", [](GstBuffer* frame) {
    GstVideoRegionOfInterestMeta* region = gst_buffer_get_video_region_of_interest_meta_id(frame, 0);
    ASSERT_NE(region, nullptr);
    int track = 0;
    gst_structure_get_int(gst_video_region_of_interest_meta_get_param(region, "object_id"), "id", &track);
    EXPECT_EQ(track, 1);
    EXPECT_STREQ(g_quark_to_string(region->roi_type), "person");
    for (const Point marker : usual_markers(kSize)) {
      EXPECT_NEAR(marker.x, region->x + region->w / 2.0, region->w / 2.0 + 0.5);
      EXPECT_NEAR(marker.y, region->y + region->h / 2.0, region->h / 2.0 + 0.5);
    }
  });
  pipeline.feed_markers(kSize, 3);
  pipeline.finish();
  EXPECT_EQ(signalled, 3);
  EXPECT_EQ(posted, 3);
}

#ifdef SINEW_HAVE_ANALYTICS
TEST_F(Api, EachPersonIsATrackedDetection) {
  FedPipeline pipeline(chain() + kSink);
  std::vector<std::array<guint64, 3>> tracks;
  pipeline.watch("sink", [&](GstBuffer* frame) {
    GstAnalyticsRelationMeta* meta = gst_buffer_get_analytics_relation_meta(frame);
    ASSERT_NE(meta, nullptr);
    GstAnalyticsODMtd detection;
    gpointer cursor = nullptr;
    ASSERT_TRUE(
        gst_analytics_relation_meta_iterate(meta, &cursor, gst_analytics_od_mtd_get_mtd_type(), &detection));
    EXPECT_STREQ(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&detection)), "person");
    GstVideoRectangle box;
    float score = 0;
    gst_analytics_od_mtd_get_location(&detection, &box.x, &box.y, &box.w, &box.h, &score);
    const GstVideoRegionOfInterestMeta* region =
        gst_buffer_get_video_region_of_interest_meta_id(frame, static_cast<int>(detection.id));
    EXPECT_THAT((std::array{box.x, box.y, box.w, box.h}),
                ElementsAre(region->x, region->y, region->w, region->h));
    EXPECT_EQ(score, gst::find<gst::PoseMeta>(frame)->poses->poses.at(0).score);

    GstAnalyticsTrackingMtd track;
    cursor = nullptr;
    ASSERT_TRUE(gst_analytics_relation_meta_get_direct_related(
        meta, detection.id, GST_ANALYTICS_REL_TYPE_RELATE_TO, gst_analytics_tracking_mtd_get_mtd_type(),
        &cursor, &track));
    auto& [id, first_seen, last_seen] = tracks.emplace_back();
    gboolean lost = true;
    gst_analytics_tracking_mtd_get_info(&track, &id, &first_seen, &last_seen, &lost);
    EXPECT_FALSE(lost);
  });
  // Tracks are in running time, which this sets apart from the timestamps.
  gst_pad_set_offset(GST_PAD(pipeline.element("source")->srcpads->data), GST_SECOND);
  pipeline.feed_markers(kSize, 2);
  pipeline.finish();
  EXPECT_THAT(tracks, ElementsAre(ElementsAre(1, GST_SECOND, GST_SECOND),
                                  ElementsAre(1, GST_SECOND, GST_SECOND + GST_SECOND / 30)));
}
#endif

#ifdef SINEW_HAVE_TENSOR_META
TEST_F(Api, WantedTensorsAreATensorMetaUnderTheirIds) {
  write_file_atomically(model_ + ".modelinfo",
                        "[modelinfo]\nversion=1.0\n[image]\nranges=0,1\n[brightness]\nid=mean-colour\n");
  gst::Buffer frame;
  {
    Pipeline pipeline(
        concat("videotestsrc pattern=red num-buffers=1 ! video/x-raw,format=RGB,width=64,height=64 ! "
               "tensorconvert ! infer outputs=brightness,heatmaps model=",
               model_, " ! ", kSink));
    pipeline.watch("sink", [&](GstBuffer* seen) { frame.reset(gst_buffer_ref(seen)); });
    pipeline.run_or_throw();
  }
  GstTensorMeta* meta = gst_buffer_get_tensor_meta(frame.get());
  ASSERT_NE(meta, nullptr);
  EXPECT_GE(gst_tensor_meta_get_index_from_id(meta, g_quark_from_string("heatmaps")), 0);
  const int index = gst_tensor_meta_get_index_from_id(meta, g_quark_from_string("mean-colour"));
  ASSERT_GE(index, 0);
  const GstTensor* tensor = gst_tensor_meta_get(meta, index);
  EXPECT_EQ(tensor->data_type, GST_TENSOR_DATA_TYPE_FLOAT32);
  EXPECT_THAT(std::vector(tensor->dims, tensor->dims + tensor->num_dims), ElementsAre(1, 3));
  std::array<float, 3> colour{};
  gst_buffer_extract(tensor->data, 0, colour.data(), sizeof colour);
  EXPECT_THAT(colour, ElementsAre(FloatNear(1, 1e-3), FloatNear(0, 1e-3), FloatNear(0, 1e-3)));
}
#endif

TEST_F(Api, AnApplicationSuppliesInputsThatAreNotImages) {
  GraphBuilder graph;
  const ValueId gains = graph.input("gains", {kFreeSide});
  graph.output(graph.node("Mul", {graph.input("image", {1, 1, 1, 3}), gains}), "scaled");
  write_onnx(folder_ / "gains.onnx", graph.graph());

  Pipeline pipeline(
      concat("videotestsrc pattern=white num-buffers=2 ! video/x-raw,format=RGB ! tensorconvert name=convert "
             "fit=stretch",
             " mean=0 std=255 ! infer name=infer model=", folder_ / "gains.onnx", " ! ", kSink));
  const auto supply = [&](const std::vector<float>& values, size_t spare_bytes = 0) {
    g_autoptr(GBytes) bytes = g_bytes_new(values.data(), values.size() * sizeof(float) - spare_bytes);
    g_signal_emit_by_name(pipeline.element("infer"), "set-input", "gains", bytes);
  };
  std::vector<float> blues;
  float next = 3;
  pipeline.watch("convert", [&](GstBuffer*) {
    supply({1, 2, next}, next > 4);
    ++next;
  });
  pipeline.watch("sink", [&](GstBuffer* frame) {
    g_autolist(SinewTensor) tensors = sinew_tensors_from_buffer(frame, "scaled");
    blues.push_back(floats_of(first<SinewTensor>(tensors))[2]);
  });
  pipeline.run_or_throw();
  EXPECT_THAT(blues, ElementsAre(FloatNear(3, 1e-3), FloatNear(4, 1e-3)));
  pipeline.run();
  EXPECT_THAT(pipeline.errors(), ElementsAre(HasSubstr("11 bytes")));
}

TEST_F(Api, TheMaskHeadRunsOnlyWhileAMaskIsWanted) {
  SKIP_WITHOUT_DATA();
  const auto stage = [](const char* name, const char* model) {
    return concat("tensorconvert name=before-", name, " ! infer name=", name, " model=", data_path("models/"),
                  model, " ! poseparse smoothing=false ! ");
  };
  std::vector<double> multiply_adds;
  const auto play = [&](const std::function<void(Pipeline&, int frame)>& before_frame) {
    Pipeline pipeline(
        concat("filesrc location=", data_path("expected/blazepose/pose.jpg"),
               " ! jpegdec ! imagefreeze num-buffers=9 ! ", stage("detector", "pose_detection.tflite"),
               stage("landmarks", "pose_landmark_lite.tflite"), "poseoverlay name=overlay ! ", kSink));
    const auto& poses = pipeline.collect_poses("sink");
    int frame = 0;
    multiply_adds.clear();
    std::atomic<int> arrived = 0;
    pipeline.watch("before-detector", [&](GstBuffer*) {
      wait_until([&] { return arrived == frame; }, [] { return "a frame is stuck"; });
      before_frame(pipeline, frame++);
    });
    pipeline.watch("sink", [&](GstBuffer*) {
      multiply_adds.push_back(pipeline.stat("landmarks", "multiply-adds"));
      ++arrived;
    });
    pipeline.run_or_throw();
    return std::vector<PoseSet>(poses);
  };
  const std::vector<PoseSet> plain = play([](Pipeline&, int) {});
  const std::vector<PoseSet> switched = play([&](Pipeline& pipeline, int frame) {
    if (frame == 2 || frame == 4) pipeline.set("overlay", "draw-mask", frame == 2 ? "true" : "false");
    if (frame == 6 || frame == 8) sinew_want(pipeline.element("sink"), frame == 6, nullptr);
  });

  for (size_t frame = 0; frame < 9; ++frame) {
    const bool wanted = frame % 4 >= 2;
    EXPECT_EQ(switched.at(frame).masks.size(), wanted) << frame;
    EXPECT_NEAR(multiply_adds[frame], wanted ? 197.8e6 : 166.4e6, 0.1e6) << frame;
    for (size_t joint = 0; joint < 33; ++joint) {
      EXPECT_NEAR(switched[frame].poses.at(0).keypoints[joint].x, plain[frame].poses.at(0).keypoints[joint].x,
                  0.01);
      EXPECT_NEAR(switched[frame].poses.at(0).keypoints[joint].y, plain[frame].poses.at(0).keypoints[joint].y,
                  0.01);
    }
  }
}

TEST_F(Api, BlazePoseCanDoWithoutItsHeatmaps) {
  SKIP_WITHOUT_DATA();
  const std::vector<std::byte> lite = read_file(data_path("models/pose_landmark_lite.tflite"));
  write_file_atomically(folder_ / "lite.tflite", {reinterpret_cast<const char*>(lite.data()), lite.size()});
  std::vector<Keypoint> noses;
  for (const std::string family : {"blazepose", "blazepose-coarse"}) {
    write_file_atomically(folder_ / "lite.modelinfo", concat("[modelinfo]\nfamily=", family));
    Pipeline pipeline(
        concat("filesrc location=", data_path("expected/blazepose/pose.jpg"),
               " ! jpegdec ! posedetect name=detect model=", data_path("models/pose_detection.tflite"), ",",
               folder_ / "lite.tflite", " ! ", kSink));
    const auto& poses = pipeline.collect_poses("sink");
    pipeline.run_or_throw();
    noses.push_back(poses.at(0).poses.at(0).keypoints[0]);
    EXPECT_EQ(pipeline.stat("detect", "multiply-adds") <= 157e6, family != "blazepose");
  }
  EXPECT_LT(std::hypot(noses[0].x - noses[1].x, noses[0].y - noses[1].y), 10);
}

}  // namespace
}  // namespace sinew::test
