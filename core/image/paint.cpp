#include <vector>

#include "core/image/blur.h"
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

/// A blurred picture as ink for one grid. Each row of blocks is spread over the cells once, so that only a
/// sum of three rows is left for each row of the frame.
class BlurredRows {
 public:
  BlurredRows(const Blur& blur, const std::vector<BlockMean>& means, const Grid& grid, float opacity)
      : blur_(blur), grid_(grid), opacity_(opacity), field_stride_(grid.x.last + 1 + kernels::kPadding) {
    samples_.resize(static_cast<size_t>(blur.y.blocks) * grid.field_count * field_stride_);
    for (int cell = blur.x.pixels.begin / grid.x.spacing; cell <= (blur.x.pixels.end - 1) / grid.x.spacing;
         ++cell) {
      const auto [blocks, weights] = blur.x.spline_at(static_cast<float>(grid.x.position(cell)));
      for (int row = 0; row < blur.y.blocks; ++row) {
        const BlockMean* const line = means.data() + static_cast<size_t>(row) * blur.x.blocks;
        for (int field = 0; field < grid.field_count; ++field) {
          float& sum = samples_[start_of(row) + static_cast<size_t>(field) * field_stride_ + cell];
          for (int i = 0; i < 3; ++i) sum += weights[i] * line[blocks[i]][grid.fields[field].channel];
        }
      }
    }
  }

  kernels::RowInk operator()(int row) const {
    const auto [blocks, weights] = blur_.y.spline_at(static_cast<float>(grid_.y.position(row)));
    const float* const all = samples_.data();
    return {{all + start_of(blocks[0]), all + start_of(blocks[1]), all + start_of(blocks[2])},
            field_stride_,
            weights,
            opacity_};
  }

 private:
  size_t start_of(int block_row) const {
    return static_cast<size_t>(block_row) * grid_.field_count * field_stride_;
  }

  const Blur& blur_;
  const Grid& grid_;
  float opacity_;
  int field_stride_;
  std::vector<float> samples_;
};

template <typename InkOfRow>
void tint_grid(const Grid& grid, const Grid& mask, const PixelBox& covered, const Affine& stored_to_mask,
               const InkOfRow& ink_of_row) {
  constexpr int kChunk = 512;
  std::array<float, kChunk + kernels::kPadding> coverage;
  const Affine map = stored_to_mask * cells_to_stored(grid);
  for (int row = 0; row <= grid.y.last; ++row) {
    const Line line = Line::along_row(map, row, grid.x.last + 1);
    const Interval cells = line.inside(covered);
    for (int start = cells.begin; start < cells.end; start += kChunk) {
      const Interval chunk{start, std::min(start + kChunk, cells.end)};
      kernels::sample_bilinear(mask, line.part(chunk), {}, {coverage.data()});
      kernels::blend_row(grid, row, chunk, coverage.data(), ink_of_row(row));
    }
  }
}

void paint_tint(const Tint& tint, const std::vector<BlockMean>& means, const Grids& grids,
                const Image& image) {
  const Affine stored_to_mask = tint.mask.to_frame.inverse();
  const PixelBox covered = covered_part(tint.mask.coverage);
  if (covered.empty() || !is_usable(tint.mask.to_frame) || !is_usable(stored_to_mask)) return;

  Grid cells = *Grids(image_of(tint.mask.coverage), covered).begin();
  // The samplers load whole words, which the slack after a tensor allows even for the narrowest mask.
  cells.row_bytes = std::max(cells.row_bytes, 4);
  if (!kernels::can_sample(cells))
    fail("a mask of shape ", tint.mask.coverage.shape(), " is too large to draw");
  const Ink ink = ink_of(tint.color, image.format, image.colorimetry);
  const std::optional<Blur> blur = Blur::of(tint, image.size);
  for (const Grid& grid : grids) {
    if (blur) {
      tint_grid(grid, cells, covered, stored_to_mask, BlurredRows(*blur, means, grid, ink.opacity));
    } else if (!(tint.blur > 0)) {
      tint_grid(grid, cells, covered, stored_to_mask, [&](int /*row*/) -> const Ink& { return ink; });
    }
  }
}

}  // namespace

void paint(const DrawList& list, const Image& image) {
  check_paintable(image.format);
  const PixelBox frame{{0, image.size.width}, {0, image.size.height}};
  if (frame.empty()) return;
  const Grids grids(image, frame, Alpha::Include);
  // It stays empty, and so costs no allocation, unless something is blurred.
  std::vector<std::vector<BlockMean>> means;
  for (size_t i = 0; i < list.tints.size(); ++i) {
    const std::optional<Blur> blur = Blur::of(list.tints[i], image.size);
    if (!blur) continue;
    means.resize(list.tints.size());
    means[i] = block_means(*blur, grids);
  }
  const std::vector<BlockMean> none;
  for (size_t i = 0; i < list.tints.size(); ++i)
    paint_tint(list.tints[i], means.empty() ? none : means[i], grids, image);
  for (const Stroke& stroke : list.strokes) {
    const std::optional<Stroke> visible = clipped(stroke, image.size);
    if (!visible) continue;
    const Ink ink = ink_of(stroke.color, image.format, image.colorimetry);
    for (const Grid& grid : grids) kernels::blend_stroke(grid, *visible, ink);
  }
}

}  // namespace sinew
