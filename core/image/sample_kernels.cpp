#include <cmath>
#include <cstdlib>
#include <limits>

#include "core/image/kernels.h"
#include "core/image/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/image/sample_kernels.cpp"
#include <hwy/foreach_target.h>

#include "core/image/cells-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sinew::image_kernels::HWY_NAMESPACE {
namespace {

/// The points of a line along one axis, in cells, clamped to the usable ones.
struct Walk {
  Floats start, step, first, last;

  HWY_INLINE Floats at(int point) const {
    return clamp(hn::MulAdd(counting_from(point), step, start), first, last);
  }
};

HWY_INLINE Walk walk(const Axis& axis, double start_cell, double step) {
  return {splat(start_cell), splat(step / axis.spacing), splat(axis.first), splat(axis.last)};
}

/// Where a word that holds a cell starts in its row, and how far up the word the cell lies.
struct Column {
  Ints offset;
  Words shift;
};

/// Reads cells as 4-byte words, which start early where they would cross the end of the row.
struct Reader {
  const uint8_t* data;
  Ints stride, cell_bytes, last_word;
  Words mask;

  HWY_INLINE Column column(Ints cell) const {
    const Ints wanted = cell * cell_bytes;
    const Ints safe = hn::Min(wanted, last_word);
    return {safe, hn::BitCast(kWords, hn::ShiftLeft<3>(wanted - safe))};
  }

  HWY_INLINE Words fetch(Ints cell, Ints row) const {
    const Column at = column(cell);
    return Offsets(row * stride + at.offset).words_in(data) >> at.shift;
  }
};

HWY_INLINE Reader reader_of(const Grid& grid) {
  return {grid.data, hn::Set(kInts, grid.stride), hn::Set(kInts, grid.cell_bytes),
          hn::Set(kInts, grid.row_bytes - 4), hn::Set(kWords, grid.sample_mask)};
}

HWY_INLINE Ints whole(Floats cells) { return rounded(hn::Floor(cells)); }

/// Bilinear interpolation of a batch of points, in three short loops. As one loop it is a chain of waits
/// too long for the CPU to overlap. With `kSides` 1, one word holds a cell and its right neighbour.
template <int kSides>
class Interpolation {
 public:
  static constexpr int kBatch = 64;

  HWY_INLINE void locate(const Reader& reader, const Walk& across, const Walk& down, Interval points) {
    for (int i = 0; i < points.size(); i += kLanes) {
      const Floats x = across.at(points.begin + i);
      const Floats y = down.at(points.begin + i);
      hn::Store(x - hn::Floor(x), kFloats, right_share_ + i);
      hn::Store(y - hn::Floor(y), kFloats, bottom_share_ + i);
      const Ints top = whole(y) * reader.stride;
      const Ints bottom = hn::IfThenElse(hn::RebindMask(kInts, y < down.last), top + reader.stride, top);
      for (int side = 0; side < kSides; ++side) {
        const Column column =
            reader.column(whole(side == 0 ? x : hn::Min(hn::Floor(x) + splat(1), across.last)));
        hn::Store(top + column.offset, kInts, taps_[side].top + i);
        hn::Store(bottom + column.offset, kInts, taps_[side].bottom + i);
        hn::Store(column.shift, kWords, taps_[side].shift + i);
      }
    }
  }

  /// Also asks for the memory that lies `ahead` bytes further on.
  HWY_INLINE void fetch(const uint8_t* data, int count, ptrdiff_t ahead) {
    constexpr int kGroup = std::min(kLanes, 4);
    const uintptr_t later = reinterpret_cast<uintptr_t>(data) + ahead;
    for (int group = 0; group < count; group += kGroup) {
      __builtin_prefetch(reinterpret_cast<const void*>(later + taps_[0].top[group]));
      __builtin_prefetch(reinterpret_cast<const void*>(later + taps_[0].bottom[group]));
      for (Taps& taps : taps_) {
#pragma GCC unroll 4
        for (int i = 0; i < kGroup; ++i) {
          std::memcpy(&taps.top[group + i], data + taps.top[group + i], sizeof(int32_t));
          std::memcpy(&taps.bottom[group + i], data + taps.bottom[group + i], sizeof(int32_t));
        }
      }
    }
  }

