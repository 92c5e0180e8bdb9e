// What the model sees, where poses land and what is drawn, on every back end and in every kind of memory.

#include <cmath>

#include "core/image/convert_reference.h"
#include "tests/core/image/frame.h"
#include "tests/gst-plugins/faults/platform.h"
#include "tests/support/graph_builder.h"

namespace sinew::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr int kSide = 64;

struct Shot {
  std::string caps;
  gst::Buffer frame;
  /// Called as the frame enters the converter, and as it enters the overlay.
  std::function<void(Pipeline&, GstBuffer*)> before_converter;
  std::function<void(GstBuffer*)> before_overlay;
};

struct Print {
  PoseSet poses;
  /// The marker model's output, which is its input.
  Tensor seen;
  FrameStore::Content plain;
  FrameStore::Content drawn;

  double level(int x, int y, int channel) const {
    return 255 * seen.number((channel * kSide + y) * kSide + x);
  }
};

Shot marker_shot(Size size, const Markers& markers, const std::string& more_caps = "") {
  return {marker_caps(size, "RGBA") + more_caps, marker_frame(size, markers)};
}

auto setting(const char* element, const char* property, const std::string& value) {
  return [=](Pipeline& pipeline, GstBuffer*) { pipeline.set(element, property, value); };
}

/// Limited-range BT.601 unless the caps are to say otherwise.
Shot yuv_shot(const Frame& frame, const std::string& format, const std::string& colorimetry = "bt601") {
  const Image& image = frame.image();
  const guint planes = format == "NV12" ? 2 : 3;
  std::string bytes;
  std::array<gsize, 4> offsets{};
  std::array<gint, 4> strides{};
  for (guint plane = 0; plane < planes; ++plane) {
    const Size samples = frame.samples_in(static_cast<int>(plane));
    offsets[plane] = bytes.size();
    strides[plane] = static_cast<gint>(image.planes[plane].stride);
    const size_t last_row = samples.width * image.format.components[plane].step;
    bytes.append(reinterpret_cast<char*>(image.planes[plane].data),
                 strides[plane] * (samples.height - 1) + last_row);
    bytes.resize(GST_ROUND_UP_4(bytes.size()));
  }
  gst::Buffer buffer(gst_buffer_new_memdup(bytes.data(), bytes.size()));
  gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE,
                                 gst_video_format_from_string(format.c_str()), image.size.width,
                                 image.size.height, planes, offsets.data(), strides.data());
  return {concat(marker_caps(image.size, format), ",chroma-site=jpeg,colorimetry=", colorimetry),
          std::move(buffer)};
}

class Pictures : public PlatformTest {
 protected:
  /// Plays the shots as one stream, in which no frame may leave its memory.
  std::vector<Print> film(std::vector<Shot> shots, const std::string& overlay = "") {
    // A stream's first frame is made before there is a pool to offer.
    shots.insert(shots.begin(), marker_shot(kSize, usual_markers(kSize)));
    FedPipeline pipeline(
        concat(upload_and_chain("outputs=heatmaps"), "poseoverlay name=overlay ", overlay, " ! ", kSink));
    std::vector<Print> prints;
    pipeline.watch("convert", [&, next = shots.begin()](GstBuffer* frame) mutable {
      if (const Shot& shot = *next++; shot.before_converter) shot.before_converter(pipeline, frame);
    });
    pipeline.watch("overlay", [&](GstBuffer* frame) {
      if (const Shot& shot = shots[prints.size()]; shot.before_overlay) shot.before_overlay(frame);
      const auto& outputs = gst::find<gst::TensorMeta>(frame)->result.inference->outputs;
      prints.push_back({*gst::find<gst::PoseMeta>(frame)->poses,
                        outputs.empty() ? Tensor() : outputs[0].tensor, store_->read(frame)});
    });
    pipeline.watch("sink", [&](GstBuffer* frame) { prints.back().drawn = store_->read(frame); });
    for (Shot& shot : shots) {
      pipeline.set_caps(shot.caps);
      pipeline.feed(std::move(shot.frame));
    }
    pipeline.finish();

    if (prints.size() != shots.size()) fail("frames are missing: ", join(pipeline.errors()));
    EXPECT_EQ(pipeline.stat_text("infer", "backend"), platform_.backend);
    EXPECT_EQ(pipeline.stat("infer", "downloads") + pipeline.stat("infer", "copies"), 0);
    EXPECT_LE(pipeline.stat("infer", "uploads"), 1);
    prints.erase(prints.begin());
    return prints;
  }
};

