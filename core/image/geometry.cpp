#include "core/image/geometry.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace sinew {
namespace {

struct OrientationRow {
  const char* tag;
  /// From the upright picture to the stored one, both as unit squares.
  Affine to_stored;
};

constexpr std::array<OrientationRow, 8> kOrientations{{
    {"rotate-0", {1, 0, 0, 0, 1, 0}},
    {"rotate-90", {0, 1, 0, -1, 0, 1}},
    {"rotate-180", {-1, 0, 1, 0, -1, 1}},
    {"rotate-270", {0, -1, 1, 1, 0, 0}},
    {"flip-rotate-0", {-1, 0, 1, 0, 1, 0}},
    {"flip-rotate-180", {1, 0, 0, 0, -1, 1}},
    {"flip-rotate-270", {0, 1, 0, 1, 0, 0}},
    {"flip-rotate-90", {0, -1, 1, -1, 0, 1}},
}};

const OrientationRow& row_of(Orientation orientation) {
  return kOrientations.at(static_cast<size_t>(orientation));
}

}  // namespace

Affine Affine::rotation(float radians) {
  const float cosine = std::cos(radians);
  const float sine = std::sin(radians);
  return {cosine, -sine, 0, sine, cosine, 0};
}

Rect Affine::operator()(const Rect& rect) const {
  const Point corner = (*this)(Point{rect.x, rect.y});
  const Point across{xx * rect.width, yx * rect.width};
  const Point down{xy * rect.height, yy * rect.height};
  return {corner.x + std::min(across.x, 0.0f) + std::min(down.x, 0.0f),
          corner.y + std::min(across.y, 0.0f) + std::min(down.y, 0.0f), std::abs(across.x) + std::abs(down.x),
          std::abs(across.y) + std::abs(down.y)};
}

Affine Affine::operator*(const Affine& first) const {
  const Point origin = (*this)(Point{first.x0, first.y0});
  return {xx * first.xx + xy * first.yx, xx * first.xy + xy * first.yy, origin.x,
          yx * first.xx + yy * first.yx, yx * first.xy + yy * first.yy, origin.y};
}

Affine Affine::inverse() const {
  const double determinant = double{xx} * yy - double{xy} * yx;
  const auto divided = [&](double value) { return static_cast<float>(value / determinant); };
  return {divided(yy),  divided(-xy), divided(double{xy} * y0 - double{yy} * x0),
          divided(-yx), divided(xx),  divided(double{yx} * x0 - double{xx} * y0)};
}

bool Affine::is_finite() const {
  return std::ranges::all_of(std::array{xx, xy, x0, yx, yy, y0}, [](float v) { return std::isfinite(v); });
}

const char* orientation_tag(Orientation orientation) { return row_of(orientation).tag; }

FrameGeometry FrameGeometry::whole(Size size) {
  return {.stored = size, .visible = {0, 0, static_cast<float>(size.width), static_cast<float>(size.height)}};
}

Rect FrameGeometry::upright_bounds() const {
  const float width = visible.width * pixel_aspect;
  const bool sideways = row_of(orientation).to_stored.xx == 0;
  return sideways ? Rect{0, 0, visible.height, width} : Rect{0, 0, width, visible.height};
}

Affine FrameGeometry::upright_to_stored() const {
  Affine turn = row_of(orientation).to_stored;
  if (mirrored) turn = turn * row_of(Orientation::FlipHorizontal).to_stored;
  return {turn.xx / pixel_aspect,
          turn.xy / pixel_aspect,
          visible.x + turn.x0 * visible.width,
          turn.yx,
          turn.yy,
          visible.y + turn.y0 * visible.height};
}

Affine fit_area(Size tensor, const Rect& area, Fit fit, Placement placement) {
  const auto width = static_cast<float>(tensor.width);
  const auto height = static_cast<float>(tensor.height);
  const Point step{area.width / width, area.height / height};
  if (fit == Fit::Stretch) return {step.x, 0, area.x, 0, step.y, area.y};

  const float scale = fit == Fit::Letterbox ? std::max(step.x, step.y) : std::min(step.x, step.y);
  const float lead = fit == Fit::Letterbox && placement == Placement::TopLeft ? 0.0f : 0.5f;
  return {scale, 0,     area.x + lead * (step.x - scale) * width,
          0,     scale, area.y + lead * (step.y - scale) * height};
}

}  // namespace sinew
