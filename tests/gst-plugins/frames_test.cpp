// Formats, geometry and drawing: joints must land on their markers, whatever the frame is like.

#include <set>

#include "tests/gst-plugins/marker_fixture.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using Frames = MarkerTest;

const std::vector<std::string> kFormats{
    "NV12", "NV21", "I420", "YV12", "Y42B", "Y444", "YUY2", "UYVY", "YVYU", "NV16",      "RGBA",
    "BGRA", "RGBx", "BGRx", "ARGB", "ABGR", "xRGB", "xBGR", "RGB",  "BGR",  "P010_10LE", "I420_10LE"};

TEST_F(Frames, EveryFormatIsReadAndDrawnOn) {
  const Size odd{161, 123};
  for (const std::string& format : kFormats) {
    SCOPED_TRACE(format);
    FedPipeline pipeline(concat("videoconvert ! video/x-raw,format=", format, " ! ", chain(),
                                "poseoverlay line-width=6 ! videoconvert ! video/x-raw,format=RGBx ! ",
                                kSink));
    const auto& poses = pipeline.collect_poses("sink");
    std::string picture;
    pipeline.watch("sink", [&](GstBuffer* frame) { picture = bytes_of(frame); });
    pipeline.feed_markers(odd);
    pipeline.finish();

    ASSERT_THAT(pipeline.errors(), IsEmpty());
    const Markers markers = usual_markers(odd);
    EXPECT_LT(marker_error(poses.at(0), markers), 1.0);
    const auto brightness = [&](float x, float y) {
      const auto* pixel = reinterpret_cast<uint8_t*>(
          &picture.at(4 * (static_cast<int>(y) * odd.width + static_cast<int>(x))));
      return pixel[0] + pixel[1] + pixel[2];
    };
    EXPECT_GT(brightness((markers[0].x + markers[1].x) / 2, (markers[0].y + markers[1].y) / 2), 200)
        << "on a bone";
    EXPECT_LT(brightness(5, 5), 10) << "far from the skeleton";
  }
}

TEST_F(Frames, BayerIsDemosaiced) {
  for (const char* pattern : {"bggr", "gbrg", "grbg", "rggb"}) {
    FedPipeline pipeline(
        concat("videoconvert ! rgb2bayer ! video/x-bayer,format=", pattern, " ! ", chain(), kSink));
    const auto& poses = pipeline.collect_poses("sink");
    pipeline.feed_markers(kSize);
    pipeline.finish();
    ASSERT_THAT(pipeline.errors(), IsEmpty());
    EXPECT_LT(marker_error(poses.at(0), usual_markers(kSize)), 1.0) << pattern;
  }
}

TEST_F(Frames, MarkersReturnWithinHalfAPixelInEveryFit) {
  for (const Size size : {Size{192, 108}, Size{108, 192}, Size{128, 128}}) {
    for (const char* fit : {"letterbox", "stretch", "crop"}) {
      for (const char* aspect : {"1/1", "4/3"}) {
        FedPipeline pipeline(chain(concat("fit=", fit)) + kSink);
        const auto& poses = pipeline.collect_poses("sink");
        pipeline.set_caps(concat(marker_caps(size), ",pixel-aspect-ratio=", aspect));
        pipeline.feed(marker_frame(size, usual_markers(size)));
        pipeline.finish();
        EXPECT_LT(marker_error(poses.at(0), usual_markers(size)), 0.5)
            << size.width << " " << fit << " " << aspect;
      }
    }
  }
}

TEST_F(Frames, CropMetaLimitsWhatIsSeen) {
  const Size stored{200, 160};
  const Markers markers = usual_markers(Rect{60, 40, 128, 96});
  FedPipeline pipeline(chain() + "poseoverlay ! " + kSink);
  const auto& poses = pipeline.collect_poses("sink");
  gst::Buffer frame = marker_frame(stored, markers);
  gst_buffer_memset(frame.get(), 0, 255, 4 * stored.width * 30);
  gst_buffer_add_video_meta(frame.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_RGBx, stored.width,
                            stored.height);
  GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(frame.get());
  std::tie(crop->x, crop->y, crop->width, crop->height) = std::tuple(60, 40, 128, 96);
  pipeline.set_caps(marker_caps({128, 96}));
  pipeline.feed(std::move(frame));
  pipeline.finish();
  EXPECT_LT(marker_error(poses.at(0), markers), 0.5);
}