TEST_P(Pictures, RowPaddingIsNeitherReadNorDrawnOn) {
  std::vector<Shot> shots;
  std::vector<Tensor> expected;
  for (const auto& [width, padding] : {std::pair{257, 3}, {353, 3}, {641, 3}, {642, 2}, {1280, 640}}) {
    for (const std::string format : {"NV12", "I420"}) {
      if (format == "I420" && platform_.name == "vulkan_image") continue;
      // In GStreamer 1.22, CUDAMemory loses the last plane of I420 if the height is odd.
      const int height = format == "I420" && platform_.name == "cuda_memory" ? 46 : 45;
      const Frame noise(format, {width, height}, {}, padding);
      shots.push_back(yuv_shot(noise, format));
      shots.back().before_converter = setting("convert", "fit", "stretch");
      const std::array map{fit_area({kSide, kSide}, noise.bounds(), Fit::Stretch)};
      convert_reference(noise.image(), noise.bounds(), map, {},
                        expected.emplace_back(TensorType{DType::Float32, {1, kSide, kSide, 3}}));
    }
  }
  const std::vector<Print> prints = film(std::move(shots), "line-width=1000");
  for (size_t i = 0; i < prints.size(); ++i) {
    double worst = 0;
    for (int at = 0; at < 3 * kSide * kSide; ++at)
      worst = std::max(
          worst, std::abs(prints[i].level(at / 3 % kSide, at / 3 / kSide, at % 3) - expected[i].number(at)));
    EXPECT_LT(worst, 0.2) << i;
    EXPECT_TRUE(prints[i].drawn.pixels != prints[i].plain.pixels) << i;
    EXPECT_EQ(prints[i].drawn.padding.find_first_not_of(FrameStore::kPadding), std::string::npos) << i;
  }
}

TEST_P(Pictures, AFrameSmallerThanItsCapsIsAnError) {
  FedPipeline pipeline(upload_and_chain() + kSink);
  pipeline.set_caps(marker_caps(kSize, "RGBA"));
  pipeline.feed(marker_frame(kSize, {}));
  gst::Buffer half = marker_frame({kSize.width, kSize.height / 2}, {});
  gst_buffer_add_video_meta(half.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_RGBA, kSize.width,
                            kSize.height / 2);
  pipeline.feed(std::move(half));
  pipeline.finish();
  EXPECT_THAT(pipeline.errors(), ElementsAre(HasSubstr("160x120 RGBA")));
}

TEST_P(Pictures, ColourBarsAreWithinTwoLevels) {
  const auto colour = [](int bar, int channel) { return bar >> channel & 1 ? 255.0 : 0.0; };
  struct Standard {
    const char* name;
    double red;
    double blue;
    bool full_range;
  };
  std::vector<Shot> shots;
  for (const auto& [name, red, blue, full_range] : {Standard{"bt601", 0.299, 0.114, false},
                                                    {"bt709", 0.2126, 0.0722, false},
                                                    {"1:4:5:4", 0.299, 0.114, true},
                                                    {"1:3:5:1", 0.2126, 0.0722, true}}) {
    Frame frame("NV12", {kSide, kSide});
    for (int x = 0; x < kSide; ++x) {
      const double luma =
          red * colour(x / 8, 0) + (1 - red - blue) * colour(x / 8, 1) + blue * colour(x / 8, 2);
      const double swing = full_range ? 0.5 : 112 / 255.0;
      const std::array samples{full_range ? luma : 16 + luma * 219 / 255,
                               128 + swing * (colour(x / 8, 2) - luma) / (1 - blue),
                               128 + swing * (colour(x / 8, 0) - luma) / (1 - red)};
      for (int at = 0; at < 3 * kSide; ++at) {
        const int shift = at % 3 > 0;
        frame.set_sample(at % 3, x >> shift, at / 3 >> shift,
                         std::min<int>(std::lround(samples[at % 3]), 255));
      }
    }
    shots.push_back(yuv_shot(frame, "NV12", name));
  }
  for (const Print& print : film(std::move(shots))) {
    for (int at = 0; at < 3 * 8; ++at)
      EXPECT_NEAR(print.level(at / 3 * 8 + 4, 30, at % 3), colour(at / 3, at % 3), 2);
  }
}

