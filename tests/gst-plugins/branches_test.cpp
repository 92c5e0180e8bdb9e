// Tees, late branches and lost frames, with models whose crops follow a person.

#include <atomic>

#include "core/base/file.h"
#include "tests/gst-plugins/marker_fixture.h"
#include "tests/support/process.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kFrames =
    "videotestsrc pattern=ball num-buffers=12 ! video/x-raw,width=96,height=64 ! ";

using Branches = MarkerTest;

class FollowingBranches : public MarkerTest {
 protected:
  void SetUp() override { SKIP_WITHOUT_DATA(); }

  static std::string photo() {
    return concat("filesrc location=", data_path("expected/blazepose/pose.jpg"),
                  " ! jpegdec ! imagefreeze num-buffers=12 ! ");
  }
  static std::string movenet() { return data_path("models/movenet_lightning_fp16.tflite"); }
  static std::string blazepose() { return data_path("models/pose_landmark_lite.tflite"); }

  static std::vector<float> noses(const std::string& elements) {
    Pipeline pipeline(photo() + elements);
    const auto& sets = pipeline.collect_poses("sink");
    pipeline.run_or_throw();
    EXPECT_THAT(pipeline.warnings(), IsEmpty());
    std::vector<float> found;
    for (const PoseSet& set : sets) found.push_back(set.poses.at(0).keypoints[0].x);
    return found;
  }
};

TEST_F(FollowingBranches, QueuesAndOtherBranchesChangeNothing) {
  const std::string infer = "infer model=" + movenet();
  const std::string parse = concat(" ! poseparse ! ", kSink);
  const std::vector<float> alone = noses("tensorconvert ! " + infer + parse);
  ASSERT_EQ(alone.size(), 12u);
  EXPECT_EQ(noses("tensorconvert ! queue ! " + infer + " ! queue" + parse), alone);
  EXPECT_EQ(noses(concat("tensorconvert ! tee name=t ! queue ! infer model=", model_,
                         " ! poseparse ! fakesink t. ! queue ! ", infer, parse)),
            alone);
  // The first sink prerolls and blocks, while videorate needs a second frame.
  EXPECT_EQ(noses("tensorconvert ! " + infer +
                  " ! tee name=t ! queue ! fakesink t. ! queue ! poseparse ! identity name=sink ! videorate "
                  "! fakesink"),
            alone);
}

TEST_F(Branches, WhatHappensBetweenTheElementsChangesNoResultAndStallsNothing) {
  const std::string finder = "infer model=" + write_centre_detector(folder_);
  const std::string landmarks = "infer model=" + write_following_marker_model(folder_);
  const auto noses = [&](const std::string& elements) {
    FedPipeline pipeline(elements + kSink);
    std::map<GstClockTime, float> found;
    pipeline.watch("sink", [&](GstBuffer* frame) {
      found[frame->pts] = gst::find<gst::PoseMeta>(frame)->poses->poses.at(0).keypoints[0].x;
    });
    const gst::Object<GstElement> valve(gst_bin_get_by_name(GST_BIN(pipeline.get()), "valve"));
    if (valve) {
      pipeline.watch("valve", [&, frame = 0](GstBuffer*) mutable {
        pipeline.set("valve", "drop", ++frame % 4 == 0 ? "true" : "false");
      });
    }
    pipeline.set_caps(marker_caps(kSize));
    for (int i = 0; i < 20; ++i)
      pipeline.feed(marker_frame(kSize, usual_markers(Rect{1.0f * i, 0, 160, 120})));
    pipeline.finish();
    EXPECT_THAT(pipeline.errors(), IsEmpty());
    EXPECT_THAT(pipeline.warnings(), IsEmpty());
    EXPECT_EQ(found.size(), valve ? 15u : 20u);
    return found;
  };
  const auto expected =
      noses(concat("posedetect model=", finder.substr(12), ",", landmarks.substr(12), " ! "));
  const std::vector<std::string> chain{"tensorconvert", finder,    "poseparse",
                                       "tensorconvert", landmarks, "poseparse"};
  for (const char* between : {"queue", "tee name=t ! queue ! fakesink async=false t. ! queue",
                              "valve name=valve drop-mode=forward-sticky-events"}) {
    for (ptrdiff_t place = 1; place < std::ssize(chain); ++place) {
      std::vector<std::string> elements = chain;
      elements.insert(elements.begin() + place, between);
      SCOPED_TRACE(join(elements, " ! "));
      EXPECT_THAT(noses(join(elements, " ! ") + " ! "), ::testing::IsSubsetOf(expected));
    }
  }
}

TEST_F(Branches, EachParserOfOneModelKeepsItsOwnSettings) {
  FedPipeline pipeline(concat("tensorconvert ! infer model=", model_, " ! tee name=t ! queue ! poseparse ! ",
                              kSink, " t. ! queue ! poseparse min-score=1 ! fakesink name=strict"));
  const auto& usual = pipeline.collect_poses("sink");
  const auto& strict = pipeline.collect_poses("strict");
  pipeline.feed_markers(kSize, 2);
  pipeline.finish();
  EXPECT_EQ(usual.at(0).poses.size(), 1u);
  EXPECT_THAT(strict.at(0).poses, IsEmpty());
}