  HWY_INLINE void mix(const Grid& grid, int shift, int count, float* out) const {
    const Words mask = hn::Set(kWords, grid.sample_mask);
    const Words left_field = hn::Set(kWords, shift);
    const Words right_field = hn::Set(kWords, kSides == 1 ? shift + 8 * grid.cell_bytes : shift);
    const Taps& left = taps_[0];
    const Taps& right = taps_[kSides - 1];
    for (int i = 0; i < count; i += kLanes) {
      const Words left_shift = hn::Load(kWords, left.shift + i) + left_field;
      const Words right_shift = hn::Load(kWords, right.shift + i) + right_field;
      const Floats share = hn::Load(kFloats, right_share_ + i);
      const Floats top =
          lerp(sample(left.top + i, left_shift, mask), sample(right.top + i, right_shift, mask), share);
      const Floats bottom =
          lerp(sample(left.bottom + i, left_shift, mask), sample(right.bottom + i, right_shift, mask), share);
      hn::StoreU(lerp(top, bottom, hn::Load(kFloats, bottom_share_ + i)), kFloats, out + i);
    }
  }

 private:
  /// `top` and `bottom` hold offsets until `fetch` replaces them with the words there.
  struct Taps {
    HWY_ALIGN int32_t top[kBatch], bottom[kBatch];
    HWY_ALIGN uint32_t shift[kBatch];
  };

  static HWY_INLINE Floats sample(const int32_t* words, Words shift, Words mask) {
    // A shift past the word belongs to a neighbour past the row's end, which has no share.
    const Words field = (hn::BitCast(kWords, hn::Load(kInts, words)) >> (shift & hn::Set(kWords, 31))) & mask;
    return hn::ConvertTo(kFloats, hn::BitCast(kInts, field));
  }

  Taps taps_[kSides];
  HWY_ALIGN float right_share_[kBatch], bottom_share_[kBatch];
};

HWY_INLINE ptrdiff_t cells_crossed(const Axis& axis, double from, float distance) {
  return static_cast<ptrdiff_t>(std::floor(axis.cell_at(from + distance)) - std::floor(axis.cell_at(from)));
}

template <int kSides>
void interpolate(const Grid& grid, const Line& line, Point to_next_line, const Channels& out) {
  const Reader reader = reader_of(grid);
  const Walk across = walk(grid.x, grid.x.cell_at(line.x), line.step_x);
  const Walk down = walk(grid.y, grid.y.cell_at(line.y), line.step_y);
  const ptrdiff_t ahead = cells_crossed(grid.y, line.y, to_next_line.y) * grid.stride +
                          cells_crossed(grid.x, line.x, to_next_line.x) * grid.cell_bytes;
  Interpolation<kSides> batch;
  for (int start = 0; start < line.count; start += batch.kBatch) {
    const Interval points{start, std::min(start + batch.kBatch, line.count)};
    batch.locate(reader, across, down, points);
    batch.fetch(grid.data, points.size(), ahead);
    for (int i = 0; i < grid.field_count; ++i) {
      batch.mix(grid, grid.fields[i].shift, points.size(), out[grid.fields[i].channel] + start);
    }
  }
}

/// Stretches of an axis, where cell k reaches from k to k + 1.
struct Boxes {
  Floats low, high, last;