TEST_P(Pictures, MarkersReturnWithinHalfAPixelInEveryShapeFitAspectAndCrop) {
  std::vector<Shot> shots;
  std::vector<Markers> expected;
  for (const Size size : {Size{192, 108}, Size{108, 192}, Size{128, 128}}) {
    for (const char* fit : {"letterbox", "stretch", "crop"}) {
      for (const char* aspect : {",pixel-aspect-ratio=1/1", ",pixel-aspect-ratio=4/3"}) {
        shots.push_back(marker_shot(size, expected.emplace_back(usual_markers(size)), aspect));
        shots.back().before_converter = setting("convert", "fit", fit);

        // The same picture, in a larger frame whose first rows would outshine the markers.
        const Size stored{size.width + 30, size.height + 26};
        const Markers markers = usual_markers(Rect{21, 15, 1.0f * size.width, 1.0f * size.height});
        GstBuffer* frame =
            shots.emplace_back(Shot{shots.back().caps, marker_frame(stored, markers)}).frame.get();
        expected.push_back(markers);
        gst_buffer_memset(frame, 0, 255, 4 * stored.width * 15);
        gst_buffer_add_video_meta(frame, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_RGBA, stored.width,
                                  stored.height);
        GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(frame);
        std::tie(crop->x, crop->y, crop->width, crop->height) = std::tuple(21, 15, size.width, size.height);
      }
    }
  }
  const std::vector<Print> prints = film(std::move(shots), "line-width=6");
  for (size_t i = 0; i < prints.size(); ++i) {
    EXPECT_LT(marker_error(prints[i].poses, expected[i]), 0.5) << i;
    const int width = std::array{192, 108, 128}[i / 12] + i % 2 * 30;
    const auto [red, green, blue] = expected[i];
    const size_t on_bone =
        4 * (std::lround((red.y + green.y) / 2) * width + std::lround((red.x + green.x) / 2));
    EXPECT_NE(prints[i].drawn.pixels.substr(on_bone, 3), prints[i].plain.pixels.substr(on_bone, 3)) << i;
  }
}

TEST_P(Pictures, TheModelSeesEveryOrientationAndAMirrorImageUpright) {
  struct Storage {
    const char* tag;
    /// What takes an upright point to its stored place, in this order.
    bool flips_x;
    bool flips_y;
    bool swaps;
    bool mirrored = false;
  };
  std::vector<Shot> shots;
  std::vector<Markers> expected;
  for (const Storage& storage : {Storage{"rotate-0", false, false, false},
                                 {"rotate-90", true, false, true},
                                 {"rotate-180", true, true, false},
                                 {"rotate-270", false, true, true},
                                 {"flip-rotate-0", true, false, false},
                                 {"flip-rotate-90", true, true, true},
                                 {"flip-rotate-180", false, true, false},
                                 {"flip-rotate-270", false, false, true},
                                 {"rotate-0", true, false, false, true}}) {
    for (Point& marker : expected.emplace_back(usual_markers(kSize))) {
      if (storage.flips_x) marker.x = kSize.width - marker.x;
      if (storage.flips_y) marker.y = kSize.height - marker.y;
      if (storage.swaps) std::swap(marker.x, marker.y);
    }
    shots.push_back(marker_shot(storage.swaps ? Size{kSize.height, kSize.width} : kSize, expected.back()));
    shots.back().before_converter = [storage](Pipeline& pipeline, GstBuffer*) {
      gst_pad_send_event(
          GST_PAD(pipeline.element("convert")->sinkpads->data),
          gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, storage.tag, nullptr)));
      pipeline.set("parse", "mirrored", storage.mirrored ? "true" : "false");
    };
  }
  const std::vector<Print> prints = film(std::move(shots));
  for (size_t i = 0; i < prints.size(); ++i) {
    EXPECT_LT(relative_error(prints[i].seen, prints[0].seen), 1.0 / 255) << i;
    EXPECT_LT(marker_error(prints[i].poses, expected[i]), 0.5) << i;
  }
}

TEST_P(Pictures, SizeAndFormatMayChangeEveryTenFrames) {
  const std::array sizes{Size{160, 120}, Size{91, 151}, Size{201, 99}, Size{160, 120}};
  std::vector<Shot> shots;
  for (size_t i = 0; i < 10 * sizes.size(); ++i) {
    const Size size = sizes[i / 10];
    shots.push_back(marker_shot(size, usual_markers(size)));
    if (i / 10 % 2 == 0) continue;
    if (i % 10 > 0) {
      shots.back() = {shots[i - 1].caps, gst::Buffer(gst_buffer_copy(shots[i - 1].frame.get()))};
      continue;
    }
    Frame frame("NV12", size, {}, 3);
    frame.draw([&](Point at) {
      Triple levels{};
      for (size_t colour = 0; colour < 3; ++colour) {
        const Point marker = usual_markers(size)[colour];
        levels[colour] =
            255 * std::exp(-std::pow(std::hypot(at.x - marker.x, at.y - marker.y) / 7, 2.0f) / 2);
      }
      return levels;
    });
    shots.back() = yuv_shot(frame, "NV12");
  }
  const std::vector<Print> prints = film(std::move(shots));
  for (size_t i = 0; i < prints.size(); ++i)
    EXPECT_LT(marker_error(prints[i].poses, usual_markers(sizes[i / 10])), 0.5) << i;
}