TEST_F(FollowingBranches, ThePersonIsFoundAgainAfterTheDetectorGoes) {
  Pipeline pipeline(
      concat(photo(), "identity name=first ! posedetect name=detect model=", blazepose(), " ! ", kSink));
  const auto& sets = pipeline.collect_poses("sink");
  int frame = 0;
  pipeline.watch("first", [&](GstBuffer*) {
    if (++frame == 5) pipeline.set("detect", "model", movenet());
  });
  pipeline.run_or_throw();
  EXPECT_EQ(sets.back().skeleton->name, "coco-17");
  EXPECT_EQ(sets.back().poses.size(), 1u);
}

TEST_F(FollowingBranches, AWishForMasksPassesAnotherModel) {
  Pipeline pipeline(concat(photo(), "posedetect model=", blazepose(),
                           " ! tensorconvert roi-type=person ! infer model=", model_,
                           " ! poseoverlay draw-mask=true ! ", kSink));
  const auto& sets = pipeline.collect_poses("sink");
  pipeline.run_or_throw();
  EXPECT_EQ(sets.back().masks.size(), 1u);
}

TEST_F(Branches, OneMayJoinWhilePlaying) {
  const std::string infer = "infer model=" + model_;
  const std::vector<std::pair<std::string, std::string>> trunk_and_branch{
      {"tensorconvert ! " + infer + " outputs=brightness", "poseparse"},
      {"tensorconvert", infer + " ! poseparse"}};
  for (const auto& [trunk, branch] : trunk_and_branch) {
    const std::string first = trunk == "tensorconvert" ? infer : "identity";
    Pipeline pipeline(concat(kFrames, trunk, " ! tee name=t ! ", first, " ! ", kSink));
    std::atomic<int> frames = 0;
    std::atomic<int> with_people = 0;
    pipeline.watch("t", [&, text = concat(branch, " ! fakesink name=late async=false")](GstBuffer*) {
      if (++frames != 3) return;
      GstElement* added = gst_parse_bin_from_description(text.c_str(), true, nullptr);
      gst_bin_add(GST_BIN(pipeline.get()), added);
      pipeline.watch("late", [&](GstBuffer* frame) {
        with_people += !gst::find<gst::PoseMeta>(frame)->poses->poses.empty();
      });
      gst_element_sync_state_with_parent(added);
      gst_element_link(pipeline.element("t"), added);
    });
    write_file_atomically(
        model_ + ".modelinfo",
        "[modelinfo]\nfamily=heatmaps\njoints=a,b,c\nmin-score=0\n[heatmaps]\nid=heatmaps\n");
    pipeline.run_or_throw();
    EXPECT_GE(with_people, 6) << branch;
  }
}

TEST_F(Branches, APausedParserDoesNotStarveOneThatNeedsMoreFramesToStart) {
  Pipeline pipeline(concat(kFrames, "tensorconvert ! infer model=", write_following_marker_model(folder_),
                           " ! tee name=t ! queue ! poseparse ! ", kSink,
                           " t. ! queue ! fakesink name=other"));
  const auto& sets = pipeline.collect_poses("sink");
  // As an encoder would, this swallows the first frames.
  const auto swallow = [](GstPad*, GstPadProbeInfo* info, gpointer) {
    return GST_BUFFER_OFFSET(info->data) < 5 ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(GST_PAD(pipeline.element("other")->sinkpads->data), GST_PAD_PROBE_TYPE_BUFFER, swallow,
                    nullptr, nullptr);
  pipeline.run_or_throw();
  EXPECT_EQ(sets.size(), 12u);
  EXPECT_THAT(pipeline.warnings(), IsEmpty());
}

TEST_F(Branches, AnEventFollowsTheHeldFramesWithoutWaitingForAPausedSink) {
  Pipeline pipeline(concat(kFrames, chain(), kSink));
  std::atomic<bool> sent = false;
  pipeline.watch("convert", [&](GstBuffer* frame) {
    if (GST_BUFFER_OFFSET(frame) != 2) return;
    gst_pad_send_event(GST_PAD(pipeline.element("convert")->sinkpads->data),
                       gst_event_new_tag(gst_tag_list_new(GST_TAG_TITLE, "late", nullptr)));
    sent = true;
  });
  pipeline.watch("sink", [&](GstBuffer* frame) {
    const gst::Event tag(
        gst_pad_get_sticky_event(GST_PAD(pipeline.element("sink")->sinkpads->data), GST_EVENT_TAG, 0));
    EXPECT_EQ(tag != nullptr, GST_BUFFER_OFFSET(frame) >= 2);
  });
  pipeline.set_state(GST_STATE_PAUSED);
  wait_until([&] { return sent.load(); }, [] { return "the event waits for the sink"; });
  pipeline.run_or_throw();
  EXPECT_EQ(pipeline.stat("infer", "frames-inferred"), 12);
}

TEST_F(Branches, AFrameThatGoesNowhereIsAnError) {
  Pipeline pipeline("videotestsrc num-buffers=1 ! tensorconvert ! infer model=" + model_);
  pipeline.run();
  EXPECT_THAT(pipeline.errors(), ElementsAre(HasSubstr("not-linked")));
}

}  // namespace
}  // namespace sinew::test
