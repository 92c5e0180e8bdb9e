#include <cmath>

#include "core/image/kernels.h"
#include "core/image/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/image/paint_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/image/cells-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sinew::image_kernels::HWY_NAMESPACE {
namespace {

/// Each row of a stroke is a cache miss that the CPU cannot foresee, so it is asked for this early.
constexpr int kRowsAhead = 8;

HWY_INLINE auto low_bytes(Words cells) { return hn::U8FromU32(cells & hn::Set(kWords, 0xff)); }

template <int kCellBytes>
HWY_INLINE void store_cells(Words cells, uint8_t* to) {
  if constexpr (kCellBytes == 1) {
    hn::StoreU(hn::U8FromU32(cells), kBytes, to);
  } else if constexpr (kCellBytes == 2) {
    hn::StoreU(hn::DemoteTo(kShorts, hn::BitCast(kInts, cells)), kShorts, reinterpret_cast<uint16_t*>(to));
  } else if constexpr (kCellBytes == 3) {
    hn::StoreInterleaved3(low_bytes(cells), low_bytes(hn::ShiftRight<8>(cells)),
                          low_bytes(hn::ShiftRight<16>(cells)), kBytes, to);
  } else {
    hn::StoreU(cells, kWords, reinterpret_cast<uint32_t*>(to));
  }
}

HWY_INLINE Floats samples_of(const Ink& ink, const Grid& grid, int field, int /*column*/) {
  return splat(ink.samples[grid.fields[field].channel]);
}

HWY_INLINE Floats samples_of(const RowInk& ink, const Grid& /*grid*/, int field, int column) {
  const int at = field * ink.field_stride + column;
  Floats sum = splat(0);
  for (int i = 0; i < 3; ++i)
    sum = hn::MulAdd(hn::LoadU(kFloats, ink.rows[i] + at), splat(ink.weights[i]), sum);
  return sum;
}

/// Moves the samples of one vector of cells towards the ink.
template <int kCellBytes, typename AnyInk>
HWY_INLINE void blend(const Grid& grid, uint8_t* row, int column, Floats share, const AnyInk& ink) {
  uint8_t* const start = row + column * kCellBytes;
  const int bytes_left = grid.row_bytes - column * kCellBytes;
  const Words mask = hn::Set(kWords, grid.sample_mask);
  Words cells = load_cells<kCellBytes>(start, bytes_left);
  for (int i = 0; i < grid.field_count; ++i) {
    const int shift = grid.fields[i].shift;
    const Floats change = (samples_of(ink, grid, i, column) - sample_of(cells, shift, mask)) * share;
    // The sum stays in the sample's range, so nothing carries into the next field.
    cells += hn::ShiftLeftSame(hn::BitCast(kWords, rounded(change)), shift);
  }
  if (HWY_LIKELY(bytes_left >= kLanes * kCellBytes)) {
    store_cells<kCellBytes>(cells, start);
  } else {
    HWY_ALIGN uint8_t copy[kLanes * kCellBytes];
    store_cells<kCellBytes>(cells, copy);
    std::memcpy(start, copy, bytes_left);
  }
}

/// The usable cells from `low` to `high`, both in cells. It may hold one more at its start.
HWY_INLINE Interval cells_between(const Axis& axis, float low, float high) {
  const auto first = static_cast<float>(axis.first);
  const auto end = static_cast<float>(axis.last + 1);
  return {static_cast<int>(std::min(std::max(low + 0.999f, first), end)),
          static_cast<int>(std::min(std::max(high + 1, first), end))};
}

/// The cells that a stroke may touch: those in its box that also lie in the endless strip along it.
class Reach {
 public:
  Reach(const Grid& grid, const Stroke& stroke, float distance) : axis_(grid.x) {
    const auto [from, to] = std::pair{stroke.from, stroke.to};
    left_ = static_cast<float>(grid.x.cell_at(std::min(from.x, to.x) - distance));
    right_ = static_cast<float>(grid.x.cell_at(std::max(from.x, to.x) + distance));
    rows_ = cells_between(grid.y, static_cast<float>(grid.y.cell_at(std::min(from.y, to.y) - distance)),
                          static_cast<float>(grid.y.cell_at(std::max(from.y, to.y) + distance)));
    const auto spacing = static_cast<float>(grid.x.spacing);
    const bool level = std::abs(to.y - from.y) < 1;
    const float slope = level ? 0 : (to.x - from.x) / (to.y - from.y);
    middle_ = static_cast<float>(grid.x.cell_at(from.x));
    drift_ = slope / spacing;
    half_width_ = level ? right_ - left_ : distance * std::sqrt(1 + slope * slope) / spacing;
  }

  Interval rows() const { return rows_; }
  /// In the row that lies `down` pixels below the start of the stroke.
  HWY_INLINE Interval columns(float down) const {
    const float middle = middle_ + drift_ * down;
    return cells_between(axis_, std::max(middle - half_width_, left_),
                         std::min(middle + half_width_, right_));
  }

