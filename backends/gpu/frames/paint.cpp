#include <utility>

#include "backends/gpu/frames/device_grids.h"
#include "backends/gpu/frames/frame_kernels.h"
#include "core/image/blur.h"
#include "core/image/figures.h"

namespace sinew::gpu {
namespace {

constexpr int kTileWords = 16;
constexpr int kTileRows = 16;
constexpr int kTileRecordWords = 4;
constexpr uint32_t kNoChannels = 0xffff;
constexpr int kMeansGroup = 64;

/// As the kernel numbers them.
enum class ShapeKind { Stroke, Tint, Blur };

/// A figure, and the word of the table where the kernel finds it.
struct PaintedShape {
  Sweep sweep;
  int record;
  /// For a blurring tint: how many blocks it has, and the word where their description starts.
  int blocks = 0;
  int blur_record = 0;
};

/// The tiles of one row that a shape may touch.
struct Run {
  Interval tiles;
  int record;
};

int add_ink(Table& table, Color color, const DeviceImage& image, ShapeKind kind) {
  const Ink ink = ink_of(color, image.format, image.colorimetry);
  return table.add(ink.samples[0], ink.samples[1], ink.samples[2], ink.samples[3], ink.opacity,
                   static_cast<int>(kind));
}

std::vector<PaintedShape> add_shapes(Table& table, const DrawList& list, const DeviceImage& image) {
  std::vector<PaintedShape> shapes;
  for (const Tint& tint : list.tints) {
    const Mask& mask = tint.mask;
    const std::optional<Sweep> sweep = sweep_of(mask);
    if (!sweep || sweep->pixels(image.size).empty()) continue;
    const std::optional<Blur> blur = Blur::of(tint, image.size);
    const int bytes = table.add_bytes({mask.coverage.data(), mask.coverage.bytes()});
    shapes.push_back({*sweep, add_ink(table, tint.color, image, blur ? ShapeKind::Blur : ShapeKind::Tint)});
    const Affine map = mask.to_frame.inverse();
    table.add(map.xx, map.xy, map.x0, map.yx, map.yy, map.y0, mask.coverage.shape()[1],
              mask.coverage.shape()[0], 4 * bytes);
    if (!blur) continue;
    const auto [x, y] = *blur;
    shapes.back().blocks = x.blocks * y.blocks;
    shapes.back().blur_record =
        table.add(x.pixels.begin, x.pixels.size(), x.blocks, y.pixels.begin, y.pixels.size(), y.blocks);
    table.add_zeros(std::tuple_size_v<BlockMean> * shapes.back().blocks);
  }
  for (const Stroke& whole : list.strokes) {
    const std::optional<Stroke> stroke = clipped(whole, image.size);
    if (!stroke) continue;
    shapes.push_back({sweep_of(*stroke), add_ink(table, stroke->color, image, ShapeKind::Stroke)});
    const auto [from, to] = std::pair(stroke->from, stroke->to);
    table.add(from.x, from.y, to.x - from.x, to.y - from.y, stroke->radius);
  }
  return shapes;
}

/// Lists, in the table, the tiles of a grid that shapes may touch, and those shapes for each.
class PaintTiles {
 public:
  PaintTiles(const DeviceGrid& grid, Size frame)
      : grid_(grid),
        frame_(frame),
        across_(tile_of(grid.row_bytes + 3) + 1),
        ends_(across_ * (grid.y.last / kTileRows + 1)) {}

  void add(const PaintedShape& shape) {
    const Interval rows = shape.sweep.pixels(frame_).y;
    const int tile_height = kTileRows * grid_.y.spacing;
    for (int row = rows.begin / tile_height; row * tile_height < rows.end; ++row) {
      const Interval pixels = shape.sweep.columns({row * tile_height, (row + 1) * tile_height}, frame_);
      if (pixels.empty()) continue;
      // A row may start up to three bytes into its first word.
      const int first = tile_of(pixels.begin / grid_.x.spacing * grid_.cell_bytes);
      const int last = tile_of(((pixels.end - 1) / grid_.x.spacing + 1) * grid_.cell_bytes + 2);
      runs_.push_back({{row * across_ + first, row * across_ + std::min(last + 1, across_)}, shape.record});
    }
  }