TEST_F(Frames, RowPaddingIsNeitherReadNorDrawnOn) {
  const int row = 4 * kSize.width;
  int stride = row + 200;
  const std::string tight = bytes_of(marker_frame(kSize, usual_markers(kSize)).get());
  std::string padded(static_cast<size_t>(stride) * kSize.height, '\xff');
  for (int y = 0; y < kSize.height; ++y) padded.replace(y * stride, row, tight, y * row, row);
  gst::Buffer frame(gst_buffer_new_memdup(padded.data(), padded.size()));
  std::array<gsize, 4> offsets{};
  std::array<gint, 4> strides{stride};
  gst_buffer_add_video_meta_full(frame.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_RGBx, kSize.width,
                                 kSize.height, 1, offsets.data(), strides.data());

  FedPipeline pipeline(chain() + "poseoverlay line-width=400 ! " + kSink);
  const auto& poses = pipeline.collect_poses("sink");
  std::string drawn;
  pipeline.watch("sink", [&](GstBuffer* out) { drawn = bytes_of(out); });
  pipeline.set_caps(marker_caps(kSize));
  pipeline.feed(std::move(frame));
  pipeline.finish();

  EXPECT_LT(marker_error(poses.at(0), usual_markers(kSize)), 0.5);
  EXPECT_NE(drawn, padded);
  for (int y = 0; y < kSize.height; ++y)
    ASSERT_EQ(drawn.substr(y * stride + row, 200), std::string(200, '\xff'));
  EXPECT_EQ(pipeline.stat("infer", "copies"), 0);
}

TEST_F(Frames, AShortBufferIsAnError) {
  FedPipeline pipeline(chain() + kSink);
  pipeline.set_caps(marker_caps(kSize));
  pipeline.feed(gst::Buffer(gst_buffer_new_allocate(nullptr, 1000, nullptr)));
  pipeline.finish();
  EXPECT_THAT(pipeline.errors(), ElementsAre(HasSubstr("1000 bytes is too short for a 160x120 RGBx frame")));
}

/// What the model saw, as JSON.
std::string heatmaps_seen(const std::string& elements, Size size,
                          const std::function<std::string(GstBuffer*)>& read) {
  FedPipeline pipeline(elements + "tensorjson tensors=heatmaps ! fakesink name=sink");
  std::string line;
  pipeline.watch("sink", [&](GstBuffer* text) { line = read(text); });
  pipeline.feed_markers(size);
  pipeline.finish();
  return line.substr(line.find("\"values\""));
}

TEST_F(Frames, TheModelSeesEveryOrientationUpright) {
  // At the model's own size no resampling rounds anything, so the tensors must be equal.
  const Size size{64, 48};
  const std::string upright = heatmaps_seen(chain(), size, bytes_of);
  const std::vector<std::pair<const char*, const char*>> stored_and_tag{
      {"identity", "rotate-0"},    {"90l", "rotate-90"},       {"180", "rotate-180"},
      {"90r", "rotate-270"},       {"horiz", "flip-rotate-0"}, {"ul-lr", "flip-rotate-270"},
      {"vert", "flip-rotate-180"}, {"ur-ll", "flip-rotate-90"}};
  for (const auto& [turn, tag] : stored_and_tag) {
    const std::string turned = concat("videoflip video-direction=", turn, " ! ");
    EXPECT_TRUE(heatmaps_seen(concat(turned, "taginject tags=image-orientation=", tag, " ! ", chain()), size,
                              bytes_of) == upright)
        << tag;
    for (const char* after : {"", "queue ! "}) {
      EXPECT_TRUE(heatmaps_seen(concat(turned, "taginject tags=image-orientation=", tag,
                                       " ! videoflip video-direction=auto ! ", after, chain()),
                                size, bytes_of) == upright)
          << tag << " is turned twice";
    }
    EXPECT_EQ(heatmaps_seen(turned + chain(), size, bytes_of) == upright, turn == std::string("identity"))
        << turn;
  }
  EXPECT_TRUE(heatmaps_seen("videoflip video-direction=90l ! " + chain("video-direction=90r"), size,
                            bytes_of) == upright);
  EXPECT_TRUE(heatmaps_seen("videoflip video-direction=horiz ! " + chain("", "", "mirrored=true"), size,
                            bytes_of) == upright);
}

TEST_F(Frames, PosesAreInStoredPixels) {
  FedPipeline pipeline("taginject tags=image-orientation=rotate-90 ! " + chain("", "", "mirrored=true") +
                       kSink);
  const auto& poses = pipeline.collect_poses("sink");
  pipeline.feed_markers(kSize);
  pipeline.finish();
  EXPECT_LT(marker_error(poses.at(0), usual_markers(kSize)), 0.5);
}

TEST_F(Frames, PosesFollowAScale) {
  const std::string scale = "videoscale ! video/x-raw,width=320,height=180,pixel-aspect-ratio=3/4 ! ";
  for (const std::string& elements :
       {chain() + scale, concat("tensorconvert ! infer model=", model_, " ! ", scale, "poseparse ! ")}) {
    FedPipeline pipeline(elements + kSink);
    const auto& poses = pipeline.collect_poses("sink");
    pipeline.feed_markers(kSize);
    pipeline.finish();
    EXPECT_LT(marker_error(poses.at(0), usual_markers(Size{320, 180})), 1.0) << elements;
  }
}

