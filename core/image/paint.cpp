#include "core/image/convert_reference.h"
#include "core/image/draw_list.h"
#include "core/image/kernels.h"

namespace sinew {
namespace {

namespace kernels = image_kernels;

/// A mask as a grey image.
Image image_of(const Tensor& coverage) {
  const Size size{static_cast<int>(coverage.shape()[1]), static_cast<int>(coverage.shape()[0])};
  return {.format = {.model = ColorModel::Gray},
          .size = size,
          .planes = {{{coverage.data<uint8_t>(), size.width}}}};
}

/// From a grid's cells, taken as pixels, to stored coordinates.
Affine cells_to_stored(const Grid& grid) {
  const auto across = static_cast<float>(grid.x.spacing);
  const auto down = static_cast<float>(grid.y.spacing);
  return {across, 0, grid.x.centre - across / 2, 0, down, grid.y.centre - down / 2};
}

void tint_grid(const Grid& grid, const Grid& mask, const PixelBox& covered, const Affine& stored_to_mask,
               const Ink& ink) {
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
  const Affine stored_to_mask = tint.mask.to_frame.inverse();
  const PixelBox covered = covered_part(tint.mask.coverage);
  if (covered.empty() || !is_usable(tint.mask.to_frame) || !is_usable(stored_to_mask)) return;

  Grid cells = *Grids(image_of(tint.mask.coverage), covered).begin();
  // The samplers load whole words, which the slack after a tensor allows even for the narrowest mask.
  cells.row_bytes = std::max(cells.row_bytes, 4);
  if (!kernels::can_sample(cells))
    fail("a mask of shape ", tint.mask.coverage.shape(), " is too large to draw");
  for (const Grid& grid : grids)
    tint_grid(grid, cells, covered, stored_to_mask, ink_of(tint.color, image.format, image.colorimetry));
}

}  // namespace

void paint(const DrawList& list, const Image& image) {
  check_paintable(image.format);
  const PixelBox frame{{0, image.size.width}, {0, image.size.height}};
  if (frame.empty()) return;
  const Grids grids(image, frame, Alpha::Include);
  for (const Tint& tint : list.tints) paint_tint(tint, grids, image);
  for (const Stroke& stroke : list.strokes) {
    const std::optional<Stroke> visible = clipped(stroke, image.size);
    if (!visible) continue;
    const Ink ink = ink_of(stroke.color, image.format, image.colorimetry);
    for (const Grid& grid : grids) kernels::blend_stroke(grid, *visible, ink);
  }
}

}  // namespace sinew