TEST_P(Pictures, AResultLastsUntilMaxAgeOrAnEmptyOne) {
  std::vector<Shot> shots;
  for (int i = 0; i < 9; ++i)
    shots.push_back(
        marker_shot(kSize, i < 7 ? usual_markers(kSize) : Markers{{{-99, 0}, {-99, 0}, {-99, 0}}}));
  shots[0].before_converter = setting("parse", "max-age", "80");
  shots[1].before_converter = setting("infer", "interval", "5");
  shots[6].before_converter = setting("infer", "interval", "2");
  std::vector<size_t> people;
  for (const Print& print : film(std::move(shots))) {
    people.push_back(print.poses.poses.size());
    EXPECT_EQ(print.drawn.pixels != print.plain.pixels, people.back() > 0);
  }
  EXPECT_THAT(people, ElementsAre(1, 1, 1, 0, 0, 1, 1, 0, 0));
}

TEST_P(Pictures, EveryoneInACrowdGetsTheirPose) {
  constexpr int kCell = 48;
  const std::string cell = bytes_of(marker_frame({kCell, kCell}, usual_markers(Size{kCell, kCell})).get());
  std::string column;
  for (int i = 0; i < 20; ++i) column += cell;
  const std::array crowds{0, 1, 3, 20};
  std::vector<Shot> shots;
  for (const int people : crowds) {
    shots.push_back({marker_caps({kCell, 20 * kCell}, "RGBA"),
                     gst::Buffer(gst_buffer_new_memdup(column.data(), column.size())),
                     [people](Pipeline& pipeline, GstBuffer* frame) {
                       pipeline.set("convert", "roi-type", "person");
                       for (int i = 0; i < people; ++i)
                         gst_buffer_add_video_region_of_interest_meta(frame, "person", 0, i * kCell, kCell,
                                                                      kCell);
                     }});
  }
  const std::vector<Print> prints = film(std::move(shots));
  for (size_t i = 0; i < prints.size(); ++i) {
    std::vector<Pose> poses = prints[i].poses.poses;
    ASSERT_EQ(poses.size(), crowds[i]);
    std::ranges::sort(poses, {}, [](const Pose& pose) { return pose.box.y; });
    for (int place = 0; place < crowds[i]; ++place)
      EXPECT_LT(
          marker_error({.poses = {poses[place]}}, usual_markers(Rect{0, 1.0f * place * kCell, kCell, kCell})),
          0.5);
  }
}

TEST_P(Pictures, TheOverlaySurvivesWildNumbers) {
  std::vector<Shot> shots;
  for (const float wild : {NAN, INFINITY, -INFINITY, 3e38f, -3e9f, 1e6f}) {
    shots.push_back(marker_shot({161, 121}, usual_markers(kSize)));
    shots.back().before_overlay = [wild](GstBuffer* frame) {
      gst::PoseMeta meta = *gst::find<gst::PoseMeta>(frame);
      auto set = std::make_shared<PoseSet>(*meta.poses);
      const Pose sound = set->poses.at(0);
      set->poses.resize(3, sound);
      set->poses[0].keypoints[0].x = set->poses[0].box.width = wild;
      for (Keypoint& joint : set->poses[1].keypoints) joint = {wild, -wild, wild, wild};
      set->poses[1].box = {wild, wild, wild, wild};
      set->masks.push_back({Tensor({DType::UInt8, {4, 4}}), Affine::scale(wild, 1)});
      gst::attach(frame, gst::PoseMeta{set, meta.counters},
                  gst::Object<GstPad>(GST_PAD(gst_object_ref_sink(gst_pad_new("src", GST_PAD_SRC)))).get());
    };
  }
  for (const Print& print : film(std::move(shots), "draw-box=true draw-mask=true")) {
    EXPECT_TRUE(print.drawn.pixels != print.plain.pixels) << "the third pose is sound";
    EXPECT_EQ(print.drawn.padding.find_first_not_of(FrameStore::kPadding), std::string::npos);
  }
}

TEST_P(Pictures, TheOverlayLeavesOtherBranchesAlone) {
  FedPipeline pipeline(upload_and_chain() + "tee name=t ! poseoverlay ! fakesink async=false t. ! " + kSink +
                       " async=false");
  std::vector<bool> untouched;
  const std::string original = bytes_of(marker_frame(kSize, usual_markers(kSize)).get());
  pipeline.watch("sink",
                 [&](GstBuffer* frame) { untouched.push_back(store_->read(frame).pixels == original); });
  pipeline.set_caps(marker_caps(kSize, "RGBA"));
  for (int i = 0; i < 3; ++i) pipeline.feed(marker_frame(kSize, usual_markers(kSize)));
  pipeline.finish();
  EXPECT_THAT(untouched, ElementsAre(true, true, true));
  EXPECT_EQ(pipeline.stat("infer", "copies"), 3) << "each was drawn on";
}

INSTANTIATE_TEST_SUITE_P(, Pictures, ::testing::ValuesIn(platforms()), ::testing::PrintToStringParamName());

}  // namespace
}  // namespace sinew::test