  HWY_INLINE Floats start_of(int tap) const { return hn::Floor(low) + splat(tap); }
  HWY_INLINE Ints cell(int tap) const { return rounded(hn::Min(start_of(tap), last)); }
  HWY_INLINE Floats overlap(int tap) const {
    const Floats start = start_of(tap);
    return hn::Max(hn::Min(high, start + splat(1)) - hn::Max(low, start), splat(0));
  }
};

HWY_INLINE Boxes boxes_at(const Walk& walk, int point, float width) {
  const Floats middle = walk.at(point) + splat(0.5);
  const Floats reach = splat(width / 2);
  return {hn::Max(middle - reach, walk.first), hn::Min(middle + reach, walk.last + splat(1)), walk.last};
}

int taps_of(const Axis& axis, float width) {
  return std::min(static_cast<int>(std::ceil(width)), axis.last - axis.first) + 1;
}

void average_boxes(const Grid& grid, const Line& line, Point width, const Channels& out) {
  const Reader reader = reader_of(grid);
  const Walk across = walk(grid.x, grid.x.cell_at(line.x), line.step_x);
  const Walk down = walk(grid.y, grid.y.cell_at(line.y), line.step_y);
  const int columns = taps_of(grid.x, width.x);
  const int rows = taps_of(grid.y, width.y);
  for (int point = 0; point < line.count; point += kLanes) {
    const Boxes x = boxes_at(across, point, width.x);
    const Boxes y = boxes_at(down, point, width.y);
    Floats sums[3] = {splat(0), splat(0), splat(0)};
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        const Words cells = reader.fetch(x.cell(column), y.cell(row));
        const Floats weight = x.overlap(column) * y.overlap(row);
        for (int i = 0; i < grid.field_count; ++i) {
          sums[i] = hn::MulAdd(sample_of(cells, grid.fields[i].shift, reader.mask), weight, sums[i]);
        }
      }
    }
    const Floats area = (x.high - x.low) * (y.high - y.low);
    for (int i = 0; i < grid.field_count; ++i) {
      hn::StoreU(sums[i] / area, kFloats, out[grid.fields[i].channel] + point);
    }
  }
}

/// Averages some bytes of the rows between the heights `low` and `high`, which are a row or more apart. The
/// mean of the nth sample of a row, whatever its field, goes to `means[n]`.
template <int kSampleBytes>
void average_rows(const Grid& grid, float low, float high, Interval bytes, float* means) {
  const auto top = static_cast<int>(low);
  const int bottom = std::min(static_cast<int>(high), grid.y.last);
  const Floats top_share = splat(static_cast<float>(top + 1) - low);
  const Floats bottom_share = splat(bottom > top ? high - static_cast<float>(bottom) : 0);
  const Floats scale = splat(1 / (high - low));
  const int shift = grid.fields[0].shift % 8;
  const Words mask = hn::Set(kWords, grid.sample_mask);
  const uint8_t* const top_row = grid.row(top);
  const ptrdiff_t stride = grid.stride;
  for (int start = bytes.begin; start < bytes.end; start += kLanes * kSampleBytes) {
    const auto samples = [&](int row) HWY_ATTR {
      const Words words = load_cells<kSampleBytes>(top_row + (row - top) * stride + start, bytes.end - start);
      return kSampleBytes == 1 ? hn::BitCast(kInts, words) : field_of(words, shift, mask);
    };
    Ints between = hn::Zero(kInts);
#pragma GCC unroll 2
    for (int row = top + 1; row < bottom; ++row) between += samples(row);
    const Floats sum = hn::ConvertTo(kFloats, between) + hn::ConvertTo(kFloats, samples(top)) * top_share +
                       hn::ConvertTo(kFloats, samples(bottom)) * bottom_share;
    hn::StoreU(sum * scale, kFloats, means + start / kSampleBytes);
  }
}