  /// Gives the words that the tiles' records take.
  Interval write(Table& table) {
    for (const Run& run : runs_) {
      for (int tile = run.tiles.begin; tile < run.tiles.end; ++tile) ++ends_[tile];
    }
    const int start = table.size();
    const auto touched = static_cast<int>(ends_.size() - std::ranges::count(ends_, 0));
    const Interval records{start, start + touched * kTileRecordWords};
    int next = records.end;
    for (int tile = 0; tile < std::ssize(ends_); ++tile) {
      if (ends_[tile] == 0) continue;
      const int count = std::exchange(ends_[tile], next);
      table.add(tile % across_ * kTileWords, tile / across_ * kTileRows, next, next + count);
      next += count;
    }
    table.add_zeros(next - records.end);
    for (const Run& run : runs_) {
      for (int tile = run.tiles.begin; tile < run.tiles.end; ++tile) table[ends_[tile]++] = run.record;
    }
    return records;
  }

 private:
  static int tile_of(int byte) { return byte / (4 * kTileWords); }

  const DeviceGrid& grid_;
  Size frame_;
  int across_;
  std::vector<Run> runs_;
  /// For each tile: first the length of its list, and then where the list's next entry goes.
  std::vector<int> ends_;
};

uint32_t channel_nibbles(const Grid& grid) {
  uint32_t nibbles = kNoChannels;
  for (const Field& field : std::span(grid.fields).first(grid.field_count)) {
    nibbles -= (15 - field.channel) << 4 * (field.shift / 8);
  }
  return nibbles;
}

/// Rows that share a word must not be painted at the same time.
int row_period(const DeviceGrid& grid) {
  if (grid.start % 4 == 0 && grid.stride % 4 == 0) return 1;
  return grid.stride >= 4 ? 2 : 4;
}

}  // namespace

KernelSpec paint_kernel() {
  return {
      .file = "frame_paint.kernel", .slots = {Slot::Buffer, Slot::Buffer}, .group_size = {kTileWords, 4, 1}};
}

KernelSpec block_means_kernel() {
  return {
      .file = "frame_means.kernel", .slots = {Slot::Buffer, Slot::Buffer}, .group_size = {kMeansGroup, 1, 1}};
}

std::shared_ptr<Fence> FrameKernels::paint(const DrawList& list, const DeviceImage& image,
                                           Handover handover) {
  check_paintable(image.format);
  if (!image.planes[0].buffer) fail(ErrorKind::Frame, "kernels paint in buffers, not in textures");
  Table& table = launcher_.begin();
  const std::vector<PaintedShape> shapes = add_shapes(table, list, image);
  const PixelBox frame{{0, image.size.width}, {0, image.size.height}};
  // Grids that share a plane own different bytes of it, so each can be averaged just before it is painted.
  for (const DeviceGrid& grid : grids_of(image, frame, Alpha::Include, backend()->device()->traits())) {
    for (const PaintedShape& shape : shapes) {
      if (shape.blocks == 0) continue;
      launcher_.dispatch(block_means_kernel(), {{}, binding_of(image.planes[grid.plane])},
                         parameter_words(shape.blur_record, Blur::kSamples, grid.start, grid.stride,
                                         grid.cell_bytes, channel_nibbles(grid), image.format.bit_shift,
                                         grid.sample_mask, grid.x.spacing, grid.y.spacing),
                         (shape.blocks + kMeansGroup - 1) / kMeansGroup);
    }
    PaintTiles tiling(grid, image.size);
    for (const PaintedShape& shape : shapes) tiling.add(shape);
    const Interval records = tiling.write(table);
    for (int phase = 0; phase < row_period(grid); ++phase) {
      launcher_.dispatch(
          paint_kernel(), {{}, binding_of(image.planes[grid.plane])},
          parameter_words(phase, row_period(grid), records.begin, grid.start, grid.stride, grid.row_bytes,
                          grid.y.last + 1, grid.cell_bytes, channel_nibbles(grid), image.format.bit_shift,
                          grid.sample_mask, grid.x.centre, static_cast<float>(grid.x.spacing), grid.y.centre,
                          static_cast<float>(grid.y.spacing)),
          records.size() / kTileRecordWords);
    }
  }
  return launcher_.submit(std::move(handover));
}

}  // namespace sinew::gpu
