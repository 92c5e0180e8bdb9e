#include <cmath>

#include "core/image/convert.h"
#include "core/image/figures.h"
#include "core/pose/drawing.h"
#include "tests/core/image/frame.h"
#include "tests/core/image/simd_targets.h"
#include "tests/support/allocations.h"
#include "tests/support/data.h"

namespace sinew::test {
namespace {

using testing::Each;
using testing::FloatNear;
using testing::Pointwise;

double coverage_of(const Stroke& stroke, Point p, double spacing) {
  const double dx = stroke.to.x - stroke.from.x, dy = stroke.to.y - stroke.from.y;
  const double x = p.x - stroke.from.x, y = p.y - stroke.from.y;
  const double along = dx == 0 && dy == 0 ? 0 : std::clamp((x * dx + y * dy) / (dx * dx + dy * dy), 0.0, 1.0);
  return std::clamp(0.5 + (stroke.radius - std::hypot(x - along * dx, y - along * dy)) / spacing, 0.0, 1.0);
}

/// NaN right on the mask's edge, where rounding decides.
double coverage_of(const Mask& mask, Point p) {
  const auto [x, y] = mask.to_frame.inverse()(p);
  const int64_t height = mask.coverage.shape()[0], width = mask.coverage.shape()[1];
  const float inset = std::min({x, y, width - x, height - y});
  if (inset < 1e-4f) return inset > -1e-4f ? NAN : 0;
  const auto tent = [](double position, int64_t cell, int64_t cells) {
    return std::max(0.0, 1 - std::abs(std::clamp(position - 0.5, 0.0, cells - 1.0) - cell));
  };
  double sum = 0;
  for (int64_t i = 0; i < width * height; ++i) {
    sum += mask.coverage.data<uint8_t>()[i] * tent(x, i % width, width) * tent(y, i / width, height);
  }
  return sum / 255;
}

/// What the formula in draw_list.h makes of one sample.
double painted_sample(const DrawList& list, const Frame& frame, int channel, int x, int y) {
  const Image& image = frame.image();
  double sample = frame.sample(channel, x, y);
  const auto blend = [&](Color color, double coverage) {
    const Triple levels{1.0f * color.red, 1.0f * color.green, 1.0f * color.blue};
    if (coverage == 0) return;
    sample += (rgb_to_samples(levels, image.format, image.colorimetry)[channel] - sample) * coverage *
              color.alpha / 255;
  };
  const Component& component = image.format.components[channel];
  const double spacing = ((1 << component.shift_x) + (1 << component.shift_y)) / 2.0;
  const Point site = frame.site(channel, x, y);
  for (const Tint& tint : list.tints) blend(tint.color, coverage_of(tint.mask, site));
  for (const Stroke& stroke : list.strokes) blend(stroke.color, coverage_of(stroke, site, spacing));
  return sample;
}

DrawList random_list(Dice& dice) {
  const auto byte = [&] { return static_cast<uint8_t>(dice.between(0, 255)); };
  const auto color = [&] { return Color{byte(), byte(), byte(), dice.flip() ? uint8_t{255} : byte()}; };
  const auto point = [&] { return Point{dice.real(-20, 70), dice.real(-20, 50)}; };
  const Tensor coverage({DType::UInt8, {dice.between(1, 6), dice.between(1, 6)}});
  for (uint8_t& cell : coverage.values<uint8_t>()) cell = dice.between(0, 2) == 0 ? byte() : 0;
  const Affine to_frame = Affine::shift(dice.real(0, 30), dice.real(0, 20)) *
                          Affine::rotation(dice.real(-4, 4)) *
                          Affine::scale(dice.real(1, 9), dice.real(1, 9));
  const Point from = point();
  const Point to = dice.one_of<Point>({from, {from.x, 25}, {30, from.y}, {60 - from.x, from.y + 1.5f}});
  return {{{{coverage, to_frame}, color()}},
          {{point(), point(), dice.real(0.2f, 9), color()}, {from, to, dice.real(0.2f, 9), color()}}};
}

void check_random_painting(unsigned seed) {
  Dice dice(seed);
  const std::string format = dice.one_of(format_names(false));
  const Size size{dice.between(1, 50), dice.between(1, 30)};
  const Colorimetry colorimetry = dice.colorimetry();
  const int padding = 2 * dice.between(0, 5);
  const Frame before(format, size, colorimetry, padding, seed);
  const Frame after(format, size, colorimetry, padding, seed);
  const DrawList list = random_list(dice);
  paint(list, after.image());

  ASSERT_EQ(after.padding(), before.padding()) << format << ", seed " << seed;
  for (int channel = 0; channel < before.channels(); ++channel) {
    const auto [width, height] = before.samples_in(channel);
    for (int i = 0; i < width * height; ++i) {
      const int x = i % width, y = i / width;
      const double expected = painted_sample(list, before, channel, x, y);
      if (std::isnan(expected)) continue;
      // Each of the three shapes rounds once.
      ASSERT_NEAR(after.sample(channel, x, y), expected, expected == before.sample(channel, x, y) ? 0 : 1.5)
          << format << ", seed " << seed << ", channel " << channel << " at " << x << ", " << y;
    }
  }
}

TEST(Paint, RandomShapesFollowTheFormulaAndSparePadding) {
  on_each_simd_target([] {
    for (unsigned seed = 1; seed <= 400; ++seed) check_random_painting(seed);
  });
}

TEST(Paint, AColourLooksTheSameInEveryFormat) {
  const Affine map = Affine::shift(4, 4);
  const Tensor pixel({DType::Float32, {1, 1, 1, 3}});
  for (const std::string& format : format_names(false)) {
    const Frame frame(format, {9, 9}, {ColorMatrix::Bt709});
    paint({.strokes = {{{4, 4}, {4, 4}, 5, {250, 120, 30}}}}, frame.image());
    Converter().convert(frame.image(), frame.bounds(), {&map, 1}, {}, pixel);
    const Triple expected = format == "GRAY8" ? Triple{141, 141, 141} : Triple{250, 120, 30};
    EXPECT_THAT((Triple{pixel.data<float>()[0], pixel.data<float>()[1], pixel.data<float>()[2]}),
                Pointwise(FloatNear(2), expected))
        << format;
  }
}

TEST(Paint, ABlurRemovesDetailKeepsTheShadingAndStaysInItsMask) {
  // The stripes are 3 pixels wide, and the shading rises by 1 for each pixel.
  const auto shading = [](Point p) { return Triple{60 + p.x, 70 + p.y, 120}; };
  const auto striped = [&](Point p) {
    Triple levels = shading(p);
    for (float& level : levels) level += static_cast<int>(p.x) / 3 % 2 == 0 ? 40 : -40;
    return levels;
  };
  const Mask mask{Tensor::of<uint8_t>({1, 1}, {255}), Affine::shift(10, 12) * Affine::scale(92, 68)};
  on_each_simd_target([&] {
    for (const std::string& format : format_names(false)) {
      Frame before(format, {111, 91}, {}, 2), after(format, {111, 91}, {}, 2),
          plain(format, {111, 91}, {}, 2);
      before.draw(striped);
      after.draw(striped);
      plain.draw(shading);
      paint({.tints = {{mask, {}, 12}}}, after.image());
      EXPECT_EQ(after.padding(), before.padding()) << format;
      for (int channel = 0; channel < after.channels(); ++channel) {
        const auto [width, height] = after.samples_in(channel);
        for (int i = 0; i < width * height; i += 7) {
          const int x = i % width, y = i / width;
          const Point site = after.site(channel, x, y);
          const float inset = std::min({site.x - 10, site.y - 12, 102 - site.x, 80 - site.y});
          if (inset < 0) {
            ASSERT_EQ(after.sample(channel, x, y), before.sample(channel, x, y)) << format;
          } else if (inset > 12) {
            ASSERT_NEAR(after.sample(channel, x, y), plain.sample(channel, x, y),
                        2 << (after.image().format.bits - 8))
                << format;
          }
        }
      }
    }
  });
}

TEST(Paint, MakesTransparentPixelsAsOpaqueAsTheInk) {
  const Frame frame("ARGB", {3, 1});
  uint8_t* const bytes = frame.image().planes[0].data;
  std::fill_n(bytes, 12, 0);
  bytes[4] = 255;
  paint({.strokes = {{{0.5f, 0.5f}, {1.5f, 0.5f}, 0.5f, {0, 0, 0, 100}}}}, frame.image());
  EXPECT_THAT((std::array{bytes[0], bytes[4], bytes[8]}), testing::ElementsAre(100, 255, 0));
}

TEST(Paint, AStrokeToFarAwayKeepsItsDirection) {
  for (const bool reversed : {false, true}) {
    Frame frame("GRAY8", {40, 40}, {.full_range = true});
    frame.draw([](Point) { return Triple{}; });
    Stroke stroke{{10.5f, 10.5f}, {2e30f, 1e30f}, 1, {255, 255, 255}};
    if (reversed) std::swap(stroke.from, stroke.to);
    paint({.strokes = {stroke}}, frame.image());
    EXPECT_EQ(frame.sample(0, 30, 20), 255);
    EXPECT_EQ(frame.sample(0, 30, 23), 0);
    EXPECT_EQ(frame.sample(0, 6, 8), 0);
  }
}

TEST(Paint, SurvivesWildNumbers) {
  Dice dice(1);
  const auto wild = [&] { return dice.wild(); };
  const Tensor coverage = Tensor::of<uint8_t>({2, 2}, {255, 0, 9, 255});
  for (const std::string& format : format_names(false)) {
    const Frame frame(format, {35, 19}, {}, 4);
    const auto padding = frame.padding();
    DrawList list;
    for (int i = 0; i < 300; ++i) {
      list.strokes.push_back({{wild(), wild()}, {wild(), wild()}, wild(), {255, 0, 0}});
      list.tints.push_back({{coverage, {wild(), wild(), wild(), wild(), wild(), wild()}}, {0, 255, 0}});
    }
    paint(list, frame.image());
    EXPECT_EQ(frame.padding(), padding) << format;
  }
}

TEST(Paint, LeavesOutAMaskThatDevicesLeaveOut) {
  Frame frame("GRAY8", {4, 4});
  frame.set_sample(0, 1, 1, 0);
  const DrawList list{{{{Tensor::of<uint8_t>({1, 1}, {255}), Affine::scale(3e9f, 3e9f)}, {255, 255, 255}}}};
  paint(list, frame.image());
  EXPECT_TRUE(painted_part(list, frame.image().size).empty());
  EXPECT_EQ(frame.sample(0, 1, 1), 0);
}

TEST(Paint, RefusesBayerAndMisshapenMasks) {
  EXPECT_ERROR(paint({}, Frame("rggb", {4, 4}).image()), "bayer2rgb");
  EXPECT_ERROR(paint({.tints = {{{Tensor({DType::Float32, {2, 2}})}}}}, Frame("RGB", {4, 4}).image()),
               "uint8");
}

constexpr Size kFrame{1920, 1080};
enum Joint { kNose, kLeftShoulder, kRightShoulder, kLeftWrist, kRightWrist };

/// Five joints, with bones to the nose, across the shoulders, and down the left and the right arm.
PoseSet person(float scale = 1) {
  const Skeleton skeleton{"test",
                          {"nose", "left_shoulder", "right_shoulder", "left_wrist", "right_wrist"},
                          {{0, 1}, {1, 2}, {1, 3}, {2, 4}}};
  Pose pose{.id = 1, .score = 1, .box = {50 * scale, 50 * scale, 200 * scale, 250 * scale}};
  for (const auto& [x, y] : {Point{150, 50}, {200, 100}, {100, 100}, {250, 300}, {50, 300}}) {
    pose.keypoints.push_back({x * scale, y * scale, 0, 0.9f});
  }
  return {std::make_shared<Skeleton>(skeleton), {pose}};
}

DrawList drawn(const PoseSet& set, const DrawStyle& style = {}) {
  DrawList list;
  draw_poses(set, style, kFrame, list);
  return list;
}

std::vector<Stroke> lines_of(const PoseSet& set, const DrawStyle& style = {}) {
  std::vector<Stroke> lines = drawn(set, style).strokes;
  std::erase_if(lines, [](const Stroke& s) { return s.from.x == s.to.x && s.from.y == s.to.y; });
  return lines;
}

std::array<int, 3> rgb_of(Color color) { return {color.red, color.green, color.blue}; }

TEST(DrawPoses, SidesDifferAndTheFaceIsFiner) {
  const auto lines = lines_of(person());
  ASSERT_EQ(lines.size(), 4u);
  EXPECT_NE(rgb_of(lines[2].color), rgb_of(lines[3].color));
  EXPECT_NE(rgb_of(lines[1].color), rgb_of(lines[2].color));
  EXPECT_LT(lines[0].radius, lines[2].radius);
  const PoseSet set = person();
  for (const Keypoint& joint : set.poses[0].keypoints) {
    EXPECT_TRUE(std::ranges::any_of(drawn(set).strokes, [&](const Stroke& s) {
      return s.from.x == joint.x && s.to.x == joint.x && s.from.y == joint.y && s.to.y == joint.y;
    }));
  }
}

TEST(DrawPoses, WidthFollowsThePersonUnlessItIsSet) {
  const float radius = lines_of(person())[2].radius;
  EXPECT_NEAR(lines_of(person(3))[2].radius, 3 * radius, 0.01);
  EXPECT_GE(lines_of(person(0.01f))[2].radius, 0.5f);
  EXPECT_EQ(lines_of(person(3), {.line_width = 5})[2].radius, 2.5f);
  PoseSet boxless = person();
  boxless.poses[0].box = {};
  EXPECT_NEAR(lines_of(boxless)[2].radius, radius, 0.01);
}

TEST(DrawPoses, LeavesOutWhatIsDoubtfulOrUnseen) {
  PoseSet set = person();
  auto& joints = set.poses[0].keypoints;
  joints[kRightWrist].x = -500;
  EXPECT_EQ(lines_of(set).size(), 4u);
  joints[kLeftWrist].score = 0.1f;
  EXPECT_EQ(lines_of(set).size(), 3u);
  joints[kNose].y = NAN;
  EXPECT_EQ(lines_of(set).size(), 2u);
  joints.resize(kRightWrist);
  EXPECT_EQ(lines_of(set).size(), 1u);
  EXPECT_TRUE(drawn(person(100)).empty());
  EXPECT_TRUE(drawn({}).empty());
}

TEST(DrawPoses, BoxesAndMasksTakeTheirPersonsColour) {
  PoseSet set = person();
  set.poses.push_back(set.poses[0]);
  set.poses[1].id = 2;
  set.masks.assign(2, {Tensor({DType::UInt8, {4, 4}})});
  EXPECT_TRUE(drawn(set).tints.empty());
  const auto tints = drawn(set, {.masks = true}).tints;
  const auto lines = lines_of(set, {.boxes = true});
  ASSERT_EQ(tints.size(), 2u);
  ASSERT_EQ(lines.size(), 16u);
  EXPECT_NE(rgb_of(tints[0].color), rgb_of(tints[1].color));
  EXPECT_EQ(rgb_of(lines[8].color), rgb_of(tints[1].color));
  set.masks[0].to_frame = Affine::shift(-10, 0);
  set.masks[1].to_frame.xx = NAN;
  EXPECT_TRUE(drawn(set, {.masks = true}).tints.empty());
}

TEST(DrawPoses, WildPosesGiveModestNumbersAndPaintInsideTheFrame) {
  const Frame frame("NV12", {35, 19}, {}, 4);
  const auto padding = frame.padding();
  Dice dice(2);
  const auto wild = [&] { return dice.wild(); };
  for (int trial = 0; trial < 500; ++trial) {
    PoseSet set = person();
    set.poses[0].id = dice.between(-9, 9);
    set.poses[0].box = {wild(), wild(), wild(), wild()};
    for (Keypoint& joint : set.poses[0].keypoints) joint = {wild(), wild(), 0, wild()};
    const DrawList list = drawn(set, {.line_width = dice.flip() ? 0 : wild(), .boxes = true});
    for (const Stroke& s : list.strokes)
      ASSERT_THAT((std::array{s.from.x, s.from.y, s.to.x, s.to.y, s.radius}), Each(FloatNear(0, 20000)));
    paint(list, frame.image());
  }
  EXPECT_EQ(frame.padding(), padding);
}

TEST(DrawPoses, AllocatesNothingInASteadyStream) {
  PoseSet set = person();
  set.masks = {{Tensor::of<uint8_t>({1, 2}, {255, 40}), Affine::scale(99, 99)}};
  const Frame frame("NV12", {320, 320});
  DrawList list;
  const auto overlay = [&] {
    draw_poses(set, {.boxes = true, .masks = true}, frame.image().size, list);
    paint(list, frame.image());
  };
  EXPECT_GT(allocations_in(overlay), 0);
  EXPECT_EQ(allocations_in(overlay), 0);
}

}  // namespace
}  // namespace sinew::test
