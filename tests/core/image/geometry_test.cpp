#include <gtest/gtest.h>

#include <cmath>

#include "core/image/convert.h"
#include "tests/core/image/frame.h"

namespace sinew::test {
namespace {

float distance(Point a, Point b) { return std::hypot(a.x - b.x, a.y - b.y); }

TEST(Affine, ComposesInvertsAndBoundsRectangles) {
  const Affine map = Affine::shift(10, 20) * Affine::rotation(M_PI / 2) * Affine::scale(2, 3);
  EXPECT_LT(distance(map(Point{1, 0}), {10, 22}), 1e-5);
  EXPECT_LT(distance(map.inverse()(Point{7, 22}), {1, 1}), 1e-5);
  const Rect box = map(Rect{1, 1, 4, 2});
  EXPECT_LT(distance({box.x, box.y}, {1, 22}), 1e-5);
  EXPECT_LT(distance({box.width, box.height}, {6, 8}), 1e-5);
  EXPECT_TRUE(map.is_finite());
  EXPECT_FALSE(Affine::scale(0, 1).inverse().is_finite());
}

TEST(Fit, PlacesTheAreaInTheTensor) {
  const Rect area{10, 20, 400, 200};
  const auto seen = [&](Fit fit, Placement placement = Placement::Centre) {
    return fit_area({100, 100}, area, fit, placement)(Rect{0, 0, 100, 100});
  };
  EXPECT_EQ(seen(Fit::Stretch), area);
  EXPECT_EQ(seen(Fit::Letterbox), (Rect{10, -80, 400, 400}));
  EXPECT_EQ(seen(Fit::Letterbox, Placement::TopLeft), (Rect{10, 20, 400, 400}));
  EXPECT_EQ(seen(Fit::Crop), (Rect{110, 20, 200, 200}));
}

/// Where a stored point is shown, as GStreamer defines its tag: flip left to right, then turn clockwise.
Point shown_at(Point stored, const FrameGeometry& geometry) {
  const std::string tag = orientation_tag(geometry.orientation);
  Point size{geometry.visible.width * geometry.pixel_aspect, geometry.visible.height};
  Point point{(stored.x - geometry.visible.x) * geometry.pixel_aspect, stored.y - geometry.visible.y};
  if (tag.starts_with("flip-")) point.x = size.x - point.x;
  for (int degrees = std::stoi(tag.substr(tag.rfind('-') + 1)); degrees > 0; degrees -= 90) {
    point = {size.y - point.y, point.x};
    std::swap(size.x, size.y);
  }
  EXPECT_EQ(geometry.upright_bounds(), (Rect{0, 0, size.x, size.y})) << tag;
  if (geometry.mirrored) point.x = size.x - point.x;
  return point;
}

TEST(FrameGeometry, OrientationsMeanWhatGStreamersTagsDo) {
  // In the order of the methods that gst_video_orientation_from_tag gives for them.
  const std::array tags{"rotate-0",      "rotate-90",       "rotate-180",      "rotate-270",
                        "flip-rotate-0", "flip-rotate-180", "flip-rotate-270", "flip-rotate-90"};
  for (size_t method = 0; method < tags.size(); ++method) {
    EXPECT_STREQ(orientation_tag(static_cast<Orientation>(method)), tags[method]);
    for (const bool mirrored : {false, true}) {
      const FrameGeometry geometry{
          {64, 48}, {4, 6, 50, 30}, 1.5f, static_cast<Orientation>(method), mirrored};
      for (const Point stored : {Point{4, 6}, Point{20, 9}, Point{11, 33}}) {
        EXPECT_LT(distance(geometry.upright_to_stored()(shown_at(stored, geometry)), stored), 1e-4)
            << tags[method];
      }
    }
  }
}

Point centre_of_light(const Tensor& grey) {
  const int64_t width = grey.shape()[2];
  double total = 0, x = 0, y = 0;
  for (int64_t i = 0; i < grey.count(); ++i) {
    const double light = grey.data<float>()[i];
    const int64_t row = i / width;
    total += light;
    x += light * (static_cast<double>(i % width) + 0.5);
    y += light * (static_cast<double>(row) + 0.5);
  }
  return {static_cast<float>(x / total), static_cast<float>(y / total)};
}

void expect_marker_returns(const Frame& frame, const FrameGeometry& geometry, Point marker) {
  const Size size{64, 56};
  const Tensor tensor({DType::Float32, {1, size.height, size.width, 1}});
  for (const Fit fit : {Fit::Letterbox, Fit::Stretch, Fit::Crop}) {
    for (const Filter filter : {Filter::Bilinear, Filter::Area}) {
      const Affine map = geometry.upright_to_stored() * fit_area(size, geometry.upright_bounds(), fit);
      Converter().convert(frame.image(), geometry.visible, {&map, 1}, {filter}, tensor);
      EXPECT_LT(distance(map(centre_of_light(tensor)), marker), 0.1)
          << orientation_tag(geometry.orientation) << ", fit " << static_cast<int>(fit);
    }
  }
}

TEST(FrameGeometry, AMarkerReturnsToItsPlace) {
  for (const Size stored : {Size{160, 90}, Size{90, 160}, Size{121, 121}}) {
    Frame frame("NV12", stored);
    const Rect whole = frame.bounds();
    const Point marker{whole.width / 2 + 7.3f, whole.height / 2 - 4.6f};
    frame.draw([&](Point p) {
      const float level = std::max(0.0f, 255 - 25 * distance(p, marker));
      return Triple{level, level, level};
    });
    for (const Rect& visible : {whole, Rect{9, 4, whole.width - 12, whole.height - 15}}) {
      for (const float aspect : {1.0f, 4.0f / 3}) {
        for (int method = 0; method < 8; ++method) {
          expect_marker_returns(frame, {stored, visible, aspect, static_cast<Orientation>(method)}, marker);
        }
      }
    }
  }
}

}  // namespace
}  // namespace sinew::test