TEST_F(Frames, PosesFollowAScaleThatAddsBarsOrStretches) {
  const std::string infer = concat("infer model=", model_, " ! ");
  for (const auto& [borders, picture] :
       {std::pair("true", Rect{0, 40, 320, 240}), {"false", {0, 0, 320, 320}}}) {
    const std::string scale = concat("videoscale add-borders=", borders,
                                     " ! video/x-raw,width=320,height=320,pixel-aspect-ratio=1/1 ! ");
    for (const std::string& elements :
         {concat(chain(), "queue ! ", scale), concat("tensorconvert ! ", infer, scale, "poseparse ! "),
          concat("tensorconvert ! ", scale, infer, "poseparse ! ")}) {
      FedPipeline pipeline(elements + kSink);
      const auto& poses = pipeline.collect_poses("sink");
      pipeline.feed_markers(kSize);
      pipeline.finish();
      EXPECT_LT(marker_error(poses.at(0), usual_markers(picture)), 1.0) << elements;
    }
  }
}

TEST_F(Frames, PosesFollowAFlipOrCropOrAreGoneWithOneWarning) {
  // Only from this version do those elements say what they have done to a frame.
  constexpr bool kIsTold = GST_CHECK_VERSION(1, 28, 0);
  for (const auto& [change, map] : {std::pair("videoflip video-direction=horiz", Affine{-1, 0, 160, 0, 1, 0}),
                                    {"videoflip video-direction=90r", {0, -1, 120, 1, 0, 0}},
                                    {"videocrop left=20 top=10", Affine::shift(-20, -10)}}) {
    SCOPED_TRACE(change);
    FedPipeline pipeline(concat(chain(), change, " ! poseoverlay ! ", kSink));
    const auto& poses = pipeline.collect_poses("sink");
    pipeline.feed_markers(kSize, 3);
    pipeline.finish();
    EXPECT_THAT(pipeline.errors(), IsEmpty());
    ASSERT_EQ(poses.size(), kIsTold ? 3u : 0u);
    if (kIsTold) {
      Markers moved = usual_markers(kSize);
      for (Point& marker : moved) marker = map(marker);
      EXPECT_LT(marker_error(poses[0], moved), 1.0);
    } else {
      EXPECT_THAT(pipeline.warnings(), ElementsAre(HasSubstr("without poses")));
    }
  }
}

TEST_F(Frames, SizeAndFormatMayChangeWithWorkInFlight) {
  const std::vector<std::pair<Size, const char*>> changes{
      {{160, 120}, "RGBx"}, {{90, 150}, "RGBA"}, {{201, 99}, "RGBx"}};
  FedPipeline pipeline(
      concat("tensorconvert ! queue ! infer model=", model_, " ! queue ! poseparse ! poseoverlay ! ", kSink));
  const auto& poses = pipeline.collect_poses("sink");
  for (const auto& [size, format] : changes) {
    pipeline.set_caps(marker_caps(size, format));
    for (int i = 0; i < 10; ++i) pipeline.feed(marker_frame(size, usual_markers(size)));
  }
  pipeline.finish();
  ASSERT_EQ(poses.size(), 30u);
  for (size_t i = 0; i < poses.size(); ++i)
    EXPECT_LT(marker_error(poses[i], usual_markers(changes[i / 10].first)), 0.5) << i;
}

TEST_F(Frames, TheOverlayLeavesOtherBranchesAlone) {
  FedPipeline pipeline(
      concat("tee name=t ! queue ! ", chain(), "poseoverlay ! ", kSink, " t. ! queue ! fakesink name=other"));
  std::vector<gst::Buffer> others;
  std::set<std::string> drawn;
  pipeline.watch("other", [&](GstBuffer* frame) { others.emplace_back(gst_buffer_ref(frame)); });
  pipeline.watch("sink", [&](GstBuffer* frame) { drawn.insert(bytes_of(frame)); });
  pipeline.feed_markers(kSize, 5);
  pipeline.finish();

  const std::string original = bytes_of(marker_frame(kSize, usual_markers(kSize)).get());
  ASSERT_EQ(others.size(), 5u);
  for (const gst::Buffer& frame : others) EXPECT_TRUE(bytes_of(frame.get()) == original);
  EXPECT_EQ(drawn.size(), 1u);
  EXPECT_FALSE(drawn.contains(original));
  EXPECT_EQ(pipeline.stat("infer", "copies"), 5);
}

TEST_F(Frames, RegionsOfInterestAreUsedOnlyWhenNamed) {
  const Size size{320, 160};
  const Markers markers = usual_markers(Rect{180, 10, 130, 140});
  for (const std::string type : {"person", "dog"}) {
    FedPipeline pipeline(chain("roi-type=" + type) + kSink);
    const auto& poses = pipeline.collect_poses("sink");
    gst::Buffer frame = marker_frame(size, markers);
    gst_buffer_memset(frame.get(), 4 * size.width * 80, 255,
                      4 * 60);  // brighter than the markers, and outside the box
    gst_buffer_add_video_region_of_interest_meta(frame.get(), "person", 180, 10, 130, 140);
    pipeline.set_caps(marker_caps(size));
    pipeline.feed(std::move(frame));
    pipeline.finish();
    if (type == "person") {
      EXPECT_LT(marker_error(poses.at(0), markers), 1.0);
    } else {
      EXPECT_TRUE(poses.at(0).poses.empty());
    }
  }
}

}  // namespace
}  // namespace sinew::test
