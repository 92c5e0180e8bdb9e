#include <cmath>
#include <limits>

#include "backends/gpu/context.h"
#include "backends/gpu/frames/device_grids.h"
#include "backends/gpu/frames/frame_kernels.h"
#include "core/image/color.h"
#include "core/image/convert_reference.h"
#include "core/image/exposure.h"

namespace sinew::gpu {
namespace {

constexpr int kGroupSize = 64;

/// What one step of each lane of a cell adds to red, green and blue.
std::array<Triple, 4> gains_of(const DeviceGrid& grid, const DeviceImage& image,
                               const ColorTransform& to_rgb) {
  const int lane_bits = image.planes[0].texture ? 8 * bytes_per_sample(image.format) : 8;
  std::array<Triple, 4> gains{};
  for (const Field& field : std::span(grid.fields).first(grid.field_count)) {
    const int channel = field.channel == kExtraChannel ? 1 : field.channel;
    const float share = image.format.model == ColorModel::Bayer && channel == 1 ? 0.5f : 1;
    for (int colour = 0; colour < 3; ++colour)
      gains[field.shift / lane_bits][colour] = share * to_rgb.rows[colour][channel];
  }
  return gains;
}

/// Gives the number of grids.
size_t add_picture(Table& table, const DeviceImage& image, const PixelBox& box, const Traits& device) {
  const ColorTransform to_rgb = samples_to_rgb(image.format, image.colorimetry);
  for (const float level : to_rgb({0, 0, 0})) table.add(level);
  if (box.empty()) return 0;
  const std::vector<DeviceGrid> grids = grids_of(image, box, Alpha::Ignore, device);
  for (const DeviceGrid& grid : grids) {
    const int used_bytes = grid.row_bytes - grid.x.last * grid.cell_bytes;
    table.add(grid.plane, grid.start, grid.stride, grid.cell_bytes, used_bytes);
    for (const Axis& axis : {grid.x, grid.y}) {
      table.add(axis.centre, static_cast<float>(axis.spacing), static_cast<float>(axis.first),
                static_cast<float>(axis.last));
    }
    for (const auto& [red, green, blue] : gains_of(grid, image, to_rgb)) table.add(red, green, blue);
  }
  return grids.size();
}

std::pair<float, float> range_of(DType dtype) {
  if (dtype == DType::UInt8) return {0, 255};
  if (dtype == DType::Int8) return {-128, 127};
  return {-0x1p31f, std::nextafter(0x1p31f, 0.0f)};
}

/// Left, right, top and bottom of where a tensor pixel shows the picture.
std::array<float, 4> shown_part(const std::optional<PixelBox>& box) {
  constexpr float kFar = std::numeric_limits<float>::max();
  if (!box) return {-kFar, kFar, -kFar, kFar};
  return {static_cast<float>(box->x.begin), static_cast<float>(box->x.end), static_cast<float>(box->y.begin),
          static_cast<float>(box->y.end)};
}

/// A frame whose grids are in the table.
struct Source {
  const DeviceImage& image;
  PixelBox box;
  size_t grids;
};

/// The items of one tensor. In the table they start at `word`, and the word before that is their gain.
struct Items {
  int word;
  int64_t count;
  Sampling sampling;
  TensorType type;
};

Size size_of_item(const TensorType& type) {
  return {static_cast<int>(type.shape[2]), static_cast<int>(type.shape[1])};
}

Items add_items(Table& table, const PixelBox& box, std::span<const Affine> maps, const Sampling& sampling,
                const TensorType& type, std::span<const Rect> windows = {}) {
  const int word = table.add(sampling.gain) + 1;
  for (size_t item = 0; item < maps.size(); ++item) {
    const Affine& map = maps[item];
    const auto [left, right, top, bottom] = shown_part(shown_pixels(box, sampling.border, windows, item));
    const Point footprint = area_footprint(map, box, size_of_item(type));
    table.add(map.xx, map.xy, map.x0, map.yx, map.yy, map.y0, footprint.x, footprint.y,
              !box.empty() && is_usable(map), left, right, top, bottom);
  }
  return {word, std::ssize(maps), sampling, type};
}

void dispatch_conversion(Launcher& launcher, const Source& source, const Items& items,
                         const std::shared_ptr<Buffer>& to, size_t offset) {
  const DeviceImage& image = source.image;
  const PixelFormat& format = image.format;
  const auto& [word, count, sampling, type] = items;
  const Size size = size_of_item(type);
  const int64_t pixels = count * size.width * size.height;
  const auto element_bytes = static_cast<int>(size_of(type.dtype));
  const auto [lowest, highest] = range_of(type.dtype);
  const float texel_scale = std::ldexp(format.bits > 8 ? 65535.0f : 255.0f, -format.bit_shift);
  const DevicePlane& second = image.planes[image.planes[1].buffer || image.planes[1].texture ? 1 : 0];
  launcher.dispatch(
      convert_kernel(image.planes[0].texture != nullptr),
      {binding_of(image.planes[0]), binding_of(second), {}, whole(to)},
      parameter_words(offset / 4, pixels, size.width, size.height, type.shape[3], 8 * element_bytes,
                      is_float(type.dtype), lowest, highest, source.grids, format.bit_shift,
                      (1u << format.bits) - 1, texel_scale, image.decodes_srgb, image.colorimetry.transfer,
                      word, sampling.filter, sampling.order == ChannelOrder::Bgr, sampling.fill_level,
                      kShoulderStart, kShoulderSlope, sampling.mean[0], sampling.mean[1], sampling.mean[2],
                      sampling.std[0], sampling.std[1], sampling.std[2]),
      (pixels * element_bytes + 4 * kGroupSize - 1) / (4 * kGroupSize));
}

/// Replaces the items' gain with the one that the first thumbnail calls for.
void dispatch_exposure(Launcher& launcher, Table& table, const std::shared_ptr<Buffer>& thumbnails,
                       const Items& items) {
  static_assert(kWellExposed % kGroupSize == 0);
  const int gains = table.size();
  for (int white = 0; white < kWellExposed; ++white) table.add(gain_for_white(white));
  launcher.dispatch(
      exposure_kernel(), {whole(thumbnails), {}},
      parameter_words(kThumbnailSide * kThumbnailSide, kDarkestLit, kLitPerWhite, gains, items.word - 1),
      kWellExposed / kGroupSize);
}

}  // namespace

KernelSpec convert_kernel(bool from_textures) {
  const Slot plane = from_textures ? Slot::Texture : Slot::Buffer;
  KernelSpec spec{.file = "frame_convert.kernel",
                  .constants = {{"PLANE_TYPE", from_textures ? "TEXTURE" : "UINT"}},
                  .slots = {plane, plane, Slot::Buffer, Slot::Buffer},
                  .group_size = {kGroupSize, 1, 1}};
  if (from_textures) spec.constants["FROM_TEXTURES"] = "1";
  return spec;
}

KernelSpec exposure_kernel() {
  return {.file = "frame_exposure.kernel",
          .slots = {Slot::Buffer, Slot::Buffer},
          .group_size = {kGroupSize, 1, 1}};
}

std::shared_ptr<Fence> FrameKernels::convert(const DeviceImage& image, const Rect& visible,
                                             std::span<const Affine> tensor_to_stored,
                                             const Sampling& sampling, const Tensor& tensor,
                                             Handover handover, std::span<const Rect> windows,
                                             const ThumbnailTarget& thumbnails) {
  check_conversion(tensor_to_stored.size(), sampling, tensor.type());
  const DeviceStorage& storage = storage_of(tensor, *backend()->device());
  if (tensor.offset() % 4 != 0)
    fail(ErrorKind::Frame, "a tensor that a kernel writes must start at a whole word");

  Table& table = launcher_.begin();
  const PixelBox box = pixels_under(visible, image.size);
  const Source source{image, box, add_picture(table, image, box, backend()->device()->traits())};
  const Items items = add_items(table, box, tensor_to_stored, sampling, tensor.type(), windows);
  if (!thumbnails.to_stored.empty()) {
    const TensorType type = thumbnails_type(thumbnails.to_stored.size());
    // The exposure kernel reads them, so they are made in memory that the device caches.
    if (!thumbnails_ || thumbnails_->size() < type.bytes())
      thumbnails_ = backend()->allocate_buffer(std::bit_ceil(type.bytes()), Memory::Device);
    dispatch_conversion(launcher_, source, add_items(table, box, thumbnails.to_stored, {}, type), thumbnails_,
                        0);
    if (thumbnails.level_exposure) dispatch_exposure(launcher_, table, thumbnails_, items);
    handover.after.emplace_back(Copy{{thumbnails_, 0, type.bytes()}, {thumbnails.readback, 0, type.bytes()}});
  }
  dispatch_conversion(launcher_, source, items, storage.buffer, tensor.offset());
  return launcher_.submit(std::move(handover), storage.written);
}

}  // namespace sinew::gpu