 private:
  Axis axis_;
  Interval rows_;
  float left_, right_, middle_, drift_, half_width_;
};

template <int kCellBytes>
void blend_capsule(const Grid& shared_grid, const Stroke& stroke, const Ink& shared_ink) {
  // Stores cannot alias these copies, so their constants stay in registers.
  const Grid grid = shared_grid;
  const Ink ink = shared_ink;
  const float softness = static_cast<float>(grid.x.spacing + grid.y.spacing) / 2;
  const float outer_radius = stroke.radius + softness / 2;
  const Reach reach(grid, stroke, outer_radius);
  const Point along{stroke.to.x - stroke.from.x, stroke.to.y - stroke.from.y};
  const float inverse_square = 1 / std::max(along.x * along.x + along.y * along.y, 1e-6f);
  const Floats spacing = splat(grid.x.spacing);
  const Floats first_x = splat(grid.x.centre - stroke.from.x);
  const double from_y = stroke.from.y;

  for (int row = reach.rows().begin; row < reach.rows().end; ++row) {
    const auto down = static_cast<float>(grid.y.position(row) - from_y);
    const Interval columns = reach.columns(down);
    const int later_row = std::min(row + kRowsAhead, reach.rows().end - 1);
    const Interval later = reach.columns(static_cast<float>(grid.y.position(later_row) - from_y));
    __builtin_prefetch(grid.row(later_row) + later.begin * kCellBytes, 1);
    __builtin_prefetch(grid.row(later_row) + later.end * kCellBytes, 1);
    const Floats y = splat(down);
    for (int column = columns.begin; column < columns.end; column += kLanes) {
      const Floats x = hn::MulAdd(counting_from(column), spacing, first_x);
      const Floats projection =
          hn::MulAdd(x, splat(along.x * inverse_square), y * splat(along.y * inverse_square));
      const Floats nearest = clamp(projection, splat(0), splat(1));
      const Floats off_x = hn::NegMulAdd(nearest, splat(along.x), x);
      const Floats off_y = hn::NegMulAdd(nearest, splat(along.y), y);
      const Floats depth = splat(outer_radius) - hn::Sqrt(hn::MulAdd(off_x, off_x, off_y * off_y));
      const Floats share = clamp(depth * splat(ink.opacity / softness), splat(0), splat(ink.opacity));
      blend<kCellBytes>(grid, grid.row(row), column, share, ink);
    }
  }
}

template <int kCellBytes, typename AnyInk>
void blend_covered(const Grid& grid, int row, Interval cells, const float* coverage, const AnyInk& ink) {
  for (int column = cells.begin; column < cells.end; column += kLanes) {
    const Floats covered = hn::IfThenElseZero(hn::FirstN(kFloats, cells.end - column),
                                              hn::LoadU(kFloats, coverage + (column - cells.begin)));
    if (hn::AllTrue(kFloats, covered == splat(0))) continue;
    blend<kCellBytes>(grid, grid.row(row), column, covered * splat(ink.opacity / 255), ink);
  }
}

template <typename AnyInk>
void blend_any_row(const Grid& grid, int row, Interval cells, const float* coverage, const AnyInk& ink) {
  constexpr std::array kByCellBytes{blend_covered<1, AnyInk>, blend_covered<2, AnyInk>,
                                    blend_covered<3, AnyInk>, blend_covered<4, AnyInk>};
  kByCellBytes[grid.cell_bytes - 1](grid, row, cells, coverage, ink);
}

}  // namespace

void stroke_grid(const Grid& grid, const Stroke& stroke, const Ink& ink) {
  constexpr std::array kByCellBytes{blend_capsule<1>, blend_capsule<2>, blend_capsule<3>, blend_capsule<4>};
  kByCellBytes[grid.cell_bytes - 1](grid, stroke, ink);
}

void tint_row(const Grid& grid, int row, Interval cells, const float* coverage, const Ink& ink) {
  blend_any_row(grid, row, cells, coverage, ink);
}

void blur_row(const Grid& grid, int row, Interval cells, const float* coverage, const RowInk& ink) {
  blend_any_row(grid, row, cells, coverage, ink);
}

}  // namespace sinew::image_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sinew::image_kernels {

HWY_EXPORT(stroke_grid);
HWY_EXPORT(tint_row);
HWY_EXPORT(blur_row);

void blend_stroke(const Grid& grid, const Stroke& stroke, const Ink& ink) {
  HWY_DYNAMIC_DISPATCH(stroke_grid)(grid, stroke, ink);
}

void blend_row(const Grid& grid, int row, Interval cells, const float* coverage, const Ink& ink) {
  HWY_DYNAMIC_DISPATCH(tint_row)(grid, row, cells, coverage, ink);
}

void blend_row(const Grid& grid, int row, Interval cells, const float* coverage, const RowInk& ink) {
  HWY_DYNAMIC_DISPATCH(blur_row)(grid, row, cells, coverage, ink);
}

}  // namespace sinew::image_kernels
#endif
