#include <cmath>

#include "core/image/convert_reference.h"
#include "core/image/draw_list.h"
#include "core/image/kernels.h"

namespace sinew {
namespace {

namespace kernels = image_kernels;

constexpr float kLargestRadius = 16384;
/// No soft edge reaches further than this past a stroke's radius.
constexpr float kEdgeMargin = 2;

/// Shortens a segment to where one coordinate lies from `low` to `high`. False if nothing is left.
bool clip_axis(Stroke& stroke, float Point::*axis, float Point::*other, float low, float high) {
  const auto [least, most] = std::minmax({stroke.from.*axis, stroke.to.*axis});
  if (most < low || least > high) return false;
  const auto pull_in = [&](Point& end, const Point& anchor) {
    const float edge = std::clamp(end.*axis, low, high);
    if (edge == end.*axis) return;
    // Measured from the other end, which keeps the direction exact when only this one is far away.
    const double share = (double{edge} - anchor.*axis) / (double{end.*axis} - anchor.*axis);
    end.*other = static_cast<float>(anchor.*other + share * (double{end.*other} - anchor.*other));
    end.*axis = edge;
  };
  const Stroke whole = stroke;
  pull_in(stroke.from, whole.to);
  pull_in(stroke.to, whole.from);
  return true;
}

kernels::Ink ink_of(Color color, const Image& image) {
  const Triple levels{static_cast<float>(color.red), static_cast<float>(color.green),
                      static_cast<float>(color.blue)};
  const Triple samples = rgb_to_samples(levels, image.format, image.colorimetry);
  const auto largest = static_cast<float>((1 << image.format.bits) - 1);
  kernels::Ink ink{.opacity = static_cast<float>(color.alpha) / 255};
  for (int c = 0; c < 3; ++c) ink.samples[c] = std::clamp(samples[c], 0.0f, largest);
  ink.samples[kExtraChannel] = largest;
  return ink;
}

/// A mask as a grey image.
Image image_of(const Tensor& coverage) {
  if (coverage.dtype() != DType::UInt8 || coverage.shape().rank() != 2 || !coverage.on_host()) {
    fail("a mask must be uint8 [H, W] on the host, not ", coverage.type());
  }
  const Size size{static_cast<int>(coverage.shape()[1]), static_cast<int>(coverage.shape()[0])};
  return {.format = {.model = ColorModel::Gray},
          .size = size,
          .planes = {{{coverage.data<uint8_t>(), size.width}}}};
}

/// The part of a mask in which interpolation can give more than zero.
PixelBox covered_part(const Image& mask) {
  const auto [width, height] = mask.size;
  PixelBox box{{width, 0}, {height, 0}};
  for (int y = 0; y < height; ++y) {
    const uint8_t* const row = mask.planes[0].data + static_cast<ptrdiff_t>(y) * width;
    Interval set{0, width};
    while (!set.empty() && row[set.begin] == 0) ++set.begin;
    while (!set.empty() && row[set.end - 1] == 0) --set.end;
    if (set.empty()) continue;
    box.x = {std::min(box.x.begin, std::max(set.begin - 1, 0)),
             std::max(box.x.end, std::min(set.end + 1, width))};
    box.y = {std::min(box.y.begin, std::max(y - 1, 0)), std::min(y + 2, height)};
  }
  return box;
}

/// From a grid's cells, taken as pixels, to stored coordinates.
Affine cells_to_stored(const Grid& grid) {
  const auto across = static_cast<float>(grid.x.spacing);
  const auto down = static_cast<float>(grid.y.spacing);
  return {across, 0, grid.x.centre - across / 2, 0, down, grid.y.centre - down / 2};
}

void tint_grid(const Grid& grid, const Grid& mask, const PixelBox& covered, const Affine& stored_to_mask,
               const kernels::Ink& ink) {
  constexpr int kChunk = 512;
  std::array<float, kChunk + kernels::kPadding> coverage;
  const Affine map = stored_to_mask * cells_to_stored(grid);
  for (int row = 0; row <= grid.y.last; ++row) {
    const Line line = Line::along_row(map, row, grid.x.last + 1);
    const Interval cells = line.inside(covered);
    for (int start = cells.begin; start < cells.end; start += kChunk) {
      const Interval chunk{start, std::min(start + kChunk, cells.end)};
      kernels::sample_bilinear(mask, line.part(chunk), {}, {coverage.data()});
      kernels::blend_row(grid, row, chunk, coverage.data(), ink);
    }
  }
}

void paint_tint(const Tint& tint, const Grids& grids, const Image& image) {
  const Image mask = image_of(tint.mask.coverage);
  const Affine stored_to_mask = tint.mask.to_frame.inverse();
  const PixelBox covered = covered_part(mask);
  if (covered.empty() || !is_usable(stored_to_mask)) return;

  Grid cells = *Grids(mask, covered).begin();
  // The samplers load whole words, which the slack after a tensor allows even for the narrowest mask.
  cells.row_bytes = std::max(cells.row_bytes, 4);
  if (!kernels::can_sample(cells))
    fail("a mask of shape ", tint.mask.coverage.shape(), " is too large to draw");
  for (const Grid& grid : grids) tint_grid(grid, cells, covered, stored_to_mask, ink_of(tint.color, image));
}

}  // namespace

std::optional<Stroke> clipped(Stroke stroke, Size frame) {
  const std::array numbers{stroke.from.x, stroke.from.y, stroke.to.x, stroke.to.y, stroke.radius};
  if (!std::ranges::all_of(numbers, [](float n) { return std::isfinite(n); }) || stroke.radius <= 0)
    return {};
  stroke.radius = std::min(stroke.radius, kLargestRadius);
  const float margin = stroke.radius + kEdgeMargin;
  const float right = static_cast<float>(frame.width) + margin;
  const float bottom = static_cast<float>(frame.height) + margin;
  if (!clip_axis(stroke, &Point::x, &Point::y, -margin, right)) return {};
  if (!clip_axis(stroke, &Point::y, &Point::x, -margin, bottom)) return {};
  return stroke;
}

void paint(const DrawList& list, const Image& image) {
  if (image.format.model == ColorModel::Bayer)
    fail("cannot draw on Bayer video; put bayer2rgb before the overlay");
  const PixelBox frame{{0, image.size.width}, {0, image.size.height}};
  if (frame.empty()) return;
  const Grids grids(image, frame, Alpha::Include);
  for (const Tint& tint : list.tints) paint_tint(tint, grids, image);
  for (const Stroke& stroke : list.strokes) {
    const std::optional<Stroke> visible = clipped(stroke, image.size);
    if (!visible) continue;
    const kernels::Ink ink = ink_of(stroke.color, image);
    for (const Grid& grid : grids) kernels::blend_stroke(grid, *visible, ink);
  }
}

}  // namespace sinew