/// The boxes of a level line all cover the same rows, which are therefore averaged first, in whole vectors.
void average_level_boxes(const Grid& grid, const Line& line, Point width, float* means, const Channels& out) {
  const Walk across = walk(grid.x, grid.x.cell_at(line.x), line.step_x);
  const Boxes y = boxes_at(walk(grid.y, grid.y.cell_at(line.y), 0), 0, width.y);
  const int taps = taps_of(grid.x, width.x);
  const auto [leftmost, rightmost] =
      std::minmax({hn::GetLane(boxes_at(across, 0, width.x).cell(0)),
                   hn::GetLane(boxes_at(across, line.count - 1, width.x).cell(0))});
  const Interval bytes{leftmost * grid.cell_bytes,
                       std::min((rightmost + taps) * grid.cell_bytes, grid.row_bytes)};
  const int sample_bytes = grid.sample_mask > 0xff ? 2 : 1;
  (sample_bytes == 1 ? average_rows<1> : average_rows<2>)(grid, hn::GetLane(y.low), hn::GetLane(y.high),
                                                          bytes, means);

  const int cell_samples = grid.cell_bytes / sample_bytes;
  for (int i = 0; i < grid.field_count; ++i) {
    const auto [channel, shift] = grid.fields[i];
    const float* const field_means = means + shift / (8 * sample_bytes);
    for (int point = 0; point < line.count; point += kLanes) {
      const Boxes x = boxes_at(across, point, width.x);
      const Offsets first(x.cell(0) * hn::Set(kInts, cell_samples * static_cast<int>(sizeof(float))));
      Floats sum = first.floats_in(field_means) * x.overlap(0);
      Floats rest = x.high - x.start_of(1);
      // Taps past the end of a box read stale means, with no weight.
      for (int tap = 1; tap < taps; ++tap, rest -= splat(1)) {
        sum = hn::MulAdd(first.floats_in(field_means + tap * cell_samples), clamp(rest, splat(0), splat(1)),
                         sum);
      }
      hn::StoreU(sum / (x.high - x.low), kFloats, out[channel] + point);
    }
  }
}

}  // namespace

void nearest(const Grid& grid, const Line& line, const Channels& out) {
  const Reader reader = reader_of(grid);
  const Walk across = walk(grid.x, line.x / grid.x.spacing, line.step_x);
  const Walk down = walk(grid.y, line.y / grid.y.spacing, line.step_y);
  for (int point = 0; point < line.count; point += kLanes) {
    const Words cells = reader.fetch(whole(across.at(point)), whole(down.at(point)));
    for (int i = 0; i < grid.field_count; ++i) {
      const auto [channel, shift] = grid.fields[i];
      hn::StoreU(sample_of(cells, shift, reader.mask), kFloats, out[channel] + point);
    }
  }
}

void bilinear(const Grid& grid, const Line& line, Point to_next_line, const Channels& out) {
  (grid.cell_bytes <= 2 ? interpolate<1> : interpolate<2>)(grid, line, to_next_line, out);
}

void area(const Grid& grid, const Line& line, Point footprint, float* sums, const Channels& out) {
  const Point width{grid.x.box_width(footprint.x), grid.y.box_width(footprint.y)};
  if (width.x == 1 && width.y == 1) {
    bilinear(grid, line, {}, out);
  } else if (line.step_y == 0) {
    average_level_boxes(grid, line, width, sums, out);
  } else {
    average_boxes(grid, line, width, out);
  }
}

}  // namespace sinew::image_kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sinew::image_kernels {

HWY_EXPORT(nearest);
HWY_EXPORT(bilinear);
HWY_EXPORT(area);

bool can_sample(const Grid& grid) {
  const int64_t extent = std::abs(int64_t{grid.stride}) * grid.y.last + grid.row_bytes;
  // Cell numbers are also held in floats.
  constexpr int kMostCells = 1 << 22;
  return grid.row_bytes >= 4 && extent <= std::numeric_limits<int32_t>::max() &&
         std::max(grid.x.last, grid.y.last) < kMostCells;
}

void sample_nearest(const Grid& grid, const Line& line, const Channels& out) {
  HWY_DYNAMIC_DISPATCH(nearest)(grid, line, out);
}

void sample_bilinear(const Grid& grid, const Line& line, Point to_next_line, const Channels& out) {
  HWY_DYNAMIC_DISPATCH(bilinear)(grid, line, to_next_line, out);
}

void sample_area(const Grid& grid, const Line& line, Point footprint, float* sums, const Channels& out) {
  HWY_DYNAMIC_DISPATCH(area)(grid, line, footprint, sums, out);
}

}  // namespace sinew::image_kernels
#endif
